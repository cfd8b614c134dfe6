import { afterAll, describe, expect, onTestFinished, test } from 'vitest';
import { offered } from '../../electron/brokers/adapter.ts';
import type { PartLog } from '../../electron/brokers/adapter.ts';
import { resultOf } from '../checks/support.ts';
import { PLENTY } from '../conformance/subject.ts';
import { startPostgres } from '../servers/postgres.ts';
import { builtCli } from '../support/cli.ts';
import { attachedEngine, connection, gather, read, scratchFolder } from '../support/engine.ts';
import { never, openAdapter, readAfter, tally } from '../support/omissions.ts';
import { holesOf, LARGE, testOvertakenReads } from '../support/overtaken.ts';
import { Installation, openSql } from '../witnesses/sqlstreams.ts';
import type { WitnessedStream } from '../witnesses/sqlstreams.ts';
import { idOf, ownServer, transactionsOf } from './support.ts';

const { server, sql } = await ownServer();
const [adapter, home] = await Promise.all([openAdapter(server.url), Installation.create(sql, 'released')]);
const cli = await builtCli(scratchFolder());
const start = (args: string[]) => cli(['-c', server.url, ...args]);
const keyed = (count: number) => Array.from({ length: count }, (_, index) => ({ key: `k${index}`, payload: '"x"' }));

async function logOf(name: string, heads = false): Promise<PartLog> {
  const topic = await adapter.openTopic(name, never);
  const [part] = (await topic.layout(never)).parts;
  return heads ? offered(topic, 'heads')!.log(part!) : topic.log(part!);
}

async function filled(count: number, owner = home): Promise<WitnessedStream> {
  const stream = await owner.stream();
  await stream.produce(keyed(count));
  return stream;
}

test('what retention takes is omitted, and ids that were never used are no hole', async () => {
  const stream = await filled(10);
  await stream.skipTo(101);
  await stream.produce(keyed(10));
  const dropBelow = (id: number) => () => sql.run(`DELETE FROM ${stream.log} WHERE id < $1`, id);
  expect(await readAfter(await logOf(stream.name), dropBelow(0))).toEqual({ messages: 20, missing: [] });
  expect(await readAfter(await logOf(stream.name), dropBelow(6))).toEqual({ messages: 15, missing: ['1-6: 5'] });
  expect(await readAfter(await logOf(stream.name, true), dropBelow(104))).toEqual({
    messages: 7,
    missing: ['~0-111: 3'],
  });
  expect(await readAfter(await logOf(stream.name), dropBelow(999))).toEqual({ messages: 0, missing: ['104-111: 7'] });
});

test('a tail tells of what retention took ahead of it', async () => {
  const stream = await filled(1);
  const blocks = (await logOf(stream.name)).read('1', null, PLENTY, never)[Symbol.asyncIterator]();
  await blocks.next();
  await stream.produce(keyed(5));
  await sql.run(`DELETE FROM ${stream.log} WHERE id < 5`);
  expect(tally([(await blocks.next()).value, (await blocks.next()).value])).toEqual({
    messages: 2,
    missing: ['2-5: 3'],
  });
  await blocks.return?.();
});

test('dead letters that outlast their messages are no hole, and those that retention deletes are', async () => {
  const stream = await filled(9);
  for (const id of ['2', '5', '8']) await stream.fail('billing', id, ['no']);
  const log = await logOf(stream.queue('billing'));
  expect(await readAfter(log, () => sql.run(`DELETE FROM ${stream.log} WHERE id < 7`))).toEqual({
    messages: 3,
    missing: [],
  });
  const deleting = () => sql.run(`DELETE FROM ${stream.table('exception_queue')} WHERE message_id < 7`);
  expect(await readAfter(log, deleting)).toEqual({ messages: 1, missing: ['2-7: 5'] });
});

test('a schema that is installed again is another log, though its stream has the same id', async () => {
  const stream = await filled(3, await Installation.create(sql, 'released', 'again'));
  const reading = readAfter(await logOf(stream.name), async () => {
    await sql.run('DROP SCHEMA again CASCADE');
    await filled(9, await Installation.create(sql, 'released', 'again'));
  });
  await expect(reading).rejects.toMatchObject({ code: 'TOPIC_NOT_FOUND' });
});

