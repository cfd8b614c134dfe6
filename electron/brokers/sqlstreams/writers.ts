// The transactions that may yet add messages to a log, also below its newest id.

import type { Extent } from '../adapter.ts';
import { sql } from './client/sql.ts';
import type { View } from './view.ts';

/** A primary names the writers of one table. A standby tells only the span of the primary's open transactions. */
export type Writers = { names: string[] } | { oldest: bigint; next: bigint };

/** An insert locks the table before it takes an id, and keeps the lock to the end of its transaction. */
export async function writersOf({ db, stream }: View, signal: AbortSignal): Promise<Writers> {
  const { names, oldest, age } = await db.row<{ names: string[] | null; oldest: string; age: number }>(
    sql`SELECT oldest::text, age((oldest % 4294967296)::text::xid) AS age,
          CASE WHEN NOT pg_is_in_recovery() THEN (
            SELECT coalesce(json_agg(CASE WHEN pid IS NULL THEN 'prepared' ELSE virtualtransaction END), '[]')
            FROM pg_locks WHERE relation = ${stream.table.log.compile().text}::regclass AND mode = 'RowExclusiveLock'
              AND database = (SELECT oid FROM pg_database WHERE datname = current_database())) END AS names
        FROM txid_snapshot_xmin(txid_current_snapshot()) oldest`,
    signal,
  );
  return names ? { names } : { oldest: BigInt(oldest), next: BigInt(oldest) + BigInt(age) };
}

export function areAny(writers: Writers): boolean {
  return 'names' in writers ? writers.names.length > 0 : writers.oldest < writers.next;
}

/** Those of `earlier` that are still open `now`. */
export function stillOpen(earlier: Writers, now: Writers): Writers {
  if ('oldest' in earlier && 'oldest' in now) return { oldest: now.oldest, next: earlier.next };
  // The standby has been promoted, or a transaction has changed its name by being prepared.
  if ('oldest' in earlier || 'oldest' in now || now.names.includes('prepared')) return now;
  return { names: earlier.names.filter((name) => now.names.includes(name)) };
}

/** Ask once the log's end is fixed: a transaction that could still write below it is open by then. */
export async function withheldBy(log: View, signal: AbortSignal): Promise<Extent['withheld']> {
  const writers = await writersOf(log, signal);
  if (!areAny(writers)) return undefined;
  const who =
    'names' in writers
      ? 'An open transaction is writing to this stream.'
      : 'A transaction is open on the primary, and a standby cannot tell what it writes.';
  const cause = `${who} Its messages show once it commits, and may have lower ids than the newest here.`;
  return { reason: 'held', cause, to: null };
}
