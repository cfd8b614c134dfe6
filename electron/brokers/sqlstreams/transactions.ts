import { formatPosition } from '../../../shared/model/offset.ts';
import type { TransactionSummary, BrokerTransactionState } from '../../../shared/model/transactions.ts';
import type { Transactions } from '../positions.ts';
import { milliseconds, sql } from './client/sql.ts';
import { PART, readGroups } from './groups.ts';
import type { StreamView } from './view.ts';
import { areAny, writersOf } from './writers.ts';

const MAX_LISTED = 20;
/** How many of the newest messages are looked at for the last one that is older than a transaction. */
const LOOK_BACK = 100_000;

interface Blocker {
  xid: string;
  /** Null for a prepared transaction, whose `application` is its global id. */
  pid: number | null;
  database: string | null;
  role: string | null;
  application: string | null;
  state: string | null;
  openedAt: number | null;
  writesHere: boolean;
}

/** Consumers wait for every transaction that has an id, in any database of the server. The oldest is first. */
function findBlockers({ db, stream }: StreamView, signal: AbortSignal): Promise<Blocker[]> {
  return db.query(
    sql`WITH locks AS MATERIALIZED (SELECT * FROM pg_locks), open AS (
          SELECT backend_xid AS xid, pid, datname, usename, application_name, state, xact_start
          FROM pg_stat_activity WHERE backend_xid IS NOT NULL
          UNION ALL SELECT transaction, NULL, database, owner, gid, 'prepared', prepared FROM pg_prepared_xacts)
        SELECT xid::text, pid, datname AS database, usename AS role, application_name AS application, state,
          ${milliseconds(sql`xact_start`)} AS "openedAt",
          datname = current_database() AND EXISTS (
            SELECT FROM locks own JOIN locks l USING (virtualtransaction)
            WHERE own.transactionid = open.xid AND own.mode = 'ExclusiveLock' AND l.mode = 'RowExclusiveLock'
              AND l.relation = ${stream.table.log.compile().text}::regclass) AS "writesHere"
        FROM open ORDER BY age(open.xid) DESC LIMIT ${MAX_LISTED + 1}`,
    signal,
  );
}

function describe({ pid, database, role, application, state }: Blocker): string {
  const who = pid === null ? `prepared as "${application}"` : `pid ${pid}${application ? ` (${application})` : ''}`;
  return [who, role && `role ${role}`, database && `database ${database}`, pid !== null && state]
    .filter(Boolean)
    .join(', ');
}

/** The ids after the last message of an older transaction. Null when there are more than Weir looks through. */
async function heldBy(
  { db, stream }: StreamView,
  xid: string,
  signal: AbortSignal,
): Promise<{ from: bigint; count: number } | null> {
  const { log } = stream.table;
  const found = await db.row<Record<'first' | 'last' | 'older', string | null>>(
    sql`SELECT (SELECT min(id) FROM ${log}) AS first, (SELECT max(id) FROM ${log}) AS last,
          (SELECT id FROM (SELECT id, xmin AS writer FROM ${log} ORDER BY id DESC LIMIT ${LOOK_BACK}) newest
           WHERE age(writer) > age(${xid}::xid) LIMIT 1) AS older`,
    signal,
  );
  const [first, last] = [BigInt(found.first ?? 1), BigInt(found.last ?? 0)];
  if (found.older === null && last - first >= LOOK_BACK) return null;
  const from = found.older === null ? first : BigInt(found.older) + 1n;
  return { from, count: Number(last + 1n - from) };
}

/** A standby has neither the primary's sessions nor their locks, and may be behind it. */
function onStandby(seesOne: boolean): BrokerTransactionState {
  const evidence = seesOne ? ' At least one is open, by what it has replayed.' : '';
  const unseen = `This server is a standby, so the primary's open transactions are hidden.${evidence} Connect to the primary to see them.`;
  return { off: null, open: [], counts: [], coordinators: [], hidden: [], unseen };
}

export function sqlTransactions(log: StreamView): Transactions {
  const topic = log.stream.summary.name;
  return {
    async state(signal) {
      const writers = await writersOf(log, signal);
      if ('oldest' in writers) return onStandby(areAny(writers));
      const blockers = await findBlockers(log, signal);
      const groups = blockers.length > 0 ? await readGroups(log, signal) : [];
      const stalled = groups
        .filter(
          ({ instances, claimed, settledHead, head }) =>
            instances.length > 0 && claimed === settledHead && BigInt(claimed) < BigInt(head),
        )
        .map(({ name }) => name);
      const open: TransactionSummary[] = [];
      for (const blocker of blockers.slice(0, MAX_LISTED)) {
        const held = await heldBy(log, blocker.xid, signal);
        open.push({
          id: blocker.xid,
          topic,
          part: PART,
          heldBack: held?.count ?? null,
          unit: 'offsets',
          startPosition: held && formatPosition(PART, String(held.from)),
          openedAt: blocker.openedAt,
          timeoutMs: null,
          topics: blocker.writesHere ? [topic] : [],
          holder: describe(blocker),
          stalled: open.length === 0 ? stalled : [],
        });
      }
      const hidden = [
        'Any open transaction that has written holds back every consumer on the server, whichever table or database it wrote to.',
        blockers.some(({ state }) => state === null) &&
          `The role "${log.db.route.target.user}" lacks pg_read_all_stats, so the state and the start of other roles' transactions are hidden.`,
        blockers.length > MAX_LISTED && `Only the oldest ${MAX_LISTED} are listed.`,
      ];
      return { off: null, open, counts: [], coordinators: [], hidden: hidden.filter((sentence) => sentence !== false) };
    },
  };
}
