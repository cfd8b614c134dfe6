import { toExactJson } from '../decoding/decoded.ts';
import { MAIN_FILE } from '../decoding/registry.ts';
import type { RegistrySpec } from '../decoding/registry.ts';
import { parseAvroSchema } from './avro-schema.ts';
import { encodeAvro } from './avro.ts';
import type { Encoder } from './encoder.ts';
import { Misfit, signedBytes } from './scalars.ts';

/** In place of message indexes, a zero stands for the first message of the file. */
const FIRST_MESSAGE = Buffer.from([0]);

async function dataEncoder({ type, schema, references }: RegistrySpec): Promise<Encoder> {
  if (type === 'json') return (value) => Buffer.from(toExactJson(value));
  if (type === 'avro') {
    const root = parseAvroSchema(
      schema,
      references.map(([, text]) => text),
    );
    if (root.type !== 'bytes') return (value) => encodeAvro(root, value);
    return () => {
      throw new Misfit('is plain bytes under this schema, so give it as bytes');
    };
  }
  const [{ protobufEncoder }, { messageTypesByIndex }] = await Promise.all([
    import('./protobuf.ts'),
    import('../decoding/protobuf-schema.ts'),
  ]);
  const sources = { ...Object.fromEntries(references), [MAIN_FILE]: schema };
  const messageType = messageTypesByIndex(MAIN_FILE, schema).get('0') ?? '';
  const encode = protobufEncoder({ format: 'protobuf', messageType, sources });
  return (value) => Buffer.concat([FIRST_MESSAGE, encode(value)]);
}

export async function registryEncoder(spec: RegistrySpec): Promise<Encoder> {
  const prefix = signedBytes(BigInt(spec.id), 5);
  const encode = await dataEncoder(spec);
  return (value) => Buffer.concat([prefix, encode(value)]);
}
