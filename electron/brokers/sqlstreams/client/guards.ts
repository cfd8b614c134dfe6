// Each statement brings its own limits. A pooler refuses or drops those of a session, or passes them on to other clients.

import { Query } from 'pg';
import type { Client, Connection, QueryResult } from 'pg';

/** A producer waits two seconds for the lock that a new partition needs, and a reader of the log holds that up. */
export const STATEMENT_TIMEOUT_MS = 1500;

const LIMITS = {
  statement_timeout: STATEMENT_TIMEOUT_MS,
  // Compiling takes longer than these statements run, and helpers would be taken from the application.
  jit: 'off',
  max_parallel_workers_per_gather: 0,
  // A server that cannot send its answer keeps its locks, whatever the statement's timeout.
  tcp_user_timeout: 10_000,
};

/** A statement that gives no row, and whose settings last to the end of its transaction. */
function setting(values: Record<string, string | number>): string {
  const calls = Object.entries(values).map(([name, value]) => `pg_catalog.set_config('${name}', '${value}', true)`);
  return `SELECT WHERE (${calls.join(' || ')}) IS NULL`;
}

const GUARDS = { reading: setting({ ...LIMITS, transaction_read_only: 'on' }), writing: setting(LIMITS) };

/** PostgreSQL takes this only ahead of a transaction's first query, and forgets it when the transaction ends. */
const ALLOW_WRITES = 'SET transaction_read_only = off';
const readOnlyByDefault = new WeakSet<Client>();

/** Lets the session's writes through where its role, database or server makes transactions read-only by default. */
export async function overrideReadOnlyDefault(client: Client): Promise<void> {
  const text = "SELECT WHERE current_setting('default_transaction_read_only')::boolean AND NOT pg_is_in_recovery()";
  if ((await runGuarded(client, { text }, false)).length > 0) readOnlyByDefault.add(client);
}

/** The guards and the statement go ahead of one Sync, so they are one transaction and one round trip. */
export function runGuarded<Row>(
  client: Client,
  statement: { text: string; values?: unknown[] },
  writable: boolean,
): Promise<Row[]> {
  return new Promise((resolve, reject) => {
    const config = { ...statement, queryMode: 'extended' };
    const query = new Query(config, (error, results) =>
      error ? reject(error) : resolve((results as unknown as QueryResult[]).at(-1)!.rows as Row[]),
    );
    const submit = query.submit.bind(query);
    query.submit = (connection: Connection): void => {
      connection.stream.cork();
      const allowing = writable && readOnlyByDefault.has(client) ? [ALLOW_WRITES] : [];
      for (const text of [...allowing, writable ? GUARDS.writing : GUARDS.reading]) {
        connection.parse({ name: '', text, types: [] }, true);
        connection.bind({}, true);
        connection.execute({}, true);
      }
      submit(connection);
      connection.stream.uncork();
    };
    client.query(query);
  });
}
