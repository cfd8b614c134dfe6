// Codecs for schemas that are known only by what the broker stores.

import { WeirError } from '../../../shared/model/errors.ts';
import { avroCodec } from './avro.ts';
import { inlinePairCodec, sidesOf } from './key-value.ts';
import { encodeBytes, SIMPLE_SCHEMAS } from './simple.ts';
import { storedProtobufCodec } from './protobuf.ts';
import type { SchemaInfo, ValueCodec } from './types.ts';

type AnyCodec = ValueCodec<unknown>;

const textOf = ({ data = '' }: SchemaInfo): string => Buffer.from(data).toString();

function storedPairCodec(info: SchemaInfo): AnyCodec {
  const { key, value } = sidesOf(info);
  const values = genericCodec(value);
  if (info.properties?.['kv.encoding.type'] !== 'SEPARATED') return inlinePairCodec(genericCodec(key), values);
  // The key is then the message's own.
  const { decoderFor } = values;
  return { ...values, decoderFor: decoderFor && ((writer) => decoderFor(sidesOf(writer).value)) };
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
  ['keyvalue', storedPairCodec],
]);

export function genericCodec<T>(info: SchemaInfo): ValueCodec<T> {
  const create = CODECS.get(info.type.toLowerCase().replaceAll('_', ''));
  if (!create) {
    throw new WeirError('UNSUPPORTED', `There is no codec for schemas of the type ${info.type}`, {
      hint: 'Use Schema.bytes(info), or a schema of your own.',
    });
  }
  return { ...create(info), info } as ValueCodec<T>;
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
