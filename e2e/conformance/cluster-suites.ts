import { randomBytes } from 'node:crypto';
import { expect } from 'vitest';
import { offered, offeredByCluster } from '../../electron/brokers/adapter.ts';
import type { ClusterCapabilityTypes } from '../../electron/brokers/cluster-capabilities.ts';
import type { Consumed } from '../../electron/brokers/probing.ts';
import type { ClusterCapabilityName } from '../../shared/model/cluster-capabilities.ts';
import { hasCode } from '../../shared/model/errors.ts';
import { TEST_PERMIT } from '../support/write-permit.ts';
import { readParts } from './subject.ts';
import type { Suite, Trial, Written } from './subject.ts';

const REPLY_MS = 20_000;

async function capability<Name extends ClusterCapabilityName>(
  { subject, signal }: Trial,
  name: Name,
): Promise<ClusterCapabilityTypes[Name]> {
  return (await offeredByCluster(subject.adapter, name, signal))!;
}

async function sampleNamespace({ open }: Trial): Promise<string> {
  return (await open()).summary.namespace;
}

/** In the sample's namespace, as an operator would type it. */
async function unusedName(trial: Trial): Promise<string> {
  return [await sampleNamespace(trial), `made-${randomBytes(4).toString('hex')}`].filter(Boolean).join('/');
}

async function exists({ open }: Trial, name: string): Promise<boolean> {
  try {
    await open(name);
    return true;
  } catch (error) {
    if (hasCode(error, 'TOPIC_NOT_FOUND')) return false;
    throw error;
  }
}

async function topicForConsumers(trial: Trial): Promise<string> {
  const [{ kind }, scratch] = await Promise.all([capability(trial, 'consuming'), capability(trial, 'scratchTopics')]);
  const topic = await scratch.prepare({ name: await unusedName(trial), kind }, trial.signal);
  await scratch.create(topic, trial.signal, TEST_PERMIT);
  return topic.name;
}

function written(...values: string[]): Written[] {
  return values.map((value) => ({ key: 'k', value, headers: [] }));
}

