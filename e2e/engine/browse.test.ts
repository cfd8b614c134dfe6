import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import type { Cursor, Message, MessageRow } from '../../shared/model/message.ts';
import { freshNamespace, rest } from '../servers/pulsar.ts';
import {
  connection,
  expectedByKey,
  gather,
  numbered,
  read,
  testEngine,
  textOf,
  valuesByKey,
  valuesOf,
} from '../support/engine.ts';
import { createTopic, reshape, routeOf, startNewLedgers } from '../support/pulsar-topics.ts';
import { startWitness } from '../witnesses/pulsar.ts';

const api = await testEngine();
const witness = await startWitness();
const namespace = await freshNamespace();
afterAll(() => witness.close());

const positions = (messages: Message[]) => messages.map(({ position }) => position);

async function pageThrough(topic: string, direction: 'older' | 'newer', start: string | Cursor, limit: number) {
  const rows: MessageRow[] = [];
  for (let from = start, more = true; more;) {
    const page = await api.call('messages.page', { connection, topic, direction, from, limit });
    expect(page.rows.length === limit || !page.more).toBe(true);
    rows.push(...page.rows);
    ({ next: from, more } = page);
  }
  return rows;
}

describe('a topic that Java wrote across a split, a merge and a rebucket', () => {
  let topic: string;
  let all: Message[];
  const ids: string[] = [];

  beforeAll(async () => {
    topic = await createTopic(namespace, 'scalable');
    const steps = [
      () => reshape(topic, 'split/0'),
      () => startNewLedgers(namespace),
      () => reshape(topic, 'merge/1/2'),
    ];
    for (const [index, step] of [...steps, () => reshape(topic, 'rebucket/3?bucketCount=2'), undefined].entries()) {
      ids.push(
        ...(await witness.produce({ topic, messages: numbered(index * 100, 100), batching: { maxMessages: 20 } })),
      );
      await step?.();
    }
    all = await read(api, topic);
  });

  test('is read whole, each message once and in order per key', () => {
    expect(valuesByKey(all)).toEqual(expectedByKey(numbered(0, 500)));
    expect(new Set(all.map(({ part }) => part))).toEqual(new Set(['0', '1', '2', '3', '4']));
  });

  test.each([7, 100])('pages of %i give the same messages in both directions', async (limit) => {
    expect(positions(await pageThrough(topic, 'newer', 'earliest', limit))).toEqual(positions(all));
    const older = await pageThrough(topic, 'older', 'latest', limit);
    expect(valuesByKey(older.toReversed())).toEqual(expectedByKey(numbered(0, 500)));
  });

  test('a jump to a message starts at it, and the two directions from there cover everything once', async () => {
    for (const { position } of [all[0]!, all[150]!, all[277]!, all[499]!]) {
      const first = await api.call('messages.page', {
        connection,
        topic,
        direction: 'newer',
        from: position,
        limit: 1,
      });
      expect(positions(first.rows)).toEqual([position]);
      const both = [
        ...(await pageThrough(topic, 'older', first.start, 90)),
        ...(await pageThrough(topic, 'newer', first.start, 90)),
      ];
      expect(positions(both).sort()).toEqual(positions(all).sort());
    }
  });

  test('an id as Java prints it names its message, with or without its segment', async () => {
    for (const seq of [3, 144, 499]) {
      const bare = /id=([^,]+)/.exec(ids[seq]!)![1]!;
      for (const position of [ids[seq]!, bare]) {
        expect((await api.call('messages.get', { connection, topic, position })).value).toEqual({ text: `v${seq}` });
      }
      expect(valuesOf(await read(api, topic, { from: ids[seq], to: ids[seq] }))).toContain(`v${seq}`);
    }
    await expect(read(api, topic, { from: '1/999999:0:0' })).rejects.toMatchObject({ code: 'MESSAGE_NOT_FOUND' });
    await expect(read(api, topic, { from: ids[499], to: ids[3] })).rejects.toThrow('after it ends');
  });

  test('a time range keeps exactly the messages published within it, both ends included', async () => {
    const [from, to] = [all[120]!.publishedAt, all[380]!.publishedAt];
    const within = all.filter(({ publishedAt }) => publishedAt >= from && publishedAt <= to);
    expect(positions(await read(api, topic, { from, to }))).toEqual(positions(within));
  });

  test('the last few, and those of one key, come oldest first', async () => {
    expect(positions(await read(api, topic, { last: 30 }))).toEqual(positions(all.slice(-30)));
    expect(await read(api, topic, { last: 5000 })).toEqual(all);
    const ofKey = all.filter(({ key }) => textOf(key) === 'k3');
    expect(await read(api, topic, { criteria: { key: 'k3' } })).toEqual(ofKey);
    expect(await read(api, topic, { criteria: { key: 'k3' }, last: 25, limit: 2 })).toEqual(ofKey.slice(-25, -23));
  });

  test("a key's read opens only its lineage", async () => {
    // As text and as bytes, this key falls in the same half.
    const key = 'hello';
    const input = { connection, topics: [topic], criteria: { key } };
    const { progress } = (await Array.fromAsync(api.stream('messages.read', input))).at(-1)!;
    const { parts } = await api.call('key.locate', { connection, topic, key });
    expect(progress.parts.map(({ part }) => part)).toEqual(parts);
    expect(parts).toHaveLength(4);
  });
});

