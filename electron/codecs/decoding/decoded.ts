import { WeirError } from '../../../shared/model/errors.ts';
import type { Projection } from './projection.ts';

/** A JSON number that neither a double nor a bigint can hold, kept as it was written. */
export class ExactNumber {
  readonly text: string;

  constructor(text: string) {
    this.text = text;
  }
}

/**
 * JSON-like data. An integer is a bigint only beyond 2^53. Decimals, dates and times are strings.
 * A record's fields are its own properties, whatever their names, so test for one with `Object.hasOwn`.
 */
export type Decoded = null | boolean | number | bigint | string | Uint8Array | ExactNumber | Decoded[] | DecodedRecord;

export interface DecodedRecord {
  [name: string]: Decoded;
}

export interface Decoder {
  /**
   * Throws CORRUPT_DATA or LIMIT_EXCEEDED with the reason. Bytes in the result are views of `bytes`.
   * `key` is the record's stored key, for formats in which it tells the value's layout.
   * With `wanted`, other fields may be absent or have their defaults, and the result lasts until the next call.
   */
  decode(bytes: Buffer, key?: Buffer | null, wanted?: Projection): Decoded;
  /** For a schema with several message types: the one that bytes which decode are of. */
  typeOf?: (bytes: Buffer) => string;
  /** Set for a chain, whose `decode` is `data.decode(unwrap(bytes))`. */
  chain?: { unwrap(bytes: Buffer): Buffer; data: Decoder };
}

export const MAX_NESTING = 500;

export function tooDeep(): WeirError {
  return new WeirError('LIMIT_EXCEEDED', `The data is nested deeper than the limit of ${MAX_NESTING} levels.`);
}

export function undecodable(format: string, reason: string): WeirError {
  return new WeirError('CORRUPT_DATA', `Not valid ${format}: ${reason}.`, {
    hint: "If the topic holds another format, override the topic's decoding.",
  });
}

export function isRecord(value: Decoded): value is DecodedRecord {
  return typeof value === 'object' && value !== null && Object.getPrototypeOf(value) === Object.prototype;
}

/** Plain assignment to `__proto__` would swap the record's prototype and lose the field. */
export function setField(record: DecodedRecord, name: string, value: Decoded): void {
  if (name !== '__proto__') record[name] = value;
  else Object.defineProperty(record, name, { value, enumerable: true, writable: true, configurable: true });
}

export function narrowInteger(value: bigint): number | bigint {
  const narrow = Number(value);
  return Number.isSafeInteger(narrow) ? narrow : value;
}

/** The shortest decimal that is the same 32-bit float: 0.1, where the widened value is 0.10000000149011612. */
export function shortestFloat(value: number): number {
  if (value === 0 || !Number.isFinite(value)) return value;
  for (let digits = 6; digits < 9; digits++) {
    const short = Number(value.toPrecision(digits));
    if (Math.fround(short) === value) return short;
  }
  return Number(value.toPrecision(9));
}

export function toBase64(bytes: Uint8Array): string {
  return Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length).toString('base64');
}

/** Compact JSON with every digit. Bytes become base64 strings, and NaN and the infinities their names in quotes. */
export function toExactJson(value: Decoded): string {
  if (typeof value === 'string') return JSON.stringify(value);
  if (typeof value === 'number' && !Number.isFinite(value)) return `"${value}"`;
  if (typeof value !== 'object' || value === null) return Object.is(value, -0) ? '-0' : String(value);
  if (value instanceof ExactNumber) return value.text;
  if (value instanceof Uint8Array) return `"${toBase64(value)}"`;
  if (Array.isArray(value)) return `[${value.map(toExactJson).join(',')}]`;
  const fields = Object.entries(value).map(([name, field]) => `${JSON.stringify(name)}:${toExactJson(field)}`);
  return `{${fields.join(',')}}`;
}
