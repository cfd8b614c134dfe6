import { hasCode, WeirError } from '../../../shared/model/errors.ts';
import type { TopicSummary } from '../../../shared/model/topic.ts';
import type { Database } from './client/database.ts';
import { identifier, sql } from './client/sql.ts';
import type { Sql } from './client/sql.ts';
import { columnsUsed, LATE_VULKAN_CATALOGUE, RELEASED, VULKAN } from './generations.ts';
import type { ColumnName, Generation, TableName } from './generations.ts';

const KNOWN_MIGRATION = 1;
const SYSTEM_PREFIX = '__system.';

/** A schema that looks like the library's. */
export interface SchemaCandidate {
  schema: string;
  catalogues: string[];
}

export interface Installation {
  schema: string;
  generation: Generation;
}

export interface StreamRow {
  id: string;
  name: string;
  /** Null in the released layout, where each message has its own. */
  version: string | null;
  partitionSize: string;
  retentionMs: number;
  /** Retention does not wait for groups. */
  dropsUnread: boolean;
  logMode: string;
}

/** One stream, with the quoted names of its tables and of the columns that differ between layouts. */
export interface SqlStream extends Installation, StreamRow {
  summary: TopicSummary;
  table: Record<TableName, Sql>;
  column: Record<ColumnName, Sql>;
}

function mapValues<Key extends string, T>(record: Record<Key, string>, map: (value: string) => T): Record<Key, T> {
  return Object.fromEntries(Object.entries<string>(record).map(([key, value]) => [key, map(value)])) as Record<Key, T>;
}

function unknownLayout(schema: string, cause: string): WeirError {
  return new WeirError('UNSUPPORTED', `The schema "${schema}" has a layout that Weir does not know: ${cause}.`, {
    hint: 'Weir reads the tables of sqlstreams 0.1, and those of Vulkan of August 2026.',
  });
}

export function findCandidates(db: Database, signal: AbortSignal): Promise<SchemaCandidate[]> {
  const catalogues = [RELEASED.shared.streams, VULKAN.shared.streams, LATE_VULKAN_CATALOGUE];
  return db.query(
    sql`SELECT n.nspname AS schema, json_agg(c.relname) AS catalogues
        FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
        WHERE c.relkind = 'r' AND c.relname = ANY (${catalogues})
          AND EXISTS (SELECT FROM pg_class WHERE relnamespace = n.oid AND relname = 'migration_log')
        GROUP BY 1 ORDER BY 1`,
    signal,
  );
}

async function checkTables(
  db: Database,
  { schema, generation }: Installation,
  tables: Partial<Record<TableName, string>>,
  signal: AbortSignal,
): Promise<void> {
  const found = await db.query<{ name: string; columns: string[] }>(
    sql`SELECT c.relname AS name, json_agg(a.attname) AS columns
        FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace JOIN pg_attribute a ON a.attrelid = c.oid
        WHERE n.nspname = ${schema} AND c.relname = ANY (${Object.values(tables)}) AND NOT a.attisdropped GROUP BY 1`,
    signal,
  );
  for (const [role, table] of Object.entries(tables)) {
    const columns = found.find(({ name }) => name === table)?.columns;
    if (!columns) throw unknownLayout(schema, `the table ${table} is missing`);
    const missing = columnsUsed(generation)[role as TableName].filter((name) => !columns.includes(name));
    if (missing.length > 0) throw unknownLayout(schema, `the table ${table} lacks ${missing.join(', ')}`);
  }
}

/** The latest success counts, since a migration can be undone. A null `streamId` stands for the shared tables. */
async function checkMigration(
  db: Database,
  { schema, generation: { shared, columns } }: Installation,
  streamId: string | null,
  signal: AbortSignal,
): Promise<void> {
  const asking = db.query<{ version: number }>(
    sql`SELECT ${identifier(columns.migration)}::float8 AS version FROM ${identifier(schema, shared.migrations)}
        WHERE status = 'success' AND consumer_group_id IS NULL
          AND ${identifier(columns.streamId)} IS NOT DISTINCT FROM ${streamId}::bigint
        ORDER BY id DESC LIMIT 1`,
    signal,
  );
  // A role that may read only the streams is judged by the columns alone.
  const [latest] = await asking.catch((error: unknown) => (hasCode(error, 'NOT_ALLOWED') ? [] : Promise.reject(error)));
  if (latest && latest.version > KNOWN_MIGRATION) throw unknownLayout(schema, `it is at migration ${latest.version}`);
}

/** Throws UNSUPPORTED, naming the schema and what is strange about it. */
export async function recognise(db: Database, candidate: SchemaCandidate, signal: AbortSignal): Promise<Installation> {
  const { schema, catalogues } = candidate;
  const generation = [RELEASED, VULKAN].find(({ shared }) => catalogues.includes(shared.streams));
  if (!generation) throw unknownLayout(schema, `that of late Vulkan, with ${LATE_VULKAN_CATALOGUE}`);
  const installation = { schema, generation };
  await checkTables(db, installation, generation.shared, signal);
  await checkMigration(db, installation, null, signal);
  return installation;
}

function tablesOf({ perStream }: Generation, id: string): Generation['perStream'] {
  return mapValues(perStream, (name) => `${name}_${id}`);
}

export async function checkStream(db: Database, stream: SqlStream, signal: AbortSignal): Promise<void> {
  await checkTables(db, stream, tablesOf(stream.generation, stream.id), signal);
  await checkMigration(db, stream, stream.id, signal);
}

function toStream(installation: Installation, row: StreamRow): SqlStream {
  const { schema, generation } = installation;
  const shortName = row.version === null || row.version === '1' ? row.name : `${row.name}@v${row.version}`;
  const kind = row.name.startsWith(SYSTEM_PREFIX) ? 'system' : 'stream';
  return {
    ...installation,
    ...row,
    summary: { name: `${schema}.${shortName}`, kind, namespace: schema, shortName },
    table: mapValues({ ...generation.shared, ...tablesOf(generation, row.id) }, (name) => identifier(schema, name)),
    column: mapValues(generation.columns, (name) => identifier(name)),
  };
}

/** With `within`, only those whose name it starts with. */
export async function listStreams(
  db: Database,
  installation: Installation,
  signal: AbortSignal,
  within?: string,
): Promise<SqlStream[]> {
  const { schema, generation } = installation;
  const rows = await db.query<StreamRow>(
    sql`SELECT id::text, name, ${generation.isReleased ? sql`NULL` : sql`schema_version`}::text AS version,
          partition_size::text AS "partitionSize", (retention_ttl_ns / 1e6)::float8 AS "retentionMs",
          allow_drop_past_committed AS "dropsUnread", delivery_log_mode AS "logMode"
        FROM ${identifier(schema, generation.shared.streams)}
        WHERE ${within === undefined ? sql`true` : sql`starts_with(${within}, name)`} ORDER BY name COLLATE "C", 3`,
    signal,
  );
  return rows.map((row) => toStream(installation, row));
}
