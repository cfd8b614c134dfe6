import { WeirError } from '../../../shared/model/errors.ts';
import type { PartLog } from '../adapter.ts';
import type { Convention, DeadLetters, Redrive, Retention, SourceNamer } from '../dead-letters.ts';
import type { SqlStream } from './catalog.ts';
import type { Database } from './client/database.ts';
import { isoTime, milliseconds, sql } from './client/sql.ts';
import { PART } from './groups.ts';
import { ViewLog } from './log.ts';
import { summaryOf } from './names.ts';
import type { GroupName } from './names.ts';
import { unsupportedWrite } from './publish.ts';
import { checkWritable, withheldByLag } from './standby.ts';
import type { StreamView } from './view.ts';

const MAX_ATTEMPTS_SHOWN = 100;

/** A group's dead rows, each with its message and the newest of its attempts. Its time is when it died. */
function deadRows(log: StreamView, group: GroupName): StreamView {
  const { table } = log.stream;
  const attempts = sql`
    SELECT coalesce(json_agg(json_build_object('number', attempt + 1, 'at', ${isoTime(sql`attempted_at`)},
      'outcome', status, 'error', error) ORDER BY attempted_at, attempt), '[]')
    FROM (SELECT * FROM ${table.attempts} a WHERE a.consumer_group_id = e.consumer_group_id AND a.message_id = e.message_id
          ORDER BY attempted_at DESC, attempt DESC LIMIT ${MAX_ATTEMPTS_SHOWN}) newest`;
  return {
    ...log,
    from: sql`${table.failures} e LEFT JOIN ${table.log} m ON m.id = e.message_id`,
    where: sql`e.consumer_group_id = ${group.id} AND e.status = 'dead'`,
    id: sql`e.message_id`,
    time: sql`e.updated_at`,
    // The library counts attempts from zero.
    death: sql`json_build_object('runs', e.attempts + 1, 'lastError', e.last_error, 'attempts', (${attempts}))`,
  };
}

export function letterLog(log: StreamView, group: GroupName): PartLog {
  const rows = new ViewLog(deadRows(log, group));
  const unordered = (what: string, hint: string): WeirError =>
    new WeirError(
      'UNSUPPORTED',
      `These letters are in the order of their messages, not of their failures, so ${what}.`,
      { hint },
    );
  return {
    // A transaction that is producing holds no letters back.
    extent: async (signal) => ({ ...(await rows.ends(signal)), withheld: await withheldByLag(log.db, signal) }),
    end: (signal) => rows.end(signal),
    before: (offset, count, signal) => rows.before(offset, count, signal),
    measure: (from, to, signal) => rows.measure(from, to, signal),
    offsetAt: () => Promise.reject(unordered('a time is no place among them', 'Filter on publishedAt instead.')),
    read(from, to, readAhead, signal) {
      if (to === null) throw unordered('they cannot be followed', 'Read the queue again to see new ones.');
      return rows.read(from, to, readAhead, signal);
    },
  };
}

function retentionOf({ retentionMs }: SqlStream): Retention {
  if (retentionMs === 0) return { keptMs: Infinity, risk: null, subscriptions: [] };
  const hours = (retentionMs / 3_600_000).toLocaleString('en', { maximumSignificantDigits: 4 });
  const risk = `A letter is deleted with its message, ${hours} h after that was produced, whether or not anyone has dealt with it.`;
  return { keptMs: retentionMs, risk, subscriptions: [] };
}

function conventionOf(stream: SqlStream, group: GroupName): Convention {
  const source = stream.summary.name;
  return {
    name: stream.generation.title,
    recognise: (topic) =>
      topic === summaryOf({ stream, group }).name ? { role: 'dead', sources: [source], isCertain: true } : undefined,
    read({ offset, details }) {
      if (offset === undefined || details?.runs === undefined) return undefined;
      const origin = { topic: source, part: PART, offset };
      return {
        body: 'copy',
        origin,
        consumer: group.name,
        reason: details.lastError ?? null,
        attempts: Number(details.runs),
      };
    },
    owns: () => false,
  };
}

function redriveOf({ db, stream }: StreamView, writer: Database, group: GroupName): Redrive {
  const { table, column, generation } = stream;
  return {
    consumer: group.name,
    unsupported: unsupportedWrite(stream, 'a redrive'),
    caveats: generation.isReleased
      ? []
      : ['Their attempts are deleted from the delivery log, or the next failure would stop the consumer.'],
    checkWritable: (signal) => checkWritable(writer, signal),
    async superseded(letters, signal) {
      const rows = await db.query<{ id: string; offset: string; time: number }>(
        sql`SELECT m.id, head.id AS offset, ${milliseconds(sql`head.created_at`)} AS time
            FROM ${table.log} m JOIN ${table.heads} h ON h.compaction_key = m.${column.key}
              JOIN ${table.log} head ON head.id = h.${column.headId}
            WHERE m.id = ANY (${letters}::bigint[]) AND m.compaction_rank IS NOT NULL AND head.id <> m.id`,
        signal,
      );
      return new Map(rows.map(({ id, ...head }) => [id, head]));
    },
    async apply(letters, signal) {
      // Vulkan's log is keyed by the number of the attempt, which starts again.
      const forgetting = generation.isReleased
        ? sql``
        : sql`, forgotten AS (DELETE FROM ${table.attempts}
                WHERE consumer_group_id = ${group.id} AND message_id IN (SELECT message_id FROM revived))`;
      // With its attempts left as they are, an exhausted row would wait for ever.
      const rows = await writer.once<{ id: string }>(
        sql`WITH revived AS (
              UPDATE ${table.failures}
              SET status = 'ready', attempts = 0, ${generation.isReleased ? sql`delays = 0,` : sql``} can_run_after = now(), updated_at = now()
              WHERE consumer_group_id = ${group.id} AND message_id = ANY (${letters}::bigint[]) AND status = 'dead'
              RETURNING message_id)${forgetting}
            SELECT message_id AS id FROM revived`,
        signal,
        [
          [table.failures, 'UPDATE'],
          [table.attempts, 'DELETE'],
        ],
      );
      return rows.map(({ id }) => id);
    },
  };
}

/** Without a group, it is that of the stream itself, which can hold home-made letters and be a replay's target. */
export function sqlDeadLetters(log: StreamView, writer: Database, group: GroupName | undefined): DeadLetters {
  const retention = (): Promise<Retention> => Promise.resolve(retentionOf(log.stream));
  if (!group) {
    const { namespace } = log.stream.summary;
    // A service knows its streams by their names within its own schema.
    const namer: SourceNamer = (text) => [{ topic: `${namespace}.${text}` }, { topic: text }];
    return { conventions: [], retention, sourceNamer: () => Promise.resolve(namer) };
  }
  const { from, where } = deadRows(log, group);
  const count = async (signal: AbortSignal): Promise<number> =>
    (await log.db.row<{ dead: number }>(sql`SELECT count(*)::float8 AS dead FROM ${from} WHERE ${where}`, signal)).dead;
  return { conventions: [conventionOf(log.stream, group)], retention, count, redrive: redriveOf(log, writer, group) };
}
