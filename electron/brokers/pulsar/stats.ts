import type { AutoScalePolicy, Load, PartStats, SubscriptionStats, TopicStats } from '../../../shared/model/stats.ts';
import { mapLimited } from '../../async/flow.ts';
import type * as Pulsar from '../../pulsar-client/core/admin-types.ts';
import { READER_PREFIX } from '../../pulsar-client/core/entry-reader.ts';
import type { Session } from '../../pulsar-client/core/session.ts';
import { parsePartition } from '../../pulsar-client/core/topic-name.ts';
import type { ReadLimits, ReadRate, Stats } from '../adapter.ts';

/** A segment's size takes a request of its own, so each sample renews only the stalest few. */
const SEGMENTS_PER_SAMPLE = 64;
const SEALED_SIZE_LIFE_MS = 60_000;
const POLICY_TIMEOUT_MS = 2000;
/** Pulsar's own thresholds, for when its admin API cannot be asked. */
const DEFAULT_SPLIT_RATE: ReadRate = { messagesPerSecond: 50_000, bytesPerSecond: 250_000_000 };

/** Weir's own readers and the compactor show up as subscriptions. */
export function isOperators(subscription: string): boolean {
  return !subscription.startsWith(READER_PREFIX) && !subscription.startsWith('__compaction');
}

function numberOrNull(value: unknown): number | null {
  return typeof value === 'number' ? value : null;
}

function describePolicy(policy: Pulsar.AutoScalePolicy): AutoScalePolicy {
  const megabytes = (bytes: number | undefined): number | undefined => (bytes === undefined ? undefined : bytes / 1e6);
  const rows: [string, number | undefined, string][] = [
    ['Fewest segments', policy.minSegments, ''],
    ['Most segments', policy.maxSegments, ''],
    ['Split above, in', policy.splitMsgRateInThreshold, ' msg/s'],
    ['Split above, out', policy.splitMsgRateOutThreshold, ' msg/s'],
    ['Split above, bytes in', megabytes(policy.splitBytesRateInThreshold), ' MB/s'],
    ['Split above, bytes out', megabytes(policy.splitBytesRateOutThreshold), ' MB/s'],
    ['Merge below, in', policy.mergeMsgRateInThreshold, ' msg/s'],
    ['Merge below, out', policy.mergeMsgRateOutThreshold, ' msg/s'],
    ['Merge when quiet for', policy.mergeWindowSeconds, ' s'],
    ['Split cooldown', policy.splitCooldownSeconds, ' s'],
    ['Merge cooldown', policy.mergeCooldownSeconds, ' s'],
  ];
  return {
    enabled: policy.enabled ?? false,
    settings: rows.flatMap(([label, value, unit]) =>
      value === undefined ? [] : [[label, value.toLocaleString('en') + unit]],
    ),
  };
}

export function scalableSubscriptions({ subscriptions, layout }: Pulsar.ScalableStats): SubscriptionStats[] {
  // A group of Checkpoint consumers is listed too, but has no position on the broker, and so no backlog.
  const visible = Object.entries(subscriptions).filter(
    ([name, own]) => isOperators(name) && (own.uncoveredSegmentIds || Object.keys(own.segments).length > 0),
  );
  return visible.map(([name, { type, msgBacklog, segments, uncoveredSegmentIds = [] }]) => {
    const isBehind = (id: string): boolean => (segments[id]?.msgBacklog ?? 0) > 0 || segments[id]?.blocked === true;
    const parts = Object.entries(layout.segments).map(([id, { parentIds = [] }]) => {
      const covered = uncoveredSegmentIds.includes(Number(id)) ? undefined : segments[id];
      const waitingFor = covered?.blocked ? parentIds.map(String).filter(isBehind) : [];
      return [id, { backlog: covered?.msgBacklog ?? null, waitingFor }] as const;
    });
    return { name, type, unit: 'entries', backlog: msgBacklog, parts: Object.fromEntries(parts) };
  });
}

