import { estimated, reported } from '../../../shared/model/figure.ts';
import type { Fill, Health } from '../health.ts';
import { isLeaderless } from './client/cluster-info.ts';
import { filtersOf, listConsumers } from './client/consumers.ts';
import type { ConsumerInfo } from './client/consumers.ts';
import { ALL, isOffline } from './client/stream.ts';
import type { StreamInfo } from './client/stream.ts';
import { PART } from './context.ts';
import type { StreamContext } from './context.ts';
import { skipsSequences, upstreamsOf } from './origins.ts';
import { backlogOf } from './positions.ts';
import { replicationOf } from './replicas.ts';

/** How much of each size limit so many messages take, if they are of the stream's average size. */
function fills({ config, state }: StreamInfo, subscription: string | null, messages: number): Fill[] {
  const share = state.messages === 0 ? 0 : messages / state.messages;
  const bytes = estimated(reported(state.bytes * share), 'about', 'Its messages are taken to be of the average size.');
  const all: Fill[] = [
    {
      part: PART,
      subscription,
      used: reported(messages),
      limit: config.max_msgs,
      unit: 'messages',
      setting: 'max_msgs',
    },
    { part: PART, subscription, used: bytes, limit: config.max_bytes, unit: 'bytes', setting: 'max_bytes' },
  ];
  return all.filter(({ limit }) => limit > 0);
}

function isAtLimit({ config: { max_ack_pending: limit = -1 }, num_ack_pending: held }: ConsumerInfo): boolean {
  return limit > 0 && held >= limit;
}

export function natsHealth({ stream, config: opened }: StreamContext): Health {
  // The listing of positions names those that are offline.
  const online = async (signal: AbortSignal): Promise<ConsumerInfo[]> => (await listConsumers(stream, signal)).online;
  const look = (signal: AbortSignal): Promise<[StreamInfo, ConsumerInfo[]]> =>
    Promise.all([stream.info(signal), online(signal)]);
  return {
    async unavailable(signal) {
      try {
        const { cluster } = await stream.infoFromAnyReplica(signal);
        return isLeaderless(cluster) ? [{ part: PART, reason: 'No leader' }] : [];
      } catch (error) {
        if (isOffline(error)) return [{ part: PART, reason: error.message }];
        throw error;
      }
    },
    async replication(signal) {
      const info = await stream.info(signal);
      const replication = replicationOf(info, info.config.num_replicas);
      return replication ? [replication] : [];
    },
    offlineSubscriptions: async (signal) =>
      [...(await listConsumers(stream, signal)).offline].map(([subscription, reason]) => ({ subscription, reason })),
    subscriptionReplication: async (signal) =>
      (await online(signal)).flatMap((consumer) => {
        const replication = replicationOf(consumer);
        return replication ? [{ subscription: consumer.name, ...replication }] : [];
      }),
    ...((opened.mirror ?? opened.sources) && {
      upstreams: async (signal: AbortSignal) => upstreamsOf(stream, await stream.info(signal), signal),
    }),
    progress: async (signal) =>
      (await online(signal)).map((consumer) => ({
        subscription: consumer.name,
        part: PART,
        mark: String(consumer.ack_floor.consumer_seq),
        starved: consumer.paused === true,
      })),
    blocked: async (signal) =>
      (await online(signal))
        .filter((consumer) => isAtLimit(consumer) && consumer.num_pending > 0)
        .map(({ name, num_ack_pending: unacknowledged }) => {
          return { subscription: name, member: null, part: PART, unacknowledged, setting: 'max_ack_pending' };
        }),
    async expired(signal) {
      const [{ config, state }, consumers] = await look(signal);
      // Elsewhere a message that has gone may have been consumed, superseded or of no concern to the consumer.
      if (config.retention !== 'limits' || config.max_msgs_per_subject > 0 || skipsSequences(config)) return [];
      return consumers.flatMap((consumer) => {
        const lost = state.first_seq - 1 - consumer.delivered.stream_seq;
        const isLoss = lost > 0 && consumer.delivered.consumer_seq > 0 && filtersOf(consumer).includes(ALL);
        return isLoss ? [{ subscription: consumer.name, part: PART, lost, unit: 'messages', dangling: false }] : [];
      });
    },
    async retention(signal) {
      const [info, consumers] = await look(signal);
      const { max_age: age, discard } = info.config;
      const behind = discard === 'old' ? consumers.filter((consumer) => backlogOf(consumer) > 0) : [];
      return {
        age: age > 0 ? { ms: age / 1e6, setting: 'max_age' } : null,
        sizes: behind.flatMap((consumer) => fills(info, consumer.name, backlogOf(consumer))),
      };
    },
    async quotas(signal) {
      const info = await stream.info(signal);
      return info.config.discard === 'new' ? fills(info, null, info.state.messages) : [];
    },
  };
}
