import { toExactJson } from '../decoding/decoded.ts';
import { avroReferencesOf, isPlainBytes, registryFrame } from '../decoding/registry.ts';
import type { RegistrySpec } from '../decoding/registry.ts';
import { parseAvroSchema } from './avro-schema.ts';
import { encodeAvro } from './avro.ts';
import type { Encoder } from './encoder.ts';
import { toBinary } from './scalars.ts';

async function dataEncoder(spec: RegistrySpec): Promise<Encoder> {
  if (spec.type === 'json') return (value) => Buffer.from(toExactJson(value));
  if (isPlainBytes(spec)) return toBinary;
  if (spec.type === 'avro') {
    const root = parseAvroSchema(spec.schema, avroReferencesOf(spec));
    return (value) => encodeAvro(root, value);
  }
  const [{ protobufEncoder }, { registeredProtobuf }] = await Promise.all([
    import('./protobuf.ts'),
    import('../decoding/protobuf-registered.ts'),
  ]);
  const { files, naming } = registeredProtobuf(spec);
  const encode = protobufEncoder(files);
  return (value) => Buffer.concat([naming.prefix, encode(value)]);
}

export async function registryEncoder(spec: RegistrySpec): Promise<Encoder> {
  const [frame, encode] = [registryFrame(spec), await dataEncoder(spec)];
  return (value) => Buffer.concat([frame, encode(value)]);
}
