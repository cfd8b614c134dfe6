import { brokerInventory, rest, type SecurePulsar } from '../servers/pulsar.ts';
import { deadLetter } from '../support/dead-letters.ts';
import { createTopic, recreateTopic, removeAll, reshape, routeOf, startNewLedgers } from '../support/pulsar-topics.ts';
import type { Kind } from '../support/pulsar-topics.ts';
import type { Witness } from '../witnesses/pulsar.ts';
import type { PulsarRoles } from './pulsar-roles.ts';
import type { Subject } from './subject.ts';

export async function pulsarSubject(
  kind: Kind,
  server: SecurePulsar,
  witness: Witness,
  roles: PulsarRoles,
): Promise<Subject> {
  const namespace = await roles.newNamespace();
  const scalable = kind === 'scalable';
  const ask = (method: 'GET' | 'PUT' | 'POST', path: string, body?: unknown): Promise<void> =>
    rest(method, path, body, server);
  // A plain topic has no way to lose a subscription's place.
  const astray: Record<Kind, Subject['subscribeAstray']> = {
    async scalable(topic, subscription) {
      // A split leaves behind a subscription that a consumer made and left.
      await witness.take({ topic, subscription, shared: true, count: 0 });
      await reshape(topic, 'split/0', server);
    },
    partitioned: (topic, name) => ask('PUT', `${routeOf(topic)}-partition-0/subscription/${name}`),
    plain: undefined,
  };

  return {
    ...roles.signedInFor('', scalable),
    signedInFor: (title) => roles.signedInFor(title, scalable),
    createTopic: async ({ apart } = {}) =>
      createTopic(apart ? await roles.newNamespace() : namespace, kind, { server }),
    advertisedPorts: [server, server.plain]
      .flatMap(({ serviceUrl, adminUrl }) => [serviceUrl, adminUrl])
      .map((address) => Number(new URL(address).port)),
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
    leaveGap: () => startNewLedgers(namespace, server),
    removeOldest: (topic) => removeAll(topic, server),
    recreate: (topic) => recreateTopic(topic, kind, server),
    addPart: kind === 'partitioned' ? (topic) => ask('POST', `${routeOf(topic)}/partitions`, 4) : undefined,
    async writeStamped(topic, times) {
      await witness.produce({
        topic,
        messages: times.map((publishTime) => ({ key: 'same', value: 'v', publishTime })),
      });
    },
    inventory: () => brokerInventory(namespace, server),
    reshape: scalable ? (topic) => reshape(topic, 'split/0', server) : undefined,
    subscribe: (topic, name) =>
      ask(
        'PUT',
        `${routeOf(topic)}/${scalable ? 'subscriptions' : 'subscription'}/${encodeURIComponent(name)}?type=STREAM`,
      ),
    subscribeAstray: astray[kind],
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
    deadLetter: (topic, subscription) => deadLetter(witness, { topic, subscription, queue: `${topic}-dead` }, server),
    unacknowledged: (topic, subscription) => witness.take({ topic, subscription, shared: true }),
    async isCompacted(topic) {
      const route = `${routeOf(topic)}/${kind === 'partitioned' ? 'partitioned-' : ''}internalStats`;
      return /"compactedLedger":\{"ledgerId":\d/.test(JSON.stringify(await ask('GET', route)));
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
      ask('POST', `${routeOf(topic)}/autoScalePolicy`, { enabled: true, splitMsgRateOutThreshold: rate }),
  };
}
