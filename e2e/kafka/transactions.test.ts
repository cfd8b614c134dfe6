import { expect, test } from 'vitest';
import { Cluster } from '../../electron/brokers/kafka/client/cluster.ts';
import { claimTransactionalId } from '../../electron/brokers/kafka/client/transactions.ts';
import { parseBootstrapUrl } from '../../electron/brokers/kafka/client/url.ts';
import { encodeBatch } from '../../electron/brokers/kafka/wire/batch.ts';
import { Produce } from '../../electron/brokers/kafka/wire/log-apis.ts';
import { createDialer } from '../../electron/net/dialer.ts';
import { sharedKafka } from '../servers/kafka.ts';
import { applied } from '../support/changes.ts';
import { connection, read, textOf } from '../support/engine.ts';
import { freshName } from '../witnesses/kafka.ts';
import { first, kafkaEngine, kafkaWitness } from './support.ts';

const [witness, api] = await Promise.all([kafkaWitness(), kafkaEngine()]);

async function statesOf(topic: string, uncommitted: boolean, last?: number) {
  const messages = await read(api, topic, { uncommitted, last });
  return messages.map(({ value, state }) => `${textOf(value)?.trim()} is ${state}`);
}

async function openOn(topic: string) {
  const report = await first(api.stream('transactions.watch', { connection, topic }));
  return 'current' in report ? report.current.open : report;
}

const valuesIn = async (topic: string) => (await witness.read(topic)).map(({ value }) => String(value));

test('each record is labelled, on both sides of the last stable offset', async () => {
  const topic = await witness.createTopic();
  const [one, other] = [freshName(), freshName()];
  // Values this large put each marker in a later fetch than its record.
  const write = (value: string, transaction?: { id: string; end: 'commit' | 'abort' | 'open' }) =>
    witness.produce({ topic, messages: [{ value: value.padEnd(700_000) }], ...(transaction && { transaction }) });
  await write('a');
  await write('b', { id: one, end: 'abort' });
  await write('c', { id: one, end: 'commit' });
  await write('d', { id: one, end: 'open' });
  await write('e', { id: other, end: 'open' });
  await write('f');
  await witness.endTransaction(other, 'abort');
  await write('g', { id: other, end: 'commit' });
  const all = ['a is plain', 'b is aborted', 'c is committed', 'd is open', 'e is aborted', 'f is held', 'g is held'];
  expect(await statesOf(topic, false)).toEqual(['a is plain', 'c is committed']);
  expect(await statesOf(topic, true)).toEqual(all);
  expect(await statesOf(topic, true, 3)).toEqual(all.slice(-3));
  await witness.endTransaction(one, 'commit');
  expect(await statesOf(topic, false)).toEqual([
    'a is plain',
    'c is committed',
    'd is committed',
    'f is plain',
    'g is committed',
  ]);
});

test('an open transaction is listed with what it holds, and aborting it fences its producer everywhere', async () => {
  const [topic, id] = [await witness.createTopic({ partitions: 3 }), freshName()];
  await witness.produce({
    topic,
    messages: [0, 1].map((partition) => ({ partition, value: 'open' })),
    transaction: { id, end: 'open' },
  });
  await witness.produce({ topic, messages: ['x', 'y'].map((value) => ({ partition: 1, value })) });
  expect(await openOn(topic)).toMatchObject([
    { id, part: '0', heldBack: 1, unit: 'messages', startPosition: '0/0', topics: [topic], timeoutMs: 300_000 },
    { id, part: '1', heldBack: 3 },
  ]);
  expect((await applied(api, api.call('transactions.abort', { connection, topic, id }))).state).toBe('done');
  await expect.poll(() => valuesIn(topic)).toEqual(['x', 'y']);
  await expect(witness.endTransaction(id, 'commit')).rejects.toThrow(/Fenced|InvalidProducerEpoch|InvalidTxnState/);
  expect(await openOn(topic)).toEqual([]);
});

test('an orphan, which no coordinator runs, is ended by a marker', async () => {
  const topic = await witness.createTopic();
  // Java's producer cannot be made to write without telling the coordinator.
  const cluster = new Cluster(parseBootstrapUrl(sharedKafka().url), createDialer());
  const transactionalId = freshName();
  const identity = await claimTransactionalId(cluster, transactionalId, 60_000, cluster.signal);
  const record = { key: null, value: Buffer.from('orphan'), headers: [], time: Date.now() };
  const records = encodeBatch([record], { ...identity, sequence: 0, transactional: true });
  await (
    await cluster.entry()
  ).request(Produce, {
    transactionalId,
    acks: -1,
    timeoutMs: 5000,
    topics: [{ name: topic, partitions: [{ records }] }],
  });
  await cluster.close();
  await witness.produce({ topic, messages: [{ value: 'behind' }] });

  const id = `orphan-${identity.producerId}`;
  expect(await valuesIn(topic)).toEqual([]);
  expect(await openOn(topic)).toMatchObject([{ id, heldBack: 2, timeoutMs: null }]);
  expect((await applied(api, api.call('transactions.abort', { connection, topic, id }))).state).toBe('done');
  expect(await valuesIn(topic)).toEqual(['behind']);
});
