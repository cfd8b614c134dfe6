import { START } from '../../../shared/model/offset.ts';
import type { Offset } from '../../../shared/model/offset.ts';
import type { Extent, PartLog, ReadAhead } from '../adapter.ts';
import type { Block, Omission } from '../block.ts';
import type { Heads } from '../positions.ts';
import { sql } from './client/sql.ts';
import { floorOf } from './floor.ts';
import { ViewLog } from './log.ts';
import { equalsKey, fetchIds, narrowed, ofKey, toBlock, toId } from './view.ts';
import type { StreamView } from './view.ts';
import { withheldBy } from './writers.ts';

const KEYS_PER_STATEMENT = 20_000;
const MESSAGES_SAMPLED = 1000;

interface Snapshot {
  /** Of the heads' messages, in rising order. */
  ids: BigInt64Array;
  /** Where the log ended before the first of them was read. */
  logEnd: Offset;
}

function removedHeads(count: number): Omission {
  return {
    reason: 'removed',
    cause: 'Retention or a delete has removed the messages of heads.',
    amount: { count, unit: 'messages' },
  };
}

/** The messages that the head table names. That table has no index by id, so it is read first, in the order of keys. */
class HeadLog implements PartLog {
  readonly #log: StreamView;
  readonly #key: Buffer | undefined;
  readonly #current: ViewLog;
  #snapshot: Snapshot | undefined;

  constructor(log: StreamView, key: Buffer | undefined) {
    const { table, column } = log.stream;
    const isHead = sql`EXISTS (SELECT FROM ${table.heads} h WHERE h.compaction_key = m.${column.key} AND h.${column.headId} = m.id)`;
    this.#log = log;
    this.#key = key;
    this.#current = new ViewLog(narrowed(key ? ofKey(log, key) : log, isHead));
  }

  async extent(signal: AbortSignal): Promise<Extent> {
    return { start: START, end: await this.end(signal), withheld: await withheldBy(this.#log, signal) };
  }

  /** Fixes the heads as well, or one that moved past this end before it was read would be missed. */
  async end(signal: AbortSignal): Promise<Offset> {
    const last = (this.#snapshot = await this.#take(signal)).ids.at(-1);
    return last === undefined ? START : String(last + 1n);
  }

  async *read(from: Offset, to: Offset | null, readAhead: () => ReadAhead, signal: AbortSignal): AsyncGenerator<Block> {
    // A head can move while the others are read, so following starts from before that. A repeat changes nothing.
    if (to === null) return yield* this.#current.read(this.#snapshot?.logEnd ?? from, null, readAhead, signal);
    const ids = await this.#within(from, to, signal);
    let [cut, taken] = [from, 0];
    for await (const { rows, next } of fetchIds(this.#log, ids, signal)) {
      await floorOf(this.#log, signal);
      const before = taken;
      while (taken < ids.length && ids[taken]! < next) taken++;
      const block = toBlock(rows, cut, taken === ids.length ? to : String(next), rows.length);
      cut = block.to;
      yield rows.length < taken - before ? { ...block, lacks: removedHeads(taken - before - rows.length) } : block;
    }
    if (ids.length === 0) await floorOf(this.#log, signal);
    if (cut !== to) yield toBlock([], cut, to, 0);
  }

  async before(offset: Offset, count: number, signal: AbortSignal): Promise<Offset | null> {
    const ids = await this.#within(START, offset, signal);
    return ids[Math.max(0, ids.length - Math.max(1, Math.ceil(count)))]?.toString() ?? null;
  }

  offsetAt(time: number, signal: AbortSignal): Promise<Offset> {
    return new ViewLog(this.#log).offsetAt(time, signal);
  }

  async measure(from: Offset, to: Offset, signal: AbortSignal): Promise<number> {
    return (await this.#within(from, to, signal)).length;
  }

  async #within(from: Offset, to: Offset, signal: AbortSignal): Promise<BigInt64Array> {
    const [low, high] = [toId(from), toId(to)];
    return (this.#snapshot ??= await this.#take(signal)).ids.filter((id) => id >= low && id < high);
  }

  async #take(signal: AbortSignal): Promise<Snapshot> {
    const { db, stream } = this.#log;
    const logEnd = await new ViewLog(this.#log).end(signal);
    const ids: bigint[] = [];
    for (let wanted = this.#key ? equalsKey(sql`compaction_key`, this.#key) : sql`true`; ;) {
      const page = await db.row<{ count: number; last: string; ids: string[] | null }>(
        // A row without an id is only a lock on its key.
        sql`SELECT count(*)::int AS count, max(key) AS last, json_agg(id::text) FILTER (WHERE id IS NOT NULL) AS ids
            FROM (SELECT compaction_key AS key, ${stream.column.headId} AS id FROM ${stream.table.heads}
                  WHERE ${wanted} ORDER BY 1 LIMIT ${KEYS_PER_STATEMENT}) page`,
        signal,
      );
      for (const id of page.ids ?? []) ids.push(BigInt(id));
      if (page.count < KEYS_PER_STATEMENT) return { ids: BigInt64Array.from(ids).sort(), logEnd };
      wanted = sql`compaction_key > ${page.last}`;
    }
  }
}

export function sqlHeads(log: StreamView): Heads {
  const { db, stream } = log;
  return {
    log: ({ instance }, key) => new HeadLog({ ...log, instance }, key),
    index: {
      history: ({ instance }, key) => new ViewLog(key ? ofKey({ ...log, instance }, key) : { ...log, instance }),
      missingCode: 'SQL0066',
    },
    async caveats(_, signal) {
      const { uncompacted } = await db.row<{ uncompacted: boolean | null }>(
        sql`SELECT bool_or(${stream.column.key} IS NOT NULL AND compaction_rank IS NULL) AS uncompacted
            FROM (SELECT * FROM ${stream.table.log} ORDER BY id DESC LIMIT ${MESSAGES_SAMPLED}) newest`,
        signal,
      );
      return [
        ...(uncompacted ? ['Some messages have a key and no rank. They are not compacted, so they make no head.'] : []),
        ...(stream.retentionMs > 0 ? ['Retention deletes heads too, and with them any key not written since.'] : []),
      ];
    },
  };
}
