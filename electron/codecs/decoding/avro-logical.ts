import { WeirError } from '../../../shared/model/errors.ts';
import { AvroInput } from './avro-input.ts';
import type { Decoded } from './decoded.ts';
import { dateText, instantText, localDateTimeText, timeOfDayText } from './time.ts';

export interface Annotated {
  type?: unknown;
  logicalType?: unknown;
  scale?: unknown;
  size?: unknown;
}

const MAX_DECIMAL_DIGITS = 10_000;
const DIGITS_PER_BYTE = Math.log10(256);

const TEMPORAL = new Map<string, (count: bigint) => Decoded>([
  ['int date', dateText],
  ['int time-millis', (count) => timeOfDayText(count, 3)],
  ['long time-micros', (count) => timeOfDayText(count, 6)],
  ['long timestamp-millis', (count) => instantText(count, 3)],
  ['long timestamp-micros', (count) => instantText(count, 6)],
  ['long timestamp-nanos', (count) => instantText(count, 9)],
  ['long local-timestamp-millis', (count) => localDateTimeText(count, 3)],
  ['long local-timestamp-micros', (count) => localDateTimeText(count, 6)],
  ['long local-timestamp-nanos', (count) => localDateTimeText(count, 9)],
]);

/** `bytes` is the unscaled value, in big-endian two's complement. */
export function decimalText(bytes: Buffer, scale: number): string {
  if (Math.max(bytes.length * DIGITS_PER_BYTE, Math.abs(scale)) > MAX_DECIMAL_DIGITS) {
    const limit = MAX_DECIMAL_DIGITS.toLocaleString('en');
    throw new WeirError('LIMIT_EXCEEDED', `A decimal is longer than the limit of ${limit} digits.`);
  }
  const unscaled = BigInt.asIntN(bytes.length * 8, BigInt(`0x0${bytes.toString('hex')}`));
  if (scale <= 0) return String(unscaled * 10n ** BigInt(-scale));
  const digits = String(unscaled < 0n ? -unscaled : unscaled).padStart(scale + 1, '0');
  return `${unscaled < 0n ? '-' : ''}${digits.slice(0, -scale)}.${digits.slice(-scale)}`;
}

/** Each value carries its own scale, after its digits. */
function bigDecimalText(bytes: Buffer): string {
  const input = new AvroInput(bytes);
  const text = decimalText(input.bytes(), input.int());
  if (input.at < bytes.length) throw input.invalid('bytes are left over in a big-decimal');
  return text;
}

function uuidText(bytes: Buffer): string {
  return bytes.toString('hex').replace(/(.{8})(.{4})(.{4})(.{4})/, '$1-$2-$3-$4-');
}

function duration(bytes: Buffer): Decoded {
  return { months: bytes.readUInt32LE(0), days: bytes.readUInt32LE(4), milliseconds: bytes.readUInt32LE(8) };
}

/** How a stored value becomes its logical one. Avro says to ignore a logical type that is unknown or misplaced. */
export function logicalConversion(schema: Annotated): ((stored: Decoded) => Decoded) | undefined {
  const { scale = 0, size } = schema;
  const kind = `${String(schema.type)} ${String(schema.logicalType)}`;
  const temporal = TEMPORAL.get(kind);
  if (temporal) return (stored) => temporal(BigInt(stored as number | bigint));
  if ((kind === 'bytes decimal' || kind === 'fixed decimal') && Number.isInteger(scale)) {
    return (stored) => decimalText(stored as Buffer, scale as number);
  }
  if (kind === 'bytes big-decimal') return (stored) => bigDecimalText(stored as Buffer);
  if (kind === 'fixed uuid' && size === 16) return (stored) => uuidText(stored as Buffer);
  if (kind === 'fixed duration' && size === 12) return (stored) => duration(stored as Buffer);
  return undefined;
}
