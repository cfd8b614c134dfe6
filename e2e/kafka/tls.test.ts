import { readFileSync, writeFileSync } from 'node:fs';
import { once } from 'node:events';
import { connect as connectTcp } from 'node:net';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import { createServer as createTlsServer } from 'node:tls';
import { setTimeout as sleep } from 'node:timers/promises';
import { afterAll, describe, expect, test, vi } from 'vitest';
import { Cluster } from '../../electron/brokers/kafka/client/cluster.ts';
import { saslOf } from '../../electron/brokers/kafka/client/sasl.ts';
import { parseBootstrapUrl } from '../../electron/brokers/kafka/client/url.ts';
import { brokerFor } from '../../electron/brokers/registry.ts';
import { awsIamTokens } from '../../electron/net/aws-iam.ts';
import { createDialer } from '../../electron/net/dialer.ts';
import type { Dialer } from '../../electron/net/dialer.ts';
import type { InputOf } from '../../shared/contract/api.ts';
import { MECHANISMS, profileSchema } from '../../shared/model/connection.ts';
import { toFailure } from '../../shared/model/errors.ts';
import { makeClientCertificate } from '../servers/client-certificate.ts';
import { startIssuer } from '../servers/issuer.ts';
import { KEY_PASSWORD, makeKeyStores, STORE_PASSWORD } from '../servers/key-stores.ts';
import { AWS_KEY, AWS_REGION, AWS_ROLE_KEY, CLOUD_EXTENSIONS } from '../servers/kafka-cloud.ts';
import { startRegistryMock } from '../servers/registry-mock.ts';
import { KAFKA_PASSWORD, KAFKA_SESSION_MS, startSecuredKafka, unsignedToken } from '../servers/kafka-secured.ts';
import { startSshServer } from '../servers/openssh.ts';
import { FAR_DOMAIN, farUrl, sshKeyPair, startSocksProxy } from '../servers/tunnels.ts';
import { awsSandbox } from '../support/aws.ts';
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
  trustStorePassword: STORE_PASSWORD,
  keyStorePassword: STORE_PASSWORD,
  awsSecretKey: AWS_KEY.secret,
  registryPassword: 'registry-password',
  sshPassphrase: 'ssh-passphrase',
  tunnelPassword: 'tunnel-password',
};
const held = { kind: 'held' } as const;
const folder = scratchFolder();
const aws = await awsSandbox(folder);
const issuer = await startIssuer({ secret: SECRETS.clientSecret, basic: true });
const server = await startSecuredKafka(folder, issuer.url);
afterAll(() => server.stop());
const { urls, caFile } = server;
const viewerFiles = await makeClientCertificate(caFile, 'viewer', SECRETS.keyPassphrase);
const store = await makeKeyStores(caFile);
const registry = await startRegistryMock({ username: 'viewer', password: SECRETS.registryPassword });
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

