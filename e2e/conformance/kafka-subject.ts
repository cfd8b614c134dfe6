import { afterAll } from 'vitest';
import { brokerFor } from '../../electron/brokers/registry.ts';
import type { Login } from '../../electron/net/credentials.ts';
import { createDialer } from '../../electron/net/dialer.ts';
import { profileSchema } from '../../shared/model/connection.ts';
import { confluentFrame, startApicurio } from '../servers/apicurio.ts';
import { TIERED_TOPIC } from '../servers/kafka-tiered.ts';
import { freshName, rejectAll, startKafkaWitness } from '../witnesses/kafka.ts';
import type { KafkaWitness } from '../witnesses/kafka.ts';
import { connecting } from './subject.ts';
import type { Subject } from './subject.ts';

const PARTITIONS = [0, 1, 2];
const MARKERS_MS = 20_000;
/** Kafka has one time for both, so a time this early was given by the writer, and any other is the time of writing. */
const LATEST_EVENT_TIME = Date.UTC(2000, 0);

interface KafkaDeployment {
  /** Weir's own way in, where that is not the witness's. */
  signedIn?: { url: string; login: Login };
  witness?: KafkaWitness;
  deadLetter?: typeof rejectAll;
  /** What the rules write is only in tiered storage by the time that they read it. */
  isTiered?: boolean;
}

export async function kafkaSubject(witnessUrl: string, deployment: KafkaDeployment = {}): Promise<Subject> {
  const { signedIn, deadLetter = rejectAll, isTiered = false } = deployment;
  const { url, login } = signedIn ?? { url: witnessUrl, login: undefined };
  const shape = { partitions: PARTITIONS.length, configs: isTiered ? TIERED_TOPIC : {} };
  const [witness, registry] = await Promise.all([
    deployment.witness ?? startKafkaWitness({ url: witnessUrl }),
    startApicurio(),
  ]);
  const profile = profileSchema.parse({ name: 'conformance', url, schemaRegistry: { url: registry.url } });
  const adapter = (await brokerFor(url)).open(profile, {
    dialer: createDialer({}),
    token: undefined,
    login,
  });
  afterAll(() => Promise.all([adapter.close(), witness.close(), registry[Symbol.asyncDispose]()]));

  return {
    adapter,
    connect: connecting(profile, login),
    createTopic: () => witness.createTopic(shape),
    hidesSizes: isTiered,
    advertisedPorts: [Number(new URL(url).port)],
    usualQueueName: (topic) => `dlq.${topic}`,
    missingTopic: () => 'mistyped',
    async write(topic, messages) {
      await witness.produce({ topic, messages, settings: { 'batch.size': 256 } });
      if (isTiered) await witness.awaitTiered(topic);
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
      await witness.createTopic({ name, ...shape });
    },
    addPart: (topic) => witness.growTo(topic, PARTITIONS.length + 1),
    async writeStamped(topic, times) {
      await witness.produce({ topic, messages: times.map((timestamp) => ({ key: 'same', value: 'v', timestamp })) });
      if (isTiered) await witness.awaitTiered(topic);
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
