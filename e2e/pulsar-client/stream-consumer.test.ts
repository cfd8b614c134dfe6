import { randomBytes } from 'node:crypto';
import { expect, onTestFinished, test, vi } from 'vitest';
import { Admin } from '../../electron/pulsar-client/core/admin.ts';
import { fetchLayout } from '../../electron/pulsar-client/core/watches.ts';
import { MessageId, PulsarClient, type StreamConsumer, WeirError } from '../../electron/pulsar-client/index.ts';
import { freshNamespace, rest } from '../servers/pulsar.ts';
import { startWitness } from '../witnesses/pulsar.ts';
import { consume, numberOf, PATIENTLY, receiveSome, startJavaConsumer } from './peers.ts';
import {
  backlogOf,
  betweenReshapings,
  expectAll,
  expectAllInKeyOrder,
  newClassicTopic,
  newTopic,
  numbered,
  onTopic,
  openClient,
  openSession,
  overtaken,
  perFile,
  whileReshaping,
} from './support.ts';

const java = perFile(startWitness);
const subscription = 'billing';

const javaWrites = (topic: string, from: number, count: number) =>
  java().produce({ topic, messages: numbered(from, count), batching: { maxMessages: 30 }, compression: 'LZ4' });

const consumeAndAcknowledge = (consumer: StreamConsumer, numbers?: number[]) =>
  consume(consumer, (message) => consumer.acknowledgeCumulative(message), numbers);

test('what Java writes across splits and a merge arrives once and in key order', async () => {
  const topic = await newTopic();
  const numbers = consumeAndAcknowledge(await openClient().createStreamConsumer({ topic, subscription }));
  const count = await betweenReshapings(topic, (from, size) => javaWrites(topic, from, size));
  await expect.poll(() => numbers.length, PATIENTLY).toBe(count);
  expectAllInKeyOrder(numbers, count);
  await expect.poll(() => backlogOf(topic, subscription)).toBe(0);
});

test("Java's Stream consumer reads ours across splits and a merge, and its ids survive our coding", async () => {
  const topic = await newTopic();
  const theirs = await startJavaConsumer('stream', topic, subscription);
  const producer = await openClient().createProducer({ topic });
  const count = await whileReshaping(topic, (from, size) => producer.sendAll(numbered(from, size)));
  await expect.poll(() => theirs.printed('id').length, PATIENTLY).toBe(count);
  expectAllInKeyOrder(theirs.numbers(), count);
  const ids = theirs.printed('id');
  expect(ids.map((hex) => MessageId.fromBytes(Buffer.from(hex, 'hex')).toBytes().toString('hex'))).toEqual(ids);
});

test("ours and Java's share a subscription by buckets, then by segments, and ours takes over when Java's leaves", async () => {
  const topic = await newTopic();
  const client = openClient();
  const producer = await client.createProducer({ topic });
  const ours = consumeAndAcknowledge(await client.createStreamConsumer({ topic, subscription }));
  const theirs = await startJavaConsumer('stream', topic, subscription);
  let count = 0;
  const writeAndAwait = async () => {
    await producer.sendAll(numbered((count += 500) - 500, 500));
    await expect.poll(() => ours.length + theirs.numbers().length, PATIENTLY).toBe(count);
  };
  const writeUntilBothRead = async () => {
    const before = [ours.length, theirs.numbers().length];
    while (ours.length === before[0] || theirs.numbers().length === before[1]) await writeAndAwait();
  };
  await writeUntilBothRead();
  await onTopic('POST', topic, 'split/0');
  await writeUntilBothRead();
  await expect.poll(() => backlogOf(topic, subscription)).toBe(0);
  await theirs.stop();
  await writeAndAwait();
  expectAll([...ours, ...theirs.numbers()], count);
  for (const numbers of [ours, theirs.numbers()]) expect(overtaken(numbers)).toEqual([]);
});

