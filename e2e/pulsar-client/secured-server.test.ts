import { setTimeout as sleep } from 'node:timers/promises';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { createDialer } from '../../electron/net/dialer.ts';
import { fetchLayout, watchLayout } from '../../electron/pulsar-client/core/watches.ts';
import { startIssuer } from '../servers/issuer.ts';
import { freshNamespace, rest, type SecurePulsar, startPrivatePulsar } from '../servers/pulsar.ts';
import { forwardPort } from '../support/port-forward.ts';
import { startWitness } from '../witnesses/pulsar.ts';
import { consume, PATIENTLY } from './peers.ts';
import { expectAllInKeyOrder, newTopic, numbered, onTopic, openClient, openSession, record } from './support.ts';

const PROVIDERS = 'org.apache.pulsar.broker.authentication.AuthenticationProvider';
/** Of `secret`, by `openssl passwd -apr1`. */
const SECRET_HASH = '$apr1$weirtest$32wohDu.gfbKIJfLgIduY.';

let server: SecurePulsar;
let namespace: string;

beforeAll(async () => {
  server = await startPrivatePulsar({
    secure: true,
    settings: {
      authenticationRefreshCheckSeconds: 1,
      authenticationProviders: ['Token', 'Basic'].map((name) => PROVIDERS + name).join(),
      basicAuthConf: `data:;base64,${Buffer.from(`admin:${SECRET_HASH}`).toString('base64')}`,
    },
  });
  namespace = await freshNamespace(server);
  await rest('POST', `/admin/v2/namespaces/${namespace}/deduplication`, true, server);
});
afterAll(() => server.stop());

function sessionWith(token: () => string, tls: object = { caFile: server.caFile }) {
  return openSession({ dialer: createDialer({ tls }), token: () => Promise.resolve(token()) }, server);
}

const adminClient = () => openClient({ token: server.adminToken, tls: { caFile: server.caFile } }, server);

test('a viewer may look over TLS, and is told what it may not do', async () => {
  const topic = await newTopic(2, { namespace, server });
  const session = sessionWith(() => server.viewerToken);
  const { segments } = await fetchLayout(session, topic);
  expect((await session.ownerConnection(segments[0]!.topic)).address.tls).toBe(true);
  expect(await session.admin.scalableTopics(namespace)).toContain(topic);
  await expect(session.admin.tenants()).rejects.toMatchObject({ code: 'NOT_ALLOWED' });
  await expect(session.admin.split(topic, 0)).rejects.toMatchObject({ code: 'NOT_ALLOWED' });
  const stranger = sessionWith(() => server.tokenFor('stranger'));
  await expect(fetchLayout(stranger, topic)).rejects.toMatchObject({ code: 'NOT_ALLOWED' });
});

test.each([
  ['a bad token', 'AUTHENTICATION_FAILED', () => sessionWith(() => 'not.a.token')],
  ['an unknown authority', 'TLS_FAILED', () => sessionWith(() => server.adminToken, {})],
])('%s fails on both ports with %s', async (_what, code, open) => {
  const session = open();
  await expect(session.connect()).rejects.toMatchObject({ code });
  await expect(session.admin.tenants()).rejects.toMatchObject({ code });
});

test('an unknown authority is accepted when that is asked for', async () => {
  expect(await sessionWith(() => server.adminToken, { allowInsecure: true }).admin.tenants()).toContain('public');
});

test('a TLS port given as a plain one says so', async () => {
  const session = openSession({ serviceUrl: server.serviceUrl.replace('+ssl', '') }, server);
  await expect(session.connect()).rejects.toMatchObject({
    code: 'WRONG_PROTOCOL',
    message: expect.stringContaining('is a TLS port'),
  });
});

test('an expiring token is renewed on the same connection', async () => {
  let issued = 0;
  const session = sessionWith(() => server.tokenFor('admin', issued++ === 0 ? new Date(Date.now() + 4000) : undefined));
  const connection = await session.serviceConnection();
  await expect.poll(() => issued).toBe(2);
  expect(await session.classicTopics('public/default')).toBeInstanceOf(Array);
  expect(await session.serviceConnection()).toBe(connection);
});

