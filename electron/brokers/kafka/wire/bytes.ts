import { WeirError } from '../../../../shared/model/errors.ts';

/** Reads big-endian numbers and varints, and refuses to pass its end. */
export class WireReader {
  readonly buffer: Buffer;
  at: number;

  constructor(buffer: Buffer, at = 0) {
    this.buffer = buffer;
    this.at = at;
  }

  /** Moves on, and gives where it was. */
  skip(size: number): number {
    const start = this.at;
    if (size < 0 || start + size > this.buffer.length) throw new WeirError('CORRUPT_DATA', 'The data ends too early');
    this.at += size;
    return start;
  }

  take(size: number): Buffer {
    return this.buffer.subarray(this.skip(size), this.at);
  }

  unsigned(): number {
    let byte = this.buffer[this.skip(1)]!;
    let value = byte & 0x7f;
    for (let scale = 128; byte > 0x7f; scale *= 128) {
      if (scale > 2 ** 63) throw new WeirError('CORRUPT_DATA', 'A number is longer than ten bytes');
      byte = this.buffer[this.skip(1)]!;
      value += (byte & 0x7f) * scale;
    }
    return value;
  }

  /** The sign is taken from the first byte, since a double cannot hold the lowest bit of a large number. */
  zigzag(): number {
    const { buffer, at } = this;
    // Most lengths and deltas have one byte or two, which need no arithmetic on doubles.
    if (at + 1 < buffer.length && (buffer[at]! & buffer[at + 1]!) < 0x80) {
      const isLong = buffer[at]! >= 0x80;
      const small = isLong ? (buffer[at]! & 0x7f) | (buffer[at + 1]! << 7) : buffer[at]!;
      this.at = at + (isLong ? 2 : 1);
      return (small >>> 1) ^ -(small & 1);
    }
    const negative = (buffer[at] ?? 0) & 1;
    const value = this.unsigned();
    return negative ? -(value + 1) / 2 : value / 2;
  }
}

export class WireWriter {
  #buffer = Buffer.allocUnsafe(256);
  #size = 0;

  int(value: number, width: 1 | 2 | 4): this {
    const at = this.#reserve(width);
    this.#buffer.writeIntBE(value, at, width);
    return this;
  }

  long(value: number): this {
    const at = this.#reserve(8);
    this.#buffer.writeBigInt64BE(BigInt(value), at);
    return this;
  }

  unsigned(value: number): this {
    let rest = value;
    for (; rest > 0x7f; rest = Math.floor(rest / 128)) this.int((rest % 128) - 128, 1);
    return this.int(rest, 1);
  }

  zigzag(value: number): this {
    return this.unsigned(value < 0 ? -2 * value - 1 : 2 * value);
  }

  bytes(bytes: Uint8Array): this {
    const at = this.#reserve(bytes.length);
    this.#buffer.set(bytes, at);
    return this;
  }

  finish(): Buffer {
    return this.#buffer.subarray(0, this.#size);
  }

  #reserve(size: number): number {
    if (this.#size + size > this.#buffer.length) {
      const larger = Buffer.allocUnsafe(Math.max(2 * this.#buffer.length, this.#size + size));
      this.#buffer.copy(larger, 0, 0, this.#size);
      this.#buffer = larger;
    }
    this.#size += size;
    return this.#size - size;
  }
}
