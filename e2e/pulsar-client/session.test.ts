import { expect, onTestFinished, test } from 'vitest';
import { EntryReader, type EntryReaderOptions } from '../../electron/pulsar-client/core/entry-reader.ts';
import type { PulsarSession } from '../../electron/pulsar-client/core/session.ts';
import { fetchLayout, watchLayout, watchNamespace } from '../../electron/pulsar-client/core/watches.ts';
import { parseMetadata, peekEntry, splitBatch } from '../../electron/pulsar-client/wire/entry.ts';
import { brokerInventory, freshNamespace } from '../servers/pulsar.ts';
import { newClassicTopic, newName, newTopic, onTopic, openClient, openSession, record } from './support.ts';

async function openReader(session: PulsarSession, topic: string, start: EntryReaderOptions['start']) {
  const seen = { items: [] as ReturnType<typeof splitBatch>, closedBy: '' };
  const reader = await EntryReader.open(session, {
    topic,
    start,
    onEntry({ bytes }) {
      const copy = Buffer.from(bytes);
      const { metadataStart, payloadStart } = peekEntry(copy);
      seen.items.push(...splitBatch(parseMetadata(copy, metadataStart, payloadStart), copy.subarray(payloadStart)));
    },
    onClosed: (error) => (seen.closedBy = error.code),
  });
  onTestFinished(() => reader.close());
  reader.flow(100);
  return { reader, seen, values: () => seen.items.map((item) => item.value?.toString()) };
}

test('a layout watch follows a split, and ends when the topic is deleted', async () => {
  const topic = await newTopic();
  const session = openSession();
  const watch = record((signal) => watchLayout(session, topic, signal));
  await expect.poll(() => watch.events).not.toEqual([]);
  await session.admin.split(topic, 0);
  const segments = [
    { id: 0, state: 'sealed', children: [1, 2], sealedAtEpoch: 1 },
    { id: 1, state: 'active', parents: [0], range: { start: 0, end: 0x7fff } },
    { id: 2, topic: `${topic.replace('topic', 'segment')}/8000-ffff-2`, legacy: false },
  ];
  await expect.poll(() => watch.events.at(-1)).toMatchObject({ layout: { topic, epoch: 1, segments } });
  await session.admin.deleteScalableTopic(topic);
  expect(await watch.ending).toMatchObject({ code: 'TOPIC_NOT_FOUND' });
});

test('a namespace watch follows creations and deletions', async () => {
  const namespace = await freshNamespace();
  const session = openSession();
  const first = await newTopic(1, { namespace });
  const watch = record((signal) => watchNamespace(session, namespace, signal));
  await expect.poll(() => watch.events).toEqual([{ topics: [first] }]);
  const second = await newTopic(1, { namespace });
  await session.admin.deleteScalableTopic(first);
  await expect.poll(() => watch.events.at(-1)).toEqual({ topics: [second] });
});

test('asking about a missing topic in any way creates nothing', async () => {
  const namespace = await freshNamespace();
  const session = openSession();
  const [scalable, classic] = [await newName('topic', namespace), await newName('persistent', namespace)];
  for (const ask of [
    () => fetchLayout(session, scalable),
    () => fetchLayout(session, classic),
    () => session.partitionCount(classic),
    () => session.admin.partitionCount(classic),
    () => session.admin.scalableStats(scalable),
    () => session.admin.classicStats(classic),
    () => openReader(session, classic, 'earliest'),
  ]) {
    await expect(ask()).rejects.toMatchObject({ code: 'TOPIC_NOT_FOUND' });
  }
  expect(await brokerInventory(namespace)).toEqual({});
});

