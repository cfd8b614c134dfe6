import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { afterAll, describe, expect, test, vi } from 'vitest';
import { Cluster } from '../../electron/brokers/kafka/client/cluster.ts';
import { saslOf } from '../../electron/brokers/kafka/client/sasl.ts';
import { parseBootstrapUrl } from '../../electron/brokers/kafka/client/url.ts';
import { brokerFor } from '../../electron/brokers/registry.ts';
import { createDialer } from '../../electron/net/dialer.ts';
import type { Dialer } from '../../electron/net/dialer.ts';
import type { InputOf } from '../../shared/contract/api.ts';
import { MECHANISMS, profileSchema } from '../../shared/model/connection.ts';
import { toFailure } from '../../shared/model/errors.ts';
import { makeClientCertificate } from '../servers/client-certificate.ts';
import { startIssuer } from '../servers/issuer.ts';
import { startRegistry } from '../servers/kafka-registry.ts';
import { KAFKA_PASSWORD, KAFKA_SESSION_MS, startSecuredKafka, unsignedToken } from '../servers/kafka-secured.ts';
import { FAR_DOMAIN, farUrl, sshKeyPair, startSocksProxy, startSshServer } from '../servers/tunnels.ts';
import { applied } from '../support/changes.ts';
import { builtCli } from '../support/cli.ts';
import { connection, read, scratchFolder, valuesOf } from '../support/engine.ts';
import { fenceHeldSend, HELD_SEND_VALUES } from '../support/held-send.ts';
import { everythingIn, leaked } from '../support/secrets.ts';
import { first, kafkaEngine, kafkaWitness } from './support.ts';

type Profile = Omit<InputOf<'connections.attach'>['profile'], 'name'>;

const SECRETS = {
  password: KAFKA_PASSWORD,
  clientSecret: 'client secret+/%',
  keyPassphrase: 'key-passphrase',
  registryPassword: 'registry-password',
  sshPassphrase: 'ssh-passphrase',
  tunnelPassword: 'tunnel-password',
};
const held = { kind: 'held' } as const;
const folder = scratchFolder();
const server = await startSecuredKafka(folder);
afterAll(() => server.stop());
const { urls, caFile } = server;
const viewerFiles = await makeClientCertificate(caFile, 'viewer', SECRETS.keyPassphrase);
const issuer = await startIssuer({ secret: SECRETS.clientSecret, sign: unsignedToken, basic: true });
const registry = await startRegistry({ username: 'viewer', password: SECRETS.registryPassword });
const sshKey = sshKeyPair(SECRETS.sshPassphrase);
const ssh = await startSshServer({ publicKey: sshKey.public });
const socks = await startSocksProxy(SECRETS.tunnelPassword);
afterAll(() => Promise.all([issuer, registry, ssh, socks].map((one) => one[Symbol.asyncDispose]())));

function saved(name: string, text: string): string {
  writeFileSync(join(folder, name), text);
  return join(folder, name);
}

const tls = { caFile };
const api = await kafkaEngine({ url: urls.tls, tls });
const [topic, text] = ['open', 'x'.repeat(600_000)];
const message = (value: string) => ({ message: { value: { text: value } } });
for (const name of [topic, 'closed']) await applied(api, api.call('topic.create', { connection, topic: name }));
await applied(api, api.call('messages.produce', { connection, topic, source: message(text) }));

const user = (username: string, mechanism: (typeof MECHANISMS)[number] = 'plain') =>
  ({ kind: 'password', username, password: held, mechanism }) as const;
const oauth2 = { kind: 'oauth2', issuerUrl: issuer.url, clientId: 'viewer', clientSecret: held } as const;
const sshFiles = {
  keyFile: saved('id_ed25519', sshKey.private),
  knownHostsFile: saved('known_hosts', `[${ssh.host}]:${ssh.port} ${ssh.hostKeys[0]}`),
};

let attached = 0;
async function attach(profile: Profile, secrets: Record<string, string> = SECRETS) {
  return (await api.call('connections.attach', { profile: { name: `c${attached++}`, ...profile }, secrets })).name;
}

async function valuesThrough(profile: Profile, secrets?: Record<string, string>) {
  return valuesOf(await read(api, topic, { connection: await attach(profile, secrets) }));
}

async function failureOf(profile: Profile, secrets: Record<string, string> = SECRETS) {
  const steps = await api.call('connections.test', { profile: { name: 'tried', ...profile }, secrets });
  return steps.find((step) => step.failure)?.failure;
}

const failure = (code: string, words: string) => ({ code, message: expect.stringContaining(words) });

