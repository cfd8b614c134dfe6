import { once } from 'node:events';
import { connect, createServer } from 'node:net';
import type { AddressInfo, Server } from 'node:net';
import { expect, test } from 'vitest';
import { broker } from '../../electron/brokers/kafka/adapter.ts';
import { Cluster } from '../../electron/brokers/kafka/client/cluster.ts';
import { KafkaFetcher } from '../../electron/brokers/kafka/client/fetcher.ts';
import { listBounds } from '../../electron/brokers/kafka/client/offsets.ts';
import { parseBootstrapUrl } from '../../electron/brokers/kafka/client/url.ts';
import { batchesIn } from '../../electron/brokers/kafka/wire/batch.ts';
import { Fetch, ListOffsets, Metadata } from '../../electron/brokers/kafka/wire/log-apis.ts';
import { unpack } from '../../electron/brokers/kafka/unpack.ts';
import { createDialer } from '../../electron/net/dialer.ts';
import { freePort } from '../../electron/sandbox/ports.ts';
import { profileSchema } from '../../shared/model/connection.ts';
import { PLENTY } from '../conformance/subject.ts';
import { sharedKafka } from '../servers/kafka.ts';
import { connection, gather, numbered, read, textOf, valuesOf } from '../support/engine.ts';
import { freshName } from '../witnesses/kafka.ts';
import { first, kafkaEngine, kafkaWitness, useOwnKafka } from './support.ts';

await useOwnKafka();
const [witness, api] = await Promise.all([kafkaWitness(), kafkaEngine()]);
const { signal } = new AbortController();
const DAY_MS = 86_400_000;

async function listening(server: Server): Promise<{ url: string } & Disposable> {
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return { url: `kafka://127.0.0.1:${(server.address() as AddressInfo).port}`, [Symbol.dispose]: () => server.close() };
}

async function stepsOf(url: string) {
  const steps = await api.call('connections.test', { profile: { name: 'tried', url } });
  return steps.find(({ outcome }) => outcome === 'failed' || outcome === 'warning');
}

test("every codec of Java's producer is read exactly, with nulls, repeated headers and large values", async () => {
  const topic = await witness.createTopic();
  const large = Array.from({ length: 30_000 }, (_, index) => `${index * 7919}`).join();
  const headers: [string, Buffer | null][] = [
    ['h', Buffer.from('1')],
    ['x', null],
    ['h', Buffer.from([0xff, 0xfe])],
  ];
  const messages = [
    { key: null, value: '' },
    { key: '', value: null },
    { key: 'null', value: 'null', headers },
    { key: 'large', value: large },
  ];
  const codecs = ['none', 'gzip', 'snappy', 'lz4', 'zstd'];
  for (const codec of codecs) await witness.produce({ topic, messages, settings: { 'compression.type': codec } });
  const seen = await read(api, topic);
  expect(seen.map(({ key, value, headers: own }) => [key, value, own])).toEqual(
    codecs.flatMap(() => [
      [null, { text: '' }, []],
      [{ text: '' }, null, []],
      [
        { text: 'null' },
        { text: 'null' },
        [
          ['h', { text: '1' }],
          ['x', null],
          ['h', { base64: '//4=' }],
        ],
      ],
      [{ text: 'large' }, { text: large }, []],
    ]),
  );
  expect([...new Set(seen.map(({ details }) => details?.compression ?? 'none'))]).toEqual(codecs);
});

test('a batch with a wrong checksum gives unreadable rows, and its neighbours are whole', async () => {
  const topic = await witness.createTopic();
  for (const value of ['before', 'damaged', 'after']) await witness.produce({ topic, messages: [{ value }] });
  const adapter = broker.open(profileSchema.parse({ name: 'own', ...sharedKafka() }), {
    dialer: createDialer(),
    token: undefined,
    login: undefined,
  });
  const opened = await adapter.openTopic(topic, signal);
  const block = await first(opened.log((await opened.layout(signal)).parts[0]!).read('0', '3', PLENTY, signal));
  await adapter.close();
  block.bytes[Buffer.from(block.bytes).indexOf('damaged')]! ^= 1;
  const records = [...unpack(block)].flatMap((batch) => [...batch.records()]);
  expect(records.map(({ offset, value, unreadable }) => [offset, value?.toString() ?? unreadable])).toEqual([
    ['0', 'before'],
    ['1', 'Its checksum does not match.'],
    ['2', 'after'],
  ]);
});

test("times are the producer's however far apart, or the broker's where the topic says so", async () => {
  const times = [Date.UTC(2024, 0), Date.UTC(2024, 0) + 400 * DAY_MS, Date.UTC(2023, 0)];
  const messages = times.map((timestamp) => ({ value: 'v', timestamp }));
  const created = await witness.createTopic();
  const appended = await witness.createTopic({ configs: { 'message.timestamp.type': 'LogAppendTime' } });
  for (const topic of [created, appended]) {
    await witness.produce({ topic, messages });
    const expected = (await witness.read(topic)).map(({ timestamp }) => new Date(timestamp).toISOString());
    expect((await read(api, topic)).map(({ publishedAt }) => publishedAt)).toEqual(expected);
  }
  expect((await read(api, created, { from: '2025-02-04T05:30:00+05:30' })).map(({ position }) => position)).toEqual([
    '0/1',
  ]);
});

