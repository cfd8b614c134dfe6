import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import type { InputOf } from '../../shared/contract/api.ts';
import { startPostgres } from '../servers/postgres.ts';
import { applied, appliedAcross } from '../support/changes.ts';
import { builtCli } from '../support/cli.ts';
import { attachedEngine, connection, read, scratchFolder } from '../support/engine.ts';
import { killAndResumeProduce } from '../support/killed-produce.ts';
import { Installation, openSql } from '../witnesses/sqlstreams.ts';
import { groupsOf, headsOf, idOf, lettersOf, ownServer, messageSetOf, transactionsOf } from './support.ts';

const { server, sql } = await ownServer();
const api = await attachedEngine({ url: server.url, readOnly: false, allowUnsupportedWrites: true });
const withoutOptIn = await attachedEngine({ url: server.url, readOnly: false });
const released = await Installation.create(sql, 'released');
const vulkan = await Installation.create(sql, 'vulkan');
const [folder, jobsHome] = [scratchFolder(), scratchFolder()];

type Draft = Extract<InputOf<'messages.produce'>['source'], { message: unknown }>['message'];
const produce = (topic: string, message: Draft, through = api) =>
  through.call('messages.produce', { connection, topic, source: { message } });
const numbers = (count: number) => Array.from({ length: count }, (_, seq) => ({ payload: `{"seq": ${seq + 1}}` }));

