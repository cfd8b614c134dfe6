import { afterAll } from 'vitest';
import { brokerFor } from '../../electron/brokers/registry.ts';
import { createDialer } from '../../electron/net/dialer.ts';
import { profileSchema } from '../../shared/model/connection.ts';
import { startPostgres } from '../servers/postgres.ts';
import { Installation, openSql } from '../witnesses/sqlstreams.ts';
import type { Produced, WitnessedStream } from '../witnesses/sqlstreams.ts';
import { conform } from './harness.ts';
import { connecting } from './subject.ts';
import type { Subject, Written } from './subject.ts';

const server = await startPostgres();
const sql = await openSql(server.url);
const profile = profileSchema.parse({ name: 'conformance', url: server.url });
const adapter = (await brokerFor(server.url)).open(profile, {
  dialer: createDialer({}),
  token: undefined,
  login: undefined,
});
afterAll(async () => {
  await Promise.all([adapter.close(), sql[Symbol.asyncDispose]()]);
  await server[Symbol.asyncDispose]();
});

function subjectOf(home: Installation): Subject {
  const streams = new Map<string, WitnessedStream>();
  const stream = (name: string) => streams.get(name)!;
  const produced = ({ key, value }: Written): Produced => ({ key, payload: JSON.stringify(value) });
  return {
    adapter,
    connect: connecting(profile),
    async createTopic() {
      const made = await home.stream();
      streams.set(made.name, made);
      return made.name;
    },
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
      streams.set(topic, await home.stream({ name: topic.slice(home.schema.length + 1) }));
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

await conform('a sqlstreams stream', subjectOf(await Installation.create(sql, 'released')), {
  testTheSuites: ['heads', 'positions', 'transactions', 'separateQueues'],
});
await conform('a Vulkan topic', subjectOf(await Installation.create(sql, 'vulkan')));
