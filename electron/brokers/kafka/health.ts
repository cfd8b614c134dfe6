import { WeirError } from '../../../shared/model/errors.ts';
import { estimated, scaled } from '../../../shared/model/figure.ts';
import { Log } from '../../log/log.ts';
import type { Fill, Health } from '../health.ts';
import { reachBounds } from './client/offsets.ts';
import type { Bounds } from './client/offsets.ts';
import { settingOf, topicSettings } from './client/topic-admin.ts';
import type { TopicContext } from './context.ts';
import { sizesOf } from './stats.ts';

const log = new Log('kafka');

/** The first two are those of classic groups, and the others those of KIP-848. */
const REBALANCING = /^(PreparingRebalance|CompletingRebalance|Assigning|Reconciling)$/;

interface CommittedPosition {
  subscription: string;
  partition: number;
  offset: number;
}

/** Of the groups whose offsets could be read. The listing of positions tells of the others. */
async function standings({ groups, topic }: TopicContext, signal: AbortSignal): Promise<CommittedPosition[]> {
  return (await groups.on(topic, signal)).groups.flatMap(({ name: subscription, positions }) =>
    [...((positions instanceof WeirError ? undefined : positions.get(topic)) ?? [])].flatMap(([partition, position]) =>
      position instanceof WeirError ? [] : [{ subscription, partition, offset: position.offset }],
    ),
  );
}

/** Those in partitions whose leader answers, each with the bounds of its partition. */
async function committedWithBounds(
  context: TopicContext,
  signal: AbortSignal,
): Promise<(CommittedPosition & Bounds)[]> {
  const [{ bounds }, all] = await Promise.all([
    reachBounds(context.cluster, context.topic, signal),
    standings(context, signal),
  ]);
  return all.flatMap((committed) => {
    const own = bounds.get(committed.partition);
    return own ? [{ ...committed, ...own }] : [];
  });
}

/** The broker tells no size of a range, so a backlog is taken to be as dense as its partition. */
async function backlogSizes(
  context: TopicContext,
  behind: (CommittedPosition & Bounds)[],
  limit: number,
  signal: AbortSignal,
): Promise<Fill[]> {
  const sizeOf = await sizesOf(context, signal);
  return behind.map(({ subscription, partition, offset, start, end }) => {
    const share = (end - Math.max(offset, start)) / (end - start);
    const used = estimated(
      scaled(sizeOf(partition), share),
      'about',
      'Its records are taken to be of the average size.',
    );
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
      const settings = isWhole
        ? []
        : await topicSettings(cluster, topic, signal).catch(
            log.fallBack("Could not read the topic's settings", [], { topic }),
          );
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
        cut: String(offset),
      })),
    rebalancing: async (signal) =>
      (await groups.on(topic, signal)).groups
        .filter(({ state }) => REBALANCING.test(state))
        .map(({ name, state }) => ({ subscription: name, state })),
    async expired(signal) {
      const passed = (await committedWithBounds(context, signal)).flatMap(
        ({ subscription, partition, offset, start }) => {
          const lost = start - offset;
          return lost > 0
            ? [{ subscription, part: String(partition), lost, unit: 'offsets' as const, dangling: true }]
            : [];
        },
      );
      // On a topic that is only compacted, what has gone from the start was superseded.
      return passed.length === 0 ||
        (await deletes(signal).catch(
          log.fallBack('Could not read the cleanup policy, so the topic counts as deleting', true),
        ))
        ? passed
        : [];
    },
    async retention(signal) {
      const behind = (await committedWithBounds(context, signal)).filter(
        ({ offset, start, stable }) => Math.max(offset, start) < stable,
      );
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
