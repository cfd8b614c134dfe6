import { expect, test } from 'vitest';
import { startWitness } from '../witnesses/pulsar.ts';
import { numberOf, receiveSome } from './peers.ts';
import {
  backlogOf,
  expectAll,
  expectAllInKeyOrder,
  newClassicTopic,
  newTopic,
  numbered,
  onTopic,
  openClient,
  perFile,
} from './support.ts';

const java = perFile(startWitness);
const subscription = 'relay';

test.each([
  ['scalable', () => newTopic(2)],
  ['classic', () => newClassicTopic(2)],
] as const)('on a %s topic Java sees committed sends and never aborted ones', async (topics, create) => {
  const topic = await create();
  const client = openClient({ transactions: { topics } });
  const producer = await client.createProducer({ topic });
  const [aborted, committed] = [await client.beginTransaction(), await client.beginTransaction()];
  await producer.sendAll(numbered(1000, 100).map((message) => ({ ...message, transaction: aborted })));
  const sending = producer.sendAll(numbered(0, 100).map((message) => ({ ...message, transaction: committed })));
  await Promise.all([committed.commit(), aborted.abort(), sending]);
  await producer.sendAll(numbered(100, 100));
  expectAllInKeyOrder(
    (await java().read({ topic, count: 200 })).map(({ text }) => Number(text)),
    200,
  );
  await expect(producer.send({ value: 'late', transaction: committed })).rejects.toMatchObject({ code: 'CLOSED' });
});

test('a transaction spans a split', async () => {
  const topic = await newTopic();
  const client = openClient();
  const producer = await client.createProducer({ topic });
  const transaction = await client.beginTransaction();
  await producer.sendAll(numbered(0, 100).map((message) => ({ ...message, transaction })));
  await onTopic('POST', topic, 'split/0');
  await producer.sendAll(numbered(100, 100).map((message) => ({ ...message, transaction })));
  const reading = receiveSome(await client.createCheckpointConsumer({ topic }), 200);
  await transaction.commit();
  expectAllInKeyOrder((await reading).map(numberOf), 200);
});

test('a failed send makes the commit abort', async () => {
  const topic = await newTopic();
  const client = openClient();
  const producer = await client.createProducer({ topic });
  const transaction = await client.beginTransaction();
  await producer.send({ value: 'hidden', transaction });
  await expect(producer.send({ value: Buffer.alloc(6_000_000), transaction })).rejects.toThrow('limit');
  await expect(transaction.commit()).rejects.toMatchObject({ code: 'LIMIT_EXCEEDED' });
  await producer.send({ value: 'visible' });
  expect((await java().read({ topic, count: 1 })).map(({ text }) => text)).toEqual(['visible']);
});

test.each(['Stream', 'Queue'] as const)("a %s consumer's acknowledgements count only when committed", async (type) => {
  const topic = await newTopic(2);
  await java().produce({ topic, messages: numbered(0, 100), batching: { maxMessages: 30 } });
  const client = openClient();
  const consumer = await client[`create${type}Consumer`]({ topic, subscription });
  // Several aborts, since a segment learns of each at a different moment.
  for (const ending of ['abort', 'abort', 'abort', 'abort', 'commit'] as const) {
    const transaction = await client.beginTransaction();
    const messages = await receiveSome(consumer, 100);
    expectAll(messages.map(numberOf), 100);
    if ('acknowledge' in consumer) for (const message of messages) consumer.acknowledge(message, transaction);
    else consumer.acknowledgeCumulative(messages.at(-1)!, transaction);
    await transaction[ending]();
  }
  await expect.poll(() => backlogOf(topic, subscription)).toBe(0);
});

test('acknowledging a message that an abort has already sent back fails the transaction', async () => {
  const topic = await newTopic();
  await java().produce({ topic, messages: numbered(0, 1) });
  const client = openClient();
  const consumer = await client.createStreamConsumer({ topic, subscription });
  const stale = await consumer.receive();
  const [first, second] = [await client.beginTransaction(), await client.beginTransaction()];
  consumer.acknowledgeCumulative(stale, first);
  await first.abort();
  consumer.acknowledgeCumulative(stale, second);
  await expect(second.commit()).rejects.toMatchObject({ code: 'CONNECTION_LOST' });
  expect(numberOf(await consumer.receive())).toBe(0);
});

test('a transaction that times out says so, and a Stream consumer gets its messages again', async () => {
  const topic = await newTopic();
  await java().produce({ topic, messages: numbered(0, 2) });
  const client = openClient();
  const consumer = await client.createStreamConsumer({ topic, subscription });
  const [, last] = await receiveSome(consumer, 2);
  const transaction = await client.beginTransaction({ timeoutMs: 1000 });
  consumer.acknowledgeCumulative(last!, transaction);
  expect((await receiveSome(consumer, 2)).map(numberOf)).toEqual([0, 1]);
  expect(transaction.state).toBe('timed-out');
  await expect(transaction.commit()).rejects.toThrow('has timed out');
});
