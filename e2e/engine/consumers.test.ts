import { afterAll, expect, test } from 'vitest';
import type { Plan } from '../../shared/model/change.ts';
import type { ResetPreview } from '../../shared/model/consumers.ts';
import type { Cursor } from '../../shared/model/message.ts';
import { freshNamespace, rest } from '../servers/pulsar.ts';
import { builtCli, sharedPulsarFlags } from '../support/cli.ts';
import { connection, numbered, read, scratchFolder, testEngine, valuesOf } from '../support/engine.ts';
import { createTopic, reshape, routeOf } from '../support/pulsar-topics.ts';
import { startWitness } from '../witnesses/pulsar.ts';

const [api, witness, namespace, start] = await Promise.all([
  testEngine({ readOnly: false }),
  startWitness(),
  freshNamespace(),
  builtCli(scratchFolder()),
]);
afterAll(() => witness.close());

const PATIENTLY = { timeout: 30_000 };
const weir = (...args: string[]) => start([...sharedPulsarFlags(), '--json', ...args]).ended;
const values = (first: number, count: number) => numbered(first, count).map(({ value }) => value);

function subscribe(topic: string, name: string) {
  return rest('PUT', `${routeOf(topic)}/subscriptions/${name}?type=STREAM`);
}

async function list(topic: string) {
  const [step] = await Array.fromAsync(api.stream('consumers.list', { connection, topic }));
  return Object.fromEntries(step!.subscriptions.map((one) => [one.name, one]));
}

async function apply(plan: Plan) {
  return (await Array.fromAsync(api.stream('plan.apply', { planId: plan.id }))).at(-1)!.job;
}

async function after(topic: string, from: Cursor) {
  return valuesOf((await api.call('messages.page', { connection, topic, from, direction: 'newer', limit: 100 })).rows);
}

test('a split shows which parent a segment waits for, and which segments a subscription is missing from', async () => {
  const topic = await createTopic(namespace, 'scalable');
  await subscribe(topic, 'audit');
  await witness.produce({ topic, messages: numbered(0, 10) });
  await witness.take({ topic, subscription: 'audit', count: 3, name: 'pod-1', stay: true });
  await witness.take({ topic, subscription: 'away', shared: true, count: 10 });
  await reshape(topic, 'split/0');
  await witness.produce({ topic, messages: numbered(10, 11) });
  await expect.poll(async () => (await list(topic)).audit?.backlog).toBe(18);
  const { audit, away } = await list(topic);
  expect(audit).toMatchObject({
    type: 'STREAM',
    members: [{ name: 'pod-1', address: expect.stringMatching(/^127\.0\.0\.1:\d+$/), parts: ['0'] }],
    parts: [{ id: '0', backlog: 7, waitingFor: [] }, { waitingFor: ['0'] }, { waitingFor: ['0'] }],
  });
  expect(away).toMatchObject({ caughtUp: false, parts: [{ backlog: 0 }, { backlog: null }, { backlog: null }] });
  await witness.leave();

  const { cursor, approximate } = await api.call('consumers.position', { connection, topic, subscription: 'audit' });
  expect(approximate).toBeNull();
  const next = await witness.take({ topic, subscription: 'audit', count: 18 });
  expect(new Set(await after(topic, cursor))).toEqual(new Set(next));
});

test('a batch of a hundred is one entry of backlog, and the history of a backlog outlives its stream', async () => {
  const topic = await createTopic(namespace, 'plain');
  await witness.produce({ topic, messages: numbered(0, 100), batching: { maxMessages: 100 } });
  await witness.take({ topic, subscription: 'a/b c', count: 0 });
  expect((await weir('consumers', topic)).lines()).toMatchObject([
    { name: 'a/b c', backlog: 1, unit: 'entries', caughtUp: false, parts: [{ id: '0', backlog: 1, waitingFor: [] }] },
  ]);
  for (const samples of [1, 2]) {
    for await (const event of api.stream('consumers.watch', { connection, topic })) {
      expect('current' in event && event.current.history['a/b c']).toHaveLength(samples);
      break;
    }
  }
});

test('a subscription that has read the last record of a transactional topic is caught up', async () => {
  const topic = await createTopic(namespace, 'plain');
  await witness.produce({ topic, messages: numbered(0, 2), transaction: 'commit' });
  await witness.take({ topic, subscription: 'billing', count: 2 });
  await witness.produce({ topic, messages: numbered(2, 1), transaction: 'abort' });
  await expect.poll(async () => (await list(topic)).billing).toMatchObject({ backlog: 0, caughtUp: true });
});

