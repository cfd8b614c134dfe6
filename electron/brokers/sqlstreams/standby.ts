// What a standby, or a server that is set to be read-only, cannot tell or do.

import type { Hole } from '../../../shared/model/coverage.ts';
import { WeirError } from '../../../shared/model/errors.ts';
import { formatAddress } from '../../net/dialer.ts';
import type { Extent } from '../adapter.ts';
import type { Database } from './client/database.ts';
import { STATE } from './client/errors.ts';
import { isoTime, sql } from './client/sql.ts';
import type { StreamView } from './view.ts';

interface Replay {
  isReceiving: boolean;
  isPaused: boolean;
  isBehind: boolean;
  /** When the last transaction that it has replayed committed. */
  reached: string | null;
}

const UNTOLD_LAG =
  'This server is a standby that does not tell how far behind it is, so recent changes may be missing.';

/** Aurora lacks the functions that tell of replay, and an owner can revoke them. Each refusal is an error in its log. */
const untelling = new WeakSet<Database>();

function askReplay(db: Database, signal: AbortSignal): Promise<Replay[]> {
  return db.query<Replay>(
    sql`SELECT EXISTS (SELECT FROM pg_stat_wal_receiver WHERE coalesce(status, 'streaming') = 'streaming') AS "isReceiving",
          pg_is_wal_replay_paused() AS "isPaused", ${isoTime(sql`pg_last_xact_replay_timestamp()`)} AS reached,
          pg_last_wal_receive_lsn() > pg_last_wal_replay_lsn()
            AND (pg_last_xact_replay_timestamp() > now() - interval '1 s') IS NOT TRUE AS "isBehind"
        WHERE pg_is_in_recovery()`,
    signal,
  );
}

/** Undefined on a primary, and from a server that does not tell. */
async function replayOf(db: Database, signal: AbortSignal): Promise<Replay | undefined> {
  if (untelling.has(db)) return undefined;
  try {
    return (await askReplay(db, signal))[0];
  } catch (error) {
    if (!(error instanceof WeirError) || !STATE.unofferedFunction.includes(error.brokerCode ?? '')) throw error;
    untelling.add(db);
    return undefined;
  }
}

/** Says so where this is a standby that may lack what the primary has. Under a second behind is not worth a word. */
async function replayLag(db: Database, signal: AbortSignal): Promise<string | undefined> {
  const replay = await replayOf(db, signal);
  if (!replay) return undefined;
  const { isReceiving, isPaused, isBehind, reached } = replay;
  const states: [boolean, string][] = [
    [isPaused, 'whose replay is paused'],
    [!isReceiving, 'that is not streaming from its primary'],
    [isBehind, 'that has yet to replay some of what it has received'],
  ];
  const state = states.find(([holds]) => holds)?.[1];
  const missing = reached ? `what was committed after ${reached.slice(0, 19)}Z` : 'recent changes';
  return state && `This server is a standby ${state}, so ${missing} may be missing. The primary has it all.`;
}

async function untoldLag(db: Database, signal: AbortSignal): Promise<string | undefined> {
  if (!untelling.has(db)) return undefined;
  const { isStandby } = await db.row<{ isStandby: boolean }>(sql`SELECT pg_is_in_recovery() AS "isStandby"`, signal);
  return isStandby ? UNTOLD_LAG : undefined;
}

export async function withheldByLag(db: Database, signal: AbortSignal): Promise<Extent['withheld']> {
  const cause = (await replayLag(db, signal)) ?? (await untoldLag(db, signal));
  return cause === undefined ? undefined : { reason: 'assumed', cause, to: null };
}

/** For figures, which a standby that is known to be behind gives as they once were. */
export async function lagHoles({ db, stream }: StreamView, signal: AbortSignal): Promise<Hole[]> {
  const message = await replayLag(db, signal);
  if (!message) return [];
  return [{ topic: stream.summary.name, part: null, reason: 'assumed', from: null, to: null, amount: null, message }];
}

export async function checkWritable(writer: Database, signal: AbortSignal): Promise<void> {
  const { isStandby, isReadOnly } = await writer.row<{ isStandby: boolean; isReadOnly: boolean }>(
    sql`SELECT pg_is_in_recovery() AS "isStandby", current_setting('transaction_read_only')::boolean AS "isReadOnly"`,
    signal,
  );
  const server = formatAddress(writer.route.target);
  if (isStandby)
    throw new WeirError('NOT_ALLOWED', `${server} is a standby, which takes no writes.`, {
      hint: 'Connect to the primary.',
    });
  if (isReadOnly)
    throw new WeirError('NOT_ALLOWED', `${server} takes no writes here, because default_transaction_read_only is on.`, {
      hint: "Take it out of the URL's options.",
    });
}
