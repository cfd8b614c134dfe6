// Read here, because @msgpack/msgpack allocates whatever size an array claims, and turns bad UTF-8 into other text.

import { narrowInteger, shortestFloat } from './decoded.ts';
import type { Decoded, Decoder } from './decoded.ts';
import { ItemReader } from './items.ts';
import type { ContainerHead } from './items.ts';
import { instantText } from './time.ts';

export const TIMESTAMP_EXTENSION = -1;
const NANOS_PER_SECOND = 1_000_000_000n;

/** Nanoseconds since 1970, from any of the timestamp's three forms. */
function nanosOf(data: Buffer): bigint | undefined {
  if (data.length === 4) return BigInt(data.readUInt32BE()) * NANOS_PER_SECOND;
  if (data.length === 12) return data.readBigInt64BE(4) * NANOS_PER_SECOND + BigInt(data.readUInt32BE());
  if (data.length !== 8) return undefined;
  const bits = data.readBigUInt64BE();
  return BigInt.asUintN(34, bits) * NANOS_PER_SECOND + (bits >> 34n);
}

export class MsgpackReader extends ItemReader {
  constructor(bytes: Buffer) {
    super('MessagePack', bytes);
  }

  container(): ContainerHead | undefined {
    const type = this.buffer[this.at] ?? 0;
    const isShort = type >= 0x80 && type <= 0x9f;
    if (!isShort && (type < 0xdc || type > 0xdf)) return undefined;
    this.at++;
    if (isShort) return { isMap: type < 0x90, count: type & 0x0f };
    return { isMap: type >= 0xde, count: this.unsigned(type & 1 ? 4 : 2) };
  }

  protected scalar(): Decoded {
    const { buffer } = this;
    const type = this.unsigned(1);
    if (type < 0x80) return type;
    if (type >= 0xe0) return type - 0x100;
    if (type < 0xc0) return this.#string(type & 0x1f);
    if (type === 0xc0) return null;
    if (type === 0xc1) throw this.invalid('the type c1 is never used');
    if (type <= 0xc3) return type === 0xc3;
    if (type <= 0xc6) return { '@bytes': this.bytes(this.unsigned(1 << (type - 0xc4))) };
    if (type <= 0xc9) return this.#extension(this.unsigned(1 << (type - 0xc7)));
    if (type === 0xca) return shortestFloat(buffer.readFloatBE(this.skip(4)));
    if (type === 0xcb) return buffer.readDoubleBE(this.skip(8));
    if (type <= 0xce) return this.unsigned(1 << (type - 0xcc));
    if (type === 0xcf) return narrowInteger(buffer.readBigUInt64BE(this.skip(8)));
    if (type <= 0xd2) return buffer.readIntBE(this.skip(1 << (type - 0xd0)), 1 << (type - 0xd0));
    if (type === 0xd3) return narrowInteger(buffer.readBigInt64BE(this.skip(8)));
    if (type <= 0xd8) return this.#extension(1 << (type - 0xd4));
    return this.#string(this.unsigned(1 << (type - 0xd9)));
  }

  /** The format's first version had one type for text and bytes, and some writers still use it so. */
  #string(size: number): Decoded {
    return this.text(size) ?? { '@bytes': this.buffer.subarray(this.at - size, this.at) };
  }

  #extension(size: number): Decoded {
    const type = this.buffer.readInt8(this.skip(1));
    const data = this.bytes(size);
    const nanos = type === TIMESTAMP_EXTENSION ? nanosOf(data) : undefined;
    return nanos === undefined ? { '@ext': type, '@bytes': data } : { '@time': instantText(nanos, 9) };
  }
}

export const msgpackDecoder: Decoder = { decode: (bytes) => new MsgpackReader(bytes).whole() };
