import { hasCode, WeirError } from '../../../../shared/model/errors.ts';
import { sharedInSample } from '../../../async/sample.ts';
import { isName } from '../wire/subjects.ts';
import { isLeaderless } from './cluster-info.ts';
import type { RaftGroupInfo } from './cluster-info.ts';
import { ALL } from './stream.ts';
import type { JetStreamApi } from './stream.ts';

export interface ConsumerInfo {
  name: string;
  created: string;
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
  cluster?: RaftGroupInfo;
  /** The server's time. */
  ts?: string;
}

export interface ConsumerListing {
  online: ConsumerInfo[];
  /** By name, why each gave no answer. */
  offline: Map<string, string>;
}

interface ConsumerPage {
  total: number;
  consumers: ConsumerInfo[] | null;
  missing?: string[] | null;
  offline?: Record<string, string>;
}

async function askConsumers({ client, name: stream }: JetStreamApi, signal: AbortSignal): Promise<ConsumerListing> {
  const listing: ConsumerListing = { online: [], offline: new Map() };
  // Those that are missing count towards the offset of the next page. An entry without a name stands for one of them.
  const namesOf = ({ consumers, missing, offline = {} }: ConsumerPage): string[] => {
    const named = (consumers ?? []).filter(({ name }) => name && !missing?.includes(name));
    for (const consumer of named) {
      if (isLeaderless(consumer.cluster)) listing.offline.set(consumer.name, 'it has no leader');
      else listing.online.push(consumer);
    }
    const reasons = new Map(Object.entries(offline));
    for (const name of missing ?? []) listing.offline.set(name, reasons.get(name) ?? 'no server answers for it');
    return [...named.map(({ name }) => name), ...(missing ?? [])];
  };
  await client.list(`CONSUMER.LIST.${stream}`, {}, namesOf, signal);
  return listing;
}

export function listConsumers(stream: JetStreamApi, signal: AbortSignal): Promise<ConsumerListing> {
  return sharedInSample(signal, stream, 'consumers', () => askConsumers(stream, signal));
}

/** As in `CONSUMER.PAUSE.orders.billing`. Throws NOT_FOUND. */
export async function callConsumer<T>(
  stream: JetStreamApi,
  verb: 'INFO' | 'PAUSE' | 'RESET',
  consumer: string,
  input: object | null,
  signal: AbortSignal,
): Promise<T> {
  const missing = new WeirError('NOT_FOUND', `${stream.name} has no consumer named "${consumer}".`, {
    remedy: { kind: 'list', what: 'consumers' },
  });
  if (!isName(consumer)) throw missing;
  try {
    return await stream.client.call<T>(`CONSUMER.${verb}.${stream.name}.${consumer}`, input, signal);
  } catch (error) {
    throw hasCode(error, 'NOT_FOUND') ? missing : error;
  }
}

/** Without a leader the server answers with the consumer's settings, and a position of zero. */
export async function consumerInfo(stream: JetStreamApi, consumer: string, signal: AbortSignal): Promise<ConsumerInfo> {
  const info = await callConsumer<ConsumerInfo>(stream, 'INFO', consumer, null, signal);
  if (!isLeaderless(info.cluster)) return info;
  throw new WeirError('BROKER_UNAVAILABLE', `The consumer ${consumer} of ${stream.name} has no leader.`);
}

/** The server lets no two of them overlap. */
export function filtersOf({ config }: ConsumerInfo): string[] {
  return config.filter_subjects ?? [config.filter_subject || ALL];
}
