import { splitKeyValue } from '../../codecs/decoding/key-value.ts';
import { int32Bytes, sizedBytes } from '../position.ts';
import type { SchemaInfo, ValueCodec } from './types.ts';

export interface KeyValuePair<K, V> {
  key: K | null;
  value: V | null;
}

const NULL_LENGTH = -1;
const BYTES: SchemaInfo = { type: 'Bytes' };

function joinPair(...sides: (Uint8Array | null)[]): Buffer {
  return Buffer.concat(sides.map((side) => (side === null ? int32Bytes(NULL_LENGTH) : sizedBytes(side))));
}

/** These properties name a type as Java's enum does. */
function sideProperties(side: string, { name = '', type, properties = {} }: SchemaInfo): Record<string, string> {
  return {
    [`${side}.schema.name`]: name,
    [`${side}.schema.type`]: type === 'Bool' ? 'BOOLEAN' : type.replace(/(?<=[a-z])(?=[A-Z])/g, '_').toUpperCase(),
    [`${side}.schema.properties`]: JSON.stringify(properties),
  };
}

/** Pulsar's INLINE encoding, which has both sides in the message's value. */
export function inlinePairCodec<K, V>(keys: ValueCodec<K>, values: ValueCodec<V>): ValueCodec<KeyValuePair<K, V>> {
  const [keyInfo, valueInfo] = [keys.info ?? BYTES, values.info ?? BYTES];
  return {
    info: {
      type: 'KeyValue',
      name: 'KeyValue',
      data: joinPair(Buffer.from(keyInfo.data ?? ''), Buffer.from(valueInfo.data ?? '')),
      properties: {
        ...sideProperties('key', keyInfo),
        ...sideProperties('value', valueInfo),
        'kv.encoding.type': 'INLINE',
      },
    },
    encode: ({ key, value }) =>
      joinPair(key === null ? null : keys.encode(key), value === null ? null : values.encode(value)),
    decode: pairDecoder(
      (bytes) => keys.decode(bytes),
      (bytes) => values.decode(bytes),
    ),
    decoderFor(writer) {
      const sides = sidesOf(writer);
      return pairDecoder(decoderOf(keys, sides.key), decoderOf(values, sides.value));
    },
  };
}

type Decode<T> = (bytes: Buffer) => T;

function decoderOf<T>(codec: ValueCodec<T>, writer: SchemaInfo): Decode<T> {
  return codec.decoderFor?.(writer) ?? ((bytes) => codec.decode(bytes));
}

function pairDecoder<K, V>(decodeKey: Decode<K>, decodeValue: Decode<V>): Decode<KeyValuePair<K, V>> {
  return (bytes) => {
    const { key, value } = splitKeyValue(bytes);
    return { key: key && decodeKey(key), value: value && decodeValue(value) };
  };
}

/** The schemas of a stored pair's two sides, with their types as the protocol writes them. */
export function sidesOf({ data = '', properties = {} }: SchemaInfo): Record<'key' | 'value', SchemaInfo> {
  const definitions = splitKeyValue(Buffer.from(data));
  const side = (name: 'key' | 'value'): SchemaInfo => ({
    type: (properties[`${name}.schema.type`] ?? 'BYTES').replace(
      /([A-Z])([A-Z\d]*)_?/g,
      (_, first: string, rest: string) => first + rest.toLowerCase(),
    ),
    data: definitions[name] ?? undefined,
    properties: JSON.parse(properties[`${name}.schema.properties`] || '{}') as Record<string, string>,
  });
  return { key: side('key'), value: side('value') };
}