describe("keytool's stores", () => {
  const stores = (trust: string, key: string, more = {}) => ({
    url: urls.mutual,
    tls: { caFile: store(trust), trustStorePassword: held, keyFile: store(key), keyStorePassword: held, ...more },
  });
  const secrets = { ...SECRETS, keyPassphrase: KEY_PASSWORD };

  test.each([
    ['trust.jks', 'client.jks', { keyPassphrase: held }],
    ['trust.p12', 'client.p12', {}],
    ['trust-java8.p12', 'client-java8.p12', {}],
    ['pinned.jks', 'several.jks', { keyAlias: 'Viewer', trustStorePassword: undefined }],
    ['trust.jks', 'several.p12', { keyAlias: 'viewer' }],
  ])('%s and %s sign in as the subject of the key', async (trust, key, more) => {
    const name = await attach(stores(trust, key, more), secrets);
    expect((await api.call('topics.list', { connection: name })).topics).toMatchObject([{ name: topic }]);
  });

  test.each([
    [
      'trust.jks',
      'client.p12',
      {},
      { trustStorePassword: 'wrong' },
      /password does not open the trust store .*ssl.truststore.password/,
    ],
    ['trust.p12', 'client.p12', {}, { trustStorePassword: 'wrong' }, /password does not open the trust store/],
    ['trust.p12', 'client.p12', { trustStorePassword: undefined }, {}, /trust.p12 needs its password/],
    [
      'trust.jks',
      'client.jks',
      {},
      { keyStorePassword: 'wrong' },
      /password does not open the key store .*keytool -list/,
    ],
    ['trust.jks', 'client-java8.p12', {}, { keyStorePassword: 'wrong' }, /password does not open the key store/],
    ['trust.jks', 'client.jks', {}, {}, /key password does not open the key "viewer".*ssl.key.password/],
    ['trust.jks', 'several.jks', {}, {}, /holds 4 keys.*"ca", "intermediate", "stranger" and "viewer"/],
    ['trust.jks', 'several.jks', { keyAlias: 'nobody' }, {}, /holds no key "nobody"/],
    ['trust.jks', 'several.jks', { keyAlias: 'stranger' }, {}, /client certificate/],
    ['trust.jks', 'several.p12', { keyAlias: 'stranger' }, {}, /client certificate/],
    ['trust.jks', 'trust.p12', {}, {}, /holds no private key/],
  ])('%s and %s with %j and %j fail with their cause', async (trust, key, more, wrong, words) => {
    const failed = await failureOf(stores(trust, key, more), { ...secrets, ...wrong });
    expect(`${failed?.message} ${failed?.hint}`).toMatch(words);
  });

  test.each(['client.jks', 'client.p12'])('%s is called damaged when it is cut short', async (name) => {
    writeFileSync(store('cut'), readFileSync(store(name)).subarray(0, -10));
    expect(await failureOf(stores('trust.jks', 'cut'))).toMatchObject(failure('TLS_FAILED', 'is damaged'));
  });

  test.each(['ca.pem', 'trust.jks'])(
    'PKCS #12 with several keys and no alias gives its first, with %s',
    async (trust) => {
      const profile = {
        url: urls.mutual,
        tls: { caFile: store(trust), keyFile: store('several.p12'), keyPassphrase: held },
      };
      expect(await failureOf(profile, { keyPassphrase: STORE_PASSWORD })).toBeUndefined();
    },
  );

  test.each([
    ['client.p12', {}],
    ['client-java8.p12', {}],
    ['several.p12', { keyAlias: 'viewer' }],
  ])("the authorities in %s are trusted beside a PEM file's, and not beside a trust store's", async (key, more) => {
    // Neither file holds the server's authority.
    const trusting = (name: string) =>
      failureOf(stores(name, key, more), { ...SECRETS, trustStorePassword: SECRETS.keyPassphrase });
    expect(await trusting('viewer.pem')).toBeUndefined();
    expect(await trusting('viewer.p12')).toMatchObject(failure('TLS_FAILED', 'TLS with'));
  });

  test('PKCS #12 from OpenSSL opens with a password beyond ASCII', async () => {
    const { pkcs12File } = await makeClientCertificate(caFile, 'other', 'pässwörd');
    const profile = { url: urls.mutual, tls: { caFile, keyFile: pkcs12File, keyPassphrase: held } };
    expect(await failureOf(profile, { keyPassphrase: 'pässwörd' })).toBeUndefined();
  });
});

