import { afterAll, test } from 'vitest';
import { startPostgres } from '../servers/postgres.ts';
import { Installation, openSql, type WitnessedStream } from '../witnesses/sqlstreams.ts';
import { expectToOutlast, startObserver, type Target, testNetworkFaults } from './scenarios.ts';

const server = await startPostgres();
afterAll(() => server[Symbol.asyncDispose]());
let sql = await openSql(server.url);
afterAll(() => sql[Symbol.asyncDispose]());
const home = await Installation.create(sql, 'released');
const observer = startObserver();
const streams = new Map<string, WitnessedStream>();
const target: Target = {
  profile: { url: server.url },
  async createTopic() {
    const stream = await home.stream();
    streams.set(stream.name, stream);
    return stream.name;
  },
  async write(topic, messages) {
    const produced = messages.map(({ key, value }) => ({ key, payload: value! }));
    await streams.get(topic)!.produce(produced, sql);
  },
};

testNetworkFaults('A sqlstreams stream', observer, target);

test('a search and a tail outlast a restart of PostgreSQL', async () => {
  await expectToOutlast(observer, target, async () => {
    await sql[Symbol.asyncDispose]();
    await server.restart();
    sql = await openSql(server.url);
  });
});
