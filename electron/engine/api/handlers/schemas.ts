import { WeirError } from '../../../../shared/model/errors.ts';
import type { FormatSpec } from '../../../../shared/model/schema.ts';
import { compileDecoder } from '../../../codecs/decoding/decoder.ts';
import { listMessageTypes, loadProtobufFile, readSchemaFile } from '../../scan/schemas/protobuf-file.ts';
import { openScanContext } from '../../scan/context.ts';
import { required } from '../../connections/capabilities.ts';
import { openTopic } from '../../connections/context.ts';
import type { Handlers } from './types.ts';

async function loadAvroFile(file: string): Promise<FormatSpec> {
  const bytes = await readSchemaFile(file);
  if (bytes.includes(0)) throw new WeirError('INVALID_INPUT', `${file} is not an Avro schema in UTF-8 JSON.`);
  const spec: FormatSpec = { format: 'avro', schema: new TextDecoder().decode(bytes) };
  await compileDecoder(spec);
  return spec;
}

export const schemaHandlers = {
  'schemas.list': async (input, context) =>
    required((await openTopic(input, context)).topic, 'schemas').list(context.signal),
  async 'decoding.get'(input, context) {
    const { connection, topic } = await openTopic(input, context);
    return connection.notes.get(topic.summary.name, 'decoding');
  },
  async 'decoding.set'(input, context) {
    const { connection, topic } = await openTopic(input, context);
    const { key, value } = input.override ?? {};
    for (const spec of [key, value]) if (spec && spec.format !== 'bytes') await compileDecoder(spec);
    await connection.notes.set(topic.summary.name, 'decoding', key || value ? input.override : null);
    return null;
  },
  async 'decoding.suggest'(input, context) {
    const { suggestDecoding } = await import('../../messages/suggest-decoding.ts');
    return suggestDecoding(await openScanContext(input, context), input.topic, context.signal);
  },
  'decoding.types': async ({ spec }) => (spec.format === 'protobuf' ? listMessageTypes(spec) : []),
  async 'decoding.load'({ format, file }, { session }) {
    const path = session.files.pathOf(file, 'read');
    return format === 'protobuf' ? loadProtobufFile(path) : { spec: await loadAvroFile(path), messageTypes: [] };
  },
} satisfies Partial<Handlers>;
