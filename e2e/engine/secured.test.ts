import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, expect, test } from 'vitest';
import type { EngineClient } from '../../electron/engine/api/engine.ts';
import { readConnections } from '../../electron/engine/connections/transfer.ts';
import { freePort } from '../../electron/sandbox/ports.ts';
import { toFailure } from '../../shared/model/errors.ts';
import { openClient } from '../pulsar-client/support.ts';
import { makeClientCertificate } from '../servers/client-certificate.ts';
import { startIssuer } from '../servers/issuer.ts';
import { makeKeyStores, STORE_PASSWORD } from '../servers/key-stores.ts';
import { freshNamespace, rest, sharedPulsar, startPrivatePulsar } from '../servers/pulsar.ts';
import { startSshServer } from '../servers/openssh.ts';
import { FAR_DOMAIN, farUrl } from '../servers/tunnels.ts';
import { applied } from '../support/changes.ts';
import { readCovered } from '../support/coverage.ts';
import {
  connection,
  expectedByKey,
  gather,
  numbered,
  read,
  scratchFolder,
  testEngine,
  valuesByKey,
} from '../support/engine.ts';
import { diagnosis } from '../support/findings.ts';
import { newProcess, testHome } from '../support/identity.ts';
import { forwardPort } from '../support/port-forward.ts';
import { createTopic, reshape, routeOf } from '../support/pulsar-topics.ts';
import { startWitness } from '../witnesses/pulsar.ts';

const server = await startPrivatePulsar({
  secure: true,
  settings: {
    authenticationProviders: ['Token', 'Tls']
      .map((name) => `org.apache.pulsar.broker.authentication.AuthenticationProvider${name}`)
      .join(),
    backlogQuotaDefaultLimitBytes: 10 * 2 ** 30,
  },
});
afterAll(() => server.stop());
const witness = await startWitness(server);
afterAll(() => witness.close());

const namespace = await freshNamespace(server);
const path = join(scratchFolder(), 'token');
writeFileSync(path, `${server.viewerToken}\n`);
const viewer = {
  name: connection,
  url: server.serviceUrl,
  adminUrl: server.adminUrl,
  token: { kind: 'file', path } as const,
  tls: { caFile: server.caFile },
  namespaces: [namespace],
};
const api = await testEngine(viewer);
writeFileSync(`${path}-admin`, server.adminToken);
const superuser = await testEngine({ ...viewer, token: { kind: 'file', path: `${path}-admin` } });

async function firstTrouble(draft: Parameters<typeof api.call<'connections.test'>>[1]) {
  const step = (await api.call('connections.test', draft)).find(({ outcome }) => outcome !== 'passed');
  return [step?.name, step?.outcome, step?.failure?.code];
}

test('a connection test names the step that fails', async () => {
  const held = { ...viewer, token: { kind: 'held' } as const };
  const unset = { ...viewer, token: { kind: 'env', name: 'WEIR_TEST_UNSET' } as const };
  expect(await firstTrouble({ profile: unset })).toEqual(['Read the token', 'failed', 'SECRET_UNAVAILABLE']);
  expect(await firstTrouble({ profile: { ...viewer, tls: undefined } })).toEqual([
    'Secure the connection',
    'failed',
    'TLS_FAILED',
  ]);
  expect(await firstTrouble({ profile: held, secrets: { token: 'wrong' } })).toEqual([
    'Sign in',
    'failed',
    'AUTHENTICATION_FAILED',
  ]);
  expect(await firstTrouble({ profile: held, secrets: { token: server.viewerToken } })).toEqual([
    'List namespaces',
    'warning',
    'NOT_ALLOWED',
  ]);
});

test('a role that may only consume lists its typed namespace and reads it, and is told what it cannot see', async () => {
  const topic = await createTopic(namespace, 'scalable', { server, name: 'visible' });
  await witness.produce({ topic, messages: numbered(0, 20) });
  const { topics, incomplete } = await api.call('topics.list', { connection });
  expect(topics).toMatchObject([{ name: topic }]);
  expect(incomplete).toHaveLength(1);
  expect(valuesByKey(await read(api, 'visible'))).toEqual(expectedByKey(numbered(0, 20)));
});

