import { Encoder, encodeTimeSpecToTimestamp, ExtData } from '@msgpack/msgpack';
import type { Decoded } from '../decoding/decoded.ts';
import { TIMESTAMP_EXTENSION } from '../decoding/msgpack.ts';
import { encodeItem } from './items.ts';
import type { ItemWriter } from './items.ts';
import { divide, signedBytes, toBinary, toInteger, toTemporal, within } from './scalars.ts';

const narrow = new Encoder();
/** It writes every number beyond 32 bits as a float, so it takes only bigints. */
const wide = new Encoder({ useBigInt64: true });

function timestamp(time: Decoded): Uint8Array {
  const [seconds, nanos] = divide(toTemporal(time, 'instant', 9), 1_000_000_000n);
  return encodeTimeSpecToTimestamp({ sec: Number(seconds), nsec: Number(nanos) });
}

export const msgpackWriter: ItemWriter = {
  name: 'MessagePack',
  head({ isMap, count }) {
    if (count < 16) return Buffer.of((isMap ? 0x80 : 0x90) | count);
    const isLong = count > 0xffff;
    const size = signedBytes(BigInt(count), 5).subarray(isLong ? 1 : 3);
    return Buffer.concat([Buffer.of((isMap ? 0xde : 0xdc) + Number(isLong)), size]);
  },
  scalar: (value) => (typeof value === 'bigint' ? wide.encode(toInteger(value, 64, value < 0n)) : narrow.encode(value)),
  marked: {
    '@time': (record) =>
      within('@time', () => narrow.encode(new ExtData(TIMESTAMP_EXTENSION, timestamp(record['@time']!)))),
    '@bytes,@ext'(record) {
      const type = within('@ext', () => Number(toInteger(record['@ext']!, 8)));
      return within('@bytes', () => narrow.encode(new ExtData(type, toBinary(record['@bytes']!))));
    },
  },
};

export function encodeMsgpack(value: Decoded): Buffer {
  return encodeItem(msgpackWriter, value);
}
