// The leader and replicas of a stream or a consumer, for people and for findings.

import type { Replication } from '../health.ts';
import { isLeaderless, isReplicated } from './client/cluster-info.ts';
import type { RaftGroupInfo, ReplicaInfo } from './client/cluster-info.ts';
import { PART } from './context.ts';

/** Three of the leader's heartbeats. The server itself calls a silent replica current for ten. */
const SILENT_NS = 3e9;
/** Under load the slowest replica is always a few entries behind. */
const ROUTINE_LAG = 1000;

/** What the server tells of a stream or a consumer. `ts` is its time. */
interface Described {
  cluster?: RaftGroupInfo;
  ts?: string;
}

function troubleOf(
  { current, offline, active = 0, lag = 0 }: ReplicaInfo,
  { cluster, ts }: Described,
): string | undefined {
  // One that the leader has never heard from has been silent since the election.
  const ledMs = Date.parse(ts ?? '') - Date.parse(cluster?.leader_since ?? '');
  const silentNs = active > 0 ? active : ledMs * 1e6;
  const behind = lag > 0 ? `, ${lag.toLocaleString('en')} ${lag === 1 ? 'operation' : 'operations'} behind` : '';
  if (offline) return `offline${behind}`;
  if (silentNs > SILENT_NS) return `not answering${behind}`;
  if (lag > ROUTINE_LAG) return `catching up${behind}`;
  // Older servers do not tell when the election was, so their own judgement has to do.
  return current || lag > 0 || silentNs <= SILENT_NS ? undefined : 'not current';
}

/** Undefined without a leader, since only that knows who is in sync. */
export function replicationOf(described: Described, configured = 0): Replication | undefined {
  const { cluster } = described;
  if (!cluster?.leader) return undefined;
  const followers = cluster.replicas ?? [];
  const lagging = followers.filter((replica) => troubleOf(replica, described)).map(({ name }) => name);
  const wanted = configured > 0 ? configured : 1 + followers.length;
  const inSync = 1 + followers.length - lagging.length;
  return { part: PART, wanted, inSync, needed: Math.floor(wanted / 2) + 1, lagging };
}

export function replicaFacts(described: Described): [string, string][] {
  const { cluster } = described;
  // A leaf node by itself is a cluster of its own name.
  if (!cluster?.name || (cluster.name === cluster.leader && !isReplicated(cluster))) return [];
  const stateOf = (replica: ReplicaInfo): string => {
    if (isLeaderless(cluster)) return replica.offline ? 'offline' : 'waiting for a leader';
    return troubleOf(replica, described) ?? 'in sync';
  };
  return [
    ['Cluster', cluster.name],
    ['Leader', cluster.leader ?? 'none'],
    ...(cluster.replicas ?? []).map((replica): [string, string] => [`Replica ${replica.name}`, stateOf(replica)]),
  ];
}
