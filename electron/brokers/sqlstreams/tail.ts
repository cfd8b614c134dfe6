import { laterOffset } from '../../../shared/model/offset.ts';
import type { Offset } from '../../../shared/model/offset.ts';
import { sleep } from '../../async/flow.ts';
import type { ReadAhead } from '../adapter.ts';
import type { Block } from '../block.ts';
import { sql } from './client/sql.ts';
import { between, fetchIds, MAX_ID, PAGE_ROWS, toBlock, toId } from './view.ts';
import type { View } from './view.ts';

const POLL_MS = 200;
const ASK_WRITERS_MS = 1000;
/** How far before its start a tail looks for ids that have been taken and not yet committed. */
const LOOK_BACK_IDS = 10_000n;

/** Ids in `[low, high)` that have not been seen. */
export interface Gap {
  low: bigint;
  high: bigint;
  /** The transactions that may still fill it, once that has been asked. */
  writers?: string[];
}

/** What is left of these gaps once the ids have been seen. Both are in rising order. */
export function without(gaps: Gap[], ids: bigint[]): Gap[] {
  let next = 0;
  return gaps.flatMap((gap) => {
    const left: Gap[] = [];
    let { low } = gap;
    for (; next < ids.length && ids[next]! < gap.high; low = ids[next++]! + 1n) {
      if (ids[next]! > low) left.push({ ...gap, low, high: ids[next]! });
    }
    return low < gap.high ? [...left, { ...gap, low }] : left;
  });
}

/**
 * Follows a log. An id is taken before its transaction commits, so a lower one can appear after a higher one. Each gap
 * is therefore read again until every transaction that could fill it has ended, and a late message comes out of order.
 */
export class Tail {
  readonly #log: View;
  readonly #shown: View;
  /** The last one is open-ended. */
  #gaps: Gap[] | undefined;
  #askedAt = 0;

  /** `shown` is the part of `log` that is passed on. */
  constructor(log: View, shown: View) {
    this.#log = log;
    this.#shown = shown;
  }

  /** Reading again after a lost connection goes on with the same gaps. */
  async *read(start: Offset, readAhead: () => ReadAhead, signal: AbortSignal): AsyncGenerator<Block> {
    let from = start;
    let gaps = (this.#gaps ??= await this.#gapsAt(toId(start), signal));
    for (;;) {
      const limit = Math.max(1, Math.floor(Math.min(PAGE_ROWS, readAhead().messages)));
      const settled = await this.#settled(gaps.slice(0, -1), signal);
      const ids = await this.#idsIn(gaps, limit, signal);
      // Nobody could add to these when they were last read.
      if (ids.length < limit)
        gaps = gaps.filter((gap) => !settled.has(gap) || ids.some((id) => id >= gap.low && id < gap.high));
      this.#gaps = gaps;
      let taken = 0;
      for await (const { rows, next } of fetchIds(this.#shown, ids, signal)) {
        const seen = ids.slice(taken).filter((id) => id < next);
        taken += seen.length;
        this.#gaps = gaps = without(gaps, seen);
        const block = toBlock(rows, from, laterOffset(from, String(next)), seen.length);
        from = block.to;
        yield block;
      }
      if (ids.length < limit) await sleep(POLL_MS, signal);
    }
  }

  async #gapsAt(start: bigint, signal: AbortSignal): Promise<Gap[]> {
    const ahead = { low: start, high: MAX_ID };
    const writers = await this.#writers(signal);
    if (writers.length === 0) return [ahead];
    const behind = [{ low: start > LOOK_BACK_IDS ? start - LOOK_BACK_IDS : 0n, high: start, writers }];
    return [...without(behind, await this.#idsIn(behind, Number(LOOK_BACK_IDS), signal)), ahead];
  }

  async #idsIn(gaps: Gap[], limit: number, signal: AbortSignal): Promise<bigint[]> {
    const rows = await this.#log.db.query<{ id: string }>(
      sql`SELECT found.id
          FROM unnest(${gaps.map(({ low }) => low)}::bigint[], ${gaps.map(({ high }) => high)}::bigint[]) gap (low, high),
            LATERAL (SELECT m.id ${between(this.#log, gaps[0]?.low ?? MAX_ID, MAX_ID)}
                     AND m.id >= gap.low AND m.id < gap.high ORDER BY 1 LIMIT ${limit}) found
          ORDER BY 1 LIMIT ${limit}`,
      signal,
    );
    return rows.map(({ id }) => BigInt(id));
  }

  /** The gaps whose possible writers have all ended. */
  async #settled(gaps: Gap[], signal: AbortSignal): Promise<Set<Gap>> {
    if (gaps.length === 0 || Date.now() - this.#askedAt < ASK_WRITERS_MS) return new Set();
    const writers = await this.#writers(signal);
    this.#askedAt = Date.now();
    // A transaction changes its name when it is prepared, so any prepared one may be the writer.
    if (writers.includes('prepared')) return new Set();
    for (const gap of gaps) gap.writers = gap.writers?.filter((writer) => writers.includes(writer)) ?? writers;
    return new Set(gaps.filter((gap) => gap.writers?.length === 0));
  }

  /** An insert takes this lock before it takes an id, and keeps it to the end of its transaction. */
  async #writers(signal: AbortSignal): Promise<string[]> {
    const { db, stream } = this.#log;
    const rows = await db.query<{ writer: string }>(
      sql`SELECT CASE WHEN pid IS NULL THEN 'prepared' ELSE virtualtransaction END AS writer FROM pg_locks
          WHERE relation = ${stream.table.log.compile().text}::regclass AND mode = 'RowExclusiveLock'
            AND database = (SELECT oid FROM pg_database WHERE datname = current_database())`,
      signal,
    );
    return rows.map(({ writer }) => writer);
  }
}
