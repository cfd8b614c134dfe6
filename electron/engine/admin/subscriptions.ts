import type { ResourceRef } from '../../../shared/model/change.ts';
import { describeBacklog } from '../../../shared/model/consumers.ts';
import { WeirError } from '../../../shared/model/errors.ts';
import { offered } from '../../brokers/adapter.ts';
import type { Topic } from '../../brokers/adapter.ts';
import type { SubscriptionChanges, Usage } from '../../brokers/management.ts';
import { Log } from '../../log/log.ts';
import type { Planner } from '../writes/planner.ts';
import { required } from '../connections/capabilities.ts';
import { openTopic } from '../connections/context.ts';
import { standsAsPreviewed } from '../consumers/standing.ts';
import { existingGroup, groupResource, sameSubscription } from '../consumers/subscription.ts';
import type { Precondition } from '../writes/change.ts';
import { answered, readBack, sameParts, topicResource } from '../writes/topic-facts.ts';
import { clientsWarning, connectedConsumers, describeLoss, gainsNoClient, inUse } from './usage.ts';
import { capitalised } from '../text/words.ts';
import type { Vocabulary } from '../../../shared/model/vocabulary.ts';

const log = new Log('admin');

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

/** Where the broker keeps no instance, only its position tells a subscription from a new one of its name. */
async function knownByPosition(
  topic: Topic,
  resource: ResourceRef,
  mayAdvance: boolean,
  signal: AbortSignal,
): Promise<Precondition[]> {
  const location = await offered(topic, 'positions')
    ?.locate(resource.name, signal)
    .catch(log.drop('Could not locate a subscription that is to be deleted'));
  if (!location) return [];
  return [standsAsPreviewed({ topic, layout: await topic.layout(signal) }, { resource, location, mayAdvance })];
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
  const layout = await topic.layout(context.signal);
  const { instance } = await topicResource('layout', { connection, topic }, context.signal);
  const resource = groupResource(topic, subscription);
  const hasSealed = layout.parts.some(({ state }) => state === 'sealed');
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
    resources: [{ ...resource, lease: 'exclusive' }],
    effects: [{ resource, fact: 'exists', before: false, after: true }],
    warnings: [`The broker keeps every message until this ${words.subscription} has acknowledged it.`],
    preconditions: [
      {
        resource,
        fact: 'exists',
        expected: false,
        text: `No ${words.subscription} has this name.`,
        observe: async (now) => (await find(now)) !== undefined,
      },
      // A split would leave the earliest messages in a part where it does not start.
      ...sameParts(topic, layout, instance),
    ],
    async apply(job) {
      await answered(changes.create(subscription, { type, start }, job.signal, job.permit));
      const note = `Created the ${words.subscription} ${subscription}.`;
      return readBack({ note }, async () => {
        const made = await find(job.signal);
        if (!made) return `it does not list ${subscription}`;
        return {
          note: `${note} Its backlog is ${describeBacklog(made, made.unit)}.`,
          result: { backlog: made.backlog, unit: made.unit },
        };
      });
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
  const resource = await existingGroup(topic, subscription, context.signal);
  // On a topic that is being written to, the backlog of an abandoned subscription never stands still.
  const isGrowing = force || ((await offered(topic, 'deletion')?.usage(context.signal))?.producers ?? 0) > 0;
  const losesNoMore: Precondition = {
    resource,
    fact: 'backlogHasGrown',
    expected: false,
    text: `Its backlog is no more than ${describeBacklog(found, found.unit)}.`,
    observe: async (now) => ((await find(now))?.backlog ?? Infinity) > (found.backlog ?? Infinity),
  };
  const consumersNow = async (signal: AbortSignal): Promise<string | undefined> => {
    const now = await find(signal);
    return now && connectedConsumers([now], words);
  };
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
    resources: [{ ...resource, lease: 'exclusive' }],
    effects: [
      { resource, fact: 'exists', before: true, after: false },
      { resource, fact: 'backlog', before: found.backlog, after: null, unit: found.unit },
    ],
    warnings: [
      `Its ${words.cursor} is lost, and the broker may remove the messages that only it was keeping.`,
      ...(isGrowing ? ['That includes whatever is written before this is applied.'] : []),
      ...(clients ? [clientsWarning(clients, force)] : []),
    ],
    preconditions: [
      sameSubscription(topic, resource),
      ...(resource.instance === null ? await knownByPosition(topic, resource, !!clients, context.signal) : []),
      ...(force && !clients ? [gainsNoClient(resource, consumersNow)] : []),
      ...(isGrowing || found.backlog === null ? [] : [losesNoMore]),
    ],
    before: find,
    async apply(job) {
      const last = (await find(job.signal)) ?? found;
      const stillConnected = force ? undefined : connectedConsumers([last], words);
      if (stillConnected) throw inUse(subscription, stillConnected);
      await answered(changes.remove(subscription, job.signal, job.permit));
      const deleted = {
        note: `Deleted the ${words.subscription} ${subscription}.${describeLoss([last])}`,
        result: { backlog: last.backlog, unit: last.unit },
      };
      return readBack(deleted, async () =>
        (await find(job.signal))
          ? {
              ...deleted,
              note: `${deleted.note} One of that name exists again, as when a ${words.consumer} reconnects.`,
            }
          : deleted,
      );
    },
  };
};
