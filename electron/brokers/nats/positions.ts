import type { Subscription } from '../../../shared/model/consumers.ts';
import type { Pause, Positions } from '../positions.ts';
import { callConsumer, consumerInfo, filtersOf, listConsumers } from './client/consumers.ts';
import type { ConsumerInfo } from './client/consumers.ts';
import { ALL } from './client/stream.ts';
import type { Stream } from './client/stream.ts';
import { PART } from './context.ts';
import type { StreamContext } from './context.ts';

/** A worker asks for nothing while it deals with what it has. This is how long the server lets it take by default. */
const BUSY_MS = 30_000;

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
export async function nextFor(stream: Stream, consumer: ConsumerInfo, signal: AbortSignal): Promise<number> {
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
  ];
}

function toSubscription(topic: string, consumer: ConsumerInfo): Subscription {
  const { name, config, paused } = consumer;
  const backlog = backlogOf(consumer);
  const style = config.deliver_subject === undefined ? 'pull' : 'push';
  return {
    topic,
    name,
    type: config.durable_name ? style : `ephemeral ${style}`,
    unit: 'messages',
    backlog,
    caughtUp: backlog === 0,
    unacknowledged: consumer.num_ack_pending,
    messagesOutPerSecond: null,
    members: [],
    membersUnknown: 'NATS does not tell which clients use a consumer.',
    attended: isAttended(consumer),
    parts: [{ id: PART, backlog, waitingFor: [] }],
    facts: factsOf(consumer),
    ...(paused && config.pause_until && { pausedUntil: new Date(config.pause_until).toISOString() }),
  };
}

export async function subscriptionsOf({ stream, rates }: StreamContext, signal: AbortSignal): Promise<Subscription[]> {
  return (await listConsumers(stream, signal)).map((consumer) => ({
    ...toSubscription(stream.name, consumer),
    messagesOutPerSecond: rates.of(`${stream.name}.${consumer.name}`, consumer.delivered.consumer_seq),
  }));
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
  };
}

export function natsPause({ stream }: StreamContext): Pause {
  return {
    async set(name, until, signal) {
      const input = until === null ? {} : { pause_until: new Date(until).toISOString() };
      await callConsumer(stream, 'PAUSE', name, input, signal);
    },
  };
}
