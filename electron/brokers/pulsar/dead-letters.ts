import { hasCode } from '../../../shared/model/errors.ts';
import type { Offset } from '../../../shared/model/offset.ts';
import type { Part } from '../../../shared/model/topic.ts';
import { Log } from '../../log/log.ts';
import { toAckData } from '../../pulsar-client/consumer/held-entry.ts';
import { classicPath, namespacePath } from '../../pulsar-client/core/admin-paths.ts';
import { ANY_SCHEMA, Channel, MANAGED } from '../../pulsar-client/core/channel.ts';
import type { PulsarSession } from '../../pulsar-client/core/session.ts';
import type { MessageIdData } from '../../pulsar-client/wire/commands.ts';
import { offered } from '../adapter.ts';
import type { Topic } from '../adapter.ts';
import type { DeadLetters, LetterAddress, Retention } from '../dead-letters.ts';
import { letterConventions, sourceNamesOf } from './letter-conventions.ts';
import { toPoint } from './offsets.ts';
import { readersOf } from './other-readers.ts';
import { unlessMissing } from './part-log.ts';
import type { PulsarLog } from './part-log.ts';
import { markDeleteAt } from './physical-topic.ts';
import type { PhysicalTopic } from './physical-topic.ts';
import { BATCH_INDEX_SETTING, batchIndexSupport } from './positions/batch-index.ts';

const log = new Log('pulsar');

const ACKS_PER_REQUEST = 1000;

interface DeadLetterTopic {
  session: PulsarSession;
  topic: Topic;
}

const UNHELD_AND_UNKNOWN =
  'No subscription holds this queue, and only an admin of the tenant may see whether its retention keeps the letters.';
const ASSUMED_DEFAULTS =
  "The broker's default retention and TTL could not be read, and are taken to be Pulsar's own: none.";

/** -1 is without limit, and 0 in either is none. */
interface RetentionPolicy {
  retentionTimeInMinutes: number;
  retentionSizeInMB: number;
}

/** A scalable topic has only its namespace's policies. The broker's defaults are told to a superuser alone. */
async function policiesOf(
  { session, topic: { summary } }: DeadLetterTopic,
  signal: AbortSignal,
): Promise<RetentionPolicy & { ttl: number; isAssumed: boolean }> {
  const get = <T>(path: string, query = {}): Promise<T | undefined> =>
    session.admin.request<T | undefined>('GET', path, { query, signal });
  const base = summary.kind === 'scalable' ? namespacePath(summary.namespace) : classicPath(summary.name);
  const [retention, ttl] = await Promise.all([
    get<RetentionPolicy>(`${base}/retention`, { applied: true }),
    get<number>(`${base}/messageTTL`, { applied: true }),
  ]);
  const isKnown = retention && ttl !== undefined;
  const runtime = '/admin/v2/brokers/configuration/runtime';
  const defaults = isKnown
    ? undefined
    : await get<Record<string, string>>(runtime).catch(
        log.drop("Could not read the broker's default retention, so it is shown as assumed"),
      );
  return {
    retentionTimeInMinutes: retention?.retentionTimeInMinutes ?? Number(defaults?.defaultRetentionTimeInMinutes ?? 0),
    retentionSizeInMB: retention?.retentionSizeInMB ?? Number(defaults?.defaultRetentionSizeInMB ?? 0),
    ttl: ttl ?? Number(defaults?.ttlDurationDefaultInSeconds ?? 0),
    isAssumed: !isKnown && !defaults,
  };
}

async function retentionOf(queue: DeadLetterTopic, signal: AbortSignal): Promise<Retention> {
  // Policies are for a tenant's admin, but keeping and acknowledging letters takes only `consume`.
  const policies = policiesOf(queue, signal).catch((error: unknown) => {
    if (hasCode(error, 'NOT_ALLOWED')) return { refusal: error.message };
    throw error;
  });
  const [policy, stats] = await Promise.all([policies, offered(queue.topic, 'stats')!.sample(signal)]);
  const readers = await readersOf(queue.session.admin, queue.topic.summary, stats, signal);
  const subscriptions = stats.subscriptions.map(({ name }) => name).filter((name) => !readers.includes(name));
  if ('refusal' in policy) {
    return {
      keptMs: 0,
      risk: subscriptions.length === 0 ? UNHELD_AND_UNKNOWN : null,
      subscriptions,
      readers,
      ...policy,
    };
  }
  const { retentionTimeInMinutes: minutes, retentionSizeInMB: megabytes, ttl } = policy;
  const keptMs = megabytes >= 0 ? 0 : minutes < 0 ? Infinity : minutes * 60_000;
  const limits = [
    minutes > 0 && `after ${minutes.toLocaleString('en')} minutes`,
    megabytes > 0 && `beyond ${megabytes.toLocaleString('en')} MB`,
  ];
  const when = minutes === 0 || megabytes === 0 ? 'at any time' : limits.filter(Boolean).join(' or ');
  const unheld =
    subscriptions.length === 0
      ? 'No subscription holds this queue'
      : ttl > 0 && `Its messages expire after ${ttl.toLocaleString('en')} seconds, even under a subscription`;
  const risk = keptMs === Infinity || !unheld ? null : `${unheld}, so the broker may delete its letters ${when}.`;
  const unread = policy.isAssumed ? ASSUMED_DEFAULTS : stats.holes[0]?.message;
  return { keptMs, risk, subscriptions, readers, unread };
}

