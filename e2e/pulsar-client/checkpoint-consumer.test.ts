import { expect, test } from 'vitest';
import { Checkpoint } from '../../electron/pulsar-client/index.ts';
import { startWitness } from '../witnesses/pulsar.ts';
import { consume, numberOf, receiveSome, startJavaConsumer } from './peers.ts';
import {
  betweenReshapings,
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

const javaWrites = (topic: string, from: number, count: number) =>
  java().produce({ topic, messages: numbered(from, count), batching: { maxMessages: 30 }, compression: 'ZLIB' });

test('what Java writes across splits and a merge arrives once and in key order, live and afterwards', async () => {
  const topic = await newTopic();
  const client = openClient();
  const live = consume(await client.createCheckpointConsumer({ topic }));
  const count = await betweenReshapings(topic, (from, size) => javaWrites(topic, from, size));
  await expect.poll(() => live.length).toBe(count);
  expectAllInKeyOrder(live, count);
  expectAllInKeyOrder(
    (await receiveSome(await client.createCheckpointConsumer({ topic }), count)).map(numberOf),
    count,
  );
});

test('a checkpoint of ours resumes in Java, and that of Java in ours, inside batches and across a split', async () => {
  const topic = await newTopic(2);
  await javaWrites(topic, 0, 500);
  await onTopic('POST', topic, 'split/0');
  await javaWrites(topic, 500, 500);
  const client = openClient();
  const ours = await client.createCheckpointConsumer({ topic });
  const head = (await receiveSome(ours, 303)).map(numberOf);
  const theirs = await startJavaConsumer('checkpoint', topic, ours.checkpoint().toBytes().toString('hex'), '404');
  await theirs.ended;
  const start = Checkpoint.fromBytes(Buffer.from(theirs.printed('checkpoint')[0]!, 'hex'));
  const tail = (await receiveSome(await client.createCheckpointConsumer({ topic, start }), 293)).map(numberOf);
  expectAllInKeyOrder([...head, ...theirs.numbers(), ...tail], 1000);
});

test('a checkpoint taken at the latest position, before any message, misses nothing written since', async () => {
  const topic = await newTopic();
  await javaWrites(topic, 1000, 100);
  await onTopic('POST', topic, 'split/0');
  await javaWrites(topic, 1100, 1);
  const client = openClient();
  const bytes = (await client.createCheckpointConsumer({ topic, start: 'latest' })).checkpoint().toBytes();
  await javaWrites(topic, 0, 100);
  const resumed = await client.createCheckpointConsumer({ topic, start: Checkpoint.fromBytes(bytes) });
  expectAllInKeyOrder((await receiveSome(resumed, 100)).map(numberOf), 100);
});

test('a parent that ends in an aborted transaction does not hold its children back', async () => {
  const topic = await newTopic();
  await javaWrites(topic, 0, 50);
  await java().produce({ topic, messages: numbered(1000, 5), transaction: 'abort' });
  await onTopic('POST', topic, 'split/0');
  await javaWrites(topic, 50, 50);
  expectAllInKeyOrder(
    (await receiveSome(await openClient().createCheckpointConsumer({ topic }), 100)).map(numberOf),
    100,
  );
});

test('reading goes on where it was when the broker drops the reader', async () => {
  const topic = await newClassicTopic();
  await javaWrites(topic, 0, 300);
  const consumer = await openClient().createCheckpointConsumer({ topic, prefetch: 40 });
  const head = await receiveSome(consumer, 100);
  await onTopic('PUT', topic, 'unload');
  expectAllInKeyOrder([...head, ...(await receiveSome(consumer, 200))].map(numberOf), 300);
});

test('a group divides the segments, and its merged checkpoint covers them all', async () => {
  const topic = await newTopic(4);
  const join = () => openClient().createCheckpointConsumer({ topic, group: 'indexers' });
  const members = [await join(), await join()];
  const [first, second] = members.map((member) => consume(member));
  await javaWrites(topic, 0, 400);
  await expect.poll(() => first!.length + second!.length).toBe(400);
  expectAll([...first!, ...second!], 400);
  expect(Math.min(first!.length, second!.length)).toBeGreaterThan(0);

  const start = Checkpoint.merge(...members.map((member) => member.checkpoint()));
  await javaWrites(topic, 400, 1);
  expect(numberOf(await (await openClient().createCheckpointConsumer({ topic, start })).receive())).toBe(400);
});

test.each([
  ['scalable', () => newTopic()],
  ['classic', () => newClassicTopic()],
])('latest is the present end of a %s topic, each time that it is asked for', async (_kind, create) => {
  const topic = await create();
  const client = openClient();
  for (const from of [0, 100, 200]) {
    await using consumer = await client.createCheckpointConsumer({ topic, start: 'latest' });
    await javaWrites(topic, from, 1);
    const message = await consumer.receive();
    expect([numberOf(message), String(consumer.checkpoint())]).toEqual([from, String(message.id)]);
    await javaWrites(topic, from + 1, 40);
  }
});

test('a batch that fills waits for later messages, and gives what it has at its time-out or a cancellation', async () => {
  const topic = await newTopic();
  const client = openClient();
  const consumer = await client.createCheckpointConsumer({ topic: topic.replace('topic://', '') });
  expect(consumer.topic).toBe(topic);
  const producer = await client.createProducer({ topic });
  const full = consumer.receiveBatch({ maxMessages: 3, fill: true, timeoutMs: 60_000 });
  for (const message of numbered(0, 4)) await producer.send(message);
  expect((await full).map(numberOf)).toEqual([0, 1, 2]);

  const stop = new AbortController();
  const cut = consumer.receiveBatch({ fill: true, timeoutMs: 60_000, signal: stop.signal });
  const last = await producer.send({ value: '4' });
  await expect.poll(() => String(consumer.checkpoint())).toBe(String(last));
  stop.abort();
  expect((await cut).map(numberOf)).toEqual([3, 4]);

  await producer.send({ value: '55' });
  expect(await consumer.receiveBatch({ fill: true, timeoutMs: 1000 })).toMatchObject([{ size: 2 }]);
  await expect(consumer.receiveBatch({ fill: true })).rejects.toMatchObject({ code: 'INVALID_INPUT' });
});
