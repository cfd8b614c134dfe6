import { WeirError } from '../../../shared/model/errors.ts';

/** A number when that is exact, and otherwise a bigint. */
export type Int64 = number | bigint;

const VARINT = 0;
const FIXED64 = 1;
const DELIMITED = 2;
const FIXED32 = 5;
const MAX_VARINT_BYTES = 10;

export function corrupt(what: string): WeirError {
  return new WeirError('CORRUPT_DATA', `Damaged Pulsar data: ${what}`);
}

/** Reads protobuf fields in place, for the few messages that are too frequent to decode into objects. */
export class ProtoReader {
  readonly buffer: Buffer;
  at: number;
  end: number;

  constructor(buffer: Buffer, start: number, end: number) {
    if (start < 0 || start > end || end > buffer.length) throw corrupt('a size points outside the data');
    this.buffer = buffer;
    this.at = start;
    this.end = end;
  }

  /** Also reads tags, lengths and enums. Like protobuf itself it drops the bits above 32. */
  int32(): number {
    let value = 0;
    for (let shift = 0; shift < 7 * MAX_VARINT_BYTES && this.at < this.end; shift += 7) {
      const byte = this.buffer[this.at++]!;
      if (shift < 32) value |= (byte & 0x7f) << shift;
      if (byte < 0x80) return value;
    }
    throw corrupt('a number is cut short');
  }

  int64(): Int64 {
    const start = this.at;
    let value = 0;
    // Seven bytes hold 49 bits, which is always exact.
    for (let scale = 1; this.at < this.end && this.at < start + 7; scale *= 0x80) {
      const byte = this.buffer[this.at++]!;
      value += (byte & 0x7f) * scale;
      if (byte < 0x80) return value;
    }
    this.at = start;
    const exact = this.bigint();
    return Number.isSafeInteger(Number(exact)) ? Number(exact) : exact;
  }

  bigint(): bigint {
    const start = this.at;
    this.int32();
    let value = 0n;
    for (let at = this.at - 1; at >= start; at--) value = (value << 7n) | BigInt(this.buffer[at]! & 0x7f);
    return BigInt.asIntN(64, value);
  }

  bool(): boolean {
    return this.int32() !== 0;
  }

  /** Steps over a length-delimited field, and returns where its content starts. It ends at `at`. */
  span(): number {
    return this.#advance(this.int32());
  }

  bytes(): Buffer {
    return this.buffer.subarray(this.span(), this.at);
  }

  string(): string {
    return this.buffer.toString('utf8', this.span(), this.at);
  }

  nested(): ProtoReader {
    return new ProtoReader(this.buffer, this.span(), this.at);
  }

  skip(tag: number): void {
    const wireType = tag & 7;
    if (wireType === VARINT) this.int32();
    else if (wireType === DELIMITED) this.span();
    else if (wireType === FIXED64) this.#advance(8);
    else if (wireType === FIXED32) this.#advance(4);
    else throw corrupt(`a field has the unknown wire type ${wireType}`);
  }

  #advance(length: number): number {
    const start = this.at;
    if (length < 0 || length > this.end - start) throw corrupt('a field runs past the end');
    this.at += length;
    return start;
  }
}
