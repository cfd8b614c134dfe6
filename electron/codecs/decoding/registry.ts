// Keys and values by a schema from a registry. Its id is in a frame before the data, or in the record's headers.

import type { DecoderSpec } from '../../../shared/model/schema.ts';
import type { Decoder } from './decoded.ts';
import { frameBytes, FRAMES } from './frame.ts';
import { decodeJson } from './json.ts';

export type RegistrySpec = Extract<DecoderSpec, { format: 'registry' }>;

export function frameSizeOf({ frame = 'confluent' }: RegistrySpec): number {
  return frame === 'none' ? 0 : FRAMES[frame].size;
}

export function registryFrame({ frame = 'confluent', id }: RegistrySpec): Buffer {
  return frame === 'none' ? Buffer.alloc(0) : frameBytes({ type: frame, id: String(id) })!;
}

/** Serialisers leave out the length when the whole schema is `bytes`. */
export function isPlainBytes({ type, schema }: RegistrySpec): boolean {
  return type === 'avro' && schema === '"bytes"';
}

export function avroReferencesOf({ references }: RegistrySpec): string[] {
  return references.map(([, schema]) => schema);
}

async function dataDecoder(spec: RegistrySpec): Promise<Decoder> {
  if (spec.type === 'json') return { decode: decodeJson };
  if (spec.type === 'protobuf') return (await import('./protobuf-registered.ts')).registeredProtobufDecoder(spec);
  if (isPlainBytes(spec)) return { decode: (bytes) => bytes };
  return (await import('./avro.ts')).avroDecoder(spec.schema, avroReferencesOf(spec));
}

export async function registryDecoder(spec: RegistrySpec): Promise<Decoder> {
  const [data, size] = [await dataDecoder(spec), frameSizeOf(spec)];
  const { typeOf } = data;
  return {
    decode: (bytes, key, wanted) => data.decode(bytes.subarray(size), key, wanted),
    ...(typeOf && { typeOf: (bytes) => typeOf(bytes.subarray(size)) }),
  };
}
