// Keys and values as a schema registry's serialisers write them: five bytes that name the schema, then the data.

import type { DecoderSpec } from '../../../shared/model/schema.ts';
import { undecodable } from './decoded.ts';
import type { Decoder } from './decoded.ts';
import { decodeJson } from './json.ts';

export type RegistrySpec = Extract<DecoderSpec, { format: 'registry' }>;

export const PREFIX_BYTES = 5;
export const MAIN_FILE = '(schema)';

/** Which message of the file it is: a count, then an index for each level of nesting. No indexes mean the first. */
export function readIndexes(bytes: Buffer): { indexes: number[]; size: number } {
  let size = 0;
  const next = (): number => {
    for (let value = 0, shift = 0; size < bytes.length && shift < 32; shift += 7) {
      const byte = bytes[size++]!;
      value |= (byte & 0x7f) << shift;
      if (byte < 0x80) return (value >>> 1) ^ -(value & 1);
    }
    throw undecodable('Protobuf', 'its message indexes are cut short');
  };
  const indexes: number[] = [];
  for (let count = next(); count > 0; count--) indexes.push(next());
  return { indexes: indexes.length > 0 ? indexes : [0], size };
}

async function indexedProtobufDecoder({ schema, references }: RegistrySpec): Promise<Decoder> {
  const [{ protobufDecoder }, { messageTypesByIndex }] = await Promise.all([
    import('./protobuf.ts'),
    import('./protobuf-schema.ts'),
  ]);
  const sources = { ...Object.fromEntries(references), [MAIN_FILE]: schema };
  const names = messageTypesByIndex(MAIN_FILE, schema);
  const decoders = new Map<string, Decoder>();
  return {
    decode(bytes) {
      const { indexes, size } = readIndexes(bytes);
      const messageType = names.get(indexes.join());
      if (messageType === undefined)
        throw undecodable('Protobuf', `its schema has no message at the indexes ${indexes.join()}`);
      if (!decoders.has(messageType))
        decoders.set(messageType, protobufDecoder({ format: 'protobuf', messageType, sources }));
      return decoders.get(messageType)!.decode(bytes.subarray(size));
    },
  };
}

async function dataDecoder(spec: RegistrySpec): Promise<Decoder> {
  if (spec.type === 'json') return { decode: decodeJson };
  if (spec.type === 'protobuf') return indexedProtobufDecoder(spec);
  // The serialiser leaves out the length when the whole schema is `bytes`.
  if (spec.schema === '"bytes"') return { decode: (bytes) => bytes };
  return (await import('./avro.ts')).avroDecoder(
    spec.schema,
    spec.references.map(([, schema]) => schema),
  );
}

export async function registryDecoder(spec: RegistrySpec): Promise<Decoder> {
  const data = await dataDecoder(spec);
  return { decode: (bytes, key, wanted) => data.decode(bytes.subarray(PREFIX_BYTES), key, wanted) };
}
