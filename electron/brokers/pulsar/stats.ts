import { totalBacklog } from '../../../shared/model/backlog.ts';
import type { Hole } from '../../../shared/model/coverage.ts';
import { reported, unknown } from '../../../shared/model/figure.ts';
import type { AutoScalePolicy, PartStats, SubscriptionStats, TopicStats } from '../../../shared/model/stats.ts';
import { mapLimited } from '../../async/flow.ts';
import { Log } from '../../log/log.ts';
import type * as Pulsar from '../../pulsar-client/core/admin-types.ts';
import { isReaderName } from '../../pulsar-client/core/reader-names.ts';
import type { PulsarSession } from '../../pulsar-client/core/session.ts';
import type { ReadLimits, ReadRate, Stats } from '../adapter.ts';
import { loadFigures, sampleHole, toLoad, toPartBacklog, totalLoad } from '../figures.ts';
import type { LoadFigures, PartFigure } from '../figures.ts';
import { readPartitionStats } from './partition-stats.ts';
import type { StatsByPartition } from './partition-stats.ts';

const log = new Log('pulsar');

/** A segment's size takes a request of its own, so each sample renews only the stalest few. */
const SEGMENTS_PER_SAMPLE = 64;
const SEALED_SIZE_LIFE_MS = 60_000;
const POLICY_TIMEOUT_MS = 2000;
/** Pulsar's own thresholds, for when its admin API cannot be asked. */
const DEFAULT_SPLIT_RATE: ReadRate = { messagesPerSecond: 50_000, bytesPerSecond: 250_000_000 };

/** Weir's own readers and the compactor show up as subscriptions. */
export function isOperators(subscription: string): boolean {
  return !isReaderName(subscription) && !subscription.startsWith('__compaction');
}

function numberOrNull(value: unknown): number | null {
  return typeof value === 'number' ? value : null;
}

function describePolicy(policy: Pulsar.AdminAutoScalePolicy): AutoScalePolicy {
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

/** The stats of a scalable topic, too, leave out a segment that fails. They then name no owner for it. */
export function segmentHoles(topic: string, { layout }: Pulsar.ScalableStats): Hole[] {
  return Object.entries(layout.segments)
    .filter(([, { ownerBroker }]) => !ownerBroker)
    .map(([id]) => sampleHole(topic, id, 'unreachable', `Segment ${id} of ${topic} gave no stats.`));
}

function missingFromPart(id: string, noun: string): PartFigure {
  return {
    id,
    missing: true,
    backlog: unknown(`It is missing from ${noun} ${id}, so what waits there is not counted.`),
  };
}

/** `due` has the segments that the subscription has to read, and `all` also those from before it began. */
export function segmentBacklogs(
  topic: string,
  stats: Pulsar.ScalableStats,
): { name: string; all: PartFigure[]; due: PartFigure[] }[] {
  const holes = new Map(segmentHoles(topic, stats).map(({ part, message }) => [part, message]));
  // A group of Checkpoint consumers is listed too, but has no position on the broker, and so no backlog.
  const visible = Object.entries(stats.subscriptions).filter(
    ([name, own]) => isOperators(name) && (own.uncoveredSegmentIds || Object.keys(own.segments).length > 0),
  );
  return visible.map(([name, { segments, uncoveredSegmentIds = [] }]) => {
    const isBehind = (id: string): boolean => !!segments[id]?.msgBacklog || segments[id]?.blocked === true;
    const due = new Set<string>();
    const all = Object.entries(stats.layout.segments).map(([id, { state, parentIds = [] }]): PartFigure => {
      const covered = uncoveredSegmentIds.includes(Number(id)) ? undefined : segments[id];
      // A subscription that began after a segment was sealed has no business there, which is not the same as missing.
      // The broker stops calling a segment uncovered once it is sealed, but one that descends from a covered one still is.
      if (state === 'ACTIVE' || covered || holes.has(id) || parentIds.some((parent) => due.has(String(parent))))
        due.add(id);
      if (!covered) return holes.has(id) ? { id, backlog: unknown(holes.get(id)!) } : missingFromPart(id, 'segment');
      const waitingFor = covered.blocked ? parentIds.map(String).filter(isBehind) : [];
      return { id, backlog: reported(covered.msgBacklog), waitingFor };
    });
    return { name, all, due: all.filter(({ id }) => due.has(id)) };
  });
}

export function partitionBacklogs({ answered, holes }: StatsByPartition, name: string): PartFigure[] {
  const parts = answered.map(([id, { subscriptions }]) =>
    Object.hasOwn(subscriptions, name)
      ? { id, backlog: reported(subscriptions[name]?.msgBacklog) }
      : missingFromPart(id, 'partition'),
  );
  const unanswered = holes.map(({ part: id, message }) => ({ id, backlog: unknown(message) }));
  return [...parts, ...unanswered].sort((one, other) => Number(one.id) - Number(other.id));
}

export function subscriptionNames({ answered }: StatsByPartition): string[] {
  return [...new Set(answered.flatMap(([, { subscriptions }]) => Object.keys(subscriptions)))].filter(isOperators);
}

/** The broker tells it only where a consumer has been connected. */
export function subscriptionType({ answered }: StatsByPartition, name: string): string | null {
  return answered.map(([, stats]) => stats.subscriptions[name]?.type).find((type) => type && type !== 'None') ?? null;
}

function subscriptionStats(name: string, type: string | null, all: PartFigure[], due = all): SubscriptionStats {
  const parts = Object.fromEntries(all.map((part) => [part.id, toPartBacklog(part)]));
  return { name, type, unit: 'entries', ...totalBacklog(due.map(toPartBacklog)), parts };
}

function unansweredLoad({ message }: Hole): LoadFigures {
  return loadFigures(() => unknown(message));
}

export function scalableStats(session: PulsarSession, topic: string): Stats {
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
        const stats = await session.admin
          .segmentStats(topic, Number(id), signal)
          .catch(log.drop("Could not read a segment's stats", { topic, part: id }));
        signal.throwIfAborted();
        details.set(id, { at: Date.now(), stats });
      },
    );
  }

  function partStats(id: string, { load, ownerBroker }: Pulsar.ScalableSegmentSummary): PartStats {
    const detail = details.get(id)?.stats;
    const rates = detail ?? load;
    return {
      ...toLoad({
        messagesInPerSecond: reported(rates?.msgRateIn),
        messagesOutPerSecond: reported(rates?.msgRateOut),
        bytesInPerSecond: reported(rates?.byteRateIn),
        sizeBytes: reported(detail?.storageSize),
      }),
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
      const holes = segmentHoles(topic, stats);
      const totals: LoadFigures = {
        messagesInPerSecond: reported(stats.msgRateIn),
        messagesOutPerSecond: reported(stats.msgRateOut),
        bytesInPerSecond: reported(stats.byteRateIn),
        sizeBytes: reported(stats.storageSize),
      };
      return {
        sampledAt,
        ...totalLoad([totals, ...holes.map(unansweredLoad)]),
        parts: Object.fromEntries(Object.entries(segments).map(([id, segment]) => [id, partStats(id, segment)])),
        subscriptions: segmentBacklogs(topic, stats).map(({ name, all, due }) =>
          subscriptionStats(name, stats.subscriptions[name]!.type, all, due),
        ),
        holes,
        autoScale: policy ? describePolicy(policy) : null,
        changes: lastOperation?.status === 'success' ? [{ epoch, trigger: lastOperation.trigger }] : [],
      };
    },
  };
}

