// What can change on Pulsar between a preview and its apply. The other brokers' cases are beside their own tests.

import { afterAll, expect, onTestFinished, test } from 'vitest';
import type { Plan } from '../../shared/model/change.ts';
import { valueOf } from '../../shared/model/figure.ts';
import { freshNamespace, rest, sharedPulsar } from '../servers/pulsar.ts';
import { applied } from '../support/changes.ts';
import { connection, numbered, testEngine } from '../support/engine.ts';
import { createTopic, reshape, routeOf } from '../support/pulsar-topics.ts';
import { startWitness } from '../witnesses/pulsar.ts';
import { startRecordingProxy } from './recording-proxy.ts';

const [api, witness, namespace] = await Promise.all([
  testEngine({ readOnly: false }),
  startWitness(),
  freshNamespace(),
]);
afterAll(() => witness.close());

const subscription = 'billing';

async function subscribed(kind: 'plain' | 'partitioned' | 'scalable') {
  const topic = await createTopic(namespace, kind);
  const route = kind === 'scalable' ? `subscriptions/${subscription}?type=STREAM` : `subscription/${subscription}`;
  await rest('PUT', `${routeOf(topic)}/${route}`);
  return { connection, topic, subscription };
}

/** Gives the name of a connection whose admin requests go through a proxy with these faults. */
async function throughProxy(
  isRefused?: (path: string) => boolean,
  losesAnswer?: (request: string) => Promise<boolean>,
): Promise<string> {
  const proxy = await startRecordingProxy(sharedPulsar().adminUrl, isRefused, losesAnswer);
  onTestFinished(() => proxy.close());
  const name = `port ${new URL(proxy.url).port}`;
  const profile = { name, url: sharedPulsar().serviceUrl, adminUrl: proxy.url, readOnly: false };
  await api.call('connections.attach', { profile });
  return name;
}

async function expectStale(plan: Plan, condition: string): Promise<void> {
  await expect(applied(api, plan)).rejects.toMatchObject({
    code: 'PLAN_STALE',
    message: expect.stringContaining(condition),
  });
}

test.each(['plain', 'scalable'] as const)(
  'a reset on a %s topic counts the messages of batches, and skips none that came after its preview',
  async (kind) => {
    const input = await subscribed(kind);
    const { topic } = input;
    const batched = numbered(0, 60).map(({ value }) => ({ key: 'k', value }));
    await witness.produce({ topic, messages: batched, batching: { maxMessages: 10 } });
    const plan = await api.call('consumers.reset', { ...input, to: 'latest' });
    expect(plan.facts).toContainEqual(['Skipped', '60 messages']);
    expect(plan.detail).toMatchObject({ unit: 'entries', parts: [{ skipped: 6 }] });
    await witness.produce({ topic, messages: numbered(60, 25) });
    expect(await applied(api, plan)).toMatchObject({
      state: 'done',
      result: { verified: true, backlog: 25, messages: { skipped: { kind: 'known', value: 60 } } },
    });
    expect(await witness.take({ ...input, count: 25 })).toEqual(numbered(60, 25).map(({ value }) => value));
  },
);

test('a range too long to read has its messages estimated, and says so', async () => {
  const input = await subscribed('plain');
  await witness.generate({ topic: input.topic, count: 40_000, batching: { maxMessages: 100 } });
  const { facts, warnings, detail } = await api.call('consumers.reset', { ...input, to: 'latest' });
  expect(facts).toContainEqual(['Skipped', expect.stringMatching(/^about [\d,]+ messages$/)]);
  expect(warnings).toContainEqual(expect.stringContaining('took the rest to be alike'));
  expect(Math.abs(valueOf(detail.messages.skipped)! - 40_000)).toBeLessThan(10_000);
});

test('no plan carries over to a subscription that was deleted and made again', async () => {
  const input = await subscribed('plain');
  await witness.produce({ topic: input.topic, messages: numbered(0, 3) });
  const plans = [
    await api.call('consumers.reset', { ...input, to: 'latest' }),
    await api.call('consumers.skip', input),
    await api.call('subscription.delete', input),
  ];
  const route = `${routeOf(input.topic)}/subscription/${subscription}`;
  await rest('DELETE', route);
  await rest('PUT', route, { ledgerId: -1, entryId: -1 });
  for (const plan of plans) await expectStale(plan, 'set up anew');
  expect(await witness.take({ ...input, count: 3 })).toHaveLength(3);
});

