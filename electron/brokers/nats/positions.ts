import type { Subscription, SubscriptionListing } from '../../../shared/model/consumers.ts';
import { asSentence, WeirError } from '../../../shared/model/errors.ts';
import { reported, unknown, valueOf } from '../../../shared/model/figure.ts';
import { Backoff } from '../../async/backoff.ts';
import { toSubscription } from '../figures.ts';
import type { Pause, Positions } from '../positions.ts';
import { callConsumer, consumerInfo, filtersOf, listConsumers } from './client/consumers.ts';
import type { ConsumerInfo } from './client/consumers.ts';
import { ALL } from './client/stream.ts';
import type { JetStreamApi } from './client/stream.ts';
import { PART } from './context.ts';
import type { StreamContext } from './context.ts';
import { replicaFacts } from './replicas.ts';

/** A worker asks for nothing while it deals with what it has. This is how long the server lets it take by default. */
const BUSY_MS = 30_000;
const APPLYING = { initialMs: 10, maxMs: 500 };
const APPLIED_WITHIN_MS = 8000;

function isAttended({
  config,
  num_waiting: waiting,
  num_ack_pending: held,
  push_bound: bound,
  delivered,
  ts,
}: ConsumerInfo): boolean {
  if (config.deliver_subject !== undefined) return bound === true;
  const quietMs = (ts ? Date.parse(ts) : Date.now()) - Date.parse(delivered.last_active ?? '');
  return waiting > 0 || (held > 0 && quietMs < BUSY_MS);
}

export function backlogOf(consumer: ConsumerInfo): number {
  return consumer.num_pending + consumer.num_ack_pending;
}

/** The sequence of the oldest message that it may still have to deal with, or the end of the stream. */
export async function nextFor(stream: JetStreamApi, consumer: ConsumerInfo, signal: AbortSignal): Promise<number> {
  const from = (consumer.num_ack_pending > 0 ? consumer.ack_floor : consumer.delivered).stream_seq + 1;
  const end = (await stream.info(signal)).state.last_seq + 1;
  const firsts = await Promise.all(filtersOf(consumer).map((filter) => stream.next(from, filter, signal)));
  return Math.max(from, Math.min(end, ...firsts.map((first) => first?.sequence ?? end)));
}

function factsOf(consumer: ConsumerInfo): [string, string][] {
  const { config, delivered, ack_floor: floor } = consumer;
  const limit = (value = -1): string => (value > 0 ? value.toLocaleString('en') : 'no limit');
  return [
    ['Subjects', filtersOf(consumer).join(', ').replace(/^>$/, 'all')],
    ['Delivered up to', `sequence ${delivered.stream_seq}`],
    ['Acknowledged up to', `sequence ${floor.stream_seq}`],
    ['Never delivered', consumer.num_pending.toLocaleString('en')],
    // The only sign of a message that ran out of deliveries, which the ack floor passes.
    ['Redelivered or given up', consumer.num_redelivered.toLocaleString('en')],
    ['Deliveries at most', limit(config.max_deliver)],
    ['In flight at most', limit(config.max_ack_pending)],
    config.deliver_subject === undefined
      ? ['Waiting pull requests', consumer.num_waiting.toLocaleString('en')]
      : ['Pushes to', `${config.deliver_subject} (${consumer.push_bound ? 'subscribed' : 'nobody is subscribed'})`],
    ...replicaFacts(consumer),
  ];
}

const NO_MEMBERS = { members: [], membersUnknown: 'NATS does not tell which clients use a consumer.' };

function describeOnline({ stream, rates }: StreamContext, consumer: ConsumerInfo, lastSequence: number): Subscription {
  const { name, config, paused, delivered } = consumer;
  // The server accepts a position past the end, and then counts nothing as pending.
  const beyond = `It stands at sequence ${delivered.stream_seq}, past the end of the stream, ${lastSequence}, so it will skip the messages up to there.`;
  const backlog = delivered.stream_seq > lastSequence ? unknown(beyond) : reported(backlogOf(consumer));
  const style = config.deliver_subject === undefined ? 'pull' : 'push';
  return toSubscription(
    {
      topic: stream.name,
      name,
      type: config.durable_name ? style : `ephemeral ${style}`,
      unit: 'messages',
      unacknowledged: consumer.num_ack_pending,
      messagesOutPerSecond: valueOf(rates.of(`${stream.name}.${name}`, consumer.delivered.consumer_seq)),
      ...NO_MEMBERS,
      attended: isAttended(consumer),
      facts: factsOf(consumer),
      ...(paused && config.pause_until && { pausedUntil: new Date(config.pause_until).toISOString() }),
    },
    [{ id: PART, backlog }],
  );
}

function describeOffline(topic: string, name: string, reason: string): Subscription {
  const figures = { unit: 'messages', unacknowledged: null, messagesOutPerSecond: null } as const;
  return toSubscription({ topic, name, type: null, offline: true, ...figures, ...NO_MEMBERS }, [
    { id: PART, backlog: unknown(asSentence(`The consumer is offline: ${reason}`)) },
  ]);
}

export async function subscriptionsOf(context: StreamContext, signal: AbortSignal): Promise<SubscriptionListing> {
  const { online, offline } = await listConsumers(context.stream, signal);
  // Asked second, so that no consumer can have passed this end meanwhile.
  const { state } = await context.stream.info(signal);
  const subscriptions = [
    ...online.map((consumer) => describeOnline(context, consumer, state.last_seq)),
    ...[...offline].map(([name, reason]) => describeOffline(context.stream.name, name, reason)),
  ];
  return { subscriptions, holes: [] };
}

export function natsPositions(context: StreamContext): Positions {
  const { stream } = context;
  return {
    list: (signal) => subscriptionsOf(context, signal),
    async locate(name, signal) {
      const consumer = await consumerInfo(stream, name, signal);
      const next = await nextFor(stream, consumer, signal);
      const filters = filtersOf(consumer);
      const hasHoles = consumer.delivered.stream_seq - next + 1 > consumer.num_ack_pending;
      const doubts = [
        hasHoles && 'NATS does not tell which of the delivered messages are still unacknowledged.',
        !filters.includes(ALL) && `It gets only those with a subject in ${filters.join(', ')}.`,
      ];
      return { cuts: { [PART]: String(next) }, approximate: doubts.filter(Boolean).join(' ') || null };
    },
    async instanceOf(name, signal) {
      const consumer = await consumerInfo(stream, name, signal);
      return `${consumer.created} ${filtersOf(consumer).join(' ')}`;
    },
  };
}

/** A cluster answers a pause once it has proposed it, before the consumer's leader knows. */
async function untilApplied(
  stream: JetStreamApi,
  name: string,
  until: number | null,
  signal: AbortSignal,
): Promise<void> {
  const backoff = new Backoff(APPLYING);
  for (const deadline = Date.now() + APPLIED_WITHIN_MS; Date.now() < deadline; await backoff.wait(signal)) {
    const { paused, config } = await consumerInfo(stream, name, signal);
    if (until === null ? !paused : Date.parse(config.pause_until ?? '') === until) return;
  }
  throw new WeirError('TIMEOUT', `NATS accepted the change, and the consumer ${name} does not show it yet.`, {
    hint: 'Look at the consumer before you try again.',
  });
}

export function natsPause({ stream }: StreamContext): Pause {
  return {
    async set(name, until, signal) {
      const input = until === null ? {} : { pause_until: new Date(until).toISOString() };
      await callConsumer(stream, 'PAUSE', name, input, signal);
      await untilApplied(stream, name, until, signal);
    },
  };
}
