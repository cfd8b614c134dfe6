import { hasCode } from '../../../shared/model/errors.ts';
import type { TopicStats } from '../../../shared/model/stats.ts';
import type { Stats } from '../adapter.ts';
import { PART } from './context.ts';
import type { StreamContext } from './context.ts';
import { subscriptionsOf } from './positions.ts';

/** JetStream tells no rates, so they are how fast its counters move between two samples. */
export function natsStats(context: StreamContext): Stats {
  const { stream, rates } = context;
  return {
    async sample(signal): Promise<TopicStats> {
      const [{ state, cluster }, subscriptions] = await Promise.all([
        stream.info(signal),
        subscriptionsOf(context, signal).catch((error: unknown) => {
          // The Consumers view names the permission; the stream's own figures need not wait for it.
          if (hasCode(error, 'NOT_ALLOWED')) return [];
          throw error;
        }),
      ]);
      const load = {
        messagesInPerSecond: rates.of(stream.name, state.last_seq),
        messagesOutPerSecond: null,
        bytesInPerSecond: null,
        sizeBytes: state.bytes,
        messages: state.messages,
      };
      return {
        sampledAt: Date.now(),
        ...load,
        parts: { [PART]: { ...load, owner: (cluster?.name && cluster.leader) ?? null } },
        subscriptions: subscriptions.map(({ name, type, unit, backlog }) => {
          return { name, type, unit, backlog, parts: { [PART]: { backlog, waitingFor: [] } } };
        }),
        autoScale: null,
        changes: [],
      };
    },
  };
}