test('a scalable subscription, which has no instance, is told from a new one of its name by its position', async () => {
  const input = await subscribed('scalable');
  await witness.produce({ topic: input.topic, messages: numbered(0, 3) });
  await applied(api, api.call('consumers.reset', { ...input, to: 'latest' }));
  const plans = [
    await api.call('consumers.reset', { ...input, to: 'latest' }),
    await api.call('subscription.delete', { ...input, force: true }),
  ];
  const route = `${routeOf(input.topic)}/subscriptions/${subscription}`;
  await rest('DELETE', route);
  await rest('PUT', `${route}?type=STREAM`);
  for (const plan of plans) await expectStale(plan, 'not moved');
  expect(await witness.take({ ...input, count: 3 })).toHaveLength(3);
});

test("a queue is not said to be protected by somebody else's subscription, which starts after its letters", async () => {
  const input = { connection, topic: await createTopic(namespace, 'plain'), subscription };
  await witness.produce({ topic: input.topic, messages: numbered(0, 3) });
  const plan = await api.call('queues.protect', input);
  await rest('PUT', `${routeOf(input.topic)}/subscription/${subscription}`);
  await expectStale(plan, 'has this name');
});

test('a deletion loses no more than its plan said, unless the plan said that more may come', async () => {
  const input = await subscribed('plain');
  const { topic } = input;
  const plans = [await api.call('subscription.delete', input), await api.call('topic.delete', { connection, topic })];
  const forced = await api.call('subscription.delete', { ...input, force: true });
  await witness.produce({ topic, messages: numbered(0, 2) });
  await expectStale(plans[0]!, 'no more than 0 entries');
  await expectStale(plans[1]!, 'No message');
  expect(forced.warnings).toContainEqual(expect.stringContaining('whatever is written'));
  expect(await applied(api, forced)).toMatchObject({
    note: expect.stringContaining('2 entries'),
    result: { backlog: 2 },
  });
});

test('a forced deletion disconnects nobody whom its plan did not name', async () => {
  onTestFinished(() => witness.leave());
  const input = await subscribed('plain');
  const plan = await api.call('topic.delete', { connection, topic: input.topic, force: true });
  await witness.take({ ...input, count: 0, stay: true });
  await expectStale(plan, 'No client');
});

test('a plan that named the partitions is stale once there are more', async () => {
  const topic = await createTopic(namespace, 'partitioned');
  const actions = ['topic.delete', 'topic.migrate', 'topic.compact'] as const;
  const plans = await Promise.all(actions.map((action) => api.call(action, { connection, topic })));
  await rest('POST', `${routeOf(topic)}/partitions`, 5);
  for (const plan of plans) await expectStale(plan, 'same partitions');
});

test('a split elsewhere makes stale what named new segments, a start, or the segments to cover', async () => {
  const topic = await createTopic(namespace, 'scalable', { parts: 3 });
  await witness.take({ topic, subscription: 'away', shared: true, count: 0 });
  await reshape(topic, 'split/0');
  const split = await api.call('layout.change', { connection, topic, edit: { kind: 'split', part: '1' } });
  const creation = await api.call('subscription.create', { connection, topic, subscription });
  const cover = await api.call('subscription.cover', { connection, topic, subscription: 'away' });
  await reshape(topic, 'split/2');
  await expectStale(split, 'ids of the new segments');
  await expectStale(creation, 'same segments');
  await expectStale(cover, 'same segments');
});

test('a reset that the broker refuses on one partition reports those that moved', async () => {
  const input = await subscribed('partitioned');
  await witness.produce({ topic: input.topic, messages: numbered(0, 30) });
  const refusing = await throughProxy((path) => /partition-2\/.*resetcursor/.test(path));
  const plan = await api.call('consumers.reset', { ...input, connection: refusing, to: 'latest' });
  const left = plan.detail.parts[2]!.before!;
  const job = await applied(api, plan);
  expect(job.results.map(({ outcome }) => outcome)).toEqual(['done', 'done', 'failed']);
  expect(job).toMatchObject({
    state: 'partial',
    result: { backlog: left, messages: { skipped: { value: 30 - left } } },
  });
  expect(await witness.take({ ...input, count: left })).toHaveLength(left);
});