test('a read starts within a batch, at an id as Java prints it, and past what retention removed', async () => {
  const topic = await witness.createTopic();
  await witness.produce({ topic, messages: numbered(0, 300) });
  expect(valuesOf(await read(api, topic, { from: `${topic}-0@250`, limit: 2 }))).toEqual(['v250', 'v251']);
  await witness.deleteRecords(topic, 0, 298);
  expect(valuesOf(await read(api, topic))).toEqual(['v298', 'v299']);
  expect(valuesOf(await read(api, topic, { last: 10 }))).toEqual(['v298', 'v299']);
  await expect(read(api, topic, { from: '0/5' })).rejects.toMatchObject({ code: 'MESSAGE_NOT_FOUND' });
});

test('one key in 500 of a million records, the very last among them, is found twice alike', async () => {
  const topic = await witness.createTopic({ partitions: 4 });
  const settings = { 'compression.type': 'lz4', 'batch.size': 262_144 };
  await witness.generate({ topic, count: 1_000_000, keys: 10_000, needleEvery: 2000, settings });
  const expected = Array.from({ length: 500 }, (_, index) => 2000 * index + 1999);
  for (const criteria of [{ key: 'needle' }, { contains: 'needle' }]) {
    const found = await read(api, topic, { criteria });
    expect(valuesOf(found).map((value) => JSON.parse(value!).seq)).toEqual(expected);
  }

  // One more makes it too large for a queue of dead letters, which is refused before much of it is kept.
  await witness.produce({ topic, messages: numbered(0, 1) });
  await using opening = gather((signal) => api.stream('letters.open', { connection, from: { queue: topic } }, signal));
  await expect.poll(() => opening.error, { timeout: 60_000 }).toMatchObject({ code: 'LIMIT_EXCEEDED' });
  expect(opening.items.at(-1)?.read ?? 0).toBeLessThan(100_000);
});

test('after compaction the newest three make a full page, and the count is an upper bound', async () => {
  const configs = { 'cleanup.policy': 'compact', 'segment.ms': '1000', 'min.cleanable.dirty.ratio': '0' };
  const topic = await witness.createTopic({ configs });
  await witness.produce({ topic, messages: ['a', 'b'].map((key) => ({ key, value: key })) });
  await witness.generate({ topic, count: 100_000, keys: 1, settings: { 'compression.type': 'lz4' } });
  // A later timestamp rolls the segment, and only a rolled one is compacted.
  await witness.produce({ topic, messages: [{ key: 'customer-0', value: 'last', timestamp: Date.now() + 60_000 }] });
  await expect.poll(async () => (await read(api, topic, { limit: 5 })).length, { timeout: 60_000 }).toBe(4);
  const page = await api.call('messages.page', { connection, topic, from: 'latest', direction: 'older', limit: 3 });
  expect(page.rows.map(({ key }) => textOf(key))).toEqual(['customer-0', 'customer-0', 'b']);
  expect(await first(api.stream('stats.watch', { connection, topic }))).toMatchObject({
    current: { stats: { messagesAtMost: 100_003 } },
  });
});

test('two tails of many partitions each get what arrives, and join no group', async () => {
  const topic = await witness.createTopic({ partitions: 12 });
  const before = await witness.inventory();
  const follow = (following: AbortSignal) =>
    api.stream('messages.read', { connection, topics: [topic], follow: true }, following);
  await using one = gather(follow);
  await using other = gather(follow);
  await expect.poll(() => one.items.length && other.items.length).toBeGreaterThan(0);
  await witness.produce({ topic, messages: numbered(0, 50), transaction: { id: freshName(), end: 'abort' } });
  await witness.produce({ topic, messages: numbered(100, 50) });
  for (const { items } of [one, other]) {
    await expect
      .poll(() =>
        valuesOf(items.flatMap(({ messages }) => messages))
          .map(String)
          .sort(),
      )
      .toEqual(numbered(100, 50).map(({ value }) => value));
  }
  await expect(read(api, 'mistyped')).rejects.toMatchObject({ code: 'TOPIC_NOT_FOUND' });
  await expect(read(api, 'a:b')).rejects.toMatchObject({ code: 'TOPIC_NOT_FOUND' });
  expect(await witness.inventory()).toEqual(before);
});