test('a reader starts at the earliest entry, at a given one, or after the last', async () => {
  const topic = await newClassicTopic();
  const session = openSession();
  const producer = await openClient().createProducer({ topic, batching: false });
  const [, second, third] = await Promise.all(['a', 'b', 'c'].map((value) => producer.send({ value })));
  const readers: Awaited<ReturnType<typeof openReader>>[] = [];
  for (const start of ['earliest', second!, 'latest'] as const) readers.push(await openReader(session, topic, start));
  const { reader } = readers[0]!;
  expect(await reader.lastMessageId()).toMatchObject({ ledger: third!.ledger, entry: third!.entry });
  reader.acknowledgeThrough(second!.ledger, second!.entry);
  await expect.poll(() => reader.backlog()).toBe(1);
  await producer.send({ value: 'd' });
  for (const [index, expected] of ['abcd', 'bcd', 'd'].entries()) {
    await expect.poll(() => readers[index]!.values().join('')).toBe(expected);
  }
});

test('repeated and binary properties and a 64-bit event time come back exactly', async () => {
  const topic = await newClassicTopic();
  const properties = [
    ['h', '1'],
    ['x', Buffer.from([0xff, 0xfe])],
    ['h', '3'],
  ] as const;
  const eventTime = 2n ** 60n + 1n;
  await (await openClient().createProducer({ topic })).send({ value: 'v', properties, eventTime });
  const { seen } = await openReader(openSession(), topic, 'earliest');
  const expected = properties.map(([key, value]) => ({ key: Buffer.from(key), value: Buffer.from(value) }));
  await expect.poll(() => seen.items).toMatchObject([{ properties: expected, eventTime }]);
});

test('a reader is told when the broker unloads its topic', async () => {
  const topic = await newClassicTopic();
  const { seen } = await openReader(openSession(), topic, 'earliest');
  await onTopic('PUT', topic, 'unload');
  await expect.poll(() => seen.closedBy).toBe('BROKER_UNAVAILABLE');
});

test.each(['a:b', 'a+b', 'a%20b'])('every call reaches exactly the topic %s', async (name) => {
  const namespace = await freshNamespace();
  const session = openSession();
  const { admin } = session;
  const topic = `topic://${namespace}/${name}`;
  await admin.createScalableTopic(topic);
  expect(await admin.scalableTopics(namespace)).toEqual([topic]);
  await admin.createSubscription(topic, 'billing', 'STREAM');
  await admin.split(topic, 0);
  await admin.merge(topic, 1, 2);
  await admin.rebucket(topic, 3, 2);
  await admin.setAutoScalePolicy(topic, { enabled: false });
  expect(await admin.autoScalePolicy(topic)).toMatchObject({ enabled: false });
  expect((await admin.scalableStats(topic)).layout.epoch).toBe(3);
  expect((await admin.segmentStats(topic, 4)).subscriptions).toHaveProperty('billing');
  await (await openClient().createProducer({ topic })).send({ value: 'here' });
  const { values } = await openReader(session, (await fetchLayout(session, topic)).segments[4]!.topic, 'earliest');
  await expect.poll(values).toEqual(['here']);
  await admin.deleteScalableTopic(topic, { force: true });

  const classic = `persistent://${namespace}/${name}`;
  await admin.createClassicTopic(classic, { partitions: 2 });
  const partitions = [`${classic}-partition-0`, `${classic}-partition-1`];
  expect(await session.classicTopics(namespace)).toEqual(expect.arrayContaining(partitions));
  expect((await admin.partitionedStats(classic)).metadata.partitions).toBe(2);
  await admin.deleteClassicTopic(classic);
  expect(await brokerInventory(namespace)).toEqual({});
});

test('a refusal shows its reason and not its stack trace', async () => {
  const topic = await newTopic();
  const { admin } = openSession();
  await admin.split(topic, 0);
  await expect(admin.split(topic, 0)).rejects.toMatchObject({
    code: 'BROKER_REFUSED',
    message: 'Cannot split non-active segment: 0',
  });
  await expect(admin.createScalableTopic(topic)).rejects.toMatchObject({ code: 'ALREADY_EXISTS' });
  await expect(admin.namespaces('no-such-tenant')).rejects.toMatchObject({ code: 'NAMESPACE_NOT_FOUND' });
});
