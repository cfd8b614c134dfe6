import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { deflateRawSync } from 'node:zlib';
import { afterAll, describe, expect, test } from 'vitest';
import { freePort } from '../../electron/sandbox/ports.ts';
import { isComplete } from '../../shared/model/coverage.ts';
import { freshNamespace, rest } from '../servers/pulsar.ts';
import { builtCli, sharedPulsarFlags } from '../support/cli.ts';
import { holesOf, readCovered } from '../support/coverage.ts';
import { connection, gather, numbered, read, scratchFolder, testEngine, valuesOf } from '../support/engine.ts';
import {
  breakLoading,
  createTopic,
  recreateTopic,
  removeAll,
  reshape,
  routeOf,
  startNewLedgers,
} from '../support/pulsar-topics.ts';
import { startWitness } from '../witnesses/pulsar.ts';

const witness = await startWitness();
afterAll(() => witness.close());
const api = await testEngine();
/** The cap keeps what it fetches ahead small. */
const slow = await testEngine({ maxMessagesPerSecond: 4000 });
const withoutAdmin = await testEngine({ adminUrl: `http://127.0.0.1:${await freePort()}` });
const folder = scratchFolder();
const start = await builtCli(scratchFolder());
const started = (...args: string[]) => start([...sharedPulsarFlags(), '--json', ...args]);
const weir = (...args: string[]) => started(...args).ended;
const namespace = await freshNamespace();

async function filled(kind: 'plain' | 'scalable', count: number): Promise<string> {
  const topic = await createTopic(await freshNamespace(), kind);
  await witness.generate({ topic, count, batching: { maxMessages: 50 } });
  return topic;
}

test('a segment that a dispatch rate keeps silent is read to its end, with no metrics to ask', async () => {
  const own = await freshNamespace();
  const topic = await createTopic(own, 'scalable');
  expect(await read(withoutAdmin, topic)).toEqual([]);
  await witness.generate({ topic, count: 1500, batching: { maxMessages: 100 } });
  const rate = { dispatchThrottlingRateInMsg: 100, dispatchThrottlingRateInByte: -1, ratePeriodInSecond: 1 };
  await rest('POST', `/admin/v2/namespaces/${own}/dispatchRate`, rate);
  const { messages, coverage } = await readCovered(withoutAdmin, topic);
  expect([messages.length, isComplete(coverage)]).toEqual([1500, true]);
});

describe.each(['plain', 'scalable'] as const)('on a %s topic', (kind) => {
  test('a read whose cursor the broker moves still gets every message', async () => {
    const topic = await filled(kind, 6000);
    const clearBacklogs = () =>
      rest('POST', `/admin/v2/namespaces/${topic.split('/').slice(2, 4).join('/')}/clearBacklog`);
    const { messages, coverage } = await readCovered(slow, topic, {}, clearBacklogs);
    expect([messages.length, isComplete(coverage)]).toEqual([6000, true]);
  });

  test.each([
    ['its messages are removed', (topic: string) => removeAll(topic)],
    ['it is made again', (topic: string) => recreateTopic(topic, kind)],
  ])('a slow read names the hole when %s', async (_, overtake) => {
    const topic = await filled(kind, 20_000);
    const { messages, coverage } = await readCovered(slow, topic, {}, async () => {
      await overtake(topic);
      await witness.produce({ topic, messages: numbered(0, 3) });
    });
    expect(messages.length).toBeLessThan(20_000);
    const [ledger, entry] = messages.at(-1)!.position.split('/')[1]!.split(':');
    expect(coverage.holes).toMatchObject([{ reason: 'removed', from: `${ledger}:${Number(entry) + 1}:0` }]);
  });

  test('a read that is resumed after its messages went names the hole, with status 4', async () => {
    const topic = await filled(kind, 20_000);
    const first = started('--max-rate', '1000', 'read', topic);
    await expect.poll(() => first.stdout).not.toBe('');
    first.child.kill('SIGINT');
    const { resume } = (await first.ended).notices().at(-1)!.warning!;
    await removeAll(topic);
    const second = await weir('read', topic, '--resume', String(resume));
    expect([second.status, second.lines().length, holesOf(second)]).toMatchObject([4, 0, [{ reason: 'removed' }]]);
  });

  test('a message that is stamped early does not hide those before it', async () => {
    const topic = await createTopic(namespace, kind);
    const from = new Date().toISOString();
    await witness.produce({
      topic,
      messages: [...numbered(0, 100), { value: 'replicated', publishTime: Date.now() - 1_200_000 }],
    });
    const { messages, coverage } = await readCovered(api, topic, { from });
    expect([messages.length, isComplete(coverage)]).toEqual([100, true]);
    const page = await api.call('messages.page', { connection, topic, from, direction: 'newer', limit: 5 });
    expect(valuesOf(page.rows)).toEqual(['v0', 'v1', 'v2', 'v3', 'v4']);
    expect(valuesOf(await read(api, topic, { to: '10m' }))).toEqual(['replicated']);
  });

  test('a read says what an open transaction holds back, and nothing of one that has ended', async () => {
    const topic = await createTopic(namespace, kind);
    await witness.produce({ topic, messages: numbered(0, 2), transaction: 'commit' });
    await witness.produce({ topic, messages: numbered(2, 2), transaction: 'abort' });
    await expect.poll(() => weir('read', topic)).toMatchObject({ status: 0, stderr: '' });
    await witness.produce({ topic, messages: numbered(4, 1), transaction: 'open' });
    await witness.produce({ topic, messages: numbered(5, 2) });
    const held = await weir('read', topic, '--from', '2026-01-01');
    expect([held.status, held.lines().length]).toEqual([0, 2]);
    expect(holesOf(held)).toMatchObject([{ reason: 'held', amount: { count: 3, unit: 'entries' } }]);
    expect(held.stderr.includes('--uncommitted')).toBe(kind === 'plain');
    expect(holesOf(await weir('heads', topic))).toMatchObject([{ reason: 'held' }]);
    const { messages, coverage } = await readCovered(withoutAdmin, topic);
    expect([messages.length, coverage.holes]).toMatchObject([2, [{ reason: 'held' }]]);
    await witness.endTransactions('abort');
  });

  test('a suspended tail says what was removed while it was away', async () => {
    const topic = await filled(kind, 10);
    const { start: from } = await api.call('messages.page', {
      connection,
      topic,
      from: 'latest',
      direction: 'older',
      limit: 1,
    });
    await witness.produce({ topic, messages: numbered(0, 5) });
    await removeAll(topic);
    await using tail = gather((signal) => api.stream('messages.tail', { connection, topic, from }, signal));
    await expect.poll(() => tail.error ?? tail.items.at(-1)?.coverage.holes).toMatchObject([{ reason: 'removed' }]);
  });
});

