import { asSentence, hasCode, isTransient } from '../../../shared/model/errors.ts';
import { reported, unknown } from '../../../shared/model/figure.ts';
import type { Figure } from '../../../shared/model/figure.ts';
import { mapLimited, sleep } from '../../async/flow.ts';
import { sharedInSample } from '../../async/sample.ts';
import { Log } from '../../log/log.ts';
import type { ScalableStats } from '../../pulsar-client/core/admin-types.ts';
import type { Fill, Health, ScalingBlock, UnavailablePart } from '../health.ts';
import { quotasOf, ttlOf } from './management/policies.ts';
import type { Quotas } from './management/policies.ts';
import type { OpenedTopic } from './opened-topic.ts';
import { readPartitionStats } from './partition-stats.ts';
import { statsByPart } from './positions/classic-subscriptions.ts';
import { countsUnacknowledged, PARTS_AT_ONCE } from './positions/subscriptions.ts';
import { isOperators } from './stats.ts';

const log = new Log('pulsar');

/** Stats can hang on an owner that has died, and then the lookups must tell. */
const STATS_WAIT_MS = 4000;
const EVICTION = 'consumer_backlog_eviction';

/** Segments and classic topics tell much the same, but name their times differently. */
interface ManagedCursor {
  type: string;
  msgBacklog: number;
  msgBacklogNoDelayed?: number;
  backlogSize: number;
  unackedMessages: number;
  blockedSubscriptionOnUnackedMsgs?: boolean;
  lastAckedTime?: string;
  lastAckedTimestamp?: number;
  lastConsumedFlowTimestamp?: number;
  lastExpireTimestamp?: number;
  totalMsgExpired?: number;
  consumers: {
    consumerName?: string;
    availablePermits?: number;
    unackedMessages?: number;
    blockedConsumerOnUnackedMsgs?: boolean;
  }[];
}

interface PartState {
  part: string;
  isSealed: boolean;
  backlogSize: Figure;
  oldestSeconds: Figure;
  cursors: (ManagedCursor & { subscription: string })[];
}

function toState(
  part: string,
  stats: {
    terminated?: boolean;
    backlogSize: number;
    oldestBacklogMessageAgeSeconds?: number;
    subscriptions: Record<string, ManagedCursor>;
  },
): PartState {
  const cursors = Object.entries(stats.subscriptions).filter(([name]) => isOperators(name));
  return {
    part,
    isSealed: stats.terminated === true,
    backlogSize: reported(stats.backlogSize, 'The broker did not tell the size of the backlog.'),
    oldestSeconds: reported(
      stats.oldestBacklogMessageAgeSeconds,
      'The broker has yet to measure the age of the backlog.',
    ),
    cursors: cursors.map(([subscription, cursor]) => ({ ...cursor, subscription })),
  };
}

/** Each segment takes a request, so those where nothing waits are left out. */
async function partStates(topic: OpenedTopic, signal: AbortSignal): Promise<PartState[]> {
  const { session, summary } = topic;
  if (summary.kind !== 'scalable') return (await statsByPart(topic, signal)).map(([id, stats]) => toState(id, stats));
  const { layout, subscriptions } = await session.admin.scalableStats(summary.name, signal);
  const visible = Object.entries(subscriptions).filter(([name]) => isOperators(name));
  const behind = Object.keys(layout.segments).filter((id) =>
    visible.some(([, { segments }]) => segments[id]?.msgBacklog),
  );
  return mapLimited(behind, PARTS_AT_ONCE, async (id) =>
    toState(id, await session.admin.segmentStats(summary.name, Number(id), signal)),
  );
}

async function ownedParts(topic: OpenedTopic, signal: AbortSignal): Promise<string[]> {
  const { session, summary } = topic;
  if (summary.kind !== 'scalable') return (await statsByPart(topic, signal)).map(([id]) => id);
  const { segments } = (await session.admin.scalableStats(summary.name, signal)).layout;
  return Object.keys(segments).filter((id) => segments[id]?.ownerBroker);
}

