import { encode } from 'cborg';
import { MAJOR, TAG } from '../decoding/cbor.ts';
import type { Decoded } from '../decoding/decoded.ts';
import { encodeItem } from './items.ts';
import type { ItemWriter, ScalarItem } from './items.ts';
import { misfit, toInteger, within } from './scalars.ts';

/** A head is written as an unsigned integer is, with another major type. */
function head(major: number, argument: number | bigint): Buffer {
  const bytes = Buffer.from(encode(argument));
  bytes[0]! |= major << 5;
  return bytes;
}

function scalar(value: ScalarItem): Uint8Array {
  if (typeof value !== 'bigint' || BigInt.asIntN(65, value) === value) return encode(value);
  const digits = (value < 0n ? -1n - value : value).toString(16);
  const bytes = Buffer.from(digits.length % 2 === 0 ? digits : `0${digits}`, 'hex');
  return Buffer.concat([head(MAJOR.tag, value < 0n ? TAG.negativeBignum : TAG.bignum), encode(bytes)]);
}

function simple(value: Decoded): Buffer {
  const number = toInteger(value, 8, false);
  if (number >= 24n && number < 32n) throw misfit('below 24 or above 31', value);
  return head(MAJOR.simple, number);
}

export const cborWriter: ItemWriter = {
  name: 'CBOR',
  head: ({ isMap, count }) => head(isMap ? MAJOR.map : MAJOR.array, count),
  scalar,
  marked: {
    '@simple': (record) => within('@simple', () => simple(record['@simple']!)),
    '@tag,@value': (record) =>
      Buffer.concat([
        within('@tag', () => head(MAJOR.tag, toInteger(record['@tag']!, 64, false))),
        within('@value', () => encodeCbor(record['@value']!)),
      ]),
  },
};

export function encodeCbor(value: Decoded): Buffer {
  return encodeItem(cborWriter, value);
}