test('a follower waits for what a transaction holds in a segment that has been split meanwhile', async () => {
  const topic = await createTopic(namespace, 'scalable');
  const send = (value: string, transaction?: 'open') =>
    witness.produce({ topic, messages: [{ key: 'k', value }], transaction });
  const follow = () => gather((signal) => api.stream('messages.tail', { connection, topic }, signal));
  await using early = follow();
  await expect.poll(() => early.items.length).toBeGreaterThan(0);
  await send('in the transaction', 'open');
  await send('behind it');
  await reshape(topic, 'split/0');
  await using late = follow();
  for (const tail of [early, late]) {
    await expect.poll(() => tail.items.at(-1)?.coverage.holes, { timeout: 60_000 }).toMatchObject([{ reason: 'held' }]);
  }
  await send('after');
  await witness.endTransactions('commit');
  for (const tail of [early, late]) {
    await expect
      .poll(() => valuesOf(tail.items.flatMap(({ rows }) => rows)))
      .toEqual(['in the transaction', 'behind it', 'after']);
    expect(tail.items.at(-1)!.coverage.holes).toEqual([]);
  }
});

test('a tail that was paused on an empty topic does not pass over what came and went', async () => {
  const topic = await createTopic(await freshNamespace(), 'plain');
  const page = await api.call('messages.page', { connection, topic, from: 'latest', direction: 'older', limit: 1 });
  await witness.produce({ topic, messages: numbered(0, 2) });
  await removeAll(topic);
  await using tail = gather((signal) => api.stream('messages.tail', { connection, topic, from: page.start }, signal));
  await expect.poll(() => tail.items.at(-1)?.coverage.holes).toMatchObject([{ reason: 'removed' }]);
});

test('a segment that holds only an aborted transaction has no heads', async () => {
  const topic = await createTopic(namespace, 'scalable');
  await witness.produce({ topic, messages: numbered(0, 2), transaction: 'abort' });
  await expect.poll(() => weir('heads', topic)).toMatchObject({ status: 0, stdout: '', stderr: '' });
});

test('a range that ends in the past says that held messages may belong to it', async () => {
  const topic = await createTopic(namespace, 'plain');
  const stamped = (minutesAgo: number) => [{ value: `${minutesAgo}`, publishTime: Date.now() - minutesAgo * 60_000 }];
  await witness.produce({ topic, messages: [...stamped(120), ...stamped(0)] });
  await witness.produce({ topic, messages: numbered(0, 1), transaction: 'open' });
  await witness.produce({ topic, messages: stamped(117) });
  const { messages, coverage } = await readCovered(api, topic, { to: '1h', exact: true });
  await witness.endTransactions('abort');
  expect([valuesOf(messages), coverage.holes]).toMatchObject([['120'], [{ reason: 'held' }]]);
});

