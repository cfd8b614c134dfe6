import { randomBytes } from 'node:crypto';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { sharedKafka } from '../servers/kafka.ts';
import { applied } from '../support/changes.ts';
import { builtCli } from '../support/cli.ts';
import { connection, scratchFolder } from '../support/engine.ts';
import { killAndResumeProduce } from '../support/killed-produce.ts';
import { freshName, rejectAll } from '../witnesses/kafka.ts';
import type { KafkaMessage } from '../witnesses/kafka.ts';
import { failAfterAppend, kafkaEngine, kafkaWitness } from './support.ts';

const [witness, api] = await Promise.all([kafkaWitness(), kafkaEngine()]);
const folder = scratchFolder();
const EVERY_BYTE = Buffer.from(Array.from({ length: 256 }, (_, byte) => byte));

function produce(topic: string, drafts: object[], transaction = false) {
  const file = join(folder, freshName());
  writeFileSync(file, drafts.map((draft) => `${JSON.stringify(draft)}\n`).join(''));
  return applied(
    api,
    api.call('messages.produce', { connection, topic, source: { file: api.grantFile(file, 'read') }, transaction }),
  );
}

async function openLetters(queue: string) {
  const { setId = '' } = (await Array.fromAsync(api.stream('letters.open', { connection, from: { queue } }))).at(-1)!;
  const letters = (await Array.fromAsync(api.stream('letters.read', { setId }))).flatMap((update) => update.letters);
  return { setId, letters };
}

test('a topic is created with its partitions, shows its leaders and settings, and is deleted', async () => {
  const topic = freshName();
  await expect(api.call('topic.create', { connection, topic: 'a+b' })).rejects.toMatchObject({ code: 'INVALID_INPUT' });
  const plan = await api.call('topic.create', { connection, topic, parts: 3 });
  expect(await witness.inventory(topic)).toEqual({});
  await applied(api, plan);
  const { parts } = await api.call('layout.get', { connection, topic });
  expect(parts.map(({ facts }) => Object.fromEntries(facts ?? []))).toEqual(
    [0, 1, 2].map(() => ({ Leader: 'broker 1', Replicas: '1', 'In sync': '1' })),
  );
  expect((await api.call('topic.overview', { connection, topic })).policies).toContainEqual({
    name: 'cleanup.policy',
    value: 'delete',
    note: null,
  });
  await applied(api, api.call('topic.delete', { connection, topic }));
  expect(await witness.inventory(topic)).toEqual({});
});

test.each([false, true])('keys go to the partition that Java chooses (in a transaction: %s)', async (transaction) => {
  const [ours, java] = await Promise.all([
    witness.createTopic({ partitions: 12 }),
    witness.createTopic({ partitions: 12 }),
  ]);
  const keys = [
    ...Array.from({ length: 1000 }, (_, seq) => Buffer.from(`clé-${seq ** 3}`)),
    Buffer.alloc(0),
    EVERY_BYTE,
  ];
  const expected = await witness.produce({ topic: java, messages: keys.map((key) => ({ key, value: 'v' })) });
  const job = await produce(
    ours,
    keys.map((key) => ({ key: { base64: key.toString('base64') }, value: { text: 'v' } })),
    transaction,
  );
  expect(job.results.map(({ position }) => position)).toEqual(expected);
  await expect.poll(async () => (await witness.read(ours)).length).toBe(keys.length);
});

test('event times that are years apart in one batch are stored exactly', async () => {
  const topic = await witness.createTopic();
  const times = [Date.UTC(2024, 0), Date.UTC(2025, 5), Date.UTC(1999, 0)];
  await produce(
    topic,
    times.map((time) => ({ value: null, eventAt: new Date(time).toISOString() })),
  );
  expect((await witness.read(topic)).map(({ timestamp }) => timestamp)).toEqual(times);
});

test('a record that the broker refuses fails alone, and in a transaction takes the others with it', async () => {
  // The random bytes fit the plan's limit, and outgrow it only when the broker compresses them.
  const values = [{ text: 'a' }, { base64: randomBytes(925).toString('base64') }, { text: 'b' }];
  const drafts = values.map((value) => ({ key: { text: 'k' }, value }));
  const configs = { 'max.message.bytes': '1000', 'compression.type': 'gzip' };
  const [plain, atomic] = await Promise.all([witness.createTopic({ configs }), witness.createTopic({ configs })]);
  expect((await produce(plain, drafts)).results.map(({ outcome, error }) => error?.code ?? outcome)).toEqual([
    'sent',
    'LIMIT_EXCEEDED',
    'sent',
  ]);
  expect((await witness.read(plain)).map(({ value }) => String(value))).toEqual(['a', 'b']);
  expect((await produce(atomic, drafts, true)).state).toBe('failed');
  await witness.produce({ topic: atomic, messages: [{ value: 'sentinel' }] });
  await expect.poll(async () => (await witness.read(atomic)).map(({ value }) => String(value))).toEqual(['sentinel']);
});

