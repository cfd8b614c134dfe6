import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import type { Broker, Network } from '../../electron/brokers/adapter.ts';
import { brokerFor } from '../../electron/brokers/registry.ts';
import { createEngine } from '../../electron/engine/api/engine.ts';
import { freePort, LOOPBACK } from '../../electron/sandbox/ports.ts';
import type { InputOf } from '../../shared/contract/api.ts';
import { toFailure } from '../../shared/model/errors.ts';
import { SECRET_SLOTS } from '../../shared/model/secrets.ts';
import { scratchFolder } from '../support/engine.ts';
import { everythingIn, leaked } from '../support/secrets.ts';

// Tests must not write to the keychain of whoever runs them.
const keychain = vi.hoisted(() => new Map<string, string>());
vi.mock('@napi-rs/keyring', () => ({
  AsyncEntry: class {
    readonly key: string;
    constructor(_service: string, key: string) {
      this.key = key;
    }
    getPassword = () => Promise.resolve(keychain.get(this.key));
    setPassword = (secret: string) => Promise.resolve(keychain.set(this.key, secret));
    deleteCredential = () => Promise.resolve(keychain.delete(this.key));
  },
}));

const folder = scratchFolder();
const closed = { host: LOOPBACK, port: await freePort() };
const at = `${closed.host}:${closed.port}`;
const held = { kind: 'held' } as const;
const secrets = Object.fromEntries(SECRET_SLOTS.map((slot) => [slot, `hush-${slot}`]));

/** `network` is what the last adapter was given. */
function start(home: string) {
  const seen: { network?: Network; url?: string } = {};
  const findBroker = async (url: string): Promise<Broker> => {
    const broker = await brokerFor(url);
    return {
      ...broker,
      open: (profile, network) => (Object.assign(seen, { network, url: profile.url }), broker.open(profile, network)),
    };
  };
  const engine = createEngine({ home: join(folder, home), findBroker });
  onTestFinished(() => engine.close().finally(() => keychain.clear()));
  const api = engine.client();
  const opened = async (connection: string) => {
    await api.call('topics.list', { connection }).catch(() => undefined);
    const { token, login, registryPassword } = seen.network!;
    const password = login?.kind === 'password' ? `${login.username}:${await login.password()}` : undefined;
    return { url: seen.url, token: await token?.(), password, registryPassword: await registryPassword?.() };
  };
  return { api, opened };
}

const kafka: InputOf<'connections.save'>['profile'] = {
  name: 'kafka',
  url: `kafka://${at}`,
  login: { kind: 'password', username: 'ana', password: held },
  schemaRegistry: { url: `http://${at}`, username: 'ana', password: held },
};

test('several secrets of a connection outlive the process, are replaced one at a time, and go with it', async () => {
  await start('held').api.call('connections.save', { profile: kafka, secrets });
  const { api, opened } = start('held');
  expect(await opened('kafka')).toMatchObject({
    password: 'ana:hush-password',
    registryPassword: 'hush-registryPassword',
  });
  await api.call('connections.save', { profile: kafka, secrets: { password: 'new' }, replaces: 'kafka' });
  expect(await opened('kafka')).toMatchObject({ password: 'ana:new', registryPassword: 'hush-registryPassword' });
  await api.call('connections.save', { profile: { ...kafka, schemaRegistry: undefined }, replaces: 'kafka' });
  expect([...keychain.values()]).toEqual(['new']);
  await api.call('connections.remove', { connection: 'kafka' });
  expect(keychain.size).toBe(0);
});

test.each([
  [
    'an escaped password',
    `postgres://ana:p%40ss@${at}/shop?sslmode=disable`,
    { url: `postgres://${at}/shop?sslmode=disable`, password: 'ana:p@ss' },
  ],
  [
    'a password in the query',
    `postgres://${at}/shop?user=ana&password=p%26ss`,
    { url: `postgres://${at}/shop`, password: 'ana:p&ss' },
  ],
  ['a user alone', `postgres://ana@${at}/shop`, { url: `postgres://${at}/shop`, password: 'ana:' }],
  [
    'an unescaped password before several hosts',
    `nats://ana:p@ss:%@${at},nats://ana:x@${at}`,
    { url: `nats://${at},nats://${at}`, password: 'ana:p@ss:%' },
  ],
  ['a token', `nats://t0ken@${at}`, { url: `nats://${at}`, token: 't0ken' }],
])('%s reaches the adapter apart from the URL', async (_what, url, expected) => {
  const { api, opened } = start('urls');
  await api.call('connections.attach', { profile: { name: 'url', url } });
  expect(await opened('url')).toMatchObject(expected);
});

