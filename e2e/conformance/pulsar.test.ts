import { afterAll } from 'vitest';
import { brokerFor } from '../../electron/brokers/registry.ts';
import { createDialer } from '../../electron/net/dialer.ts';
import { profileSchema } from '../../shared/model/connection.ts';
import { brokerInventory, freshNamespace, rest, sharedPulsar } from '../servers/pulsar.ts';
import { deadLetter } from '../support/dead-letters.ts';
import { createTopic, recreateTopic, removeAll, reshape, routeOf, startNewLedgers } from '../support/pulsar-topics.ts';
import type { Kind } from '../support/pulsar-topics.ts';
import { startWitness } from '../witnesses/pulsar.ts';
import { conform } from './harness.ts';
import { connecting } from './subject.ts';
import type { Subject } from './subject.ts';

const { serviceUrl: url, adminUrl } = sharedPulsar();
const profile = profileSchema.parse({ name: 'conformance', url, adminUrl });
const adapter = (await brokerFor(url)).open(profile, { dialer: createDialer({}), token: undefined, login: undefined });
const witness = await startWitness();
afterAll(() => Promise.all([adapter.close(), witness.close()]));

/** A plain topic has no way to lose a subscription's place. */
const ASTRAY: Record<Kind, Subject['subscribeAstray']> = {
  async scalable(topic, subscription) {
    // A split leaves behind a subscription that a consumer made and left.
    await witness.take({ topic, subscription, shared: true, count: 0 });
    await reshape(topic, 'split/0');
  },
  partitioned: (topic, name) => rest('PUT', `${routeOf(topic)}-partition-0/subscription/${name}`),
  plain: undefined,
};

for (const kind of ['scalable', 'partitioned', 'plain'] as const) {
  const namespace = await freshNamespace();
  const scalable = kind === 'scalable';
  await conform(
    `a ${kind} Pulsar topic`,
    {
      adapter,
      connect: connecting(profile),
      createTopic: async ({ apart } = {}) => createTopic(apart ? await freshNamespace() : namespace, kind),
      advertisedPorts: [url, adminUrl].map((address) => Number(new URL(address).port)),
      usualQueueName: (topic) => (scalable ? `${topic}-DLQ` : `${topic}-billing-DLQ`),
      missingTopic: () => `${scalable ? 'topic' : 'persistent'}://${namespace}/mistyped`,
      async write(topic, written) {
        const messages = written.map(({ key, value, headers }) => ({
          key,
          value,
          properties: Object.fromEntries(headers),
        }));
        await witness.produce({ topic, messages, batching: { maxMessages: 10 } });
      },
      leaveGap: () => startNewLedgers(namespace),
      removeOldest: (topic) => removeAll(topic),
      recreate: (topic) => recreateTopic(topic, kind),
      addPart: kind === 'partitioned' ? (topic) => rest('POST', `${routeOf(topic)}/partitions`, 4) : undefined,
      async writeStamped(topic, times) {
        await witness.produce({
          topic,
          messages: times.map((publishTime) => ({ key: 'same', value: 'v', publishTime })),
        });
      },
      inventory: () => brokerInventory(namespace),
      reshape: scalable ? (topic) => reshape(topic, 'split/0') : undefined,
      subscribe: (topic, name) =>
        rest(
          'PUT',
          `${routeOf(topic)}/${scalable ? 'subscriptions' : 'subscription'}/${encodeURIComponent(name)}?type=STREAM`,
        ),
      subscribeAstray: ASTRAY[kind],
      async writeWithSchema(topic, text) {
        await witness.produce({ topic, schema: { type: 'STRING' }, messages: [{ data: text }] });
      },
      readBack: async (topic, count) =>
        (await witness.read({ topic, count })).map(({ key, value, properties, eventTime, schemaVersion }) => ({
          key: key === null ? null : Buffer.from(key),
          value,
          headers: Object.entries(properties),
          eventAt: eventTime,
          schemaVersion: schemaVersion?.toString(),
        })),
      deadLetter: (topic, subscription) => deadLetter(witness, { topic, subscription, queue: `${topic}-dead` }),
      unacknowledged: (topic, subscription) => witness.take({ topic, subscription, shared: true }),
      async isCompacted(topic) {
        const route = `${routeOf(topic)}/${kind === 'partitioned' ? 'partitioned-' : ''}internalStats`;
        return /"compactedLedger":\{"ledgerId":\d/.test(JSON.stringify(await rest('GET', route)));
      },
      consume: (topic, subscription, count) => witness.take({ topic, subscription, count }),
      resumeFrom: async (topic, checkpoint, count) =>
        (await witness.resume({ topic, from: checkpoint.toString('hex'), count })).texts,
      async transact(topic, messages, transaction) {
        await witness.produce({ topic, messages: messages.map(({ key, value }) => ({ key, value })), transaction });
        // Ending fails if a rule has aborted it already.
        return { [Symbol.asyncDispose]: () => witness.endTransactions('abort').catch(() => undefined) };
      },
      limitReads: (topic, rate) =>
        rest('POST', `${routeOf(topic)}/autoScalePolicy`, { enabled: true, splitMsgRateOutThreshold: rate }),
    },
    { testTheSuites: scalable || (kind === 'plain' && ['migration', 'compaction', 'transactionAbort', 'uncommitted']) },
  );
}
