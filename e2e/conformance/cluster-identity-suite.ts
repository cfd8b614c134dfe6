import { expect } from 'vitest';
import type { Adapter } from '../../electron/brokers/adapter.ts';
import type { Identification } from '../../electron/brokers/identity.ts';
import { compareTopics } from '../../electron/engine/connections/identity/evidence.ts';
import { patched } from './faults.ts';
import type { Fault } from './faults.ts';
import type { Suite } from './subject.ts';

export const clusterIdentitySuite: Suite = {
  async 'a cluster is known again by what it says, and asking changes nothing'({ subject, sample, signal }) {
    const { identification } = subject.adapter;
    const ask = () => Promise.all([identification.describe(signal), identification.fingerprint(sample.name, signal)]);
    const inventory = await subject.inventory();
    const [[first, firstTopic], [second, secondTopic]] = [await ask(), await ask()];
    expect(second).toEqual(first);
    expect(compareTopics(firstTopic, secondTopic)).toBe('same');
    expect(await subject.inventory()).toEqual(inventory);
  },

  // A topic that is made again is what one server can show of a namesake on another cluster.
  async 'a fingerprint is not that of another topic of the same name and content'({ subject, signal }) {
    const { identification } = subject.adapter;
    const name = await subject.createTopic({ apart: true });
    const fill = async () => {
      await subject.write(name, [{ key: 'k', value: 'v', headers: [] }]);
      return identification.fingerprint(name, signal);
    };
    const before = await fill();
    await subject.recreate(name);
    expect(compareTopics(before, await fill())).not.toBe('same');
    await expect(identification.fingerprint(subject.missingTopic(), signal)).rejects.toMatchObject({
      code: 'TOPIC_NOT_FOUND',
    });
  },
};

function onIdentification(change: Partial<Identification>): Fault['spoil'] {
  return ({ adapter }): Adapter => patched(adapter, { identification: patched(adapter.identification, change) });
}

export const clusterIdentityFaults: Fault[] = [
  {
    name: 'describes its cluster differently each time',
    suite: 'core',
    caughtBy: 'a cluster is known again',
    spoil: onIdentification({ describe: async () => ({ traits: { Id: crypto.randomUUID() }, marks: [] }) }),
  },
  {
    name: 'gives no evidence',
    suite: 'core',
    caughtBy: 'a cluster is known again',
    spoil: onIdentification({ fingerprint: async () => ({ origin: null, marks: [], createdAt: null }) }),
  },
  {
    name: "takes a topic's name for its fingerprint",
    suite: 'core',
    caughtBy: 'a fingerprint is not',
    spoil: onIdentification({ fingerprint: async (topic) => ({ origin: topic, marks: [], createdAt: null }) }),
  },
];