test('no secret of any kind is in an answer, an error, the console, the store or an export', async () => {
  const { api } = start('leaks');
  const logged = (['log', 'warn', 'error'] as const).map((level) => vi.spyOn(console, level));
  const properties = join(folder, 'client.properties');
  writeFileSync(
    properties,
    `bootstrap.servers=${at}\nsecurity.protocol=SASL_PLAINTEXT\nsasl.mechanism=PLAIN\nsasl.username=a\nsasl.password=hush-imported`,
  );
  const broken = join(folder, 'broken.json');
  writeFileSync(broken, '{"password": hush-broken}');
  const ssh = {
    kind: 'ssh',
    ...closed,
    keyFile: properties,
    knownHostsFile: properties,
    passphrase: held,
    password: held,
  } as const;
  const stores = { caFile: properties, trustStorePassword: held, keyFile: properties, keyStorePassword: held };
  const profiles: (typeof kafka)[] = [
    kafka,
    {
      name: 'stores',
      url: `kafka+ssl://${at}`,
      login: { kind: 'aws-iam', region: 'eu-west-1', accessKeyId: 'AKID', secretAccessKey: held, sessionToken: held },
      tls: stores,
      schemaRegistry: { url: `https://${at}`, tls: { ...stores, keyPassphrase: held } },
    },
    {
      name: 'token',
      url: `pulsar+ssl://${at}`,
      token: held,
      tls: { keyFile: properties, keyPassphrase: held },
      tunnel: ssh,
    },
    {
      name: 'oauth2',
      url: `pulsar://${at}`,
      login: { kind: 'oauth2', issuerUrl: `http://${at}`, clientId: 'a', clientSecret: held },
    },
    {
      name: 'registry-token',
      url: `kafka://${at}`,
      schemaRegistry: { url: `http://${at}`, bearer: { kind: 'token', token: held } },
    },
    {
      name: 'registry-oauth2',
      url: `kafka://${at}`,
      schemaRegistry: {
        url: `http://${at}`,
        bearer: { kind: 'oauth2', tokenUrl: `http://${at}`, clientId: 'a', clientSecret: held },
      },
    },
    { name: 'nkey', url: `nats://${at}`, login: { kind: 'nkey', seed: held } },
    { name: 'creds', url: `nats://${at}`, login: { kind: 'creds', contents: held } },
    { name: `postgres://a:hush-url@${at}/shop`, url: `postgres://a:hush-url@${at}/shop` },
    { name: 'unclear', url: `postgres://a:hush-url/1@${at}/shop` },
    { name: 'unknown', url: `amqp://a:hush-url@${at}` },
    { name: 'unsupported', url: `pulsar://a:hush-url@${at}` },
    { name: 'admin', url: `pulsar://${at}`, adminUrl: `http://a:hush-url@${at}` },
    { name: 'registry', url: `kafka://${at}`, schemaRegistry: { url: `http://a:hush-url@${at}` } },
    ...(await api.call('connections.read', { file: api.grantFile(properties, 'read') })).map(({ profile }) => profile),
  ];
  const answers: unknown[] = [profiles.at(-1)];
  const record = async (asking: Promise<unknown>) => answers.push(await asking.catch(toFailure));
  for (const profile of profiles) {
    await record(api.call('connections.test', { profile, secrets }));
    await record(api.call('connections.save', { profile, secrets }));
  }
  const file = join(folder, 'export.json');
  await record(api.call('connections.read', { file: api.grantFile(broken, 'read') }));
  await record(api.call('connections.list', {}));
  expect((await api.call('connections.export', { file: api.grantFile(file, 'write') })).connections).toHaveLength(10);
  expect(new Set(keychain.values())).toEqual(new Set([...Object.values(secrets), 'hush-url']));
  const shown = JSON.stringify([answers, logged.map((spy) => spy.mock.calls)]);
  expect(leaked(['hush-'], shown + readFileSync(file, 'utf8') + everythingIn(join(folder, 'leaks')))).toEqual([]);
});

test('an export is imported elsewhere with its references, but without commands, and all of it or none', async () => {
  const profiles: (typeof kafka)[] = [
    { name: 'command', url: `pulsar://${at}`, token: { kind: 'command', command: 'echo hush-command' } },
    { name: 'env', url: `pulsar://${at}`, token: { kind: 'env', name: 'TOKEN' }, label: 'production', readOnly: false },
    kafka,
  ];
  const [{ api: from }, { api: to }] = [start('from'), start('to')];
  for (const profile of profiles) await from.call('connections.save', { profile, secrets });
  const file = join(folder, 'moved.json');
  await from.call('connections.export', { file: from.grantFile(file, 'write') });
  expect(readFileSync(file, 'utf8')).not.toContain('hush-');

  const found = await to.call('connections.read', { file: to.grantFile(file, 'read') });
  expect(found[2]?.notes).toEqual(['Its password must be given again.', 'Its registry password must be given again.']);
  const read = found.map(({ profile }) => profile);
  await expect(to.call('connections.import', { profiles: [...read, kafka] })).rejects.toMatchObject({
    code: 'ALREADY_EXISTS',
  });
  await to.call('connections.import', { profiles: read });
  expect(await to.call('connections.list', {})).toMatchObject([{ token: held }, profiles[1], kafka]);
  const steps = await to.call('connections.test', { profile: read[0]!, replaces: 'command' });
  expect(steps[0]?.failure?.code).toBe('SECRET_UNAVAILABLE');

  writeFileSync(file, JSON.stringify({ weirConnections: 1, connections: [profiles[0]] }));
  expect(await to.call('connections.read', { file: to.grantFile(file, 'read') })).toMatchObject([
    { profile: { token: held } },
  ]);
});
