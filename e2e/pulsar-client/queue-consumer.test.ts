import { expect, test } from 'vitest';
import type { QueueConsumer } from '../../electron/pulsar-client/index.ts';
import { freshNamespace } from '../servers/pulsar.ts';
import { startWitness } from '../witnesses/pulsar.ts';
import { consume, numberOf, receiveSome, startJavaConsumer } from './peers.ts';
import {
  backlogOf,
  betweenReshapings,
  expectAll,
  newClassicTopic,
  newTopic,
  numbered,
  onTopic,
  openClient,
  perFile,
  whileReshaping,
} from './support.ts';

const java = perFile(startWitness);
const subscription = 'workers';
const negativeAckBackoff = { initialMs: 10, maxMs: 50 };

const javaWrites = (topic: string, from: number, count: number) =>
  java().produce({ topic, messages: numbered(from, count), batching: { maxMessages: 30 }, compression: 'SNAPPY' });

const consumeAndAcknowledge = (consumer: QueueConsumer, numbers?: number[]) =>
  consume(consumer, (message) => consumer.acknowledge(message), numbers);

test('two consumers share what Java writes across splits and a merge, each message once', async () => {
  const topic = await newTopic();
  const open = async () =>
    consumeAndAcknowledge(await openClient().createQueueConsumer({ topic, subscription, prefetch: 10 }));
  const [first, second] = [await open(), await open()];
  const count = await betweenReshapings(topic, (from, size) => javaWrites(topic, from, size));
  await expect.poll(() => backlogOf(topic, subscription)).toBe(0);
  await expect.poll(() => first.length + second.length).toBe(count);
  expectAll([...first, ...second], count);
  expect(Math.min(first.length, second.length)).toBeGreaterThan(0);
});

test("Java's Queue consumer reads ours across splits and a merge", async () => {
  const topic = await newTopic();
  const client = openClient();
  await client.admin.createSubscription(topic, subscription, 'QUEUE');
  const theirs = await startJavaConsumer('queue', topic, subscription);
  const producer = await client.createProducer({ topic });
  const count = await whileReshaping(topic, (from, size) => producer.sendAll(numbered(from, size)));
  await expect.poll(() => theirs.numbers().length).toBe(count);
  expectAll(theirs.numbers(), count);
});

test('the subscription covers the children of a split that was made while it had no consumer', async () => {
  const topic = await newTopic();
  await javaWrites(topic, 1000, 10);
  const options = { topic, subscription, initialPosition: 'latest' } as const;
  await (await openClient().createQueueConsumer(options)).close();
  await onTopic('POST', topic, 'split/0');
  await javaWrites(topic, 0, 100);
  expect(await onTopic('GET', topic, 'stats')).toMatchObject({
    subscriptions: { [subscription]: { type: 'QUEUE', uncoveredSegmentIds: [] } },
  });
  expectAll((await receiveSome(await openClient().createQueueConsumer(options), 100)).map(numberOf), 100);
});

test('of a batch only the refused and the unsettled messages come again', async () => {
  const topic = await newClassicTopic();
  await javaWrites(topic, 0, 4);
  const client = openClient();
  const consumer = await client.createQueueConsumer({ topic, subscription, negativeAckBackoff });
  const [zero, one, , three] = await receiveSome(consumer, 4);
  consumer.acknowledge(zero!);
  consumer.acknowledge(three!);
  consumer.negativeAcknowledge(one!);
  const again = await consumer.receiveBatch();
  expect(again.map((message) => [numberOf(message), message.redeliveryCount])).toEqual([[1, 1]]);
  consumer.acknowledge(again[0]!);
  await consumer.close();
  expect((await (await client.createQueueConsumer({ topic, subscription })).receiveBatch()).map(numberOf)).toEqual([2]);
});

test('a message that is held past the processing timeout comes again', async () => {
  const topic = await newTopic();
  await javaWrites(topic, 0, 1);
  const consumer = await openClient().createQueueConsumer({ topic, subscription, processingTimeoutMs: 100 });
  expect((await receiveSome(consumer, 2)).map((message) => message.redeliveryCount)).toEqual([0, 1]);
});

test('a delayed message comes after one that was sent later', async () => {
  const topic = await newTopic();
  const client = openClient();
  const consumer = await client.createQueueConsumer({ topic, subscription });
  const producer = await client.createProducer({ topic });
  await producer.sendAll([
    { value: '1', deliverAfterMs: 3000 },
    { value: '0', replicationClusters: [] },
  ]);
  expect((await receiveSome(consumer, 2)).map(numberOf)).toEqual([0, 1]);
});

