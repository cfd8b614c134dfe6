import type { ParsedInputOf, ResultOf } from '../../../shared/contract/api.ts';
import { WeirError } from '../../../shared/model/errors.ts';
import type { Message } from '../../../shared/model/message.ts';
import { withTicks } from '../../async/flow.ts';
import { Follow, followFromEnd } from '../scan/follow.ts';
import { RangeReader } from '../scan/range-reader.ts';
import type { ScanContext } from '../scan/context.ts';
import { isEmpty } from '../scan/part-range.ts';
import type { PartRange } from '../scan/part-range.ts';
import { joinLines } from '../scan/lines.ts';
import { Merge } from '../scan/merge.ts';
import { planRange, resolveScopes } from '../scan/plan.ts';
import type { ScanPlan } from '../scan/plan.ts';
import { ProgressTracker, whileWaiting } from '../scan/progress.ts';
import type { Hit, Line } from '../scan/task.ts';
import { planFromToken, toResumeToken } from './resume-token.ts';

const PROGRESS_EVERY_MS = 250;
/** Up to this many of the newest messages are kept in memory and reversed. More are read a second time, forwards. */
const MAX_HELD_MESSAGES = 2000;
/** More lines than this would leave the processor's cache between being joined and being written. */
const MAX_UPDATE_MESSAGES = 2048;

type ReadInput = ParsedInputOf<'messages.read'>;
type OutputForm = 'whole' | NonNullable<ReadInput['format']>;
type Update = ResultOf<'messages.read'>;

function checkCombination({ follow, to, resume, last, from }: ReadInput): void {
  if (follow && to !== undefined) {
    throw new WeirError('INVALID_INPUT', 'A read that follows the topic has no end.', {
      remedy: { kind: 'leaveOut', which: 'one', options: ['to', 'follow'] },
    });
  }
  if (resume !== undefined && (follow || last !== undefined || from !== undefined || to !== undefined)) {
    throw new WeirError('INVALID_INPUT', 'A resume token holds the range.', {
      remedy: { kind: 'leaveOut', which: 'all', options: ['from', 'to', 'last', 'follow'] },
    });
  }
}

/** Messages oldest first: a range, or the last few of it, and then if asked whatever arrives. */
export async function* readMessages(
  scanContext: ScanContext,
  input: ReadInput,
  signal: AbortSignal,
): AsyncGenerator<Update> {
  checkCombination(input);
  const { criteria, columns, fullSpeed, last } = input;
  const progress = new ProgressTracker(input.waitMs);
  const narrowing = { key: criteria.key, subject: criteria.subject, uncommitted: input.uncommitted };
  const scanScopes = await resolveScopes(scanContext, input.topics, narrowing, signal, progress);
  const brief = (last ?? input.limit) !== undefined;
  const plan: ScanPlan =
    input.resume === undefined
      ? yield* whileWaiting(
          planRange(scanContext, scanScopes, input, signal, { progress, brief }),
          progress,
          (waiting): Update => ({ messages: [], lines: [], progress: waiting }),
          signal,
        )
      : planFromToken(input.resume, scanScopes, progress.holes);
  const selection = {
    criteria,
    columns,
    notBefore: plan.notBefore,
    notAfter: plan.notAfter,
    shape: input.format ?? ('whole' as const),
  };
  const newReader = (expected: number | undefined, own: ProgressTracker): RangeReader<OutputForm> =>
    new RangeReader(scanContext, selection, { fullSpeed, expected, reportsHoles: true, progress: own });
  let reader = newReader(last ?? input.limit, progress);
  let wanted = input.limit ?? Infinity;

  function update(hits?: Hit<OutputForm>[]): Update {
    const taken = (hits ?? []).slice(0, wanted).map(({ message }) => message);
    wanted -= taken.length;
    const empty = {
      messages: [],
      lines: [],
      progress: hits ? reader.progress.recentSnapshot() : reader.progress.snapshot(),
    };
    if (selection.shape === 'whole') return { ...empty, messages: taken as Message[] };
    if (selection.shape === 'jsonBytes') return { ...empty, bytes: joinLines(taken as Line[]) };
    return { ...empty, lines: taken as string[] };
  }

  async function* forward(partRanges: PartRange[]): AsyncGenerator<Update> {
    const merge = new Merge(reader, partRanges, 'forward');
    const resume = (): Pick<Update, 'resume'> =>
      input.follow ? {} : { resume: toResumeToken(plan, merge.remaining()) };
    try {
      const hits = (reading: AbortSignal): AsyncGenerator<Hit<OutputForm>[]> =>
        merge.hits(reading, { limit: wanted, estimate: true });
      for await (const batch of withTicks(hits, PROGRESS_EVERY_MS, signal)) {
        yield update(batch?.slice(0, MAX_UPDATE_MESSAGES));
        for (let at = MAX_UPDATE_MESSAGES; at < (batch?.length ?? 0); at += MAX_UPDATE_MESSAGES) {
          yield update(batch?.slice(at, at + MAX_UPDATE_MESSAGES));
        }
      }
    } catch (error) {
      yield { ...update(), ...resume() };
      throw error;
    }
    const canRetry =
      wanted > 0 &&
      last === undefined &&
      merge.remaining().some((partRange) => !partRange.isUncut && !isEmpty(partRange));
    yield { ...update(), ...(canRetry && resume()) };
  }

  async function* newest(count: number): AsyncGenerator<Update> {
    const merge = new Merge(reader, plan.partRanges, 'backward');
    const held: Hit<OutputForm>[] = [];
    const fitsInMemory = count <= MAX_HELD_MESSAGES;
    for await (const batch of withTicks(
      (reading) => merge.hits(reading, { limit: count }),
      PROGRESS_EVERY_MS,
      signal,
    )) {
      if (fitsInMemory) held.push(...(batch ?? []));
      yield update(batch && []);
    }
    if (fitsInMemory) return yield { ...update(held.reverse()), progress: progress.snapshot() };
    reader = newReader(input.limit, new ProgressTracker(input.waitMs));
    reader.progress.holes.addAll(progress.holes);
    yield* forward(merge.covered());
  }

  yield* last === undefined ? forward(plan.partRanges) : newest(last);
  if (!input.follow || wanted === 0) return;

  const follow = new Follow(reader, followFromEnd(scanScopes, plan.partRanges));
  for await (const batch of withTicks((reading) => follow.hits(reading), PROGRESS_EVERY_MS, signal)) {
    const found = update(batch);
    const soFar = wanted === 0 ? reader.progress.snapshot() : found.progress;
    yield { ...found, progress: { ...soFar, fraction: null, secondsLeft: null, stale: follow.stale ?? soFar.stale } };
    if (wanted === 0) return;
  }
}
