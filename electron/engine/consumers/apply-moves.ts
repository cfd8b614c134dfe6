import type { ItemResult } from '../../../shared/model/change.ts';
import { describeAmount, describeBacklog } from '../../../shared/model/consumers.ts';
import type { MessagesMoved, Subscription } from '../../../shared/model/consumers.ts';
import { asSentence, fromFailure, isTransient, toFailure, WeirError } from '../../../shared/model/errors.ts';
import { reported, unknown, valueOf } from '../../../shared/model/figure.ts';
import type { Figure } from '../../../shared/model/figure.ts';
import { compareOffsets, START } from '../../../shared/model/offset.ts';
import { mapLimited } from '../../async/flow.ts';
import { onAbort } from '../../async/on-abort.ts';
import type { Topic } from '../../brokers/adapter.ts';
import type { ResetTarget } from '../../brokers/positions.ts';
import { required } from '../connections/capabilities.ts';
import { counted } from '../text/words.ts';
import type { ChangeResult, JobControl } from '../writes/change.ts';
import { countMove, describeCount, totalMessages } from './move-counts.ts';
import type { PlannedMove, SubscriptionState } from './move-counts.ts';
import { PARTS_AT_ONCE } from './position.ts';
import { findSubscription, mayBeRead } from './subscription.ts';

const UNMOVED: MessagesMoved = { skipped: reported(0), readAgain: reported(0) };
/** How long a job that was stopped still reads what it has moved. */
const SETTLE_MS = 5000;

export interface PreviewedMoves {
  topic: Topic;
  state: SubscriptionState;
  target: ResetTarget;
  moves: (PlannedMove & { messages: MessagesMoved })[];
}

/** What came of the move of one part. */
interface MoveOutcome {
  id: string;
  /** The backlog that the preview implies by now, and the one that the broker tells. */
  expected: number | null;
  backlog: number | null;
  matches: boolean;
  messages: MessagesMoved;
  item: Omit<ItemResult, 'item'>;
}

/** Why not all moves were made. */
interface MoveFailure {
  error: WeirError;
  /** A request that got no answer may yet be carried out. */
  isUnanswered: boolean;
}

/** Its signal aborts SETTLE_MS after the job's. */
function settling(job: JobControl): { signal: AbortSignal } & Disposable {
  const controller = new AbortController();
  let timer: NodeJS.Timeout | undefined;
  const stopWatching = onAbort(job.signal, () => {
    timer = setTimeout(() => controller.abort(job.signal.reason), SETTLE_MS);
  });
  return {
    signal: controller.signal,
    [Symbol.dispose]() {
      stopWatching();
      clearTimeout(timer);
    },
  };
}

async function readState(topic: Topic, name: string, signal: AbortSignal): Promise<SubscriptionState> {
  const location = await required(topic, 'positions').locate(name, signal, { partly: true });
  const subscription = await findSubscription(topic, name, signal);
  if (!subscription) throw new WeirError('NOT_FOUND', `${name} is no longer listed on ${topic.summary.name}.`);
  return { subscription, location };
}

/**
 * The moves that are still to be made, counted anew, since consumers and retention have gone on. It counts before moving,
 * since a broker can remove what is skipped. A part that the preview did not rewind stays where consumers have taken it.
 */
async function remainingMoves(
  { topic, state: previewed, moves }: PreviewedMoves,
  now: SubscriptionState,
  signal: AbortSignal,
): Promise<PreviewedMoves['moves']> {
  const remaining = await mapLimited(moves, PARTS_AT_ONCE, async (move) => {
    const cut = now.location.cuts[move.part.id];
    const hasMoved = cut !== previewed.location.cuts[move.part.id];
    const isPassed = hasMoved && valueOf(move.messages.readAgain) === 0 && compareOffsets(cut ?? START, move.cut) > 0;
    if (isPassed) return [];
    return [{ ...move, messages: (await countMove(topic, now, move, signal)).messages }];
  });
  return remaining.flat();
}

/**
 * Compares each part's backlog with the preview. Messages can arrive meanwhile, so the expected backlog is measured
 * before and after the real one is read. A connected consumer can only make the real one smaller.
 */
async function readOutcomes(
  { topic, state: before, moves }: PreviewedMoves,
  failure: MoveFailure | undefined,
  signal: AbortSignal,
): Promise<{ after: Subscription; outcomes: MoveOutcome[] }> {
  const reset = required(topic, 'reset');
  const least = await mapLimited(moves, PARTS_AT_ONCE, (move) => reset.backlogAt(move, signal));
  const { subscription: after, location } = await readState(topic, before.subscription.name, signal);
  const isRead = mayBeRead(after);
  const judge = async (move: (typeof moves)[number]): Promise<MoveOutcome> => {
    const { id } = move.part;
    const [cut, backlog] = [location.cuts[id], after.parts.find((part) => part.id === id)?.backlog ?? null];
    const expected = await reset.backlogAt(move, signal);
    const isNoLess = (isRead && !failure) || (backlog ?? 0) >= least[moves.indexOf(move)]!;
    const matches =
      backlog !== null && (move.forgets ? cut === undefined : cut !== undefined && backlog <= expected && isNoLess);
    const found = { id, expected, backlog, matches };
    if (matches) return { ...found, messages: move.messages, item: { outcome: 'done' } };
    if (backlog === null)
      return unknownOutcome(id, failure?.error ?? 'The broker did not tell its backlog afterwards.');

    const isUnmoved = cut === before.location.cuts[id];
    const messages = isUnmoved
      ? UNMOVED
      : (await countMove(topic, before, { ...move, cut: cut ?? START }, signal)).messages;
    if (failure) {
      const outcome = failure.isUnanswered || (isRead && !isUnmoved) ? 'unknown' : 'failed';
      return { ...found, messages, item: { outcome, error: toFailure(failure.error) } };
    }
    // A broker that moves by time stops short of what shares a millisecond with a message that has arrived since.
    const nearest = { ...move, cut: await reset.landing(move, { kind: 'cuts' }, signal) };
    if (backlog > expected && backlog <= (await reset.backlogAt(nearest, signal)))
      return { ...found, messages, item: { outcome: 'done' } };
    const message = `Its backlog is ${describeAmount(backlog, after.unit)}, and the preview implies ${describeAmount(expected, after.unit)}.`;
    return { ...found, messages, item: { outcome: 'failed', error: { code: 'BROKER_REFUSED', message } } };
  };
  return { after, outcomes: await mapLimited(moves, PARTS_AT_ONCE, judge) };
}

