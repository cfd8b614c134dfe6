// CEL has only doubles for fractions. An expression whose result is written into a message also has `decimal`, which
// keeps every digit: decimal("19.99") * 100 is 1999.00, where a double gives 1998.9999999999998.
import { EvaluationError } from '@marcbachmann/cel-js';
import type { Environment } from '@marcbachmann/cel-js';
import { ExactNumber } from '../decoding/decoded.ts';
import { createEnvironment } from './environment.ts';

type DecimalOperand = ExactNumber | string | number | bigint;

interface Scaled {
  unscaled: bigint;
  scale: number;
}

const DECIMAL = /^([-+]?\d+)(?:\.(\d+))?(?:[eE]([-+]?\d{1,3}))?$/;
/** A quotient that needs more further places than this is taken to have no end. */
const MAX_QUOTIENT_PLACES = 64;

function toScaled(operand: DecimalOperand): Scaled {
  const text = operand instanceof ExactNumber ? operand.text : String(operand).trim();
  const [, whole, fraction = '', exponent = '0'] = DECIMAL.exec(text) ?? [];
  if (whole === undefined) throw new EvaluationError('decimal() takes a number written like 12.30');
  const scaled = { unscaled: BigInt(whole + fraction), scale: fraction.length - Number(exponent) };
  return scaled.scale < 0 ? { unscaled: atScale(scaled, 0), scale: 0 } : scaled;
}

/** Cuts off the places beyond `wanted`. */
function atScale({ unscaled, scale }: Scaled, wanted: number): bigint {
  return wanted >= scale ? unscaled * 10n ** BigInt(wanted - scale) : unscaled / 10n ** BigInt(scale - wanted);
}

function toNumber({ unscaled, scale }: Scaled): ExactNumber {
  const digits = String(unscaled < 0n ? -unscaled : unscaled).padStart(scale + 1, '0');
  const text = scale === 0 ? digits : `${digits.slice(0, -scale)}.${digits.slice(-scale)}`;
  return new ExactNumber(unscaled < 0n ? `-${text}` : text);
}

function add(left: Scaled, right: Scaled, sign: 1n | -1n): Scaled {
  const scale = Math.max(left.scale, right.scale);
  return { unscaled: atScale(left, scale) + sign * atScale(right, scale), scale };
}

function divideExactly(left: Scaled, right: Scaled): Scaled {
  if (right.unscaled === 0n) throw new EvaluationError('division by zero');
  for (let scale = left.scale; scale <= left.scale + MAX_QUOTIENT_PLACES; scale++) {
    const dividend = atScale(left, scale + right.scale);
    if (dividend % right.unscaled === 0n) return { unscaled: dividend / right.unscaled, scale };
  }
  throw new EvaluationError('the quotient has no exact decimal; use double() to round it');
}

const OPERATORS: Record<string, (left: Scaled, right: Scaled) => ExactNumber | boolean> = {
  '+': (left, right) => toNumber(add(left, right, 1n)),
  '-': (left, right) => toNumber(add(left, right, -1n)),
  '*': (left, right) => toNumber({ unscaled: left.unscaled * right.unscaled, scale: left.scale + right.scale }),
  '/': (left, right) => toNumber(divideExactly(left, right)),
  '<': (left, right) => add(left, right, -1n).unscaled < 0n,
  '<=': (left, right) => add(left, right, -1n).unscaled <= 0n,
  '>': (left, right) => add(left, right, -1n).unscaled > 0n,
  '>=': (left, right) => add(left, right, -1n).unscaled >= 0n,
};

function toInt(number: ExactNumber): bigint {
  const integer = atScale(toScaled(number), 0);
  if (BigInt.asIntN(64, integer) !== integer) throw new EvaluationError('int() overflow');
  return integer;
}

function withDecimals(environment: Environment): Environment {
  environment.registerType('decimal', ExactNumber);
  for (const type of ['string', 'int', 'double', 'decimal']) {
    environment.registerFunction(`decimal(${type}): decimal`, (from: DecimalOperand) => toNumber(toScaled(from)));
  }
  const isEqual = (left: DecimalOperand, right: DecimalOperand): boolean =>
    add(toScaled(left), toScaled(right), -1n).unscaled === 0n;
  for (const other of ['decimal', 'int', 'double']) {
    // The library adds the mirrored form of an equality itself.
    environment.registerOperator(`decimal == ${other}`, isEqual);
    for (const [operator, apply] of Object.entries(OPERATORS)) {
      const result = /[<>]/.test(operator) ? 'bool' : 'decimal';
      for (const signature of new Set([`decimal ${operator} ${other}`, `${other} ${operator} decimal`])) {
        environment.registerOperator(`${signature}: ${result}`, (left: DecimalOperand, right: DecimalOperand) =>
          apply(toScaled(left), toScaled(right)),
        );
      }
    }
  }
  return environment
    .registerOperator('-decimal', (number: ExactNumber) => toNumber(add(toScaled(0), toScaled(number), -1n)))
    .registerFunction('int(decimal): int', toInt)
    .registerFunction('double(decimal): double', ({ text }: ExactNumber) => Number(text))
    .registerFunction('string(decimal): string', ({ text }: ExactNumber) => text);
}

let shared: Environment | undefined;

/** Made on first use, so that a search does not pay for it. */
export function decimalEnvironment(): Environment {
  return (shared ??= withDecimals(createEnvironment()));
}
