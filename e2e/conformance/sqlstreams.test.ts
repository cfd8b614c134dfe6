import { afterAll } from 'vitest';
import { createDialer } from '../../electron/net/dialer.ts';
import { profileSchema } from '../../shared/model/connection.ts';
import { startPgBouncer } from '../servers/pgbouncer.ts';
import { startPostgres } from '../servers/postgres.ts';
import { grantDocumented } from '../sqlstreams/grants.ts';
import { ownServer } from '../sqlstreams/support.ts';
import type { Layout } from '../witnesses/sqlstreams-tables.ts';
import { Installation, openSql } from '../witnesses/sqlstreams.ts';
import type { Produced, WitnessedStream } from '../witnesses/sqlstreams.ts';
import { onCapabilities } from './faults.ts';
import { conform } from './harness.ts';
import { connecting } from './subject.ts';
import type { Subject, Written } from './subject.ts';

/** Each has only what the docs name, and the reader nothing for writing. */
const ROLES = ['operator', 'reader'];

// With the standby as a synchronous one, it has each commit by the time that a rule reads.
const { server, sql } = await ownServer({ settings: ['synchronous_commit=remote_apply'] });
const [standby, pooler] = await Promise.all([startPostgres({ primary: server }), startPgBouncer(server, ROLES)]);
afterAll(() => Promise.all([standby, pooler].map((each) => each[Symbol.asyncDispose]())));
await sql.run("ALTER SYSTEM SET synchronous_standby_names = '*'");
await sql.run('SELECT pg_reload_conf()');
for (const role of ROLES) await sql.run(`CREATE ROLE ${role} LOGIN`);

async function subjectOf(home: Installation, url: string): Promise<Subject> {
  const profile = profileSchema.parse({ name: 'conformance', url });
  const adapter = await connecting(profile)(createDialer({}));
  afterAll(() => adapter.close());
  const role = new URL(url).username;
  async function create(name?: string): Promise<string> {
    const made = await home.stream({ name });
    await grantDocumented(home, made, role, (task) => role === 'operator' || !/^(Produce|Redrive)/.test(task));
    streams.set(made.name, made);
    return made.name;
  }
  const streams = new Map<string, WitnessedStream>();
  const stream = (name: string) => streams.get(name)!;
  const produced = ({ key, value }: Written): Produced => ({ key, payload: JSON.stringify(value) });
  return {
    adapter,
    connect: connecting(profile),
    createTopic: () => create(),
    missingTopic: () => `${home.schema}.mistyped`,
    asStored: (_, message) => ({ ...message, headers: [] }),
    skipsReplaced: true,
    cannotStore: ['null', 'eventTime', 'binaryKey', 'headers', 'anythingButJson'],
    async write(topic, messages) {
      // Some rules need each call to begin in a later millisecond than the last.
      await sql.run('SELECT pg_sleep(0.002)');
      await stream(topic).produce(messages.map(produced));
    },
    leaveGap: (topic) => stream(topic).skipTo(50_000),
    async removeOldest(topic, count) {
      const { log } = stream(topic);
      await sql.run(`DELETE FROM ${log} WHERE id IN (SELECT id FROM ${log} ORDER BY id LIMIT ${count})`);
    },
    async recreate(topic) {
      await stream(topic).drop();
      await create(topic.slice(home.schema.length + 1));
    },
    async writeStamped(topic, times) {
      const ids = await stream(topic).produce(times.map(() => ({ key: 'same', payload: '"v"' })));
      for (const [index, id] of ids.entries()) {
        await sql.run(`UPDATE ${stream(topic).log} SET created_at = $1 WHERE id = $2`, new Date(times[index]!), id);
      }
    },
    inventory: () =>
      sql.run(`SELECT oid::regclass, CASE WHEN relname ~ 'cursor' THEN query_to_xml('TABLE ' || oid::regclass, true, true, '') END
               FROM pg_class WHERE relkind IN ('r', 'p') AND oid >= 16384 ORDER BY oid`),
    async subscribe(topic, name) {
      await stream(topic).group(name);
    },
    subscribeAstray: (topic, name) => stream(topic).moveCursor(name, 5000),
    consume: async (topic, name, count) => (await stream(topic).consume(name, count)).map((text) => JSON.parse(text)),
    async deadLetter(topic, group) {
      for (const { id } of await sql.run(`SELECT id FROM ${stream(topic).log}`))
        await stream(topic).fail(group, id!, ['no']);
      return stream(topic).queue(group);
    },
    async transact(topic, messages, outcome) {
      const session = await openSql(server.url);
      await session.run('BEGIN');
      await stream(topic).produce(messages.map(produced), session);
      if (outcome !== 'open') await session.run(outcome);
      return session;
    },
    async readBack(topic) {
      const { log, names } = stream(topic);
      const rows = JSON.parse(
        await server.psql(`SELECT json_agg(ARRAY[${names.key}, payload::text] ORDER BY id) FROM ${log}`),
      );
      return (rows as [string, string][]).map(([key, value]) => {
        return {
          key: Buffer.from(key),
          value: Buffer.from(value),
          headers: [],
          eventAt: null,
          schemaVersion: undefined,
        };
      });
    },
  };
}

const signedIn = (url: string, role: string) => url.replace(/\/\/\w+@/, `//${role}@`);
const at = async (url: string, layout: Layout, schema: string) =>
  subjectOf(await Installation.create(sql, layout, schema), url);

await conform('a sqlstreams stream', await at(signedIn(server.url, 'operator'), 'released', 'released'), {
  testTheSuites: ['heads', 'positions', 'transactions', 'separateQueues'],
});
await conform('a Vulkan topic', await at(signedIn(server.url, 'operator'), 'vulkan', 'vulkan'));
for (const mode of ['session', 'transaction'] as const)
  await conform(
    `a stream behind PgBouncer in ${mode} pooling`,
    await at(pooler.urlOf('operator', mode), 'released', `by_${mode}`),
  );

// What it says in place of these is tested in sqlstreams/deployments.test.ts and coverage.test.ts.
const onStandby = await at(signedIn(standby.url, 'reader'), 'released', 'replayed');
const asStandby = onCapabilities(() => ({
  publish: { absent: 'A standby takes no writes.' },
  transactions: { absent: "A standby does not see the primary's transactions." },
}));
await conform('a stream on a standby', { ...onStandby, adapter: asStandby(onStandby) });