describe('TLS', () => {
  test('what was written over it is read back', async () => {
    expect(valuesOf(await read(api, topic))).toEqual([text]);
  });

  test('an unknown authority, and a URL without TLS, each fail with their cause', async () => {
    expect(await failureOf({ url: urls.tls })).toMatchObject({ code: 'TLS_FAILED' });
    expect(await failureOf({ url: urls.tls.replace('+ssl', '') })).toMatchObject({
      hint: expect.stringContaining('kafka+ssl://'),
    });
  });

  const { certFile, keyFile, encryptedKeyFile, pkcs12File } = viewerFiles;
  test.each([
    ['a PEM key', { certFile, keyFile }],
    ['an encrypted key', { certFile, keyFile: encryptedKeyFile, keyPassphrase: held }],
    ['PKCS #12', { keyFile: pkcs12File, keyPassphrase: held }],
  ])('a client certificate with %s signs in as its subject', async (_what, identity) => {
    const name = await attach({ url: urls.mutual, tls: { caFile, ...identity } });
    expect((await api.call('topics.list', { connection: name })).topics).toMatchObject([{ name: topic }]);
  });

  test('a missing certificate, a missing or wrong passphrase and the wrong key are told apart', async () => {
    const tried = (identity: object) =>
      failureOf({ url: urls.mutual, tls: { caFile, ...identity } }, { keyPassphrase: 'wrong' });
    expect(JSON.stringify(await tried({}))).toContain('client certificate');
    expect(await tried({ certFile, keyFile: encryptedKeyFile })).toMatchObject(failure('TLS_FAILED', 'is encrypted'));
    for (const locked of [{ certFile, keyFile: encryptedKeyFile }, { keyFile: pkcs12File }]) {
      expect(await tried({ ...locked, keyPassphrase: held })).toMatchObject(failure('TLS_FAILED', 'does not open'));
    }
    expect(await tried({ certFile: caFile, keyFile })).toMatchObject(failure('TLS_FAILED', 'is not the key'));
  });
});

describe('SASL', () => {
  test.each(MECHANISMS)('%s signs in with the right password only', async (mechanism) => {
    const profile = { url: urls.sasl, tls, login: user('viewer', mechanism) };
    expect(await valuesThrough(profile)).toEqual([text]);
    expect(await failureOf(profile, { password: 'wrong' })).toMatchObject(
      failure('AUTHENTICATION_FAILED', mechanism.toUpperCase()),
    );
  });

  test('a user and password can be in the URL', async () => {
    const url = urls.sasl.replace('//', `//viewer:${encodeURIComponent(KAFKA_PASSWORD)}@`);
    expect(await valuesThrough({ url, tls }, {})).toEqual([text]);
  });

  test('OAUTHBEARER takes a token from an issuer or as it is given, and not one that has expired', async () => {
    expect(await valuesThrough({ url: urls.sasl, tls, login: oauth2 })).toEqual([text]);
    const profile = { url: urls.sasl, tls, token: held };
    const expiringIn = (milliseconds: number) => ({
      token: unsignedToken('viewer', new Date(Date.now() + milliseconds)),
    });
    expect(await failureOf(profile, expiringIn(600_000))).toBeUndefined();
    expect(await failureOf(profile, expiringIn(-600_000))).toMatchObject(
      failure('AUTHENTICATION_FAILED', 'invalid_token'),
    );
  });

  test('no login, the wrong mechanism and a listener without SASL each say what is wanted', async () => {
    const wanted = failure('AUTHENTICATION_FAILED', 'SCRAM-SHA-256');
    expect(await failureOf({ url: urls.brief })).toMatchObject(wanted);
    const status = await first(api.stream('connections.watch', { connection: await attach({ url: urls.brief }) }));
    expect(status).toMatchObject({ state: 'offline', failure: wanted });
    expect(await failureOf({ url: urls.brief, login: user('viewer') })).toMatchObject(wanted);
    expect(await failureOf({ url: urls.plain, login: user('viewer') })).toMatchObject({
      code: 'AUTHENTICATION_FAILED',
    });
  });

  test('a session that has ended is renewed on the same connection, with the secret read again', async () => {
    const password = vi.fn(() => Promise.resolve(KAFKA_PASSWORD));
    const token = vi.fn(() => Promise.resolve(unsignedToken('viewer', new Date(Date.now() + 600_000))));
    const renew = async (network: Parameters<typeof saslOf>[0]) => {
      const cluster = new Cluster(parseBootstrapUrl(urls.brief), createDialer(), saslOf(network));
      const opened = await cluster.entry();
      // Only the broker's clock can end the session.
      await sleep(KAFKA_SESSION_MS + 100);
      await Promise.all([1, 2, 3].map(() => cluster.metadata([topic], cluster.signal)));
      expect(opened.isOpen).toBe(true);
      await cluster.close();
    };
    await Promise.all([
      renew({ token, login: undefined }),
      renew({ token: undefined, login: { ...user('viewer', 'scram-sha-256'), password } }),
    ]);
    expect([token.mock.calls.length, password.mock.calls.length]).toEqual([2, 2]);
  });
});

