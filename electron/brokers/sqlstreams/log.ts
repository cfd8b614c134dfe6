import { START } from '../../../shared/model/offset.ts';
import type { Offset } from '../../../shared/model/offset.ts';
import type { Extent, PartLog, ReadAhead } from '../adapter.ts';
import type { Block } from '../block.ts';
import { milliseconds, sql } from './client/sql.ts';
import { blocksOf, floorOf } from './floor.ts';
import { textCondition } from './prefilter.ts';
import { filterOnServer } from './slices.ts';
import { gapsBefore, Tail, without } from './tail.ts';
import type { IdGap } from './tail.ts';
import { between, edgeId, fetchPage, ofKey, toId, wholeLog } from './view.ts';
import type { RowPage, StreamView } from './view.ts';
import { withheldBy } from './writers.ts';

const MAX_STEP_BACK = 100_000;
const TIME_SCAN_IDS = 2000n;
/** A message has the time at which its transaction began, so one alone can be far too early. */
const TIME_PROBE_ROWS = 200;

/** A view's messages as a log. Its units are ids, gaps among them included. */
export class ViewLog implements PartLog {
  readonly #view: StreamView;
  /** By the signal of the read, which stays the same when the engine reads again after a lost connection. */
  readonly #tails = new WeakMap<AbortSignal, Tail>();
  /** The gaps below the latest planned end that no read has seen filled. A tail from that end goes on with them. */
  #unseen: { end: Offset; gaps: IdGap[] } | undefined;

  constructor(view: StreamView) {
    this.#view = view;
  }

  async extent(signal: AbortSignal): Promise<Extent> {
    const view = this.#view;
    const { start, end } = await this.ends(signal);
    const withheld = await withheldBy(view, signal);
    this.#unseen = withheld && { end, gaps: await gapsBefore(wholeLog(view.db, view.stream), toId(end), signal) };
    return { start, end, withheld };
  }

  async ends(signal: AbortSignal): Promise<Extent> {
    const first = await edgeId(this.#view, 'first', signal);
    const end = await this.end(signal);
    await floorOf(this.#view, signal);
    return { start: first === null || end === START ? START : String(first), end };
  }

  async end(signal: AbortSignal): Promise<Offset> {
    const last = await edgeId(this.#view, 'last', signal);
    return last === null ? START : String(last + 1n);
  }

  async *read(from: Offset, to: Offset | null, readAhead: () => ReadAhead, signal: AbortSignal): AsyncGenerator<Block> {
    const view = this.#view;
    if (to === null) {
      const behind = this.#unseen?.end === from ? this.#unseen.gaps : undefined;
      this.#unseen = undefined;
      const tail = this.#tails.get(signal) ?? new Tail(wholeLog(view.db, view.stream), view, behind);
      this.#tails.set(signal, tail);
      return yield* tail.read(from, readAhead, signal);
    }
    const end = toId(to);
    let [cut, id] = [from, (await edgeId(view, 'first', signal, toId(from), end)) ?? end];
    if (id === end) return yield* await blocksOf(view, { rows: [], next: end }, { from, to, units: 0 }, signal);
    for await (const page of this.#pages(id, end, readAhead, signal)) {
      const { rows, next } = page;
      if (this.#unseen)
        this.#unseen.gaps = without(
          this.#unseen.gaps,
          rows.map((row) => BigInt(row.id)),
        );
      const range = { from: cut, to: next === end ? to : String(next), units: Number(next - id) };
      yield* await blocksOf(view, page, range, signal);
      [cut, id] = [range.to, next];
    }
  }

  async before(offset: Offset, count: number, signal: AbortSignal): Promise<Offset | null> {
    const view = this.#view;
    const limit = Math.max(1, Math.min(MAX_STEP_BACK, Math.ceil(count)));
    const newest = sql`SELECT ${view.id} AS id ${between(view, 0n, toId(offset))} ORDER BY 1 DESC LIMIT ${limit}`;
    return (await view.db.row<{ id: string | null }>(sql`SELECT min(id) AS id FROM (${newest}) newest`, signal)).id;
  }

  /** Times have no index, so it bisects by id. */
  async offsetAt(time: number, signal: AbortSignal): Promise<Offset> {
    const view = this.#view;
    const isReached = sql`${milliseconds(view.time)} >= ${time}`;
    let [low, high] = [0n, toId(await this.end(signal))];
    while (high - low > TIME_SCAN_IDS) {
      const middle = (low + high) / 2n;
      const probe = sql`SELECT ${isReached} AS reached ${between(view, low, middle)} ORDER BY ${view.id} DESC LIMIT ${TIME_PROBE_ROWS}`;
      const { reached } = await view.db.row<{ reached: boolean | null }>(
        sql`SELECT bool_or(reached) AS reached FROM (${probe}) probe`,
        signal,
      );
      if (reached) high = middle;
      else low = middle;
    }
    const first = sql`SELECT min(${view.id}) FILTER (WHERE ${isReached}) AS id ${between(view, low, high)}`;
    return (await view.db.row<{ id: string | null }>(first, signal)).id ?? String(high);
  }

  async measure(from: Offset, to: Offset, signal: AbortSignal): Promise<number> {
    const first = await edgeId(this.#view, 'first', signal, toId(from), toId(to));
    return first === null ? 0 : Number(toId(to) - first);
  }

  async *#pages(
    start: bigint,
    end: bigint,
    readAhead: () => ReadAhead,
    signal: AbortSignal,
  ): AsyncGenerator<RowPage & Pick<Block, 'passedOver'>> {
    const view = this.#view;
    let isUtf8: boolean | undefined;
    for (let low = start; low < end;) {
      const { messages, prefilter: { key, texts = [] } = {} } = readAhead();
      if (key === undefined && texts.length > 0) {
        isUtf8 ??= (await view.db.row<{ yes: boolean }>(sql`SELECT getdatabaseencoding() = 'UTF8' AS yes`, signal)).yes;
        const condition = textCondition(view.stream.column.key, texts, isUtf8);
        if (condition) return yield* filterOnServer(view, condition, [low, end], readAhead, signal);
      }
      const page = await fetchPage(
        key === undefined ? view : ofKey(view, Buffer.from(key)),
        low,
        end,
        messages,
        signal,
      );
      low = page.next;
      yield page;
    }
  }
}
