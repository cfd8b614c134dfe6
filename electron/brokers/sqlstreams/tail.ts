import { laterOffset } from '../../../shared/model/offset.ts';
import type { Offset } from '../../../shared/model/offset.ts';
import { sleep } from '../../async/flow.ts';
import type { ReadAhead } from '../adapter.ts';
import type { Block } from '../block.ts';
import { sql } from './client/sql.ts';
import { blocksOf, floorOf } from './floor.ts';
import { between, fetchIds, MAX_ID, PAGE_ROWS, toId } from './view.ts';
import type { StreamView } from './view.ts';
import { areAny, stillOpen, writersOf } from './writers.ts';
import type { Writers } from './writers.ts';

const POLL_MS = 200;
const POLLS_BETWEEN_CHECKS = 5;
const ASK_WRITERS_MS = 1000;
/** How far before its start a tail looks for ids that have been taken and not yet committed. */
const LOOK_BACK_IDS = 10_000n;

/** Ids in `[low, high)` that have not been seen. */
export interface IdGap {
  low: bigint;
  high: bigint;
  /** The transactions that may still fill it, once that has been asked. */
  writers?: Writers;
}

/** What is left of these gaps once the ids have been seen. Both are in rising order. */
export function without(gaps: IdGap[], ids: bigint[]): IdGap[] {
  let next = 0;
  return gaps.flatMap((gap) => {
    const left: IdGap[] = [];
    let { low } = gap;
    while (next < ids.length && ids[next]! < low) next++;
    for (; next < ids.length && ids[next]! < gap.high; low = ids[next++]! + 1n) {
      if (ids[next]! > low) left.push({ ...gap, low, high: ids[next]! });
    }
    return low < gap.high ? [...left, { ...gap, low }] : left;
  });
}

async function idsIn(log: StreamView, gaps: IdGap[], limit: number, signal: AbortSignal): Promise<bigint[]> {
  const rows = await log.db.query<{ id: string }>(
    sql`SELECT found.id
        FROM unnest(${gaps.map(({ low }) => low)}::bigint[], ${gaps.map(({ high }) => high)}::bigint[]) gap (low, high),
          LATERAL (SELECT m.id ${between(log, gaps[0]?.low ?? MAX_ID, MAX_ID)}
                   AND m.id >= gap.low AND m.id < gap.high ORDER BY 1 LIMIT ${limit}) found
        ORDER BY 1 LIMIT ${limit}`,
    signal,
  );
  return rows.map(({ id }) => BigInt(id));
}

/** The ids just before `end` that an open transaction may yet commit. */
export async function gapsBefore(log: StreamView, end: bigint, signal: AbortSignal): Promise<IdGap[]> {
  const writers = await writersOf(log, signal);
  if (!areAny(writers)) return [];
  const behind = [{ low: end > LOOK_BACK_IDS ? end - LOOK_BACK_IDS : 0n, high: end, writers }];
  return without(behind, await idsIn(log, behind, Number(LOOK_BACK_IDS), signal));
}

/**
 * Follows a log. An id is taken before its transaction commits, so a lower one can appear after a higher one. Each gap
 * is therefore read again until every transaction that could fill it has ended, and a late message comes out of order.
 */
export class Tail {
  readonly #log: StreamView;
  readonly #shown: StreamView;
  readonly #behind: IdGap[] | undefined;
  /** The last one is open-ended. */
  #gaps: IdGap[] | undefined;
  #askedAt = 0;

  /** `shown` is the part of `log` that is passed on. `behind` has the gaps before its start, if those are known. */
  constructor(log: StreamView, shown: StreamView, behind?: IdGap[]) {
    this.#behind = behind;
    this.#log = log;
    this.#shown = shown;
  }

  /** Reading again after a lost connection goes on with the same gaps. */
  async *read(start: Offset, readAhead: () => ReadAhead, signal: AbortSignal): AsyncGenerator<Block> {
    let from = start;
    const ahead = { low: toId(start), high: MAX_ID };
    let gaps = (this.#gaps ??= [...(this.#behind ?? (await gapsBefore(this.#log, ahead.low, signal))), ahead]);
    for (let idlePolls = 0; ;) {
      const limit = Math.max(1, Math.floor(Math.min(PAGE_ROWS, readAhead().messages)));
      const settled = await this.#settled(gaps.slice(0, -1), signal);
      const ids = await idsIn(this.#log, gaps, limit, signal);
      // Nobody could add to these when they were last read.
      if (ids.length < limit)
        gaps = gaps.filter((gap) => !settled.has(gap) || ids.some((id) => id >= gap.low && id < gap.high));
      this.#gaps = gaps;
      let taken = 0;
      for await (const page of fetchIds(this.#shown, ids, signal)) {
        const seen = ids.slice(taken).filter((id) => id < page.next);
        const range = { from, to: laterOffset(from, String(page.next)), units: seen.length };
        const blocks = await blocksOf(this.#shown, page, range, signal);
        taken += seen.length;
        this.#gaps = gaps = without(gaps, seen);
        from = range.to;
        yield* blocks;
      }
      if (ids.length === 0 && ++idlePolls % POLLS_BETWEEN_CHECKS === 0) await floorOf(this.#shown, signal);
      if (ids.length < limit) await sleep(POLL_MS, signal);
    }
  }

  /** The gaps whose possible writers have all ended. */
  async #settled(gaps: IdGap[], signal: AbortSignal): Promise<Set<IdGap>> {
    if (gaps.length === 0 || Date.now() - this.#askedAt < ASK_WRITERS_MS) return new Set();
    const writers = await writersOf(this.#log, signal);
    this.#askedAt = Date.now();
    for (const gap of gaps) gap.writers = gap.writers ? stillOpen(gap.writers, writers) : writers;
    return new Set(gaps.filter((gap) => gap.writers && !areAny(gap.writers)));
  }
}