/** It grants no permits, so it takes no message from the subscription's own consumers. */
export async function onSubscription(
  { session, name, managed }: Pick<PhysicalTopic, 'session' | 'name' | 'managed'>,
  subscription: string,
  signal: AbortSignal,
  use?: (channel: Channel) => Promise<void>,
): Promise<void> {
  const channel = await Channel.open(
    session,
    {
      topic: name,
      subscription,
      subType: 'Shared',
      durable: true,
      schema: ANY_SCHEMA,
      initialPosition: 'Earliest',
      metadata: managed ? [MANAGED] : [],
    },
    { onDelivery: () => undefined, onClosed: () => undefined },
    signal,
  );
  try {
    await use?.(channel);
  } finally {
    await channel.close();
  }
}

function batchOf(offset: Offset): string {
  return offset.slice(0, offset.lastIndexOf(':'));
}

function toAcks(letters: LetterAddress[]): MessageIdData[] {
  const entries = Map.groupBy(letters, ({ offset }) => batchOf(offset));
  return [...entries.values()].map((ofEntry) => {
    const indexes = new Set(ofEntry.map(({ offset }) => toPoint(offset).index));
    const { offset, details } = ofEntry[0]!;
    return toAckData(toPoint(offset), Number(details.batchSize ?? 1), (index) => indexes.has(index));
  });
}

/** The letters that are only some of their batch. */
function inPartsOfBatches(letters: LetterAddress[]): LetterAddress[] {
  const entries = Map.groupBy(letters, ({ part, offset }) => `${part} ${batchOf(offset)}`);
  return [...entries.values()].filter((ofEntry) => ofEntry.length < Number(ofEntry[0]!.details.batchSize ?? 1)).flat();
}

export function pulsarDeadLetters(queue: DeadLetterTopic): DeadLetters {
  const { session, topic } = queue;
  const { summary } = topic;
  const physical = (id: string): PhysicalTopic => (topic.log({ id } as Part) as PulsarLog).topic;
  return {
    conventions: letterConventions,
    sourceNamer: () => Promise.resolve((text) => sourceNamesOf(text, summary.namespace)),
    batchOf,
    retention: (signal) => retentionOf(queue, signal),

    /** A reader at the earliest stands just before the first ledger, and only whole ledgers are removed. */
    async floor(part, signal) {
      const first = await unlessMissing(markDeleteAt(physical(part), 'earliest', signal), undefined);
      return first && first.ledger >= 0 ? `${first.ledger}:${first.entry}` : null;
    },

    async isHeldBack(part, signal) {
      return (await topic.log({ id: part } as Part).extent(signal)).withheld !== undefined;
    },

    /** The broker tells only when it refuses a name, so a reader tries one. */
    async requiredPrefix(signal) {
      const part = physical((await topic.layout(signal)).parts.at(-1)!.id);
      await unlessMissing(markDeleteAt(part, 'latest', signal), undefined);
      return session.readerNames.roleOn(part.name) ?? '';
    },

    async protect(subscription, signal) {
      // Only one that was made this way follows the topic through splits, but it leaves out the sealed segments.
      if (summary.kind === 'scalable')
        await session.admin.createSubscription(summary.name, subscription, 'QUEUE', signal);
      for (const { id } of (await topic.layout(signal)).parts) {
        await unlessMissing(onSubscription(physical(id), subscription, signal), undefined);
      }
    },

    async ignoredAcks(letters, signal) {
      const partial = inPartsOfBatches(letters);
      if (partial.length === 0) return undefined;
      const { isOn, assumption } = await batchIndexSupport(session, signal);
      const reason = `The broker takes only whole batches while ${BATCH_INDEX_SETTING} is false.`;
      return isOn ? undefined : { letters: new Set(partial), reason: assumption ? `${reason} ${assumption}` : reason };
    },

    async acknowledge(subscription, letters, signal) {
      for (const [part, ofPart] of Map.groupBy(letters, (letter) => letter.part)) {
        const acknowledging = onSubscription(physical(part), subscription, signal, async (channel) => {
          const { connection, consumerId } = channel;
          for (const acks = toAcks(ofPart); acks.length > 0;) {
            const messageId = acks.splice(0, ACKS_PER_REQUEST);
            await connection.request('ack', { consumerId, ackType: 'Individual', messageId }, signal);
          }
        });
        await unlessMissing(acknowledging, undefined);
      }
    },
  };
}