test("a plan is held to the topic's limits, to the byte and with the headers counted", async () => {
  const configs = {
    'max.message.bytes': '1000',
    'cleanup.policy': 'compact',
    'message.timestamp.before.max.ms': '60000',
  };
  const topic = await witness.createTopic({ configs });
  const draft = (size: number) => ({
    key: { text: 'k' },
    value: { text: 'v' },
    headers: [['h', { text: 'x'.repeat(size) }]],
  });
  await expect(produce(topic, [draft(1), draft(926)])).rejects.toThrow(
    /line 2: .* 1,001 bytes, .*max.message.bytes is 1,000/,
  );
  await expect(produce(topic, [{ ...draft(1), key: null }])).rejects.toThrow(/no key, and the topic is compacted/);
  await expect(produce(topic, [{ ...draft(1), eventAt: '2020-01-01T00:00:00Z' }])).rejects.toThrow(/before.max.ms/);
  expect(await produce(topic, [draft(925)])).toMatchObject({ state: 'done' });
  expect(await witness.read(topic)).toHaveLength(1);
});

test("Weir's finished sends do not keep a topic from being deleted, and another producer's do", async () => {
  const [ours, shared] = await Promise.all([witness.createTopic(), witness.createTopic()]);
  for (const topic of [ours, shared])
    for (const transaction of [false, true]) await produce(topic, [{ value: { text: 'v' } }], transaction);
  await witness.produce({ topic: shared, messages: [{ value: 'v' }] });
  expect(await applied(api, api.call('topic.delete', { connection, topic: ours }))).toMatchObject({ state: 'done' });
  expect(await witness.inventory(ours)).toEqual({});
  const { warnings } = await api.call('topic.delete', { connection, topic: shared });
  expect(warnings).toContainEqual(expect.stringContaining('1 producer'));
});

test('a queue whose letters have no headers has no known writer', async () => {
  const queue = await witness.createTopic({ name: `${freshName()}-dlq` });
  await witness.produce({ topic: queue, messages: [{ value: 'bare' }] });
  expect(await api.call('queues.get', { connection, topic: queue })).toMatchObject({ count: 1, convention: null });
});

test("a share group's letter is replayed with its original's bytes and headers, to its original's partition", async () => {
  const [topic, group] = [await witness.createTopic({ partitions: 3 }), freshName()];
  const headers: KafkaMessage['headers'] = [
    ['h', '1'],
    ['x', null],
    ['h', Buffer.from([0xff, 0xfe])],
  ];
  await witness.produce({
    topic,
    messages: [0, 1, 2].map((partition) => ({ partition, key: `k${partition % 2}`, value: EVERY_BYTE, headers })),
  });
  const originals = await witness.read(topic);
  const { setId, letters } = await openLetters(await rejectAll(witness, topic, group));
  expect(letters).toMatchObject(
    originals.map(() => ({ body: 'pointer', original: 'found', consumer: group, origin: { topic } })),
  );
  expect((await applied(api, api.call('letters.replay', { setId }))).counts).toEqual({ sent: 3 });
  expect((await witness.read(topic)).filter(({ offset }) => offset === 1)).toMatchObject(
    originals.map(({ partition, key, value, headers: own }) => ({
      partition,
      key,
      value,
      headers: [...own, ['weir-replay-of', expect.any(Buffer)]],
    })),
  );
});

test('a killed produce is fenced and resumed, and its producers do not count as in use', async () => {
  const topic = await witness.createTopic();
  const flags = ['-c', sharedKafka().url];
  const values = async () => (await witness.read(topic)).map(({ value }) => String(value));
  await killAndResumeProduce({ home: folder, flags, topic, key: 'k', count: 20_000, values });
  const cli = await builtCli(folder);
  expect(await cli(['topic', 'delete', topic, ...flags, '--yes', '--confirm', topic]).ended).toMatchObject({
    status: 0,
  });
});

test("a replay's plan names a letter that fitted its source, and with Weir's header does not", async () => {
  const configs = { 'max.message.bytes': '1000' };
  const [source, queue] = await Promise.all([witness.createTopic({ configs }), witness.createTopic()]);
  const originals = ['small', 'x'.repeat(900)].map((value, index) => ({ key: `k${index}`, value }));
  for (const original of originals) await witness.produce({ topic: source, messages: [original] });
  await witness.fail({ writer: 'connect', topic: source, group: freshName('sink'), queue });
  const { setId, letters } = await openLetters(queue);
  expect(letters).toMatchObject([{ original: 'found' }, { original: 'found' }]);
  const plan = api.call('letters.replay', { setId });
  expect((await plan).warnings).toContainEqual(expect.stringMatching(/1 letter will fail.*max.message.bytes is 1,000/));
  expect(await applied(api, plan)).toMatchObject({ counts: { sent: 1, failed: 1 } });
  expect(await witness.read(source)).toHaveLength(3);
});

test('a message that the broker answers with an error of its own may be stored, and does not count as failed', async () => {
  const topic = await witness.createTopic();
  failAfterAppend(-1);
  expect((await produce(topic, [{ value: { text: 'a' } }])).counts).toEqual({ unknown: 1 });
  expect(await witness.read(topic)).toHaveLength(1);
});
