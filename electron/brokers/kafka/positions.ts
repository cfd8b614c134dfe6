import { describeAmount } from '../../../shared/model/consumers.ts';
import type { Subscription } from '../../../shared/model/consumers.ts';
import { WeirError } from '../../../shared/model/errors.ts';
import type { Move, Positions, Reset, Skip } from '../positions.ts';
import { listGroups, loadGroup, storePositions, topicsOf } from './client/groups.ts';
import type { Group } from './client/groups.ts';
import { listBounds } from './client/offsets.ts';
import type { Bounds } from './client/offsets.ts';
import type { TopicContext } from './context.ts';
import { groupLabel } from './group-directory.ts';
import { countMessages, MAX_COUNTED_OFFSETS } from './lag.ts';
import { toNumber } from './partition-log.ts';

const SHARE_CAVEAT = 'A share group takes records out of order, so it has had some of those after its start already.';

export async function subscriptionsOf(
  context: TopicContext,
  bounds: Map<number, Bounds>,
  signal: AbortSignal,
): Promise<Subscription[]> {
  const { topic } = context;
  const [groups, { partitions }] = await Promise.all([
    context.groups.on(topic, signal),
    context.cluster.topic(topic, signal),
  ]);
  const describe = async (group: Group): Promise<Subscription> => {
    const lags = await context.lag.of(group, bounds, signal);
    const parts = partitions.map(({ partition }) => ({
      id: String(partition),
      backlog: lags.get(partition)?.behind ?? null,
      waitingFor: [],
    }));
    return {
      topic,
      name: group.name,
      type: groupLabel(group),
      unit: [...lags.values()].every(({ exact }) => exact) ? 'messages' : 'offsets',
      backlog: parts.reduce((total, { backlog }) => total + (backlog ?? 0), 0),
      caughtUp: parts.every(({ backlog }) => backlog === 0),
      unacknowledged: null,
      messagesOutPerSecond: null,
      members: group.members
        .filter(({ subscribed, assigned }) => subscribed.includes(topic) || assigned.has(topic))
        .map(({ id, instance, host, client, assigned }) => ({
          name: instance ?? id,
          address: host.replace(/^\//, ''),
          client,
          parts: (assigned.get(topic) ?? []).map(String),
          unacknowledged: null,
        })),
      parts,
    };
  };
  return Promise.all(groups.map(describe));
}

async function findGroup({ cluster, topic }: TopicContext, name: string, signal: AbortSignal): Promise<Group> {
  const listing = (await listGroups(cluster, signal)).find((group) => group.name === name);
  const group = listing && (await loadGroup(cluster, listing, signal));
  if (group && topicsOf(group).has(topic)) return group;
  throw new WeirError('NOT_FOUND', `No group named "${name}" reads ${topic}.`, {
    hint: 'List them with `weir consumers`.',
  });
}

export function kafkaPositions(context: TopicContext): Positions {
  const { cluster, topic } = context;
  return {
    list: async (signal) => subscriptionsOf(context, await listBounds(cluster, topic, signal), signal),
    async locate(name, signal) {
      const { type, positions } = await findGroup(context, name, signal);
      const cuts = [...(positions.get(topic) ?? [])].map(
        ([partition, { offset }]) => [partition, String(offset)] as const,
      );
      return { cuts: Object.fromEntries(cuts), approximate: type === 'share' ? SHARE_CAVEAT : null };
    },
  };
}

function refuseWhileActive(name: string, members: number): void {
  if (members === 0) return;
  throw new WeirError(
    'BROKER_REFUSED',
    `The group ${name} has ${members} ${members === 1 ? 'member' : 'members'}, and Kafka moves only an empty group.`,
    {
      hint: 'Stop its consumers, on every topic, and try again.',
    },
  );
}

async function boundsOf({ cluster, topic }: TopicContext, { part }: Move, signal: AbortSignal): Promise<Bounds> {
  return (await listBounds(cluster, topic, signal, [Number(part.id)])).get(Number(part.id))!;
}

/** The broker would store any number, and a consumer that finds it outside the log jumps to one end. */
async function landingOf(context: TopicContext, move: Move, signal: AbortSignal): Promise<number> {
  const { start, end } = await boundsOf(context, move, signal);
  return Math.min(Math.max(toNumber(move.cut), start), end);
}

async function moveGroup(context: TopicContext, name: string, moves: Move[], signal: AbortSignal): Promise<void> {
  const group = await findGroup(context, name, signal);
  refuseWhileActive(name, group.members.length);
  const offsets = await Promise.all(
    moves.map(async (move) => ({ partition: Number(move.part.id), offset: await landingOf(context, move, signal) })),
  );
  await storePositions(context.cluster, group, context.topic, offsets, signal);
}

function kafkaSkip(context: TopicContext): Skip {
  async function checkIsNext(name: string, { part, cut }: Move, signal: AbortSignal): Promise<Group> {
    const group = await findGroup(context, name, signal);
    refuseWhileActive(name, group.members.length);
    const [partition, offset] = [Number(part.id), toNumber(cut)];
    const position = group.positions.get(context.topic)?.get(partition)?.offset;
    if (
      position !== undefined &&
      position <= offset &&
      (await countMessages(context, partition, [position, offset], signal)) === 0
    )
      return group;
    const standing = position === undefined ? 'has no position there' : `is at offset ${position}`;
    throw new WeirError(
      'INVALID_INPUT',
      `Offset ${offset} is not the next message of partition ${partition} for ${name}, which ${standing}.`,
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
    warnings({ name, type, members }) {
      refuseWhileActive(name, members.length);
      const counted = `Beyond ${describeAmount(MAX_COUNTED_OFFSETS, 'offsets')} in a partition, a figure here is an upper bound: it includes markers and gaps.`;
      return type === 'share' ? [`${SHARE_CAVEAT} A reset forgets which.`, counted] : [counted];
    },
    landing: async (move, _, signal) => String(await landingOf(context, move, signal)),
    async backlogAt(move, signal) {
      const { start, stable } = await boundsOf(context, move, signal);
      const from = Math.max(toNumber(move.cut), start);
      return (await countMessages(context, Number(move.part.id), [from, stable], signal)) ?? stable - from;
    },
    move: (name, moves, _, signal) => moveGroup(context, name, moves, signal),
    skip: kafkaSkip(context),
  };
}
