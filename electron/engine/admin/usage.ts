// Who uses a topic or a subscription, and what its deletion would cost them.

import type { ResourceRef } from '../../../shared/model/change.ts';
import { describeBacklog } from '../../../shared/model/consumers.ts';
import { WeirError } from '../../../shared/model/errors.ts';
import { compareOffsets } from '../../../shared/model/offset.ts';
import type { Layout } from '../../../shared/model/topic.ts';
import type { Vocabulary } from '../../../shared/model/vocabulary.ts';
import { mapLimited } from '../../async/flow.ts';
import type { Topic } from '../../brokers/adapter.ts';
import type { Usage } from '../../brokers/management.ts';
import { Log } from '../../log/log.ts';
import { PARTS_AT_ONCE } from '../consumers/position.ts';
import { abridged, counted } from '../text/words.ts';
import type { Precondition } from '../writes/change.ts';

const log = new Log('admin');

export function connectedConsumers(subscriptions: Usage['subscriptions'], words: Vocabulary): string | undefined {
  const listed = subscriptions.flatMap(({ consumers }) => consumers ?? []).reduce((sum, count) => sum + count, 0);
  const unlisted = subscriptions.filter(({ consumers }) => consumers === null).map(({ name }) => name);
  const groups = [
    listed > 0 && counted(listed, words.consumer),
    unlisted.length > 0 && `any ${words.consumer}s of ${unlisted.join(', ')}`,
  ];
  return groups.filter(Boolean).join(' and ') || undefined;
}

export function connectedClients({ producers, subscriptions }: Usage, words: Vocabulary): string | undefined {
  const groups = [producers > 0 && counted(producers, 'producer'), connectedConsumers(subscriptions, words)];
  return groups.filter(Boolean).join(' and ') || undefined;
}

export function backlogWarning(subscription: Usage['subscriptions'][number]): string {
  const { name, unit, backlogUnknown } = subscription;
  return backlogUnknown === undefined
    ? `${name} has yet to consume ${describeBacklog(subscription, unit)}.`
    : `What ${name} has yet to consume is unknown. ${backlogUnknown}`;
}

export function clientsWarning(clients: string, force: boolean): string {
  return force
    ? `This disconnects ${clients}. A client that reconnects may create it again.`
    : `It is in use by ${clients}, so this is refused unless it is forced.`;
}

export function inUse(subject: string, clients: string): WeirError {
  return new WeirError('IN_USE', `${subject} is in use by ${clients}.`, {
    remedy: { kind: 'force' },
  });
}

/** For the end of a result's note: the backlogs that went with a deletion. */
export function describeLoss(subscriptions: Usage['subscriptions']): string {
  const losses = subscriptions
    .filter(({ backlog }) => backlog !== 0)
    .map((one) =>
      one.backlog === null
        ? `What ${one.name} had yet to consume is unknown.`
        : `${one.name} had yet to consume ${describeBacklog(one, one.unit)}.`,
    );
  return losses.length > 0 ? ` ${abridged(losses)}` : '';
}

/** For a forced change whose plan named nobody whom it would disconnect. */
export function gainsNoClient(
  resource: ResourceRef,
  clientsNow: (signal: AbortSignal) => Promise<string | undefined>,
): Precondition {
  return {
    resource,
    fact: 'clients',
    expected: null,
    text: 'No client has connected.',
    observe: async (signal) => (await clientsNow(signal)) ?? null,
  };
}

/** Empty where the ends cannot be read, since a user may be allowed to delete a topic and not to read it. */
export async function gainsNoMessage(
  resource: ResourceRef,
  topic: Topic,
  layout: Layout,
  signal: AbortSignal,
): Promise<Precondition[]> {
  const parts = layout.parts.filter(({ offline, state }) => !offline && state === 'active');
  const readEnds = (asking: AbortSignal): Promise<string[]> =>
    mapLimited(parts, PARTS_AT_ONCE, (part) => topic.log(part).end(asking));
  const ends = await readEnds(signal).catch(log.drop('Could not read the ends of a topic that is to be deleted'));
  if (!ends) return [];
  const observe = async (asking: AbortSignal): Promise<string[]> => {
    const now = await readEnds(asking);
    return parts.filter((_, index) => compareOffsets(now[index]!, ends[index]!) > 0).map(({ id }) => id);
  };
  return [{ resource, fact: 'grownParts', expected: [], text: 'No message has been written to it.', observe }];
}