test('a partition that cannot be loaded costs a read only itself, after the wait that was asked for', async () => {
  const own = await freshNamespace();
  const topic = await createTopic(own, 'partitioned');
  await witness.produce({ topic, messages: numbered(0, 30) });
  const all = await read(api, topic);
  const others = all.filter(({ part }) => part !== '1');
  await using broken = await breakLoading(own, () => rest('PUT', `${routeOf(topic)}-partition-1/unload`));
  const [partial, positioned] = await Promise.all([
    weir('read', topic, '--wait', '2s'),
    weir('read', topic, '--wait', '2s', '--from', others.at(-1)!.position),
  ]);
  expect([partial.status, partial.lines().length, holesOf(partial)]).toMatchObject([4, others.length, [{ part: '1' }]]);
  expect(partial.stderr).toContain('for up to 2 s');
  // No token could say where that partition's share of the range begins.
  expect([positioned.status, positioned.stderr.includes('"resume"')]).toEqual([4, false]);
  await broken[Symbol.asyncDispose]();
  const resumed = await weir('read', topic, '--resume', String(partial.notices().at(-1)!.warning!.resume));
  expect([resumed.status, resumed.lines().length]).toEqual([0, all.length - others.length]);
});

test('on a large log a range of time says what it assumed, and --exact reads that too', async () => {
  const topic = await createTopic(namespace, 'plain');
  const early = Date.now() - 3_600_000;
  await witness.generate({ topic, count: 300_000, compression: 'ZSTD', batching: { maxMessages: 400 } });
  await witness.produce({ topic, messages: [{ value: 'replicated', publishTime: early }] });
  await startNewLedgers(namespace);
  await witness.generate({ topic, count: 400, batching: { maxMessages: 400 } });
  const to = new Date(early + 60_000).toISOString();
  const quick = await weir('read', topic, '--to', to);
  expect([quick.status, quick.stdout, holesOf(quick)]).toMatchObject([0, '', [{ reason: 'assumed' }]]);
  expect(quick.stderr).toContain('--exact');
  const exact = await weir('read', topic, '--to', to, '--exact');
  expect([exact.status, exact.lines(), exact.stderr]).toMatchObject([0, [{ value: { text: 'replicated' } }], '']);
});

test('a resume token of the first release still continues its read', async () => {
  const topic = await filled('plain', 100);
  const offsets = (await read(api, topic)).map(({ position }) => position.split('/')[1]);
  const lanes = [[topic, '0', offsets[60], offsets[90]]];
  const resume = `r${deflateRawSync(JSON.stringify({ lanes })).toString('base64url')}`;
  const { messages, coverage } = await readCovered(api, topic, { resume });
  expect([messages.length, isComplete(coverage)]).toEqual([30, true]);
});

test('an export that no longer finds what its search did gives both counts, and keeps the earlier file', async () => {
  const topic = await createTopic(await freshNamespace(), 'plain');
  await witness.produce({ topic, messages: numbered(0, 40) });
  const { searchId } = await api.call('search.open', { connection, search: { topics: [topic] } });
  await Array.fromAsync(api.stream('search.run', { searchId }));
  const file = join(folder, 'found.jsonl');
  const exported = async () =>
    (
      await Array.fromAsync(
        api.stream('search.export', { searchId, file: api.grantFile(file, 'write'), format: 'jsonl' }),
      )
    ).at(-1)!;
  writeFileSync(file, 'older');
  expect(await exported()).toEqual({
    written: 40,
    done: true,
    coverage: expect.objectContaining({ holes: [], finished: true }),
  });
  const earlier = readFileSync(file, 'utf8');
  await removeAll(topic);
  expect(await exported()).toMatchObject({
    written: 0,
    mismatch: { expected: 40, file: null },
    coverage: { holes: [{ reason: 'removed' }] },
  });
  expect([readdirSync(folder), readFileSync(file, 'utf8')]).toEqual([['found.jsonl'], earlier]);
});

test('an export after the decoding has changed goes beside the earlier file', async () => {
  const topic = await createTopic(namespace, 'plain');
  await witness.produce({ topic, messages: ['1234', '1235', '1236'].map((value) => ({ value })) });
  const search = { topics: [topic], criteria: { where: 'value != 825373492' } };
  const { searchId } = await api.call('search.open', { connection, search });
  expect((await Array.fromAsync(api.stream('search.run', { searchId }))).at(-1)!.matched).toBe(3);
  await api.call('decoding.set', { connection, topic, override: { value: { format: 'primitive', type: 'int32' } } });
  const file = join(folder, 'decoded.csv');
  writeFileSync(file, 'older');
  const { mismatch } = (
    await Array.fromAsync(api.stream('search.export', { searchId, file: api.grantFile(file, 'write'), format: 'csv' }))
  ).at(-1)!;
  expect([mismatch?.file, readFileSync(file, 'utf8')]).toEqual([join(folder, 'decoded-differs.csv'), 'older']);
  expect(readFileSync(mismatch!.file!, 'utf8').trimEnd().split('\r\n')).toHaveLength(3);
});