test.each(['scalable', 'partitioned'] as const)(
  'a reset on a %s topic is previewed, verified and can be undone',
  async (kind) => {
    const topic = await createTopic(namespace, kind);
    const subscription = 'billing';
    if (kind === 'scalable') await subscribe(topic, subscription);
    await witness.produce({ topic, messages: numbered(0, 11) });
    if (kind === 'scalable') await reshape(topic, 'split/0');
    await witness.take({ topic, subscription, count: 11 });
    await witness.produce({ topic, messages: numbered(11, 11) });
    const input = { connection, topic, subscription };
    const total = (plan: Plan<ResetPreview>) =>
      (['skipped', 'readAgain'] as const).map((field) =>
        plan.detail.parts.reduce((sum, part) => sum + part[field]!, 0),
      );

    const forward = await api.call('consumers.reset', { ...input, to: 'latest' });
    expect([total(forward), (await list(topic)).billing?.backlog]).toEqual([[11, 0], 11]);
    expect(await apply(forward)).toMatchObject({ state: 'done', result: { verified: true, backlog: 0 } });
    expect(await apply(await api.call('consumers.restore', input))).toMatchObject({
      state: 'done',
      result: { backlog: 11 },
    });
    expect(new Set(await witness.take({ topic, subscription, count: 11 }))).toEqual(new Set(values(11, 11)));

    const back = await api.call('consumers.reset', { ...input, to: 'earliest' });
    expect(await apply(back)).toMatchObject({ state: 'done', result: { verified: true, backlog: 22 } });
    await expect(
      api.call('consumers.reset', { ...input, subscription: 'mistyped', to: 'latest' }),
    ).rejects.toMatchObject({ code: 'NOT_FOUND' });
  },
);

test('a reset lands on a message within a batch, or on a time given at UTC+05:30, and only with --yes', async () => {
  const topic = await createTopic(namespace, 'plain');
  const subscription = 'a/b';
  for (const first of [0, 3])
    await witness.produce({ topic, messages: numbered(first, 3), batching: { maxMessages: 3 } });
  await witness.take({ topic, subscription, count: 6 });
  const messages = await read(api, topic);
  const reset = (to: string, ...flags: string[]) =>
    weir('consumers', 'reset', topic, subscription, '--to', to, ...flags);
  expect((await reset('earliest')).lines()).toMatchObject([{ type: 'plan', detail: { parts: [{ readAgain: 2 }] } }]);
  expect((await list(topic))[subscription]?.backlog).toBe(0);
  expect((await reset(messages[1]!.position, '--yes')).lines()[1]).toMatchObject({ type: 'result', verified: true });
  expect(await witness.take({ topic, subscription, count: 5 })).toEqual(values(1, 5));
  const inIndia = new Date(Date.parse(messages[3]!.publishedAt) + 330 * 60_000).toISOString().replace('Z', '+05:30');
  await apply(await api.call('consumers.reset', { connection, topic, subscription, to: inIndia }));
  expect(await witness.take({ topic, subscription, count: 3 })).toEqual(values(3, 3));
});

test('a skip passes over the one stuck message, alone in its entry or not', async () => {
  const topic = await createTopic(namespace, 'plain');
  const input = { connection, topic, subscription: 'stuck' };
  await witness.produce({ topic, messages: numbered(0, 3) });
  await witness.take({ ...input, shared: true, count: 3, except: ['v1'] });
  await witness.produce({ topic, messages: numbered(3, 3), batching: { maxMessages: 3 } });
  for (const value of ['v1', 'v3']) {
    const plan = await api.call('consumers.skip', input);
    expect(valuesOf([plan.detail.message])).toEqual([value]);
    expect((await apply(plan)).state).toBe('done');
  }
  expect(await witness.take({ ...input, shared: true, count: 2 })).toEqual(['v4', 'v5']);
});

test("Java's Checkpoint and MessageId show what lies after them, and Java resumes from one that Weir made", async () => {
  const topic = await createTopic(namespace, 'scalable');
  await witness.produce({ topic, messages: numbered(0, 6) });
  const { checkpoint, messageId } = await witness.resume({ topic, count: 4 });
  await reshape(topic, 'split/0');
  await witness.produce({
    topic,
    messages: values(6, 4).map((value) => ({ key: 'a', value })),
    batching: { maxMessages: 2 },
  });
  for (const [kind, text] of [
    ['Checkpoint', checkpoint],
    ['MessageId', Buffer.from(messageId!, 'hex').toString('base64')],
  ] as const) {
    const place = await api.call('checkpoint.read', { connection, topic, text });
    expect([place.kind, place.parts.map(({ backlog }) => backlog)]).toEqual([kind, [2, 2, 0]]);
    expect(await after(topic, place.cursor)).toEqual(values(4, 6));
  }
  const { hex } = await api.call('checkpoint.make', { connection, topic, at: (await read(api, topic))[8]!.position });
  expect((await witness.resume({ topic, from: hex, count: 2 })).texts).toEqual(values(8, 2));
  await expect(api.call('checkpoint.read', { connection, topic, text: 'c0ffee' })).rejects.toMatchObject({
    code: 'INVALID_INPUT',
  });
});

