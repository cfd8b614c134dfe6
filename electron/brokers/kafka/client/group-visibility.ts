// A list of groups succeeds without those that no ACL shows, and without those whose coordinator is offline.

import { isError } from '../wire/errors.ts';
import { DescribeCluster, FindCoordinators } from '../wire/group-apis.ts';
import { DescribeLogDirs } from '../wire/topic-apis.ts';
import type { Cluster } from './cluster.ts';
import type { SendRequest } from './routing.ts';

const OFFSETS_TOPIC = '__consumer_offsets';
const DESCRIBE_OPERATION = 8;
const PROBE_GROUP = 'weir-probe-';
/** A group's partition is its name's hash modulo their count, which is 50 by default. These names' hashes are consecutive. */
const PROBE_GROUPS = Array.from({ length: 256 }, (_, index) => PROBE_GROUP + String.fromCharCode(0x100 + index));

export interface GroupRights {
  /** Describe on the cluster. No right on groups proves it, since an ACL can deny any one name. */
  listsAll: boolean;
  describesOffsetsTopic: boolean;
  /** Set once the broker has refused to name the coordinator of a made-up group. */
  probeRefused?: true;
}

async function anyBroker(cluster: Cluster, signal: AbortSignal): Promise<SendRequest> {
  const connection = await cluster.entry(signal);
  return (api, request) => connection.request(api, request);
}

async function describesCluster(cluster: Cluster, signal: AbortSignal): Promise<boolean> {
  const send = await anyBroker(cluster, signal);
  // An older broker lists its folders only to a user with that right.
  if ((await cluster.entry(signal)).versionOf(DescribeCluster) === undefined)
    return (await send(DescribeLogDirs, { topics: [] })).folders.length > 0;
  return ((await send(DescribeCluster, { operations: true })).operations & (1 << DESCRIBE_OPERATION)) !== 0;
}

export async function findGroupRights(cluster: Cluster, signal: AbortSignal): Promise<GroupRights> {
  const { topics } = await cluster.metadata([OFFSETS_TOPIC], signal);
  return {
    listsAll: await describesCluster(cluster, signal),
    describesOffsetsTopic: topics.every(({ error }) => !isError(error, 'TOPIC_AUTHORIZATION_FAILED')),
  };
}

/** Says so if some groups have no coordinator now. `hasGroups` tells that the topic of their offsets exists. */
export async function offlineCoordinators(
  cluster: Cluster,
  rights: GroupRights,
  hasGroups: boolean,
  signal: AbortSignal,
): Promise<string | undefined> {
  const consequence = 'so some groups may be missing or unknown.';
  if (rights.describesOffsetsTopic) {
    const partitions = (await cluster.metadata([OFFSETS_TOPIC], signal)).topics.flatMap((topic) => topic.partitions);
    const offline = partitions.filter(({ leader }) => leader < 0).length;
    if (offline === 0) return undefined;
    return `A group coordinator is offline (no leader for ${offline} of the ${partitions.length} partitions of ${OFFSETS_TOPIC}), ${consequence}`;
  }
  // Asking for a coordinator would create that topic on a cluster that has none.
  if (!hasGroups || (await cluster.entry(signal)).versionOf(FindCoordinators) === undefined) return undefined;
  const send = await anyBroker(cluster, signal);
  // The broker logs each name that it refuses, so one goes ahead of the others.
  for (const keys of [PROBE_GROUPS.slice(0, 1), PROBE_GROUPS.slice(1)]) {
    if (rights.probeRefused) break;
    const { coordinators } = await send(FindCoordinators, { keys });
    if (coordinators.some(({ error }) => isError(error, 'GROUP_AUTHORIZATION_FAILED'))) rights.probeRefused = true;
    if (coordinators.some(({ error }) => isError(error, 'COORDINATOR_NOT_AVAILABLE')))
      return `A group coordinator is offline, ${consequence}`;
  }
  return undefined;
}
