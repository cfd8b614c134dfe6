import { afterAll, expect, onTestFinished, test } from 'vitest';
import { brokerFor } from '../../electron/brokers/registry.ts';
import { createDialer } from '../../electron/net/dialer.ts';
import { startStandalone } from '../../electron/sandbox/standalone.ts';
import { profileSchema } from '../../shared/model/connection.ts';
import { isComplete } from '../../shared/model/coverage.ts';
import type { WeirError } from '../../shared/model/errors.ts';
import { rest } from '../servers/pulsar.ts';
import { openSet, planQueue } from '../letters/exact-replay.ts';
import { applied } from '../support/changes.ts';
import { readCovered } from '../support/coverage.ts';
import { attachedEngine, connection, numbered, valuesOf } from '../support/engine.ts';
import { createTopic, routeOf } from '../support/pulsar-topics.ts';
import { startWitness } from '../witnesses/pulsar.ts';
import { PULSAR_3 } from './older-pulsars.ts';

const settings = {
  loadBalancerOverrideBrokerNicSpeedGbps: 1,
  ttlDurationDefaultInSeconds: 5,
  messageExpiryCheckIntervalInMinutes: 1,
};
const server = await startStandalone({ release: PULSAR_3, settings, onProgress: (text) => console.error(text) });
afterAll(() => server.stop());
const witness = await startWitness(server);
afterAll(() => witness.close());
const api = await attachedEngine({
  url: server.serviceUrl,
  adminUrl: server.adminUrl,
  maxMessagesPerSecond: 6000,
  readOnly: false,
});

test('a topic is known by its oldest message, unless reading that would take its last place', async () => {
  const costs: string[] = [];
  const profile = profileSchema.parse({ name: 'old', url: server.serviceUrl, adminUrl: server.adminUrl });
  const network = { dialer: createDialer({}), token: undefined, login: undefined, onCost: (cost) => costs.push(cost) };
  const adapter = (await brokerFor(profile.url)).open(profile, network);
  onTestFinished(() => adapter.close());
  const marksWith = async (namespace: string, policies: object) => {
    await rest('PUT', `/admin/v2/namespaces/${namespace}`, policies, server);
    const topic = await createTopic(namespace, 'plain', { server });
    await witness.generate({ topic, count: 1 });
    const { marks } = await adapter.identification.fingerprint(topic, AbortSignal.timeout(60_000));
    return marks.map((mark) => mark.split(' ')[0]);
  };
  expect(await marksWith('public/roomy', {})).toEqual(['message', 'ledger']);
  expect(await marksWith('public/scarce', { max_consumers_per_topic: 1 })).toEqual(['ledger']);
  expect(costs).toEqual([]);
});

test("a slow read gets every retained message, though expiry moves the reader's cursor", async () => {
  const topic = await createTopic('public/default', 'plain', { server });
  await witness.generate({ topic, count: 24_000, batching: { maxMessages: 20 } });
  const expired = async (): Promise<number> => {
    type Stats = { subscriptions: Record<string, { totalMsgExpired: number }> };
    const { subscriptions } = await rest<Stats>('GET', `${routeOf(topic)}/stats`, undefined, server);
    return Math.max(0, ...Object.values(subscriptions).map(({ totalMsgExpired }) => totalMsgExpired));
  };
  const awaitExpiry = () => expect.poll(expired, { timeout: 150_000, interval: 1000 }).toBeGreaterThan(0);
  const { messages, coverage } = await readCovered(api, topic, {}, awaitExpiry);
  expect(messages).toHaveLength(24_000);
  expect(valuesOf(messages).every((text, index) => JSON.parse(text!).seq === index)).toBe(true);
  expect(isComplete(coverage)).toBe(true);
}, 240_000);

test('a skip inside a batch is refused where the broker would ignore it, and a whole batch is skipped', async () => {
  const topic = await createTopic('public/default', 'plain', { server });
  await rest('POST', '/admin/v2/namespaces/public/default/messageTTL', 0, server);
  const input = { connection, topic, subscription: 'stuck' };
  await rest('PUT', `${routeOf(topic)}/subscription/stuck`, undefined, server);
  await witness.produce({ topic, messages: numbered(0, 6), batching: { maxMessages: 3 } });
  const refusal = await api.call('consumers.skip', input).catch((error: unknown) => error as WeirError);
  expect(refusal).toMatchObject({
    code: 'UNSUPPORTED',
    message: expect.stringContaining('acknowledgmentAtBatchIndexLevelEnabled'),
  });
  const [position] = /\d+\/[\d:]+/.exec((refusal as WeirError).hint!)!;
  const inside = await api.call('consumers.reset', { ...input, to: position });
  expect([inside.facts, inside.warnings]).toEqual([
    expect.arrayContaining([['Skipped', '0 messages']]),
    [expect.stringContaining('inside a batch')],
  ]);
  expect(await applied(api, api.call('consumers.skip', { ...input, position }))).toMatchObject({
    result: { verified: true, messages: { skipped: { value: 3, bound: 'at most' } } },
  });
  expect(await witness.take({ ...input, count: 3 })).toEqual(['v3', 'v4', 'v5']);
});

test('letters that are only part of a batch are not counted as acknowledged where the broker ignores that', async () => {
  await rest('POST', '/admin/v2/namespaces/public/default/messageTTL', 0, server);
  const create = () => createTopic('public/default', 'plain', { server });
  const [source, queue, subscription] = [await create(), await create(), 'keep'];
  await rest('PUT', `${routeOf(queue)}/subscription/${subscription}`, undefined, server);
  await witness.produce({ topic: queue, messages: numbered(0, 6), batching: { maxMessages: 3 } });
  await api.call('queues.mark', { connection, topic: queue, mark: { isQueue: true, source } });
  const cannot = expect.stringMatching(/1 letter cannot be acknowledged.*acknowledgmentAtBatchIndexLevelEnabled/);

  const plan = await planQueue(api, queue, { limit: 4, acknowledge: subscription });
  const job = await applied(api, plan);
  // A broker with transactions remembers the part of a batch until it unloads the topic.
  await rest('PUT', `${routeOf(queue)}/unload`, undefined, server);
  expect(await witness.take({ topic: queue, subscription, shared: true, acknowledge: false })).toEqual([
    'v3',
    'v4',
    'v5',
  ]);
  expect([job.result, job.note]).toEqual([{ acknowledged: 3 }, cannot]);
  expect(plan.warnings).toContainEqual(cannot);
  const again = await api.call('letters.acknowledge', { setId: await openSet(api, { queue }), subscription });
  expect(again.warnings).toContainEqual(cannot);
  expect((await applied(api, again)).counts).toEqual({ done: 3, failed: 1 });
});
