// A list of groups succeeds without those that no ACL shows, and without those whose coordinator is offline.

import { isError } from '../wire/errors.ts';
import { DescribeCluster, DescribeGroups, FindCoordinators } from '../wire/group-apis.ts';
import type { Cluster, Send } from './cluster.ts';

const OFFSETS_TOPIC = '__consumer_offsets';
const DESCRIBE_OPERATION = 8;
const PROBE_GROUP = 'weir-probe-';
/** A group's partition is its name's hash modulo their count, which is 50 by default. These names' hashes are consecutive. */
const PROBE_GROUPS = Array.from({ length: 256 }, (_, index) => PROBE_GROUP + String.fromCharCode(0x100 + index));

export interface GroupRights {
  /** Describe on the cluster, or on any group whatever its name. */
  listsAll: boolean;
  describesOffsetsTopic: boolean;
}

async function anyBroker(cluster: Cluster, signal: AbortSignal): Promise<Send> {
  const connection = await cluster.entry(signal);
  return (api, request) => connection.request(api, request);
}

/** Describing a group that does not exist creates nothing. The broker checks the ACL before it looks for it. */
export async function findGroupRights(cluster: Cluster, signal: AbortSignal): Promise<GroupRights> {
  const send = await anyBroker(cluster, signal);
  const describesCluster = async (): Promise<boolean> =>
    (await cluster.entry(signal)).versionOf(DescribeCluster) !== undefined &&
    ((await send(DescribeCluster, { operations: true })).operations & (1 << DESCRIBE_OPERATION)) !== 0;
  const describesAnyGroup = async (): Promise<boolean> =>
    (await send(DescribeGroups, { groups: [PROBE_GROUP] })).groups.every(
      ({ error }) => !isError(error, 'GROUP_AUTHORIZATION_FAILED'),
    );
  const { topics } = await cluster.metadata([OFFSETS_TOPIC], signal);
  return {
    listsAll: (await describesCluster()) || (await describesAnyGroup()),
    describesOffsetsTopic: topics.every(({ error }) => !isError(error, 'TOPIC_AUTHORIZATION_FAILED')),
  };
}

/** Says so if some groups have no coordinator now. `hasGroups` tells that the topic of their offsets exists. */
export async function offlineCoordinators(
  cluster: Cluster,
  { describesOffsetsTopic }: GroupRights,
  hasGroups: boolean,
  signal: AbortSignal,
): Promise<string | undefined> {
  const consequence = 'so some groups may be missing or unknown.';
  if (describesOffsetsTopic) {
    const partitions = (await cluster.metadata([OFFSETS_TOPIC], signal)).topics.flatMap((topic) => topic.partitions);
    const offline = partitions.filter(({ leader }) => leader < 0).length;
    if (offline === 0) return undefined;
    return `A group coordinator is offline (no leader for ${offline} of the ${partitions.length} partitions of ${OFFSETS_TOPIC}), ${consequence}`;
  }
  // Asking for a coordinator would create that topic on a cluster that has none.
  if (!hasGroups || (await cluster.entry(signal)).versionOf(FindCoordinators) === undefined) return undefined;
  const { coordinators } = await (await anyBroker(cluster, signal))(FindCoordinators, { keys: PROBE_GROUPS });
  const isOffline = coordinators.some(({ error }) => isError(error, 'COORDINATOR_NOT_AVAILABLE'));
  return isOffline ? `A group coordinator is offline, ${consequence}` : undefined;
}