describe('a cloud', () => {
  test('that wants extensions with the token lets Weir in only with the right ones', async () => {
    const profile = { url: urls.confluent, tls, login: oauth2 };
    expect(await valuesThrough({ ...profile, saslExtensions: CLOUD_EXTENSIONS })).toEqual([text]);
    const saslExtensions = { ...CLOUD_EXTENSIONS, logicalCluster: 'lkc-other' };
    expect(await failureOf({ ...profile, saslExtensions })).toMatchObject(
      failure('AUTHENTICATION_FAILED', 'logicalCluster'),
    );
    expect(await failureOf(profile)).toMatchObject(failure('AUTHENTICATION_FAILED', 'identityPoolId'));
  });

  const iam = (more = {}) => ({
    url: urls.msk,
    tls,
    login: { kind: 'aws-iam', region: AWS_REGION, accessKeyId: AWS_KEY.id, secretAccessKey: held, ...more } as const,
  });

  test('with IAM takes an access key, for its own region and with its own secret', async () => {
    expect(await valuesThrough(iam())).toEqual([text]);
    const refused = { code: 'AUTHENTICATION_FAILED', hint: expect.stringContaining('kafka-cluster:Connect') };
    expect(await failureOf(iam(), { awsSecretKey: 'wrong' })).toMatchObject(refused);
    expect(await failureOf(iam({ region: 'us-east-1' }))).toMatchObject(refused);
  });

  test("with IAM takes a role's credentials, which STS gives once for all connections", async () => {
    const name = await attach(iam({ roleArn: aws.roleArn, externalId: 'outer' }));
    expect((await api.call('topics.list', { connection: name })).topics).toHaveLength(2);
    expect(await read(api, 'closed', { connection: name })).toBeDefined();
    expect(aws.assumed).toMatchObject([{ by: AWS_KEY.id, RoleSessionName: 'weir', ExternalId: 'outer' }]);
    expect(await failureOf(iam({ roleArn: `${aws.roleArn}2` }))).toMatchObject(
      failure('SECRET_UNAVAILABLE', 'not authorized'),
    );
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
    const profile = { url: urls.brief, token: held };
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
    const signed = vi.fn(awsIamTokens({ region: AWS_REGION, profile: 'viewer' }, urls.msk).token);
    const renew = async (network: Parameters<typeof saslOf>[0], url = urls.brief) => {
      const cluster = new Cluster(parseBootstrapUrl(url), createDialer({ tls }), saslOf(network));
      const opened = await cluster.entry();
      // Only the broker's clock can end the session.
      await sleep(KAFKA_SESSION_MS + 100);
      await Promise.all([1, 2, 3].map(() => cluster.metadata([topic], cluster.signal)));
      expect(opened.isOpen).toBe(true);
      await cluster.close();
    };
    await Promise.all([
      renew({ token, login: undefined }),
      renew({ token: signed, login: undefined }, urls.msk),
      renew({ token: undefined, login: { ...user('viewer', 'scram-sha-256'), password } }),
    ]);
    expect([token.mock.calls.length, password.mock.calls.length]).toEqual([2, 2]);
    expect(new Set(signed.mock.settledResults.map(({ value }) => value as string)).size).toBe(2);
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

  const jksTrust = `ssl.truststore.location=trust.jks\nssl.truststore.password=${STORE_PASSWORD}`;
  const sasl = `security.protocol=SASL_SSL\n${jksTrust}`;
  const IMPORTS = {
    stores: [
      urls.mutual,
      `security.protocol=SSL\n${jksTrust}
ssl.keystore.location=${store('client.jks')}
ssl.keystore.password=${STORE_PASSWORD}
ssl.key.password=${KEY_PASSWORD}`,
    ],
    confluent: [
      urls.confluent,
      `${sasl}
sasl.mechanism=OAUTHBEARER
sasl.oauthbearer.token.endpoint.url=${issuer.url}/token
sasl.login.callback.handler.class=org.apache.kafka.common.security.oauthbearer.OAuthBearerLoginCallbackHandler
sasl.jaas.config= \\
  org.apache.kafka.common.security.oauthbearer.OAuthBearerLoginModule required \\
    clientId='viewer' \\
    scope='read' \\
    clientSecret='${SECRETS.clientSecret}' \\
    extension_logicalCluster='${CLOUD_EXTENSIONS.logicalCluster}' \\
    extension_identityPoolId='${CLOUD_EXTENSIONS.identityPoolId}';`,
    ],
    msk: [
      urls.msk,
      `${sasl}
sasl.mechanism = AWS_MSK_IAM
sasl.jaas.config = software.amazon.msk.auth.iam.IAMLoginModule required awsProfileName="viewer";
sasl.client.callback.handler.class = software.amazon.msk.auth.iam.IAMClientCallbackHandler`,
    ],
  };

  test.each(Object.entries(IMPORTS))('%s.properties is imported and works', async (name, [url, settings]) => {
    const file = saved(`${name}.properties`, `bootstrap.servers=${new URL(url!).host}\n${settings}\n`);
    const imported = await cli(['connection', 'import', file]).ended;
    const listed = await cli(['-c', name, 'topics', '--json'], { AWS_REGION }).ended;
    expect(listed.lines(), listed.stderr).toMatchObject([{ name: topic }]);
    expect(leaked([...Object.values(SECRETS), KEY_PASSWORD], imported.stdout + everythingIn(home))).toEqual([]);
  });

  test('a registry is reached with stores of its own, as its properties name them', async () => {
    const [ca, cert, key] = ['ca.pem', 'server.pem', 'server.key'].map((name) => readFileSync(store(name)));
    const front = createTlsServer({ ca, cert, key, requestCert: true }, (socket) => {
      const onward = connectTcp(Number(new URL(registry.url).port), '127.0.0.1');
      socket
        .on('error', () => onward.destroy())
        .pipe(onward)
        .pipe(socket);
    });
    await once(front.listen(0, '127.0.0.1'), 'listening');
    using _front = { [Symbol.dispose]: () => front.close() };
    const file = saved(
      'registry.properties',
      `bootstrap.servers=${new URL(urls.plain).host}
schema.registry.url=https://127.0.0.1:${(front.address() as AddressInfo).port}
basic.auth.user.info=viewer:${SECRETS.registryPassword}
schema.registry.ssl.truststore.location=trust.p12
schema.registry.ssl.truststore.password=${STORE_PASSWORD}
schema.registry.ssl.keystore.location=client.jks
schema.registry.ssl.keystore.password=${STORE_PASSWORD}
schema.registry.ssl.key.password=${KEY_PASSWORD}`,
    );
    await cli(['connection', 'import', file]).ended;
    const lastStep = async (...flags: string[]) =>
      (await cli(['connection', 'test', 'registry', '--json', ...flags], { WRONG: 'wrong' }).ended).lines().at(-1);
    expect(await lastStep()).toMatchObject({ name: 'Reach the schema registry', outcome: 'passed' });
    expect(JSON.stringify(await lastStep('--registry-keystore-password-env', 'WRONG'))).toContain(
      'does not open the key store',
    );
  });

  test("the system's authorities are trusted, unless the connection names its own", async () => {
    // Where OpenSSL, and so Node, looks for those of the system.
    const run = (...flags: string[]) => cli(['-c', urls.tls, 'topics', ...flags], { SSL_CERT_FILE: caFile }).ended;
    expect(await run()).toMatchObject({ status: 0, stdout: expect.stringContaining(topic) });
    expect((await run('--ca-file', viewerFiles.certFile)).stderr).toContain('TLS with');
  });

  test('the flags give stores, extensions and AWS keys', async () => {
    const env = {
      STORE_PASSWORD,
      SECRET: SECRETS.clientSecret,
      AWS_SECRET: AWS_ROLE_KEY.secret,
      SESSION: AWS_ROLE_KEY.sessionToken,
    };
    const trust = `--ca-file ${store('trust.p12')} --truststore-password-env STORE_PASSWORD`;
    for (const flags of [
      `${urls.mutual} --key-file ${store('several.jks')} --keystore-password-env STORE_PASSWORD --key-alias viewer`,
      `${urls.confluent} --oauth-issuer ${issuer.url} --oauth-client-id viewer --oauth-secret-env SECRET --oauth-extensions logicalCluster=lkc-abc123,identityPoolId=pool-a,pool-b`,
      `${urls.msk} --aws-region ${AWS_REGION} --aws-access-key-id ${AWS_ROLE_KEY.id} --aws-secret-key-env AWS_SECRET --aws-session-token-env SESSION`,
    ]) {
      const outcome = await cli(`topics ${trust} -c ${flags}`.split(' '), env).ended;
      expect(outcome, outcome.stderr).toMatchObject({ status: 0, stdout: expect.stringContaining(topic) });
    }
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
    // The imported connections are read-only, and would guard this cluster at any of its addresses.
    for (const name of ['mutual', 'registry', ...Object.keys(IMPORTS)]) await cli(['connection', 'remove', name]).ended;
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
    const tokenStart = Buffer.from('{"alg":"RS256",').toString('base64url');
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
      reason: expect.stringMatching(/Write on the transactional ids .* or .*Alter on the cluster/),
    });
  });
});
