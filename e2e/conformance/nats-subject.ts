import { setImmediate } from 'node:timers/promises';
import { expect } from 'vitest';
import type { Adapter } from '../../electron/brokers/adapter.ts';
import { brokerFor } from '../../electron/brokers/registry.ts';
import { createDialer } from '../../electron/net/dialer.ts';
import type { Dialer } from '../../electron/net/dialer.ts';
import { profileSchema } from '../../shared/model/connection.ts';
import { ADMIN, DOCUMENTED, PASSWORD, userWith } from '../nats/permissions.ts';
import { headersOf } from '../witnesses/nats.ts';
import type { NatsWitness } from '../witnesses/nats.ts';
import type { Subject, Written } from './subject.ts';

/** Those of the suites' messages and requests. None is a subject of JetStream's API. */
const OWN_SUBJECTS = ['*', '*.*', '$KV.>'];

/** A server's settings. Weir signs in with no more than the manual asks for. */
export const LEAST_PERMISSIONS = {
  authorization: { users: [ADMIN, userWith('operator', [...Object.values(DOCUMENTED).flat(), ...OWN_SUBJECTS])] },
};

export async function openAsOperator(url: string, dialer: Dialer = createDialer({})): Promise<Adapter> {
  const login = { kind: 'password', username: 'operator', password: () => Promise.resolve(PASSWORD) } as const;
  return (await brokerFor(url)).open(profileSchema.parse({ name: 'conformance', url }), {
    dialer,
    token: undefined,
    login,
  });
}

const bucketPrefix = (topic: string) => (topic.startsWith('KV_') ? `$KV.${topic.slice(3)}.` : '');

/** A stream's keys are its subjects, and null is a delete marker. */
function asStored(topic: string, { key, value, headers }: Written): Written {
  const own = bucketPrefix(topic) ? key : `${topic}.${key}`;
  return { key: own, value: value ?? '', headers: value === null ? [...headers, ['KV-Operation', 'DEL']] : headers };
}

async function write(witness: NatsWitness, topic: string, messages: Written[]): Promise<void> {
  // The server sets the time, and some rules need each call to begin in a later millisecond than the last ended.
  for (const began = Date.now(); Date.now() === began;) await setImmediate();
  const stored = messages.map((message) => asStored(topic, message));
  await witness.publish(
    stored.map(({ key, value, headers }) => ({ subject: bucketPrefix(topic) + key!, value: value!, headers })),
  );
}

async function failAll(witness: NatsWitness, topic: string, consumer: string): Promise<void> {
  await witness.addConsumer(topic, consumer);
  await witness.take(topic, consumer, (await witness.read(topic)).length, (message) => message.term());
}

async function echo(witness: NatsWitness, address: string): Promise<Disposable & { received: string[] }> {
  const received: string[] = [];
  const subscription = witness.connection.subscribe(address, {
    callback(_, request) {
      received.push(request.string());
      request.respond(request.data, { headers: request.headers });
    },
  });
  await witness.connection.flush();
  return { received, [Symbol.dispose]: () => subscription.unsubscribe() };
}

export function natsSubject(
  witness: NatsWitness,
  adapter: Adapter,
  url: string,
  createTopic: () => Promise<string>,
): Subject {
  return {
    adapter,
    connect: (dialer) => openAsOperator(url, dialer),
    createTopic,
    missingTopic: () => 'mistyped',
    asStored,
    cannotStore: ['null', 'eventTime', 'binaryKey'],
    write: (topic, messages) => write(witness, topic, messages),
    failAll: (topic, consumer) => failAll(witness, topic, consumer),
    echo: (address) => echo(witness, address),
    // Only the servers of a cluster advertise addresses.
    advertisedPorts: [],
    async deleteTopic(topic) {
      await witness.manager.streams.delete(topic);
    },
    async leaveGap(topic) {
      const gap = Array.from({ length: 50 }, (): Written => ({ key: 'gap', value: 'purged', headers: [] }));
      await write(witness, topic, gap);
      await witness.manager.streams.purge(topic, { filter: bucketPrefix(topic) + asStored(topic, gap[0]!).key! });
    },
    async removeOldest(topic, count) {
      await witness.manager.streams.purge(topic, { seq: count + 1 });
    },
    async recreate(topic) {
      const { config } = await witness.manager.streams.info(topic);
      await witness.manager.streams.delete(topic);
      await witness.manager.streams.add(config);
    },
    inventory: () => witness.inventory(),
    subscribe: (topic, name) => witness.addConsumer(topic, name),
    async subscribeAstray(topic, name) {
      await witness.addConsumer(topic, name);
      await witness.manager.consumers.reset(topic, name, 5000);
    },
    async consume(topic, name, count) {
      await witness.addConsumer(topic, name);
      return witness.consume(topic, name, count);
    },
    async deadLetter(topic, consumer) {
      const queue = await witness.createStream({ subjects: [`$JS.EVENT.ADVISORY.CONSUMER.MSG_TERMINATED.${topic}.*`] });
      const count = (await witness.read(topic)).length;
      await failAll(witness, topic, consumer);
      await expect.poll(() => witness.read(queue), { interval: 10 }).toHaveLength(count);
      return queue;
    },
    readBack: async (topic) =>
      (await witness.read(topic)).map((message) => ({
        key: Buffer.from(message.subject.slice(bucketPrefix(topic).length)),
        value: Buffer.from(message.data),
        headers: headersOf(message),
        eventAt: null,
        schemaVersion: undefined,
      })),
  };
}
