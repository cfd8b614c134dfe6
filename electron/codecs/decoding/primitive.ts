import type { PrimitiveType } from '../../../shared/model/schema.ts';
import { narrowInteger, shortestFloat, undecodable, type Decoded, type Decoder } from './decoded.ts';
import { strictUtf8 } from './text.ts';
import { dateText, instantText, localDateTimeText, timeOfDayText } from './time.ts';

const NANOS_PER_SECOND = 1_000_000_000n;
const NANOS_PER_DAY = 86_400n * NANOS_PER_SECOND;

type FixedSize = [size: number, read: (bytes: Buffer) => Decoded];

const EPOCH_MILLIS: FixedSize = [8, (bytes) => instantText(bytes.readBigInt64BE(), 3)];

const FIXED_SIZE: Record<Exclude<PrimitiveType, 'string'>, FixedSize> = {
  boolean: [1, (bytes) => bytes[0] !== 0],
  int8: [1, (bytes) => bytes.readInt8()],
  int16: [2, (bytes) => bytes.readInt16BE()],
  int32: [4, (bytes) => bytes.readInt32BE()],
  int64: [8, (bytes) => narrowInteger(bytes.readBigInt64BE())],
  float: [4, (bytes) => shortestFloat(bytes.readFloatBE())],
  double: [8, (bytes) => bytes.readDoubleBE()],
  // Java's Date, Time and Timestamp each wrap a whole instant, and Pulsar stores all of it.
  date: EPOCH_MILLIS,
  time: EPOCH_MILLIS,
  timestamp: EPOCH_MILLIS,
  instant: [12, (bytes) => instantText(bytes.readBigInt64BE() * NANOS_PER_SECOND + BigInt(bytes.readInt32BE(8)), 9)],
  'local-date': [8, (bytes) => dateText(bytes.readBigInt64BE())],
  'local-time': [8, (bytes) => timeOfDayText(bytes.readBigInt64BE(), 9)],
  'local-date-time': [
    16,
    (bytes) => localDateTimeText(bytes.readBigInt64BE() * NANOS_PER_DAY + bytes.readBigInt64BE(8), 9),
  ],
};

function decodeString(bytes: Buffer): string {
  const text = strictUtf8(bytes);
  if (text === undefined) throw undecodable('text', 'the bytes are not UTF-8');
  return text;
}

export function primitiveDecoder(type: PrimitiveType): Decoder {
  if (type === 'string') return { decode: decodeString };
  const [size, read] = FIXED_SIZE[type];
  return {
    decode: (bytes) => {
      if (bytes.length !== size) throw undecodable(type, `its size in bytes is ${bytes.length}, not ${size}`);
      return read(bytes);
    },
  };
}
