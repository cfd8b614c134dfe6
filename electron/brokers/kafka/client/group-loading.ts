// Kafka has four kinds of group, each with requests of its own. Asked in the classic way, the others look dead.
// A request carries many groups, and its answer has an outcome for each.

import { hasCode, WeirError } from '../../../../shared/model/errors.ts';
import { WireReader } from '../wire/bytes.ts';
import { check, isError } from '../wire/errors.ts';
import * as apis from '../wire/group-apis.ts';
import type { ResponseOf, Type } from '../wire/types.ts';
import type { KafkaGroup, GroupListing, KafkaMember, GroupOffset, GroupOffsets } from './group.ts';
import type { SendRequest } from './routing.ts';

const GROUPS_PER_REQUEST = 250;

/** Reaches one broker, on the connection of that channel. */
export type Sender = (channel?: string) => SendRequest;

interface LoadResult {
  name: string;
  error: number;
  message?: string | null;
}

type Described = LoadResult & { state: string; members: KafkaMember[] };
type Offsets = LoadResult & {
  topics: { name: string; partitions: { partition: number; offset: number; error: number; lag?: number }[] }[];
};

function byTopic(topics: { name: string; partitions: number[] }[]): Map<string, number[]> {
  return new Map(topics.map(({ name, partitions }) => [name, partitions.toSorted((one, other) => one - other)]));
}

/** Members write these bytes themselves, and leave them empty during a rebalance. */
function parseEmbedded<T>(type: Type<T>, bytes: Buffer): T {
  try {
    return type.read(new WireReader(bytes), { version: 0, flexible: false });
  } catch {
    // Empty bytes end here at every rebalance, so this is not logged.
    return type.initial;
  }
}

/** A task is one partition of each topic that its subtopology reads. */
function streamsMembers({
  topology,
  members,
}: ResponseOf<typeof apis.StreamsGroupDescribe>['groups'][number]): KafkaMember[] {
  const sources = new Map(
    topology?.subtopologies.map(({ id, sources: own, repartitionSources }) => [
      id,
      [...own, ...repartitionSources.map(({ name }) => name)],
    ]),
  );
  return members.map((member) => ({
    ...member,
    subscribed: [...sources.values()].flat(),
    assigned: byTopic(
      member.assignment.active.flatMap(({ subtopology, partitions }) =>
        (sources.get(subtopology) ?? []).map((name) => ({ name, partitions })),
      ),
    ),
  }));
}

async function describe(send: SendRequest, type: string, groups: string[]): Promise<Described[]> {
  switch (type) {
    case 'classic':
      return (await send(apis.DescribeGroups, { groups })).groups.map((group) => ({
        ...group,
        members: group.members.map((one) => ({
          ...one,
          subscribed: parseEmbedded(apis.ClassicSubscription, one.subscription).topics,
          assigned: byTopic(parseEmbedded(apis.ClassicAssignment, one.assignment).topics),
        })),
      }));
    case 'consumer':
    case 'share': {
      const answer = await (type === 'share'
        ? send(apis.ShareGroupDescribe, { groups })
        : send(apis.ConsumerGroupDescribe, { groups }));
      return answer.groups.map((group) => ({
        ...group,
        members: group.members.map((one) => ({ instance: null, ...one, assigned: byTopic(one.assignment.topics) })),
      }));
    }
    case 'streams':
      return (await send(apis.StreamsGroupDescribe, { groups })).groups.map((group) => ({
        ...group,
        members: streamsMembers(group),
      }));
    default:
      throw new WeirError('UNSUPPORTED', `Weir cannot list the members of a group of the type ${type}.`);
  }
}

async function fetchOffsets(sender: Sender, type: string, names: string[]): Promise<Offsets[]> {
  const groups = names.map((name) => ({ name }));
  // For this answer the broker waits for the partitions' leaders, which must not hold up the other groups.
  if (type === 'share') return (await sender('share')(apis.DescribeShareGroupOffsets, { groups })).groups;
  const send = sender();
  try {
    return (await send(apis.OffsetFetch, { groups })).groups;
  } catch (error) {
    if (!hasCode(error, 'UNSUPPORTED')) throw error;
    return Promise.all(names.map(async (name) => ({ name, ...(await send(apis.OffsetFetchOfOne, { group: name })) })));
  }
}

function toPositions({ name, topics }: Offsets, type: string): GroupOffsets {
  const positions: GroupOffsets = new Map();
  for (const topic of topics) {
    const own = new Map<number, GroupOffset | WeirError>();
    for (const found of topic.partitions) {
      const { partition, offset, lag = -1 } = found;
      try {
        check(found, `read the offset of the group ${name} in partition ${partition} of ${topic.name}`);
        if (offset >= 0) own.set(partition, { offset, lag: lag >= 0 ? lag : null });
      } catch (error) {
        // A change of coordinator passes, so the group is asked for again.
        if (isError(found.error, 'COORDINATOR_LOAD_IN_PROGRESS', 'NOT_COORDINATOR')) throw error;
        own.set(partition, asWeirError(error));
      }
    }
    if (own.size > 0 || type === 'share') positions.set(topic.name, own);
  }
  return positions;
}

export function asWeirError(error: unknown): WeirError {
  if (error instanceof WeirError) return error;
  throw error;
}

/** One group's share of an answer, or why there is none. */
function pick<Answer extends LoadResult, T>(
  answers: Answer[] | WeirError,
  name: string,
  action: string,
  read: (answer: Answer) => T,
): T | WeirError {
  if (answers instanceof WeirError) return answers;
  try {
    const answer = answers.find((one) => one.name === name);
    if (!answer) return new WeirError('BROKER_REFUSED', `Cannot ${action}: the broker left it out of its answer.`);
    check(answer, action);
    return read(answer);
  } catch (error) {
    return asWeirError(error);
  }
}

async function loadAlike(sender: Sender, type: string, listings: GroupListing[]): Promise<KafkaGroup[]> {
  const names = listings.map(({ name }) => name);
  const [described, offsets] = await Promise.all([
    describe(sender(), type, names).catch(asWeirError),
    fetchOffsets(sender, type, names).catch(asWeirError),
  ]);
  return listings.flatMap((listing): KafkaGroup[] => {
    const { name } = listing;
    const description = pick(described, name, `describe the group ${name}`, (group) => group);
    const positions = pick(offsets, name, `read the offsets of the group ${name}`, (answer) =>
      toPositions(answer, type),
    );
    if (hasCode(positions, 'NOT_FOUND')) return [];
    if (description instanceof WeirError) return [{ ...listing, members: description, positions }];
    return [{ ...listing, state: description.state, members: description.members, positions }];
  });
}

/** `sender` reaches the coordinator of them all. A group that has gone since it was listed is left out, or has nothing. */
export async function loadGroups(sender: Sender, listings: GroupListing[]): Promise<KafkaGroup[]> {
  const loading = [...Map.groupBy(listings, ({ type }) => type)].flatMap(([type, own]) =>
    Array.from({ length: Math.ceil(own.length / GROUPS_PER_REQUEST) }, (_, page) =>
      loadAlike(sender, type, own.slice(page * GROUPS_PER_REQUEST, (page + 1) * GROUPS_PER_REQUEST)),
    ),
  );
  return (await Promise.all(loading)).flat();
}