test('a reset that is cancelled on its way reports the partitions that moved', async () => {
  const input = await subscribed('partitioned');
  await witness.produce({ topic: input.topic, messages: numbered(0, 30) });
  const cancelling = await throughProxy(undefined, async (request) => {
    if (!/partition-1\/.*resetcursor/.test(request)) return false;
    await api.call('jobs.control', { jobId: plan.id, request: 'cancel' });
    return true;
  });
  const plan = await api.call('consumers.reset', { ...input, connection: cancelling, to: 'latest' });
  const left = plan.detail.parts[2]!.before!;
  const job = await applied(api, plan);
  expect(job.results).toMatchObject([{ outcome: 'done' }, { outcome: 'done' }, { error: { code: 'CANCELLED' } }]);
  expect(job.result).toMatchObject({ backlog: left, messages: { skipped: { value: 30 - left } } });
  expect(await witness.take({ ...input, count: left })).toHaveLength(left);
});

test('a change whose answer is lost is not said to have been refused', async () => {
  const lossy = await throughProxy(undefined, async (request) => !request.startsWith('GET'));
  const input = { ...(await subscribed('plain')), connection: lossy };
  await witness.produce({ topic: input.topic, messages: numbered(0, 3) });
  const scalable = { connection: lossy, topic: await createTopic(namespace, 'scalable') };
  const expectDoubt = async (plan: Promise<Plan>): Promise<void> =>
    expect((await applied(api, plan)).failure).toMatchObject({
      code: 'PARTLY_DONE',
      message: expect.stringContaining('may have made the change'),
    });
  await expectDoubt(api.call('consumers.skip', input));
  expect(await witness.take({ ...input, count: 1 })).toEqual([numbered(1, 1)[0]!.value]);
  await expectDoubt(api.call('subscription.create', { ...input, subscription: 'new' }));
  await expectDoubt(api.call('subscription.delete', { ...input, subscription: 'new' }));
  await expectDoubt(api.call('topic.migrate', { connection: lossy, topic: await createTopic(namespace, 'plain') }));
  await expectDoubt(api.call('topic.create', { connection: lossy, topic: `${input.topic}-new`, kind: 'plain' }));
  await expectDoubt(api.call('layout.change', { ...scalable, edit: { kind: 'split', part: '0' } }));
  await expectDoubt(api.call('topic.delete', scalable));
});

test('a skip and a reset of "a+b" leave "a b" alone, before and after a migration', async () => {
  const [name, bystander] = ['a+b', 'a b'];
  const topic = await createTopic(namespace, 'plain');
  for (const each of [name, bystander]) await witness.take({ topic, subscription: each, count: 0 });
  await witness.produce({ topic, messages: numbered(0, 3) });
  const backlogs = async (): Promise<unknown> => {
    const stats = await rest<{ subscriptions: Record<string, { msgBacklog: number }> }>(
      'GET',
      `${routeOf(topic)}/stats`,
    );
    return [name, bystander].map((each) => stats.subscriptions[each]?.msgBacklog);
  };
  const input = { connection, topic, subscription: name };
  await applied(api, api.call('consumers.skip', input));
  expect(await backlogs()).toEqual([2, 3]);
  await applied(api, api.call('consumers.reset', { ...input, to: 'latest' }));
  expect(await backlogs()).toEqual([0, 3]);
  await applied(api, api.call('consumers.reset', { ...input, to: 'earliest' }));

  const { result } = await applied(api, api.call('topic.migrate', { connection, topic }));
  const migrated = { ...input, topic: String(result.topic) };
  await applied(api, api.call('consumers.reset', { ...migrated, to: 'latest' }));
  expect(await backlogs()).toEqual([0, 3]);
  await applied(api, api.call('consumers.restore', migrated));
  expect(await backlogs()).toEqual([3, 3]);
});

test("a scalable subscription whose name the topic's routes garble is reset, and no other is", async () => {
  const names = ['a/b', 'a;b', 'a{b}', 'a%20b'];
  const bystanders = ['a', 'a b'];
  const topic = await createTopic(namespace, 'scalable');
  for (const each of [...names, ...bystanders]) await witness.take({ topic, subscription: each, count: 0 });
  await witness.produce({ topic, messages: numbered(0, 3) });
  const backlogs = async (): Promise<unknown> => {
    const route = `${routeOf(topic)}/stats`;
    const { subscriptions } = await rest<{ subscriptions: Record<string, { msgBacklog: number }> }>('GET', route);
    return [...names, ...bystanders].map((each) => subscriptions[each]?.msgBacklog);
  };
  const resetAll = async (to: string): Promise<void> => {
    for (const subscription of names)
      await applied(api, api.call('consumers.reset', { connection, topic, subscription, to }));
  };
  await resetAll('latest');
  expect(await backlogs()).toEqual([0, 0, 0, 0, 3, 3]);
  await resetAll('earliest');
  expect(await backlogs()).toEqual([3, 3, 3, 3, 3, 3]);
});
