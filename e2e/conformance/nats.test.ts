import { setImmediate } from 'node:timers/promises';
import { afterAll, expect } from 'vitest';
import { brokerFor } from '../../electron/brokers/registry.ts';
import { createDialer } from '../../electron/net/dialer.ts';
import { profileSchema } from '../../shared/model/connection.ts';
import { startNats } from '../servers/nats.ts';
import { headersOf, startNatsWitness } from '../witnesses/nats.ts';
import { conform } from './harness.ts';
import { connecting } from './subject.ts';
import type { Subject, Written } from './subject.ts';

const server = await startNats();
const witness = await startNatsWitness(server.url);
const profile = profileSchema.parse({ name: 'conformance', url: server.url });
const network = { dialer: createDialer({}), token: undefined, login: undefined };
const adapter = (await brokerFor(server.url)).open(profile, network);
afterAll(async () => {
  await Promise.all([adapter.close(), witness[Symbol.asyncDispose]()]);
  await server[Symbol.asyncDispose]();
});

const bucketPrefix = (topic: string) => (topic.startsWith('KV_') ? `$KV.${topic.slice(3)}.` : '');

/** A stream's keys are its subjects, and null is a delete marker. */
function asStored(topic: string, { key, value, headers }: Written): Written {
  const own = bucketPrefix(topic) ? key : `${topic}.${key}`;
  return { key: own, value: value ?? '', headers: value === null ? [...headers, ['KV-Operation', 'DEL']] : headers };
}

async function write(topic: string, messages: Written[]): Promise<void> {
  // The server sets the time, and some rules need each call to begin in a later millisecond than the last ended.
  for (const began = Date.now(); Date.now() === began;) await setImmediate();
  const stored = messages.map((message) => asStored(topic, message));
  await witness.publish(
    stored.map(({ key, value, headers }) => ({ subject: bucketPrefix(topic) + key!, value: value!, headers })),
  );
}

async function failAll(topic: string, consumer: string): Promise<void> {
  await witness.addConsumer(topic, consumer);
  await witness.take(topic, consumer, (await witness.read(topic)).length, (message) => message.term());
}

async function echo(address: string): Promise<Disposable & { received: string[] }> {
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

function subjectOf(createTopic: () => Promise<string>): Subject {
  return {
    adapter,
    connect: connecting(profile),
    createTopic,
    missingTopic: () => 'mistyped',
    asStored,
    cannotStore: ['null', 'eventTime', 'binaryKey'],
    write,
    failAll,
    echo,
    // Only the servers of a cluster advertise addresses.
    advertisedPorts: [],
    async deleteTopic(topic) {
      await witness.manager.streams.delete(topic);
    },
    async leaveGap(topic) {
      const gap = Array.from({ length: 50 }, (): Written => ({ key: 'gap', value: 'purged', headers: [] }));
      await write(topic, gap);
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
      await failAll(topic, consumer);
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

await conform(
  'a NATS stream without direct gets',
  subjectOf(() => witness.createStream({ allow_atomic: true })),
  { testTheSuites: ['subjects', 'pause', 'letterCapture', 'requests'] },
);
await conform(
  'a NATS stream with direct gets',
  subjectOf(() => witness.createStream({ allow_direct: true })),
);
await conform(
  'a NATS bucket',
  subjectOf(async () => (await witness.createBucket({ history: 64 })).stream),
);