test('a transaction that is producing withholds from its own stream, and from no other', async () => {
  const [stream, other] = [await filled(1), await filled(1)];
  await using writer = await openSql(server.url);
  await writer.run('BEGIN');
  await stream.produce(keyed(1), writer);
  const withheld = async ({ name }: WitnessedStream) => (await (await logOf(name)).extent(never)).withheld?.reason;
  expect([await withheld(stream), await withheld(other)]).toEqual(['held', undefined]);
  await writer.run('COMMIT');
  expect(await withheld(stream)).toBeUndefined();
});

test('with few connections left, a search makes do with one', async () => {
  const stream = await home.stream();
  await stream.generate(10_000, 100);
  await sql.run('CREATE ROLE shared LOGIN CONNECTION LIMIT 3 IN ROLE pg_read_all_data');
  const api = await attachedEngine({ url: server.url.replace('postgres@', 'shared@') });
  const searches = [1, 2, 3].map(() => read(api, stream.name, { criteria: { contains: 'needle' } }));
  expect((await Promise.all(searches)).map(({ length }) => length)).toEqual([100, 100, 100]);
  expect(await sql.run("SELECT count(*) FROM pg_stat_activity WHERE usename = 'shared'")).toEqual([{ count: '1' }]);
});

test('a role that may not see locks or sessions reads and follows, and is told that writers are unseen', async () => {
  const stream = await filled(5);
  const catalogs = 'pg_locks, pg_stat_activity, pg_prepared_xacts, pg_database, pg_roles';
  await sql.run('CREATE ROLE plain LOGIN');
  await sql.run(`GRANT USAGE ON SCHEMA ${home.quoted} TO plain`);
  await sql.run(`GRANT SELECT ON ALL TABLES IN SCHEMA ${home.quoted} TO plain`);
  await sql.run(`REVOKE SELECT ON ${catalogs} FROM PUBLIC`);
  onTestFinished(async () => {
    await sql.run(`GRANT SELECT ON ${catalogs} TO PUBLIC`);
  });
  const url = server.url.replace('postgres@', 'plain@');
  const run = await cli(['-c', url, 'read', stream.name, '--json']).ended;
  expect([run.status, run.lines().length]).toEqual([0, 5]);
  expect(holesOf(run)).toMatchObject([{ reason: 'assumed', message: expect.stringContaining('pg_locks') }]);
  expect((await cli(['-c', url, 'heads', stream.name]).ended).status).toBe(0);

  await using writer = await openSql(server.url);
  await writer.run('BEGIN');
  await stream.produce(keyed(1), writer);
  await stream.produce(keyed(1));
  const tail = cli(['-c', url, 'read', stream.name, '--follow', '--last', '1', '--json']);
  onTestFinished(() => void tail.child.kill());
  await expect.poll(() => tail.lines().length, { timeout: 20_000 }).toBe(1);
  await stream.produce(keyed(1));
  await expect.poll(() => tail.lines().length, { timeout: 20_000 }).toBe(2);
  await writer.run('COMMIT');
  await expect.poll(() => tail.lines().length, { timeout: 20_000 }).toBe(3);
});

test.each(['before', 'after'])(
  'a follower gets a low id once, if it commits %s the first read and before the tail',
  async (when) => {
    const stream = await filled(2);
    await using writer = await openSql(server.url);
    await writer.run('BEGIN');
    await stream.produce(keyed(1), writer);
    await stream.produce(keyed(1));
    const log = await logOf(stream.name);
    const { start: first, end } = await log.extent(never);
    if (when === 'before') await writer.run('COMMIT');
    const ranged = await Array.fromAsync(log.read(first, end, PLENTY, never));
    if (when === 'after') await writer.run('COMMIT');
    await stream.produce(keyed(1));
    let messages = ranged.reduce((sum, block) => sum + block.messages, 0);
    for await (const block of log.read(end, null, PLENTY, never)) {
      messages += block.messages;
      if (block.to === '6') break;
    }
    expect(messages).toBe(5);
  },
);