/** Typed by capability, so that a new one cannot be added without its suite. */
export const clusterSuites: Record<ClusterCapabilityName, Suite> = {
  creation: {
    async 'a topic of each kind exists only once it is created, is listed as prepared, and its name is then taken'(
      trial,
    ) {
      const { subject, open, signal } = trial;
      const creation = await capability(trial, 'creation');
      const kinds = await creation.kinds(signal);
      expect(kinds).not.toHaveLength(0);
      for (const { kind, partNoun } of kinds) {
        const wanted = { name: await unusedName(trial), kind, parts: partNoun ? 2 : 1 };
        const prepared = await creation.prepare(wanted, signal);
        expect(await exists(trial, prepared.name)).toBe(false);
        await creation.create(prepared, signal, TEST_PERMIT);
        const topic = await open(prepared.name);
        expect((await topic.layout(signal)).parts).toHaveLength(wanted.parts);
        const listed = await subject.adapter.listTopics(topic.summary.namespace, signal);
        expect(listed.filter(({ name }) => name === prepared.name)).toMatchObject([{ kind }]);
        const again = await creation.prepare(wanted, signal).catch((error: unknown) => error);
        expect(again).toMatchObject({ code: 'ALREADY_EXISTS' });
      }
    },
  },

  scratchTopics: {
    async 'a scratch topic exists only from its creation to its removal, and takes its own name as a key'(trial) {
      const { subject, open, signal } = trial;
      const scratch = await capability(trial, 'scratchTopics');
      const prepared = await scratch.prepare({ name: await unusedName(trial) }, signal);
      expect(await exists(trial, prepared.name)).toBe(false);
      await scratch.create(prepared, signal, TEST_PERMIT);
      const topic = await open(prepared.name);
      const message = { key: Buffer.from(topic.summary.shortName), value: Buffer.from('probe') };
      {
        await using publisher = offered(topic, 'publish')!.open(undefined, TEST_PERMIT);
        expect(await publisher.send({ ...message, headers: [], eventAt: null })).toMatchObject({ outcome: 'sent' });
      }
      expect(await subject.readBack!(prepared.name, 1)).toMatchObject([message]);
      await scratch.remove(prepared.name, signal, TEST_PERMIT);
      expect(await exists(trial, prepared.name)).toBe(false);
    },
  },

  consuming: {
    async 'each type of consumer gets every message from the earliest, in order where it promises that'(trial) {
      const { subject, signal } = trial;
      const consuming = await capability(trial, 'consuming');
      const topic = await topicForConsumers(trial);
      const values = ['a', 'b', 'c'];
      await subject.write(topic, written(...values));
      expect(consuming.types).not.toHaveLength(0);
      for (const { name, ordered } of consuming.types) {
        await using consumer = await consuming.open(topic, name, signal, TEST_PERMIT);
        const received: Consumed[] = [];
        while (received.length < values.length) received.push(await consumer.receive(signal));
        const got = received.map(({ key, value }) => `${key} ${value}`);
        expect(ordered ? got : got.toSorted(), name).toEqual(values.map((value) => `k ${value}`));
      }
    },

    async 'refusing moves what is written from then on to the queue, and nothing older'(trial) {
      const { subject, signal } = trial;
      const consuming = await capability(trial, 'consuming');
      const [topic, queue] = await Promise.all([topicForConsumers(trial), topicForConsumers(trial)]);
      await subject.write(topic, written('older'));
      await using _ = await consuming.refuseAll(topic, queue, signal, TEST_PERMIT);
      await subject.write(topic, written('newer'));
      const [first] = await subject.readBack!(queue, 1);
      expect(first?.value?.toString()).toBe('newer');
    },
  },

  topicChanges: {
    async 'a watch tells when it has begun, and again when a topic is created'(trial) {
      const { subject, signal } = trial;
      const watch = (await capability(trial, 'topicChanges')).watch(await sampleNamespace(trial), signal);
      const changes = watch[Symbol.asyncIterator]();
      expect(await changes.next()).toMatchObject({ done: false });
      await subject.createTopic();
      expect(await changes.next()).toMatchObject({ done: false });
      await changes.return?.();
    },
  },

  advertisedEndpoints: {
    async 'the advertised endpoints are those that the server was set up to advertise, and no others'(trial) {
      const endpoints = await (await capability(trial, 'advertisedEndpoints')).list(trial.signal);
      expect(new Set(endpoints.map(({ port }) => port))).toEqual(new Set(trial.subject.advertisedPorts));
    },
  },

  queueNames: {
    async "the name that the broker's clients give a queue leads to its source, and the source's name is no queue's"(
      trial,
    ) {
      const { subject, sample } = trial;
      const { conventions } = await capability(trial, 'queueNames');
      const recognise = (name: string) => conventions.map((convention) => convention.recognise?.(name)).find(Boolean);
      expect(recognise(subject.usualQueueName!(sample.name))).toEqual({
        role: 'dead',
        sources: expect.arrayContaining([sample.name]),
      });
      expect(recognise(sample.name)).toBeUndefined();
    },
  },

  separateQueues: {
    async 'a queue is listed apart from the topics, and opens as a topic that holds its letters'(trial) {
      const { subject, open, signal } = trial;
      const source = await subject.createTopic();
      await subject.write(source, written('a', 'b'));
      const queue = await subject.deadLetter!(source, 'failing');
      const namespace = await sampleNamespace(trial);
      const queues = (await (await capability(trial, 'separateQueues')).list(namespace, signal)).map(
        ({ name }) => name,
      );
      expect(queues).toContain(queue);
      const topics = await subject.adapter.listTopics(namespace, signal);
      expect(topics.filter(({ name }) => queues.includes(name))).toEqual([]);
      expect((await readParts(await open(queue), signal)).flatMap(({ seen }) => seen)).toHaveLength(2);
    },
  },

  letterCapture: {
    async 'there is a gap until the prepared queue is made, which then keeps a letter for each failed message'(trial) {
      const { subject, signal } = trial;
      const capture = await capability(trial, 'letterCapture');
      const source = await subject.createTopic();
      await subject.write(source, written('a', 'b'));
      const prepared = await capture.prepare(await unusedName(trial), signal);
      // A queue that stayed would take the notices that later rules capture for themselves.
      await using cleanup = new AsyncDisposableStack();
      cleanup.defer(async () => {
        if (await exists(trial, prepared.name)) await subject.deleteTopic!(prepared.name);
      });
      expect(await capture.state(signal)).toEqual({ queues: [], gap: expect.any(String) });
      await prepared.apply(signal, TEST_PERMIT);
      expect(await capture.state(signal)).toEqual({ queues: [prepared.name], gap: null });
      await subject.failAll!(source, 'failing');
      await expect.poll(() => subject.readBack!(prepared.name, 2), { interval: 10 }).toHaveLength(2);
      const again = await capture.prepare(undefined, signal).catch((error: unknown) => error);
      expect(again).toMatchObject({ code: 'ALREADY_EXISTS' });
    },
  },

  requests: {
    async 'a request reaches the service once, only when it is sent, and the reply comes back whole'(trial) {
      const { subject, signal } = trial;
      const requests = await capability(trial, 'requests');
      const address = await unusedName(trial);
      using service = await subject.echo!(address);
      const headers: [string, Buffer][] = [['trace', Buffer.from('7')]];
      const question = { subject: address, headers, value: Buffer.from('ping') };
      expect(await requests.prepare(question, signal)).toEqual({ warnings: [], commandsServer: false });
      expect(await requests.send(question, REPLY_MS, signal, TEST_PERMIT)).toEqual({ headers, value: question.value });
      expect(service.received).toEqual(['ping']);
    },

    async 'a request that nothing listens for is told apart from one that times out'(trial) {
      const requests = await capability(trial, 'requests');
      const question = { subject: await unusedName(trial), headers: [], value: Buffer.alloc(0) };
      const outcome = await requests
        .send(question, REPLY_MS, trial.signal, TEST_PERMIT)
        .catch((error: unknown) => error);
      expect(outcome).toMatchObject({ code: 'NO_RESPONDERS' });
    },
  },
};
