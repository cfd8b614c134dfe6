import { offered, offeredByCluster } from '../../electron/brokers/adapter.ts';
import type { Absent, Adapter, Capabilities, PartLog, Topic } from '../../electron/brokers/adapter.ts';
import type { ClusterCapabilityTypes } from '../../electron/brokers/cluster-capabilities.ts';
import type { ClusterCapabilityName } from '../../shared/model/cluster-capabilities.ts';
import { offsetAfter, START } from '../../shared/model/offset.ts';
import type { CapabilityName } from '../../shared/model/topic.ts';
import type { Subject } from './subject.ts';

/** An adapter with one thing wrong, and the start of the name of the rule that must notice. */
export interface Fault {
  name: string;
  suite: 'core' | CapabilityName | ClusterCapabilityName;
  caughtBy: string;
  spoil(subject: Subject): Adapter;
}

/** `original` with some members replaced. Unlike a spread, it keeps methods that use private fields working. */
export function patched<T extends object>(original: T, changes: Partial<T>): T {
  return new Proxy(original, {
    get(target, name) {
      const member: unknown = Reflect.get(name in changes ? changes : target, name);
      // Node 24's `using` refuses a bound function.
      return typeof member === 'function'
        ? (...args: unknown[]): unknown => Reflect.apply(member, target, args)
        : member;
    },
  });
}

export function onTopic(change: (topic: Topic) => Partial<Topic>): Fault['spoil'] {
  return ({ adapter }) =>
    patched(adapter, {
      async openTopic(name, signal) {
        const topic = await adapter.openTopic(name, signal);
        return patched(topic, change(topic));
      },
    });
}

export function onLog(change: (log: PartLog) => Partial<PartLog>): Fault['spoil'] {
  return onTopic((topic) => ({ log: (part) => patched(topic.log(part), change(topic.log(part))) }));
}

export function onCapabilities(change: (topic: Topic) => Partial<Capabilities>): Fault['spoil'] {
  return onTopic((topic) => ({ capabilities: { ...topic.capabilities, ...change(topic) } }));
}

/** `adapter`, with one of its cluster's capabilities replaced. One that the cluster lacks stays absent. */
export function withClusterCapability<Name extends ClusterCapabilityName>(
  adapter: Adapter,
  name: Name,
  change: (real: ClusterCapabilityTypes[Name]) => ClusterCapabilityTypes[Name] | Absent,
): Adapter {
  return patched(adapter, {
    async capabilities(signal) {
      const real = await offeredByCluster(adapter, name, signal);
      return { ...(await adapter.capabilities(signal)), ...(real && { [name]: change(real) }) };
    },
  });
}

export const faults: Fault[] = [
  {
    name: 'lists no topics',
    suite: 'core',
    caughtBy: 'a topic is listed',
    spoil: ({ adapter }) => patched(adapter, { listTopics: () => Promise.resolve([]) }),
  },
  {
    name: 'invents an edge',
    suite: 'core',
    caughtBy: 'a layout has',
    spoil: onTopic((topic) => ({
      async layout(signal) {
        const layout = await topic.layout(signal);
        return { ...layout, parts: layout.parts.map((part) => ({ ...part, children: [...part.children, 'x'] })) };
      },
    })),
  },
  {
    name: 'ends a part one entry early',
    suite: 'core',
    caughtBy: 'reading every part',
    spoil: onLog((log) => ({ end: async (signal) => (await log.before(await log.end(signal), 1, signal)) ?? START })),
  },
  {
    name: 'leaves out the first message of a range',
    suite: 'core',
    caughtBy: 'a range has',
    spoil: onLog((log) => ({ read: (from, ...rest) => log.read(from === START ? from : offsetAfter(from), ...rest) })),
  },
  {
    name: 'steps back by subtraction alone',
    suite: 'core',
    caughtBy: 'stepping back',
    spoil: onLog((log) => ({
      async before(offset, count, signal) {
        const earlier = await log.before(offset, count, signal);
        return earlier?.split(':')[0] === offset.split(':')[0] ? earlier : null;
      },
    })),
  },
  {
    name: 'seeks a millisecond late',
    suite: 'core',
    caughtBy: 'a time cuts',
    spoil: onLog((log) => ({ offsetAt: (time, signal) => log.offsetAt(time + 1, signal) })),
  },
  {
    name: 'measures nothing',
    suite: 'core',
    caughtBy: 'the measure',
    spoil: onLog(() => ({ measure: () => Promise.resolve(0) })),
  },
  {
    name: 'starts again from the beginning when asked to read past the end',
    suite: 'core',
    caughtBy: 'a read past the end',
    spoil: onLog((log) => ({ read: (_, ...rest) => log.read(START, ...rest) })),
  },
  {
    name: 'repeats the first end that it found',
    suite: 'core',
    caughtBy: 'the end moves',
    spoil: onTopic((topic) => {
      let first: Promise<string> | undefined;
      return { log: (part) => patched(topic.log(part), { end: (signal) => (first ??= topic.log(part).end(signal)) }) };
    }),
  },
  {
    name: 'replays history into an open read',
    suite: 'core',
    caughtBy: 'an open read',
    spoil: onLog((log) => ({ read: (_, ...rest) => log.read(START, ...rest) })),
  },
  {
    name: 'creates a topic by looking',
    suite: 'core',
    caughtBy: 'a missing topic',
    spoil: (subject) =>
      patched(subject.adapter, {
        openTopic: (name, signal) => subject.createTopic().then(() => subject.adapter.openTopic(name, signal)),
      }),
  },
  {
    name: 'never tells of a change',
    suite: 'layoutWatch',
    caughtBy: 'a watch gives',
    spoil: onCapabilities((topic) => ({
      layoutWatch: {
        async *watch(signal) {
          yield { current: await topic.layout(signal) };
        },
      },
    })),
  },
  {
    name: 'forgets the sealed parts of a lineage',
    suite: 'keyRouting',
    caughtBy: 'a key is located',
    spoil: onCapabilities((topic) => ({
      keyRouting: {
        locate(layout, key) {
          const { hash, parts } = offered(topic, 'keyRouting')!.locate(layout, key);
          return { hash, parts: parts.slice(-1) };
        },
      },
    })),
  },
  {
    name: 'calls entries messages',
    suite: 'stats',
    caughtBy: 'stats give',
    spoil: onCapabilities((topic) => ({
      stats: {
        async sample(signal) {
          const stats = await offered(topic, 'stats')!.sample(signal);
          return { ...stats, subscriptions: stats.subscriptions.map((one) => ({ ...one, unit: 'messages' })) };
        },
      },
    })),
  },
  {
    name: 'decodes nothing',
    suite: 'schemas',
    caughtBy: "a message's schema",
    spoil: onCapabilities((topic) => ({
      schemas: { ...offered(topic, 'schemas')!, decoding: () => Promise.resolve({}) },
    })),
  },
  {
    name: 'limits a topic that cannot scale',
    suite: 'readLimits',
    caughtBy: 'the headroom',
    spoil: onCapabilities(() => ({
      readLimits: { headroom: () => Promise.resolve(() => ({ messagesPerSecond: 1, bytesPerSecond: 1 })) },
    })),
  },
];
