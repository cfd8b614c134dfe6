import { describeBacklog, missingFrom } from '../../../shared/model/consumers.ts';
import { WeirError } from '../../../shared/model/errors.ts';
import { findSubscription, groupResource } from '../consumers/subscription.ts';
import type { Planner } from '../writes/planner.ts';
import { answered, readBack } from '../writes/topic-facts.ts';
import { required } from '../connections/capabilities.ts';
import { openTopic } from '../connections/context.ts';
import { partsNamed } from './words.ts';

export const planCover: Planner<'subscription.cover'> = async (input, context) => {
  const { connection, topic } = await openTopic(input, context);
  const { subscription } = input;
  const { name } = topic.summary;
  const noun = topic.vocabulary.subscription;
  const changes = required(topic, 'subscriptionChanges');
  if (!changes.cover)
    throw new WeirError('UNSUPPORTED', `A ${noun} of ${name} is on all its ${topic.partNoun}s by itself.`);
  const missing = async (signal: AbortSignal): Promise<string[] | undefined> => {
    const found = await findSubscription(topic, subscription, signal);
    return found && missingFrom(found);
  };
  const parts = await missing(context.signal);
  if (!parts) throw new WeirError('NOT_FOUND', `${name} has no ${noun} named "${subscription}".`);
  if (parts.length === 0)
    throw new WeirError('ALREADY_EXISTS', `${subscription} is on every ${topic.partNoun} already.`);
  const resource = groupResource(topic, subscription);
  return {
    connection,
    topic: name,
    title: `Add the ${noun} ${subscription} to ${partsNamed(topic.partNoun, parts)} of ${name}`,
    facts: [
      ['Missing from', partsNamed(topic.partNoun, parts)],
      ['Starts there at', 'the earliest message'],
      ['Elsewhere', 'nothing changes'],
    ],
    detail: null,
    resources: [{ ...resource, lease: 'exclusive' }],
    effects: [{ resource, fact: 'missingFrom', before: parts, after: [] }],
    warnings: ['Its backlog rises by what was written there, and the broker keeps that until it is acknowledged.'],
    preconditions: [
      {
        resource,
        fact: 'missingFrom',
        expected: parts,
        text: `The ${noun} exists, and is missing from the same ${topic.partNoun}s.`,
        observe: async (now) => (await missing(now)) ?? null,
      },
    ],
    async apply({ signal, permit }) {
      await answered(changes.cover?.(subscription, parts, signal, permit));
      const note = `${subscription} is now on every ${topic.partNoun}.`;
      return readBack({ note }, async () => {
        const now = await findSubscription(topic, subscription, signal);
        if (!now) return `it does not list ${subscription}`;
        const left = missingFrom(now);
        if (left.length > 0) return `${subscription} is still missing from ${partsNamed(topic.partNoun, left)}`;
        return {
          note: `${note} Its backlog is ${describeBacklog(now, now.unit)}.`,
          result: { backlog: now.backlog, unit: now.unit },
        };
      });
    },
  };
};
