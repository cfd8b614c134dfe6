import { expect, test } from 'vitest';
import type { Consumer, WeirError } from '../../electron/pulsar-client/index.ts';
import { freshNamespace, rest } from '../servers/pulsar.ts';
import { startWitness } from '../witnesses/pulsar.ts';
import { consume, numberOf, receiveSome } from './peers.ts';
import { expectAllInKeyOrder, newClassicTopic, newName, numbered, onTopic, openClient, perFile } from './support.ts';

const java = perFile(startWitness);

test('every kind of consumer gets each message of a non-persistent topic, whose ids are all alike', async () => {
  const topic = (await newName('persistent')).replace('persistent', 'non-persistent');
  const client = openClient();
  const producer = await client.createProducer({ topic, createIfMissing: true });
  const warnings: WeirError[] = [];
  const queue = await client.createQueueConsumer({
    topic,
    subscription: 'q',
    onError: (error) => warnings.push(error),
  });
  const stream = await client.createStreamConsumer({ topic, subscription: 's' });
  const reader = await client.createCheckpointConsumer({ topic, start: 'latest' });
  const consumers: Consumer[] = [queue, stream, reader];
  // The broker drops what comes before a consumer's permits, which share the producer's connection.
  for (const message of numbered(0, 3)) await producer.send(message);
  await producer.sendAll(numbered(3, 297));
  await java().produce({ topic, messages: numbered(300, 20) });
  const received = await Promise.all(consumers.map((consumer) => receiveSome(consumer, 320)));
  for (const messages of received) expectAllInKeyOrder(messages.map(numberOf), 320);

  queue.negativeAcknowledge(received[0]!.pop()!);
  for (const message of received[0]!) queue.acknowledge(message);
  stream.acknowledgeCumulative(received[1]!.at(-1)!);
  await Promise.all([queue.flush(), stream.flush()]);
  expect(warnings).toMatchObject([{ message: expect.stringContaining('cannot come again') }]);
  const resumed = await client.createCheckpointConsumer({ topic, start: reader.checkpoint() });
  await producer.send({ value: '320' });
  expect(numberOf(await resumed.receive())).toBe(320);
});

test.each([
  ['missing', () => newName('persistent')],
  ['partitioned', () => newClassicTopic(2)],
])('a %s classic dead-letter topic keeps its letters for the initial subscription', async (kind, name) => {
  const [topic, letters] = await Promise.all([newClassicTopic(), name()]);
  await java().produce({ topic, messages: numbered(0, 4) });
  const consumer = await openClient({ adminUrl: undefined }).createQueueConsumer({
    topic,
    subscription: 's',
    negativeAckBackoff: { initialMs: 0, maxMs: 0 },
    deadLetter: { maxRedeliveries: 0, topic: letters, initialSubscription: 'repair' },
  });
  consume(consumer, (message) => consumer.negativeAcknowledge(message));
  type Stats = { subscriptions: Record<string, { msgBacklog: number }> };
  await expect.poll(async () => (await onTopic<Stats>('GET', topic, 'stats')).subscriptions.s?.msgBacklog).toBe(0);
  const stats = await onTopic<Stats>('GET', letters, kind === 'missing' ? 'stats' : 'partitioned-stats');
  expect(stats.subscriptions.repair?.msgBacklog).toBeGreaterThan(0);
  const taken = await java().take({ topic: letters, subscription: 'repair', shared: true, count: 4 });
  expect(taken.map(Number).sort((a, b) => a - b)).toEqual([0, 1, 2, 3]);
});

test('under a producer_exception quota sends fail, and the same producer goes on once the backlog is gone', async () => {
  const namespace = await freshNamespace();
  const topic = await newName('persistent', namespace);
  const client = openClient({ backoff: { initialMs: 20, maxMs: 100 } });
  const producer = await client.createProducer({ topic, createIfMissing: true });
  await onTopic('PUT', topic, 'subscription/s');
  await producer.send({ value: 'x'.repeat(5000) });
  await rest('POST', `/admin/v2/namespaces/${namespace}/backlogQuota`, {
    limitSize: 1000,
    policy: 'producer_exception',
  });
  // The broker checks the quota of a connected producer only once a minute, and that of a returning one at once.
  await onTopic('PUT', topic, 'unload');
  await expect.poll(() => producer.isConnected).toBe(false);
  const refusal = { code: 'BROKER_REFUSED', message: expect.stringContaining('quota') };
  await expect(producer.send({ value: 'refused' })).rejects.toMatchObject(refusal);
  await expect(client.createProducer({ topic })).rejects.toMatchObject(refusal);

  await rest('DELETE', `/admin/v2/namespaces/${namespace}/backlogQuota`);
  await expect.poll(() => producer.isConnected).toBe(true);
  await producer.send({ value: 'accepted' });
  expect((await java().take({ topic, subscription: 's', count: 2 }))[1]).toBe('accepted');
});

test("batches by key reach each key's one owner among Java's Key_Shared consumers", async () => {
  const topic = await newClassicTopic();
  await java().shareByKey({ topic, count: 0 });
  const producer = await openClient().createProducer({ topic, batching: { byKey: true } });
  for (const message of numbered(0, 50)) await producer.send(message);
  const ids = await Promise.all(numbered(50, 500).map((message) => producer.send(message)));
  expect(new Set(ids.map(({ entry }) => entry)).size).toBe(50);
  const ownerOf = await java().shareByKey({ topic, count: 550 });
  await java().leave();
  expect(new Set(Object.values(ownerOf)).size).toBe(3);
  expect(Object.entries(ownerOf).filter(([value, owner]) => owner !== ownerOf[Number(value) % 50])).toEqual([]);
});

test('readCompacted gives the last message of each key, and the subscription can be a replicated one', async () => {
  const topic = await newClassicTopic();
  await onTopic('PUT', topic, 'subscription/keeper');
  await java().produce({ topic, messages: numbered(0, 150), batching: { maxMessages: 40 } });
  await onTopic('PUT', topic, 'compaction');
  await expect.poll(() => onTopic('GET', topic, 'compaction')).toMatchObject({ status: 'SUCCESS' });
  const options = { topic, subscription: 's', readCompacted: true, replicateSubscriptionState: true };
  const consumer = await openClient().createStreamConsumer(options);
  const messages = await receiveSome(consumer, 50);
  expect(messages.map(numberOf)).toEqual(numbered(100, 50).map(({ value }) => Number(value)));
  consumer.acknowledgeCumulative(messages.at(-1)!);
  await consumer.flush();
  expect(await onTopic('GET', topic, 'stats')).toMatchObject({
    subscriptions: { s: { msgBacklog: 0, replicated: true }, keeper: { replicated: false } },
  });
});
