// Each function takes a value in the form that decoding shows, and throws the reason when it is not one.
import { ExactNumber, toExactJson } from '../decoding/decoded.ts';
import type { Decoded } from '../decoding/decoded.ts';
import type { Precision } from '../decoding/time.ts';

const SHOWN_CHARACTERS = 40;
const ISO_TIME = /^(\d{4}-\d\d-\d\d)T(\d\d:\d\d(?::\d\d)?)(?:\.(\d+))?(Z|[+-]\d\d:\d\d)?$/;
const BASE64 = /^(?:[A-Za-z\d+/]*)={0,2}$/;

/** A value that does not fit its type. `path` grows on the way out. */
export class Misfit extends Error {
  readonly path: (string | number)[] = [];
}

/** Its path ends in a field that the schema does not have. */
export class UnknownField extends Misfit {}

export function misfit(expected: string, value: Decoded): Misfit {
  const text = toExactJson(value);
  return new Misfit(
    `must be ${expected}, not ${text.length > SHOWN_CHARACTERS ? `${text.slice(0, SHOWN_CHARACTERS)}…` : text}`,
  );
}

export function within<T>(step: string | number, work: () => T): T {
  try {
    return work();
  } catch (error) {
    if (error instanceof Misfit) error.path.unshift(step);
    throw error;
  }
}

export function toInteger(value: Decoded, bits: number, signed = true): bigint {
  const integer = typeof value === 'bigint' ? value : Number.isSafeInteger(value) ? BigInt(value as number) : undefined;
  if (integer !== undefined && (signed ? BigInt.asIntN(bits, integer) : BigInt.asUintN(bits, integer)) === integer) {
    return integer;
  }
  throw misfit(`${signed ? 'an' : 'an unsigned'} integer of ${bits} bits`, value);
}

export function toFloat(value: Decoded): number {
  if (typeof value === 'number' || typeof value === 'bigint') return Number(value);
  if (value instanceof ExactNumber) return Number(value.text);
  if (value === 'NaN' || value === 'Infinity' || value === '-Infinity') return Number(value);
  throw misfit('a number', value);
}

export function toText(value: Decoded): string {
  if (typeof value === 'string' && value.isWellFormed()) return value;
  throw misfit('a string', value);
}

export function toBoolean(value: Decoded): boolean {
  if (typeof value === 'boolean') return value;
  throw misfit('true or false', value);
}

export function toBinary(value: Decoded): Buffer {
  if (value instanceof Uint8Array) return Buffer.from(value);
  if (typeof value === 'string' && value.length % 4 === 0 && BASE64.test(value)) return Buffer.from(value, 'base64');
  throw misfit('bytes in base64', value);
}

const TEMPORAL = {
  instant: { example: '2026-01-31T09:30:00Z', complete: (text: string) => text },
  local: { example: '2026-01-31T09:30:00', complete: (text: string) => `${text}Z` },
  date: { example: '2026-01-31', complete: (text: string) => `${text}T00:00Z` },
  time: { example: '09:30:00', complete: (text: string) => `1970-01-01T${text}Z` },
};

/** Units since 1970, or since midnight for a time, and days for a date. A number stands for itself. */
export function toTemporal(value: Decoded, kind: keyof typeof TEMPORAL, precision: Precision = 3): bigint {
  if (typeof value === 'number' || typeof value === 'bigint') return toInteger(value, 64);
  const { example, complete } = TEMPORAL[kind];
  const [, date = '', clock, digits = '', zone] = (typeof value === 'string' && ISO_TIME.exec(complete(value))) || [];
  const millis = Date.parse(`${date}T${clock}${zone}`);
  const fraction = digits.replace(/0+$/, '');
  // Date.parse rolls 30 February over into March.
  if (Number.isNaN(millis) || !new Date(`${date}T00:00Z`).toISOString().startsWith(date)) {
    throw misfit(`written like ${example}`, value);
  }
  if (fraction.length > precision) throw misfit(`a time with at most ${precision} decimals`, value);
  if (kind === 'date') return BigInt(millis / 86_400_000);
  return BigInt(millis / 1000) * 10n ** BigInt(precision) + BigInt(fraction.padEnd(precision, '0'));
}

/** The unscaled value. Without `scale`, it is that of the digits given. Nothing is ever rounded. */
export function toDecimal(value: Decoded, scale?: number): { unscaled: bigint; scale: number } {
  const text = typeof value === 'string' ? value : toExactJson(value);
  const [, whole, fraction = ''] = /^(-?\d+)(?:\.(\d+))?$/.exec(text) ?? [];
  if (whole === undefined) throw misfit('a decimal such as "12.30"', value);
  const wanted = scale ?? fraction.length;
  if (/[1-9]/.test(fraction.slice(wanted))) throw misfit(`a decimal with at most ${wanted} places`, value);
  return { unscaled: BigInt(whole + fraction.slice(0, wanted).padEnd(wanted, '0')), scale: wanted };
}

/** Big-endian two's complement, in `size` bytes or else as few as it takes. */
export function signedBytes(value: bigint, size?: number): Buffer {
  const length = size ?? Math.floor((value < 0n ? ~value : value).toString(2).replace(/^0$/, '').length / 8) + 1;
  if (BigInt.asIntN(length * 8, value) !== value) throw misfit(`a number that fits ${length} bytes`, value);
  return Buffer.from(
    BigInt.asUintN(length * 8, value)
      .toString(16)
      .padStart(length * 2, '0'),
    'hex',
  );
}

/** Floor division, since times before 1970 are negative and their remainders are not. */
export function divide(value: bigint, by: bigint): [quotient: bigint, remainder: bigint] {
  const remainder = ((value % by) + by) % by;
  return [(value - remainder) / by, remainder];
}

export function floatBytes(value: Decoded, size: 4 | 8): Buffer {
  const bytes = Buffer.alloc(size);
  if (size === 4) bytes.writeFloatBE(toFloat(value));
  else bytes.writeDoubleBE(toFloat(value));
  return bytes;
}