describe.each(['scalable', 'plain'] as const)('on a %s topic', (kind) => {
  test.each(['NONE', 'LZ4', 'ZLIB', 'ZSTD', 'SNAPPY'] as const)(
    'a %s batch gives a row per message, with its own key',
    async (compression) => {
      const topic = await createTopic(namespace, kind);
      const messages = numbered(0, 30).map(({ key, value }) => ({ key, value: value.repeat(50) }));
      await witness.produce({ topic, messages, compression, batching: { maxMessages: 30 } });
      const seen = await read(api, topic);
      expect(valuesByKey(seen)).toEqual(expectedByKey(messages));
      const codecs = new Set(seen.map(({ details }) => details?.compression));
      expect(codecs).toContain(compression === 'NONE' ? undefined : compression.toLowerCase());
    },
  );

  test('a read ends although an aborted and an open transaction follow, and shows only what was committed', async () => {
    const topic = await createTopic(namespace, kind);
    await witness.produce({ topic, messages: [{ key: 'a', value: 'plain' }] });
    for (const transaction of ['commit', 'abort', 'open'] as const) {
      await witness.produce({ topic, transaction, messages: [{ key: 'a', value: transaction }] });
    }
    const states = async (input = {}) =>
      (await read(api, topic, input)).map(({ value, state }) => [textOf(value), state]);
    const expected = [
      ['plain', 'plain'],
      ['commit', 'committed'],
    ];
    await expect.poll(states).toEqual(expected);
    await witness.endTransactions('abort');
    expect(await states({ last: 5 })).toEqual(expected);
    expect((await read(api, topic))[1]?.transactionId).toMatch(/^\d+:\d+$/);
  });
});

test.each([false, { maxMessages: 10 }] as const)(
  'null, empty, "null" and binary stay apart (batching: %j)',
  async (batching) => {
    const topic = await createTopic(namespace, 'plain');
    const everyByte = Buffer.from(Array.from({ length: 256 }, (_, byte) => byte));
    const contents = [null, '', 'null', everyByte];
    const messages = contents.map((content) => ({ key: content, value: content }));
    const extras = { eventTime: 1_700_000_000_123, orderingKey: 'lane', properties: { trace: 'é' } };
    await witness.produce({
      topic,
      batching,
      messages: [...messages, { value: '{"id":9007199254740993}', ...extras }],
    });
    const seen = await read(api, topic);
    const expected = [null, { text: '' }, { text: 'null' }, { base64: everyByte.toString('base64') }];
    expect(seen.slice(0, 4).map(({ key, value }) => [key, value])).toEqual(expected.map((bytes) => [bytes, bytes]));
    expect(seen[4]).toMatchObject({
      value: { text: '{"id":9007199254740993}' },
      eventAt: '2023-11-14T22:13:20.123Z',
      orderingKey: { text: 'lane' },
      headers: [['trace', { text: 'é' }]],
    });
    expect(await read(api, topic, { criteria: { key: '' } })).toEqual([seen[1]]);
  },
);

