import { hasCode, WeirError } from '../../../../shared/model/errors.ts';
import { isName } from '../wire/subjects.ts';
import { ALL } from './stream.ts';
import type { Stream } from './stream.ts';

export interface ConsumerInfo {
  name: string;
  config: {
    durable_name?: string;
    deliver_subject?: string;
    deliver_group?: string;
    deliver_policy: string;
    opt_start_seq?: number;
    opt_start_time?: string;
    ack_policy: string;
    max_deliver?: number;
    max_ack_pending?: number;
    filter_subject?: string;
    filter_subjects?: string[];
    pause_until?: string;
  };
  delivered: { stream_seq: number; consumer_seq: number; last_active?: string };
  ack_floor: { stream_seq: number; consumer_seq: number };
  /** In flight. */
  num_ack_pending: number;
  num_redelivered: number;
  /** Pull requests that wait for messages. */
  num_waiting: number;
  /** Never delivered. */
  num_pending: number;
  push_bound?: boolean;
  paused?: boolean;
  /** The server's time. */
  ts?: string;
}

export function listConsumers({ client, name }: Stream, signal: AbortSignal): Promise<ConsumerInfo[]> {
  type Page = { total: number; consumers: ConsumerInfo[] | null };
  return client.list(`CONSUMER.LIST.${name}`, {}, ({ consumers }: Page) => consumers ?? [], signal);
}

/** As in `CONSUMER.PAUSE.orders.billing`. Throws NOT_FOUND. */
export async function callConsumer<T>(
  stream: Stream,
  verb: 'INFO' | 'PAUSE' | 'RESET',
  consumer: string,
  input: object | null,
  signal: AbortSignal,
): Promise<T> {
  const missing = new WeirError('NOT_FOUND', `${stream.name} has no consumer named "${consumer}".`, {
    hint: 'List them with `weir consumers`.',
  });
  if (!isName(consumer)) throw missing;
  try {
    return await stream.client.call<T>(`CONSUMER.${verb}.${stream.name}.${consumer}`, input, signal);
  } catch (error) {
    throw hasCode(error, 'NOT_FOUND') ? missing : error;
  }
}

export function consumerInfo(stream: Stream, consumer: string, signal: AbortSignal): Promise<ConsumerInfo> {
  return callConsumer(stream, 'INFO', consumer, null, signal);
}

/** The server lets no two of them overlap. */
export function filtersOf({ config }: ConsumerInfo): string[] {
  return config.filter_subjects ?? [config.filter_subject || ALL];
}
