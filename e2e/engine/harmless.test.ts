// What a look leaves behind for Pulsar's other clients. The test of a segment's last message id needs a secured server.

import { afterAll, expect, test } from 'vitest';
import { freshNamespace, rest } from '../servers/pulsar.ts';
import { builtCli, sharedPulsarFlags } from '../support/cli.ts';
import { connection, gather, numbered, read, scratchFolder, testEngine } from '../support/engine.ts';
import { createTopic, routeOf } from '../support/pulsar-topics.ts';
import { startWitness } from '../witnesses/pulsar.ts';

const witness = await startWitness();
afterAll(() => witness.close());
const api = await testEngine();
const start = await builtCli(scratchFolder());
const weir = (...args: string[]) => start([...sharedPulsarFlags(), '--json', ...args]).ended;

async function readersOn(topic: string): Promise<number> {
  return Object.keys((await rest<{ subscriptions: object }>('GET', `${routeOf(topic)}/stats`)).subscriptions).length;
}

async function namespaceWith(policy: string, value: unknown): Promise<string> {
  const namespace = await freshNamespace();
  await rest('POST', `/admin/v2/namespaces/${namespace}/${policy}`, value);
  return namespace;
}

test('an empty topic that is being tailed still takes a Java consumer with a schema', async () => {
  const topic = await createTopic(await freshNamespace(), 'plain');
  await using tail = gather((signal) => api.stream('messages.tail', { connection, topic }, signal));
  await expect.poll(async () => tail.items.length > 0 && readersOn(topic)).toBe(1);
  expect(await witness.take({ topic, subscription: 'app', count: 0, stringSchema: true })).toEqual([]);
  await witness.produce({ topic, schema: { type: 'STRING' }, messages: [{ data: 'first' }] });
  await expect.poll(() => tail.items.flatMap(({ rows }) => rows)).toMatchObject([{ value: { text: 'first' } }]);
});

test.each([
  ['plain', 'maxConsumersPerTopic'],
  ['scalable', 'maxConsumersPerTopic'],
  ['partitioned', 'maxSubscriptionsPerTopic'],
] as const)(
  'on a %s topic with %s=1, a read says that it takes the last place, and needs no other',
  async (kind, limit) => {
    const topic = await createTopic(await namespaceWith(limit, 1), kind);
    await witness.produce({ topic, messages: numbered(0, 30) });
    const { status, stderr, lines, notices } = await weir('read', topic, '--from', '1h');
    expect([status, lines().length], stderr).toEqual([0, 30]);
    const costs = notices().filter(({ warning }) => warning?.code === 'COSTS_OTHERS');
    expect(costs).toMatchObject([{ warning: { message: expect.stringContaining(`the last place that ${limit}=1`) } }]);
  },
);

test('a tail and a read share the only place, and the warning comes before it is taken', async () => {
  const topic = await createTopic(await namespaceWith('maxConsumersPerTopic', 1), 'plain');
  await witness.produce({ topic, messages: numbered(0, 10) });
  await using costs = gather((signal) => api.stream('costs.watch', {}, signal));
  await using tail = gather((signal) => api.stream('messages.tail', { connection, topic }, signal));
  await expect.poll(() => tail.items.length).toBeGreaterThan(0);
  expect(costs.items.at(-1)).toEqual([expect.stringContaining('takes the last place')]);
  await expect.poll(() => readersOn(topic)).toBe(1);
  expect(await read(api, topic, { from: '1h' })).toHaveLength(10);
  await witness.produce({ topic, messages: numbered(10, 5) });
  await expect.poll(() => tail.error ?? tail.items.flatMap(({ rows }) => rows).length).toBe(5);
});

test('the background watch takes no last place, and says which rules that leaves unchecked', async () => {
  const namespace = await namespaceWith('maxConsumersPerTopic', 1);
  await rest('POST', `/admin/v2/namespaces/${namespace}/messageTTL`, 3600);
  const queue = await createTopic(namespace, 'plain', { name: 'orders-billing-DLQ' });
  await witness.take({ topic: queue, subscription: 'keep', count: 0 });
  await witness.produce({ topic: queue, messages: numbered(0, 3) });
  await using costs = gather((signal) => api.stream('costs.watch', {}, signal));
  const input = { connection, focus: queue, sweep: false };
  await using watch = gather((signal) => api.stream('findings.watch', input, signal));
  await expect.poll(() => watch.items.length).toBeGreaterThan(0);
  const unread = watch.items[0].current.unchecked.filter(({ reason }) => reason.includes('only on request'));
  expect(costs.items.flat().filter((cost) => cost.includes(queue))).toEqual([]);
  expect(unread.flatMap(({ codes }) => codes)).toEqual(expect.arrayContaining(['dead-letters', 'retention-will-drop']));

  await api.call('findings.refresh', { connection, topic: queue, read: true });
  const codes = () => watch.items.at(-1).current.findings.map(({ code }) => code);
  await expect.poll(codes).toContain('dead-letters');
});

test('with a place to spare nothing is said, and with none the read names the limit', async () => {
  const topic = await createTopic(await namespaceWith('maxConsumersPerTopic', 2), 'plain');
  await witness.produce({ topic, messages: numbered(0, 3) });
  expect(await weir('read', topic)).toMatchObject({ status: 0, stderr: '' });
  for (const subscription of ['one', 'other']) await witness.take({ topic, subscription, count: 0, stay: true });
  expect(await weir('read', topic)).toMatchObject({
    status: 3,
    stderr: expect.stringContaining('maxConsumersPerTopic'),
  });
  await witness.leave();
});

test("a read says that it shares the topic's dispatch rate with a consumer", async () => {
  const rate = { dispatchThrottlingRateInMsg: 1000, dispatchThrottlingRateInByte: -1, ratePeriodInSecond: 1 };
  const topic = await createTopic(await namespaceWith('dispatchRate', rate), 'plain');
  await witness.produce({ topic, messages: numbered(0, 3) });
  expect((await weir('read', topic)).stderr).toBe('');
  await witness.take({ topic, subscription: 'app', count: 0, stay: true });
  expect((await weir('read', topic)).stderr).toContain('its consumers get less while Weir reads');
  await witness.leave();
});
