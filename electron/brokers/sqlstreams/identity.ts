import type { ClusterDescription } from '../../../shared/model/cluster.ts';
import type { Topic } from '../adapter.ts';
import type { Identification } from '../identity.ts';
import { oldestMessageMarks } from '../oldest-message.ts';
import type { Database } from './client/database.ts';
import { sql } from './client/sql.ts';
import { resolveName } from './names.ts';
import type { Named } from './names.ts';
import { unpack } from './unpack.ts';

interface ServerRow {
  database: string;
  started: string | null;
  mayAskSystem: boolean;
}

/** The schema is no part of the cluster: it is in each stream's full name. */
export function sqlIdentification(db: Database, toTopic: (named: Named) => Topic): Identification {
  return {
    async describe(signal): Promise<ClusterDescription> {
      // A refused call would be an error in the server's log, so the privilege is asked for first.
      const { database, started, mayAskSystem } = await db.row<ServerRow>(
        sql`SELECT current_database() AS database, extract(epoch FROM pg_postmaster_start_time())::text AS started,
              coalesce(has_function_privilege(to_regprocedure('pg_control_system()'), 'EXECUTE'), false) AS "mayAskSystem"`,
        signal,
      );
      const running = `started ${started} ${database}`;
      if (!mayAskSystem) return { traits: { Database: database }, marks: [running] };
      const { system } = await db.row<{ system: string }>(
        sql`SELECT system_identifier::text AS system FROM pg_control_system()`,
        signal,
      );
      return { traits: { 'System identifier': system, Database: database }, marks: [`${system} ${database}`, running] };
    },
    async fingerprint(name, signal) {
      const { stream } = await resolveName(db, name, signal);
      // Weir needs the column for nothing else, so a catalogue without it is not refused.
      const [row] = await db.query<{ created: string | null }>(
        sql`SELECT extract(epoch FROM (to_jsonb(s) ->> 'created_at')::timestamptz)::text AS created
            FROM ${stream.table.streams} s WHERE s.id = ${stream.id}`,
        signal,
      );
      if (row?.created) return { origin: row.created, marks: [], createdAt: Number(row.created) * 1000 };
      return { origin: null, marks: await oldestMessageMarks(toTopic({ stream }), unpack, signal), createdAt: null };
    },
  };
}
