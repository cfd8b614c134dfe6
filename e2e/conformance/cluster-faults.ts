import type { ClusterCapabilityTypes } from '../../electron/brokers/cluster-capabilities.ts';
import type { ClusterCapabilityName } from '../../shared/model/cluster-capabilities.ts';
import { WeirError } from '../../shared/model/errors.ts';
import { TEST_PERMIT } from '../support/write-permit.ts';
import { withClusterCapability } from './faults.ts';
import type { Fault } from './faults.ts';
import type { Subject } from './subject.ts';

function fault<Name extends ClusterCapabilityName>(
  suite: Name,
  caughtBy: string,
  name: string,
  change: (real: ClusterCapabilityTypes[Name], subject: Subject) => Partial<ClusterCapabilityTypes[Name]>,
): Fault {
  return {
    name,
    suite,
    caughtBy,
    spoil: (subject) =>
      withClusterCapability(subject.adapter, suite, (real) => ({ ...real, ...change(real, subject) })),
  };
}

export const clusterFaults: Fault[] = [
  fault('creation', 'a topic of each kind', 'creates fewer parts than it prepared', (real) => ({
    create: (topic, signal) => real.create({ ...topic, parts: 1 }, signal, TEST_PERMIT),
  })),
  fault('creation', 'a topic of each kind', 'creates a topic while it prepares', (real) => ({
    async prepare(wanted, signal) {
      const topic = await real.prepare(wanted, signal);
      await real.create(topic, signal, TEST_PERMIT);
      return topic;
    },
  })),
  fault('scratchTopics', 'a scratch topic', 'leaves a scratch topic behind', () => ({ remove: async () => undefined })),
  fault('consuming', 'each type of consumer', 'drops the keys', (real) => ({
    async open(topic, type, signal) {
      const consumer = await real.open(topic, type, signal, TEST_PERMIT);
      return { ...consumer, receive: async (waiting) => ({ ...(await consumer.receive(waiting)), key: null }) };
    },
  })),
  fault('consuming', 'refusing moves', 'moves older messages too', (real, subject) => ({
    async refuseAll(topic, queue, signal) {
      const [older] = await subject.readBack!(topic, 1);
      await subject.write(queue, [{ key: String(older!.key), value: String(older!.value), headers: [] }]);
      return real.refuseAll(topic, queue, signal, TEST_PERMIT);
    },
  })),
  fault('topicChanges', 'a watch tells', 'never tells of a change', () => ({
    async *watch() {
      yield 'begun';
    },
  })),
  fault('advertisedEndpoints', 'the advertised endpoints', 'invents an endpoint', (real) => ({
    list: async (signal) => [...(await real.list(signal)), { host: '127.0.0.1', port: 1 }],
  })),
  fault('queueNames', 'the name that', 'recognises no name', () => ({ conventions: [] })),
  fault('queueNames', 'the name that', 'takes every topic for a queue', ({ conventions }) => ({
    conventions: [...conventions, { ...conventions[0]!, recognise: () => ({ role: 'dead', sources: [] }) }],
  })),
  fault('separateQueues', 'a queue is listed', 'lists no queues', () => ({ list: async () => [] })),
  fault('separateQueues', 'a queue is listed', 'lists topics as queues', (real, { adapter }) => ({
    list: async (...args) => [...(await real.list(...args)), ...(await adapter.listTopics(...args))],
  })),
  fault('letterCapture', 'there is a gap', 'hides the gap', (real) => ({
    state: async (signal) => ({ ...(await real.state(signal)), gap: null }),
  })),
  fault('letterCapture', 'there is a gap', 'makes no queue', (real) => ({
    prepare: async (name, signal) => ({ ...(await real.prepare(name, signal)), apply: async () => undefined }),
  })),
  fault('requests', 'a request reaches', 'sends a request while it prepares', (real) => ({
    prepare: (question, signal) =>
      real.send(question, 20_000, signal, TEST_PERMIT).then(() => real.prepare(question, signal)),
  })),
  fault('requests', 'a request reaches', 'drops the headers', (real) => ({
    send: (question, ...rest) => real.send({ ...question, headers: [] }, ...rest),
  })),
  fault('requests', 'a request that nothing', 'calls every failure a timeout', (real) => ({
    send: (...args) => real.send(...args).catch(() => Promise.reject(new WeirError('TIMEOUT', 'No reply.'))),
  })),
];