test("our dead letters look like Java's", async () => {
  const topic = await newTopic(2);
  const messages = numbered(0, 20).map((message) => ({
    ...message,
    eventTime: 77,
    properties: { trace: message.value },
  }));
  await java().produce({ topic, messages: messages.slice(0, 15), batching: { maxMessages: 15 } });
  await java().produce({ topic, messages: messages.slice(15) });
  const deadLetter = { maxRedeliveries: 1, initialSubscription: 'inspect' };
  const ours = await openClient().createQueueConsumer({ topic, subscription: 'ours', negativeAckBackoff, deadLetter });
  const attempts = consume(ours, (message) => ours.negativeAcknowledge(message));
  await expect.poll(() => backlogOf(topic, 'ours')).toBe(0);
  expect(attempts).toHaveLength(40);
  await startJavaConsumer('refuse', topic, 'theirs');

  const letters = await java().read({ topic: `${topic}-DLQ`, count: 40 });
  const lettersOf = (name: string) =>
    letters
      .filter(({ properties }) => properties.REAL_SUBSCRIPTION === name)
      .map(({ key, text, eventTime, properties }) => ({ key, text, eventTime, ...properties, REAL_SUBSCRIPTION: '' }))
      .sort((a, b) => Number(a.text) - Number(b.text));
  expect(lettersOf('ours')).toHaveLength(20);
  expect(lettersOf('ours')).toEqual(lettersOf('theirs'));
  expect(await backlogOf(`${topic}-DLQ`, 'inspect')).toBeGreaterThan(0);
});

test('a letter that cannot be published is reported and stays unacknowledged', async () => {
  const topic = await newTopic();
  await javaWrites(topic, 0, 1);
  const taken = await newTopic();
  await openClient().createProducer({ topic: taken, accessMode: 'exclusive' });
  const errors: string[] = [];
  const consumer = await openClient().createQueueConsumer({
    topic,
    subscription,
    negativeAckBackoff,
    deadLetter: { maxRedeliveries: 0, topic: taken },
    onError: (error) => errors.push(error.message),
  });
  consume(consumer, (message) => consumer.negativeAcknowledge(message));
  await expect.poll(() => errors.length).toBeGreaterThan(1);
  expect(await backlogOf(topic, subscription)).toBe(1);
});

test('a consumer of a namespace reads a topic that is created later from its start', async () => {
  const namespace = await freshNamespace();
  const numbers = consumeAndAcknowledge(
    await openClient().createQueueConsumer({ namespace, subscription, initialPosition: 'latest' }),
  );
  const topics = [await newTopic(1, { namespace }), await newTopic(2, { namespace })];
  await Promise.all(topics.map((topic, index) => javaWrites(topic, index * 100, 100)));
  await expect.poll(() => Promise.all(topics.map((topic) => backlogOf(topic, subscription)))).toEqual([0, 0]);
  expectAll(numbers, 200);
});

test('a consumer of a namespace does not read its own dead letters', async () => {
  const namespace = await freshNamespace();
  const topic = await newTopic(1, { namespace });
  await javaWrites(topic, 0, 1);
  const consumer = await openClient().createQueueConsumer({ namespace, subscription });
  await consumer.deadLetter(await consumer.receive(), { reason: 'declined' });
  expect(await java().read({ topic: `${topic}-DLQ`, count: 1 })).toMatchObject([
    { properties: { reason: 'declined' } },
  ]);
  await javaWrites(await newTopic(1, { namespace }), 1, 1);
  expect(numberOf(await consumer.receive())).toBe(1);
});

test('a subscription name that the admin API would garble is used, reported and not registered', async () => {
  const topic = await newTopic();
  await javaWrites(topic, 0, 1);
  const errors: string[] = [];
  const client = openClient();
  const consumer = await client.createQueueConsumer({
    topic,
    subscription: 'a/b',
    onError: ({ code }) => errors.push(code),
  });
  expect([numberOf(await consumer.receive()), errors]).toEqual([0, ['UNSUPPORTED']]);
  expect(Object.keys((await client.admin.scalableStats(topic)).subscriptions)).toEqual(['a/b']);
});

test('a full group of acknowledgements is sent without the delay', async () => {
  const topic = await newTopic();
  await java().produce({ topic, messages: numbered(0, 3) });
  const options = { topic, subscription: 's', ackDelayMs: 3_600_000, maxAckGroupSize: 2 };
  const consumer = await openClient().createQueueConsumer(options);
  for (const message of await receiveSome(consumer, 3)) consumer.acknowledge(message);
  await expect.poll(() => backlogOf(topic, 's')).toBe(1);
});

test('a message that was held too long comes again only after the backoff', async () => {
  const topic = await newTopic();
  await java().produce({ topic, messages: numbered(0, 1) });
  const consumer = await openClient().createQueueConsumer({
    topic,
    subscription: 's',
    processingTimeoutMs: 20,
    processingTimeoutBackoff: { initialMs: 1, maxMs: 3_600_000, multiplier: 3_600_000 },
  });
  expect((await receiveSome(consumer, 2)).map(({ redeliveryCount }) => redeliveryCount)).toEqual([0, 1]);
  expect(await consumer.receive({ timeoutMs: 400 })).toBeUndefined();
});
