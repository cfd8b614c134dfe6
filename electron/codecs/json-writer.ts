import { isUtf8 } from 'node:buffer';
import { inertJson } from './inert-json.ts';

const SCRATCH_BYTES = 4 * 1024 * 1024;
const MAX_INT32 = 2 ** 31 - 1;
const ZERO = 0x30;
const FIRST_NON_ASCII = 0x80;
/** U+0080 to U+009F are controls. In UTF-8 each is this byte and then its own number. */
const C1_LEAD = 0xc2;
const C1_END = 0xa0;

/** By code point, what it becomes within a JSON string. */
const ESCAPES = Array.from({ length: C1_END }, (_, code) =>
  Buffer.from(inertJson(JSON.stringify(String.fromCharCode(code)).slice(1, -1))),
);

const IS_PLAIN = Uint8Array.from(ESCAPES, ({ length }) => Number(length === 1));

/** By two ASCII bytes, little-endian: the up to four that they become, and how many. The size is zero for the rest. */
interface PairTable {
  words: Int32Array;
  sizes: Uint8Array;
}

function makePairTable(): PairTable {
  const table = { words: new Int32Array(2 ** 16), sizes: new Uint8Array(2 ** 16) };
  const short = ESCAPES.slice(0, FIRST_NON_ASCII).flatMap((escape, byte) =>
    escape.length <= 2 ? [{ byte, size: escape.length, word: escape.readUIntLE(0, escape.length) }] : [],
  );
  for (const first of short) {
    for (const second of short) {
      const pair = first.byte | (second.byte << 8);
      table.words[pair] = first.word | (second.word << (8 * first.size));
      table.sizes[pair] = first.size + second.size;
    }
  }
  return table;
}

let shared: (PairTable & { scratch: Buffer }) | undefined;

/** Builds JSON as UTF-8, escaped as `JSON.stringify` and `inertJson` would. It takes over the last writer's memory. */
export class JsonWriter {
  /** Setting it lower takes back what was written since. */
  size = 0;
  readonly #shared = (shared ??= { ...makePairTable(), scratch: Buffer.allocUnsafeSlow(SCRATCH_BYTES) });
  #target = this.#shared.scratch;
  #targetWords = new DataView(this.#target.buffer);

  /** For short text that needs no escaping, which is copied faster than the encoder can be called. */
  ascii(text: string): void {
    const at = this.#take(text.length);
    const target = this.#target;
    for (let index = 0; index < text.length; index++) target[at + index] = text.charCodeAt(index);
  }

  text(json: string): void {
    const at = this.#take(Buffer.byteLength(json));
    this.#target.write(json, at);
  }

  bytes(json: Buffer): void {
    const at = this.#take(json.length);
    this.#target.set(json, at);
  }

  /** Writes again what it wrote there. */
  repeat(start: number, end: number): void {
    const at = this.#take(end - start);
    this.#target.copyWithin(at, start, end);
  }

  wholeNumber(value: number): void {
    if (value < 0 || value > MAX_INT32) return this.ascii(String(value));
    let digits = 1;
    for (let limit = 10; limit <= value; limit *= 10) digits++;
    this.putDigits(this.#take(digits), digits, value);
  }

  /** Overwrites what was written there with the last `count` digits of a whole number of 31 bits. */
  putDigits(at: number, count: number, value: number): void {
    for (let index = at + count, rest = value | 0; index > at; rest = (rest / 10) | 0) {
      this.#target[--index] = ZERO + (rest % 10);
    }
  }

  /** Writes the inside of a string. False, with a part of it written, if the bytes are not UTF-8. */
  escaped(source: DataView, start: number, end: number): boolean {
    let isChecked = false;
    for (let index = start; (index = this.#escapeWords(source, index, end)) < end;) {
      const wordEnd = Math.min(index + 4, end);
      while (index < wordEnd || (index < end && source.getUint8(index) >= FIRST_NON_ASCII)) {
        const byte = source.getUint8(index++);
        if (byte >= FIRST_NON_ASCII) {
          isChecked ||= isUtf8(new Uint8Array(source.buffer, source.byteOffset + start, end - start));
          if (!isChecked) return false;
        }
        if (byte === C1_LEAD && source.getUint8(index) < C1_END) this.bytes(ESCAPES[source.getUint8(index++)]!);
        else if (byte >= FIRST_NON_ASCII || IS_PLAIN[byte]) this.#byte(byte);
        else this.bytes(ESCAPES[byte]!);
      }
      if (index === end) break;
    }
    return true;
  }

  /** A copy that owns its ArrayBuffer. */
  finish(): Buffer<ArrayBuffer> {
    const written = Buffer.allocUnsafeSlow(this.size);
    this.#target.copy(written);
    return written;
  }

  /** Takes four bytes at a time while the table has them, and gives where it stopped. A branch on quotes is slower. */
  #escapeWords(source: DataView, start: number, end: number): number {
    let at = this.#take(2 * (end - start)) | 0;
    const { words, sizes } = this.#shared;
    const targetWords = this.#targetWords;
    let read = start | 0;
    for (const last = (end - 4) | 0; read <= last; read = (read + 4) | 0) {
      const word = source.getInt32(read, true);
      const low = word & 0xffff;
      const high = word >>> 16;
      const lowSize = sizes[low]!;
      const highSize = sizes[high]!;
      if (lowSize === 0 || highSize === 0) break;
      targetWords.setInt32(at, words[low]!, true);
      at = (at + lowSize) | 0;
      targetWords.setInt32(at, words[high]!, true);
      at = (at + highSize) | 0;
    }
    this.size = at;
    return read;
  }

  #byte(byte: number): void {
    const at = this.#take(1);
    this.#target[at] = byte;
  }

  /** Makes room for this many more bytes, and gives where they go. It may replace the target. */
  #take(count: number): number {
    const at = this.size;
    if (at + count > this.#target.length) {
      const larger = Buffer.allocUnsafeSlow(Math.max(2 * this.#target.length, at + count));
      this.#target.copy(larger, 0, 0, at);
      this.#target = larger;
      this.#targetWords = new DataView(larger.buffer);
    }
    this.size = at + count;
    return at;
  }
}
