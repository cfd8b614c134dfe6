// The inverse of decoding: a union names no branch, and decimals, dates and bytes are strings.
import { isRecord } from '../decoding/decoded.ts';
import type { Decoded } from '../decoding/decoded.ts';
import type { Precision } from '../decoding/time.ts';
import type { AvroType } from './avro-schema.ts';
import { floatBytes, Misfit, misfit, signedBytes, toBinary, toBoolean, toDecimal, UnknownField } from './scalars.ts';
import { toInteger, toTemporal, toText, within } from './scalars.ts';

const PRECISIONS: Record<string, Precision> = { millis: 3, micros: 6, nanos: 9 };
const TEMPORAL_KINDS = { timestamp: 'instant', 'local-timestamp': 'local', time: 'time' } as const;

export function varint(value: bigint | number): Buffer {
  const bytes: number[] = [];
  let rest = BigInt.asUintN(64, (BigInt(value) << 1n) ^ (BigInt(value) >> 63n));
  for (; rest > 127n; rest >>= 7n) bytes.push(Number(rest & 127n) | 128);
  return Buffer.from([...bytes, Number(rest)]);
}

export function sized(bytes: Buffer): Buffer {
  return Buffer.concat([varint(bytes.length), bytes]);
}

function storedInteger({ logicalType = '' }: AvroType, value: Decoded): Decoded {
  if (logicalType === 'date') return toTemporal(value, 'date');
  const [, kind, unit = ''] = /^(timestamp|local-timestamp|time)-(millis|micros|nanos)$/.exec(logicalType) ?? [];
  return kind ? toTemporal(value, TEMPORAL_KINDS[kind as keyof typeof TEMPORAL_KINDS], PRECISIONS[unit]) : value;
}

function storedBytes({ logicalType, scale = 0, precision = Infinity, size }: AvroType, value: Decoded): Buffer {
  if (logicalType === 'decimal') {
    const { unscaled } = toDecimal(value, scale);
    if (String(unscaled).replace('-', '').length > precision) throw misfit(`at most ${precision} digits long`, value);
    return signedBytes(unscaled, size);
  }
  if (logicalType === 'big-decimal') {
    const decimal = toDecimal(value);
    return Buffer.concat([sized(signedBytes(decimal.unscaled)), varint(decimal.scale)]);
  }
  if (logicalType === 'uuid' && size === 16) return Buffer.from(toText(value).replaceAll('-', ''), 'hex');
  if (logicalType !== 'duration' || !isRecord(value)) return toBinary(value);
  const bytes = Buffer.alloc(12);
  for (const [index, name] of ['months', 'days', 'milliseconds'].entries()) {
    bytes.writeUInt32LE(Number(within(name, () => toInteger(value[name] ?? null, 32, false))), index * 4);
  }
  return bytes;
}

/** A default of bytes is written one character to a byte, whatever its logical type. */
export function encodeDefault(type: AvroType, value: Decoded): Buffer {
  if (type.type !== 'bytes' && type.type !== 'fixed') return encodeAvro(type, value);
  return encodeAvro({ type: type.type, size: type.size }, Buffer.from(toText(value), 'latin1'));
}

function encodeRecord({ fields = [] }: AvroType, value: Decoded): Buffer {
  if (!isRecord(value)) throw misfit('an object', value);
  const stray = Object.keys(value).find((name) => !fields.some((field) => field.name === name));
  if (stray !== undefined) {
    within(stray, () => {
      throw new UnknownField('is not a field of the schema');
    });
  }
  const parts = fields.map((field) =>
    within(field.name, () => {
      if (Object.hasOwn(value, field.name)) return encodeAvro(field.type, value[field.name]!);
      if (field.default === undefined) throw new Misfit('is missing');
      return encodeDefault(field.type, field.default);
    }),
  );
  return Buffer.concat(parts);
}

/** The first branch that fits, but a double before a float, which would lose digits. */
function encodeUnion(branches: AvroType[], value: Decoded): Buffer {
  const candidates = [...branches.entries()].sort(
    ([, a], [, b]) => Number(a.type === 'float') - Number(b.type === 'float'),
  );
  let closest: Misfit | undefined;
  for (const [index, branch] of candidates) {
    try {
      return Buffer.concat([varint(index), encodeAvro(branch, value)]);
    } catch (error) {
      if (!(error instanceof Misfit)) throw error;
      if (branch.type !== 'null' && (!closest || error.path.length > closest.path.length)) closest = error;
    }
  }
  throw closest ?? misfit('null', value);
}

export function block(items: Buffer[]): Buffer {
  return Buffer.concat(items.length === 0 ? [varint(0)] : [varint(items.length), ...items, varint(0)]);
}

export function encodeAvro(type: AvroType, value: Decoded): Buffer {
  switch (type.type) {
    case 'null':
      if (value !== null) throw misfit('null', value);
      return Buffer.alloc(0);
    case 'boolean':
      return Buffer.from([Number(toBoolean(value))]);
    case 'int':
    case 'long':
      return varint(toInteger(storedInteger(type, value), type.type === 'int' ? 32 : 64));
    case 'float':
    case 'double':
      return floatBytes(value, type.type === 'float' ? 4 : 8).reverse();
    case 'string':
      return sized(Buffer.from(toText(value)));
    case 'bytes':
      return sized(storedBytes(type, value));
    case 'fixed': {
      const bytes = storedBytes(type, value);
      if (bytes.length !== type.size) throw misfit(`${type.size} bytes long`, value);
      return bytes;
    }
    case 'enum': {
      const index = type.symbols!.indexOf(value as string);
      if (index < 0) throw misfit(`one of ${type.symbols!.join(', ')}`, value);
      return varint(index);
    }
    case 'array':
      if (!Array.isArray(value)) throw misfit('a list', value);
      return block(value.map((item, index) => within(index, () => encodeAvro(type.items!, item))));
    case 'map':
      if (!isRecord(value)) throw misfit('an object', value);
      return block(
        Object.entries(value).map(([key, item]) =>
          Buffer.concat([sized(Buffer.from(key)), within(key, () => encodeAvro(type.items!, item))]),
        ),
      );
    case 'union':
      return encodeUnion(type.branches!, value);
    default:
      return encodeRecord(type, value);
  }
}