/** A part that has no stats may only be unused, so it counts when its owner cannot be found or reached, or fails to load it. */
async function unavailable(topic: OpenedTopic, signal: AbortSignal): Promise<UnavailablePart[]> {
  const { session, summary } = topic;
  const [logs, owned] = await Promise.all([
    topic.logs(signal),
    Promise.race([ownedParts(topic, signal), sleep(STATS_WAIT_MS, signal)]).catch(
      log.drop('Could not tell which parts have an owner, so each is tried'),
    ),
  ]);
  const suspects = logs.filter(([id]) => !owned?.includes(id));
  const found = await mapLimited(suspects, PARTS_AT_ONCE, async ([part, partLog]): Promise<UnavailablePart[]> => {
    try {
      session.forgetOwner(partLog.topic.name);
      await session.ownerConnection(partLog.topic.name, signal);
    } catch (error) {
      if (hasCode(error, 'TOPIC_NOT_FOUND')) return [];
      if (!isTransient(error)) throw error;
      return [{ part, reason: asSentence(error.message) }];
    }
    if (!owned) return [];
    if (summary.kind !== 'scalable') {
      // Its owner answers, and cannot load it.
      const { holes } = await readPartitionStats(session.admin, summary, signal);
      return holes
        .filter((hole) => hole.part === part && hole.reason === 'unreachable')
        .map(({ message }) => ({ part, reason: message }));
    }
    // A sealed segment goes when it is pruned, but an active one must exist.
    const { segments } = (await session.admin.scalableStats(summary.name, signal)).layout;
    if (segments[part]?.state !== 'ACTIVE') return [];
    return session.admin.segmentStats(summary.name, Number(part), signal).then(
      () => [],
      (error: unknown) =>
        hasCode(error, 'TOPIC_NOT_FOUND', 'NOT_FOUND', 'BROKER_REFUSED') || isTransient(error)
          ? [{ part, reason: asSentence(error.message) }]
          : Promise.reject(error),
    );
  });
  return found.flat();
}

function fills(
  states: PartState[],
  { value: quotas, unread }: { value: Quotas; unread?: string },
  evicts: boolean,
): Fill[] {
  const { destination_storage: bySize, message_age: byAge } = quotas;
  return states.flatMap(({ part, backlogSize, oldestSeconds, cursors }) => {
    const [slowest] = cursors.toSorted((one, other) => other.msgBacklog - one.msgBacklog);
    const common = { part, subscription: slowest?.subscription ?? null, setting: 'the backlog quota' };
    const found: (Fill | false | undefined)[] = [
      bySize &&
        (bySize.policy === EVICTION) === evicts && {
          ...common,
          used: backlogSize,
          limit: bySize.limitSize,
          unit: 'bytes',
        },
      byAge &&
        byAge.policy !== EVICTION &&
        !evicts && { ...common, used: oldestSeconds, limit: byAge.limitTime, unit: 'seconds' },
    ];
    const limited = found.filter((fill) => typeof fill === 'object').filter(({ limit }) => limit > 0);
    return unread ? [...limited, { ...common, used: unknown(unread), limit: Infinity, unit: 'bytes' }] : limited;
  });
}

function scalingBlock({ autoScale }: ScalableStats): ScalingBlock | null {
  const { blockedReason: reason, policy: { maxSegments, maxDagDepth } = {} } = autoScale ?? {};
  if (!reason) return null;
  if (reason === 'max_segments' && maxSegments !== undefined) {
    const explanation = `its load or its consumers need more segments than the ${maxSegments} that it may have`;
    return { reason, explanation, wants: 'grow', limit: { name: 'maxSegments', value: maxSegments } };
  }
  if (reason === 'max_dag_depth' && maxDagDepth !== undefined) {
    const explanation = `their lineage has reached the greatest depth, ${maxDagDepth}`;
    return { reason, explanation, wants: 'shrink', limit: { name: 'maxDagDepth', value: maxDagDepth } };
  }
  const known: Record<string, string> = {
    unsplittable: 'its busiest segment covers a single hash',
    max_entry_buckets: 'a segment has as many buckets as the broker allows',
  };
  return { reason, explanation: known[reason] ?? `the broker says ${reason}`, wants: 'grow', limit: null };
}