export function scalableStats(session: Session, topic: string): Stats {
  const details = new Map<string, { at: number; stats: Pulsar.SegmentStats | undefined }>();

  async function renewDetails(
    segments: Pulsar.ScalableStats['layout']['segments'],
    signal: AbortSignal,
  ): Promise<void> {
    for (const id of details.keys()) if (!segments[id]) details.delete(id);
    const dueAt = (id: string): number => {
      const known = details.get(id);
      if (!known) return segments[id]?.state === 'SEALED' ? 1 : 0;
      return known.at + (known.stats?.terminated ? SEALED_SIZE_LIFE_MS : 0);
    };
    const due = Object.keys(segments).filter((id) => dueAt(id) <= Date.now());
    await mapLimited(
      due.sort((one, other) => dueAt(one) - dueAt(other)).slice(0, SEGMENTS_PER_SAMPLE),
      4,
      async (id) => {
        const stats = await session.admin.segmentStats(topic, Number(id), signal).catch(() => undefined);
        signal.throwIfAborted();
        details.set(id, { at: Date.now(), stats });
      },
    );
  }

  function partStats(id: string, { load, ownerBroker }: Pulsar.ScalableSegmentSummary): PartStats {
    const detail = details.get(id)?.stats;
    const rates = detail ?? load;
    return {
      messagesInPerSecond: numberOrNull(rates?.msgRateIn),
      messagesOutPerSecond: numberOrNull(rates?.msgRateOut),
      bytesInPerSecond: numberOrNull(rates?.byteRateIn),
      sizeBytes: detail?.storageSize ?? null,
      owner: ownerBroker ?? null,
    };
  }

  return {
    async sample(signal) {
      const stats = await session.admin.scalableStats(topic, signal);
      const sampledAt = Date.now();
      const { segments, epoch, lastOperation } = stats.layout;
      await renewDetails(segments, signal);
      const policy = stats.autoScale?.policy;
      return {
        sampledAt,
        messagesInPerSecond: stats.msgRateIn,
        messagesOutPerSecond: stats.msgRateOut,
        bytesInPerSecond: stats.byteRateIn,
        sizeBytes: stats.storageSize,
        parts: Object.fromEntries(Object.entries(segments).map(([id, segment]) => [id, partStats(id, segment)])),
        subscriptions: scalableSubscriptions(stats),
        autoScale: policy ? describePolicy(policy) : null,
        changes: lastOperation?.status === 'success' ? [{ epoch, trigger: lastOperation.trigger }] : [],
      };
    },
  };
}

function classicLoad(stats: Pulsar.ClassicStats): Load {
  return {
    messagesInPerSecond: stats.msgRateIn,
    messagesOutPerSecond: stats.msgRateOut,
    bytesInPerSecond: stats.msgThroughputIn,
    sizeBytes: stats.storageSize,
  };
}

function fromClassic(total: Pulsar.ClassicStats, parts: [id: string, stats: Pulsar.ClassicStats][]): TopicStats {
  const visible = Object.entries(total.subscriptions).filter(([name]) => isOperators(name));
  return {
    ...classicLoad(total),
    sampledAt: Date.now(),
    parts: Object.fromEntries(
      parts.map(([id, stats]) => [id, { ...classicLoad(stats), owner: stats.ownerBroker ?? null }]),
    ),
    subscriptions: visible.map(([name, { type, msgBacklog }]) => {
      const backlogs = parts.map(([id, stats]) => [
        id,
        { backlog: stats.subscriptions[name]?.msgBacklog ?? null, waitingFor: [] },
      ]);
      const known = [type, ...parts.map(([, stats]) => stats.subscriptions[name]?.type)].find(
        (kind) => kind && kind !== 'None',
      );
      return { name, type: known ?? null, unit: 'entries', backlog: msgBacklog, parts: Object.fromEntries(backlogs) };
    }),
    autoScale: null,
    changes: [],
  };
}

export function classicStats(session: Session, topic: string, partitioned: boolean): Stats {
  return {
    async sample(signal) {
      if (!partitioned) {
        const stats = await session.admin.classicStats(topic, signal);
        return fromClassic(stats, [['0', stats]]);
      }
      const stats = await session.admin.partitionedStats(topic, signal);
      const parts = Object.entries(stats.partitions).flatMap(([name, part]): [string, Pulsar.ClassicStats][] => {
        const index = parsePartition(name)?.index;
        return index === undefined ? [] : [[String(index), part]];
      });
      return fromClassic(stats, parts);
    },
  };
}

/** Four fifths of the threshold, less what consumers take already, but never so little that a scan stops. */
function spare(threshold: number, used: unknown): number {
  return Math.max(threshold / 10, threshold * 0.8 - (numberOrNull(used) ?? 0));
}

export function autoScaleLimits(session: Session, topic: string): ReadLimits {
  return {
    async headroom(signal) {
      const soon = AbortSignal.any([signal, AbortSignal.timeout(POLICY_TIMEOUT_MS)]);
      const stats = await session.admin.scalableStats(topic, soon).catch(() => undefined);
      const policy = stats?.autoScale?.policy;
      if (stats && !policy?.enabled) return () => null;
      return (part) => {
        const load = stats?.layout.segments[part]?.load;
        return {
          messagesPerSecond: spare(
            policy?.splitMsgRateOutThreshold ?? DEFAULT_SPLIT_RATE.messagesPerSecond,
            load?.msgRateOut,
          ),
          bytesPerSecond: spare(
            policy?.splitBytesRateOutThreshold ?? DEFAULT_SPLIT_RATE.bytesPerSecond,
            load?.byteRateOut,
          ),
        };
      };
    },
  };
}
