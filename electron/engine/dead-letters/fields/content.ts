import type { FieldEncoding, FieldRef } from '../../../../shared/model/queue-fields.ts';
import type { RawRecord } from '../../../brokers/block.ts';
import { strictUtf8 } from '../../../codecs/decoding/text.ts';
import { readJson } from '../../../codecs/editing/json-splice.ts';

export type StoredContent = Pick<RawRecord, 'key' | 'value' | 'headers'>;
type JsonPath = (string | number)[];

const OPENING_BRACE = 0x7b;

export function isJsonObject(value: unknown): value is Record<string, unknown> {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

/** Node's decoder skips what it does not understand, so the bytes must encode to the same text again. */
export function fromBase64(text: string): Buffer | undefined {
  const compact = text.replace(/\r?\n/g, '');
  const bytes = Buffer.from(compact, 'base64');
  const unpadded = compact.replace(/={1,2}$/, '');
  return bytes.toString('base64url') === unpadded.replaceAll('+', '-').replaceAll('/', '_') ? bytes : undefined;
}

/** Rust prints bytes as a list of numbers, Java as signed ones, and Node as such a list inside an object. */
export function fromByteList(value: unknown): Buffer | undefined {
  const list = isJsonObject(value) && value.type === 'Buffer' ? value.data : value;
  const isByte = (item: unknown): boolean => Number.isInteger(item) && Number(item) >= -128 && Number(item) <= 255;
  return Array.isArray(list) && list.every(isByte) ? Buffer.from(list as number[]) : undefined;
}

/** One letter's headers, and the fields of its value if that is a JSON object. The value is parsed when first needed. */
export class LetterContent {
  readonly record: StoredContent;
  #json: { text: string; parsed: unknown } | null | undefined;

  constructor(record: StoredContent) {
    this.record = record;
  }

  /** A header's bytes or a field's parsed value. Undefined where it is absent or null. */
  get(ref: FieldRef, repeated: 'first' | 'last' = 'last'): unknown {
    if ('path' in ref) return this.at(ref.path);
    const matches = ([name]: [string, unknown]): boolean => name === ref.header;
    const { headers } = this.record;
    return (repeated === 'first' ? headers.find(matches) : headers.findLast(matches))?.[1] ?? undefined;
  }

  at(path: JsonPath): unknown {
    let value = this.#parse()?.parsed;
    for (const step of path) {
      const holder = typeof value === 'object' ? (value as Record<string | number, unknown> | null) : null;
      const fits = holder && Array.isArray(holder) === (typeof step === 'number') && Object.hasOwn(holder, step);
      value = fits ? holder[step] : undefined;
    }
    return value ?? undefined;
  }

  /** Null where it is absent, blank or not text. */
  text(ref: FieldRef, repeated?: 'first' | 'last'): string | null {
    const value = this.get(ref, repeated);
    if (value === undefined) return null;
    if (Buffer.isBuffer(value)) return unquoted(value.toString().trim()) || null;
    if (typeof value === 'string') return value.trim() || null;
    return 'path' in ref ? this.#written(ref.path) : null;
  }

  /** As `text`, but a header may also be a big-endian number of 4 or 8 bytes, as Java writes them. */
  numberOrText(ref: FieldRef, repeated?: 'first' | 'last'): string | null {
    const value = this.get(ref, repeated);
    const isBinary = Buffer.isBuffer(value) && (value.length === 4 || value.length === 8) && value[0] === 0;
    return isBinary ? String(BigInt(`0x${value.toString('hex')}`)) : this.text(ref, repeated);
  }

  /** The exact bytes that a present field holds. Undefined if it does not hold them in that encoding. */
  bytes(ref: FieldRef): Buffer | undefined {
    if ('path' in ref) return this.bytesAt(ref.path, ref.encoding);
    const header = this.get(ref) as Buffer;
    return ref.encoding === 'base64' ? fromBase64(header.toString()) : header;
  }

  bytesAt(path: JsonPath, encoding: FieldEncoding): Buffer | undefined {
    const value = this.at(path);
    if (encoding === 'bytes') return fromByteList(value);
    if (encoding === 'base64') return typeof value === 'string' ? fromBase64(value) : undefined;
    if (encoding === 'json' || typeof value !== 'string') return Buffer.from(this.#written(path));
    return value.isWellFormed() ? Buffer.from(value) : undefined;
  }

  /** Parsing rounds long numbers and loses spacing, so JSON is taken from the text. */
  #written(path: JsonPath): string {
    return readJson(this.#parse()!.text, path)!;
  }

  #parse(): { text: string; parsed: unknown } | null {
    if (this.#json !== undefined) return this.#json;
    const { value } = this.record;
    const text = value?.find((byte) => byte > 0x20) === OPENING_BRACE ? strictUtf8(value) : undefined;
    try {
      this.#json = text === undefined ? null : { text, parsed: JSON.parse(text) };
    } catch {
      // The failure is the answer: this value has no fields.
      this.#json = null;
    }
    return this.#json;
  }
}

/** Spring's header mapper writes a string as JSON. */
function unquoted(text: string): string {
  return /^"[^"\\]*"$/.test(text) ? text.slice(1, -1) : text;
}