test('a token that was typed is used, and never handed back', async () => {
  const profile = { ...viewer, name: 'typed', token: { kind: 'held' } as const };
  await api.call('connections.attach', { profile, secrets: { token: server.adminToken } });
  expect((await api.call('topics.list', { connection: 'typed' })).incomplete).toEqual([]);
  expect(JSON.stringify(await api.call('connections.list', {}))).not.toContain(server.adminToken);
});

const source = { message: { value: { text: 'one more' } } };

/** What an operation gives, or how it fails, as one text. A stream gives its first item. */
async function told(asking: Promise<unknown> | AsyncIterable<unknown>) {
  try {
    if (asking instanceof Promise) return JSON.stringify(await asking);
    for await (const item of asking) return JSON.stringify(item);
    return '';
  } catch (error) {
    return JSON.stringify(toFailure(error));
  }
}

async function filledTopic(name: string, kind: 'scalable' | 'plain' = 'scalable') {
  const topic = await createTopic(namespace, kind, { server, name });
  await witness.produce({ topic, messages: numbered(0, 5) });
  return topic;
}

test('a client certificate with an encrypted key signs in on both ports, as its common name', async () => {
  const topic = await filledTopic('mutual');
  const { certFile, encryptedKeyFile: keyFile } = await makeClientCertificate(server.caFile, 'viewer', 'phrase');
  const tls = { caFile: server.caFile, certFile, keyFile, keyPassphrase: { kind: 'held' } as const };
  const draft = { profile: { ...viewer, name: 'mutual', token: undefined, tls }, secrets: { keyPassphrase: 'phrase' } };
  await api.call('connections.attach', draft);
  expect(await read(api, topic, { connection: 'mutual' })).toHaveLength(5);
  expect(await told(api.stream('stats.watch', { connection: 'mutual', topic }))).toMatch(/^{"current"/);
  expect(await firstTrouble(draft)).toEqual(['List namespaces', 'warning', 'NOT_ALLOWED']);
  expect(await firstTrouble({ profile: { ...viewer, token: undefined } })).toEqual([
    'Sign in',
    'failed',
    'AUTHENTICATION_FAILED',
  ]);
});

test("a client.conf with Java's stores and two admin hosts is imported, and signs in on both ports", async () => {
  const topic = await filledTopic('stores');
  const store = await makeKeyStores(server.caFile);
  const lines = [
    `brokerServiceUrl=${server.serviceUrl}`,
    `webServiceUrl=https://127.0.0.1:${await freePort()},${new URL(server.adminUrl).host}/`,
    'authPlugin=org.apache.pulsar.client.impl.auth.AuthenticationKeyStoreTls',
    `authParams={"keyStoreType":"PKCS12","keyStorePath":"${store('client.p12')}","keyStorePassword":"${STORE_PASSWORD}"}`,
    'useKeyStoreTls=true',
    'tlsTrustStoreType=JKS',
    `tlsTrustStorePath=${store('trust.jks')}`,
    `tlsTrustStorePassword=${STORE_PASSWORD}`,
  ];
  writeFileSync(store('stores.conf'), lines.join('\n'));
  const [imported] = await readConnections(store('stores.conf'), undefined);
  await api.call('connections.attach', { profile: imported!.profile });
  expect(await read(api, topic, { connection: 'stores' })).toHaveLength(5);
  expect(await told(api.stream('stats.watch', { connection: 'stores', topic }))).toMatch(/^{"current"/);
});

test('an SSH tunnel carries the token request, the admin API and the binary protocol', async () => {
  const topic = await filledTopic('tunnelled');
  await using issuer = await startIssuer({ secret: 'client', signingKey: server.signingKey });
  await using ssh = await startSshServer({ password: 'tunnel' });
  const knownHostsFile = `${path}.hosts`;
  writeFileSync(knownHostsFile, `* ${ssh.hostKeys[0]}`);
  const held = { kind: 'held' } as const;
  const profile = {
    name: 'far',
    url: farUrl(server.serviceUrl, 'service'),
    adminUrl: farUrl(server.adminUrl, 'admin'),
    tls: { caFile: server.caFile, skipHostnameCheck: true },
    login: { kind: 'oauth2', issuerUrl: farUrl(issuer.url, 'issuer'), clientId: 'admin', clientSecret: held },
    tunnel: { kind: 'ssh', host: ssh.host, port: ssh.port, username: 'operator', password: held, knownHostsFile },
  } as const;
  const secrets = { clientSecret: 'client', tunnelPassword: 'tunnel' };
  await api.call('connections.attach', { profile, secrets });
  expect(valuesByKey(await read(api, 'tunnelled', { connection: 'far' }))).toEqual(expectedByKey(numbered(0, 5)));
  expect(await told(api.stream('stats.watch', { connection: 'far', topic }))).toMatch(/^{"current"/);
  expect(issuer.grants).toHaveLength(1);
  const hosts = new Set(ssh.destinations.map((destination) => destination.split(':')[0]));
  expect(hosts).toEqual(new Set(['service', 'admin', 'issuer'].map((name) => `${name}.${FAR_DOMAIN}`)));
  expect(await firstTrouble({ profile, secrets: { ...secrets, tunnelPassword: 'no' } })).toEqual([
    'Open the tunnel',
    'failed',
    'AUTHENTICATION_FAILED',
  ]);
  expect(await firstTrouble({ profile, secrets: { ...secrets, clientSecret: 'no' } })).toEqual([
    'Ask the issuer',
    'failed',
    'AUTHENTICATION_FAILED',
  ]);
  await api.call('connections.remove', { connection: 'far' });
});

test('a role that may only consume can look at everything that it may, and is told what the rest takes', async () => {
  const on = { connection: 'consumer', topic: await filledTopic('consumed') };
  await api.call('connections.attach', { profile: { ...viewer, name: on.connection, readOnly: false } });
  for (const watch of ['stats.watch', 'consumers.watch', 'transactions.watch'] as const) {
    expect(await told(api.stream(watch, on))).toMatch(/^{"current"/);
  }
  for (const topic of [on.topic, await createTopic(namespace, 'partitioned', { server })]) {
    const page = await api.call('messages.page', { ...on, topic, from: 'latest', direction: 'older', limit: 1 });
    expect(page.instance).toMatch(/^0@\d+/);
  }
  expect(await told(api.call('topic.overview', on))).toMatch(/"Retention","value":null.*an admin of the tenant/);
  expect(await told(api.call('topics.list', on))).toContain('It takes a super-user');
  expect(await told(applied(api, api.call('messages.produce', { ...on, source })))).toContain('the produce permission');
  expect(await told(applied(api, api.call('topic.delete', { ...on, force: true })))).toContain(
    'an admin of the tenant',
  );
});

/** The bytes of Java's `Checkpoint.latest()`. */
const LATEST_CHECKPOINT = '02';

test("no look at an active segment changes what Java's Checkpoint consumer gets", async () => {
  const client = openClient({ token: server.viewerToken }, { ...server, ...server.plain });
  const looks: Record<string, (topic: string) => Promise<unknown>> = {
    control: () => Promise.resolve(),
    read: async (topic) => expect(await read(api, topic, { last: 1 })).toHaveLength(1),
    time: async (topic) => expect(await read(api, topic, { from: '1h' })).toHaveLength(5),
    tail: (topic) => told(api.stream('messages.tail', { connection, topic })),
    heads: (topic) => Array.fromAsync(api.stream('heads.read', { connection, topic, query: {} })),
    subscriptionPosition: (topic) => api.call('consumers.position', { connection, topic, subscription: 'billing' }),
    findings: (topic) => diagnosis(api, { topic, read: true }),
    library: async (topic) => (await client.createCheckpointConsumer({ topic, start: 'latest' })).close(),
  };
  const outcomes = await Promise.all(
    Object.entries(looks).map(async ([name, look]) => {
      const topic = await createTopic(namespace, 'scalable', { name: `look-${name}`, server });
      await rest('PUT', `${routeOf(topic)}/subscriptions/billing?type=STREAM`, undefined, server);
      await witness.produce({ topic, messages: numbered(0, 5) });
      await look(topic);
      await witness.generate({ topic, count: 1995 });
      const repeated = (await witness.resume({ topic, from: LATEST_CHECKPOINT })).texts.length;
      return [name, repeated];
    }),
  );
  expect(Object.fromEntries(outcomes)).toEqual(Object.fromEntries(Object.keys(looks).map((name) => [name, 0])));
});

test("Java's Checkpoint consumer gets every message of a segment that was looked at and then split", async () => {
  const throttled = await freshNamespace(server);
  const topics = await Promise.all(
    ['control', 'looked-at'].map((name) => createTopic(throttled, 'scalable', { name, server })),
  );
  for (const topic of topics) {
    await rest('PUT', `${routeOf(topic)}/subscriptions/keeper?type=STREAM`, undefined, server);
    await witness.produce({ topic, messages: numbered(0, 5) });
    if (topic.endsWith('looked-at')) expect(await read(api, topic, { last: 1 })).toHaveLength(1);
    await witness.generate({ topic, count: 19_995 });
    await reshape(topic, 'split/0', server);
  }
  const rate = { dispatchThrottlingRateInMsg: 4000, dispatchThrottlingRateInByte: -1, ratePeriodInSecond: 1 };
  await rest('POST', `/admin/v2/namespaces/${throttled}/dispatchRate`, rate, server);
  const got = await Promise.all(topics.map((topic) => witness.resume({ topic, count: 20_000 })));
  expect(got.map(({ texts }) => texts.length)).toEqual([20_000, 20_000]);
});

test('a topic that may not be read costs a read of several only itself', async () => {
  const allowed = await filledTopic('allowed');
  await rest('PUT', '/admin/v2/namespaces/public/closed', undefined, server);
  const closed = await createTopic('public/closed', 'plain', { server });
  const { messages, coverage } = await readCovered(api, allowed, { topics: [closed, allowed] });
  expect([messages.length, coverage.holes]).toMatchObject([5, [{ topic: closed, reason: 'not-allowed' }]]);
  await expect(read(api, closed)).rejects.toMatchObject({ code: 'NOT_ALLOWED' });
});

test('without the admin port a topic is read and written, and the rest says that it needs that port', async () => {
  const on = { connection: 'binary', topic: await filledTopic('binary', 'plain') };
  const adminUrl = `http://127.0.0.1:${await freePort()}`;
  const profile = {
    ...viewer,
    name: on.connection,
    adminUrl,
    namespaces: [],
    readOnly: false,
    token: { kind: 'held' } as const,
  };
  await api.call('connections.attach', { profile, secrets: { token: server.adminToken } });
  expect(await applied(api, api.call('messages.produce', { ...on, source }))).toMatchObject({ state: 'done' });
  expect(await read(api, `${namespace}/binary`, on)).toHaveLength(6);
  expect(await told(api.stream('stats.watch', on))).toMatch(/^{"stale".*needs the admin API/);
  expect(await told(read(api, 'binary', on))).toMatch(/CONNECT_FAILED.*Cannot tell which topic.*whole namespace/);
  expect(await told(read(api, `${namespace}/typo`, on))).toContain('TOPIC_NOT_FOUND');
});

test('through a restart every watch says stale and recovers, a tail has no gap or repeat, and a read ends exact', async () => {
  const topic = await createTopic(namespace, 'scalable', { server, parts: 2 });
  const long = await createTopic(namespace, 'plain', { server });
  await witness.generate({ topic: long, count: 40_000 });
  await api.call('connections.attach', { profile: { ...viewer, name: 'slow', maxMessagesPerSecond: 5000 } });
  await using status = gather((signal) => api.stream('connections.watch', { connection }, signal));
  await using layouts = gather((signal) => api.stream('layout.watch', { connection, topic }, signal));
  await using tail = gather((signal) => api.stream('messages.tail', { connection, topic }, signal));
  const rows = () => tail.items.flatMap((update) => update.rows);
  await expect.poll(() => tail.items.length).toBe(1);
  await witness.produce({ topic, messages: numbered(0, 50) });
  await expect.poll(() => rows().length).toBe(50);
  await using reading = gather((signal) => api.stream('messages.read', { connection: 'slow', topics: [long] }, signal));
  const positions = () => reading.items.flatMap(({ messages }) => messages.map(({ position }) => position));
  await expect.poll(() => positions().length).toBeGreaterThan(0);

  await server.kill('SIGTERM');
  const staleness = () => [
    status.items.at(-1)?.state === 'offline',
    'stale' in layouts.items.at(-1)!,
    tail.items.at(-1)?.stale !== null,
  ];
  await expect.poll(staleness).toEqual([true, true, true]);
  await server.start();
  await expect.poll(staleness, { timeout: 60_000 }).toEqual([false, false, false]);

  await witness.produce({ topic, messages: numbered(50, 50) });
  await expect.poll(() => valuesByKey(rows())).toEqual(expectedByKey(numbered(0, 100)));
  await expect.poll(() => reading.error ?? reading.items.at(-1)?.progress.fraction, { timeout: 60_000 }).toBe(1);
  expect([positions().length, new Set(positions()).size]).toEqual([40_000, 40_000]);
  expect(reading.items.some(({ progress }) => progress.stale !== null)).toBe(true);
}, 240_000);

test("a scalable topic is under the broker's default backlog quota, which is unknown to a role that may not read it", async () => {
  const topic = await createTopic(namespace, 'scalable', { server });
  const quotaFor = async (client: typeof api) =>
    (await client.call('topic.overview', { connection, topic })).policies.find(({ name }) => name === 'Backlog quota');
  expect(await quotaFor(superuser)).toMatchObject({
    value: '10 GiB, then producers are held',
    note: "The broker's default",
  });
  expect(await quotaFor(api)).toMatchObject({ value: null });
});

test.each(['scalable', 'plain'] as const)(
  'two standalones behind one port-forward stay apart by a %s topic, also for a role that may only consume',
  async (kind) => {
    const other = sharedPulsar();
    const twin = await freshNamespace(server);
    await rest('PUT', `/admin/v2/namespaces/${twin}`, { bundles: { numBundles: 1 } }, other);
    const topic = await createTopic(twin, kind, { name: 'orders', server });
    await createTopic(twin, kind, { name: 'orders', server: other });
    using service = await forwardPort(server.plain.serviceUrl);
    using admin = await forwardPort(server.plain.adminUrl);
    const home = testHome();
    const forwarded = { url: service.url, adminUrl: admin.url, token: viewer.token };
    const mutesOf = (own: EngineClient) => own.call('findings.mutes', { connection });
    const own = await newProcess(home, forwarded);
    await own.call('findings.mute', { connection, topic, code: 'no-consumers' });
    expect(await mutesOf(await newProcess(home, viewer))).toHaveLength(1);

    const writer = await newProcess(home, { ...forwarded, token: { kind: 'file', path: `${path}-admin` } });
    const deletion = await writer.call('topic.delete', { connection, topic });
    service.switchTo(other.serviceUrl);
    admin.switchTo(other.adminUrl);
    await expect.poll(() => mutesOf(own), { timeout: 30_000 }).toEqual([]);
    expect(await mutesOf(await newProcess(home, forwarded))).toEqual([]);
    await expect(applied(writer, deletion)).rejects.toMatchObject({ code: 'PLAN_STALE' });
  },
);
