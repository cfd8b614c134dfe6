import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { gunzipSync, gzipSync } from 'node:zlib';
import { decode, encode } from '@msgpack/msgpack';
import { expect, test } from 'vitest';
import { wasmCodecs } from '../../electron/codecs/compression-wasm.ts';
import { compileDecoder, parseExactJson, toExactJson } from '../../electron/codecs/decoding/decoder.ts';
import { compileEncoder } from '../../electron/codecs/encoding/encoder.ts';
import { kafkaJava, sharedKafka } from '../servers/kafka.ts';
import { builtCli } from '../support/cli.ts';
import { scratchFolder } from '../support/engine.ts';
import { readSources } from '../witnesses/jvm.ts';
import { freshName } from '../witnesses/kafka.ts';
import { kafkaWitness } from './support.ts';

const folder = scratchFolder();
const [witness, cli] = await Promise.all([kafkaWitness(), builtCli(folder)]);

function weir(args: string[], stdin = '') {
  const running = cli([...args, '-c', sharedKafka().url, '--json']);
  running.child.stdin.end(stdin);
  return running.ended;
}
const warnings = ({ notices }) => notices().flatMap(({ warning }) => warning ?? []);

async function topicOf(values: Uint8Array[], settings = {}) {
  const topic = await witness.createTopic({ configs: { 'cleanup.policy': 'compact' } });
  await witness.produce({ topic, settings, messages: values.map((value, index) => ({ key: `k${index}`, value })) });
  return topic;
}

test('gzipped JSON is counted where it cannot be searched, and is found and written by the suggested chain', async () => {
  // Beyond the first thousand messages of a partition, a search rules out whole batches by their bytes.
  const plain = Array.from({ length: 3000 }, (_, n) => Buffer.from(`{"n":${n},"note":"plain"}`));
  const zipped = ['{"id":9007199254740993,"price":12.30,"note":"needle"}', '{"note":"other"}'].map((text) =>
    gzipSync(text.replace('{', `{"padding":"${'needl'.repeat(20)}",`)),
  );
  const topic = await topicOf([...plain, ...zipped]);
  const check = join(folder, 'check.yaml');
  const age = { name: 'fresh', check: 'message-age', topic, max: '1h', where: 'value.note == "needle"' };
  await writeFile(check, JSON.stringify({ checks: [age] }));
  const [byText, byFilter, byKey, heads, checked, suggested] = await Promise.all([
    weir(['read', topic, '--contains', 'needle']),
    weir(['read', topic, '--where', 'value.note == "needle"']),
    weir(['read', topic, '--where', 'key == "none"']),
    weir(['heads', topic, '--contains', 'needle']),
    weir(['check', check]),
    weir(['decoding', topic, '--suggest']),
  ]);
  for (const outcome of [byText, byFilter, heads]) {
    expect([outcome.stdout, warnings(outcome)[0]]).toMatchObject(['', { code: 'NOT_SEARCHED', opaque: 2 }]);
  }
  expect(warnings(byKey)).toEqual([]);
  expect(checked.stdout).toContain('could not look into 2 messages');
  expect(suggested.lines()).toMatchObject([{ key: { chain: null }, value: { chain: 'gzip,json', fits: 2 } }]);

  expect((await weir(['decoding', topic, '--value', 'gzip,json'])).lines()).toMatchObject([{ value: 'gzip,json' }]);
  const [spelled, filtered, produced] = await Promise.all([
    weir(['read', topic, '--contains', '12.30']),
    weir(['read', topic, '--where', 'value.id == 9007199254740993']),
    weir(['produce', topic, '--yes'], '{"key":{"text":"new"},"decodedValue":{"id":9007199254740995}}'),
  ]);
  for (const outcome of [spelled, filtered]) {
    expect(outcome.lines()).toMatchObject([{ key: { text: 'k3000' } }]);
    expect(outcome.stdout).toContain('"id":9007199254740993');
    expect(warnings(outcome)).toContainEqual(expect.objectContaining({ code: 'UNDECODABLE', undecodable: 3000 }));
  }
  expect(produced.status).toBe(0);
  expect(gunzipSync((await witness.read(topic)).at(-1).value).toString()).toBe('{"id":9007199254740995}');
});

test('binary keys are counted by each search that they can hide from, also in a replay, a queue and a follower', async () => {
  const [topic, target] = await Promise.all([witness.createTopic(), witness.createTopic()]);
  const plain = Array.from({ length: 3000 }, () => ({ key: 'k', value: 'v' }));
  const key = Buffer.from('000000000000002a', 'hex');
  await witness.produce({ topic, messages: [...plain, { key, value: 'v' }] });
  await weir(['dlq', 'mark', topic]);
  const follower = cli(['read', topic, '--from', 'earliest', '--follow', '--key', '42', '-c', sharedKafka().url]);
  await once(follower.child.stderr, 'data');
  follower.child.kill('SIGINT');
  const [head, letters, ...searches] = await Promise.all([
    weir(['key', 'get', topic, '42']),
    weir(['dlq', 'show', topic, '--where', 'key == 42']),
    weir(['read', topic, '--where', 'key.id == 42']),
    weir(['heads', topic, '--contains', '42']),
    weir(['replay', topic, '--key', '42', '--target', target]),
    follower.ended,
  ]);
  expect(head.stderr).toMatch(/PARTLY_DONE.*Choose a decoding for the keys/);
  expect(letters.stderr).toMatch(/The filter failed on 1 letter/);
  for (const { stdout, stderr } of [head, ...searches]) {
    expect((stdout + stderr).match(/could not look into 1 message with a binary/g)).toHaveLength(1);
  }
});

