import { createHash } from 'node:crypto';
import { Environment, EvaluationError } from '@marcbachmann/cel-js';
import { VARIABLE_TYPES } from './record-view.ts';

type Operand = number | bigint;

interface Arithmetic {
  onDoubles(left: number, right: number): number;
  onIntegers(left: bigint, right: bigint): bigint;
}

function nonZero<T extends Operand>(divisor: T): T {
  if (Number(divisor) === 0) throw new EvaluationError('division by zero');
  return divisor;
}

const REMAINDER: Arithmetic = { onDoubles: (a, b) => a % nonZero(b), onIntegers: (a, b) => a % nonZero(b) };

const ARITHMETIC: Record<string, Arithmetic> = {
  '+': { onDoubles: (a, b) => a + b, onIntegers: (a, b) => a + b },
  '-': { onDoubles: (a, b) => a - b, onIntegers: (a, b) => a - b },
  '*': { onDoubles: (a, b) => a * b, onIntegers: (a, b) => a * b },
  '/': { onDoubles: (a, b) => a / nonZero(b), onIntegers: (a, b) => a / nonZero(b) },
  '%': REMAINDER,
};

function isWide(number: Operand): boolean {
  return Math.abs(Number(number)) > Number.MAX_SAFE_INTEGER;
}

/** In doubles, unless both are whole and a double would round one of them or the result. */
function calculate(arithmetic: Arithmetic, left: Operand, right: Operand): Operand {
  const result = arithmetic.onDoubles(Number(left), Number(right));
  const rounds = isWide(left) || isWide(right) || isWide(result);
  const whole = rounds && Number.isInteger(Number(left)) && Number.isInteger(Number(right));
  return whole ? arithmetic.onIntegers(BigInt(left), BigInt(right)) : result;
}

function sha256(data: string | Uint8Array): string {
  return createHash('sha256').update(data).digest('hex');
}

export function createEnvironment(): Environment {
  const environment = new Environment({ homogeneousAggregateLiterals: false, enableOptionalTypes: true });
  for (const [name, type] of Object.entries(VARIABLE_TYPES)) environment.registerVariable(name, type);
  // To CEL a JSON number is a double and the literal 2 an int, and it has no arithmetic between the two.
  for (const [operator, arithmetic] of Object.entries(ARITHMETIC)) {
    const handler = (left: Operand, right: Operand): Operand => calculate(arithmetic, left, right);
    environment.registerOperator(`double ${operator} int: dyn`, handler);
    environment.registerOperator(`int ${operator} double: dyn`, handler);
  }
  return environment
    .registerFunction('sha256(string): string', sha256)
    .registerFunction('sha256(bytes): string', sha256)
    .registerFunction('sha256(int): string', (number: bigint) => sha256(String(number)))
    .registerFunction('sha256(double): string', (number: number) => sha256(String(number)))
    .registerOperator('double % double: dyn', (a: number, b: number) => calculate(REMAINDER, a, b))
    .registerFunction('timestamp(double): google.protobuf.Timestamp', secondsToDate);
}

function secondsToDate(seconds: number): Date {
  const date = new Date(seconds * 1000);
  if (date.getUTCFullYear() >= 1 && date.getUTCFullYear() <= 9999) return date;
  throw new EvaluationError('timestamp() takes seconds since 1970');
}

export const environment = createEnvironment();
