import { once } from 'node:events';
import { mkdirSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:net';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import type { InputOf } from '../../shared/contract/api.ts';
import { toFailure } from '../../shared/model/errors.ts';
import { makeClientCertificate } from '../servers/client-certificate.ts';
import { makeCertificates } from '../servers/credentials.ts';
import { FAR_DOMAIN, farUrl, startSocksProxy } from '../servers/tunnels.ts';
import { applied } from '../support/changes.ts';
import { attachedEngine, connection, read, scratchFolder, valuesOf } from '../support/engine.ts';
import { Installation, openSql } from '../witnesses/sqlstreams.ts';
import { groupsOf, headsOf, lettersOf, ownServer, messageSetOf, transactionsOf } from './support.ts';

const PASSWORD = 'p@ss/wörd';
const folder = scratchFolder();
mkdirSync(join(folder, 'other'));
const [certificates, strangers] = await Promise.all([
  makeCertificates(folder),
  makeCertificates(join(folder, 'other')),
]);
const { caFile } = certificates;
const [own, foreign] = await Promise.all(
  [caFile, strangers.caFile].map((ca) => makeClientCertificate(ca, 'certified', 'phrase')),
);
const { server, sql } = await ownServer({
  tls: certificates,
  rules: [
    'host all either,reader 127.0.0.1/32 scram-sha-256',
    'host all careless 127.0.0.1/32 password',
    'hostssl all secured 127.0.0.1/32 trust',
    'hostnossl all plain 127.0.0.1/32 trust',
    'hostssl all certified 127.0.0.1/32 cert',
  ],
});
for (const role of ['either', 'reader', 'careless', 'secured', 'plain', 'certified'])
  await sql.run(`CREATE ROLE ${role} LOGIN PASSWORD '${PASSWORD}'`);
const home = await Installation.create(sql, 'released');
const stream = await home.stream();
await stream.produce([{ key: 'k', payload: '"hello"' }]);
await stream.fail('billing', '1', ['no']);
await sql.run('GRANT USAGE ON SCHEMA released TO reader; GRANT SELECT ON ALL TABLES IN SCHEMA released TO reader');

const urlOf = (user: string, query = '', password = PASSWORD) =>
  `postgres://${user}${password && `:${encodeURIComponent(password)}`}@127.0.0.1:${server.port}/postgres${query}`;
const api = await attachedEngine({ url: urlOf('reader'), readOnly: false, allowUnsupportedWrites: true });

type Settings = Partial<InputOf<'connections.test'>['profile']>;

/** How signing in went: what the step found, or the code and message of its failure. */
async function signIn(url: string, settings: Settings = {}): Promise<string> {
  const steps = await api.call('connections.test', { profile: { name: 'trial', url, ...settings } });
  const { detail, failure } = steps.find(({ name, outcome }) => outcome === 'failed' || name === 'Sign in')!;
  return failure ? `${failure.code}: ${failure.message}` : detail;
}

test('a password signs in, and a wrong or missing one is named without being shown', async () => {
  expect(await signIn(urlOf('either'))).toContain('as either');
  expect(await signIn(urlOf('either', '', 'mistyped'))).toMatch(
    /^AUTHENTICATION_FAILED: (?!.*mistyped).*password authentication failed/,
  );
  expect(await signIn(urlOf('either', '', ''))).toMatch(/^AUTHENTICATION_FAILED: .*asks for the password/);
  expect(await signIn(urlOf('either').replace(/postgres$/, 'absent'))).toMatch(/^BROKER_REFUSED: .*"absent"/);
});

test.each([
  ['disable', 'either', 'without TLS'],
  ['disable', 'secured', 'AUTHENTICATION_FAILED'],
  ['allow', 'either', 'without TLS'],
  ['allow', 'secured', 'over TLS'],
  ['prefer', 'either', 'over TLS, with the certificate unchecked'],
  ['prefer', 'plain', 'without TLS'],
  ['require', 'either', 'over TLS, with the certificate unchecked'],
  ['require', 'plain', 'AUTHENTICATION_FAILED'],
  ['verify-ca', 'either', 'TLS_FAILED'],
  ['verify-full', 'either', 'TLS_FAILED'],
])('sslmode=%s, for a role that the server takes %s, and no CA file: %s', async (mode, role, outcome) => {
  expect(await signIn(urlOf(role, `?sslmode=${mode}`))).toContain(outcome);
});

test('a private CA is trusted, and only verify-full checks the name, at the far end of a tunnel too', async () => {
  await using proxy = await startSocksProxy();
  const far = { tls: { caFile }, tunnel: { kind: 'socks5' as const, host: proxy.host, port: proxy.port } };
  expect(await signIn(urlOf('either', '?sslmode=verify-full'), { tls: { caFile } })).toMatch(/over TLS\.$/);
  expect(await signIn(urlOf('either', '?sslmode=require'), { tls: { caFile: strangers.caFile } })).toContain(
    'TLS_FAILED',
  );
  expect(await signIn(farUrl(urlOf('either', '?sslmode=verify-ca'), 'db'), far)).toContain('host name unchecked');
  for (const query of ['?sslmode=verify-full', ''])
    expect(await signIn(farUrl(urlOf('either', query), 'db'), far)).toContain('TLS_FAILED');
  expect(new Set(proxy.destinations)).toEqual(new Set([`db.${FAR_DOMAIN}:${server.port}`]));
});

test("mutual TLS takes the role's own certificate, and neither none nor a stranger's", async () => {
  const showing = ({ certFile, keyFile }: { certFile?: string; keyFile?: string }) =>
    signIn(urlOf('certified', '', ''), { tls: { caFile, certFile, keyFile } });
  expect(await showing(own!)).toContain('as certified, over TLS.');
  writeFileSync(join(folder, 'phrase'), 'phrase');
  const keyStore = {
    keyFile: own!.pkcs12File,
    keyStorePassword: { kind: 'file', path: join(folder, 'phrase') },
  } as const;
  expect(await signIn(urlOf('certified', '', ''), { tls: { caFile, ...keyStore } })).toContain('as certified');
  expect(await showing({})).toMatch(/^AUTHENTICATION_FAILED: .*client certificate/);
  // The server's alert races with its closing of the socket.
  expect(await showing(foreign!)).toMatch(/^(TLS_FAILED|CONNECTION_LOST|CONNECT_FAILED)/);
});

test.each([
  ['N', 'TLS_FAILED: .*does not offer TLS'],
  ['HTTP/1.1 400 Bad Request\r\n\r\n', 'WRONG_PROTOCOL'],
])('a server that answers %j to the request for TLS is not signed in to', async (answer, outcome) => {
  await using other = createServer((socket) => socket.on('error', Boolean).once('data', () => socket.end(answer)));
  await once(other.listen(0, '127.0.0.1'), 'listening');
  expect(await signIn(`postgres://u@127.0.0.1:${(other.address() as AddressInfo).port}/db?sslmode=require`)).toMatch(
    new RegExp(outcome),
  );
});

test.each([
  ['either', 'require', 'require', 'as either, over TLS'],
  ['either', 'prefer', 'prefer', 'as either, over TLS'],
  ['either', 'disable', 'prefer', 'as either, without TLS'],
  ['either', 'disable', 'require', 'is reached without TLS'],
  ['secured', 'require', 'require', 'does not sign this user in with SCRAM-SHA-256-PLUS'],
  ['careless', 'require', 'prefer', 'as careless, over TLS'],
  ['careless', 'require', 'require', 'does not sign this user in with SCRAM-SHA-256-PLUS'],
])('%s with sslmode=%s and channel_binding=%s: %s', async (role, mode, binding, outcome) => {
  expect(await signIn(urlOf(role, `?sslmode=${mode}&channel_binding=${binding}`))).toContain(outcome);
});

test('a server that cannot bind the channel is not sent the password', async () => {
  const outcome = await signIn(urlOf('careless', '?sslmode=require&channel_binding=require', 'mistyped'));
  expect(outcome).toMatch(/^AUTHENTICATION_FAILED: The URL requires channel binding/);
});

test("the URL's options reach the server, which names one that it does not know", async () => {
  const withOption = (option: string) => urlOf('postgres', `?options=${encodeURIComponent(`-c ${option}`)}`, '');
  await api.call('connections.attach', { profile: { name: 'as-either', url: withOption('role=either') } });
  await expect(read(api, stream.name, { connection: 'as-either' })).rejects.toThrow(
    'lacks USAGE on the schema released',
  );
  expect(await signIn(withOption('colour=red'))).toMatch(/^BROKER_REFUSED: .*"colour"/);
});

test.each(['?sslmode=sometimes', '?channel_binding=yes', '?options=%00', '?sslrootcert=ca.pem', '%zz'])(
  'a URL that ends in %s is refused',
  async (ending) => {
    const attaching = api.call('connections.attach', { profile: { name: 'bad', url: urlOf('either', ending, '') } });
    await expect(attaching).rejects.toMatchObject({ code: 'INVALID_INPUT' });
  },
);

test('a role with SELECT only can see everything, and each write names the privilege that it lacks', async () => {
  const topic = stream.name;
  expect(valuesOf(await read(api, topic, { criteria: { contains: 'hell' } }))).toEqual(['"hello"']);
  expect(
    [await headsOf(api, topic), await groupsOf(api, topic), await lettersOf(api, stream.queue('billing'))].map(
      ({ length }) => length,
    ),
  ).toEqual([1, 1, 1]);
  await using writer = await openSql(server.url);
  await writer.run('BEGIN; CREATE TABLE scratch ()');
  const { open, hidden } = await transactionsOf(api, topic);
  expect(open).toMatchObject([
    { holder: expect.stringMatching(/^pid \d+, role postgres, database postgres$/), openedAt: null },
  ]);
  expect(hidden.join()).toContain('lacks pg_read_all_stats');

  const produced = await applied(
    api,
    api.call('messages.produce', { connection, topic, source: { message: { value: { text: '1' } } } }),
  );
  expect(produced.failure).toMatchObject({
    code: 'NOT_ALLOWED',
    message: expect.stringMatching(/"reader" lacks INSERT.* on the table \w+_1/),
  });
  const redriven = await applied(
    api,
    api.call('letters.replay', { setId: await messageSetOf(api, stream.queue('billing')) }),
  );
  expect(redriven.failure).toMatchObject({
    code: 'NOT_ALLOWED',
    message: 'The role "reader" lacks UPDATE on the table exception_queue_1.',
  });
});

test('a table or a schema that may not be read is named, and the rest still works', async () => {
  const hidden = await (await Installation.create(sql, 'released', 'hidden')).stream();
  await expect(read(api, hidden.name)).rejects.toThrow('lacks USAGE on the schema hidden');
  const partial = await home.stream();
  await sql.run(`GRANT SELECT ON ${partial.log} TO reader`);
  expect(await read(api, partial.name)).toEqual([]);
  await expect(headsOf(api, partial.name)).rejects.toThrow('lacks SELECT on the table compaction_head_2');
  const { hint } = await headsOf(api, partial.name).then(() => expect.unreachable(), toFailure);
  await sql.run(/GRANT [^;]*/.exec(hint!)![0]);
  expect(await headsOf(api, partial.name)).toEqual([]);
  const granted = await sql.run(`SELECT has_table_privilege('reader', 'released.exception_queue_2', 'SELECT') AS may`);
  expect(granted).toEqual([{ may: 't' }]);
});
