import { afterAll, describe, expect, test } from 'vitest';
import { identifier, sql as statement } from '../../electron/brokers/sqlstreams/client/sql.ts';
import { resultOf } from '../checks/support.ts';
import { startPgBouncer } from '../servers/pgbouncer.ts';
import { startPostgres } from '../servers/postgres.ts';
import { applied } from '../support/changes.ts';
import { listConsumers } from '../support/consumers.ts';
import { readCovered } from '../support/coverage.ts';
import { attachedEngine, connection, read, valuesOf } from '../support/engine.ts';
import { Installation, openSql } from '../witnesses/sqlstreams.ts';
import { grantDocumented, permissionsIn, privilegeOf } from './grants.ts';
import { directSessions, messageSetOf, ownServer } from './support.ts';

const { signal } = new AbortController();
const WRITING = { readOnly: false, allowUnsupportedWrites: true };
const source = { message: { value: { text: '1' } } };

const { server, sql } = await ownServer();
const home = await Installation.create(sql, 'released');
const stream = await home.stream();
await stream.produce([{ key: 'k', payload: '"hello"' }]);
await stream.fail('billing', '1', ['no']);
await sql.run('CREATE TABLE scratch (n int); CREATE ROLE operator LOGIN');
const [pooler, standby] = await Promise.all([
  startPgBouncer(server, ['postgres'], true),
  startPostgres({ primary: server, settings: ['max_standby_streaming_delay=0'] }),
]);
afterAll(() => Promise.all([pooler, standby].map((each) => each[Symbol.asyncDispose]())));

const LIFTING = encodeURIComponent('-c statement_timeout=0 -c default_transaction_read_only=off');

describe.each([
  ['in session pooling', pooler.urlOf('postgres', 'session')],
  ['in transaction pooling', pooler.urlOf('postgres', 'transaction')],
  ['against options that lift them', `${server.url}?options=${LIFTING}`],
])('the guards hold %s', (_, url) => {
  test('a reading session cannot write, and no statement outlasts the timeout', async () => {
    const [reader, writer] = [directSessions(url), directSessions(url, true)];
    await expect(reader.once(statement`INSERT INTO scratch VALUES (${1})`, signal)).rejects.toMatchObject({
      brokerCode: '25006',
    });
    const sleeping = [reader, writer].map((db) => db.once(statement`SELECT pg_sleep(${5})`, signal));
    expect(await Promise.allSettled(sleeping)).toMatchObject(sleeping.map(() => ({ reason: { code: 'TIMEOUT' } })));
  });
});

describe('behind PgBouncer', async () => {
  const api = await attachedEngine({ url: pooler.urlOf('postgres', 'single'), ...WRITING });

  test("a pool of one serves a search and a write, and its next client has none of Weir's settings", async () => {
    const own = await home.stream();
    const producing = api.call('messages.produce', { connection, topic: own.name, source });
    expect((await applied(api, producing)).counts).toEqual({ sent: 1 });
    expect(valuesOf(await read(api, own.name, { criteria: { contains: '1' } }))).toEqual(['1']);
    await using next = await openSql(pooler.urlOf('postgres', 'single'));
    const settings = ['statement_timeout', 'transaction_read_only', 'jit'];
    const shown = await next.run('SELECT current_setting(name) AS value FROM unnest($1::text[]) name', settings);
    expect(shown.map(({ value }) => value)).toEqual(['0', 'off', 'on']);
  });

  const url = pooler.urlOf('postgres', 'session');
  test.each([
    ['a wrong password', url.replace(':pooled@', ':mistyped@'), 'AUTHENTICATION_FAILED', 'password'],
    ['an unknown database', url.replace(/session$/, 'absent'), 'BROKER_REFUSED', '[databases]'],
    ['options', `${url}?options=-c%20role%3Doperator`, 'BROKER_REFUSED', 'Take options out of the URL'],
  ])('its refusal of %s is named, with the next step', async (_, wrong, code, hint) => {
    const steps = await api.call('connections.test', { profile: { name: 'trial', url: wrong } });
    expect(steps.find(({ failure }) => failure)?.failure).toMatchObject({ code, hint: expect.stringContaining(hint) });
  });
});

