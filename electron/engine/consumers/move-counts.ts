import type { BacklogUnit } from '../../../shared/model/backlog.ts';
import { describeAmount } from '../../../shared/model/consumers.ts';
import type { MessagesMoved, PartMove, Subscription } from '../../../shared/model/consumers.ts';
import { describeFigure, estimated, reported, sum, unknown } from '../../../shared/model/figure.ts';
import type { Figure } from '../../../shared/model/figure.ts';
import { compareOffsets, earlierOffset, laterOffset, START } from '../../../shared/model/offset.ts';
import type { Topic } from '../../brokers/adapter.ts';
import type { Location, Move } from '../../brokers/positions.ts';
import { required } from '../connections/capabilities.ts';
import { findSubscription } from './subscription.ts';

const NONE = reported(0);
const BUSY = 'Its backlog changed while Weir counted.';
const NO_POSITION = 'Without a position, where it starts is up to its next consumer.';

/** With `forgets`, the subscription is to have no position in the part, so that all of the part may come. */
export type PlannedMove = Move & { forgets?: true };

/** A subscription at one moment. */
export interface SubscriptionState {
  subscription: Subscription;
  location: Location;
}

export interface CountedMove {
  /** In the unit of the subscription's backlog. */
  backlogs: PartMove;
  messages: MessagesMoved;
}

function directed(amount: Figure, isForward: boolean): MessagesMoved {
  return isForward ? { skipped: amount, readAgain: NONE } : { skipped: NONE, readAgain: amount };
}

/** `change` is by how much the backlog shrinks. */
async function messagesOf(
  topic: Topic,
  { subscription: { name, unit, backlog }, location: { cuts, approximate } }: SubscriptionState,
  move: Move,
  { change, after }: { change: number; after: number },
  signal: AbortSignal,
): Promise<MessagesMoved> {
  const reset = required(topic, 'reset');
  const isInexact = approximate !== null;
  const net = reported(Math.abs(change));
  if (!reset.countMessages) {
    const isSteady = (await findSubscription(topic, name, signal))?.backlog === backlog;
    return directed(isSteady ? net : estimated(net, 'about', BUSY), change > 0);
  }
  if (isInexact && (unit === 'messages' || change === 0)) return directed(net, change > 0);
  const from = cuts[move.part.id] ?? START;
  const order = compareOffsets(from, move.cut);
  const [first, last] = [earlierOffset(from, move.cut), laterOffset(from, move.cut)];
  const between = order === 0 ? NONE : await reset.countMessages(move.part, first, last, signal);
  if (!isInexact || between.kind === 'unknown') return directed(between, order < 0);
  // Some of the range has been acknowledged, so the range only tells how many messages a unit of backlog holds.
  const units = Math.abs((await reset.backlogAt({ ...move, cut: from }, signal)) - after);
  const perUnit = units > 0 ? between.value / units : 1;
  return directed(estimated(reported(Math.round(Math.abs(change) * perUnit)), 'about', approximate), change > 0);
}

/** What a move does to one part, for a subscription that stands as `state` has it. */
export async function countMove(
  topic: Topic,
  state: SubscriptionState,
  move: PlannedMove,
  signal: AbortSignal,
): Promise<CountedMove> {
  const { id } = move.part;
  const own = state.subscription.parts.find((part) => part.id === id);
  const before = own?.backlog ?? null;
  const after = await required(topic, 'reset').backlogAt(move, signal);
  const marks = move.forgets && { forgotten: move.forgets };
  if (before === null) {
    const figure = unknown(own?.backlogUnknown ?? NO_POSITION);
    return {
      backlogs: { id, before, after, skipped: null, readAgain: null, ...marks },
      messages: { skipped: figure, readAgain: figure },
    };
  }
  const change = before - after;
  const { skipped, readAgain } = await messagesOf(topic, state, move, { change, after }, signal);
  return {
    backlogs: { id, before, after, skipped: Math.max(0, change), readAgain: Math.max(0, -change), ...marks },
    messages: { skipped, readAgain: move.forgets ? estimated(readAgain, 'at most', NO_POSITION) : readAgain },
  };
}

export function totalMessages(parts: MessagesMoved[]): MessagesMoved {
  return { skipped: sum(parts.map(({ skipped }) => skipped)), readAgain: sum(parts.map(({ readAgain }) => readAgain)) };
}

export function describeCount(figure: Figure, unit: BacklogUnit = 'messages'): string {
  return describeFigure(figure, (count) => describeAmount(count, unit));
}
