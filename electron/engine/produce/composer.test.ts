import { expect, test } from 'vitest';
import { draftSchema } from '../../../shared/model/produce.ts';
import { everyCapability } from '../../brokers/adapter.ts';
import type { Topic } from '../../brokers/adapter.ts';
import { RegistrySchemas } from '../../brokers/kafka/registry/schemas.ts';
import { Composer, savedEncodingSchema } from './composer.ts';

const { signal } = new AbortController();
const decoding = { key: { format: 'primitive', type: 'int8' }, value: { format: 'primitive', type: 'int16' } };
const topicWith = (schemas?: object) =>
  ({ capabilities: { ...everyCapability('No.'), publish: {}, ...(schemas && { schemas }) } }) as unknown as Topic;

async function composed(composer: Composer, fields: object) {
  const draft = draftSchema.parse(fields);
  const { key, value } = composer.compose(draft, await composer.bind({ draft }, signal));
  return [key?.toString('latin1'), value?.toString('latin1')];
}

test('a resumed job writes the bytes that were previewed, by the decoding and the stored keys of that time', async () => {
  const topic = topicWith();
  const stored = { part: '0', key: '[1, 2]', decodedKey: '[1,2]', deletes: false, isBinary: false };
  const first = new Composer(topic, {
    sources: { topic: () => Promise.resolve(topic) },
    choice: 'match',
    override: { key: { format: 'json' }, value: { format: 'primitive', type: 'int8' } },
    readRecent: async () => ({ records: [{ ...stored, schemaVersion: undefined, keyType: undefined }], isWhole: true }),
  });
  const draft = { decodedKey: '[1,2]', decodedValue: '7' };
  expect(await composed(first, draft)).toEqual(['[1, 2]', '\x07']);
  const { versions, encoding } = JSON.parse(JSON.stringify(first.saved)) as Composer['saved'];
  expect(await composed(Composer.restored(topic, versions, savedEncodingSchema.parse(encoding)), draft)).toEqual([
    '[1, 2]',
    '\x07',
  ]);
});

test('a job that release 0.1.0 began goes on with the version that it chose', async () => {
  const version = { version: '0', type: 'KEY_VALUE', createdAt: null, definition: '', properties: {} };
  const topic = topicWith({ decoding: async () => decoding });
  const composer = Composer.restored(topic, [['true undefined undefined', version]], undefined);
  expect(await composed(composer, { decodedKey: '1', decodedValue: '2' })).toEqual(['\x01', '\x00\x02']);
});

test('a value that is encoded anew loses the headers that named its old schema', async () => {
  const { idsInBytes } = new RegistrySchemas({ kind: 'confluent' }, 'orders');
  const value = { format: 'registry', id: 7, type: 'avro', schema: '"int"', references: [] };
  const topic = topicWith({ idsInBytes, decoding: async () => ({ value }) });
  const composer = Composer.restored(topic, [['true undefined undefined', { version: '7' }]], undefined);
  const old = { base64: Buffer.from('0000000003', 'hex').toString('base64') };
  const names = ['__value_schema_id', 'apicurio.value.encoding', '__key_schema_id', 'trace'];
  const draft = draftSchema.parse({ key: { text: 'k' }, decodedValue: '1', headers: names.map((name) => [name, old]) });
  const message = composer.compose(draft, await composer.bind({ draft }, signal));
  expect(message.headers.map(([name]) => name)).toEqual(['__key_schema_id', 'trace']);
  expect(idsInBytes.versionOf(message)).toBe('header-id:3/7');
});
