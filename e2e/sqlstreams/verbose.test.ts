import { expect, test } from 'vitest';
import { entryWith, MARKER, useMarkedMessages, verboseCli } from '../support/markers.ts';
import { Installation } from '../witnesses/sqlstreams.ts';
import { ownServer } from './support.ts';

const { server, sql } = await ownServer();

test("--verbose shows PostgreSQL's sign-in and statements, and no password or content", async () => {
  const stream = await (await Installation.create(sql, 'released')).stream();
  const weir = await verboseCli(['-c', server.url.replace('@', `:${MARKER}@`), '--allow-unsupported-writes']);
  const log = await useMarkedMessages(weir, stream.name);
  expect(log).toContainEqual(entryWith({ message: 'Signed in', method: 'password' }));
  expect(log).toContainEqual(entryWith({ area: 'sqlstreams', request: 'SELECT', ms: expect.any(Number) }));
});
