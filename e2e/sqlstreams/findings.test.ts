import { afterAll, expect, test } from 'vitest';
import { startPostgres } from '../servers/postgres.ts';
import { expectLoss, listConsumers } from '../support/consumers.ts';
import { attachedEngine } from '../support/engine.ts';
import { diagnosis, watcherOf } from '../support/findings.ts';
import { Installation, openSql } from '../witnesses/sqlstreams.ts';

const server = await startPostgres();
const sql = await openSql(server.url);
const [home, api] = await Promise.all([Installation.create(sql, 'released'), attachedEngine({ url: server.url })]);
afterAll(async () => {
  await sql[Symbol.asyncDispose]();
  await server[Symbol.asyncDispose]();
});

async function behind(name: string, count: number) {
  const stream = await home.stream({ name });
  await stream.group('billing');
  await stream.produce(Array.from({ length: count }, (_, seq) => ({ payload: String(seq) })));
  return { stream, watcher: watcherOf(api, stream.name, { read: true }) };
}

test('a group without a running consumer is found, then one that stands still, and neither once it has caught up', async () => {
  const { stream, watcher } = await behind('idle', 5);
  await watcher.sees('no-consumers');
  await stream.attach('billing');
  await stream.moveCursor('billing', 2);
  expect(await watcher.sees('consumer-stalled')).toMatchObject({ position: '0/3' });
  await stream.consume('billing', 3);
  expect(await diagnosis(api, { topic: stream.name })).toMatchObject({ findings: [], unchecked: [] });
});

test("a group's dead rows are counted, for its stream and for the whole connection", async () => {
  const { stream, watcher } = await behind('failing', 50);
  await stream.consume('billing', 50);
  for (const id of ['2', '40']) await stream.fail('billing', id, ['No.']);
  const expected = { topic: stream.queue('billing'), message: expect.stringMatching(/^2 dead letters/) };
  expect(await watcher.sees('dead-letters')).toMatchObject(expected);
  expect((await diagnosis(api, { forMs: 0 })).findings).toContainEqual(expect.objectContaining(expected));
  await sql.run(`DELETE FROM ${stream.table(stream.names.failures)}`);
  await watcher.seesClear('dead-letters');
});

test('an open transaction that has written to a stream is found until it ends', async () => {
  const { stream, watcher } = await behind('held', 1);
  const idle = await behind('idle', 1);
  await using other = await openSql(server.url);
  await other.run('BEGIN');
  await stream.produce([{ payload: '1' }], other);
  await stream.produce([{ payload: '2' }]);
  await watcher.sees('held-by-transaction');
  await idle.watcher.seesClear('held-by-transaction');
  await other.run('ROLLBACK');
  await watcher.seesClear('held-by-transaction');
});

test('where retention does not wait for groups, old messages are found, and then their loss', async () => {
  const { stream, watcher } = await behind('dropping', 5);
  const settings = 'SET retention_ttl_ns = 3600e9, allow_drop_past_committed = true';
  await sql.run(`UPDATE ${home.quoted}.${stream.names.streams} ${settings} WHERE name = 'dropping'`);
  await sql.run(`UPDATE ${stream.log} SET created_at = now() - interval '50 minutes' WHERE id <= 3`);
  await stream.moveCursor('billing', 1);
  await watcher.sees('retention-will-drop');
  await sql.run(`DELETE FROM ${stream.log} WHERE id <= 3`);
  await watcher.seesClear('retention-will-drop');
  expect((await watcher.sees('position-expired')).message).toContain('dropped 2 offsets');
  await expectLoss(api, stream.name, 'billing', { backlog: 4, lost: 2, unit: 'offsets' });
  await stream.consume('billing', 2);
  await watcher.seesClear('position-expired');
  await sql.run(`DELETE FROM ${stream.log}`);
  expect((await listConsumers(api, stream.name)).subscriptions).toMatchObject([{ caughtUp: true }]);
  await stream.produce([{ payload: '5' }]);
  await sql.run(`DELETE FROM ${stream.log}`);
  await expectLoss(api, stream.name, 'billing', { backlog: 0, lost: 1, unit: 'offsets' });
});