describe.each(['released', 'vulkan'] as const)('with only the documented privileges, in %s', async (layout) => {
  const own = await Installation.create(sql, layout, `least_${layout}`);
  const topic = await own.stream();
  await topic.produce([{ key: 'k', payload: '"hello"' }]);
  await grantDocumented(own, topic, 'operator', () => true);
  const api = await attachedEngine({ url: server.url.replace('postgres@', 'operator@'), ...WRITING });
  let groups = 0;

  async function write(task: string) {
    if (task === 'Produce')
      return applied(api, api.call('messages.produce', { connection, topic: topic.name, source }));
    const group = `group${groups++}`;
    await topic.fail(group, '1', ['no']);
    return applied(api, api.call('letters.replay', { setId: await messageSetOf(api, topic.queue(group)) }));
  }

  test.each(permissionsIn(own).filter(({ task }) => /^(Produce|Redrive)/.test(task)))(
    '$task fails without $operation on $on, and works after the GRANT that the error gives',
    async (row) => {
      await sql.run(`REVOKE ${privilegeOf(own, topic, row)} FROM operator`);
      const { failure } = await write(row.task);
      expect(failure).toMatchObject({ code: 'NOT_ALLOWED', message: expect.stringContaining(row.operation) });
      await sql.run(/GRANT .*/.exec(failure!.hint!)![0]);
      expect((await write(row.task)).counts).toEqual({ sent: 1 });
    },
  );
});

