import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { afterAll, expect, onTestFinished, test } from 'vitest';
import { offered } from '../../electron/brokers/adapter.ts';
import { brokerFor } from '../../electron/brokers/registry.ts';
import { createDialer } from '../../electron/net/dialer.ts';
import { PulsarClient } from '../../electron/pulsar-client/index.ts';
import { profileSchema } from '../../shared/model/connection.ts';
import { isComplete } from '../../shared/model/coverage.ts';
import type { WeirError } from '../../shared/model/errors.ts';
import { conform } from '../conformance/harness.ts';
import { leastRoles } from '../conformance/pulsar-roles.ts';
import { pulsarSubject } from '../conformance/pulsar-subject.ts';
import { rest, startPrivatePulsar } from '../servers/pulsar.ts';
import { openSet, planQueue } from '../letters/exact-replay.ts';
import { applied } from '../support/changes.ts';
import { readCovered } from '../support/coverage.ts';
import { attachedEngine, connection, numbered, read, scratchFolder, valuesOf } from '../support/engine.ts';
import { createTopic, routeOf } from '../support/pulsar-topics.ts';
import { TEST_PERMIT } from '../support/write-permit.ts';
import { startWitness } from '../witnesses/pulsar.ts';
import { PULSAR_3 } from './older-pulsars.ts';
import { PERMISSION_SETTINGS, prefixedNamespace, testPermissions } from './pulsar-permissions.ts';
import { startProxy } from './pulsar-proxy.ts';

const settings = {
  ...PERMISSION_SETTINGS,
  loadBalancerOverrideBrokerNicSpeedGbps: 1,
  messageExpiryCheckIntervalInMinutes: 1,
  // Partitions that load together share one reader of snapshots. On two threads, one can wait 30 s for what the other took.
  numTransactionReplayThreadPoolSize: 1,
  superUserRoles: 'admin,proxy',
  proxyRoles: 'proxy',
};
const server = await startPrivatePulsar({ secure: true, release: PULSAR_3, settings });
afterAll(() => server.stop());
const witness = await startWitness(server);
afterAll(() => witness.close());
const roles = await leastRoles(server, false);
const { serviceUrl: url, adminUrl } = server.plain;
const tokenFile = join(scratchFolder(), 'token');
writeFileSync(tokenFile, server.adminToken);
const token = { kind: 'file', path: tokenFile } as const;
const api = await attachedEngine({ url, adminUrl, token, maxMessagesPerSecond: 6000, readOnly: false });

async function readPastExpiry() {
  const namespace = await roles.newNamespace();
  await rest('POST', `/admin/v2/namespaces/${namespace}/messageTTL`, 5, server);
  const topic = await createTopic(namespace, 'plain', { server });
  await witness.generate({ topic, count: 24_000, batching: { maxMessages: 20 } });
  const hasExpired = async (): Promise<boolean> => {
    type Stats = { subscriptions: Record<string, { totalMsgExpired: number }> };
    const { subscriptions } = await rest<Stats>('GET', `${routeOf(topic)}/stats`, undefined, server);
    return Object.values(subscriptions).some(({ totalMsgExpired }) => totalMsgExpired > 0);
  };
  return readCovered(api, topic, {}, async () => {
    while (!(await hasExpired())) await sleep(1000);
  });
}

// The broker looks for expired messages once a minute, so this waits while the other tests run.
const slowRead = readPastExpiry();
// Its own test reports a failure.
slowRead.catch(() => undefined);

for (const kind of ['partitioned', 'plain'] as const) {
  const withoutTopicIds = 'Pulsar 3.0 does not say when a topic was created.';
  await conform(`a ${kind} topic on Pulsar 3.0`, {
    ...(await pulsarSubject(kind, server, witness, roles)),
    withoutTopicIds,
  });
}

testPermissions('partitioned', server, witness, roles);