test('LZ4 values within an LZ4 batch decode, and MessagePack is written back with its bytes', async () => {
  const values = [1, 2, 3].map((n) => wasmCodecs().lz4Compress(Buffer.from(encode({ n, blob: Buffer.of(n) }))));
  const topic = await topicOf(values, { 'compression.type': 'lz4', 'linger.ms': 500 });
  await weir(['decoding', topic, '--value', 'lz4,msgpack']);
  const { lines } = await weir(['read', topic]);
  const shown = lines().map(({ decodedValue }) => decodedValue);
  expect(shown).toEqual(['AQ==', 'Ag==', 'Aw=='].map((blob, n) => ({ n: n + 1, blob: { '@bytes': blob } })));
  await weir(['produce', topic, '--yes'], JSON.stringify({ key: { text: 'copy' }, decodedValue: shown[0] }));
  const written = wasmCodecs().lz4Decompress((await witness.read(topic)).at(-1).value);
  expect(decode(Buffer.from(written))).toEqual({ n: 1, blob: Buffer.of(1) });
});

test('a chain that is not one is refused with the next step, and the stored one stays', async () => {
  const topic = await witness.createTopic();
  await weir(['decoding', topic, '--value', 'confluent,json']);
  const cases = [
    ['brotli,json', /\\"brotli,json\\" is not a format.*The compressions are gzip.*--suggest/],
    ['gzip', /lacks a format at its end, as in gzip,json/],
    ['confluent,avro:order.avsc', /needs its schema's id, as in confluent:ID.*--suggest/],
    ['glue:7,json', /not a schema id for Glue's frame.*UUID/],
  ] as const;
  const [unnamed, ...outcomes] = await Promise.all([
    weir(['produce', topic, '--yes'], '{"decodedValue":{}}'),
    ...cases.map(([chain]) => weir(['decoding', topic, '--value', chain])),
  ]);
  expect(outcomes).toMatchObject(cases.map(([, text]) => ({ status: 2, stderr: expect.stringMatching(text) })));
  expect(unnamed.stderr).toContain("cannot write Confluent's frame without the schema's id");
  expect(await witness.read(topic)).toEqual([]);
  expect((await weir(['decoding', topic])).lines()).toMatchObject([{ value: 'confluent,json' }]);
});

test("what Kafka's coordinators write is decoded unasked", async () => {
  const [topic, group] = [await witness.createTopic(), freshName('g')];
  await witness.produce({ topic, messages: [{ value: 'a' }], transaction: { id: group, end: 'commit' } });
  await witness.join({ topic, group, type: 'consumer', count: 1 });
  await witness.leave(group);
  const [offsets, transactions] = await Promise.all(
    ['__consumer_offsets', '__transaction_state'].map((name) => weir(['read', name, '--contains', group])),
  );
  expect([warnings(offsets), warnings(transactions)]).toEqual([[], []]);
  const firstOf = (type: string) => offsets.lines().find(({ decodedKey }) => decodedKey.type === type);
  expect([firstOf('OffsetCommit'), firstOf('ConsumerGroupMemberMetadata')]).toMatchObject([
    {
      decodedKey: { group, topic, partition: 0 },
      decodedValue: { offset: (await witness.committed(group, topic))[0] },
    },
    { decodedValue: { subscribedTopicNames: [topic], classicMemberMetadata: null } },
  ]);
  expect(transactions.lines().slice(0, 3)).toMatchObject([
    { decodedKey: { transactionalId: group }, decodedValue: { transactionStatus: 'Empty' } },
    { decodedValue: { transactionStatus: 'Ongoing', transactionPartitions: [{ topic, partitionIds: [0] }] } },
    { decodedValue: { transactionStatus: 'PrepareCommit' } },
  ]);
});

test("every version of every coordinator record reads as Kafka's own classes read it", async () => {
  const { program, args } = await kafkaJava(
    await readSources(new URL('../witnesses/kafka-internal/', import.meta.url)),
  );
  const printed = execFileSync(program, [...args, 'InternalRecords'], { encoding: 'utf8' });
  const records = printed.trim().split('\n').map(parseExactJson);
  expect(records.length).toBeGreaterThan(30);
  for (const { log, type, version, keyBytes, valueBytes, key, value } of records) {
    const [storedKey, storedValue] = [keyBytes, valueBytes].map((text) => Buffer.from(text, 'base64'));
    const [keySpec, valueSpec] = ['key', 'value'].map((side) => ({ format: 'kafka-internal', log, side }));
    const decodedKey = (await compileDecoder(keySpec)).decode(storedKey);
    const decodedValue = (await compileDecoder(valueSpec)).decode(storedValue, storedKey);
    const status = value.transactionStatus === 4 && { transactionStatus: 'CompleteCommit' };
    expect(decodedKey).toEqual({ type, ...key });
    expect(parseExactJson(toExactJson(decodedValue)), type).toEqual({ '@version': version, ...value, ...status });
    expect((await compileEncoder(keySpec))(decodedKey)).toEqual(storedKey);
  }
});
