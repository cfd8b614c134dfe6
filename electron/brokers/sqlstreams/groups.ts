import type { Subscription } from '../../../shared/model/consumers.ts';
import type { Hole } from '../../../shared/model/coverage.ts';
import { WeirError } from '../../../shared/model/errors.ts';
import { distance, reported, sum, unknown, valueOf } from '../../../shared/model/figure.ts';
import type { Figure } from '../../../shared/model/figure.ts';
import type { Stats } from '../adapter.ts';
import { toLoad, toSubscription, toSubscriptionStats } from '../figures.ts';
import type { Health } from '../health.ts';
import type { Positions } from '../positions.ts';
import type { RateMeter } from '../rate-meter.ts';
import { isoTime, sql } from './client/sql.ts';
import type { Sql } from './client/sql.ts';
import { lagHoles } from './standby.ts';
import { edgeId } from './view.ts';
import type { StreamView } from './view.ts';
import { areAny, writersOf } from './writers.ts';

/** A stream is one log. */
export const PART = '0';
const LEASES_LISTED = 5;

export interface GroupState {
  name: string;
  head: string;
  claimed: string;
  committed: string;
  settledHead: string;
  ready: number;
  inflight: number;
  deferred: number;
  dead: number;
  nextRetry: string | null;
  /** Each covers the ids after `low`, up to `high`. */
  leases: { low: string; high: string; until: string; expired: boolean; messages: number }[];
  bindings: string[];
  instances: string[];
}

export function readGroups({ db, stream: { table, column } }: StreamView, signal: AbortSignal): Promise<GroupState[]> {
  const withStatus = (status: string): Sql => sql`(count(*) FILTER (WHERE status = ${status}))::float8`;
  return db.query(
    sql`SELECT g.name, (SELECT coalesce(max(id), 0) FROM ${table.log}) AS head, c.claimed, c.committed,
          c.settled_head AS "settledHead", failures.*,
          (SELECT coalesce(json_agg(json_build_object('low', l.low::text, 'high', l.high::text,
              'until', ${isoTime(sql`l.${column.leaseEnd}`)}, 'expired', l.${column.leaseEnd} <= now(),
              'messages', (SELECT count(*) FROM ${table.log} m WHERE m.id > l.low AND m.id <= l.high)) ORDER BY l.low), '[]')
           FROM ${table.leases} l WHERE l.consumer_group_id = g.id) AS leases,
          (SELECT coalesce(json_agg(coalesce(b.${column.pattern}, '(a regular expression)') ORDER BY b.${column.pattern}), '[]')
           FROM ${table.bindings} b WHERE b.consumer_group_id = g.id) AS bindings,
          (SELECT coalesce(json_agg(i.id::text ORDER BY i.id), '[]')
           FROM ${table.workers} w JOIN ${table.instances} i ON i.worker_id = w.id
           WHERE w.consumer_group_id = g.id AND w.name = 'message_consumer' AND i.expires_at > now()) AS instances
        FROM ${table.cursors} c JOIN ${table.groups} g ON g.id = c.consumer_group_id,
          LATERAL (SELECT ${withStatus('ready')} AS ready, ${withStatus('inflight')} AS inflight,
                     ${withStatus('deferred')} AS deferred, ${withStatus('dead')} AS dead,
                     ${isoTime(sql`min(can_run_after) FILTER (WHERE status = 'ready')`)} AS "nextRetry"
                   FROM ${table.failures} WHERE consumer_group_id = g.id) failures
        ORDER BY g.name COLLATE "C"`,
    signal,
  );
}

/** Once retention has emptied the log, its head is 0 and nothing waits. */
function backlogOf({ head, committed }: GroupState): Figure {
  if (head === '0') return reported(0);
  return distance(BigInt(committed), BigInt(head), `It has committed id ${committed}, and the log ends at ${head}.`);
}

function factsOf(group: GroupState): [string, string][] {
  const { claimed, committed, leases, ready, inflight, deferred, dead, nextRetry, bindings } = group;
  const second = (time: string): string => `${time.slice(0, 19)}Z`;
  const listed = leases.slice(0, LEASES_LISTED).map(({ low, high, until, expired }) => {
    return `ids ${BigInt(low) + 1n} to ${high}, ${expired ? 'expired' : 'until'} ${second(until)}`;
  });
  if (leases.length > LEASES_LISTED) listed.push(`${leases.length - LEASES_LISTED} more`);
  const retries = [
    nextRetry && `${ready} waiting, the next at ${second(nextRetry)}`,
    inflight > 0 && `${inflight} running`,
    deferred > 0 && `${deferred} deferred while their key is busy`,
  ];
  return [
    ['Committed id', committed],
    ['Claimed id', claimed],
    ['Leases', listed.join('; ') || 'none'],
    ['Retries', retries.filter(Boolean).join('; ') || 'none'],
    ['Dead letters', String(dead)],
    ['Bindings', bindings.join(', ') || 'every message'],
  ];
}

function describeGroup(topic: string, group: GroupState, rates: RateMeter, [lag]: Hole[]): Subscription {
  const { name, leases, ready, inflight, deferred, instances } = group;
  const unacknowledged = leases.reduce((total, { messages }) => total + messages, ready + inflight + deferred);
  const subscription = toSubscription(
    {
      topic,
      name,
      type: 'group',
      unit: 'offsets',
      unacknowledged,
      messagesOutPerSecond: valueOf(rates.of(`${topic}\n${name}`, Number(group.claimed))),
      members: instances.map((id) => ({
        name: `instance ${id}`,
        address: null,
        client: null,
        parts: [PART],
        unacknowledged: null,
      })),
      facts: factsOf(group),
    },
    [{ id: PART, backlog: lag ? unknown(lag.message) : backlogOf(group) }],
  );
  return { ...subscription, caughtUp: subscription.caughtUp && unacknowledged === 0 };
}

