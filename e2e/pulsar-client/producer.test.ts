import { randomBytes } from 'node:crypto';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { type MessageId, PulsarClient } from '../../electron/pulsar-client/index.ts';
import { brokerInventory, freshNamespace, rest } from '../servers/pulsar.ts';
import { type SeenMessage, startWitness } from '../witnesses/pulsar.ts';
import { consume, PATIENTLY } from './peers.ts';
import {
  expectAllInKeyOrder,
  newClassicTopic,
  newName,
  newTopic,
  numbered,
  onTopic,
  openClient,
  openSession,
  perFile,
  whileReshaping,
} from './support.ts';

const java = perFile(startWitness);

const numbersOf = (seen: SeenMessage[]) => seen.map((message) => Number(message.text));
const partsByKey = (seen: SeenMessage[]) => new Set(seen.map(({ key, part }) => `${String(key)} ${part}`));

test.each(['none', 'lz4', 'zlib', 'zstd', 'snappy'] as const)(
  'Java reads every message once and in key order across splits and a merge, with compression %s',
  async (compression) => {
    const topic = await newTopic();
    const producer = await openClient().createProducer({ topic, compression });
    const count = await whileReshaping(topic, async (from, size) => {
      // Many small entries are under way at once, so that a seal catches some of them.
      const sends: Promise<MessageId>[] = [];
      for (const message of numbered(from, size)) if (sends.push(producer.send(message)) % 20 === 0) await nextTurn();
      await Promise.all(sends);
    });
    const seen = await java().read({ topic, count });
    expectAllInKeyOrder(numbersOf(seen), count);
    expect(new Set(seen.map((message) => message.part)).size).toBe(6);
  },
);

test.each([
  ['segments', () => newTopic(4), undefined],
  ['partitions', () => newClassicTopic(3), 'java-string'],
] as const)('keys go to the same %s as with Java', async (_kind, create, partitionHash) => {
  const topic = await create();
  const messages = [...numbered(0, 50), { key: 'ключ', value: '' }, { key: '', value: '' }];
  await java().produce({ topic, messages });
  const javas = partsByKey(await java().read({ topic, count: messages.length }));
  await (await openClient().createProducer({ topic, partitionHash })).sendAll(messages);
  expect(partsByKey(await java().read({ topic, count: messages.length * 2 }))).toEqual(javas);
});

test.each([{}, false] as const)(
  'null, empty and binary content reaches Java intact with batching %j',
  async (batching) => {
    const topic = await newClassicTopic();
    const producer = await openClient().createProducer({ topic, batching, name: 'ours', compression: 'lz4' });
    const allBytes = Buffer.from(Array.from({ length: 256 }, (_, byte) => byte));
    await producer.sendAll([
      { key: allBytes, value: allBytes, orderingKey: 'o', eventTime: new Date(1234), properties: { é: 'ü' } },
      { key: '', value: '' },
      { key: null, value: null },
    ]);
    expect(await java().read({ topic, count: 3 })).toMatchObject([
      { key: allBytes, value: allBytes, orderingKey: Buffer.from('o'), eventTime: 1234, properties: { é: 'ü' } },
      { key: '', text: '', eventTime: null, producerName: 'ours', sequenceId: 1 },
      { key: null, value: null, sequenceId: 2 },
    ]);
    expect(producer.lastSequenceId).toBe(2);
  },
);

test('a message over the limit is refused alone, and with chunking Java joins it', async () => {
  const topic = await newTopic();
  const client = openClient();
  const value = randomBytes(6_000_000);
  const plain = await client.createProducer({ topic });
  await expect(plain.send({ value })).rejects.toMatchObject({ code: 'LIMIT_EXCEEDED' });
  await plain.send({ key: 'k', value: 'small' });
  await (await client.createProducer({ topic, chunking: true, compression: 'zstd' })).send({ key: 'k', value });
  const [small, large] = await java().read({ topic, count: 2 });
  expect([small?.text, large?.value?.equals(value)]).toEqual(['small', true]);
});

test('a producer and every kind of consumer follow a classic topic through its migration', async () => {
  const topic = await newClassicTopic(2);
  const scalable = topic.replace('persistent', 'topic');
  const client = openClient();
  const producer = await client.createProducer({ topic });
  const stream = await client.createStreamConsumer({ topic, subscription: 'stream' });
  const queue = await client.createQueueConsumer({ topic, subscription: 'queue' });
  const streamed = consume(stream, (message) => stream.acknowledgeCumulative(message));
  const queued = consume(queue, (message) => queue.acknowledge(message));
  const read = consume(await client.createCheckpointConsumer({ topic }));
  await producer.sendAll(numbered(0, 500));
  await Promise.all([onTopic('POST', scalable, 'migrate'), producer.sendAll(numbered(500, 500))]);
  await producer.sendAll(numbered(1000, 500));
  expectAllInKeyOrder(numbersOf(await java().read({ topic: scalable, count: 1500 })), 1500);
  await expect
    .poll(() => [streamed, queued, read].map((numbers) => new Set(numbers).size), PATIENTLY)
    .toEqual([1500, 1500, 1500]);
  expectAllInKeyOrder([...new Set(streamed)], 1500);
  expectAllInKeyOrder(read, 1500);
});

