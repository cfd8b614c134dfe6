import type { Offset } from '../../../shared/model/offset.ts';
import { strictUtf8 } from '../../codecs/decoding/text.ts';
import { Log } from '../../log/log.ts';
import { BLOCK_BYTES, MAX_MESSAGE_BYTES } from '../block.ts';
import type { Block } from '../block.ts';
import type { SqlStream } from './catalog.ts';
import { timedOut } from './client/database.ts';
import type { Database } from './client/database.ts';
import { isoTime, isStorable, milliseconds, sql } from './client/sql.ts';
import type { Sql } from './client/sql.ts';
import type { Row } from './unpack.ts';

const log = new Log('sqlstreams');

export const MAX_ID = 2n ** 63n - 1n;
export const PAGE_ROWS = 2000;

/** Some of a stream's messages, which an index finds in the order of their ids. The log's alias is `m`. */
export interface StreamView {
  db: Database;
  stream: SqlStream;
  /** The `Part.instance` that reads must find. */
  instance?: string | undefined;
  from: Sql;
  where: Sql;
  id: Sql;
  time: Sql;
  /** A `Death`, as JSON. */
  death: Sql;
}

export function wholeLog(db: Database, stream: SqlStream): StreamView {
  const from = sql`${stream.table.log} m`;
  return { db, stream, from, where: sql`true`, id: sql`m.id`, time: sql`m.created_at`, death: sql`NULL::json` };
}

export function narrowed(view: StreamView, condition: Sql): StreamView {
  return { ...view, where: sql`${view.where} AND ${condition}` };
}

/** A key that text cannot hold equals nothing. */
export function equalsKey(column: Sql, key: Buffer): Sql {
  const text = strictUtf8(key);
  return typeof text === 'string' && isStorable(text) ? sql`${column} = ${text}` : sql`false`;
}

export function ofKey(view: StreamView, key: Buffer): StreamView {
  return narrowed(view, equalsKey(sql`m.${view.stream.column.key}`, key));
}

/** The first id at or after a cut. */
export function toId(offset: Offset): bigint {
  const [first = '0', ...rest] = offset.split(':');
  const id = BigInt(first) + (rest.some((number) => /[1-9]/.test(number)) ? 1n : 0n);
  return id < MAX_ID ? id : MAX_ID;
}

export function between({ from, where, id }: StreamView, low: bigint, high: bigint): Sql {
  return sql`FROM ${from} WHERE ${where} AND ${id} >= ${low} AND ${id} < ${high}`;
}

export async function edgeId(
  view: StreamView,
  edge: 'first' | 'last',
  signal: AbortSignal,
  low = 0n,
  high = MAX_ID,
): Promise<bigint | null> {
  const order = edge === 'first' ? sql`ASC` : sql`DESC`;
  const statement = sql`SELECT ${view.id} AS id ${between(view, low, high)} ORDER BY 1 ${order} LIMIT 1`;
  const [row] = await view.db.query<{ id: string }>(statement, signal);
  return row ? BigInt(row.id) : null;
}

/** The rows stop after about a block of stored bytes, before the rest are turned into text. */
function pageStatement(view: StreamView, low: bigint, high: bigint, limit: number): Sql {
  const { generation, column, version } = view.stream;
  return sql`
    SELECT id, ${milliseconds(sql`time`)} AS time, ${isoTime(sql`created_at`)} AS "createdAt", key, version::text,
      routing_key AS "routingKey", rank, options::text, death, octet_length(text) AS size,
      CASE WHEN octet_length(text) <= ${MAX_MESSAGE_BYTES} THEN text END AS payload, through >= ${BLOCK_BYTES} AS "isFull"
    FROM (
      SELECT *, payload::text AS text FROM (
        SELECT *, sum(stored) OVER (ORDER BY id) AS through FROM (
          SELECT ${view.id} AS id, ${view.time} AS time, m.created_at, m.${column.key} AS key, m.routing_key, m.options,
            ${generation.isReleased ? sql`m.schema_version` : sql`${version}::bigint`} AS version,
            CASE WHEN m.${column.key} IS NOT NULL THEN m.compaction_rank END AS rank,
            m.payload, coalesce(pg_column_size(m.payload), 0) AS stored, ${view.death} AS death
          ${between(view, low, high)} ORDER BY 1 LIMIT ${limit}
        ) chosen
      ) summed WHERE through - stored < ${BLOCK_BYTES} OFFSET 0
    ) page ORDER BY id`;
}

export interface RowPage {
  rows: Row[];
  /** Every row of the range before this is in `rows`. */
  next: bigint;
}

/** The first rows of `[low, high)`, and fewer if that many take too long. */
export async function fetchPage(
  view: StreamView,
  low: bigint,
  high: bigint,
  wanted: number,
  signal: AbortSignal,
): Promise<RowPage> {
  for (let limit = Math.max(1, Math.min(PAGE_ROWS, Math.floor(wanted))); ; limit = Math.ceil(limit / 10)) {
    try {
      const rows = await view.db.once<Row & { isFull: boolean }>(pageStatement(view, low, high, limit), signal);
      const last = rows.at(-1);
      return { rows, next: last && (rows.length === limit || last.isFull) ? BigInt(last.id) + 1n : high };
    } catch (error) {
      if (!timedOut(error) || limit === 1) throw error;
      log.dropped('Trying again with fewer rows', error);
    }
  }
}

/** The rows with these ids, which are in rising order. */
export async function* fetchIds(
  view: StreamView,
  ids: ArrayLike<bigint>,
  signal: AbortSignal,
): AsyncGenerator<RowPage> {
  for (let start = 0; start < ids.length;) {
    const some = Array.from({ length: Math.min(PAGE_ROWS, ids.length - start) }, (_, index) => ids[start + index]!);
    const chosen = narrowed(view, sql`${view.id} = ANY (${some}::bigint[])`);
    const page = await fetchPage(chosen, some[0]!, some.at(-1)! + 1n, some.length, signal);
    start += some.filter((id) => id < page.next).length;
    yield page;
  }
}

export function toBlock(rows: Row[], from: Offset, to: Offset, units: number, passedOver?: Block['passedOver']): Block {
  return {
    bytes: new TextEncoder().encode(JSON.stringify(rows)),
    from,
    to,
    messages: rows.length + (passedOver?.count ?? 0),
    units,
    schemaVersions: [],
    ...(passedOver && { passedOver }),
  };
}
