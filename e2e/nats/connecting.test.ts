import { mkdtempSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { createAccount, createOperator, createUser } from '@nats-io/nkeys';
import type { KeyPair } from '@nats-io/nkeys';
import { afterAll, expect, test } from 'vitest';
import { createEngine } from '../../electron/engine/api/engine.ts';
import type { InputOf } from '../../shared/contract/api.ts';
import { makeCertificates } from '../servers/credentials.ts';
import { startNats } from '../servers/nats.ts';
import { startSshServer } from '../servers/openssh.ts';
import { farUrl, startSocksProxy } from '../servers/tunnels.ts';
import { applied } from '../support/changes.ts';
import { read, scratchFolder, valuesOf } from '../support/engine.ts';
import { freshName, startNatsWitness } from '../witnesses/nats.ts';
import { sequenced } from './support.ts';

type Profile = Omit<InputOf<'connections.test'>['profile'], 'name'>;

const folder = scratchFolder();
const engine = createEngine({ home: folder });
afterAll(() => engine.close());
const api = engine.client();
const certificates = await makeCertificates(mkdtempSync(join(folder, 'trusted-')));
const { caFile, certificateFile: certFile, keyFile } = certificates;

function secret(text: string): { kind: 'file'; path: string } {
  const path = join(folder, freshName());
  writeFileSync(path, text);
  return { kind: 'file', path };
}

const seedOf = (pair: KeyPair) => Buffer.from(pair.getSeed()).toString();
const password = (username: string, text = 'secret') =>
  ({ kind: 'password', username, password: secret(text) }) as const;

/** `passed`, or the code of the first step that did not. */
async function outcome(profile: Profile): Promise<string> {
  const steps = await api.call('connections.test', { profile: { name: 'tried', ...profile } });
  expect(JSON.stringify(steps)).not.toMatch(/wrong-secret|SU[A-Z2-7]{56}/);
  return steps.find((step) => step.outcome !== 'passed')?.failure?.code ?? 'passed';
}

test('a password works from a file and from the URL, an NKey from its seed, and wrong ones are refused', async () => {
  const user = createUser();
  const users = [{ user: 'ann', password: 'secret' }, { nkey: user.getPublicKey() }];
  await using server = await startNats({ authorization: { users } });
  const { url, address } = server;
  expect(await outcome({ url, login: password('ann') })).toBe('passed');
  expect(await outcome({ url: `nats://ann:secret@${address}` })).toBe('passed');
  expect(await outcome({ url, login: { kind: 'nkey', seed: secret(`${seedOf(user)}\r\n`) } })).toBe('passed');
  expect(await outcome({ url })).toBe('AUTHENTICATION_FAILED');
  expect(await outcome({ url, login: password('ann', 'wrong-secret') })).toBe('AUTHENTICATION_FAILED');
  expect(await outcome({ url, login: { kind: 'nkey', seed: secret(seedOf(createUser())) } })).toBe(
    'AUTHENTICATION_FAILED',
  );
  expect(await outcome({ url, login: { kind: 'nkey', seed: secret('wrong-secret') } })).toBe('SECRET_UNAVAILABLE');
});

test('a token works, and is never sent in the clear to a server that should have TLS', async () => {
  await using server = await startNats({ authorization: { token: 'secret' } });
  const { url, address } = server;
  expect(await outcome({ url, token: secret('secret') })).toBe('passed');
  expect(await outcome({ url: `nats://secret@${address}` })).toBe('passed');
  expect(await outcome({ url, token: secret('wrong-secret') })).toBe('AUTHENTICATION_FAILED');
  expect(await outcome({ url: `tls://${address}`, token: secret('secret') })).toBe('WRONG_PROTOCOL');
});

function jwt(issuer: KeyPair, subject: KeyPair, type: string, claims: object = {}): string {
  const body = {
    iat: 1,
    iss: issuer.getPublicKey(),
    sub: subject.getPublicKey(),
    nats: { type, version: 2, ...claims },
  };
  const parts = [{ typ: 'JWT', alg: 'ed25519-nkey' }, body].map((part) => Buffer.from(JSON.stringify(part)));
  const signed = parts.map((part) => part.toString('base64url')).join('.');
  return `${signed}.${Buffer.from(issuer.sign(Buffer.from(signed))).toString('base64url')}`;
}

test("a credentials file signs in to an operator's account, whatever its line ends", async () => {
  const [operator, system, account, user] = [createOperator(), createAccount(), createAccount(), createUser()];
  const unlimited = { subs: -1, data: -1, payload: -1 };
  const limits = { ...unlimited, conn: -1, imports: -1, exports: -1, wildcards: true };
  await using server = await startNats({
    operator: jwt(operator, operator, 'operator'),
    system_account: system.getPublicKey(),
    resolver: 'MEMORY',
    resolver_preload: {
      [system.getPublicKey()]: jwt(operator, system, 'account', { limits }),
      [account.getPublicKey()]: jwt(operator, account, 'account', {
        limits: { ...limits, disk_storage: -1, streams: -1 },
      }),
    },
  });
  const section = (title: string, text: string) => [`-----BEGIN ${title}-----`, text, `------END ${title}------`, ''];
  const creds = (pair: KeyPair, end: string) => {
    const lines = [
      ...section('NATS USER JWT', jwt(account, user, 'user', unlimited)),
      ...section('USER NKEY SEED', seedOf(pair)),
    ];
    return { url: server.url, login: { kind: 'creds', contents: secret(lines.join(end)) } } as const;
  };
  for (const end of ['\n', '\r\n', '\r', ' \n\n']) expect(await outcome(creds(user, end))).toBe('passed');
  expect(await outcome(creds(createUser(), '\n'))).toBe('AUTHENTICATION_FAILED');
  const seedAlone = { kind: 'creds', contents: secret(seedOf(user)) } as const;
  expect(await outcome({ url: server.url, login: seedAlone })).toBe('SECRET_UNAVAILABLE');
});

test.each([false, true])('TLS needs the private authority, with handshake_first %s', async (handshake_first) => {
  await using server = await startNats({
    tls: { cert_file: certFile, key_file: keyFile, handshake_first, timeout: 30 },
  });
  const url = `tls://${server.address}`;
  const tried = await Promise.all([outcome({ url, tls: { caFile } }), outcome({ url })]);
  expect(tried).toEqual(['passed', 'TLS_FAILED']);
});

test('mutual TLS needs a certificate from the authority', async () => {
  const tls = { cert_file: certFile, key_file: keyFile, ca_file: caFile, verify: true, timeout: 30 };
  await using server = await startNats({ tls });
  const { url } = server;
  expect(await outcome({ url, tls: { caFile, certFile, keyFile } })).toBe('passed');
  expect(await outcome({ url, tls: { caFile } })).toBe('TLS_FAILED');
});

test('a tunnel carries the connection, and TLS begins inside it', async () => {
  await using server = await startNats({ tls: { cert_file: certFile, key_file: keyFile, timeout: 30 } });
  await using proxy = await startSocksProxy();
  const tunnel = { kind: 'socks5', host: proxy.host, port: proxy.port } as const;
  const url = farUrl(server.url, 'nats');
  expect(await outcome({ url, tunnel, tls: { caFile, skipHostnameCheck: true } })).toBe('passed');
  expect(new Set(proxy.destinations)).toEqual(new Set([new URL(url).host]));
});

test.each([false, true])('SSH carries the connection, with handshake_first %s', async (handshake_first) => {
  await using server = await startNats({
    tls: { cert_file: certFile, key_file: keyFile, handshake_first, timeout: 30 },
  });
  await using ssh = await startSshServer({ password: 'secret' });
  const { host, port } = ssh;
  const knownHostsFile = secret(`[${host}]:${port} ${ssh.hostKeys[0]}`).path;
  const tunnel = { kind: 'ssh', host, port, username: 'operator', password: secret('secret'), knownHostsFile } as const;
  const url = farUrl(`tls://${server.address}`, 'nats');
  expect(await outcome({ url, tunnel, tls: { caFile, skipHostnameCheck: true } })).toBe('passed');
  expect(new Set(ssh.destinations)).toEqual(new Set([new URL(url).host]));
});

test('a user with read-only permissions can look at all that they allow, and is told which one is lacking', async () => {
  const looking = ['$JS.API.STREAM.NAMES', '$JS.API.STREAM.INFO.*'];
  const user = (name: string, publish: string[], subscribe = ['_INBOX.>']) => {
    return { user: name, password: 'secret', permissions: { publish, subscribe } };
  };
  const users = [
    { user: 'admin', password: 'secret' },
    user('reader', [...looking, '$JS.API.STREAM.MSG.GET.*', '$JS.API.CONSUMER.LIST.*', '$JS.API.CONSUMER.INFO.>']),
    user('direct', [...looking, '$JS.API.DIRECT.GET.>']),
    user('deaf', looking, ['other']),
  ];
  await using server = await startNats({ authorization: { users } });
  await using witness = await startNatsWitness(server.url, { user: 'admin', pass: 'secret' });
  const [topic, indirect] = [await witness.createStream({ allow_direct: true }), await witness.createStream()];
  await witness.addConsumer(topic, 'billing');
  await witness.publish([...sequenced(topic, 3), ...sequenced(indirect, 1)]);
  const before = await witness.inventory();
  for (const name of ['reader', 'direct', 'deaf']) {
    await api.call('connections.attach', {
      profile: { name, url: server.url, login: password(name), readOnly: false },
    });
  }
  const lacks = (subject: string) => ({ code: 'NOT_ALLOWED', message: expect.stringContaining(subject) });
  const consumers = async (connection: string) =>
    (await Array.fromAsync(api.stream('consumers.list', { connection, topic }))).flatMap((each) => each.subscriptions);

  for (const connection of ['reader', 'direct']) {
    expect(valuesOf(await read(api, topic, { connection }))).toEqual(['v1', 'v2', 'v3']);
    expect((await api.call('key.get', { connection, topic, key: `${topic}.odd` })).value).toEqual({ text: 'v3' });
  }
  expect(await consumers('reader')).toMatchObject([{ backlog: 3 }]);
  await expect(consumers('direct')).rejects.toMatchObject(lacks(`$JS.API.CONSUMER.LIST.${topic}`));
  await expect(read(api, indirect, { connection: 'direct' })).rejects.toMatchObject(lacks(`MSG.GET.${indirect}`));
  await expect(read(api, topic, { connection: 'deaf' })).rejects.toMatchObject(lacks('subscribe to _INBOX.>'));

  const input = { connection: 'reader', topic, subscription: 'billing' };
  const message = { subject: `${topic}.a`, value: { text: 'a' } };
  for (const [plan, subject] of [
    [await api.call('messages.produce', { ...input, source: { message } }), `publish to ${topic}.a`],
    [await api.call('consumers.reset', { ...input, to: 'latest' }), `$JS.API.CONSUMER.RESET.${topic}.billing`],
    [await api.call('request.send', { ...input, subject: 'price.get' }), 'publish to price.get'],
  ] as const) {
    expect((await applied(api, plan)).failure).toMatchObject(lacks(subject));
  }
  expect(await witness.inventory()).toEqual(before);
});

test('a server without JetStream says so', async () => {
  await using server = await startNats({ jetstream: false });
  const steps = await api.call('connections.test', { profile: { name: 'core', url: server.url } });
  expect(steps.at(-1)).toMatchObject({
    outcome: 'warning',
    failure: { message: expect.stringContaining('JetStream') },
  });
});
