import { Log } from '../../../log/log.ts';
import { runGuarded } from './guards.ts';
import type { DatabaseSession } from './session.ts';

const log = new Log('sqlstreams');

/** Weir opens a further session only while others would have this many left. */
export const SLOTS_LEFT_FOR_OTHERS = 2;

export interface FreeSlots {
  count: number;
  /** The tightest of the limits, as in `max_connections`. */
  limit: string;
}

const FREE_SLOTS = `
  WITH used AS MATERIALIZED (SELECT datid, usesysid FROM pg_stat_activity WHERE datid IS NOT NULL AND usesysid IS NOT NULL)
  SELECT (current_setting('max_connections')::int - current_setting('superuser_reserved_connections')::int
      - coalesce(current_setting('reserved_connections', true)::int, 0) - (SELECT count(*) FROM used))::int AS count,
    'max_connections' AS limit
  UNION ALL SELECT (datconnlimit - (SELECT count(*) FROM used WHERE datid = d.oid))::int, 'the database''s connection limit'
    FROM pg_database d WHERE datname = current_database() AND datconnlimit >= 0
  UNION ALL SELECT (rolconnlimit - (SELECT count(*) FROM used WHERE usesysid = r.oid))::int, 'the role''s connection limit'
    FROM pg_roles r WHERE rolname = session_user AND rolconnlimit >= 0
  ORDER BY 1 LIMIT 1`;

/** How many more sessions the server would let in. Undefined for a role that may not see that. */
export async function freeSlots({ client }: DatabaseSession): Promise<FreeSlots | undefined> {
  const counting = runGuarded<FreeSlots>(client, { text: FREE_SLOTS }, false);
  return (await counting.catch(log.drop("Could not count the server's free connections")))?.[0];
}

/** A pooler makes up the process id that it tells its clients. */
export async function isPooled({ client }: DatabaseSession): Promise<boolean> {
  const [row] = await runGuarded<{ pid: number }>(client, { text: 'SELECT pg_backend_pid() AS pid' }, false);
  return row!.pid !== Reflect.get(client, 'processID');
}
