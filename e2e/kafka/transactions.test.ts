import { expect, test } from 'vitest';
import { offered } from '../../electron/brokers/adapter.ts';
import type { TransactionsReport } from '../../shared/model/transactions.ts';
import { sharedKafka } from '../servers/kafka.ts';
import { applied } from '../support/changes.ts';
import { connection, read, textOf } from '../support/engine.ts';
import { TEST_PERMIT } from '../support/write-permit.ts';
import { freshName } from '../witnesses/kafka.ts';
import { rawProducer } from './raw-transactions.ts';
import { directAdapter, first, kafkaEngine, kafkaWitness, loseAnswer } from './support.ts';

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
  const producer = await rawProducer(sharedKafka().url, topic);
  await producer.write('orphan');
  await witness.produce({ topic, messages: [{ value: 'behind' }] });

  const id = `orphan-${producer.producerId}`;
  expect(await valuesIn(topic)).toEqual([]);
  expect(await openOn(topic)).toMatchObject([{ id, heldBack: 2, timeoutMs: null }]);
  expect((await applied(api, api.call('transactions.abort', { connection, topic, id }))).state).toBe('done');
  expect(await valuesIn(topic)).toEqual(['behind']);
});

test("a marker whose answer is lost is not written again into its producer's next transaction", async () => {
  const topic = await witness.createTopic();
  const producer = await rawProducer(sharedKafka().url, topic);
  await producer.write('orphan');
  const plan = await api.call('transactions.abort', { connection, topic, id: `orphan-${producer.producerId}` });
  loseAnswer(
    (request) => request === 'WriteTxnMarkers',
    () => producer.begin().then(() => producer.write('next')),
  );
  expect((await applied(api, plan)).state).toBe('done');
  await producer.commit();
  await expect.poll(() => valuesIn(topic)).toEqual(['next']);
});

test('an orphan that has outlived its first record is aborted', async () => {
  const topic = await witness.createTopic();
  const producer = await rawProducer(sharedKafka().url, topic);
  for (const value of ['removed', 'orphan']) await producer.write(value);
  await witness.produce({ topic, messages: [{ value: 'behind' }] });
  await witness.deleteRecords(topic, 0, 1);
  const plan = api.call('transactions.abort', { connection, topic, id: `orphan-${producer.producerId}` });
  expect(await applied(api, plan)).toMatchObject({ state: 'done', result: { verified: true } });
  expect(await valuesIn(topic)).toEqual(['behind']);
});

async function producerOfVersion(version: number, topic: string, id: string) {
  if (version === 2) {
    return {
      open: (value: string) => witness.produce({ topic, messages: [{ value }], transaction: { id, end: 'open' } }),
      commit: () => witness.endTransaction(id, 'commit'),
    };
  }
  const { begin, write, commit } = await rawProducer(sharedKafka().url, topic, id);
  return { open: (value: string) => begin().then(() => write(value)), commit };
}

test.each([1, 2])(
  'the next transaction of an id is not aborted in place of the previewed one, in version %i',
  async (version) => {
    const [topic, id, signal] = [await witness.createTopic(), freshName(), AbortSignal.timeout(60_000)];
    const producer = await producerOfVersion(version, topic, id);
    await producer.open('previewed');
    const plan = await api.call('transactions.abort', { connection, topic, id });
    const [previewed] = (await openOn(topic)) as TransactionsReport['open'];
    await producer.commit();
    await producer.open('next');
    await expect(applied(api, plan)).rejects.toMatchObject({ code: 'PLAN_STALE' });

    // The transaction can also change between the gate's check and the abort.
    const aborting = offered(await directAdapter().openTopic(topic, signal), 'transactionAbort')!;
    await expect(aborting.abort([previewed!], signal, TEST_PERMIT)).rejects.toMatchObject({ code: 'PLAN_STALE' });

    const [next] = (await openOn(topic)) as TransactionsReport['open'];
    expect(next!.seenSince).toBeGreaterThan(previewed!.seenSince);
    await producer.commit();
    await expect.poll(() => valuesIn(topic)).toEqual(['previewed', 'next']);

    await producer.open('stuck');
    const aborted = await applied(api, api.call('transactions.abort', { connection, topic, id }));
    expect(aborted).toMatchObject({ state: 'done', result: { verified: true } });
    await expect(producer.commit()).rejects.toThrow(/fenced|Epoch|TxnState/i);
    expect(await valuesIn(topic)).toEqual(['previewed', 'next']);
  },
);
