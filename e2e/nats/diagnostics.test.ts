import { mkdtempSync, readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, expect, onTestFinished, test } from 'vitest';
import { createEngine } from '../../electron/engine/api/engine.ts';
import { LogFile, logPaths } from '../../electron/log/log-file.ts';
import { startLog } from '../../electron/log/start.ts';
import type { SupportBundle } from '../../shared/model/support-bundle.ts';
import { makeCertificates } from '../servers/credentials.ts';
import { startNats } from '../servers/nats.ts';
import { applied } from '../support/changes.ts';
import { builtCli } from '../support/cli.ts';
import { connection, read, scratchFolder } from '../support/engine.ts';
import { entryWith, MARKER, useMarkedMessages, verboseCli } from '../support/markers.ts';
import { leaked } from '../support/secrets.ts';
import { startNatsWitness } from '../witnesses/nats.ts';

const folder = scratchFolder();
const newHome = (): string => mkdtempSync(join(folder, 'home-'));
const [user, password] = [`${MARKER}-user`, `${MARKER}-password`];
const server = await startNats({ authorization: { users: [{ user, password }] } });
const witness = await startNatsWitness(server.url, { user, pass: password });
afterAll(async () => {
  await witness[Symbol.asyncDispose]();
  await server[Symbol.asyncDispose]();
});
const url = `nats://${user}:${password}@${server.address}`;

test('--verbose shows connecting and operations, and no credentials, subject or content', async () => {
  const weir = await verboseCli(['-c', url], newHome());
  const stream = await witness.createStream();
  const own = { key: { text: `${stream}.${MARKER}` }, headers: [[MARKER, { text: MARKER }]] };
  const log = await useMarkedMessages(weir, stream, own);
  expect(log).toContainEqual(entryWith({ message: 'Connected', address: server.address }));
  expect(log).toContainEqual(entryWith({ area: 'nats', method: 'password' }));
  expect(log).toContainEqual(entryWith({ area: 'nats', request: 'STREAM.INFO', ms: expect.any(Number) }));
  expect(log).toContainEqual(entryWith({ operation: 'messages.read', outcome: 'done' }));
  const [unanswered, refused] = await Promise.all([
    weir(['request', `${MARKER}.service`, MARKER, '--yes']),
    weir(['topics', '-c', url.replace('-password', '-wrong')]),
  ]);
  expect(unanswered.stdout + unanswered.stderr).toContain('NO_RESPONDERS');
  expect(refused.log).toContainEqual(entryWith({ outcome: 'AUTHENTICATION_FAILED' }));
});

test('--verbose does not name the subject of a request to a server without JetStream', async () => {
  await using core = await startNats({ jetstream: false });
  const weir = await verboseCli(['-c', core.url], newHome());
  expect((await weir(['request', MARKER])).lines()).toMatchObject([{ type: 'plan', topic: MARKER }]);
});

test('--verbose tells why TLS fails, and which TLS was agreed once it works', async () => {
  const { caFile, certificateFile, keyFile } = await makeCertificates(newHome());
  await using secured = await startNats({ tls: { cert_file: certificateFile, key_file: keyFile } });
  const weir = await verboseCli(['-c', `tls://${secured.address}`], newHome());
  const [untrusted, trusted] = await Promise.all([weir(['topics']), weir(['topics', '--ca-file', caFile])]);
  const cause = entryWith({ code: expect.stringMatching(/CERT|SIGNATURE/) });
  expect(untrusted.log).toContainEqual(entryWith({ area: 'net', error: entryWith({ code: 'TLS_FAILED', cause }) }));
  expect(trusted.log).toContainEqual(entryWith({ version: 'TLSv1.3', outcome: 'verified' }));
});

test('--verbose leaves stdout as it is, and without it nothing is logged', async () => {
  const start = await builtCli(newHome());
  const stream = await witness.createStream();
  await witness.publish([{ subject: `${stream}.a`, value: 'one' }]);
  const run = (...flags: string[]) => start(['-c', url, 'read', stream, '--csv', ...flags]).ended;
  const [quiet, verbose] = await Promise.all([run(), run('--verbose')]);
  expect(verbose.stdout).toContain('one');
  expect(verbose.stdout).toBe(quiet.stdout);
  expect(verbose.stderr).toMatch(/^\S+Z debug +net: Connected address=127\.0\.0\.1:\d+ ip=127\.0\.0\.1 ms=\d+$/m);
  expect(quiet.stderr).not.toMatch(/debug|info/);
});

