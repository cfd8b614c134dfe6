import { KEEPING_SUBSCRIPTION } from '../../../shared/model/dead-letter.ts';
import { WeirError } from '../../../shared/model/errors.ts';
import type { Topic } from '../../brokers/adapter.ts';
import { required } from '../connections/capabilities.ts';
import { openTopic } from '../connections/context.ts';
import { groupResource } from '../consumers/subscription.ts';
import type { Planner } from '../writes/planner.ts';
import { answered, readBack } from '../writes/topic-facts.ts';

/** `prefix` is what `DeadLetters.requiredPrefix` gave. */
export function checkPrefix({ summary, vocabulary }: Topic, subscription: string, prefix: string): void {
  if (subscription.startsWith(prefix)) return;
  const noun = vocabulary.subscription;
  throw new WeirError(
    'NOT_ALLOWED',
    `On ${summary.name} you may use only a ${noun} whose name begins with "${prefix}".`,
    {
      hint: `Name such a ${noun}, or connect as a user who may use "${subscription}".`,
    },
  );
}

export const planProtection: Planner<'queues.protect'> = async (input, context) => {
  const { connection, topic: queue } = await openTopic(input, context);
  const { name, shortName } = queue.summary;
  const capability = required(queue, 'deadLetters');
  const noun = queue.vocabulary.subscription;
  if (!capability.protect) throw new WeirError('UNSUPPORTED', `On this broker no ${noun} holds messages back.`);
  const prefix = (await capability.requiredPrefix?.(context.signal)) ?? '';
  const isPrefixed = input.subscription === KEEPING_SUBSCRIPTION && !KEEPING_SUBSCRIPTION.startsWith(prefix);
  const subscription = isPrefixed ? `${prefix}-${KEEPING_SUBSCRIPTION}` : input.subscription;
  checkPrefix(queue, subscription, prefix);
  const { risk, subscriptions } = await capability.retention(context.signal);
  if (subscriptions.includes(subscription)) {
    throw new WeirError('ALREADY_EXISTS', `${name} has the ${noun} "${subscription}" already.`);
  }
  const resource = groupResource(queue, subscription);
  const exists = async (signal: AbortSignal): Promise<boolean> =>
    (await capability.retention(signal)).subscriptions.includes(subscription);
  return {
    title: `Keep the letters of ${shortName}`,
    connection,
    topic: name,
    facts: [
      ['Queue', name],
      ['Now', risk ?? 'Its letters are kept already.'],
      [`New ${noun}`, `${subscription}, from the oldest letter`],
    ],
    detail: null,
    warnings: [
      ...(isPrefixed ? [`The name is ${subscription}, since the broker wants it to begin with your role.`] : []),
      'The queue then grows until its letters are acknowledged, and that backlog counts towards any quota.',
    ],
    resources: [{ ...resource, lease: 'exclusive' }],
    effects: [{ resource, fact: 'exists', before: false, after: true }],
    // One that somebody else has made may stand past the letters, and would hold none of them.
    preconditions: [{ resource, fact: 'exists', expected: false, text: `No ${noun} has this name.`, observe: exists }],
    async apply(job) {
      await answered(capability.protect?.(subscription, job.signal, job.permit));
      const held = { note: `The ${noun} ${subscription} now holds the letters of ${shortName}.` };
      return readBack(held, async () => ((await exists(job.signal)) ? held : `it does not list ${subscription}`));
    },
  };
};
