// Read here, because cborg refuses the chunked strings that Jackson writes, and has no limit on nesting.

import { narrowInteger, shortestFloat } from './decoded.ts';
import type { Decoded, Decoder } from './decoded.ts';
import { ItemReader } from './items.ts';
import type { ContainerHead } from './items.ts';

export const MAJOR = { unsigned: 0, negative: 1, bytes: 2, text: 3, array: 4, map: 5, tag: 6, simple: 7 } as const;
export const TAG = { bignum: 2, negativeBignum: 3, selfDescribed: 55_799 } as const;
const INDEFINITE = 31;
const BREAK = 0xff;
const SIMPLE: Record<number, Decoded> = { 20: false, 21: true, 22: null };
/** Longer bignums keep their tag and bytes, since printing them is slow. */
const MAX_BIGNUM_BYTES = 400;

function halfFloat(bits: number): number {
  const [exponent, fraction] = [(bits >> 10) & 0x1f, bits & 0x3ff];
  const finite = exponent === 0 ? fraction * 2 ** -24 : (fraction + 1024) * 2 ** (exponent - 25);
  const size = exponent < 0x1f ? finite : fraction === 0 ? Infinity : NaN;
  return bits & 0x8000 ? -size : size;
}

export class CborReader extends ItemReader {
  constructor(bytes: Buffer) {
    super('CBOR', bytes);
    // This tag only says that CBOR follows.
    if (bytes.length > 3 && bytes[0] === 0xd9 && bytes.readUInt16BE(1) === TAG.selfDescribed) this.at = 3;
  }

  container(): ContainerHead | undefined {
    const major = (this.buffer[this.at] ?? 0) >> 5;
    if (major !== MAJOR.array && major !== MAJOR.map) return undefined;
    const info = this.unsigned(1) & 0x1f;
    return { isMap: major === MAJOR.map, count: info === INDEFINITE ? Infinity : Number(this.#argument(info)) };
  }

  override hasNext(head: ContainerHead, index: number): boolean {
    return head.count === Infinity ? !this.#takesBreak() : super.hasNext(head, index);
  }

  protected scalar(): Decoded {
    const first = this.unsigned(1);
    const [major, info] = [first >> 5, first & 0x1f];
    if (major === MAJOR.simple) return this.#simple(info);
    if (major === MAJOR.bytes) return { '@bytes': Buffer.concat(this.#chunks(first, (size) => this.bytes(size))) };
    if (major === MAJOR.text) return this.#chunks(first, (size) => this.#string(size)).join('');
    const argument = this.#argument(info);
    if (major === MAJOR.tag) return this.#tagged(argument);
    return major === MAJOR.unsigned ? argument : narrowInteger(-1n - BigInt(argument));
  }

  #takesBreak(): boolean {
    if (this.buffer[this.at] !== BREAK) return false;
    this.at++;
    return true;
  }

  #argument(info: number): number | bigint {
    if (info < 24) return info;
    if (info < 27) return this.unsigned(1 << (info - 24));
    if (info === 27) return narrowInteger(this.buffer.readBigUInt64BE(this.skip(8)));
    throw this.invalid('a length or number is malformed');
  }

  #string(size: number): string {
    const text = this.text(size);
    if (text === undefined) throw this.invalid('a string is not UTF-8');
    return text;
  }

  #chunks<T>(first: number, read: (size: number) => T): T[] {
    if ((first & 0x1f) !== INDEFINITE) return [read(Number(this.#argument(first & 0x1f)))];
    const chunks: T[] = [];
    while (!this.#takesBreak()) {
      const head = this.unsigned(1);
      if (head >> 5 !== first >> 5) throw this.invalid('a chunk has another type than its string');
      chunks.push(read(Number(this.#argument(head & 0x1f))));
    }
    return chunks;
  }

  #simple(info: number): Decoded {
    if (info === 25) return halfFloat(this.unsigned(2));
    if (info === 26) return shortestFloat(this.buffer.readFloatBE(this.skip(4)));
    if (info === 27) return this.buffer.readDoubleBE(this.skip(8));
    if (info === INDEFINITE) throw this.invalid('a break ends nothing');
    const value = this.#argument(info);
    if (info === 24 && value < 32) throw this.invalid('a simple value is malformed');
    return info in SIMPLE ? SIMPLE[info]! : { '@simple': value };
  }

  #tagged(tag: number | bigint): Decoded {
    const holdsBytes = (this.buffer[this.at] ?? 0) >> 5 === MAJOR.bytes;
    const value = this.item();
    const isBignum = holdsBytes && (tag === TAG.bignum || tag === TAG.negativeBignum);
    const digits = isBignum ? (value as { '@bytes': Buffer })['@bytes'] : undefined;
    if (!digits || digits.length > MAX_BIGNUM_BYTES) return { '@tag': tag, '@value': value };
    const size = BigInt(`0x0${digits.toString('hex')}`);
    return narrowInteger(tag === TAG.bignum ? size : -1n - size);
  }
}

export const cborDecoder: Decoder = { decode: (bytes) => new CborReader(bytes).whole() };
