import type { Fill, Health } from '../health.ts';
import { listBounds } from './client/offsets.ts';
import { partitionSizes, settingOf, topicSettings } from './client/topic-admin.ts';
import type { TopicContext } from './context.ts';

/** The first two are those of classic groups, and the others those of KIP-848. */
const REBALANCING = /^(PreparingRebalance|CompletingRebalance|Assigning|Reconciling)$/;

interface Standing {
  subscription: string;
  partition: number;
  offset: number;
}

async function standings({ groups, topic }: TopicContext, signal: AbortSignal): Promise<Standing[]> {
  return (await groups.on(topic, signal)).flatMap(({ name: subscription, positions }) =>
    [...(positions.get(topic) ?? [])].map(([partition, position]) => ({ subscription, partition, ...position })),
  );
}

/** The broker tells no size of a range, so a backlog is taken to be as dense as its partition. */
async function backlogSizes(
  context: TopicContext,
  behind: Standing[],
  limit: number,
  signal: AbortSignal,
): Promise<Fill[]> {
  const { cluster, topic } = context;
  const bounds = await listBounds(cluster, topic, signal);
  const sizes = await partitionSizes(cluster, topic, [...bounds.keys()], signal);
  return behind.map(({ subscription, partition, offset }) => {
    const { start, end } = bounds.get(partition)!;
    const used = ((sizes.get(partition) ?? 0) * (end - Math.max(offset, start))) / Math.max(1, end - start);
    return { subscription, part: String(partition), used, limit, unit: 'bytes', setting: 'retention.bytes' };
  });
}

export function kafkaHealth(context: TopicContext): Health {
  const { cluster, topic, groups } = context;
  const deletes = async (signal: AbortSignal): Promise<boolean> =>
    settingOf(await topicSettings(cluster, topic, signal), 'cleanup.policy').includes('delete');
  return {
    unavailable: async (signal) =>
      (await cluster.topic(topic, signal, true)).partitions
        .filter(({ leader }) => leader < 0)
        .map(({ partition, replicas }) => ({
          part: String(partition),
          reason: `No leader; its replicas are on broker ${replicas.join(', ')}`,
        })),
    async replication(signal) {
      const led = (await cluster.topic(topic, signal, true)).partitions.filter(({ leader }) => leader >= 0);
      const isWhole = led.every(({ replicas, inSync }) => inSync.length >= replicas.length);
      // Reading the setting takes a right of its own, and a replica is just as missing without it.
      const settings = isWhole ? [] : await topicSettings(cluster, topic, signal).catch(() => []);
      return led.map(({ partition, replicas, inSync }) => ({
        part: String(partition),
        wanted: replicas.length,
        inSync: inSync.length,
        needed: Number(settingOf(settings, 'min.insync.replicas')) || null,
        lagging: replicas.filter((id) => !inSync.includes(id)).map((id) => `broker ${id}`),
      }));
    },
    progress: async (signal) =>
      (await standings(context, signal)).map(({ subscription, partition, offset }) => ({
        subscription,
        part: String(partition),
        mark: String(offset),
      })),
    rebalancing: async (signal) =>
      (await groups.on(topic, signal))
        .filter(({ state }) => REBALANCING.test(state))
        .map(({ name, state }) => ({ subscription: name, state })),
    async expired(signal) {
      const [bounds, all] = await Promise.all([listBounds(cluster, topic, signal), standings(context, signal)]);
      const passed = all.flatMap(({ subscription, partition, offset }) => {
        const lost = (bounds.get(partition)?.start ?? 0) - offset;
        return lost > 0
          ? [{ subscription, part: String(partition), lost, unit: 'offsets' as const, dangling: true }]
          : [];
      });
      // On a topic that is only compacted, what has gone from the start was superseded.
      return passed.length === 0 || (await deletes(signal).catch(() => true)) ? passed : [];
    },
    async retention(signal) {
      const [bounds, all] = await Promise.all([listBounds(cluster, topic, signal), standings(context, signal)]);
      const behind = all.filter(({ partition, offset }) => offset < (bounds.get(partition)?.stable ?? 0));
      if (behind.length === 0 || !(await deletes(signal))) return { age: null, sizes: [] };
      const settings = await topicSettings(cluster, topic, signal);
      const [ms = -1, bytes = -1] = ['retention.ms', 'retention.bytes'].map((name) =>
        Number(settingOf(settings, name)),
      );
      return {
        age: ms > 0 ? { ms, setting: 'retention.ms' } : null,
        sizes: bytes > 0 ? await backlogSizes(context, behind, bytes, signal) : [],
      };
    },
  };
}
