import type { ParsedInputOf } from '../../../shared/contract/api.ts';
import type { Cursor } from '../../../shared/model/message.ts';
import type { TailUpdate } from '../../../shared/model/search.ts';
import { scope, sleep } from '../../async/flow.ts';
import type { ScanScope } from '../scan/cursors.ts';
import { Follow } from '../scan/follow.ts';
import { RangeReader } from '../scan/range-reader.ts';
import type { ScanContext } from '../scan/context.ts';
import { cursorFrom, planRange } from '../scan/plan.ts';
import { ProgressTracker } from '../scan/progress.ts';
import type { Hit } from '../scan/task.ts';
import { readPage, resolveCursorScope } from './page.ts';

const UPDATE_EVERY_MS = 100;
const MAX_ROWS_PER_UPDATE = 500;
/** As many rows as the window holds. */
const CATCH_UP_PAGES = 4;

/**
 * Pages through what arrived during a pause. Paging merges the parts by time, whereas following would give one part
 * after another.
 */
async function* catchUp(
  scanContext: ScanContext,
  input: ParsedInputOf<'messages.tail'>,
  start: Cursor,
  progress: ProgressTracker,
  signal: AbortSignal,
): AsyncGenerator<TailUpdate, Cursor> {
  let from = start;
  for (let pages = 0, hasMore = true; hasMore && pages < CATCH_UP_PAGES; pages++) {
    const paging = { ...input, from, direction: 'newer', limit: MAX_ROWS_PER_UPDATE } as const;
    const { rows, instance, next, more, coverage } = await readPage(scanContext, paging, signal);
    // What was held or out of reach lies ahead of the cursor, and comes when it can.
    progress.holes.adopt(coverage.holes.filter(({ reason }) => reason === 'removed'));
    if (rows.length > 0) {
      yield { rows, instance, skipped: 0, afterSkipped: null, start, next, stale: null, coverage: progress.coverage() };
    }
    [from, hasMore] = [next, more];
  }
  return from;
}

/** The cut just before these hits, which are the last to have arrived before `end`. */
function cursorBefore(hits: Hit<'row'>[], end: Cursor): Cursor {
  return { ...end, ...Object.fromEntries(hits.toReversed().map(({ message, offset }) => [message.part, offset])) };
}

async function latestCursor(
  scanContext: ScanContext,
  scanScope: ScanScope,
  progress: ProgressTracker,
  signal: AbortSignal,
): Promise<Cursor> {
  const { partRanges } = await planRange(scanContext, [scanScope], { from: 'latest' }, signal);
  for (const partRange of partRanges) progress.admitLive(partRange);
  return cursorFrom(partRanges, 'to');
}

/** Follows a topic for display. It drops messages that arrive too fast to show, and tells where they are. */
export async function* tail(
  scanContext: ScanContext,
  input: ParsedInputOf<'messages.tail'>,
  signal: AbortSignal,
): AsyncGenerator<TailUpdate> {
  using running = scope(signal);
  const progress = new ProgressTracker();
  const resumed = input.from && (yield* catchUp(scanContext, input, input.from, progress, signal));
  const scanScope = await resolveCursorScope(scanContext, input, signal);
  const { instance } = scanScope.identity;
  const start = input.from ?? (await latestCursor(scanContext, scanScope, progress, signal));
  const followed = { scanScope, cursor: { ...start, ...resumed } };
  const reader = new RangeReader(scanContext, { criteria: { key: input.key }, shape: 'row' }, { progress });
  const follow = new Follow(reader, [followed]);

  let kept: Hit<'row'>[] = [];
  let skipped = 0;
  let next = resumed ?? start;
  const collect = async (): Promise<void> => {
    for await (const hits of follow.hits(running.signal)) {
      const arrived = kept.length + hits.length;
      kept = [...kept, ...hits.slice(-MAX_ROWS_PER_UPDATE)].slice(-MAX_ROWS_PER_UPDATE);
      skipped += arrived - kept.length;
      next = { ...followed.cursor };
    }
  };
  let ending: { error: unknown } | undefined;
  collect().catch((error: unknown) => (ending = { error }));

  for (let reported: string | undefined; ; await sleep(UPDATE_EVERY_MS, signal)) {
    const { coverage, stale: waiting } = progress.snapshot();
    const stale = follow.stale ?? waiting;
    const state = JSON.stringify([stale?.message, coverage.holes, coverage.unsearched !== undefined]);
    if (kept.length > 0 || reported !== state) {
      const afterSkipped = skipped > 0 ? cursorBefore(kept, next) : null;
      const update = {
        rows: kept.map(({ message }) => message),
        instance,
        skipped,
        afterSkipped,
        start,
        next,
        stale,
        coverage,
      };
      kept = [];
      skipped = 0;
      reported = state;
      yield update;
    } else if (ending) {
      throw ending.error;
    }
  }
}