describe.each([released, vulkan])('in the $layout layout', (home) => {
  test('a group shows its position, leases, retries and consumers, and never a negative backlog', async () => {
    const stream = await home.stream();
    const { leases, leaseEnd, bindings, pattern, regex } = stream.names;
    await stream.produce(numbers(10));
    await stream.moveCursor('billing', 2, 7);
    await stream.attach('billing');
    await stream.fail('billing', '3', ['busy'], 'ready');
    await stream.fail('billing', '1', ['no']);
    const id = await stream.group('billing');
    await sql.run(
      `INSERT INTO ${stream.table(leases)} (consumer_group_id, low, high, ${leaseEnd}) VALUES ($1, 4, 7, '2020-01-02Z')`,
      id,
    );
    await sql.run(
      `INSERT INTO ${stream.table(bindings)} (consumer_group_id, ${pattern}, ${regex}) VALUES ($1, 'eu.*', '^eu')`,
      id,
    );
    const [group] = await groupsOf(api, stream.name);
    expect(group).toMatchObject({
      backlog: 8,
      unit: 'offsets',
      caughtUp: false,
      unacknowledged: 4,
      members: [{ parts: ['0'] }],
    });
    expect(Object.fromEntries(group!.facts!)).toEqual({
      'Committed id': '2',
      'Claimed id': '7',
      Leases: 'ids 5 to 7, expired 2020-01-02T00:00:00Z',
      Retries: expect.stringMatching(/^1 waiting, the next at 20/),
      'Dead letters': '1',
      Bindings: 'eu.*',
    });
    await sql.run(`TRUNCATE ${stream.log}`);
    expect(await groupsOf(api, stream.name)).toMatchObject([{ backlog: 0 }]);
    await expect(
      api.call('consumers.reset', { connection, topic: stream.name, subscription: 'billing', to: 'earliest' }),
    ).rejects.toMatchObject({ code: 'UNSUPPORTED' });
  });

  test("dead letters belong to a group, and carry each attempt's error", async () => {
    const stream = await home.stream();
    await stream.produce(numbers(3));
    await stream.fail('a/b', '2', ['timeout', 'reset', 'declined']);
    await stream.fail('a/b', '3', ['not yet'], 'ready');
    await stream.fail('a/b', '9', ['removed']);
    await stream.group('healthy');
    const events = await Array.fromAsync(api.stream('queues.list', { connection }));
    const queues = events.flatMap((event) =>
      'queue' in event && event.queue.source === stream.name ? [event.queue] : [],
    );
    expect(queues).toMatchObject([{ name: stream.queue('a/b'), count: 2 }]);
    expect(await lettersOf(api, stream.queue('a/b'))).toMatchObject([
      {
        value: { text: '{"seq": 2}' },
        origin: { topic: stream.name, position: '0/2' },
        original: 'found',
        consumer: 'a/b',
        reason: 'declined',
        attempts: 3,
        attemptLog: ['timeout', 'reset', 'declined'].map((error, index) => ({ number: index + 1, error })),
      },
      { original: 'gone', unreadable: expect.stringContaining('Retention') },
    ]);
  });

  test('a redrive warns of a newer head, readies only that group, and lets the letter fail again', async () => {
    const stream = await home.stream();
    await stream.produce([...numbers(2), { key: 'k', payload: '"old"' }, { key: 'k', payload: '"new"' }]);
    for (const id of ['1', '2', '3']) await stream.fail('billing', id, ['one', 'two']);
    await stream.fail('other', '1', ['one']);
    const failures = stream.table(stream.names.failures);
    const setId = await messageSetOf(api, stream.queue('billing'));
    const careless = await api.call('letters.replay', { setId });
    expect(careless.warnings[0]).toMatch(/^Unsupported\. .* does not support a redrive/);
    expect(careless.detail.superseded).toMatchObject([{ position: '0/3', key: 'k', newer: { position: '0/4' } }]);

    const plan = await api.call('letters.replay', { setId, superseded: 'skip' });
    await sql.run(`UPDATE ${failures} SET status = 'inflight' WHERE message_id = 2`);
    const { results } = await applied(api, plan);
    expect(results.map(({ item, outcome, reason }) => `${item} ${reason ?? outcome}`)).toEqual([
      '0/3 Superseded',
      '0/1 sent',
      '0/2 No longer dead',
    ]);
    const rows = await server.psql(
      `SELECT message_id, status, attempts FROM ${failures} ORDER BY consumer_group_id, message_id`,
    );
    expect(rows).toBe('1|ready|0\n2|inflight|1\n3|dead|1\n1|dead|0\n');
    expect(await read(api, stream.name)).toHaveLength(4);

    await stream.fail('billing', '1', ['again']);
    expect((await lettersOf(api, stream.queue('billing')))[0]).toMatchObject({
      position: '0/1',
      reason: 'again',
      status: 'waiting',
    });
  });

  test('a replay that edits a letter produces a new message, with its key, subject and rank', async () => {
    const stream = await home.stream();
    await stream.produce([
      { key: 'k', rank: '7', routingKey: 'eu.paid', payload: '{"id": 9007199254740993, "ok": false}' },
    ]);
    await stream.fail('billing', '1', ['no']);
    const steps = [{ kind: 'setField' as const, path: 'value.ok', value: 'true' }];
    const plan = await api.call('letters.replay', { setId: await messageSetOf(api, stream.queue('billing')), steps });
    expect(plan.warnings.join()).toMatch(/^Unsupported.*every other consumer group/);
    expect((await applied(api, plan)).counts).toEqual({ sent: 1 });
    expect(await headsOf(api, stream.name)).toMatchObject([
      { position: '0/2', rank: '7', subject: 'eu.paid', value: { text: '{"id": 9007199254740993, "ok": true}' } },
    ]);
  });

  test('a kept edit is produced, since a redrive would hand back the stored value', async () => {
    const stream = await home.stream();
    await stream.produce([{ key: 'k', payload: '"wrong"' }]);
    await stream.fail('billing', '1', ['no']);
    const setId = await messageSetOf(api, stream.queue('billing'));
    await api.call('letters.keepEdit', { setId, position: '0/1', text: '"right"' });
    expect((await api.call('letters.replay', { setId, ignoreEdits: true })).title).toMatch(/^Redrive/);
    await applied(api, api.call('letters.replay', { setId }));
    expect(await server.psql(`SELECT payload FROM ${stream.log} ORDER BY id`)).toBe('"wrong"\n"right"\n');
  });

  test('a produce claims an idempotency key, and moves the head only for a rank that wins', async () => {
    const stream = await home.stream();
    for (const rank of ['5', '9007199254740993', '9007199254740992']) {
      await applied(api, produce(stream.name, { key: { text: 'k' }, value: { text: '1.10' }, rank }));
    }
    expect(
      await server.psql(`SELECT ${stream.names.headId}, compaction_rank FROM ${stream.table('compaction_head')}`),
    ).toBe('2|9007199254740993\n');
    expect(await server.psql(`SELECT count(*) FROM ${stream.table('idempotency_key')}`)).toBe('3\n');
  });
});

