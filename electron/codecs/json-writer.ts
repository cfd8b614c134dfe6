import { isUtf8 } from 'node:buffer';
import { inertJson } from './inert-json.ts';

const SCRATCH_BYTES = 4 * 1024 * 1024;
const FIRST_NON_ASCII = 0x80;
/** U+0080 to U+009F are controls. In UTF-8 each is this byte and then its own number. */
const C1_LEAD = 0xc2;
const C1_END = 0xa0;

/** By code point, what it becomes within a JSON string. */
const ESCAPES = Array.from({ length: C1_END }, (_, code) =>
  Buffer.from(inertJson(JSON.stringify(String.fromCharCode(code)).slice(1, -1))),
);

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
  /** Neighbouring fields are mostly in one buffer, and a view costs more than a short field does. */
  #sourceWords: DataView = this.#targetWords;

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

  /** Writes the inside of a string. False, with a part of it written, if the bytes are not UTF-8. */
  escaped(source: Buffer): boolean {
    let isChecked = false;
    for (let index = this.#escapeWords(source, 0); index < source.length; index = this.#escapeWords(source, index)) {
      const wordEnd = Math.min(index + 4, source.length);
      for (; index < wordEnd || (index < source.length && source[index]! >= FIRST_NON_ASCII); index++) {
        const byte = source[index]!;
        if (byte >= FIRST_NON_ASCII && !(isChecked ||= isUtf8(source))) return false;
        if (byte === C1_LEAD && source[index + 1]! < C1_END) this.bytes(ESCAPES[source[++index]!]!);
        else if (byte < FIRST_NON_ASCII && ESCAPES[byte]!.length > 1) this.bytes(ESCAPES[byte]!);
        else this.#byte(byte);
      }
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
  #escapeWords(source: Buffer, from: number): number {
    const { buffer, byteOffset, length } = source;
    if (this.#sourceWords.buffer !== buffer) this.#sourceWords = new DataView(buffer);
    let at = this.#take(2 * (length - from));
    const { words, sizes } = this.#shared;
    const sourceWords = this.#sourceWords;
    const targetWords = this.#targetWords;
    let read = byteOffset + from;
    for (const last = byteOffset + length - 4; read <= last; read += 4) {
      const word = sourceWords.getInt32(read, true);
      const low = word & 0xffff;
      const high = word >>> 16;
      const lowSize = sizes[low]!;
      const highSize = sizes[high]!;
      if (lowSize === 0 || highSize === 0) break;
      targetWords.setInt32(at, words[low]!, true);
      targetWords.setInt32(at + lowSize, words[high]!, true);
      at += lowSize + highSize;
    }
    this.size = at;
    return read - byteOffset;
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
