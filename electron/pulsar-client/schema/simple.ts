import { WeirError } from '../../../shared/model/errors.ts';
import type { SchemaInfo, ValueCodec } from './types.ts';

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
): ValueCodec<T> {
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

function integer(type: string, size: number): ValueCodec<number> {
  const write = (bytes: Buffer, value: number): void => {
    if (!Number.isInteger(value)) throw new Error(`${value} is not an integer`);
    bytes.writeIntBE(value, 0, size);
  };
  return fixed(type, size, write, (bytes) => bytes.readIntBE(0, size));
}

const utf8 = new TextDecoder('utf-8', { fatal: true, ignoreBOM: true });

export function definitionText(definition: object | string): string {
  return typeof definition === 'string' ? definition : JSON.stringify(definition);
}

export const SIMPLE_SCHEMAS = {
  /** Bytes as they are. With `info` they are published under that schema, which they must already follow. */
  bytes(info?: SchemaInfo): ValueCodec<Buffer> {
    return { info, encode: encodeBytes, decode: (bytes) => bytes };
  },
  string(): ValueCodec<string> {
    return {
      info: { type: 'String' },
      encode: (value) => Buffer.from(expectType(value, 'string')),
      decode: (bytes) => utf8.decode(bytes),
    };
  },
  boolean: (): ValueCodec<boolean> =>
    fixed<boolean>(
      'Bool',
      1,
      (bytes, value) => bytes.writeUInt8(Number(expectType(value, 'boolean'))),
      (bytes) => bytes[0] !== 0,
    ),
  int8: (): ValueCodec<number> => integer('Int8', 1),
  int16: (): ValueCodec<number> => integer('Int16', 2),
  int32: (): ValueCodec<number> => integer('Int32', 4),
  int64: (): ValueCodec<bigint> =>
    fixed<bigint>(
      'Int64',
      8,
      (bytes, value) => bytes.writeBigInt64BE(value),
      (bytes) => bytes.readBigInt64BE(),
    ),
  float: (): ValueCodec<number> =>
    fixed<number>(
      'Float',
      4,
      (bytes, value) => bytes.writeFloatBE(expectType(value, 'number')),
      (bytes) => bytes.readFloatBE(),
    ),
  double: (): ValueCodec<number> =>
    fixed<number>(
      'Double',
      8,
      (bytes, value) => bytes.writeDoubleBE(expectType(value, 'number')),
      (bytes) => bytes.readDoubleBE(),
    ),
  /** Pulsar describes JSON by an Avro definition. Without one, the topic gets no schema. Values are not checked against it. */
  json<T = unknown>(definition?: object | string): ValueCodec<T> {
    return {
      info: definition === undefined ? undefined : { type: 'Json', data: definitionText(definition) },
      encode: (value) => Buffer.from(JSON.stringify(value)),
      decode: (bytes) => JSON.parse(utf8.decode(bytes)) as T,
    };
  },
};