test('the log file and the support bundle tell what happened, and hold no secret or content', async () => {
  const home = newHome();
  const file = new LogFile(home);
  // Every level, although the app leaves `debug` out.
  onTestFinished(startLog('debug', (entry) => file.write(entry)));
  const engine = createEngine({ home });
  onTestFinished(() => engine.close());
  const api = engine.client();
  const login = {
    kind: 'password',
    username: user,
    password: { kind: 'command', command: `echo ${password}` },
  } as const;
  await api.call('connections.save', { profile: { name: connection, url: server.url, login, readOnly: false } });
  await api.call('connections.save', {
    profile: {
      name: 'far',
      url: 'kafka://far.invalid:9092',
      token: { kind: 'env', name: MARKER },
      schemaRegistry: { url: `https://far.invalid/${MARKER}?key=${MARKER}`, username: MARKER },
      tls: { keyFile: `/${MARKER}.pem` },
      tunnel: { kind: 'ssh', host: 'bastion.invalid', port: 22, username: MARKER },
    },
  });
  const topic = await witness.createStream();
  const produce = (key: string) => {
    const message = { key: { text: key }, value: { text: MARKER }, headers: [[MARKER, { text: MARKER }]] as never };
    return applied(api, api.call('messages.produce', { connection, topic, source: { message } }));
  };
  await produce(`${topic}.${MARKER}`);
  const request = api.call('request.send', { connection, subject: `${MARKER}.service`, value: { text: MARKER } });
  await Array.fromAsync(api.stream('plan.apply', { planId: (await request).id }));
  await expect(read(api, topic, { criteria: { where: `${MARKER} == 1` } })).rejects.toThrow(MARKER);
  expect(JSON.stringify(await api.call('jobs.list', { limit: 10 }))).toContain(MARKER);
  const logged = readFileSync(logPaths(home).current, 'utf8');
  expect(leaked([MARKER], logged), logged).toEqual([]);
  const foreign = { at: new Date().toISOString(), level: 'info', area: 'a', message: 'Other', pid: 1, key: MARKER };
  writeFileSync(logPaths(home).current, `${MARKER}\n${JSON.stringify(foreign)}\n`, { flag: 'a' });

  const start = await builtCli(home);
  const path = join(home, 'bundle.json');
  expect((await start(['support-bundle', path, '--json']).ended).lines()).toEqual([{ file: path }]);
  const text = readFileSync(path, 'utf8');
  expect(leaked([MARKER], text), text).toEqual([]);
  expect(statSync(path).mode & 0o777).toBe(0o600);
  expect(JSON.parse(text)).toMatchObject({
    versions: { weir: expect.any(String), node: process.versions.node },
    store: { state: 'sound', rowsByTable: { connections: 2, jobs: 2 } },
    settings: { theme: 'system' },
    connections: [
      { name: 'far', registryAddress: 'https://far.invalid', tunnel: { kind: 'ssh', host: 'bastion.invalid' } },
      { name: connection, address: server.url, signIn: 'password', secretSources: { password: 'command' } },
    ],
    jobs: [{ action: 'request.send' }, { action: 'messages.produce', state: 'done' }],
    log: {
      unreadableLines: 1,
      lines: expect.arrayContaining([entryWith({ operation: 'messages.read', outcome: 'INVALID_INPUT' })]),
    },
  });

  const again = await start(['support-bundle', path, '--json']).ended;
  expect([again.status, again.notices()]).toMatchObject([2, [{ error: { code: 'ALREADY_EXISTS' } }]]);
  expect(readFileSync(path, 'utf8')).toBe(text);
});

test('a support bundle reports a store that is damaged or absent, and leaves it as it is', async () => {
  const [damaged, empty] = [newHome(), newHome()];
  writeFileSync(join(damaged, 'weir.db'), `${MARKER} `.repeat(200));
  const bundleOf = async (home: string): Promise<SupportBundle> =>
    JSON.parse((await (await builtCli(home))(['support-bundle', '-']).ended).stdout) as SupportBundle;
  expect(await bundleOf(damaged)).toMatchObject({
    store: { state: 'damaged', bytesByFile: { 'weir.db': 1400 } },
    connections: { leftOut: 'The store is damaged.' },
  });
  expect(await bundleOf(empty)).toMatchObject({ store: { state: 'absent' }, connections: [], log: { lines: [] } });
  expect([damaged, empty].map((home) => readdirSync(home))).toEqual([['weir.db'], []]);
});
