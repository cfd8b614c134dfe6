// The transactions that may yet add messages to a log, also below its newest id.

import type { Extent } from '../adapter.ts';
import { sql } from './client/sql.ts';
import { withheldByLag } from './standby.ts';
import type { StreamView } from './view.ts';

const UNSEEN =
  'Open transactions that write to this stream could not be seen, so messages may yet commit with lower ids than the newest here. SELECT on pg_locks and pg_database would tell.';

/**
 * `pg_locks` names the writers of one table. A standby, and a role that may not read that view, learn only the span
 * of all open transactions.
 */
export type Writers = { names: string[] } | { oldest: bigint; next: bigint; onStandby: boolean };

/** An insert locks the table before it takes an id, and keeps the lock to the end of its transaction. */
export async function writersOf({ db, stream }: StreamView, signal: AbortSignal): Promise<Writers> {
  // The rights are asked for first, because the server logs each statement that it refuses.
  const span = await db.row<{ oldest: string; age: number; standby: boolean; allowed: boolean }>(
    sql`SELECT oldest::text, age((oldest % 4294967296)::text::xid) AS age, pg_is_in_recovery() AS standby,
          has_table_privilege('pg_catalog.pg_locks', 'SELECT') AND has_table_privilege('pg_catalog.pg_database', 'SELECT')
            AND has_function_privilege('pg_catalog.pg_lock_status()', 'EXECUTE') AS allowed
        FROM txid_snapshot_xmin(txid_current_snapshot()) oldest`,
    signal,
  );
  if (span.standby || !span.allowed) {
    const oldest = BigInt(span.oldest);
    return { oldest, next: oldest + BigInt(span.age), onStandby: span.standby };
  }
  return db.row<{ names: string[] }>(
    sql`SELECT coalesce(json_agg(CASE WHEN pid IS NULL THEN 'prepared' ELSE virtualtransaction END), '[]') AS names
        FROM pg_locks WHERE relation = ${stream.table.log.compile().text}::regclass AND mode = 'RowExclusiveLock'
          AND database = (SELECT oid FROM pg_database WHERE datname = current_database())`,
    signal,
  );
}

export function areAny(writers: Writers): boolean {
  return 'names' in writers ? writers.names.length > 0 : writers.oldest < writers.next;
}

/** Those of `earlier` that are still open `now`. */
export function stillOpen(earlier: Writers, now: Writers): Writers {
  if ('oldest' in earlier && 'oldest' in now) return { ...now, next: earlier.next };
  // The standby has been promoted, or a transaction has changed its name by being prepared.
  if ('oldest' in earlier || 'oldest' in now || now.names.includes('prepared')) return now;
  return { names: earlier.names.filter((name) => now.names.includes(name)) };
}

/** Ask once the log's end is fixed: a transaction that could still write below it is open by then. */
export async function withheldBy(log: StreamView, signal: AbortSignal): Promise<Extent['withheld']> {
  const writers = await writersOf(log, signal);
  if ('oldest' in writers && !writers.onStandby) return { reason: 'assumed', cause: UNSEEN, to: null };
  const lag = 'oldest' in writers ? await withheldByLag(log.db, signal) : undefined;
  if (!areAny(writers)) return lag;
  const who =
    'names' in writers
      ? 'An open transaction is writing to this stream.'
      : 'A transaction is open on the primary, and a standby cannot tell what it writes.';
  const cause = `${who} Its messages show once it commits, and may have lower ids than the newest here.`;
  return { reason: 'held', cause: lag ? `${lag.cause} ${cause}` : cause, to: null };
}