test('chunks of interleaved producers are joined, even when a read starts among them', async () => {
  const topic = await createTopic(namespace, 'plain');
  const big = (name: string, seq: number) =>
    `${name}${seq}:${Array.from({ length: 9000 }, (_, at) => at * (seq + 7)).join()}`;
  const written = ['a', 'b'].map((name) =>
    Array.from({ length: 6 }, (_, seq) => ({ key: name, value: big(name, seq) })),
  );
  const chunking = { chunkSize: 2000 };
  await Promise.all(
    written.map((messages, index) =>
      witness.produce({ topic, messages, chunking, compression: index ? 'ZSTD' : 'NONE' }),
    ),
  );
  const all = await read(api, topic);
  expect(valuesByKey(all)).toEqual(expectedByKey(written.flat()));
  expect(Number(all[0]?.details?.chunks)).toBeGreaterThan(3);
  expect(positions(await pageThrough(topic, 'older', 'latest', 1))).toEqual(positions(all).reverse());
  for (const message of all) {
    expect(await api.call('messages.get', { connection, topic, position: message.position })).toEqual(message);
  }
});

test('a key is found whether it was sent as text or as bytes, though the two land in different segments', async () => {
  const topic = await createTopic(namespace, 'scalable', { parts: 2 });
  await witness.produce({ topic, messages: [{ key: 'abc', value: 'text' }] });
  await witness.produce({ topic, messages: [{ key: Buffer.from('abc'), value: 'bytes' }] });
  const found = await read(api, topic, { criteria: { key: 'abc' } });
  expect(Object.fromEntries(found.map(({ part, value }) => [part, textOf(value)]))).toEqual({ 0: 'bytes', 1: 'text' });
});

test('an encrypted message shows its metadata and says why there is no value', async () => {
  const topic = await createTopic(namespace, 'plain');
  await witness.produce({
    topic,
    encrypt: true,
    messages: [{ key: 'card', value: 'secret', properties: { team: 'pay' } }],
  });
  expect(await read(api, topic)).toMatchObject([
    {
      key: { text: 'card' },
      value: null,
      headers: [['team', { text: 'pay' }]],
      unreadable: expect.stringContaining('encrypted'),
    },
  ]);
});

test('a migrated topic is read from its old partitions on into its segments', async () => {
  const classic = await createTopic(namespace, 'partitioned');
  const topic = classic.replace('persistent://', 'topic://');
  await witness.produce({ topic: classic, messages: numbered(0, 50) });
  await rest('POST', `${routeOf(topic)}/migrate?force=true`);
  await witness.produce({ topic, messages: numbered(50, 50) });
  expect(valuesByKey(await read(api, topic))).toEqual(expectedByKey(numbered(0, 100)));
  expect(valuesOf(await read(api, topic, { criteria: { key: 'k2' } }))).toEqual(expectedByKey(numbered(0, 100)).k2);
});

test.each(['scalable', 'partitioned'] as const)(
  '%s topics with awkward names are each reached exactly',
  async (kind) => {
    const names = ['a:b', 'a+b', 'a%20b'];
    const home = await freshNamespace();
    for (const name of names)
      await witness.produce({ topic: await createTopic(home, kind, { name }), messages: [{ value: name }] });
    const { topics } = await api.call('topics.list', { connection, namespaces: [home] });
    expect(topics.map(({ shortName }) => shortName).sort()).toEqual(names.toSorted());
    for (const { name: topic, shortName } of topics) {
      expect(valuesOf(await read(api, topic))).toEqual([shortName]);
      await using stats = gather((signal) => api.stream('stats.watch', { connection, topic }, signal));
      await expect
        .poll(() => stats.error ?? stats.items[0])
        .toMatchObject({ current: { stats: { sizeBytes: expect.any(Number) } } });
    }
  },
);

test('a subscription with slashes in its name is shown under that name', async () => {
  const topic = await createTopic(namespace, 'plain');
  await rest('PUT', `${routeOf(topic)}/subscription/${encodeURIComponent('team/eu/billing')}`);
  await witness.produce({ topic, messages: numbered(0, 100), batching: { maxMessages: 100 } });
  await using stats = gather((signal) => api.stream('stats.watch', { connection, topic }, signal));
  const subscriptions = [{ name: 'team/eu/billing', backlog: 1, unit: 'entries' }];
  await expect.poll(() => stats.items[0]).toMatchObject({ current: { stats: { subscriptions } } });
});

