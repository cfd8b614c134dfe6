// Kafka has three kinds of group, each with requests of its own. Asked in the classic way, the others look dead.

import { hasCode } from '../../../../shared/model/errors.ts';
import { mapLimited } from '../../../async/flow.ts';
import { Input } from '../wire/bytes.ts';
import { check } from '../wire/errors.ts';
import * as apis from '../wire/group-apis.ts';
import type { Type } from '../wire/types.ts';
import type { Cluster, Send } from './cluster.ts';

const GROUPS_AT_ONCE = 16;

export interface GroupListing {
  name: string;
  /** `classic`, `consumer` (KIP-848), `share`, or whatever a later broker adds. */
  type: string;
}

export interface Member {
  id: string;
  instance: string | null;
  client: string;
  host: string;
  subscribed: string[];
  /** Partitions by topic. */
  assigned: Map<string, number[]>;
}

export interface Position {
  /** The next offset to read. A share group has read everything before it, and perhaps some after. */
  offset: number;
  /** Told only for a share group. */
  lag: number | null;
}

export interface Group extends GroupListing {
  state: string;
  /** Of every topic. */
  members: Member[];
  /** By topic and partition. */
  positions: Map<string, Map<number, Position>>;
}

type Description = Pick<Group, 'state' | 'members'>;

function byTopic(topics: { name: string; partitions: number[] }[]): Map<string, number[]> {
  return new Map(topics.map(({ name, partitions }) => [name, partitions.toSorted((one, other) => one - other)]));
}

/** Members write these bytes themselves, and leave them empty during a rebalance. */
function parseEmbedded<T>(type: Type<T>, bytes: Buffer): T {
  try {
    return type.read(new Input(bytes), { version: 0, flexible: false });
  } catch {
    return type.initial;
  }
}

async function describe(send: Send, { name, type }: GroupListing): Promise<Description> {
  const action = `describe the group ${name}`;
  const query = { groups: [name] };
  if (type === 'consumer' || type === 'share') {
    const answer = await (type === 'share'
      ? send(apis.ShareGroupDescribe, query)
      : send(apis.ConsumerGroupDescribe, query));
    const group = answer.groups[0]!;
    check(group, action);
    const members = group.members.map((one) => ({ instance: null, ...one, assigned: byTopic(one.assignment.topics) }));
    return { state: group.state, members };
  }
  const group = (await send(apis.DescribeGroups, query)).groups[0]!;
  check(group, action);
  const members = group.members.map((one) => ({
    ...one,
    subscribed: parseEmbedded(apis.ClassicSubscription, one.subscription).topics,
    assigned: byTopic(parseEmbedded(apis.ClassicAssignment, one.assignment).topics),
  }));
  return { state: group.state, members };
}

async function positionsOf(send: Send, { name, type }: GroupListing): Promise<Group['positions']> {
  const action = `read the offsets of the group ${name}`;
  const answer =
    type === 'share'
      ? (await send(apis.DescribeShareGroupOffsets, { groups: [{ name }] })).groups[0]!
      : await send(apis.OffsetFetch, { group: name });
  check(answer, action);
  const positions: Group['positions'] = new Map();
  for (const topic of answer.topics) {
    const own = new Map<number, Position>();
    for (const found of topic.partitions) {
      check(found, action);
      const lag = 'lag' in found && found.lag >= 0 ? found.lag : null;
      if (found.offset >= 0) own.set(found.partition, { offset: found.offset, lag });
    }
    if (own.size > 0 || type === 'share') positions.set(topic.name, own);
  }
  return positions;
}

/** Leaves out those that coordinate something other than reading, such as Connect's workers. */
export async function listGroups(cluster: Cluster, signal: AbortSignal): Promise<GroupListing[]> {
  const listed = await cluster.onEveryBroker(async (send) => {
    const answer = await send(apis.ListGroups, {});
    check(answer, 'list the groups');
    return answer.groups.filter(({ protocol }) => ['', 'consumer', 'share', 'streams'].includes(protocol));
  }, signal);
  const groups = new Map(listed.map(({ name, type }) => [name, { name, type: type.toLowerCase() || 'classic' }]));
  return [...groups.values()].sort((one, other) => (one.name < other.name ? -1 : 1));
}

export function loadGroup(cluster: Cluster, listing: GroupListing, signal: AbortSignal): Promise<Group> {
  const load = async (send: Send): Promise<Group> => {
    const [description, positions] = await Promise.all([describe(send, listing), positionsOf(send, listing)]);
    return { ...listing, ...description, positions };
  };
  return cluster.onCoordinator('group', listing.name, load, signal);
}

export function topicsOf({ positions, members }: Group): Set<string> {
  return new Set([
    ...positions.keys(),
    ...members.flatMap(({ subscribed, assigned }) => [...subscribed, ...assigned.keys()]),
  ]);
}

export async function loadGroups(cluster: Cluster, signal: AbortSignal): Promise<Group[]> {
  const unlessGone = (error: unknown): Promise<Group[]> =>
    hasCode(error, 'NOT_FOUND') ? Promise.resolve([]) : Promise.reject(error);
  const load = (listing: GroupListing): Promise<Group[]> =>
    loadGroup(cluster, listing, signal).then((group) => [group], unlessGone);
  return (await mapLimited(await listGroups(cluster, signal), GROUPS_AT_ONCE, load)).flat();
}

/** The broker stores any offset, and creates a group that it does not know. It refuses only while there are members. */
export function storePositions(
  cluster: Cluster,
  { name: group, type }: GroupListing,
  topic: string,
  partitions: { partition: number; offset: number }[],
  signal: AbortSignal,
): Promise<void> {
  const action = `move the group ${group}`;
  const request = { group, topics: [{ name: topic, partitions }] };
  const store = async (send: Send): Promise<void> => {
    const answer =
      type === 'share'
        ? await send(apis.AlterShareGroupOffsets, request)
        : { error: 0, ...(await send(apis.OffsetCommit, request)) };
    check(answer, action);
    for (const stored of answer.topics) for (const outcome of stored.partitions) check(outcome, action);
  };
  return cluster.onCoordinator('group', group, store, signal);
}