test('the command line lists, labels and aborts an open transaction, and prints heads', async () => {
  const topic = await createTopic(namespace, 'plain');
  const message = (value: string) => [{ key: 'k', value, properties: { trace: 't1' }, eventTime: 1000 }];
  for (const transaction of ['commit', 'abort', 'open'] as const)
    await witness.produce({ topic, messages: message(transaction), transaction });
  await witness.produce({ topic, messages: message('held'), compression: 'LZ4' });
  const [open] = (await weir('transactions', topic)).lines();
  expect(open).toMatchObject({
    id: expect.stringMatching(/^\d+:\d+$/),
    topic,
    part: '0',
    heldBack: 2,
    timeoutMs: 600_000,
  });
  const labelled = (await weir('read', topic, '--uncommitted')).lines();
  expect(labelled.map(({ state }) => state)).toEqual(['committed', 'aborted', 'open', 'held']);
  expect(labelled[3]).toMatchObject({
    key: { text: 'k' },
    value: { text: 'held' },
    headers: [['trace', { text: 't1' }]],
    eventAt: '1970-01-01T00:00:01.000Z',
  });
  expect(valuesOf(await read(api, topic, { uncommitted: true, last: 2 }))).toEqual(['open', 'held']);
  expect((await weir('transactions', 'abort', topic, String(open!.id), '--yes')).status).toBe(0);
  await expect.poll(async () => valuesOf(await read(api, topic)), PATIENTLY).toEqual(['commit', 'held']);

  expect((await weir('heads', topic)).lines()).toMatchObject([
    { value: { text: 'held' }, deleted: false, versions: 2 },
  ]);
  expect((await weir('key', 'messages', topic, 'k', '--limit', '1')).lines()).toMatchObject([
    { value: { text: 'held' } },
  ]);
  const missing = await weir('key', 'get', topic, 'nobody');
  expect([missing.status, missing.notices()[0]?.error?.code]).toEqual([1, 'HEAD_NOT_FOUND']);
  await expect(witness.endTransactions('commit')).rejects.toThrow(/Transaction/);
});

test('a scalable topic tells since when a segment is held, and says what the broker hides', async () => {
  const topic = await createTopic(namespace, 'scalable');
  await witness.produce({ topic, messages: numbered(0, 1), transaction: 'open' });
  const sample = async () => {
    for await (const event of api.stream('transactions.watch', { connection, topic }))
      if ('current' in event) return event.current;
    return undefined;
  };
  const [first, second] = [await sample(), await sample()];
  expect(first).toMatchObject({
    open: [{ id: null, part: '0', heldBack: 1 }],
    hidden: expect.arrayContaining([expect.stringContaining('does not reveal')]),
  });
  expect(second!.open[0]!.seenSince).toBe(first!.open[0]!.seenSince);
  await expect(read(api, topic, { uncommitted: true })).rejects.toMatchObject({ code: 'UNSUPPORTED' });
  await witness.endTransactions('commit');
  await expect
    .poll(() => read(api, topic), PATIENTLY)
    .toMatchObject([{ state: 'committed', transactionId: expect.any(String) }]);
});

test.each(['plain', 'scalable'] as const)(
  'every view and move reaches exactly the %s topic with an awkward name',
  async (kind) => {
    for (const name of ['a:b', 'a+b', 'a%20b']) {
      const topic = await createTopic(namespace, kind, { name: `${kind}-${name}` });
      const input = { connection, topic, subscription: 'billing' };
      await witness.produce({ topic, messages: [{ key: 'k', value: name }] });
      await witness.take({ ...input, count: 0 });
      expect(valuesOf([await api.call('key.get', { connection, topic, key: 'k' })])).toEqual([name]);
      const skipped = await apply(await api.call('consumers.reset', { ...input, to: 'latest' }));
      const restored = await apply(await api.call('consumers.restore', input));
      expect([name, skipped, restored]).toMatchObject([
        name,
        { failure: null, result: { backlog: 0 } },
        { failure: null, result: { backlog: 1 } },
      ]);
    }
  },
);