test('a missing topic is created only when asked', async () => {
  const namespace = await freshNamespace();
  const client = openClient();
  for (const domain of ['topic', 'persistent'] as const) {
    const topic = await newName(domain, namespace);
    const before = await brokerInventory(namespace);
    await expect(client.createProducer({ topic })).rejects.toMatchObject({ code: 'TOPIC_NOT_FOUND' });
    expect(await brokerInventory(namespace)).toEqual(before);
    await (await client.createProducer({ topic, createIfMissing: true })).send({ value: 'x' });
    expect(await brokerInventory(namespace)).toHaveProperty([topic]);
  }
});

test('deleting the topic ends its producer', async () => {
  const topic = await newTopic();
  const client = openClient();
  const producer = await client.createProducer({ topic });
  await client.admin.deleteScalableTopic(topic, { force: true });
  await expect(producer.send({ value: 'x' })).rejects.toMatchObject({ code: 'TOPIC_NOT_FOUND' });
});

test('with deduplication a named producer resumes its sequence, and a repeat is stored once', async () => {
  const namespace = await freshNamespace();
  await rest('POST', `/admin/v2/namespaces/${namespace}/deduplication`, true);
  const topic = await newTopic(1, { namespace });
  const client = openClient();
  const first = await client.createProducer({ topic, name: 'ledger' });
  await first.sendAll(numbered(0, 100).map((message, sequenceId) => ({ ...message, sequenceId })));
  await first.close();
  const second = await client.createProducer({ topic, name: 'ledger' });
  expect(second.lastSequenceId).toBe(99);
  expect((await second.send({ value: '7', sequenceId: 7 })).isDuplicate).toBe(true);
  await second.sendAll(numbered(100, 100));
  expectAllInKeyOrder(numbersOf(await java().read({ topic, count: 200 })), 200);
});

test('an exclusive producer keeps others out, lets a waiting one in, and can be fenced', async () => {
  const topic = await newTopic();
  const client = openClient();
  const first = await client.createProducer({ topic, accessMode: 'exclusive' });
  await expect(client.createProducer({ topic })).rejects.toMatchObject({ code: 'BROKER_REFUSED' });
  const waiting = client.createProducer({ topic, accessMode: 'wait-for-exclusive' });
  await first.close();
  const second = await waiting;
  await second.send({ value: 'second' });
  await second.close();
  // Not the waiting one: when that is fenced, the broker may simply queue it again.
  const third = await client.createProducer({ topic, accessMode: 'exclusive' });
  await third.send({ value: 'third' });
  await client.createProducer({ topic, accessMode: 'exclusive-with-fencing' });
  await expect(third.send({ value: 'late' })).rejects.toMatchObject({ serverError: 'ProducerFenced' });
});

test('a full memory limit holds sends back in order, or fails them when told to', async () => {
  const topic = await newTopic();
  const blocking = await openClient({ memory: { limitBytes: 2000 } }).createProducer({ topic });
  await Promise.all(numbered(0, 300).map((message) => blocking.send(message)));
  expectAllInKeyOrder(numbersOf(await java().read({ topic, count: 300 })), 300);

  const failing = await openClient({ memory: { limitBytes: 2000, whenFull: 'fail' } }).createProducer({ topic });
  const outcomes = await Promise.allSettled([1, 2].map(() => failing.send({ value: Buffer.alloc(1500) })));
  expect(outcomes).toMatchObject([{ status: 'fulfilled' }, { reason: { code: 'LIMIT_EXCEEDED' } }]);
});

test('a send to a terminated topic times out and names the cause', async () => {
  const topic = await newClassicTopic();
  const producer = await openClient().createProducer({ topic, sendTimeoutMs: 5000 });
  await onTopic('POST', topic, 'terminate');
  await expect(producer.send({ value: 'x' })).rejects.toMatchObject({
    code: 'TIMEOUT',
    message: expect.stringMatching(/terminated/i),
  });
});

test('a bad message fails alone, closing sends what waits, and a borrowed session stays open', async () => {
  const topic = await newTopic();
  const session = openSession();
  const client = new PulsarClient({ session });
  const producer = await client.createProducer({ topic, batching: { maxDelayMs: 600_000 } });
  const sent = producer.send({ value: 'kept' });
  await expect(producer.send({ value: 'x', eventTime: 1.5 })).rejects.toMatchObject({ code: 'INVALID_INPUT' });
  await client.close();
  expect((await sent).entry).toBe(0);
  await expect(producer.send({ value: 'x' })).rejects.toMatchObject({ code: 'CLOSED' });
  expect((await session.connect()).supportsScalableTopics).toBe(true);
});
