import { describeAmount, notListed } from '../../../shared/model/consumers.ts';
import type { Subscription, SubscriptionListing } from '../../../shared/model/consumers.ts';
import { asSentence, WeirError } from '../../../shared/model/errors.ts';
import { estimated, reported, unknown } from '../../../shared/model/figure.ts';
import type { Part } from '../../../shared/model/topic.ts';
import { sharedInSample } from '../../async/sample.ts';
import { toSubscription } from '../figures.ts';
import type { Move, Positions, Reset, Skip } from '../positions.ts';
import type { KafkaGroup } from './client/group.ts';
import { deletePositions, hasMembers, storePositions } from './client/groups.ts';
import { listBounds, reachBounds } from './client/offsets.ts';
import type { Bounds } from './client/offsets.ts';
import type { TopicContext } from './context.ts';
import { groupLabel } from './group-directory.ts';
import { countMessages, MAX_COUNTED_OFFSETS } from './lag.ts';
import type { Lag } from './lag.ts';
import { toNumber } from './partition-log.ts';
import { whyUnreached } from './unreached.ts';

const SHARE_CAVEAT = 'A share group takes records out of order, so it has had some of those after its start already.';
const UNCOUNTED = 'A range that is not fetched is measured in offsets, which include markers and gaps.';

function membersOn(topic: string, group: KafkaGroup): Pick<Subscription, 'members' | 'membersUnknown' | 'attended'> {
  if (group.members instanceof WeirError)
    return { members: [], membersUnknown: asSentence(group.members.message), attended: hasMembers(group) };
  const members = group.members
    .filter(({ subscribed, assigned }) => subscribed.includes(topic) || assigned.has(topic))
    .map(({ id, instance, host, client, assigned }) => ({
      name: instance ?? id,
      address: host.replace(/^\//, ''),
      client,
      parts: (assigned.get(topic) ?? []).map(String),
      unacknowledged: null,
    }));
  return { members };
}

async function askSubscriptions(context: TopicContext, signal: AbortSignal): Promise<SubscriptionListing> {
  const { cluster, topic } = context;
  const { groups, holes } = await context.groups.on(topic, signal);
  if (groups.length === 0) return { subscriptions: [], holes };
  const { bounds, failures } = await reachBounds(cluster, topic, signal);
  const { partitions } = await cluster.topic(topic, signal);
  const describe = async (group: KafkaGroup): Promise<Subscription> => {
    const { name, type, positions } = group;
    const failure = positions instanceof WeirError ? asSentence(positions.message) : undefined;
    const lags =
      positions instanceof WeirError
        ? new Map<number, Lag>()
        : await context.lag.of(type, positions.get(topic), bounds, signal);
    const parts = partitions.map(({ partition }) => {
      const { behind, missing } = lags.get(partition) ?? {
        behind: unknown(failure ?? whyUnreached(topic, partition, failures)),
      };
      return { id: String(partition), backlog: behind, missing };
    });
    const unit = [...lags.values()].some(({ inOffsets }) => inOffsets) ? 'offsets' : 'messages';
    return toSubscription(
      {
        topic,
        name,
        type: groupLabel(group),
        unit,
        unacknowledged: null,
        messagesOutPerSecond: null,
        ...membersOn(topic, group),
      },
      parts,
    );
  };
  return { subscriptions: await Promise.all(groups.map(describe)), holes };
}

export function subscriptionsOf(context: TopicContext, signal: AbortSignal): Promise<SubscriptionListing> {
  return sharedInSample(signal, context, 'subscriptions', () => askSubscriptions(context, signal));
}

/** By partition of the topic, its offset or why that could not be read. */
type PlacedGroup = KafkaGroup & { offsets: Map<number, number>; unreached: Record<string, string> };

/** Without `partly`, an offset that cannot be read fails the call. */
async function findGroup(
  context: TopicContext,
  name: string,
  signal: AbortSignal,
  partly = false,
): Promise<PlacedGroup> {
  const { groups, holes } = await context.groups.on(context.topic, signal);
  const group = groups.find((one) => one.name === name);
  if (!group) throw notListed(`No group named "${name}" reads ${context.topic}.`, name, holes);
  if (group.positions instanceof WeirError) throw group.positions;
  const offsets = new Map<number, number>();
  const unreached: Record<string, string> = {};
  for (const [partition, position] of group.positions.get(context.topic) ?? []) {
    if (!(position instanceof WeirError)) offsets.set(partition, position.offset);
    else if (partly) unreached[partition] = asSentence(position.message);
    else throw position;
  }
  return { ...group, offsets, unreached };
}

export function kafkaPositions(context: TopicContext): Positions {
  return {
    list: (signal) => subscriptionsOf(context, signal),
    async locate(name, signal, { partly = false } = {}) {
      const { type, offsets, unreached } = await findGroup(context, name, signal, partly);
      const cuts = [...offsets].map(([partition, offset]) => [partition, String(offset)] as const);
      return {
        cuts: Object.fromEntries(cuts),
        approximate: type === 'share' ? SHARE_CAVEAT : null,
        ...(Object.keys(unreached).length > 0 && { unreached }),
      };
    },
  };
}

/** `members` is null where it has some that are not listed. */
function refuseWhileActive(name: string, members: number | null): void {
  if (members === 0) return;
  throw new WeirError(
    'BROKER_REFUSED',
    `The group ${name} has ${members === null ? 'members' : `${members} ${members === 1 ? 'member' : 'members'}`}, and Kafka moves only an empty group.`,
    {
      hint: 'Stop its consumers, on every topic, and try again.',
    },
  );
}

function memberCount(group: KafkaGroup): number | null {
  if (!(group.members instanceof WeirError)) return group.members.length;
  return hasMembers(group) ? null : 0;
}

async function boundsOf(
  { cluster, topic }: TopicContext,
  { part }: Pick<Move, 'part'>,
  signal: AbortSignal,
): Promise<Bounds> {
  return (await listBounds(cluster, topic, signal, [Number(part.id)])).get(Number(part.id))!;
}

/** The broker would store any number, and a consumer that finds it outside the log jumps to one end. */
async function landingOf(context: TopicContext, move: Move, signal: AbortSignal): Promise<number> {
  const { start, end } = await boundsOf(context, move, signal);
  return Math.min(Math.max(toNumber(move.cut), start), end);
}

async function moveGroup(context: TopicContext, name: string, moves: Move[], signal: AbortSignal): Promise<void> {
  const group = await findGroup(context, name, signal);
  refuseWhileActive(name, memberCount(group));
  const offsets = await Promise.all(
    moves.map(async (move) => ({ partition: Number(move.part.id), offset: await landingOf(context, move, signal) })),
  );
  await storePositions(context.cluster, group, context.topic, offsets, signal);
}

async function forgetPartitions(
  context: TopicContext,
  name: string,
  parts: Part[],
  signal: AbortSignal,
): Promise<void> {
  const { cluster, topic } = context;
  const group = await findGroup(context, name, signal);
  refuseWhileActive(name, memberCount(group));
  const partitions = parts.map(({ id }) => Number(id));
  await deletePositions(cluster, group, topic, partitions, signal);
  const kept = [...group.offsets].filter(([partition]) => !partitions.includes(partition));
  if (group.type !== 'share' || kept.length === 0) return;
  // Not cancellable, or the group would be left with no position at all.
  await storePositions(
    cluster,
    group,
    topic,
    kept.map(([partition, offset]) => ({ partition, offset })),
    cluster.signal,
  );
}

function kafkaSkip(context: TopicContext): Skip {
  async function checkIsNext(name: string, { part, cut }: Move, signal: AbortSignal): Promise<KafkaGroup> {
    const group = await findGroup(context, name, signal);
    refuseWhileActive(name, memberCount(group));
    const [partition, offset] = [Number(part.id), toNumber(cut)];
    const position = group.offsets.get(partition);
    if (
      position !== undefined &&
      position <= offset &&
      (await countMessages(context, partition, [position, offset], signal)) === 0
    )
      return group;
    const whereItIs = position === undefined ? 'has no position there' : `is at offset ${position}`;
    throw new WeirError(
      'INVALID_INPUT',
      `Offset ${offset} is not the next message of partition ${partition} for ${name}, which ${whereItIs}.`,
    );
  }
  return {
    async prepare(name, message, signal) {
      const { type } = await checkIsNext(name, message, signal);
      return {
        warnings: type === 'share' ? [`${SHARE_CAVEAT} It will get those again.`] : [],
        async apply(applying) {
          await checkIsNext(name, message, applying);
          await moveGroup(context, name, [{ ...message, cut: String(toNumber(message.cut) + 1) }], applying);
        },
      };
    },
  };
}

export function kafkaReset(context: TopicContext): Reset {
  return {
    toMessage: null,
    addsMissingParts: true,
    warnings({ name, type, members, attended }) {
      refuseWhileActive(name, attended ? null : members.length);
      const counted = `Beyond ${describeAmount(MAX_COUNTED_OFFSETS, 'offsets')} in a partition, a figure here is an upper bound: it includes markers and gaps.`;
      return type === 'share' ? [`${SHARE_CAVEAT} A reset forgets which.`, counted] : [counted];
    },
    landing: async (move, _, signal) => String(await landingOf(context, move, signal)),
    async backlogAt(move, signal) {
      const { start, stable } = await boundsOf(context, move, signal);
      const from = Math.max(toNumber(move.cut), start);
      return (await countMessages(context, Number(move.part.id), [from, stable], signal)) ?? stable - from;
    },
    async countMessages(part, from, to, signal) {
      const { start, stable } = await boundsOf(context, { part }, signal);
      const range: [number, number] = [Math.max(toNumber(from), start), Math.min(toNumber(to), stable)];
      const count = await countMessages(context, Number(part.id), range, signal);
      return count === undefined ? estimated(reported(range[1] - range[0]), 'at most', UNCOUNTED) : reported(count);
    },
    forget: (name, parts, signal) => forgetPartitions(context, name, parts, signal),
    move: (name, moves, _, signal) => moveGroup(context, name, moves, signal),
    skip: kafkaSkip(context),
  };
}
