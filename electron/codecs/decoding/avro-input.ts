import { WeirError } from '../../../shared/model/errors.ts';
import { MAX_NESTING, narrowInteger, tooDeep, undecodable } from './decoded.ts';
import { isUtf8Within, strictUtf8 } from './text.ts';

/** Nulls and empty records take no bytes, so a few bytes could otherwise claim billions of them. */
const MAX_VALUES_WITHOUT_BYTES = 1_000_000;
/** Seven groups of seven bits are the most that a double holds exactly. */
const NARROW_VARINT_LIMIT = 2 ** 49;

/** A place in Avro's binary encoding. Every read is checked against the end. */
export class AvroInput {
  readonly buffer: Buffer;
  at = 0;
  #depth = 0;
  #valuesAllowed: number;

  constructor(buffer: Buffer) {
    this.buffer = buffer;
    this.#valuesAllowed = 2 * buffer.length + MAX_VALUES_WITHOUT_BYTES;
  }

  invalid(reason: string): WeirError {
    return undecodable('Avro for this schema', `${reason}, at byte ${this.at} of ${this.buffer.length}`);
  }

  /** Moves past `size` bytes and gives the place where they start. */
  skip(size: number): number {
    if (size < 0) throw this.invalid('a length is negative');
    if (size > this.buffer.length - this.at) throw this.invalid('the data ends too early');
    this.at += size;
    return this.at - size;
  }

  byte(): number {
    return this.buffer[this.skip(1)] as number;
  }

  long(): number | bigint {
    const first = this.buffer[this.at] ?? 0x80;
    // Most lengths, counts and branches have one byte, which needs no arithmetic on doubles.
    if (first < 0x80) {
      this.at++;
      return (first >>> 1) ^ -(first & 1);
    }
    let zigzag = 0;
    for (let weight = 1; weight < NARROW_VARINT_LIMIT; weight *= 128) {
      const byte = this.byte();
      zigzag += (byte & 0x7f) * weight;
      if (byte < 0x80) return zigzag % 2 === 0 ? zigzag / 2 : -(zigzag + 1) / 2;
    }
    return this.#wideLong(BigInt(zigzag));
  }

  #wideLong(lowBits: bigint): number | bigint {
    let zigzag = lowBits;
    for (let shift = 49n; shift < 64n; shift += 7n) {
      const byte = this.byte();
      zigzag |= BigInt(byte & 0x7f) << shift;
      if (byte < 0x80 && zigzag >> 64n === 0n) return narrowInteger((zigzag >> 1n) ^ -(zigzag & 1n));
    }
    throw this.invalid('a long has more than 64 bits');
  }

  int(): number {
    const value = this.long();
    if (typeof value !== 'number' || (value | 0) !== value) throw this.invalid('an int has more than 32 bits');
    return value;
  }

  bytes(size = this.int()): Buffer {
    return this.buffer.subarray(this.skip(size), this.at);
  }

  string(): string {
    const text = strictUtf8(this.buffer, this.skip(this.int()), this.at);
    if (text === undefined) throw this.invalid('a string is not UTF-8');
    return text;
  }

  skipString(): void {
    if (!isUtf8Within(this.buffer, this.skip(this.int()), this.at)) throw this.invalid('a string is not UTF-8');
  }

  /** An enum's symbol or a union's branch. */
  choice<T>(options: T[], what: string): T {
    const index = this.int();
    const option = options[index];
    if (option === undefined) throw this.invalid(`there is no ${what} ${index}`);
    return option;
  }

  /** How many items the next block of an array or map has; 0 at the end. */
  blockCount(): number {
    const count = this.int();
    // A negative count is followed by the block's size, which only helps a reader that skips.
    if (count < 0) this.long();
    this.spend(Math.abs(count));
    return Math.abs(count);
  }

  spend(values: number): void {
    if ((this.#valuesAllowed -= values) >= 0) return;
    const limit = MAX_VALUES_WITHOUT_BYTES.toLocaleString('en');
    throw new WeirError(
      'LIMIT_EXCEEDED',
      `The Avro data claims more values than its bytes hold, beyond the limit of ${limit}.`,
    );
  }

  enter(): void {
    if (++this.#depth > MAX_NESTING) throw tooDeep();
  }

  leave(): void {
    this.#depth--;
  }
}
