import { toKeyValues } from '../context.ts';
import type { SchemaData } from '../wire/commands.ts';
import { avroCodec } from './avro.ts';
import { autoConsumeCodec, checkedBytesCodec, genericCodec } from './generic.ts';
import { inlinePairCodec, type KeyValuePair } from './key-value.ts';
import { protobufCodec } from './protobuf.ts';
import { definitionText, SIMPLE_SCHEMAS } from './simple.ts';
import type { SchemaInfo, ValueCodec } from './types.ts';

/** How values become bytes. Any object of this shape is a caller's own schema. */
export type Schema<T> = ValueCodec<T>;

export function toSchemaData(info: SchemaInfo | undefined): SchemaData | undefined {
  if (!info) return undefined;
  const { name = '', type, data = '', properties } = info;
  return { name, type, schemaData: Buffer.from(data), properties: toKeyValues(properties) };
}

export const Schema = {
  ...SIMPLE_SCHEMAS,
  /** A long is a number where that is exact and otherwise a bigint. Older versions are resolved to this definition. */
  avro: <T = unknown>(definition: object | string): Schema<T> => avroCodec(definitionText(definition)),
  /** `source` is the text of one .proto file. 64-bit integers are decoded as bigints, and enums by name. */
  protobuf: <T extends object = Record<string, unknown>>(source: string, messageType: string): Schema<T> =>
    protobufCodec(source, messageType),
  /** A pair, with both sides in the message's value. */
  keyValue: <K, V>(key: Schema<K>, value: Schema<V>): Schema<KeyValuePair<K, V>> => inlinePairCodec(key, value),
  /** The codec for a schema as the broker stores it. */
  generic: <T = unknown>(info: SchemaInfo): Schema<T> => genericCodec(info),
  /** For consumers: decodes each message by the schema that it was written with. One without a schema is a Buffer. */
  autoConsume: (): Schema<unknown> => autoConsumeCodec(),
  /** For producers: ready bytes, which must decode by `schema`, or without it by the topic's latest. */
  autoProduceBytes: <T>(schema?: Schema<T>): Schema<Uint8Array> => checkedBytesCodec(schema),
};
