// What planners have in common when they name a topic's resources and read a change back.

import type { ResourceKind, ResourceRef } from '../../../shared/model/change.ts';
import { asSentence, isTransient, WeirError } from '../../../shared/model/errors.ts';
import type { Layout } from '../../../shared/model/topic.ts';
import type { Topic } from '../../brokers/adapter.ts';
import type { Connection } from '../connections/connection.ts';
import type { ChangeResult, Precondition } from './change.ts';

/** A topic, or its layout or settings, which have its instance. */
export async function topicResource(
  kind: Extract<ResourceKind, 'topic' | 'layout' | 'settings'>,
  { connection, topic: { summary } }: { connection: Connection; topic: Topic },
  signal: AbortSignal,
): Promise<ResourceRef> {
  return { kind, name: summary.name, instance: (await connection.topics.identityOf(summary.name, signal)).instance };
}

/** Empty for a topic that is always one log. */
export function sameParts(topic: Topic, layout: Layout, instance: string | null): Precondition[] {
  if (topic.onePart) return [];
  const idsOf = ({ parts }: Layout): string[] => parts.map(({ id }) => id);
  return [
    {
      resource: { kind: 'layout', name: topic.summary.name, instance },
      fact: 'parts',
      expected: idsOf(layout),
      text: `The topic has the same ${topic.partNoun}s.`,
      observe: async (signal) => idsOf(await topic.layout(signal)),
    },
  ];
}

/** Awaits the one request of a change. Without an answer that is no refusal, after which a script would run it again. */
export async function answered(writing: Promise<unknown> | undefined): Promise<void> {
  try {
    await writing;
  } catch (error) {
    if (!isTransient(error)) throw error;
    throw new WeirError(
      'PARTLY_DONE',
      `The broker may have made the change, or may yet. ${asSentence(error.message)}`,
      {
        hint: 'Look at what it has now before you plan this again.',
        cause: error,
      },
    );
  }
}

/**
 * The result of a change that the broker has accepted, as `look` finds it there. Text from `look` is a clause on what is
 * amiss, and fails the job. The change stands even if the broker does not answer, so that gives `accepted`, unverified.
 */
export async function readBack(
  accepted: ChangeResult,
  look: () => Promise<ChangeResult | string>,
): Promise<ChangeResult> {
  const found = await look().catch((error: unknown) => (error instanceof WeirError ? error : Promise.reject(error)));
  if (typeof found === 'string') throw new WeirError('PARTLY_DONE', `The broker accepted the change, but ${found}.`);
  if (!(found instanceof WeirError)) return { ...found, result: { ...found.result, verified: true } };
  return {
    note: `${accepted.note} Weir could not read that back. ${asSentence(found.message)}`,
    result: { ...accepted.result, verified: false },
  };
}
