import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import * as fc from 'fast-check';
import { afterAll, expect, test } from 'vitest';
import type { InputOf } from '../../shared/contract/api.ts';
import type { Head } from '../../shared/model/keys.ts';
import { brokerInventory, freshNamespace, rest } from '../servers/pulsar.ts';
import { connection, gather, read, scratchFolder, testEngine, textOf, valuesOf } from '../support/engine.ts';
import { createTopic, reshape, routeOf, startNewLedgers } from '../support/pulsar-topics.ts';
import { startWitness } from '../witnesses/pulsar.ts';

const [api, witness, namespace] = await Promise.all([testEngine(), startWitness(), freshNamespace()]);
const folder = scratchFolder();
afterAll(() => witness.close());

type Pair = [key: string, value: string | null];
const PATIENTLY = { timeout: 30_000 };

function write(topic: string, pairs: Pair[], options = {}) {
  return witness.produce({ topic, messages: pairs.map(([key, value]) => ({ key, value })), ...options });
}

async function heads(topic: string, input: Partial<InputOf<'heads.read'>> = {}) {
  const updates = await Array.fromAsync(
    api.stream('heads.read', { connection, topic, query: { show: 'all' }, ...input }),
  );
  return { heads: updates.flatMap((update) => update.heads), status: updates.at(-1)!.status };
}

function summary({ key, value, deleted, versions }: Head) {
  return `${textOf(key)}=${deleted ? 'deleted' : textOf(value)} x${versions}`;
}

async function history(topic: string, key: string, limit?: number) {
  const updates = await Array.fromAsync(api.stream('key.messages', { connection, topic, key, limit }));
  return { messages: updates.flatMap(({ messages }) => messages), last: updates.at(-1)! };
}

test('heads agree with a simple model over random writes, deletes, splits and merges', async () => {
  const pair = fc.tuple(fc.integer({ min: 0, max: 14 }), fc.constantFrom('put', 'put', 'put', 'null', 'empty'));
  const round = fc.record({
    pairs: fc.array(pair, { minLength: 5, maxLength: 25 }),
    batch: fc.integer({ min: 0, max: 6 }),
    merges: fc.boolean(),
    at: fc.nat(),
  });
  const property = fc.asyncProperty(fc.array(round, { minLength: 4, maxLength: 6 }), async (rounds) => {
    const topic = await createTopic(namespace, 'scalable');
    const model = new Map<string, { value: string | null; versions: number }>();
    let seq = 0;
    for (const { pairs, batch, merges, at } of rounds) {
      const messages = pairs.map(([key, kind]): Pair => [
        `k${key}`,
        kind === 'put' ? `v${seq++}` : kind === 'empty' ? '' : null,
      ]);
      await write(topic, messages, { batching: batch > 0 && { maxMessages: batch } });
      for (const [key, value] of messages)
        model.set(key, { value: value || null, versions: (model.get(key)?.versions ?? 0) + 1 });
      const { parts } = await api.call('layout.get', { connection, topic });
      const active = parts
        .filter(({ state }) => state === 'active')
        .sort((one, other) => one.hashStart! - other.hashStart!);
      const [chosen, next] = active.slice(at % active.length);
      await reshape(topic, merges && next ? `merge/${chosen!.id}/${next.id}` : `split/${chosen!.id}`);
    }
    const expected = [...model].sort(([one], [other]) => (one < other ? -1 : 1));
    expect((await heads(topic)).heads.map(summary)).toEqual(
      expected.map(([key, { value, versions }]) => `${key}=${value ?? 'deleted'} x${versions}`),
    );
    for (const [key, { value }] of expected.slice(0, 5)) {
      const found = await api.call('key.get', { connection, topic, key }).then(
        (head) => textOf(head.value),
        (error: { code: string }) => error.code,
      );
      expect(found).toBe(value ?? 'HEAD_NOT_FOUND');
    }
  });
  await fc.assert(property, { seed: 6, numRuns: 4, endOnFailure: true });
});