test('an export is produced again with its version, rank, subject and options', async () => {
  const [source, target] = [await released.stream(), await released.stream()];
  await source.produce([
    { key: 'a', version: 3, rank: '-2', routingKey: 'x', payload: '[1.10]' },
    { key: '', rank: null, payload: 'null' },
    { payload: '""' },
  ]);
  await sql.run(`UPDATE ${source.log} SET options = '{"timeout": 5}' WHERE id = 1`);
  const file = join(folder, 'export.jsonl');
  await writeFile(
    file,
    (await read(api, source.name)).map((message) => `${JSON.stringify(message)}\n`),
  );
  await applied(
    api,
    api.call('messages.produce', { connection, topic: target.name, source: { file: api.grantFile(file, 'read') } }),
  );
  const rowsOf = (log: string) => sql.run(`SELECT to_jsonb(m) - 'created_at' AS row FROM ${log} m ORDER BY id`);
  expect(await rowsOf(target.log)).toEqual(await rowsOf(source.log));
});

test('produce and redrive need their own opt-in, and their plans say that they are unsupported', async () => {
  const stream = await released.stream();
  await stream.produce(numbers(1));
  await stream.fail('billing', '1', ['no']);
  const setId = await messageSetOf(withoutOptIn, stream.queue('billing'));
  for (const plan of [
    await produce(stream.name, { value: { text: '1' } }, withoutOptIn),
    await withoutOptIn.call('letters.replay', { setId }),
    await withoutOptIn.call('letters.replay', { setId, topic: stream.name }),
  ]) {
    expect(plan.warnings[0]).toMatch(/^Unsupported\. sqlstreams does not support/);
    expect(plan.refusal?.remedy).toEqual({ kind: 'allowUnsupportedWrites' });
    await expect(applied(withoutOptIn, plan)).rejects.toMatchObject({ code: 'NOT_ALLOWED' });
  }
  expect([(await read(api, stream.name)).map(idOf), (await lettersOf(api, stream.queue('billing'))).map(idOf)]).toEqual(
    [['1'], ['1']],
  );
});

test('what a stream cannot store is refused before anything is sent, and a missing partition is not created', async () => {
  const stream = await released.stream({ partitionSize: 2 });
  const value = { text: '1' };
  const refused: [Draft, string][] = [
    [{ value: null }, 'no tombstones'],
    [{ value: { text: '{oops' } }, 'not JSON'],
    [{ value: { text: '"\\u0000"' } }, 'jsonb cannot store'],
    [{ value, headers: [['h', value]] }, 'headers'],
    [{ value, key: { base64: '//4=' } }, 'key is not text'],
    [{ value, key: value, rank: '9223372036854775808' }, '64 bits'],
    [{ value, schemaVersion: '0' }, 'from 1'],
  ];
  for (const [draft, cause] of refused) await expect(produce(stream.name, draft)).rejects.toThrow(cause);
  expect((await applied(api, produce(stream.name, { value }))).results).toMatchObject([{ position: '0/1' }]);
  expect((await applied(api, produce(stream.name, { value }))).failure?.message).toContain('next partition');
  expect(await server.psql(`SELECT count(*) FROM pg_partition_tree('${stream.log}') WHERE isleaf`)).toBe('1\n');
});

