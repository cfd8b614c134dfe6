// Plain SQL that does to the tables what the library's producers and consumers do.

import { Client, escapeIdentifier } from 'pg';
import { NAMES, sharedTables, streamTables } from './sqlstreams-tables.ts';
import type { Layout } from './sqlstreams-tables.ts';

export interface Produced {
  /** JSON. */
  payload: string;
  key?: string | null;
  /** A message with a key has rank 0 unless this says otherwise. Null leaves it uncompacted. */
  rank?: string | null;
  version?: number;
  routingKey?: string;
}

export interface SqlClient extends AsyncDisposable {
  run<Row = Record<string, string | null>>(text: string, ...values: unknown[]): Promise<Row[]>;
}

/** Every value comes back as PostgreSQL prints it. */
export async function openSql(url: string): Promise<SqlClient> {
  const client = new Client({ connectionString: url, types: { getTypeParser: () => String } });
  await client.on('error', () => undefined).connect();
  return {
    run: async (text, ...values) => (await client.query(text, values)).rows,
    [Symbol.asyncDispose]: () => client.end(),
  };
}

export class WitnessedStream {
  /** As Weir names it. */
  readonly name: string;
  readonly names: (typeof NAMES)[Layout];
  readonly log: string;
  readonly #home: Installation;
  readonly #id: string;

  constructor(home: Installation, id: string, name: string) {
    this.#home = home;
    this.#id = id;
    this.name = name;
    this.names = NAMES[home.layout];
    this.log = this.table('message_log');
  }

  table(name: string): string {
    return `${this.#home.quoted}.${name}_${this.#id}`;
  }

  queue(group: string): string {
    return `${this.name}:dead:${group}`;
  }

  async drop(): Promise<void> {
    const { sql, quoted } = this.#home;
    await sql.run(`DROP TABLE ${this.log}`);
    await sql.run(`DELETE FROM ${quoted}.${this.names.streams} WHERE id = $1`, this.#id);
  }

  async addPartition(from: bigint | number, to: bigint | number, session = this.#home.sql): Promise<void> {
    await session.run(`CREATE TABLE ${this.log}_${from} PARTITION OF ${this.log} FOR VALUES FROM (${from}) TO (${to})`);
  }

  async skipTo(id: bigint | number): Promise<void> {
    await this.#home.sql.run(`SELECT setval(pg_get_serial_sequence($1, 'id'), $2, false)`, this.log, String(id));
  }

  /** One transaction, and so one time, for them all. Then each of their keys gets its greatest message as its head. */
  async produce(messages: Produced[], session = this.#home.sql): Promise<string[]> {
    const { key, headId } = this.names;
    const isReleased = this.#home.layout === 'released';
    const version = isReleased ? 'schema_version,' : '';
    const rows = messages.map((message) => {
      const rank =
        message.rank !== undefined ? message.rank : typeof message.key === 'string' || !isReleased ? '0' : null;
      return { version: 1, ...message, rank };
    });
    const stored = await session.run<{ id: string }>(
      `INSERT INTO ${this.log} (${version} routing_key, ${key}, compaction_rank, payload)
       SELECT ${isReleased ? 'version,' : ''} "routingKey", key, rank, payload::jsonb
       FROM json_to_recordset($1) AS given (version int, "routingKey" text, key text, rank bigint, payload text) RETURNING id`,
      JSON.stringify(rows),
    );
    // Another transaction may have the same key open, and a producer that waited for it would hang the test.
    if (session === this.#home.sql) {
      await session.run(
        `INSERT INTO ${this.table('compaction_head')} (compaction_key, ${headId}, ${version} compaction_rank)
         SELECT DISTINCT ON (${key}) ${key}, id, ${version} compaction_rank FROM ${this.log}
         WHERE ${key} = ANY ($1) AND compaction_rank IS NOT NULL
         ORDER BY ${key}, ${isReleased ? 'schema_version DESC,' : ''} compaction_rank DESC, id DESC
         ON CONFLICT (compaction_key) DO UPDATE SET ${headId} = excluded.${headId}, compaction_rank = excluded.compaction_rank
           ${isReleased ? ', schema_version = excluded.schema_version' : ''}`,
        messages.map((message) => message.key),
      );
    }
    return stored.map(({ id }) => id);
  }

  /** Orders without keys, made on the server. Every `needleEvery`th has the word needle. */
  async generate(count: number, needleEvery: number): Promise<void> {
    const isReleased = this.#home.layout === 'released';
    await this.#home.sql.run(
      `INSERT INTO ${this.log} (${isReleased ? 'schema_version,' : ''} routing_key, payload)
       SELECT ${isReleased ? '1,' : ''} 'orders.paid', jsonb_build_object('seq', n, 'order', 'ord-' || n, 'cents', n % 9973 * 7,
         'customer', jsonb_build_object('id', 'cus-' || n % 10000, 'city', 'Zürich'), 'trace', md5(n::text),
         'items', jsonb_build_array(jsonb_build_object('sku', 'sku-' || n % 500, 'qty', n % 5)),
         'note', CASE WHEN n % $2 = 0 THEN 'a needle' ELSE 'only hay' END)
       FROM generate_series(1, $1::int) n`,
      count,
      needleEvery,
    );
  }