test('one key is read from its lineage alone, and a missing head says whether it was deleted', async () => {
  const own = await freshNamespace();
  const topic = await createTopic(own, 'scalable');
  await write(topic, [
    ['a', '1'],
    ['key', '1'],
    ['hello', '1'],
  ]);
  await reshape(topic, 'split/0');
  await write(topic, [
    ['a', '2'],
    ['key', null],
  ]);
  const before = await brokerInventory(own);

  const { messages, last } = await history(topic, 'a');
  expect([valuesOf(messages), last.lineage]).toEqual([
    ['2', '1'],
    ['0', '1'],
  ]);
  const newest = (await history(topic, 'a', 1)).last.progress.parts;
  expect(newest.filter(({ scanned }) => scanned > 0).map(({ part }) => part)).toEqual(['1']);
  await expect(api.call('key.get', { connection, topic, key: 'key' })).rejects.toMatchObject({
    code: 'HEAD_NOT_FOUND',
    message: expect.stringContaining('was deleted'),
  });
  await expect(api.call('key.get', { connection, topic, key: 'nobody' })).rejects.toMatchObject({
    code: 'HEAD_NOT_FOUND',
    message: expect.stringContaining('not in the retained data'),
  });

  expect((await heads(topic, { query: { show: 'resurrecting' } })).heads.map(summary)).toEqual(['key=deleted x2']);
  expect((await heads(topic, { at: messages[1]!.position })).heads.map(summary)).toEqual(['a=1 x1']);
  const between = new Date(Date.parse(messages[0]!.publishedAt) - 1).toISOString();
  expect((await heads(topic, { at: between })).heads.map(summary)).toEqual(['a=1 x1', 'hello=1 x1', 'key=1 x1']);
  await expect.poll(() => brokerInventory(own)).toEqual(before);
});

test('heads survive a migration, and keep empty, binary and absent keys apart', async () => {
  const classic = await createTopic(namespace, 'partitioned');
  const binary = Uint8Array.of(0xff, 0, 0xfe);
  await write(classic, [
    ['a', '1'],
    ['b', '1'],
    ['c', '1'],
  ]);
  await witness.produce({
    topic: classic,
    messages: [{ key: binary, value: 'binary' }, { key: '', value: 'empty' }, { value: 'keyless' }],
  });
  const topic = classic.replace('persistent://', 'topic://');
  await rest('POST', `${routeOf(topic)}/migrate?force=true`);
  await write(topic, [
    ['a', '2'],
    ['b', null],
  ]);
  const { heads: found, status } = await heads(topic);
  expect(found.map(summary)).toEqual(['=empty x1', 'a=2 x2', 'b=deleted x2', 'c=1 x1', 'undefined=binary x1']);
  expect(status.caveats).toEqual(['Left out: 1 message without a key.']);
  expect(textOf((await api.call('key.get', { connection, topic, key: { base64: '/wD+' } })).value)).toBe('binary');
});

test('keys that only the compacted copy still has are heads, under those that the log has', async () => {
  const own = await freshNamespace();
  const settings = `/admin/v2/namespaces/${own}`;
  await rest('POST', `${settings}/retention`, { retentionTimeInMinutes: 0, retentionSizeInMB: 0 });
  const topics = [await createTopic(own, 'plain'), await createTopic(own, 'scalable')];
  for (const topic of topics) {
    await witness.generate({ topic, count: 3000, keys: 1 });
    await write(
      topic,
      [
        ['a', '1'],
        ['b', '1'],
        ['c', '1'],
        ['a', '2'],
        ['c', null],
        ['d', '1'],
      ],
      { batching: { maxMessages: 2 } },
    );
  }
  await rest('PUT', `${settings}/compactionThreshold`, 1);
  type Stats = { subscriptions: Record<string, { msgBacklog: number }> };
  for (const topic of topics) {
    await expect
      .poll(async () => (await rest<Stats>('GET', `${routeOf(topic)}/stats`)).subscriptions.__compaction?.msgBacklog, {
        timeout: 90_000,
      })
      .toBe(0);
  }
  await rest('DELETE', `${settings}/compactionThreshold`);
  for (const topic of topics) {
    // The broker trims a ledger when it next loads the topic after closing that ledger.
    await expect
      .poll(() => startNewLedgers(own).then(() => read(api, topic, { limit: 1 })), { ...PATIENTLY, interval: 1000 })
      .toEqual([]);
    const live = async () => (await heads(topic, { query: {} })).heads.map(summary).map((text) => text.slice(0, 6));
    expect(await live()).toEqual(['a=2 x1', 'b=1 x1', 'd=1 x1', 'k0={"s']);
    await write(topic, [
      ['a', '3'],
      ['b', null],
    ]);
    expect(await live()).toEqual(['a=3 x2', 'd=1 x1', 'k0={"s']);
    expect(textOf((await api.call('key.get', { connection, topic, key: 'd' })).value)).toBe('1');
    expect(valuesOf((await history(topic, 'a')).messages)).toEqual(['3', '2']);
  }
}, 180_000);

