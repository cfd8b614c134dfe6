import { missingFrom } from '../../../shared/model/consumers.ts';
import { WeirError } from '../../../shared/model/errors.ts';
import { findSubscription } from '../consumers/moves.ts';
import type { Planner } from '../writes/planner.ts';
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
    lease: `subscription ${name} ${subscription}`,
    warnings: ['Its backlog rises by what was written there, and the broker keeps that until it is acknowledged.'],
    preconditions: [{ text: `The ${noun} exists.`, holds: async (now) => (await missing(now)) !== undefined }],
    async apply({ signal, permit }) {
      await changes.cover?.(subscription, (await missing(signal)) ?? [], signal, permit);
      return { note: `${subscription} is now on every ${topic.partNoun}.` };
    },
  };
};
