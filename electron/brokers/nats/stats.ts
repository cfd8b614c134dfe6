import { hasCode } from '../../../shared/model/errors.ts';
import { reported, unknown } from '../../../shared/model/figure.ts';
import type { TopicStats } from '../../../shared/model/stats.ts';
import type { Stats } from '../adapter.ts';
import { sampleHole, toLoad, toSubscriptionStats } from '../figures.ts';
import { PART } from './context.ts';
import type { StreamContext } from './context.ts';
import { subscriptionsOf } from './positions.ts';

const UNTOLD = unknown('JetStream keeps no count of it.');

/** JetStream tells no rates, so they are how fast its counters move between two samples. */
export function natsStats(context: StreamContext): Stats {
  const { stream, rates } = context;
  return {
    async sample(signal): Promise<TopicStats> {
      const [{ state, cluster }, { subscriptions, holes }] = await Promise.all([
        stream.info(signal),
        subscriptionsOf(context, signal).catch((error: unknown) => {
          if (hasCode(error, 'NOT_ALLOWED'))
            return { subscriptions: [], holes: [sampleHole(stream.name, null, 'not-allowed', error.message)] };
          throw error;
        }),
      ]);
      const load = {
        ...toLoad({
          messagesInPerSecond: rates.of(stream.name, state.last_seq),
          messagesOutPerSecond: UNTOLD,
          bytesInPerSecond: UNTOLD,
          sizeBytes: reported(state.bytes),
        }),
        messages: state.messages,
      };
      return {
        sampledAt: Date.now(),
        ...load,
        parts: { [PART]: { ...load, owner: (cluster?.name && cluster.leader) ?? null } },
        subscriptions: subscriptions.map(toSubscriptionStats),
        holes,
        autoScale: null,
        changes: [],
      };
    },
  };
}
