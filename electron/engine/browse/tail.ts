import type { ParsedInputOf } from '../../../shared/contract/api.ts';
import type { Cursor } from '../../../shared/model/message.ts';
import type { TailUpdate } from '../../../shared/model/search.ts';
import { scope, sleep } from '../../async/flow.ts';
import { cursorAt } from '../scan/cursors.ts';
import { Follow } from '../scan/follow.ts';
import { LaneReader } from '../scan/lane-reader.ts';
import type { Workbench } from '../scan/lane-reader.ts';
import { survey } from '../scan/plan.ts';
import type { Hit } from '../scan/task.ts';
import { readPage } from './page.ts';

const UPDATE_EVERY_MS = 100;
const MAX_ROWS_PER_UPDATE = 500;
/** As many rows as the window holds. */
const CATCH_UP_PAGES = 4;

/** Pages through what arrived during a pause, since following would give each part's share in one piece. */
async function* catchUp(
  bench: Workbench,
  input: ParsedInputOf<'messages.tail'>,
  start: Cursor,
  signal: AbortSignal,
): AsyncGenerator<TailUpdate, Cursor> {
  let from = start;
  for (let pages = 0, hasMore = true; hasMore && pages < CATCH_UP_PAGES; pages++) {
    const paging = { ...input, from, direction: 'newer', limit: MAX_ROWS_PER_UPDATE } as const;
    const { rows, next, more } = await readPage(bench, paging, signal);
    if (rows.length > 0) yield { rows, skipped: 0, afterSkipped: null, start, next, stale: null };
    [from, hasMore] = [next, more];
  }
  return from;
}

/** The cut just before these hits, which are the last to have arrived before `end`. */
function cursorBefore(hits: Hit<'row'>[], end: Cursor): Cursor {
  return { ...end, ...Object.fromEntries(hits.toReversed().map(({ message, offset }) => [message.part, offset])) };
}

/** For a person's eyes: it keeps up with the topic, and tells where the messages lie that came too fast to show. */
export async function* tail(
  bench: Workbench,
  input: ParsedInputOf<'messages.tail'>,
  signal: AbortSignal,
): AsyncGenerator<TailUpdate> {
  using running = scope(signal);
  const resumed = input.from && (yield* catchUp(bench, input, input.from, signal));
  const territory = await survey(bench, input.topic, input, signal);
  const start = input.from ?? (await cursorAt(bench, territory, { kind: 'latest' }, 'after', signal));
  const followed = { territory, cursor: { ...(resumed ?? start) } };
  const reader = new LaneReader(bench, { criteria: { key: input.key }, shape: 'row' }, { endless: true });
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

  for (let reported: string | null | undefined; ; await sleep(UPDATE_EVERY_MS, signal)) {
    const stale = follow.stale ?? reader.progress.snapshot().stale;
    if (kept.length > 0 || reported !== (stale?.message ?? null)) {
      const afterSkipped = skipped > 0 ? cursorBefore(kept, next) : null;
      const update = { rows: kept.map(({ message }) => message), skipped, afterSkipped, start, next, stale };
      kept = [];
      skipped = 0;
      reported = stale?.message ?? null;
      yield update;
    } else if (ending) {
      throw ending.error;
    }
  }
}