test('a client with OAuth2 credentials gets a token for both ports, and another when the broker asks', async () => {
  const topic = await newTopic(1, { namespace, server });
  await using issuer = await startIssuer({ secret: 'secret', signingKey: server.signingKey });
  issuer.lifetimesSeconds.push(5);
  const oauth2 = { issuerUrl: issuer.url, clientId: 'admin', clientSecret: 'secret', audience: 'urn:pulsar' };
  const client = openClient({ oauth2, tls: { caFile: server.caFile } }, server);
  const producer = await client.createProducer({ topic });
  await expect.poll(() => issuer.grants).toMatchObject([{ audience: 'urn:pulsar' }, { audience: 'urn:pulsar' }]);
  await producer.sendAll(numbered(0, 1));
  expect(await client.admin.tenants()).toContain('public');
  expect(issuer.grants).toHaveLength(2);
});

test("a caller's own authentication method signs in to both ports", async () => {
  const topic = await newTopic(1, { namespace, server });
  const signIn = (login: string) => {
    const headers = { authorization: `Basic ${btoa(login)}`, 'x-pulsar-auth-method-name': 'basic' };
    const authentication = { method: 'basic', data: () => login, httpHeaders: () => headers };
    return openClient({ authentication, tls: { caFile: server.caFile } }, server);
  };
  const client = signIn('admin:secret');
  await (await client.createProducer({ topic })).sendAll(numbered(0, 1));
  expect(await client.admin.tenants()).toContain('public');
  const stranger = signIn('admin:guess');
  await expect(stranger.createProducer({ topic })).rejects.toMatchObject({ code: 'AUTHENTICATION_FAILED' });
  await expect(stranger.admin.tenants()).rejects.toMatchObject({ code: 'AUTHENTICATION_FAILED' });
});

test('with an SNI proxy every connection to a broker goes through it', async () => {
  const topic = await newTopic(1, { namespace, server });
  using proxy = await forwardPort(server.serviceUrl);
  const options = { token: server.adminToken, tls: { caFile: server.caFile }, connection: { sniProxyUrl: proxy.url } };
  const producer = await openClient(options, server).createProducer({ topic });
  await producer.sendAll(numbered(0, 1));
  proxy.switchTo(null);
  await expect.poll(() => producer.isConnected).toBe(false);
  await expect(openClient(options, server).createProducer({ topic })).rejects.toMatchObject({ code: 'CONNECT_FAILED' });
});

test('a watch, a producer and the consumers carry on through a restart with nothing lost', async () => {
  const topic = await newTopic(2, { namespace, server });
  const session = sessionWith(() => server.adminToken);
  const watch = record((signal) => watchLayout(session, topic, signal));
  const client = adminClient();
  const producer = await client.createProducer({ topic, sendTimeoutMs: 0 });
  const stream = await client.createStreamConsumer({ topic, subscription: 'stream' });
  const queue = await client.createQueueConsumer({ topic, subscription: 'queue' });
  const streamed = consume(stream, (message) => stream.acknowledgeCumulative(message));
  const queued = consume(queue, (message) => queue.acknowledge(message));
  const read = consume(await client.createCheckpointConsumer({ topic }));
  await producer.sendAll(numbered(0, 100));

  let count = 100;
  let restarted = false;
  const restarting = server.restart().finally(() => (restarted = true));
  const sends: Promise<unknown>[] = [];
  while (!restarted) {
    sends.push(...numbered((count += 5) - 5, 5).map((message) => producer.send(message)));
    await sleep(20);
  }
  await Promise.all([restarting, ...sends]);
  // The children are assigned only to a consumer that has registered with the new controller.
  await onTopic('POST', topic, 'split/0', server);
  await producer.sendAll(numbered((count += 100) - 100, 100));
  await expect
    .poll(() => [streamed, queued, read].map((numbers) => new Set(numbers).size), PATIENTLY)
    .toEqual([count, count, count]);
  expectAllInKeyOrder([...new Set(streamed)], count);
  expectAllInKeyOrder(read, count);

  await expect.poll(() => watch.events.at(-1)).toHaveProperty('layout');
  expect(watch.events.filter((event) => 'lost' in event)).not.toEqual([]);
  const java = await startWitness(server);
  const seen = await java.read({ topic, count }).finally(() => java.close());
  expectAllInKeyOrder(
    seen.map((message) => Number(message.text)),
    count,
  );
}, 240_000);