test('with ACLs for reading, all that reads works and the rest names the ACL it lacks', async () => {
  const on = { connection: await attach({ url: urls.sasl, tls, login: user('viewer'), readOnly: false }), topic };
  expect(await api.call('topics.list', on)).toMatchObject({ topics: [{ name: topic }], incomplete: [] });
  expect((await api.call('messages.page', { ...on, from: 'latest', direction: 'older', limit: 5 })).rows).toHaveLength(
    1,
  );
  expect(await first(api.stream('stats.watch', on))).toHaveProperty('current');
  expect(await first(api.stream('consumers.watch', on))).toHaveProperty('current');
  expect(await first(api.stream('transactions.watch', on))).toHaveProperty('current');
  expect(JSON.stringify(await api.call('topic.overview', on))).toContain('DescribeConfigs on the topic');

  const refusal = (work: Promise<unknown>) => work.then(JSON.stringify, (error) => JSON.stringify(toFailure(error)));
  expect(await refusal(read(api, 'closed', on))).toContain('no ACL allows Describe on the topic');
  expect(await refusal(api.call('topic.create', { ...on, topic: 'open2' }))).toContain('no ACL allows Create');
  expect(await refusal(applied(api, api.call('topic.delete', { ...on, force: true })))).toContain(
    'no ACL allows Delete',
  );
  const producing = applied(api, api.call('messages.produce', { ...on, source: message('no') }));
  expect(await refusal(producing)).toContain('no ACL allows Write');
});

describe('a tunnel', () => {
  const far = {
    url: farUrl(urls.far, 'bootstrap'),
    tls: { caFile, skipHostnameCheck: true },
    login: { ...oauth2, issuerUrl: farUrl(issuer.url, 'issuer') },
    schemaRegistry: { url: farUrl(registry.url, 'registry'), username: 'viewer', password: held },
  };
  const operator = ({ host, port }: typeof socks) => ({ host, port, username: 'operator' });

  test.each([
    ['SSH', ssh, { kind: 'ssh', ...operator(ssh), ...sshFiles, passphrase: held }],
    ['SOCKS5', socks, { kind: 'socks5', ...operator(socks), password: held }],
  ] as const)(
    'by %s carries brokers, registry and issuer, whose names only its far end knows',
    async (_by, via, tunnel) => {
      expect(await failureOf({ ...far, tunnel })).toBeUndefined();
      expect(await valuesThrough({ ...far, tunnel })).toEqual([text]);
      expect(new Set(via.destinations.map((destination) => destination.split(`.${FAR_DOMAIN}:`)[0]))).toEqual(
        new Set(['bootstrap', 'broker', 'issuer', 'registry']),
      );
      expect(await failureOf({ ...far, tunnel, tls })).toMatchObject(failure('TLS_FAILED', `bootstrap.${FAR_DOMAIN}`));
    },
  );
});