test("behind a proxy that signs in itself, a reader's name begins with the user's role", async () => {
  await using proxy = await startProxy([server.plain], {
    authenticationEnabled: true,
    authenticationProviders: 'org.apache.pulsar.broker.authentication.AuthenticationProviderToken',
    tokenSecretKey: `data:;base64,${server.signingKey.toString('base64')}`,
    brokerClientAuthenticationPlugin: 'org.apache.pulsar.client.impl.auth.AuthenticationToken',
    brokerClientAuthenticationParameters: `token:${server.tokenFor('proxy')}`,
  });
  const topic = await createTopic(await prefixedNamespace(server, roles), 'plain', { server });
  await witness.produce({ topic, messages: numbered(0, 3) });
  const profile = {
    name: 'proxied',
    url: proxy.serviceUrl,
    adminUrl: proxy.adminUrl,
    token: { kind: 'held' },
  } as const;
  await api.call('connections.attach', { profile, secrets: { token: server.viewerToken } });
  expect(valuesOf(await read(api, topic, { connection: profile.name }))).toEqual(['v0', 'v1', 'v2']);
});

test('a topic is known by its oldest message, unless reading that would take its last place', async () => {
  const costs: string[] = [];
  const profile = profileSchema.parse({ name: 'old', url, adminUrl });
  const network = {
    dialer: createDialer({}),
    token: async () => server.adminToken,
    login: undefined,
    onCost: (cost) => costs.push(cost),
  };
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
  const { messages, coverage } = await slowRead;
  expect(messages).toHaveLength(24_000);
  expect(valuesOf(messages).every((text, index) => JSON.parse(text!).seq === index)).toBe(true);
  expect(isComplete(coverage)).toBe(true);
}, 240_000);

test('what Weir aborts stays hidden after the topic is loaded again', async () => {
  const topic = await createTopic('public/default', 'plain', { server });
  const { adapter } = roles.signedInFor('transactionalPublish:', false);
  await rest('POST', `${routeOf(topic)}/permissions/writer`, ['produce'], server);
  const opened = await adapter.openTopic(topic, AbortSignal.timeout(60_000));
  {
    await using aborted = await offered(opened, 'transactionalPublish')!.begin(60_000, TEST_PERMIT);
    const message = { key: null, value: Buffer.from('aborted'), headers: [], eventAt: null };
    expect(await aborted.send(message)).toMatchObject({ outcome: 'sent' });
  }
  await rest('PUT', `${routeOf(topic)}/unload`, undefined, server);
  await witness.produce({ topic, messages: numbered(0, 1) });
  expect((await witness.read({ topic, count: 1 })).map(({ text }) => text)).toEqual(['v0']);
});

test("weir/pulsar: a producer that is older than its client's first transaction still has its aborts hidden", async () => {
  const topic = await createTopic('public/default', 'plain', { server });
  await using client = new PulsarClient({ ...server.plain, token: server.adminToken });
  const producer = await client.createProducer({ topic });
  await rest('PUT', `${routeOf(topic)}/subscription/s`, undefined, server);
  const transaction = await client.beginTransaction();
  await producer.send({ value: 'aborted', transaction });
  await producer.send({ value: 'plain' });
  await transaction.abort();
  await rest('PUT', `${routeOf(topic)}/unload`, undefined, server);
  await producer.send({ value: 'last' });
  expect(await witness.take({ topic, subscription: 's', count: 2 })).toEqual(['plain', 'last']);
});

test('a super-user too is told which entries are open, and which are only held behind them', async () => {
  const topic = await createTopic('public/default', 'plain', { server });
  await witness.produce({ topic, messages: numbered(0, 1), transaction: 'open' });
  onTestFinished(() => witness.endTransactions('abort'));
  await witness.produce({ topic, messages: numbered(1, 1), transaction: 'commit' });
  expect((await read(api, topic, { uncommitted: true })).map(({ state }) => state)).toEqual(['open', 'held']);
});

test('a skip inside a batch is refused where the broker would ignore it, and a whole batch is skipped', async () => {
  const topic = await createTopic('public/default', 'plain', { server });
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
