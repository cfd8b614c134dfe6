import { afterAll, expect, onTestFinished, test } from 'vitest';
import { brokerFor } from '../../electron/brokers/registry.ts';
import { createDialer } from '../../electron/net/dialer.ts';
import { startStandalone } from '../../electron/sandbox/standalone.ts';
import { profileSchema } from '../../shared/model/connection.ts';
import { isComplete } from '../../shared/model/coverage.ts';
import { rest } from '../servers/pulsar.ts';
import { readCovered } from '../support/coverage.ts';
import { attachedEngine, valuesOf } from '../support/engine.ts';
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
const api = await attachedEngine({ url: server.serviceUrl, adminUrl: server.adminUrl, maxMessagesPerSecond: 6000 });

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