async function whyApproximate(
  { db, stream }: StreamView,
  group: GroupState,
  signal: AbortSignal,
): Promise<string | null> {
  if (group.claimed !== group.committed) return 'Some of these have been handled already, behind a lease or a retry.';
  if (group.bindings.length > 0) return 'The group skips messages that miss its bindings.';
  const versions = stream.generation.isReleased ? sql`count(DISTINCT schema_version)` : sql`1`;
  const { skips } = await db.row<{ skips: boolean | null }>(
    sql`SELECT ${versions} > 1 OR bool_or(${stream.column.key} IS NOT NULL AND compaction_rank IS NOT NULL) AS skips
        FROM (SELECT * FROM ${stream.table.log} WHERE id > ${group.committed} ORDER BY id LIMIT 1000) waiting`,
    signal,
  );
  return skips ? "The group skips messages that are not their key's head, or are of another schema version." : null;
}

export function sqlPositions(log: StreamView, rates: RateMeter): Positions {
  const topic = log.stream.summary.name;
  return {
    async list(signal) {
      const holes = await lagHoles(log, signal);
      const groups = await readGroups(log, signal);
      return { subscriptions: groups.map((group) => describeGroup(topic, group, rates, holes)), holes };
    },
    async locate(name, signal) {
      const group = (await readGroups(log, signal)).find((each) => each.name === name);
      if (!group) throw new WeirError('NOT_FOUND', `${topic} has no group "${name}".`);
      const cuts = { [PART]: String(BigInt(group.committed) + 1n) };
      return { cuts, approximate: await whyApproximate(log, group, signal) };
    },
  };
}

/** The oldest id that the log has. In one that retention has emptied, the next, unless a writer may still commit less. */
async function firstKept(log: StreamView, signal: AbortSignal): Promise<bigint | null> {
  const first = await edgeId(log, 'first', signal);
  if (first !== null) return first;
  // The view hides the value from a role that may not read the sequence.
  const [taken] = await log.db.query<{ last: string | null }>(
    sql`SELECT last_value::text AS last FROM pg_sequences
        WHERE format('%I.%I', schemaname, sequencename) = pg_get_serial_sequence(${log.stream.table.log.compile().text}, 'id')
          AND NOT pg_is_in_recovery()`,
    signal,
  );
  if (!taken?.last || areAny(await writersOf(log, signal))) return null;
  return (await edgeId(log, 'first', signal)) ?? BigInt(taken.last) + 1n;
}

export function sqlHealth(log: StreamView): Health {
  const { retentionMs } = log.stream;
  return {
    // One waiting retry pins `committed` while the group reads on, so a claim counts as progress too.
    progress: async (signal) =>
      (await readGroups(log, signal)).map(({ name, committed, claimed }) => {
        return { subscription: name, part: PART, mark: `${committed} ${claimed}` };
      }),
    async expired(signal) {
      const first = log.stream.dropsUnread && retentionMs > 0 ? await firstKept(log, signal) : null;
      if (first === null) return [];
      // A group that has claimed nothing yet starts wherever the log does.
      return (await readGroups(log, signal)).flatMap(({ name: subscription, claimed }) => {
        const lost = Number(first - 1n - BigInt(claimed));
        return lost > 0 && claimed !== '0'
          ? [{ subscription, part: PART, lost, unit: 'offsets' as const, dangling: false }]
          : [];
      });
    },
    retention: () =>
      Promise.resolve({
        age: log.stream.dropsUnread && retentionMs > 0 ? { ms: retentionMs, setting: 'retention_ttl_ns' } : null,
        sizes: [],
      }),
  };
}

export function sqlStats(log: StreamView, rates: RateMeter): Stats {
  const { db, stream } = log;
  const topic = stream.summary.name;
  return {
    async sample(signal) {
      const holes = await lagHoles(log, signal);
      const [groups, first, last, { bytes }] = await Promise.all([
        readGroups(log, signal),
        edgeId(log, 'first', signal),
        edgeId(log, 'last', signal),
        db.row<{ bytes: number | null }>(
          sql`SELECT sum(pg_total_relation_size(relid))::float8 AS bytes
              FROM pg_partition_tree(${stream.table.log.compile().text}::regclass)`,
          signal,
        ),
      ]);
      const subscriptions = groups.map((group) => describeGroup(topic, group, rates, holes));
      const outs = subscriptions.map(({ messagesOutPerSecond }) =>
        reported(messagesOutPerSecond, 'A rate takes two samples.'),
      );
      const load = {
        ...toLoad({
          messagesInPerSecond: rates.of(topic, Number(last ?? 0)),
          messagesOutPerSecond: sum(outs),
          bytesInPerSecond: unknown('PostgreSQL keeps no count of it.'),
          sizeBytes: reported(bytes),
        }),
        messagesAtMost: first === null || last === null ? 0 : Number(last - first) + 1,
      };
      return {
        ...load,
        sampledAt: Date.now(),
        parts: { [PART]: { ...load, owner: null } },
        subscriptions: subscriptions.map(toSubscriptionStats),
        holes,
        autoScale: null,
        changes: [],
      };
    },
  };
}
