import { asSentence, isTransient, WeirError } from '../../../../shared/model/errors.ts';
import { check } from '../wire/errors.ts';
import * as apis from '../wire/group-apis.ts';
import type { Cluster } from './cluster.ts';
import { asWeirError, loadGroups } from './group-loading.ts';
import type { Sender } from './group-loading.ts';
import type { GroupListing, KafkaGroup } from './group.ts';
import type { Node, SendRequest } from './routing.ts';

interface EveryGroup {
  groups: KafkaGroup[];
  /** A sentence for each broker that did not list its groups. */
  unanswered: string[];
}

/** Those that it coordinates, but for those that do something other than reading, such as Connect's workers. */
async function groupsOfBroker(sender: Sender): Promise<KafkaGroup[]> {
  const answer = await sender()(apis.ListGroups, {});
  check(answer, 'list the groups');
  const readers = answer.groups.filter(({ protocol }) => ['', 'consumer', 'share', 'streams'].includes(protocol));
  return loadGroups(
    sender,
    readers.map(({ name, type, state }) => ({ name, state, type: type.toLowerCase() || 'classic' })),
  );
}

/** A few requests to each broker. It waits out a change of coordinator, and then gives what it could get. */
export async function loadEveryGroup(cluster: Cluster, signal: AbortSignal): Promise<EveryGroup> {
  let latest: EveryGroup | undefined;
  const ask = async (node: Node): Promise<{ node: Node; found: KafkaGroup[] | WeirError }> => ({
    node,
    found: await groupsOfBroker((channel) => cluster.sender(node, signal, channel)).catch(asWeirError),
  });
  const attempt = async (): Promise<EveryGroup> => {
    latest = undefined;
    const answers = await Promise.all((await cluster.metadata([], signal)).brokers.map(ask));
    const failed = answers.flatMap(({ node, found }) => (found instanceof WeirError ? [{ node, error: found }] : []));
    if (failed[0] && failed.length === answers.length) throw failed[0].error;
    const groups = answers.flatMap(({ found }) => (found instanceof WeirError ? [] : found));
    latest = {
      groups: [...new Map(groups.map((group) => [group.name, group])).values()],
      unanswered: failed.map(
        ({ node, error }) => `The groups of broker ${node.id} could not be listed. ${asSentence(error.message)}`,
      ),
    };
    const outcomes = [
      ...failed.map(({ error }) => error),
      ...groups.flatMap(({ members, positions }) => [members, positions]),
    ];
    const passing = outcomes.find(isTransient);
    if (passing) throw passing;
    return latest;
  };
  return cluster
    .retrying(attempt, signal)
    .catch((error: unknown) => (latest && !signal.aborted ? latest : Promise.reject(error)));
}

/** Those that it is seen to read. */
export function topicsOf({ positions, members }: KafkaGroup): Set<string> {
  return new Set([
    ...(positions instanceof WeirError ? [] : positions.keys()),
    ...(members instanceof WeirError ? [] : members).flatMap(({ subscribed, assigned }) => [
      ...subscribed,
      ...assigned.keys(),
    ]),
  ]);
}

/** Without `members`, the state that the list of groups gave still tells whether it has any. */
export function hasMembers({ members, state }: KafkaGroup): boolean {
  return members instanceof WeirError ? state !== 'Empty' : members.length > 0;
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
  const store = async (send: SendRequest): Promise<void> => {
    const answer =
      type === 'share'
        ? await send(apis.AlterShareGroupOffsets, request)
        : { error: 0, ...(await send(apis.OffsetCommit, request)) };
    check(answer, action);
    for (const stored of answer.topics) for (const outcome of stored.partitions) check(outcome, action);
  };
  return cluster.onCoordinator('group', group, store, signal);
}

/** A share group loses its positions in the whole topic, since Kafka deletes no fewer. */
export function deletePositions(
  cluster: Cluster,
  { name: group, type }: GroupListing,
  topic: string,
  partitions: number[],
  signal: AbortSignal,
): Promise<void> {
  const action = `delete offsets of the group ${group}`;
  const request = { group, topics: [{ name: topic, partitions: partitions.map((partition) => ({ partition })) }] };
  const remove = async (send: SendRequest): Promise<void> => {
    const answer = await (type === 'share'
      ? send(apis.DeleteShareGroupOffsets, request)
      : send(apis.OffsetDelete, request));
    check(answer, action);
    for (const own of answer.topics)
      for (const outcome of 'partitions' in own ? own.partitions : [own]) check(outcome, action);
  };
  return cluster.onCoordinator('group', group, remove, signal);
}