  /** Gives its id, and declares it if it is new. */
  async group(name: string): Promise<string> {
    const { sql, quoted } = this.#home;
    const { groups, owner, cursors } = this.names;
    const [known] = await sql.run(
      `SELECT id FROM ${quoted}.${groups} WHERE ${owner} = $1 AND name = $2`,
      this.#id,
      name,
    );
    if (known) return known.id!;
    const [made] = await sql.run(
      `INSERT INTO ${quoted}.${groups} (${owner}, name) VALUES ($1, $2) RETURNING id`,
      this.#id,
      name,
    );
    await sql.run(`INSERT INTO ${this.table(cursors)} (consumer_group_id) VALUES ($1)`, made!.id);
    return made!.id!;
  }

  async moveCursor(group: string, committed: string | number, claimed = committed): Promise<void> {
    const cursors = this.table(this.names.cursors);
    const statement = `UPDATE ${cursors} SET committed = $2, claimed = $3, settled_head = $3 WHERE consumer_group_id = $1`;
    await this.#home.sql.run(statement, await this.group(group), committed, claimed);
  }

  /** Gives the payloads that it has handled. */
  async consume(group: string, count: number): Promise<string[]> {
    const rows = await this.#home.sql.run<{ id: string; payload: string }>(
      `SELECT id, payload FROM ${this.log}
       WHERE id > (SELECT committed FROM ${this.table(this.names.cursors)} WHERE consumer_group_id = $1) ORDER BY id LIMIT $2`,
      await this.group(group),
      count,
    );
    if (rows.length > 0) await this.moveCursor(group, rows.at(-1)!.id);
    return rows.map(({ payload }) => payload);
  }

  /** A consumer of the group is running. */
  async attach(group: string): Promise<void> {
    const { sql, quoted } = this.#home;
    await sql.run(
      `WITH worker AS (INSERT INTO ${quoted}.${this.names.workers} (consumer_group_id, name) VALUES ($1, 'message_consumer') RETURNING id)
       INSERT INTO ${quoted}.worker_instance (worker_id, expires_at) SELECT id, now() + interval '1 hour' FROM worker`,
      await this.group(group),
    );
  }

  /** One attempt for each error. */
  async fail(group: string, id: string, errors: string[], status: 'dead' | 'ready' = 'dead'): Promise<void> {
    await this.#home.sql.run(
      `WITH logged AS (INSERT INTO ${this.table('delivery_log')} (consumer_group_id, message_id, attempt, error)
         SELECT $1::bigint, $2::bigint, number - 1, error FROM unnest($3::text[]) WITH ORDINALITY AS given (error, number))
       INSERT INTO ${this.table(this.names.failures)} (consumer_group_id, message_id, status, attempts, last_error)
       VALUES ($1, $2, $4, cardinality($3) - 1, $3[cardinality($3)])
       ON CONFLICT (consumer_group_id, message_id) DO UPDATE
       SET status = $4, attempts = excluded.attempts, last_error = excluded.last_error, updated_at = now() + interval '1 ms'`,
      await this.group(group),
      id,
      errors,
      status,
    );
  }
}

/** One schema with the library's tables. */
export class Installation {
  readonly sql: SqlClient;
  readonly layout: Layout;
  readonly schema: string;
  readonly quoted: string;
  #streams = 0;

  private constructor(sql: SqlClient, layout: Layout, schema: string) {
    this.sql = sql;
    this.layout = layout;
    this.schema = schema;
    this.quoted = escapeIdentifier(schema);
  }

  static async create(sql: SqlClient, layout: Layout, schema: string = layout): Promise<Installation> {
    await sql.run(sharedTables(layout, escapeIdentifier(schema)));
    return new Installation(sql, layout, schema);
  }

  /** It starts with one partition. A `version` is Vulkan's. */
  async stream({
    name = `stream${++this.#streams}`,
    partitionSize = 1_000_000,
    version = 1,
  } = {}): Promise<WitnessedStream> {
    const [column, value] = this.layout === 'vulkan' ? [', schema_version', `, ${version}`] : ['', ''];
    const [made] = await this.sql.run<{ id: string }>(
      `INSERT INTO ${this.quoted}.${NAMES[this.layout].streams} (name, partition_size${column}) VALUES ($1, $2${value}) RETURNING id`,
      name,
      partitionSize,
    );
    await this.sql.run(streamTables(this.layout, this.quoted, made!.id));
    const stream = new WitnessedStream(this, made!.id, `${this.schema}.${name}${version === 1 ? '' : `@v${version}`}`);
    await stream.addPartition(0, partitionSize);
    return stream;
  }
}