test('a tail follows splits and merges with nothing lost or repeated, and resumes from its cursor', async () => {
  const topic = await createTopic(namespace, 'scalable');
  await witness.produce({ topic, messages: [{ key: 'k0', value: 'before the tail' }] });
  let from: Cursor | undefined;
  const seen: Message[] = [];
  for (const [round, changes] of [
    ['split/0', 'split/1'],
    ['merge/3/4', 'merge/5/2'],
  ].entries()) {
    if (from) await witness.produce({ topic, messages: [{ key: 'paused', value: 'during the pause' }] });
    await using tail = gather((signal) => api.stream('messages.tail', { connection, topic, from }, signal));
    await expect.poll(() => tail.items.length).toBeGreaterThan(0);
    for (const [step, change] of changes.entries()) {
      await Promise.all([
        witness.produce({ topic, messages: numbered((round * 2 + step) * 60, 60) }),
        reshape(topic, change),
      ]);
    }
    await expect.poll(() => tail.items.flatMap(({ rows }) => rows).length).toBe(120 + round);
    seen.push(...tail.items.flatMap(({ rows }) => rows));
    from = tail.items.at(-1)?.next;
  }
  expect(valuesByKey(seen)).toEqual({ ...expectedByKey(numbered(0, 240)), paused: ['during the pause'] });
});

test('a tail that cannot show everything counts what it leaves out', async () => {
  const topic = await createTopic(namespace, 'partitioned');
  await using tail = gather((signal) => api.stream('messages.tail', { connection, topic }, signal));
  await expect.poll(() => tail.items.length).toBe(1);
  await witness.generate({ topic, count: 30_000 });
  await expect.poll(() => tail.items.reduce((sum, { rows, skipped }) => sum + rows.length + skipped, 0)).toBe(30_000);
  expect(tail.items.some(({ skipped }) => skipped > 0)).toBe(true);
});

test('the catalog tells of new and deleted topics, and a layout watch ends with its topic', async () => {
  const home = await freshNamespace();
  await using catalog = gather((signal) => api.stream('topics.watch', { connection }, signal));
  const listed = () => catalog.items.filter((event) => 'namespace' in event && event.namespace === home).at(-1);
  await expect.poll(listed, { timeout: 60_000 }).toMatchObject({ topics: [] });
  const topic = await createTopic(home, 'scalable', { name: 'new' });
  await createTopic(home, 'partitioned', { name: 'old' });
  const both = [
    { name: topic, kind: 'scalable' },
    { shortName: 'old', kind: 'partitioned' },
  ];
  await expect.poll(listed, { timeout: 60_000 }).toMatchObject({ topics: both });

  await using layouts = gather((signal) =>
    api.stream('layout.watch', { connection, topic, prunedParts: true }, signal),
  );
  await expect.poll(() => layouts.items.length).toBeGreaterThan(0);
  await rest('DELETE', `${routeOf(topic)}?force=true`);
  await expect.poll(listed, { timeout: 60_000 }).toMatchObject({ topics: [{ shortName: 'old' }] });
  await expect.poll(() => layouts.error).toMatchObject({ code: 'TOPIC_NOT_FOUND' });
});

test('after a key was rewritten 100,000 times and compacted, the newest three are a full page', async () => {
  const topic = await createTopic(namespace, 'plain');
  await witness.produce({ topic, messages: ['a', 'b'].map((key) => ({ key, value: key })) });
  await witness.generate({ topic, count: 100_000, keys: 1, compression: 'ZSTD' });
  await rest('PUT', `${routeOf(topic)}/compaction`);
  await expect
    .poll(() => rest('GET', `${routeOf(topic)}/compaction`), { timeout: 90_000 })
    .toMatchObject({ status: 'SUCCESS' });
  const { rows } = await api.call('messages.page', { connection, topic, direction: 'older', from: 'latest', limit: 3 });
  expect(valuesOf(rows).map((value) => JSON.parse(value!).seq)).toEqual([99_999, 99_998, 99_997]);
});
