// Pulsar gives a topic no id, so it is known by when its parts were created. An instance lists a few of them, as in
// `0@1767225600000,1@1767225600004`, since any one can go while the topic stays: a sealed segment is pruned, and an
// idle partition is deleted and later created again.

import { asSentence, messageOf } from '../../../shared/model/errors.ts';
import type { Layout } from '../../../shared/model/topic.ts';
import { unknownIdentity } from '../topic-identity.ts';
import type { TopicIdentity } from '../topic-identity.ts';
import type { CreationTimeReader } from './creation-times.ts';

const SEGMENTS_LISTED = 4;
/** Each costs a request for its stats. */
export const PARTITIONS_LISTED = 2;

/** By part, in milliseconds since 1970. */
type CreationTimes = Map<string, number>;

function format(times: [id: string, createdAt: number][]): string {
  return times.map(([id, createdAt]) => `${id}@${createdAt}`).join();
}

function parse(instance: string): CreationTimes {
  return new Map([...instance.matchAll(/(\w+)@(\d+)/g)].map(([, id, createdAt]) => [id!, Number(createdAt)]));
}

/** Undefined when the two have no part in common. */
function differ(then: CreationTimes, now: CreationTimes): boolean | undefined {
  const common = [...then].filter(([id]) => now.has(id));
  return common.length === 0 ? undefined : common.every(([id, createdAt]) => now.get(id) !== createdAt);
}

export function scalableIdentity({ parts }: Layout): TopicIdentity {
  const times = parts.flatMap(({ id, createdAt }): [string, number][] => (createdAt === null ? [] : [[id, createdAt]]));
  if (times.length === 0) return unknownIdentity('The broker does not say when the segments were created.');
  const highestId = Math.max(...parts.map(({ id }) => Number(id)));
  return {
    // The newest segments are the last to be pruned.
    instance: format(times.slice(-SEGMENTS_LISTED)),
    replaces(earlier) {
      const then = parse(earlier ?? '');
      // Ids only rise, so a topic that has not reached one is not the topic that had it.
      return differ(then, new Map(times)) ?? then.keys().some((id) => Number(id) > highestId);
    },
  };
}

/** `physical` has the names of the first partitions, or that of a plain topic. */
export async function classicIdentity(
  creationTimes: Pick<CreationTimeReader, 'read'>,
  physical: string[],
  isPartitioned: boolean,
  signal: AbortSignal,
): Promise<TopicIdentity> {
  const created = await Promise.all(physical.map((topic) => creationTimes.read(topic, signal)));
  const times = created.flatMap((time, index): [string, number][] =>
    time ? [[isPartitioned ? String(index) : 'plain', time]] : [],
  );
  if (times.length === 0) return unknownIdentity('The broker does not say when this topic was created.');
  return {
    instance: format(times),
    replaces(earlier) {
      const then = parse(earlier ?? '');
      const isOtherKind = then.size > 0 && then.has('plain') === isPartitioned;
      return differ(then, new Map(times)) ?? isOtherKind;
    },
  };
}

export function identityWithoutStats(error: unknown): TopicIdentity {
  return unknownIdentity(`Only its stats say when it was created. ${asSentence(messageOf(error))}`);
}