describe('on a standby', async () => {
  const api = await attachedEngine({ url: standby.url, ...WRITING });

  async function caughtUp(): Promise<void> {
    // A commit of its own flushes what came before it.
    await sql.run('INSERT INTO scratch VALUES (0)');
    const [primary] = await sql.run('SELECT pg_current_wal_flush_lsn() AS lsn');
    await expect.poll(() => standby.psql(`SELECT pg_last_wal_replay_lsn() >= '${primary!.lsn}'`)).toMatch(/^t/);
  }

  test("a test of the connection does not claim to see the primary's transactions", async () => {
    const steps = await api.call('connections.test', { profile: { name: 'trial', url: standby.url } });
    expect(steps.at(-1)).toMatchObject({
      outcome: 'warning',
      failure: { message: expect.stringContaining('standby') },
    });
  });

  test('a produce and a redrive are refused before there is a plan, as is a write under a read-only default', async () => {
    const refusal = {
      code: 'NOT_ALLOWED',
      message: expect.stringContaining('is a standby'),
      hint: 'Connect to the primary.',
    };
    const topic = stream.name;
    await expect(api.call('messages.produce', { connection, topic, source })).rejects.toMatchObject(refusal);
    const setId = await messageSetOf(api, stream.queue('billing'));
    await expect(api.call('letters.replay', { setId })).rejects.toMatchObject(refusal);
    await expect(api.call('letters.replay', { setId, topic })).rejects.toMatchObject(refusal);

    const url = `${server.url}?options=-c%20default_transaction_read_only%3Don`;
    await api.call('connections.attach', { profile: { name: 'careful', url, ...WRITING } });
    await expect(api.call('messages.produce', { connection: 'careful', topic, source })).rejects.toThrow(
      'default_transaction_read_only is on',
    );
  });

  test('while its replay is paused, reads and figures say what may be missing', async () => {
    const own = await home.stream();
    await own.produce([{ key: 'k', payload: '1' }]);
    await own.fail('billing', '1', ['no']);
    await caughtUp();
    const told = async () => [
      ...(await readCovered(api, own.name)).coverage.holes.map(({ message }) => message),
      ...(await readCovered(api, own.queue('billing'))).coverage.holes.map(({ message }) => message),
      ...(await listConsumers(api, own.name)).incomplete,
    ];
    expect(await told()).toEqual([]);
    await standby.psql('SELECT pg_wal_replay_pause()');
    await own.produce([{ key: 'k', payload: '2' }]);
    const paused = expect.stringMatching(
      /standby whose replay is paused, so what was committed after 2.*Z may be missing/,
    );
    expect((await told()).slice(0, 3)).toEqual([paused, paused, paused]);
    const check = { check: 'backlog', topic: own.name, subscription: 'billing', max: 1 } as const;
    expect(await resultOf(api, check)).toMatchObject({ passed: false, detail: paused });
    await standby.psql('SELECT pg_wal_replay_resume()');
    await caughtUp();
    expect(await told()).toEqual([]);
  });

  test("one that does not tell its lag, as Aurora's do not, is read and says so", async () => {
    await sql.run(`CREATE SCHEMA untelling;
      CREATE FUNCTION untelling.pg_last_wal_receive_lsn() RETURNS pg_lsn LANGUAGE plpgsql
        AS $$ BEGIN RAISE feature_not_supported; END $$`);
    const own = await home.stream();
    await own.produce([{ key: 'k', payload: '1' }]);
    await own.fail('billing', '1', ['no']);
    await caughtUp();
    const untelling = await attachedEngine({ url: `${standby.url}?options=-c%20search_path%3Duntelling,pg_catalog` });
    for (const topic of [own.name, own.queue('billing')]) {
      expect(await readCovered(untelling, topic)).toMatchObject({
        messages: [{}],
        coverage: { holes: [{ reason: 'assumed', message: expect.stringContaining('does not tell how far behind') }] },
      });
    }
    const check = { check: 'backlog', topic: own.name, subscription: 'billing', max: 1 } as const;
    expect(await resultOf(untelling, check)).toMatchObject({ passed: true });

    await using open = await openSql(server.url);
    await open.run('BEGIN');
    await own.produce([{ key: 'k', payload: '2' }], open);
    await caughtUp();
    expect((await readCovered(untelling, own.name)).coverage.holes).toMatchObject([
      { reason: 'held', message: expect.stringMatching(/how far behind.*A transaction is open on the primary/) },
    ]);
    await open.run('COMMIT');
  });

  test('a read that conflicts with replay is asked again, and then told as that and not as a lost connection', async () => {
    await sql.run('CREATE TABLE contested (n int); INSERT INTO contested VALUES (5)');
    await caughtUp();
    const db = directSessions(standby.url);
    let [isLost, isReading] = [false, true];
    void db.lost.then(() => (isLost = true));
    const slow = statement`SELECT n, pg_sleep(n) FROM ${identifier('contested')}`;
    const failing = db.once(slow, signal).catch((error: unknown) => error);
    void failing.then(() => (isReading = false));
    // oxlint-disable-next-line no-unmodified-loop-condition -- The read's end changes it.
    while (isReading) await sql.run('LOCK TABLE contested; INSERT INTO scratch VALUES (0); SELECT 1');
    expect(await failing).toMatchObject({
      message: expect.stringContaining('conflict with recovery'),
      hint: expect.stringContaining('max_standby_streaming_delay'),
    });
    expect(await db.once(statement`SELECT n FROM contested`, signal)).toEqual([{ n: 5 }]);
    expect(isLost).toBe(false);
  });

  test('once it has lost its primary, a read says so', async () => {
    await standby.psql("ALTER SYSTEM SET primary_conninfo = ''");
    await standby.psql('SELECT pg_reload_conf()');
    await expect.poll(() => standby.psql('SELECT count(*) FROM pg_stat_wal_receiver')).toMatch(/^0/);
    expect((await readCovered(api, stream.name)).coverage.holes).toMatchObject([
      { reason: 'assumed', message: expect.stringContaining('not streaming from its primary') },
    ]);
  });
});