describe('from the command line', async () => {
  const home = scratchFolder();
  const cli = await builtCli(home);

  test("a Java client's properties, with their PEM text and passphrase, are imported and work", async () => {
    const inline = (file: string) => readFileSync(file, 'utf8').trim().replaceAll('\n', ' \\\r\n  ');
    const lines = [
      'security.protocol=SSL',
      `ssl.truststore.certificates=${inline(caFile)}`,
      `ssl.keystore.certificate.chain=${inline(viewerFiles.certFile)}`,
      `ssl.keystore.key=${inline(viewerFiles.encryptedKeyFile)}`,
      `ssl.key.password=${SECRETS.keyPassphrase}`,
    ];
    const file = saved('mutual.properties', lines.join('\r\n'));
    const imported = await cli(['connection', 'import', file, '--servers', new URL(urls.mutual).host]).ended;
    expect(imported).toMatchObject({ status: 0, stdout: expect.stringContaining('Saved "mutual"') });
    expect((await cli(['-c', 'mutual', 'topics', '--json']).ended).lines()).toMatchObject([{ name: topic }]);
    const keyLine = readFileSync(viewerFiles.encryptedKeyFile, 'utf8').split('\n')[3]!;
    expect(leaked([SECRETS.keyPassphrase, keyLine], imported.stdout + everythingIn(home))).toEqual([]);
  });

  test('no secret is in the output, the audit log, the store or an export, when signing in works or fails', async () => {
    const env = Object.fromEntries(Object.entries(SECRETS).map(([slot, secret]) => [`WEIR_TEST_${slot}`, secret]));
    const flags = (pairs: Record<string, string>) =>
      Object.entries(pairs).flatMap(([flag, value]) => [`--${flag}`, value]);
    const common = flags({
      'ca-file': caFile,
      'key-file': viewerFiles.pkcs12File,
      'key-passphrase-env': 'WEIR_TEST_keyPassphrase',
      registry: registry.url,
      'registry-user': 'viewer',
      'registry-password-env': 'WEIR_TEST_registryPassword',
    });
    const bySsh = flags({
      ssh: `operator@${ssh.host}:${ssh.port}`,
      'ssh-key': sshFiles.keyFile,
      'ssh-passphrase-env': 'WEIR_TEST_sshPassphrase',
      'ssh-known-hosts': sshFiles.knownHostsFile,
      'oauth-issuer': issuer.url,
      'oauth-client-id': 'admin',
      'oauth-secret-env': 'WEIR_TEST_clientSecret',
    });
    const bySocks = flags({
      socks5: `operator@${socks.host}:${socks.port}`,
      'tunnel-password-env': 'WEIR_TEST_tunnelPassword',
    });
    const url = urls.sasl.replace('//', `//admin:${encodeURIComponent(KAFKA_PASSWORD)}@`);
    // The imported connection is read-only, and would guard this cluster at any of its addresses.
    await cli(['connection', 'remove', 'mutual']).ended;
    const runs = [
      [0, '-c', url, ...common, ...bySocks, '--mechanism', 'scram-sha-512', 'topic', 'create', 'by-url', '--yes'],
      [0, 'connection', 'add', 'far', urls.sasl, ...common, ...bySsh, '--allow-writes'],
      [0, '-c', 'far', 'topic', 'create', 'by-name', '--yes'],
      [3, 'connection', 'test', 'far', '--oauth-secret-env', 'WEIR_TEST_password'],
      [0, 'connection', 'export'],
      [0, 'audit'],
    ] as const;
    let output = '';
    for (const [status, ...args] of runs) {
      const outcome = await cli([...args, '--json'], env).ended;
      expect(outcome.status, outcome.stderr).toBe(status);
      output += outcome.stdout + outcome.stderr;
    }
    const stored = everythingIn(home);
    expect(stored).toContain('by-url');
    const tokenStart = unsignedToken('', new Date()).split('.')[0]!;
    expect(leaked([...Object.values(SECRETS), tokenStart], output + stored)).toEqual([]);
  });
});

describe('a writer without rights on the cluster', async () => {
  const witness = await kafkaWitness({ url: urls.plain });

  async function fenceAs(username: string) {
    // The network can show what it holds only without TLS, and the listener without it takes tokens.
    const token = () => Promise.resolve(unsignedToken(username, new Date(Date.now() + 600_000)));
    const profile = profileSchema.parse({ name: username, url: urls.brief });
    const connect = async (dialer: Dialer) =>
      (await brokerFor(urls.brief)).open(profile, { dialer, token, login: undefined });
    const name = await witness.createTopic({ name: `written-by-${username}`, partitions: 2 });
    const adapter = await connect(createDialer());
    await using _closing = { [Symbol.asyncDispose]: () => adapter.close() };
    const { signal } = new AbortController();
    const fenced = await fenceHeldSend(await adapter.openTopic(name, signal), connect, 'k', signal);
    return { fenced, values: (await witness.read(name)).map(({ value }) => String(value)) };
  }

  test('fences its earlier producer through a transactional id', async () => {
    await witness.produce({ topic, messages: [], transaction: { id: 'starts-the-coordinator', end: 'abort' } });
    expect(await fenceAs('transactor')).toEqual({ fenced: { outcome: 'fenced' }, values: HELD_SEND_VALUES });
  });

  test('is told which right it lacks, if it may not take one', async () => {
    const { fenced } = await fenceAs('writer');
    expect(fenced).toEqual({
      outcome: 'unfenced',
      reason: expect.stringMatching(/Alter on the cluster, or Write on the transactional ids/),
    });
  });
});