test('a segment changes hands only when its messages are acknowledged, so no key is overtaken', async () => {
  const topic = await newTopic(2);
  await javaWrites(topic, 0, 1000);
  const first = await openClient().createStreamConsumer({ topic, subscription });
  const held = await receiveSome(first, 333);
  const numbers = held.map(numberOf);
  consumeAndAcknowledge(await openClient().createStreamConsumer({ topic, subscription }), numbers);
  await javaWrites(topic, 1000, 1000);
  first.acknowledgeCumulative(held.at(-1)!);
  consumeAndAcknowledge(first, numbers);
  await expect.poll(() => numbers.length, PATIENTLY).toBe(2000);
  expectAllInKeyOrder(numbers, 2000);
});

test.each([
  ['scalable', () => newTopic(3)],
  ['partitioned', () => newClassicTopic(3)],
])('on a %s topic one acknowledgement covers all that came before it, and no more', async (_kind, create) => {
  const topic = await create();
  await javaWrites(topic, 0, 600);
  const client = openClient();
  const first = await client.createStreamConsumer({ topic, subscription });
  const received = await receiveSome(first, 400);
  first.acknowledgeCumulative(MessageId.fromBytes(received[250]!.id.toBytes()));
  await first.close();
  const rest = await receiveSome(await client.createStreamConsumer({ topic, subscription }), 349);
  expectAllInKeyOrder([...received.slice(0, 251), ...rest].map(numberOf), 600);
});

test('a new subscription at the latest position skips the past, in sealed segments too', async () => {
  const topic = await newTopic();
  await javaWrites(topic, 1000, 100);
  await onTopic('POST', topic, 'split/0');
  await javaWrites(topic, 1100, 100);
  const consumer = await openClient().createStreamConsumer({ topic, subscription, initialPosition: 'latest' });
  await javaWrites(topic, 0, 100);
  expectAllInKeyOrder((await receiveSome(consumer, 100)).map(numberOf), 100);
});

test('a subscription that exists keeps its unread segments at the latest position, though the admin API fails once', async () => {
  const topic = await newTopic();
  await (await openClient().createStreamConsumer({ topic, subscription })).close();
  const stats = vi.spyOn(Admin.prototype, 'scalableStats');
  onTestFinished(() => stats.mockRestore());
  await onTopic('POST', topic, 'split/0');
  await javaWrites(topic, 0, 100);
  stats.mockRejectedValueOnce(new WeirError('BROKER_UNAVAILABLE', 'It answered 503'));
  const consumer = await openClient().createStreamConsumer({ topic, subscription, initialPosition: 'latest' });
  expect(stats).toHaveBeenCalledTimes(2);
  expectAllInKeyOrder((await receiveSome(consumer, 100)).map(numberOf), 100);
});

test('after the broker drops the consumer, what was unacknowledged comes again', async () => {
  const topic = await newClassicTopic();
  await javaWrites(topic, 0, 60);
  const consumer = await openClient().createStreamConsumer({ topic, subscription });
  consumer.acknowledgeCumulative((await receiveSome(consumer, 60))[29]!);
  await consumer.flush();
  await onTopic('PUT', topic, 'unload');
  expect((await receiveSome(consumer, 30)).map(numberOf)).toEqual(numbered(30, 30).map(({ value }) => Number(value)));
});

test("Java's chunks are joined, and acknowledged whole", async () => {
  const topic = await newTopic();
  const value = randomBytes(50_000);
  await java().produce({ topic, messages: [{ key: 'k', value }], chunking: { chunkSize: 1000 }, compression: 'ZSTD' });
  const consumer = await openClient().createStreamConsumer({ topic, subscription, prefetch: 5 });
  const message = await consumer.receive();
  expect(message.value?.equals(value)).toBe(true);
  consumer.acknowledgeCumulative(message);
  await expect.poll(() => backlogOf(topic, subscription)).toBe(0);
});

test('chunks that a split cut off are reported, and do not hold the children back', async () => {
  const topic = await newTopic();
  const errors: string[] = [];
  const client = openClient();
  const consumer = await client.createStreamConsumer({ topic, subscription, onError: ({ code }) => errors.push(code) });
  const session = openSession();
  const connection = await session.ownerConnection((await fetchLayout(session, topic)).segments[0]!.topic);
  const interrupted = await new PulsarClient({ session }).createProducer({ topic, chunking: { chunkSize: 100 } });
  // A chunk is two writes, so only the first two chunks leave.
  const write = connection.write.bind(connection);
  let writes = 0;
  const dropping = vi.spyOn(connection, 'write').mockImplementation((bytes) => {
    if (writes++ < 4) write(bytes);
  });
  const sending = interrupted.send({ value: '7'.padStart(1000) });
  await expect.poll(() => backlogOf(topic, subscription)).toBe(2);
  await onTopic('POST', topic, 'split/0');
  dropping.mockRestore();
  connection.close(new WeirError('CONNECTION_LOST', 'Cut by the test'));
  await sending;
  expect([numberOf(await consumer.receive()), errors]).toEqual([7, ['CORRUPT_DATA']]);
});