function classicLoad(stats: Pulsar.ClassicStats): LoadFigures {
  return {
    messagesInPerSecond: reported(stats.msgRateIn),
    messagesOutPerSecond: reported(stats.msgRateOut),
    bytesInPerSecond: reported(stats.msgThroughputIn),
    sizeBytes: reported(stats.storageSize),
  };
}

export function classicStats(session: PulsarSession, name: string, partitioned: boolean): Stats {
  return {
    async sample(signal): Promise<TopicStats> {
      const found = await readPartitionStats(
        session.admin,
        { name, kind: partitioned ? 'partitioned' : 'plain' },
        signal,
      );
      const parts = [
        ...found.answered.map(([id, stats]) => ({ id, load: classicLoad(stats), owner: stats.ownerBroker ?? null })),
        ...found.holes.map((hole) => ({ id: hole.part, load: unansweredLoad(hole), owner: null })),
      ];
      return {
        ...totalLoad(parts.map(({ load }) => load)),
        sampledAt: Date.now(),
        parts: Object.fromEntries(parts.map(({ id, load, owner }) => [id, { ...toLoad(load), owner }])),
        subscriptions: subscriptionNames(found).map((one) =>
          subscriptionStats(one, subscriptionType(found, one), partitionBacklogs(found, one)),
        ),
        holes: found.holes,
        autoScale: null,
        changes: [],
      };
    },
  };
}

/** Four fifths of the threshold, less what consumers take already, but never so little that a scan stops. */
function spare(threshold: number, used: unknown): number {
  return Math.max(threshold / 10, threshold * 0.8 - (numberOrNull(used) ?? 0));
}

export function autoScaleLimits(session: PulsarSession, topic: string): ReadLimits {
  return {
    async headroom(signal) {
      const soon = AbortSignal.any([signal, AbortSignal.timeout(POLICY_TIMEOUT_MS)]);
      const stats = await session.admin
        .scalableStats(topic, soon)
        .catch(log.drop('Could not read the auto-scale policy, so the default limits apply', { topic }));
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
