import type { Int64 } from './proto-reader.ts';

const INITIAL_SIZE = 4096;
const KEPT_SIZE = 1024 * 1024;
const MAX_FIELD_HEAD = 12;
/** Up to this length a loop writes text faster than the call into native code. */
const SHORT_TEXT = 40;

export function varintSize(value: number): number {
  let size = 1;
  for (let rest = value >>> 7; rest > 0; rest >>>= 7) size++;
  return size;
}

/** Writes protobuf fields into one reusable buffer, for the few messages that are too frequent for protobufjs. */
export class ProtoWriter {
  buffer = Buffer.allocUnsafeSlow(INITIAL_SIZE);
  at = 0;

  reset(): this {
    if (this.buffer.length > KEPT_SIZE) this.buffer = Buffer.allocUnsafeSlow(INITIAL_SIZE);
    this.at = 0;
    return this;
  }

  /** Valid until the next write. */
  view(): Buffer {
    return this.buffer.subarray(0, this.at);
  }

  /** Leaves room to be filled in later, and returns where it is. */
  skip(length: number): number {
    this.#reserve(length);
    return (this.at += length) - length;
  }

  number(tag: number, value: Int64): void {
    this.#reserve(MAX_FIELD_HEAD);
    this.#varint(tag);
    if (typeof value === 'number' && value >= 0) return this.#varint(value);
    let rest = BigInt.asUintN(64, BigInt(value));
    for (; rest >= 0x80n; rest >>= 7n) this.buffer[this.at++] = Number(rest & 0x7fn) | 0x80;
    this.buffer[this.at++] = Number(rest);
  }

  bytes(tag: number, value: string | Uint8Array): void {
    if (typeof value === 'string' && this.#shortAscii(tag, value)) return;
    const size = Buffer.byteLength(value);
    this.number(tag, size);
    this.raw(value, size);
  }

  raw(value: string | Uint8Array, size: number): void {
    this.#reserve(size);
    if (typeof value === 'string') this.buffer.write(value, this.at, size);
    else this.buffer.set(value, this.at);
    this.at += size;
  }

  #shortAscii(tag: number, text: string): boolean {
    if (text.length > SHORT_TEXT) return false;
    const start = this.at;
    this.number(tag, text.length);
    this.#reserve(text.length);
    const { buffer, at } = this;
    let seen = 0;
    for (let i = 0; i < text.length; i++) seen |= buffer[at + i] = text.charCodeAt(i);
    this.at = seen < 0x80 ? at + text.length : start;
    return seen < 0x80;
  }

  #varint(value: number): void {
    let rest = value;
    for (; rest > 0x7fffffff; rest = Math.floor(rest / 0x80)) this.buffer[this.at++] = (rest % 0x80) | 0x80;
    for (; rest >= 0x80; rest >>>= 7) this.buffer[this.at++] = rest | 0x80;
    this.buffer[this.at++] = rest;
  }

  #reserve(length: number): void {
    if (this.at + length <= this.buffer.length) return;
    const larger = Buffer.allocUnsafeSlow(Math.max(this.buffer.length * 2, this.at + length));
    this.buffer.copy(larger, 0, 0, this.at);
    this.buffer = larger;
  }
}
