// Codecs for schemas that are known only by what the broker stores.

import { WeirError } from '../../../shared/model/errors.ts';
import { splitKeyValue } from '../../codecs/decoding/key-value.ts';
import { int32Bytes, sizedBytes } from '../position.ts';
import { avroCodec } from './avro.ts';
import { encodeBytes, SIMPLE_SCHEMAS } from './simple.ts';
import { storedProtobufCodec } from './protobuf.ts';
import type { SchemaInfo, ValueCodec } from './types.ts';

type AnyCodec = ValueCodec<unknown>;

const NULL_LENGTH = -1;
const textOf = ({ data = '' }: SchemaInfo): string => Buffer.from(data).toString();

function keyValueCodec({ data = '', properties = {} }: SchemaInfo): AnyCodec {
  const definitions = splitKeyValue(Buffer.from(data));
  const side = (name: 'key' | 'value'): AnyCodec =>
    genericCodec({
      type: properties[`${name}.schema.type`] ?? 'BYTES',
      data: definitions[name] ?? undefined,
      properties: JSON.parse(properties[`${name}.schema.properties`] || '{}') as Record<string, string>,
    });
  const values = side('value');
  // The key is then the message's own.
  if (properties['kv.encoding.type'] === 'SEPARATED') return { ...values, decoderFor: undefined };
  const keys = side('key');
  const pack = (codec: AnyCodec, part: unknown): Buffer =>
    part === null ? int32Bytes(NULL_LENGTH) : sizedBytes(codec.encode(part));
  return {
    encode(pair) {
      const { key, value } = pair as Record<'key' | 'value', unknown>;
      return Buffer.concat([pack(keys, key), pack(values, value)]);
    },
    decode(bytes) {
      const { key, value } = splitKeyValue(bytes);
      return { key: key && keys.decode(key), value: value && values.decode(value) };
    },
  };
}

function stringCodec({ properties }: SchemaInfo): AnyCodec {
  const charset = properties?.__charset ?? 'UTF-8';
  if (/^(utf-?8|us-ascii)$/i.test(charset)) return SIMPLE_SCHEMAS.string();
  throw new WeirError('UNSUPPORTED', `There is no codec for text in ${charset}`);
}

/** By the type's name in lower case without underscores: the protocol writes `KeyValue`, and Java `KEY_VALUE`. */
const CODECS = new Map<string, (info: SchemaInfo) => AnyCodec>([
  ...(['bytes', 'boolean', 'int8', 'int16', 'int32', 'int64', 'float', 'double', 'json'] as const).map(
    (name) => [name, (): AnyCodec => SIMPLE_SCHEMAS[name]()] as const,
  ),
  ['none', () => SIMPLE_SCHEMAS.bytes()],
  ['bool', SIMPLE_SCHEMAS.boolean],
  ['string', stringCodec],
  ['avro', (info) => avroCodec(textOf(info))],
  ['protobufnative', (info) => storedProtobufCodec(textOf(info))],
  ['keyvalue', keyValueCodec],
]);

export function genericCodec<T>(info: SchemaInfo): ValueCodec<T> {
  const create = CODECS.get(info.type.toLowerCase().replaceAll('_', ''));
  if (!create) {
    throw new WeirError('UNSUPPORTED', `There is no codec for schemas of the type ${info.type}`, {
      hint: 'Use Schema.bytes(info), or a schema of your own.',
    });
  }
  const codec = create(info);
  // The two sides of a pair may have had other definitions in the version that wrote it.
  const decoderFor = create === keyValueCodec ? writersDecoder : codec.decoderFor?.bind(codec);
  return { ...codec, info, decoderFor } as ValueCodec<T>;
}

function writersDecoder(writer: SchemaInfo): (bytes: Buffer) => unknown {
  const codec = genericCodec(writer);
  return (bytes) => codec.decode(bytes);
}

export function autoConsumeCodec(): AnyCodec {
  return {
    info: { type: 'AutoConsume' },
    encode() {
      throw new Error('Schema.autoConsume() is for consumers');
    },
    decode: (bytes) => bytes,
    decoderFor: writersDecoder,
  };
}

export function checkedBytesCodec(schema: AnyCodec | undefined): ValueCodec<Uint8Array> {
  return {
    info: schema?.info,
    encode(value) {
      const bytes = encodeBytes(value);
      schema?.decode(Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length));
      return bytes;
    },
    decode: (bytes) => bytes,
    forTopic: schema ? undefined : (latest) => checkedBytesCodec(genericCodec(latest)),
  };
}