test('the transaction that holds consumers back is named, even in another database, and a reading one is not', async () => {
  const stream = await released.stream();
  await stream.produce(numbers(2));
  await stream.moveCursor('billing', 2);
  await stream.attach('billing');
  await sql.run('CREATE DATABASE elsewhere');
  await using reader = await openSql(server.url);
  await using report = await openSql(server.url.replace(/postgres$/, 'elsewhere?application_name=nightly'));
  await reader.run('BEGIN; SELECT 1');
  await report.run('BEGIN; CREATE TABLE totals ()');
  const [{ pid, xid } = {}] = await report.run('SELECT pg_backend_pid() AS pid, pg_current_xact_id()::xid AS xid');
  await stream.produce(numbers(3));
  const holder = `pid ${pid} (nightly), role postgres, database elsewhere, idle in transaction`;
  expect((await transactionsOf(api, stream.name)).open).toMatchObject([
    {
      id: xid,
      holder,
      heldBack: 3,
      startPosition: '0/3',
      stalled: ['billing'],
      topics: [],
      openedAt: expect.any(Number),
    },
  ]);
  await report.run('ROLLBACK');
  await stream.produce(numbers(1), reader);
  await reader.run("PREPARE TRANSACTION 'forgotten'");
  expect((await transactionsOf(api, stream.name)).open).toMatchObject([
    { holder: expect.stringContaining('prepared as "forgotten"'), topics: [stream.name] },
  ]);
  await sql.run("ROLLBACK PREPARED 'forgotten'");
});

test('the command line shows versions, ranks and attempts, carries SQL0066, and redrives with its flag', async () => {
  const start = await builtCli(folder);
  const weir = (...args: string[]) => start(['-c', server.url, ...args]).ended;
  const stream = await released.stream();
  await stream.produce([
    { key: 'k', version: 2, rank: '7', payload: '1' },
    { key: 'k', rank: '8', payload: '2' },
  ]);
  await stream.fail('billing', '1', ['first error', 'second error']);
  const [heads, history, missing, letters, groups] = await Promise.all([
    weir('heads', stream.name),
    weir('key', 'messages', stream.name, 'k'),
    weir('key', 'get', stream.name, 'other', '--json'),
    weir('dlq', 'show', stream.queue('billing')),
    weir('consumers', stream.name),
  ]);
  expect(heads.stdout).toMatch(/SCHEMA VERSION +RANK.*\nk +2 +7 /);
  expect(history.stdout).toMatch(/0\/2 +1 +8 +2\n.*0\/1 \(head\) +2 +7 +1\n/);
  expect([missing.status, missing.notices()]).toMatchObject([
    1,
    [{ error: { code: 'HEAD_NOT_FOUND', brokerCode: 'SQL0066' } }],
  ]);
  expect(letters.stdout).toMatch(/try 1 .*first error\n.*try 2 .*second error/);
  expect(groups.stdout).toContain('Dead letters: 1');
  const redrive = await weir('dlq', 'replay', stream.queue('billing'), '--allow-unsupported-writes', '--yes', '--json');
  expect(redrive.lines().at(-1)).toMatchObject({ sent: 1, skipped: 0, failed: 0 });
});

test('a produce waits for a server that restarts, and stores each message once and in order', async () => {
  await using restarting = await startPostgres();
  const stream = await (async () => {
    await using session = await openSql(restarting.url);
    return await (await Installation.create(session, 'released')).stream();
  })();
  const own = await attachedEngine({ url: restarting.url, readOnly: false, allowUnsupportedWrites: true });
  const values = Array.from({ length: 1500 }, (_, seq) => String(seq));
  const file = join(folder, 'across-restart.jsonl');
  await writeFile(file, values.map((text) => `${JSON.stringify({ value: { text } })}\n`).join(''));
  const plan = await own.call('messages.produce', {
    connection,
    topic: stream.name,
    source: { file: own.grantFile(file, 'read') },
  });
  expect(await appliedAcross(own, plan, () => restarting.restart())).toMatchObject({
    state: 'done',
    counts: { sent: 1500 },
  });
  expect(await restarting.psql(`SELECT payload FROM ${stream.log} ORDER BY id`)).toBe(`${values.join('\n')}\n`);
});

test('a killed produce sends its unconfirmed lines again, and each is stored once', async () => {
  const stream = await released.stream();
  const values = async () =>
    (await sql.run(`SELECT payload::text FROM ${stream.log} ORDER BY id`)).map(({ payload }) => payload!);
  const flags = ['-c', server.url, '--allow-unsupported-writes'];
  expect(await killAndResumeProduce({ home: jobsHome, flags, topic: stream.name, key: 'k', count: 3000, values })).toBe(
    0,
  );
});
