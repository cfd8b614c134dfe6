import { Optional } from '@marcbachmann/cel-js';
import { ExactNumber, toBase64, toExactJson, type Decoded } from '../decoding/decoded.ts';
import type { Expression } from './expression.ts';
import type { RecordView } from './record-view.ts';
import { literalPath } from './syntax-tree.ts';

function isPlainObject(value: unknown): value is Record<string, unknown> {
  return typeof value === 'object' && value !== null && [Object.prototype, null].includes(Object.getPrototypeOf(value));
}

/** CEL also has timestamps, durations, unsigned integers, types and optionals. */
export function toDecoded(value: unknown): Decoded {
  if (typeof value !== 'object' || value === null || value instanceof Uint8Array || value instanceof ExactNumber) {
    return value as Decoded;
  }
  if (value instanceof Date) return value.toISOString();
  if (value instanceof Optional) return toDecoded(value.orValue(null));
  if (Array.isArray(value)) return value.map(toDecoded);
  const entries = value instanceof Map ? [...value] : isPlainObject(value) ? Object.entries(value) : undefined;
  if (entries) return Object.fromEntries(entries.map(([name, field]) => [name, toDecoded(field)]));
  // The library does not export its class of unsigned integers.
  const primitive: unknown = value.valueOf();
  return typeof primitive === 'bigint' ? primitive : (value as { toString(): string }).toString();
}

function step(container: unknown, key: string | number): unknown {
  if (Array.isArray(container)) return typeof key === 'number' ? container[key] : undefined;
  return isPlainObject(container) && Object.hasOwn(container, key) ? container[key] : undefined;
}

/** Gives the text of an expression's result, or null where the record has none. */
export function cellReader(expression: Expression): (view: RecordView) => string | null {
  const [variable, ...steps] = literalPath(expression.tree) ?? [];
  // A plain path is followed here, since CEL would round a number that is too long for a double.
  const read = expression.variables.has(variable as keyof RecordView)
    ? (view: RecordView): unknown => steps.reduce<unknown>(step, view[variable as keyof RecordView])
    : (view: RecordView): unknown => expression.evaluate(view);
  return (view) => {
    try {
      const result = read(view);
      if (result === undefined) return null;
      const value = toDecoded(result);
      if (typeof value === 'string') return value;
      return value instanceof Uint8Array ? toBase64(value) : toExactJson(value);
    } catch {
      // A message that lacks the field has an empty cell. That is common, so it is not logged.
      return null;
    }
  };
}
