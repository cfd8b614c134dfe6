import { mapAhead } from '../../async/flow.ts';
import { Log } from '../../log/log.ts';
import type { ReadAhead } from '../adapter.ts';
import type { Block } from '../block.ts';
import { timedOut } from './client/database.ts';
import { milliseconds, sql } from './client/sql.ts';
import type { Sql } from './client/sql.ts';
import { between, edgeId, fetchIds } from './view.ts';
import type { RowPage, StreamView } from './view.ts';

const log = new Log('sqlstreams');

const SLICES_AT_ONCE = 3;
const FIRST_SLICE_IDS = 20_000;
/** How long one statement should hold its lock on the log. */
const SLICE_MS = 200;

type SliceCounts = NonNullable<Block['passedOver']>;

interface FilteredSlice extends SliceCounts {
  high: bigint;
  ids: string[] | null;
}

/** Tests a range on the server, in slices of ids that are sized to take a moment each, and fetches what passes. */
export async function* filterOnServer(
  view: StreamView,
  condition: Sql,
  [start, end]: [bigint, bigint],
  readAhead: () => ReadAhead,
  signal: AbortSignal,
): AsyncGenerator<RowPage & { passedOver?: SliceCounts }> {
  let span = FIRST_SLICE_IDS;
  let wasEmpty = false;

  async function* slices(slicing: AbortSignal): AsyncGenerator<[bigint, bigint]> {
    for (let low = start; low < end;) {
      // Ids can leap, so after an empty slice the next starts at a message.
      const first = wasEmpty ? ((await edgeId(view, 'first', slicing, low, end)) ?? end) : low;
      const high = first + BigInt(Math.max(1, Math.floor(Math.min(span, readAhead().messages))));
      yield [first, (low = high < end ? high : end)];
    }
  }

  async function filterBlock([low, high]: [bigint, bigint], filtering: AbortSignal): Promise<FilteredSlice[]> {
    const statement = sql`
      SELECT count(*)::float8 AS count, json_agg(${view.id}::text) FILTER (WHERE ${condition}) AS ids,
        ${milliseconds(sql`min(${view.time})`)} AS "earliestTime", ${milliseconds(sql`max(${view.time})`)} AS "latestTime"
      ${between(view, low, high)}`;
    const size = Number(high - low);
    const began = performance.now();
    try {
      const [row] = await view.db.once<Omit<FilteredSlice, 'high'>>(statement, filtering);
      span = Math.max(1, Math.min(4 * span, (size * SLICE_MS) / (performance.now() - began)));
      wasEmpty = row!.count === 0;
      return [{ ...row!, high }];
    } catch (error) {
      if (!timedOut(error) || size <= 1) throw error;
      log.dropped('Trying again with a smaller range', error);
      span = Math.min(span, size / 8);
      const middle = low + BigInt(Math.ceil(size / 8));
      const parts = [await filterBlock([low, middle], filtering)];
      for (let from = middle; from < high;) {
        const to = from + BigInt(Math.ceil(span));
        parts.push(await filterBlock([from, (from = to < high ? to : high)], filtering));
      }
      return parts.flat();
    }
  }

  for await (const results of mapAhead(slices, filterBlock, () => SLICES_AT_ONCE, signal)) {
    for (const { high, ids, count, earliestTime, latestTime } of results) {
      const passing = BigInt64Array.from(ids ?? [], BigInt).sort();
      const passedOver = { count: count - passing.length, earliestTime, latestTime };
      const ending = { next: high, ...(passedOver.count > 0 && { passedOver }) };
      if (passing.length === 0) yield { rows: [], ...ending };
      for await (const page of fetchIds(view, passing, signal)) {
        yield page.next > passing.at(-1)! ? { ...page, ...ending } : page;
      }
    }
  }
}
