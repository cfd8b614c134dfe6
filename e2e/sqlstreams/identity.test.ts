import { expect, test } from 'vitest';
import { connection } from '../support/engine.ts';
import { newProcess, testHome } from '../support/identity.ts';
import { forwardPort } from '../support/port-forward.ts';
import { Installation, openSql } from '../witnesses/sqlstreams.ts';
import { ownServer } from './support.ts';

const { server, sql } = await ownServer();

test('a cluster is a database of one system, at any address, and for a role that may not ask for its identifier', async () => {
  const home = testHome();
  const otherUrl = Object.assign(new URL(server.url), { pathname: '/other' }).href;
  await sql.run('CREATE DATABASE other');
  await using other = await openSql(otherUrl);
  for (const session of [sql, other]) {
    const stream = await (await Installation.create(session, 'released')).stream({ name: 'orders' });
    await stream.produce([{ payload: '1' }]);
  }
  await sql.run(`REVOKE EXECUTE ON FUNCTION pg_control_system() FROM PUBLIC;
    CREATE ROLE viewer LOGIN IN ROLE pg_read_all_data`);
  const owner = await newProcess(home, { url: server.url });
  await owner.call('findings.mute', { connection, topic: 'orders', code: 'no-consumers' });
  const [row] = await sql.run<{ id: string }>('SELECT system_identifier::text AS id FROM pg_control_system()');
  expect((await owner.call('clusters.get', { connection })).traits).toMatchObject({ 'System identifier': row!.id });

  const mutesAt = async (url: string) => (await newProcess(home, { url })).call('findings.mutes', { connection });
  using forward = await forwardPort(server.url);
  expect(await mutesAt(Object.assign(new URL(forward.url), { username: 'viewer' }).href)).toHaveLength(1);
  expect(await mutesAt(otherUrl)).toEqual([]);
});
