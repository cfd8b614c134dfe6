import { describeBacklog } from '../../../shared/model/consumers.ts';
import { WeirError } from '../../../shared/model/errors.ts';
import type { SubscriptionChanges, Usage } from '../../brokers/management.ts';
import type { Planner } from '../writes/planner.ts';
import { required } from '../connections/capabilities.ts';
import { openTopic } from '../connections/context.ts';
import { clientsWarning, connectedConsumers, inUse } from './topics.ts';
import { capitalised } from '../text/words.ts';
import type { Vocabulary } from '../../../shared/model/vocabulary.ts';

function finder(
  changes: SubscriptionChanges,
  wanted: string,
): (signal: AbortSignal) => Promise<Usage['subscriptions'][number] | undefined> {
  return async (signal) => (await changes.list(signal)).find(({ name }) => name === wanted);
}

function choose<T extends string>(
  what: string,
  choices: T[],
  given: string | undefined,
  words: Vocabulary,
): T | undefined {
  const choice = given === undefined ? choices[0] : choices.find((known) => known === given.toLowerCase());
  if (choice !== undefined || given === undefined) return choice;
  throw new WeirError(
    'INVALID_INPUT',
    `A ${words.subscription} of this ${words.topic} cannot have the ${what} "${given}".`,
    {
      hint: choices.length > 0 ? `It can have ${choices.join(' or ')}.` : `Its ${words.consumer}s choose the ${what}.`,
    },
  );
}

export const planSubscription: Planner<'subscription.create'> = async (input, context) => {
  const { connection, topic } = await openTopic(input, context);
  const { subscription } = input;
  const { name } = topic.summary;
  const words = topic.vocabulary;
  const changes = required(topic, 'subscriptionChanges');
  const find = finder(changes, subscription);
  const type = choose('type', changes.choices.types, input.type, words);
  const start = choose('start', changes.choices.starts, input.start, words);
  const objection = changes.objection?.(subscription);
  if (objection) throw new WeirError('UNSUPPORTED', objection);
  if (await find(context.signal)) {
    throw new WeirError('ALREADY_EXISTS', `${name} has a ${words.subscription} named "${subscription}" already.`);
  }
  const hasSealed = (await topic.layout(context.signal)).parts.some(({ state }) => state === 'sealed');
  const earliest = hasSealed ? `the earliest message of the active ${topic.partNoun}s` : 'the earliest message';
  return {
    connection,
    topic: name,
    title: `Create the ${words.subscription} ${subscription} on ${name}`,
    facts: [
      ['Type', type ?? `chosen by its first ${words.consumer}`],
      ['Starts at', start === 'latest' ? 'the next message' : earliest],
    ],
    detail: null,
    lease: `subscription ${name} ${subscription}`,
    warnings: [`The broker keeps every message until this ${words.subscription} has acknowledged it.`],
    preconditions: [{ text: `No ${words.subscription} has this name.`, holds: async (now) => !(await find(now)) }],
    async apply(job) {
      await changes.create(subscription, { type, start }, job.signal, job.permit);
      return { note: `Created the ${words.subscription} ${subscription}.` };
    },
  };
};

export const planUnsubscription: Planner<'subscription.delete'> = async (input, context) => {
  const { connection, topic } = await openTopic(input, context);
  const { subscription, force } = input;
  const { name } = topic.summary;
  const words = topic.vocabulary;
  const changes = required(topic, 'subscriptionChanges');
  const find = finder(changes, subscription);
  const found = await find(context.signal);
  if (!found) throw new WeirError('NOT_FOUND', `${name} has no ${words.subscription} named "${subscription}".`);
  const clients = connectedConsumers([found], words);
  return {
    connection,
    topic: name,
    title: `Delete the ${words.subscription} ${subscription} of ${name}`,
    facts: [
      ['Backlog', describeBacklog(found, found.unit)],
      [capitalised(`${words.consumer}s`), String(found.consumers ?? 'unknown')],
    ],
    detail: null,
    confirm: name,
    lease: `subscription ${name} ${subscription}`,
    warnings: [
      `Its ${words.cursor} is lost, and the broker may remove the messages that only it was keeping.`,
      ...(clients ? [clientsWarning(clients, force)] : []),
    ],
    preconditions: [
      { text: `The ${words.subscription} exists.`, holds: async (now) => (await find(now)) !== undefined },
    ],
    before: find,
    async apply(job) {
      const now = force ? undefined : await find(job.signal);
      const stillConnected = now && connectedConsumers([now], words);
      if (stillConnected) throw inUse(subscription, stillConnected);
      await changes.remove(subscription, job.signal, job.permit);
      return { note: `Deleted the ${words.subscription} ${subscription}.` };
    },
  };
};