test('heads know tombstones, and a key is found in whichever partition its producer chose', async () => {
  const topic = await witness.createTopic({ partitions: 3 });
  const at = (seq: number) => ({ timestamp: Date.UTC(2025, 0, 1 + seq) });
  const moved = [0, 1, 2].map((partition) => ({ key: 'moved', value: `in ${partition}`, partition, ...at(partition) }));
  await witness.produce({
    topic,
    messages: [
      ...moved,
      { key: 'gone', value: 'v', ...at(3) },
      { key: 'gone', value: null, ...at(4) },
      { key: 'empty', value: '', ...at(5) },
    ],
  });
  await witness.produce({
    topic,
    messages: [{ key: 'moved', value: 'aborted' }],
    transaction: { id: freshName(), end: 'abort' },
  });
  const updates = await Array.fromAsync(api.stream('heads.read', { connection, topic, query: { show: 'all' } }));
  expect(
    updates.flatMap(({ heads }) => heads).map(({ key, value, deleted }) => [textOf(key), textOf(value), deleted]),
  ).toEqual([
    ['empty', '', false],
    ['gone', undefined, true],
    ['moved', 'in 2', false],
  ]);
  const history = await Array.fromAsync(api.stream('key.messages', { connection, topic, key: 'moved' }));
  expect(valuesOf(history.flatMap(({ messages }) => messages))).toEqual(['in 2', 'in 1', 'in 0']);
  expect(history.at(-1)).toMatchObject({ lineage: ['0', '1', '2'], partCount: 3 });
  await expect(api.call('key.get', { connection, topic, key: 'gone' })).rejects.toMatchObject({
    code: 'HEAD_NOT_FOUND',
  });
  expect(await api.call('keys.load', { connection, topic })).toMatchObject({
    messages: 6,
    tombstones: 1,
    distinctKeys: 3,
  });
});

test('a quick lookup reads only where Java puts the key, says so, and offers the rest', async () => {
  const topic = await witness.createTopic({ partitions: 3 });
  await witness.produce({ topic, messages: [{ key: 'k', value: 'usual', timestamp: 1000 }] });
  const usual = (await witness.read(topic))[0]!.partition;
  const partition = (usual + 1) % 3;
  await witness.produce({ topic, messages: [{ key: 'k', value: 'elsewhere', partition }] });
  const said = expect.stringContaining(`Only partition ${usual} of 3 was read`);
  const ask = { connection, topic, key: 'k' };
  expect(await api.call('key.get', { ...ask, quick: true })).toMatchObject({ value: { text: 'usual' }, caveat: said });
  const whole = await api.call('key.get', ask);
  expect([whole.value, whole.caveat]).toEqual([{ text: 'elsewhere' }, undefined]);
  const history = await Array.fromAsync(api.stream('key.messages', { ...ask, quick: true }));
  expect(history.at(-1)).toMatchObject({ lineage: [String(usual)], caveat: said });
  await expect(api.call('key.get', { ...ask, key: 'nobody', quick: true })).rejects.toMatchObject({
    code: 'HEAD_NOT_FOUND',
    message: expect.stringContaining('of 3 was read'),
    remedy: { kind: 'readMore', allParts: true },
  });
});

test('every version of the requests that read gives the same answer', async () => {
  const topic = await witness.createTopic();
  await witness.produce({ topic, messages: numbered(0, 3) });
  const cluster = new Cluster(parseBootstrapUrl(sharedKafka().url), createDialer());
  const want = { topic, partition: 0, offset: 0, maxBytes: 1 << 16, committedOnly: true };
  for (const request of [Metadata, ListOffsets, Fetch]) {
    const [oldest, newest] = request.versions;
    for (let version = oldest; version <= newest; version++) {
      request.versions = [oldest, version];
      expect([...(await listBounds(cluster, topic, signal))]).toEqual([[0, { start: 0, stable: 3, end: 3 }]]);
      const fetched = await new KafkaFetcher(cluster).fetch(want, signal);
      expect([...batchesIn(fetched!.records)].at(-1)?.nextOffset).toBe(3);
    }
  }
  await cluster.close();
});

test('a closed port, another protocol and an advertised address that is out of reach are each named', async () => {
  const closed = await freePort();
  expect(await stepsOf(`kafka://127.0.0.1:${closed}`)).toMatchObject({
    name: 'Reach the broker',
    failure: { code: 'CONNECT_FAILED' },
  });
  using http = await listening(
    createServer((socket) => socket.on('error', () => undefined).end('HTTP/1.1 400 Bad Request\r\n\r\n')),
  );
  expect((await stepsOf(http.url))?.failure?.code).toBe('WRONG_PROTOCOL');

  const [real] = parseBootstrapUrl(sharedKafka().url);
  const advertised = (port: number) =>
    Buffer.concat([Buffer.from(real!.host), Buffer.from([0, 0, port >> 8, port & 0xff])]);
  using misleading = await listening(
    createServer((socket) => {
      const upstream = connect(real!.port, real!.host).on('error', () => socket.destroy());
      socket
        .on('error', () => undefined)
        .on('close', () => upstream.destroy())
        .pipe(upstream);
      upstream.on('data', (chunk: Buffer) => {
        const at = chunk.indexOf(advertised(real!.port));
        if (at >= 0) advertised(closed).copy(chunk, at);
        socket.write(chunk);
      });
    }),
  );
  expect(await stepsOf(misleading.url)).toMatchObject({
    name: 'Reach every broker',
    detail: expect.stringContaining(`127.0.0.1:${closed}`),
  });
  expect(await stepsOf(`kafka://127.0.0.1:${closed},${real!.host}:${real!.port}`)).toBeUndefined();
});
