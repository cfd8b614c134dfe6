// The rules by which the engine keeps a position, a journal or a note from passing to a new topic of the same name.

import { randomUUID } from 'node:crypto';
import { expect } from 'vitest';
import type { Topic } from '../../electron/brokers/adapter.ts';
import { identityInParts, unknownIdentity } from '../../electron/brokers/topic-identity.ts';
import type { TopicIdentity } from '../../electron/brokers/topic-identity.ts';
import { identify } from '../../electron/engine/connections/topic-identity.ts';
import type { Layout } from '../../shared/model/topic.ts';
import { onTopic } from './faults.ts';
import type { Fault } from './faults.ts';
import { NotApplicable } from './subject.ts';
import type { Suite, Written } from './subject.ts';

const MESSAGES: Written[] = [0, 1, 2].map((index) => ({ key: 'same', value: `v${index}`, headers: [] }));

async function identityOf(opening: Promise<Topic>, signal: AbortSignal): Promise<TopicIdentity> {
  const topic = await opening;
  return identify(topic, await topic.layout(signal), signal);
}

export const identitySuite: Suite = {
  async 'a topic keeps its identity through writes, new parts and retention'({ subject, open, signal }) {
    if (subject.withoutTopicIds) throw new NotApplicable(subject.withoutTopicIds);
    const name = await subject.createTopic({ apart: true });
    const instances: (string | null)[] = [];
    const expectTheSame = async (): Promise<void> => {
      const identity = await identityOf(open(name), signal);
      instances.push(identity.instance);
      expect(identity.instance, identity.unknown).not.toBeNull();
      expect(instances.filter((earlier) => identity.replaces(earlier))).toEqual([]);
    };
    await expectTheSame();
    await subject.write(name, MESSAGES);
    await expectTheSame();
    await subject.removeOldest(name, MESSAGES.length);
    await expectTheSame();
    await (subject.reshape ?? subject.addPart)?.(name);
    await expectTheSame();
  },

  async 'a topic that is deleted and created again has another identity'({ subject, open, signal }) {
    if (subject.withoutTopicIds) throw new NotApplicable(subject.withoutTopicIds);
    const name = await subject.createTopic();
    const first = await identityOf(open(name), signal);
    await (subject.reshape ?? subject.addPart)?.(name);
    const grown = await identityOf(open(name), signal);
    await subject.recreate(name);
    const renewed = await identityOf(open(name), signal);
    expect([first, grown, renewed].map(({ instance }) => renewed.replaces(instance))).toEqual([true, true, false]);
    // What earlier versions of Weir stored has no instance, and must keep working.
    expect(renewed.replaces(null)).toBe(false);
  },
};

function identifiedBy(instanceOf: (layout: Layout) => string): Fault['spoil'] {
  return onTopic(() => ({
    identify: async (layout) =>
      identityInParts({ ...layout, parts: [{ ...layout.parts[0]!, instance: instanceOf(layout) }] }),
  }));
}

export const identityFaults: Fault[] = [
  {
    name: 'has a new identity each time it is asked',
    suite: 'core',
    caughtBy: 'a topic keeps',
    spoil: identifiedBy(() => randomUUID()),
  },
  {
    name: 'knows no identity',
    suite: 'core',
    caughtBy: 'a topic keeps',
    spoil: onTopic(() => ({ identify: async () => unknownIdentity('It does not look.') })),
  },
  {
    name: "takes a topic's name for its identity",
    suite: 'core',
    caughtBy: 'a topic that is deleted and created',
    spoil: identifiedBy(({ topic }) => topic),
  },
];