describe('on the command line', () => {
  const logs = new Map<string, string>();
  async function fill(name?: string): Promise<string> {
    const stream = await home.stream({ name });
    // Stored as they are, or they would all fit into one block.
    await sql.run(`ALTER TABLE ${stream.log} ALTER payload SET STORAGE EXTERNAL`);
    await sql.run(
      `INSERT INTO ${stream.log} (schema_version, payload) SELECT 1, $1 FROM generate_series(1, ${LARGE.count})`,
      LARGE.value,
    );
    logs.set(stream.name, stream.log);
    return stream.name;
  }

  async function makeAgain(topic: string): Promise<void> {
    const name = topic.slice(home.schema.length + 1);
    await sql.run(`DROP TABLE ${logs.get(topic)}`);
    await sql.run(`DELETE FROM ${home.quoted}.stream_config WHERE name = $1`, name);
    await fill(name);
  }

  testOvertakenReads({
    start,
    fill,
    ways: [
      ['retention', 10, (topic) => sql.run(`DELETE FROM ${logs.get(topic)} WHERE id <= ${LARGE.count - 10}`)],
      ['a new stream of that name', 0, makeAgain],
    ],
  });

  test('a read says that an open transaction holds messages back', async () => {
    const stream = await filled(1);
    await using writer = await openSql(server.url);
    await writer.run('BEGIN');
    await stream.produce(keyed(1), writer);
    const run = await start(['read', stream.name, '--json']).ended;
    expect([run.lines().length, holesOf(run).map(({ reason }) => reason)]).toEqual([1, ['held']]);
  });

  test('a read that takes the last connection says so before it reads', async () => {
    const stream = await filled(1);
    await sql.run('CREATE ROLE single LOGIN CONNECTION LIMIT 1 IN ROLE pg_read_all_data');
    const run = await cli(['-c', server.url.replace('postgres@', 'single@'), 'read', stream.name, '--json']).ended;
    const warning = { code: 'COSTS_OTHERS', message: expect.stringContaining("the role's connection limit") };
    expect([run.status, run.lines().length, run.notices()]).toMatchObject([0, 1, [{ warning }]]);
  });
});

describe('on a standby', async () => {
  const stream = await filled(1);
  const standby = await startPostgres({ primary: server });
  afterAll(() => standby[Symbol.asyncDispose]());
  const api = await attachedEngine({ url: standby.url });

  test('a tail shows an id that commits after a higher one, however long after', async () => {
    await using tail = gather((signal) =>
      api.stream('messages.read', { connection, topics: [stream.name], follow: true }, signal),
    );
    const seen = () => tail.items.flatMap(({ messages }) => messages.map(idOf));
    await expect.poll(seen).toEqual(['1']);
    await using quick = await openSql(server.url);
    await using slow = await openSql(server.url);
    // The slow one is the younger transaction, so the standby's snapshot does not list it as running.
    await quick.run('BEGIN; SELECT txid_current()');
    await slow.run('BEGIN');
    await stream.produce(keyed(1), slow);
    await stream.produce(keyed(1), quick);
    await quick.run('COMMIT');
    await expect.poll(seen).toEqual(['1', '3']);
    // Each of these takes a poll, and together they outlast several of the tail's looks at who is writing.
    for (let id = 4; id < 20; id++) {
      await stream.produce(keyed(1), quick);
      await expect.poll(seen).toContain(String(id));
    }
    await slow.run('COMMIT');
    await expect.poll(seen).toContain('2');
  });

  test("the primary's transactions are said to be hidden, and a check of them does not pass", async () => {
    const hidden = expect.stringContaining("the primary's open transactions are hidden");
    expect(await transactionsOf(api, stream.name)).toMatchObject({ open: [], incomplete: [hidden] });
    const result = await resultOf(api, { check: 'transaction-age', topic: stream.name, max: '1m' });
    expect(result).toMatchObject({ passed: false, detail: hidden });
  });
});