export function pulsarHealth(topic: OpenedTopic): Health {
  const { session, summary } = topic;
  const { admin } = session;
  const states = (signal: AbortSignal): Promise<PartState[]> =>
    sharedInSample(signal, topic, 'states', () => partStates(topic, signal));
  const cursors = async (signal: AbortSignal): Promise<(PartState['cursors'][number] & { part: string })[]> =>
    (await states(signal)).flatMap(({ part, cursors: own }) => own.map((cursor) => ({ ...cursor, part })));
  const behind = async (signal: AbortSignal): Promise<PartState[]> =>
    (await states(signal)).filter((state) => state.cursors.some(({ msgBacklog }) => msgBacklog > 0));

  const common: Health = {
    unavailable: (signal) => unavailable(topic, signal),
    async lockout(signal) {
      const lockouts = await mapLimited(await topic.logs(signal), PARTS_AT_ONCE, ([, { topic: physical }]) =>
        physical.readers.lockoutOn(physical.name, signal),
      );
      return lockouts.find((lockout) => lockout !== undefined);
    },
    progress: async (signal) =>
      (await cursors(signal)).map(({ subscription, part, consumers, ...cursor }) => ({
        subscription,
        part,
        mark: String(cursor.lastAckedTime ?? cursor.lastAckedTimestamp ?? ''),
        starved:
          cursor.msgBacklogNoDelayed === 0 ||
          (countsUnacknowledged(cursor.type) &&
            cursor.unackedMessages === 0 &&
            consumers.length > 0 &&
            consumers.every(({ availablePermits = 0 }) => availablePermits > 0)),
      })),
    blocked: async (signal) =>
      (await cursors(signal)).flatMap(({ subscription, part, consumers, ...cursor }) => {
        const all = {
          member: null,
          unacknowledged: cursor.unackedMessages,
          setting: 'maxUnackedMessagesPerSubscription',
        };
        const each = consumers
          .filter((one) => one.blockedConsumerOnUnackedMsgs)
          .map(({ consumerName = '', unackedMessages = 0 }) => ({
            member: consumerName.replace(/-seg-\d+$/, ''),
            unacknowledged: unackedMessages,
            setting: 'maxUnackedMessagesPerConsumer',
          }));
        return (cursor.blockedSubscriptionOnUnackedMsgs ? [all] : each).map((block) => ({
          subscription,
          part,
          ...block,
        }));
      }),
    async quotas(signal) {
      const written = (await behind(signal)).filter(({ isSealed }) => !isSealed);
      return written.length === 0 ? [] : fills(written, await quotasOf(admin, summary.name, signal), false);
    },
    async retention(signal) {
      const waiting = await behind(signal);
      if (waiting.length === 0) return { age: null, sizes: [] };
      const [ttl, quotas] = await Promise.all([
        ttlOf(admin, summary.name, signal),
        quotasOf(admin, summary.name, signal),
      ]);
      const { message_age: byAge } = quotas.value;
      const evictsAfter = byAge?.policy === EVICTION ? byAge.limitTime : 0;
      const ages = [
        { ms: ttl * 1000, setting: 'the message TTL' },
        { ms: evictsAfter * 1000, setting: 'the backlog quota' },
      ];
      const [age = null] = ages.filter(({ ms }) => ms > 0).sort((one, other) => one.ms - other.ms);
      return { age, sizes: fills(waiting, quotas, true) };
    },
  };
  if (summary.kind === 'scalable') {
    return {
      ...common,
      scaling: async (signal) => scalingBlock(await admin.scalableStats(summary.name, signal)),
      async rebalancing(signal) {
        const { subscriptions } = await admin.scalableStats(summary.name, signal);
        return Object.entries(subscriptions).flatMap(([subscription, { segments }]) => {
          const draining = Object.values(segments).reduce((sum, { drainingBuckets }) => sum + drainingBuckets, 0);
          return draining > 0 ? [{ subscription, state: `Buckets that wait for their last owner: ${draining}` }] : [];
        });
      },
    };
  }
  return {
    ...common,
    // Only a classic topic counts what has expired. That is news until its consumers take messages again.
    expired: async (signal) =>
      (await cursors(signal)).flatMap(({ subscription, part, totalMsgExpired: lost = 0, ...cursor }) =>
        lost > 0 &&
        (cursor.lastExpireTimestamp ?? 0) >
          Math.max(cursor.lastAckedTimestamp ?? 0, cursor.lastConsumedFlowTimestamp ?? 0)
          ? [{ subscription, part, lost, unit: 'entries' as const, dangling: false }]
          : [],
      ),
  };
}