function unknownOutcome(id: string, cause: WeirError | string): MoveOutcome {
  const error = toFailure(typeof cause === 'string' ? new WeirError('BROKER_UNAVAILABLE', cause) : cause);
  const figure = unknown(asSentence(error.message));
  const messages = { skipped: figure, readAgain: figure };
  return { id, expected: null, backlog: null, matches: false, messages, item: { outcome: 'unknown', error } };
}

function describeMessages({ skipped, readAgain }: MessagesMoved): string {
  const amount = (figure: Figure): string =>
    figure.kind === 'unknown' ? 'an unknown number of messages' : describeCount(figure);
  const clauses = [
    valueOf(skipped) !== 0 && `${amount(skipped)} skipped`,
    valueOf(readAgain) !== 0 && `${amount(readAgain)} to be read again`,
  ];
  return clauses.filter(Boolean).join(' and ') || 'no message skipped or to be read again';
}

/** Gives a failure of the broker, or why the job was stopped, instead of throwing it, since some parts may have moved before it. */
async function makeMoves(
  { topic, state, target, moves }: PreviewedMoves,
  job: JobControl,
): Promise<MoveFailure | undefined> {
  const reset = required(topic, 'reset');
  const { name } = state.subscription;
  const forgotten = moves.filter(({ forgets }) => forgets).map(({ part }) => part);
  const placed = moves.filter(({ forgets }) => !forgets);
  await job.checkConnections();
  job.signal.throwIfAborted();
  try {
    if (forgotten.length > 0) await reset.forget?.(name, forgotten, job.signal, job.permit);
    if (placed.length > 0) await reset.move(name, placed, target, job.signal, job.permit);
    return undefined;
  } catch (error) {
    if (job.signal.aborted) return { error: fromFailure(toFailure(job.signal.reason)), isUnanswered: true };
    if (error instanceof WeirError) return { error, isUnanswered: isTransient(error) };
    throw error;
  }
}

/** Makes the moves, and reports for each part what the broker then shows. */
export async function applyMoves(previewed: PreviewedMoves, job: JobControl): Promise<ChangeResult> {
  const { topic } = previewed;
  const { name, unit } = previewed.state.subscription;
  const state = await readState(topic, name, job.signal);
  const due = { ...previewed, state, moves: await remainingMoves(previewed, state, job.signal) };
  const failure = await makeMoves(due, job);
  const refusal = failure?.isUnanswered ? undefined : failure?.error;
  using reading = settling(job);
  const { after, outcomes } = await readOutcomes(due, failure, reading.signal).catch((error: unknown) => {
    if (!(error instanceof WeirError)) throw error;
    // One part that is refused has not moved. Of several, the earlier ones may have.
    if (refusal && due.moves.length === 1) throw refusal;
    return {
      after: undefined,
      outcomes: due.moves.map(({ part }) => unknownOutcome(part.id, failure?.error ?? error)),
    };
  });
  const messages = totalMessages(outcomes.map((outcome) => outcome.messages));
  const isUntouched = valueOf(messages.skipped) === 0 && valueOf(messages.readAgain) === 0;
  if (refusal && isUntouched) throw refusal;

  const byPart = new Map(outcomes.map(({ id, item }) => [id, item]));
  const passed = { outcome: 'skipped', reason: 'Its consumers had gone past that place.' } as const;
  await job.report(
    previewed.moves.map(({ part: { id } }) => ({ item: `${topic.partNoun} ${id}`, ...(byPart.get(id) ?? passed) })),
  );
  const verified = outcomes.every(({ matches }) => matches);
  const foretold = describeMessages(totalMessages(previewed.moves.map((move) => move.messages)));
  const happened = describeMessages(messages);
  const done = outcomes.filter(({ item }) => item.outcome === 'done').length;
  const where =
    done === previewed.moves.length ? '' : ` in ${done} of ${counted(previewed.moves.length, topic.partNoun)}`;
  const backlog = `Its backlog is now ${after ? describeBacklog(after, unit) : 'unknown'}`;
  const comparison =
    happened === foretold
      ? `${backlog}, which ${verified ? 'agrees' : 'does not agree'} with the preview.`
      : `The preview had ${foretold}. ${backlog}.`;
  const parts = outcomes.map(({ id, expected, backlog: left, matches }) => ({ id, expected, backlog: left, matches }));
  return {
    note: `Moved ${name}${where}: ${happened}. ${comparison}`,
    result: { verified, backlog: after?.backlog ?? null, unit, parts, messages },
  };
}
