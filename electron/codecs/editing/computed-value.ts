import { WeirError } from '../../../shared/model/errors.ts';
import { isRecord } from '../decoding/decoded.ts';
import type { Decoded } from '../decoding/decoded.ts';
import { toDecoded } from '../filter/cell.ts';
import type { Expression } from '../filter/expression.ts';
import type { RecordView } from '../filter/record-view.ts';

/** From here to 2^64, a double is most likely a 64-bit integer that has lost its last digits. */
const ROUNDED_FROM = 2 ** 53;

function checkNumbers(value: Decoded): void {
  if (Array.isArray(value) || isRecord(value)) return Object.values(value).forEach(checkNumbers);
  if (typeof value !== 'number') return;
  if (!Number.isFinite(value)) throw new WeirError('INVALID_INPUT', `The expression gave ${value}`);
  if (Math.abs(value) >= ROUNDED_FROM && Math.abs(value) <= 2 ** 64) {
    throw new WeirError(
      'INVALID_INPUT',
      'The result is too long for a double; use int() or decimal() to keep its digits',
    );
  }
}

/** An expression's result, as data that can be written into a message. */
export function computeValue(expression: Expression, view: RecordView): Decoded {
  const value = toDecoded(expression.evaluate(view));
  checkNumbers(value);
  return value;
}
