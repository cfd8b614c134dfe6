import { WeirError } from '../../../shared/model/errors.ts';
import { toKeyValues } from '../context.ts';
import type { SchemaData } from '../wire/commands.ts';
import { avroCodec } from './avro.ts';
import { protobufCodec } from './protobuf.ts';
import type { SchemaInfo, ValueCodec } from './types.ts';

/** How values become bytes. Any object of this shape is a caller's own schema. */
export type Schema<T> = ValueCodec<T>;

export function toSchemaData(info: SchemaInfo | undefined): SchemaData | undefined {
  if (!info) return undefined;
  const { name = '', type, data = '', properties } = info;
  return { name, type, schemaData: Buffer.from(data), properties: toKeyValues(properties) };
}

export function encodeBytes(value: unknown): Uint8Array {
  if (typeof value === 'string') return Buffer.from(value);
  if (value instanceof Uint8Array) return value;
  throw new WeirError('INVALID_INPUT', 'A value must be a string, a Uint8Array or null', {
    hint: 'Give the producer a schema, such as Schema.json(), to send other values.',
  });
}

function fixed<T>(
  type: string,
  size: number,
  write: (bytes: Buffer, value: T) => void,
  read: (bytes: Buffer) => T,
): Schema<T> {
  return {
    info: { type },
    encode(value) {
      const bytes = Buffer.allocUnsafe(size);
      write(bytes, value);
      return bytes;
    },
    decode(bytes) {
      if (bytes.length !== size) throw new Error(`${type} takes ${size} bytes, not ${bytes.length}`);
      return read(bytes);
    },
  };
}

function expectType<T>(value: T, type: string): T {
  if (typeof value !== type) throw new Error(`expected a ${type}, not ${typeof value}`);
  return value;
}

function integer(type: string, size: number): Schema<number> {
  const write = (bytes: Buffer, value: number): void => {
    if (!Number.isInteger(value)) throw new Error(`${value} is not an integer`);
    bytes.writeIntBE(value, 0, size);
  };
  return fixed(type, size, write, (bytes) => bytes.readIntBE(0, size));
}

const utf8 = new TextDecoder('utf-8', { fatal: true, ignoreBOM: true });

function definitionText(definition: object | string): string {
  return typeof definition === 'string' ? definition : JSON.stringify(definition);
}

export const Schema = {
  /** Bytes as they are. With `info` they are published under that schema, which they must already follow. */
  bytes(info?: SchemaInfo): Schema<Buffer> {
    return { info, encode: encodeBytes, decode: (bytes) => bytes };
  },
  string(): Schema<string> {
    return {
      info: { type: 'String' },
      encode: (value) => Buffer.from(expectType(value, 'string')),
      decode: (bytes) => utf8.decode(bytes),
    };
  },
  boolean: (): Schema<boolean> =>
    fixed<boolean>(
      'Bool',
      1,
      (bytes, value) => bytes.writeUInt8(Number(expectType(value, 'boolean'))),
      (bytes) => bytes[0] !== 0,
    ),
  int8: (): Schema<number> => integer('Int8', 1),
  int16: (): Schema<number> => integer('Int16', 2),
  int32: (): Schema<number> => integer('Int32', 4),
  int64: (): Schema<bigint> =>
    fixed<bigint>(
      'Int64',
      8,
      (bytes, value) => bytes.writeBigInt64BE(value),
      (bytes) => bytes.readBigInt64BE(),
    ),
  float: (): Schema<number> =>
    fixed<number>(
      'Float',
      4,
      (bytes, value) => bytes.writeFloatBE(expectType(value, 'number')),
      (bytes) => bytes.readFloatBE(),
    ),
  double: (): Schema<number> =>
    fixed<number>(
      'Double',
      8,
      (bytes, value) => bytes.writeDoubleBE(expectType(value, 'number')),
      (bytes) => bytes.readDoubleBE(),
    ),
  /** Pulsar describes JSON by an Avro definition. Without one, the topic gets no schema. Values are not checked against it. */
  json<T = unknown>(definition?: object | string): Schema<T> {
    return {
      info: definition === undefined ? undefined : { type: 'Json', data: definitionText(definition) },
      encode: (value) => Buffer.from(JSON.stringify(value)),
      decode: (bytes) => JSON.parse(utf8.decode(bytes)) as T,
    };
  },
  /** A long is a number where that is exact and otherwise a bigint. Older versions are resolved to this definition. */
  avro: <T = unknown>(definition: object | string): Schema<T> => avroCodec(definitionText(definition)),
  /** `source` is the text of one .proto file. 64-bit integers are decoded as bigints, and enums by name. */
  protobuf: <T extends object = Record<string, unknown>>(source: string, messageType: string): Schema<T> =>
    protobufCodec(source, messageType),
};
