import { afterAll, expect, test } from 'vitest';
import { startStandalone } from '../../electron/sandbox/standalone.ts';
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
