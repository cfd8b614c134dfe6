import { afterAll } from 'vitest';
import { brokerFor } from '../../electron/brokers/registry.ts';
import { createDialer } from '../../electron/net/dialer.ts';
import { profileSchema } from '../../shared/model/connection.ts';
import { confluentFrame, startApicurio } from '../servers/apicurio.ts';
import { freshName, rejectAll, startKafkaWitness } from '../witnesses/kafka.ts';
import { connecting } from './subject.ts';
import type { Subject } from './subject.ts';

const PARTITIONS = [0, 1, 2];
const MARKERS_MS = 20_000;
/** Kafka has one time for both, so a time this early was given by the writer, and any other is the time of writing. */
const LATEST_EVENT_TIME = Date.UTC(2000, 0);

export async function kafkaSubject(url: string, deadLetter = rejectAll): Promise<Subject> {
  const [witness, registry] = await Promise.all([startKafkaWitness({ url }), startApicurio()]);
  const profile = profileSchema.parse({ name: 'conformance', url, schemaRegistry: { url: registry.url } });
  const adapter = (await brokerFor(url)).open(profile, {
    dialer: createDialer({}),
    token: undefined,
    login: undefined,
  });
  afterAll(() => Promise.all([adapter.close(), witness.close(), registry[Symbol.asyncDispose]()]));

  return {
    adapter,
    connect: connecting(profile),
    createTopic: () => witness.createTopic({ partitions: PARTITIONS.length }),
    advertisedPorts: [Number(new URL(url).port)],
    usualQueueName: (topic) => `dlq.${topic}`,
    missingTopic: () => 'mistyped',
    async write(topic, messages) {
      await witness.produce({ topic, messages, settings: { 'batch.size': 256 } });
    },
    async leaveGap(topic) {
      const messages = PARTITIONS.flatMap((partition) =>
        Array.from({ length: 25 }, () => ({ partition, value: 'aborted' })),
      );
      await witness.produce({ topic, messages, transaction: { id: 'gaps', end: 'abort' } });
    },
    async removeOldest(topic, count) {
      const [oldest] = await witness.read(topic);
      await witness.deleteRecords(topic, oldest!.partition, count);
    },
    async recreate(name) {
      await witness.deleteTopic(name);
      await witness.createTopic({ name, partitions: PARTITIONS.length });
    },
    addPart: (topic) => witness.growTo(topic, PARTITIONS.length + 1),
    async writeStamped(topic, times) {
      await witness.produce({ topic, messages: times.map((timestamp) => ({ key: 'same', value: 'v', timestamp })) });
    },
    inventory: () => witness.inventory(),
    subscribe: (topic, name) => witness.commit(name, topic, { 0: 0, 1: 0, 2: 0 }),
    subscribeAstray: (topic, name) => witness.commit(name, topic, { 0: 5000, 1: 5000, 2: 5000 }),
    async writeWithSchema(topic, text) {
      const prefix = confluentFrame(await registry.register(`${topic}-value`, { schema: '"string"' }));
      await witness.produce({
        topic,
        messages: [{ value: Buffer.concat([prefix, Buffer.from([2 * text.length]), Buffer.from(text)]) }],
      });
    },
    deadLetter: (topic, group) => deadLetter(witness, topic, group),
    async consume(topic, group, count) {
      const values = await witness.join({ topic, group, type: 'classic', count });
      await witness.leave(group);
      return values;
    },
    async transact(topic, messages, end) {
      const id = freshName();
      await witness.produce({ topic, messages, transaction: { id, end } });
      // It fails if the transaction has ended already.
      return { [Symbol.asyncDispose]: () => witness.endTransaction(id, 'abort').catch(() => undefined) };
    },
    readBack: async (topic, count) => {
      let records = await witness.read(topic);
      // A commit is confirmed before its markers are written.
      const deadline = Date.now() + MARKERS_MS;
      while (records.length < count && Date.now() < deadline) records = await witness.read(topic);
      return records.map(({ key, value, headers, timestamp }) => ({
        key,
        value,
        headers: headers.map(([name, bytes]) => [name, String(bytes)]),
        eventAt: timestamp < LATEST_EVENT_TIME ? timestamp : null,
        schemaVersion: undefined,
      }));
    },
  };
}