test('only committed messages become heads', async () => {
  for (const kind of ['plain', 'scalable'] as const) {
    const topic = await createTopic(namespace, kind);
    for (const transaction of ['commit', 'abort', 'open'] as const)
      await write(topic, [['a', transaction]], { transaction });
    await expect.poll(async () => (await heads(topic)).heads.map(summary), PATIENTLY).toEqual(['a=commit x1']);
    await witness.endTransactions('abort');
  }
});

test('a head that does not fit its schema comes raw, with its version and the reason', async () => {
  const topic = await createTopic(namespace, 'scalable');
  await write(topic, [['a', 'abc']], { schema: { type: 'INT32' } });
  const head = await api.call('key.get', { connection, topic, key: 'a' });
  expect(head).toMatchObject({ value: { text: 'abc' }, schemaVersion: '0', decodeError: expect.any(String) });
  expect(head.decodedValue).toBeUndefined();
});

test('more keys than memory holds are each counted once', async () => {
  const topic = await createTopic(namespace, 'plain');
  await witness.generate({ topic, count: 260_000, keys: 250_000, compression: 'ZSTD' });
  const { heads: rewritten, status } = await heads(topic, {
    query: { contains: 'k9999', sort: 'versions', descending: true },
  });
  expect(status.keys).toBe(250_000);
  expect(rewritten.map(({ versions }) => versions)).toEqual([2, ...Array.from({ length: 10 }, () => 1)]);
  expect(textOf(rewritten[0]!.value)).toContain('"seq":259999');
});

test('an open table follows the topic through a split, and is filtered, sorted and exported', async () => {
  const topic = await createTopic(namespace, 'scalable');
  await write(topic, [
    ['a', 'Red'],
    ['b', '=green'],
    ['b', '=blue'],
  ]);
  await using watch = gather((signal) => api.stream('heads.watch', { connection, topic, follow: true }, signal));
  await expect.poll(() => watch.items.at(-1)?.state, PATIENTLY).toBe('following');
  const { tableId } = watch.items[0]!;
  const rows = async (query = {}) =>
    (await api.call('heads.rows', { tableId, query, start: 0, count: 10 })).rows.map(summary);
  expect(await rows({ contains: 'red' })).toEqual(['a=Red x1']);
  await reshape(topic, 'split/0');
  await write(topic, [
    ['a', null],
    ['c', '1'],
  ]);
  await expect.poll(() => rows({ sort: 'versions' }), PATIENTLY).toEqual(['c=1 x1', 'b==blue x2']);
  expect(await rows({ show: 'resurrecting' })).toEqual(['a=deleted x2']);
  const file = join(folder, 'heads.csv');
  await Array.fromAsync(
    api.stream('heads.export', { tableId, query: {}, file: api.grantFile(file, 'write'), format: 'csv' }),
  );
  expect((await readFile(file, 'utf8')).split('\r\n')[1]).toMatch(/"b","text","'=blue".*"false","2","false"$/);
});

test('the busiest keys are counted for the topic and for each segment', async () => {
  const topic = await createTopic(namespace, 'scalable', { parts: 2 });
  await write(topic, [['hello', 'old']]);
  await write(topic, [
    ['a', '1'],
    ['key', '1'],
    ['a', '2'],
    ['a', null],
  ]);
  const load = await api.call('keys.load', { connection, topic, last: 4 });
  expect(load).toMatchObject({ messages: 4, distinctKeys: 2, tombstones: 1 });
  expect(load.parts.map(({ id, busiest }) => [id, busiest])).toEqual([
    ['0', [{ key: { text: 'a' }, messages: 3 }]],
    ['1', [{ key: { text: 'key' }, messages: 1 }]],
  ]);
});

test('a lookup stops early in the partitions that lack the key too', async () => {
  const topic = await createTopic(namespace, 'partitioned');
  await witness.generate({ topic, count: 60_000, keys: 30, compression: 'ZSTD' });
  await write(topic, [['recent', '1']]);
  const { messages, last } = await history(topic, 'recent', 1);
  expect(valuesOf(messages)).toEqual(['1']);
  expect(last.progress.scanned).toBeLessThan(20_000);
});
