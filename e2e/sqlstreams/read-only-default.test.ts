import { expect, test } from 'vitest';
import { applied } from '../support/changes.ts';
import { attachedEngine, connection } from '../support/engine.ts';
import { Installation } from '../witnesses/sqlstreams.ts';
import { ownServer } from './support.ts';

const { server, sql } = await ownServer();
const stream = await (await Installation.create(sql, 'released')).stream();
await sql.run('ALTER ROLE CURRENT_USER SET default_transaction_read_only = on');
const api = await attachedEngine({ url: server.url, readOnly: false, allowUnsupportedWrites: true });

test('a role whose transactions are read-only by default can write once the plan is confirmed', async () => {
  const source = { message: { value: { text: '1' } } };
  const { counts } = await applied(api, api.call('messages.produce', { connection, topic: stream.name, source }));
  expect(counts).toEqual({ sent: 1 });
  expect(await server.psql('SHOW transaction_read_only')).toMatch(/^on/);
});
