// Why a figure of a partition is missing: it has no leader, or its leader did not answer.

import type { Hole } from '../../../shared/model/coverage.ts';
import { asSentence } from '../../../shared/model/errors.ts';
import type { WeirError } from '../../../shared/model/errors.ts';
import { sampleHole } from '../figures.ts';
import type { TopicContext } from './context.ts';

/** `failures` are by partition. One that is not among them has no leader. */
export function whyUnreached(topic: string, partition: number, failures: Map<number, WeirError>): string {
  const failure = failures.get(partition);
  if (!failure) return `Partition ${partition} of ${topic} has no leader.`;
  const sentences = [`The leader of partition ${partition} of ${topic} did not answer.`, asSentence(failure.message)];
  return [...sentences, failure.hint].filter(Boolean).join(' ');
}

/** For the partitions that failed, and those that had no leader when the topic was last described. */
export async function unreachedHoles(
  { cluster, topic }: TopicContext,
  failures: Map<number, WeirError>,
  signal: AbortSignal,
): Promise<Hole[]> {
  return (await cluster.topic(topic, signal)).partitions
    .filter(({ partition, leader }) => leader < 0 || failures.has(partition))
    .map(({ partition }) =>
      sampleHole(topic, String(partition), 'unreachable', whyUnreached(topic, partition, failures)),
    );
}