test('a consumer of a namespace follows matching topics as they come and go', async () => {
  const namespace = await freshNamespace();
  const properties = { team: 'shop' };
  const [early, other] = [await newTopic(1, { namespace, properties }), await newTopic(1, { namespace })];
  await Promise.all([javaWrites(early, 0, 100), javaWrites(other, 5000, 100)]);
  const client = openClient();
  const consumer = await client.createStreamConsumer({ namespace, topicProperties: properties, subscription });
  const first = await receiveSome(consumer, 100);
  const late = await newTopic(2, { namespace, properties });
  await javaWrites(late, 100, 100);
  const second = await receiveSome(consumer, 100);
  expect([first[0]!.topic, second[0]!.topic]).toEqual([early, late]);
  consumer.acknowledgeCumulative(MessageId.fromBytes(second.at(-1)!.id.toBytes()));
  await expect.poll(() => Promise.all([early, late].map((topic) => backlogOf(topic, subscription)))).toEqual([0, 0]);

  await client.admin.deleteScalableTopic(early, { force: true });
  await javaWrites(late, 200, 100);
  expectAllInKeyOrder([...first, ...second, ...(await receiveSome(consumer, 100))].map(numberOf), 300);
});

test('waiting ends with the time, the signal, the closing or the deletion of the topic', async () => {
  const topic = await newTopic();
  const client = openClient();
  const consumer = await client.createStreamConsumer({ topic, subscription });
  expect(await consumer.receive({ timeoutMs: 1 })).toBeUndefined();
  await expect(consumer.receive({ signal: AbortSignal.abort() })).rejects.toMatchObject({ code: 'CANCELLED' });
  const iterating = Array.fromAsync(consumer);
  await consumer.close();
  expect(await iterating).toEqual([]);

  const doomed = Array.fromAsync(await client.createStreamConsumer({ topic, subscription })).catch(
    (error: unknown) => error,
  );
  await client.admin.deleteScalableTopic(topic, { force: true });
  expect(await doomed).toMatchObject({ code: 'TOPIC_NOT_FOUND' });
});

test('a compacted read goes on to the children though the last entries of their parent were compacted away', async () => {
  const namespace = await freshNamespace();
  const topic = await newTopic(1, { namespace });
  await onTopic('PUT', topic, 'subscriptions/s?type=STREAM');
  const messages = ['a1', 'b2', 'a3', 'c4', 'c'].map((text) => ({ key: text[0], value: text.slice(1) }));
  await java().produce({ topic, messages });
  await rest('PUT', `/admin/v2/namespaces/${namespace}/compactionThreshold`, 1);
  type Stats = { subscriptions: Record<string, { msgBacklog: number }> };
  const compaction = async () => (await onTopic<Stats>('GET', topic, 'segments/0/stats')).subscriptions.__compaction;
  await expect.poll(compaction, PATIENTLY).toMatchObject({ msgBacklog: 0 });
  await onTopic('POST', topic, 'split/0');
  await java().produce({ topic, messages: [{ key: 'a', value: '5' }] });

  const warnings: string[] = [];
  const onError = ({ message }: Error) => warnings.push(message);
  const consumer = await openClient().createStreamConsumer({ topic, subscription: 's', readCompacted: true, onError });
  const seen: string[] = [];
  consume(consumer, (message) => {
    seen.push(`${message.key}${String(message.value)}`);
    consumer.acknowledgeCumulative(message);
  });
  await expect.poll(() => seen, PATIENTLY).toEqual(['b2', 'a3', 'c4', 'c', 'a5']);
  expect(warnings[0]).toContain('compacted apart from its parents');
});
