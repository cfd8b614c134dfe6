import type { Subscription } from '../../../shared/model/consumers.ts';
import type { PartStats, SubscriptionStats, TopicStats } from '../../../shared/model/stats.ts';
import type { Stats } from '../adapter.ts';
import { listBounds } from './client/offsets.ts';
import { partitionSizes } from './client/topic-admin.ts';
import type { Reading, TopicContext } from './context.ts';
import { subscriptionsOf } from './positions.ts';

/** A rate over less time than this is mostly noise, and over more it is no longer current. */
const RATE_SPAN_MS = { least: 1000, most: 60_000 };

function sum(figures: (number | null)[]): number | null {
  return figures.includes(null) ? null : figures.reduce<number>((total, figure) => total + figure!, 0);
}

function toStats({ name, type, unit, backlog, parts }: Subscription): SubscriptionStats {
  return { name, type, unit, backlog, parts: Object.fromEntries(parts.map(({ id, ...own }) => [id, own])) };
}

/** Kafka tells rates only over JMX, so the one here is how fast the ends move between two samples. */
export function kafkaStats(context: TopicContext): Stats {
  const { cluster, topic } = context;
  return {
    async sample(signal): Promise<TopicStats> {
      const now: Reading = { bounds: await listBounds(cluster, topic, signal), at: Date.now() };
      const readings = (context.readings.get(topic) ?? []).filter(({ at }) => now.at - at < RATE_SPAN_MS.most);
      const earlier = readings.findLast(({ at }) => now.at - at >= RATE_SPAN_MS.least);
      context.readings.set(topic, [...readings.slice(-4), now]);
      const [{ partitions }, sizes, subscriptions] = await Promise.all([
        cluster.topic(topic, signal),
        // Sizes take a right on the whole cluster.
        partitionSizes(cluster, topic, [...now.bounds.keys()], signal).catch(() => undefined),
        subscriptionsOf(context, now.bounds, signal),
      ]);
      const parts = partitions.map(({ partition }): PartStats => {
        const [current, before] = [now.bounds.get(partition), earlier?.bounds.get(partition)];
        return {
          messagesInPerSecond:
            earlier && current && before
              ? (Math.max(0, current.end - before.end) * 1000) / (now.at - earlier.at)
              : null,
          messagesOutPerSecond: null,
          bytesInPerSecond: null,
          sizeBytes: sizes?.get(partition) ?? null,
          messagesAtMost: current ? current.end - current.start : null,
          owner: null,
        };
      });
      return {
        sampledAt: now.at,
        messagesInPerSecond: sum(parts.map((part) => part.messagesInPerSecond)),
        messagesOutPerSecond: null,
        bytesInPerSecond: null,
        sizeBytes: sum(parts.map((part) => part.sizeBytes)),
        messagesAtMost: sum(parts.map((part) => part.messagesAtMost ?? null)),
        parts: Object.fromEntries(parts.entries()),
        subscriptions: subscriptions.map(toStats),
        autoScale: null,
        changes: [],
      };
    },
  };
}
