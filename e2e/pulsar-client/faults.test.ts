// Faults that a healthy broker will not produce, played by small servers on loopback.

import { once } from 'node:events';
import { mkdtemp, readFile, rm } from 'node:fs/promises';
import { createServer as createHttpServer, type RequestListener } from 'node:http';
import { type AddressInfo, createServer, type Server } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { createServer as createTlsServer } from 'node:tls';
import { expect, onTestFinished, test } from 'vitest';
import { createDialer } from '../../electron/net/dialer.ts';
import { HttpClient } from '../../electron/net/http.ts';
import { fetchLayout } from '../../electron/pulsar-client/core/watches.ts';
import type { Authentication, TlsPolicy } from '../../electron/pulsar-client/index.ts';
import { FrameDecoder } from '../../electron/pulsar-client/wire/frames.ts';
import { decodeCommand, encodeCommand } from '../../electron/pulsar-client/wire/protocol.ts';
import { freePort } from '../../electron/sandbox/ports.ts';
import { makeCertificates } from '../servers/credentials.ts';
import { sharedPulsar } from '../servers/pulsar.ts';
import { openClient, openSession } from './support.ts';

const TOPIC = 'persistent://public/default/any';
const token = () => Promise.resolve('secret');
const failure = (code: string, words: string) => ({ code, message: expect.stringContaining(words) });

async function listen(server: Server): Promise<string> {
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close());
  return `127.0.0.1:${(server.address() as AddressInfo).port}`;
}

interface Asked {
  requestId?: number;
  authoritative?: boolean;
  authData?: Uint8Array;
  response?: { authMethodName: string; authData: Uint8Array };
}
type Answers = Record<string, (body: Asked) => Buffer>;

/** Greets like a Pulsar 4 broker, and answers only what it is told to. */
async function fakeBroker(answers: Answers = {}): Promise<{ serviceUrl: string; received: string[] }> {
  const received: string[] = [];
  const script: Answers = {
    connect: () => encodeCommand('connected', { serverVersion: '4.2.4', maxMessageSize: 5 << 20 }),
    ...answers,
  };
  const server = createServer((socket) => {
    const decoder = new FrameDecoder(10_000, (buffer, start, end) => {
      const { name, body } = decodeCommand(buffer, start, end)!;
      received.push(name);
      if (script[name]) socket.write(script[name](body));
    });
    socket.on('data', (bytes: Buffer) => decoder.commit(bytes.copy(decoder.space()))).on('error', () => undefined);
  });
  return { serviceUrl: `pulsar://${await listen(server)}`, received };
}

function lookupAnswer(requestId: number | undefined, response: string, brokerServiceUrl: string): Buffer {
  return encodeCommand('lookupTopicResponse', { requestId, response, brokerServiceUrl, authoritative: true });
}

const httpServer = (handler: RequestListener) => listen(createHttpServer(handler));

test('a closed port is named with its cause, and the next host of the URL is tried', async () => {
  const address = `127.0.0.1:${await freePort()}`;
  await expect(openSession({ serviceUrl: `pulsar://${address}` }).connect()).rejects.toMatchObject(
    failure('CONNECT_FAILED', `${address}: the connection was refused`),
  );
  const serviceUrl = sharedPulsar().serviceUrl.replace('//', `//${address},`);
  expect((await openSession({ serviceUrl }).connect()).supportsScalableTopics).toBe(true);
});

test("the HTTP port given as the broker's, and the reverse, say so", async () => {
  const { serviceUrl, adminUrl } = sharedPulsar();
  const session = openSession({
    serviceUrl: adminUrl.replace('http', 'pulsar'),
    adminUrl: serviceUrl.replace('pulsar', 'http'),
  });
  await expect(session.connect()).rejects.toMatchObject(failure('WRONG_PROTOCOL', 'is an HTTP port'));
  await expect(session.admin.tenants()).rejects.toMatchObject(failure('CONNECT_FAILED', 'without an HTTP answer'));
});

test.each([
  ['an impossible size', 'ffffffff00000004', 'over the limit'],
  ['a command longer than its frame', '0000000600000009', 'claims a command'],
  ['a command that is not protobuf', '0000000700000003ffffff', 'cut short'],
])('a frame with %s fails the request and the connection', async (_what, hex, words) => {
  const session = openSession(await fakeBroker({ getSchema: () => Buffer.from(hex, 'hex') }));
  const { closed } = await session.connect();
  await expect(session.getSchema(TOPIC)).rejects.toMatchObject(failure('CORRUPT_DATA', words));
  expect((await closed).code).toBe('CORRUPT_DATA');
});

test('a broker that falls silent times a request out, and then loses the connection', async () => {
  const broker = await fakeBroker();
  const session = openSession({ ...broker, operationTimeoutMs: 1000, keepAliveMs: 700 });
  const { closed } = await session.connect();
  await expect(session.getSchema(TOPIC)).rejects.toMatchObject({ code: 'TIMEOUT' });
  expect(await closed).toMatchObject(failure('CONNECTION_LOST', 'pings'));
});

test('an advertised address that cannot be reached is named', async () => {
  const advertised = `127.0.0.1:${await freePort()}`;
  const broker = await fakeBroker({
    lookupTopic: ({ requestId }) => lookupAnswer(requestId, 'Connect', `pulsar://${advertised}`),
  });
  await expect(openSession(broker).ownerConnection(TOPIC)).rejects.toMatchObject(
    failure('CONNECT_FAILED', `advertises ${advertised}`),
  );
});

test('a lookup follows a redirect as authoritative, and is then remembered', async () => {
  const owner = await fakeBroker();
  const leader = await fakeBroker({
    lookupTopic: ({ requestId, authoritative }) =>
      lookupAnswer(requestId, 'Connect', authoritative ? owner.serviceUrl : ''),
  });
  const entry = await fakeBroker({
    lookupTopic: ({ requestId }) => lookupAnswer(requestId, 'Redirect', leader.serviceUrl),
  });
  const session = openSession(entry);
  expect(await session.ownerConnection(TOPIC)).toBe(await session.ownerConnection(TOPIC));
  expect([entry.received, owner.received]).toEqual([['connect', 'lookupTopic'], ['connect']]);
});

test('a broker without scalable topics is never sent their commands', async () => {
  const broker = await fakeBroker();
  await expect(fetchLayout(openSession(broker), 'orders')).rejects.toMatchObject(failure('UNSUPPORTED', '4.2.4'));
  expect(broker.received).toEqual(['connect']);
});

test.each([
  ['another broker of the cluster keeps method, body and token', true, 'Bearer secret'],
  ['a server outside the cluster gets no token', false, undefined],
])('a 307 to %s', async (_what, isMember, authorization) => {
  const target = await httpServer((request, response) => {
    const { method, url, headers } = request;
    void text(request).then((body) => response.end(JSON.stringify([method, url, body, headers.authorization ?? ''])));
  });
  const first = await httpServer((request, response) => {
    if (request.url === '/admin/v2/brokers') response.end(JSON.stringify(isMember ? [first, target] : [first]));
    else response.writeHead(307, { location: `http://${target}${request.url}` }).end();
  });
  const { admin } = openSession({ adminUrl: `http://${first}`, token });
  expect(await admin.request('POST', '/a%20b', { body: { n: 1 }, query: { q: 'x y' } })).toEqual([
    'POST',
    '/a%20b?q=x%20y',
    '{"n":1}',
    authorization ?? '',
  ]);
});

test.each([
  ["to the host of the topic's owner keeps the token", '127.0.0.1', '', 'Bearer secret'],
  ['to another path there loses it', '127.0.0.1', '/login', ''],
  ['to a host that the cluster does not name loses it', 'elsewhere.invalid', '', ''],
])('for a role that may not list brokers, a 307 %s', async (_what, ownerHost, prefix, authorization) => {
  const broker = await fakeBroker({
    lookupTopic: ({ requestId }) => lookupAnswer(requestId, 'Connect', `pulsar://${ownerHost}:6650`),
  });
  const target = await httpServer((request, response) =>
    response.end(JSON.stringify(request.headers.authorization ?? '')),
  );
  const first = await httpServer((request, response) => {
    if (request.url === '/admin/v2/brokers') response.writeHead(401).end('{"reason":"Super-users only"}');
    else response.writeHead(307, { location: `http://${target}${prefix}${request.url}?authoritative=true` }).end();
  });
  const { admin } = openSession({ serviceUrl: broker.serviceUrl, adminUrl: `http://${first}`, token });
  expect(await admin.request('GET', '/admin/v2/persistent/public/default/a%20b/stats')).toBe(authorization);
});

test('an HTTP answer that is too large, too slow or redirected for ever is cut off', async () => {
  const address = await httpServer((request, response) => {
    if (request.url === '/large') response.end(Buffer.alloc(2000));
    if (request.url === '/loop') response.writeHead(307, { location: '/loop' }).end();
  });
  const http = new HttpClient({ baseUrl: `http://${address}`, dialer: createDialer(), maxResponseBytes: 1000 });
  onTestFinished(() => http.close());
  const get = (path: string, timeoutMs?: number) => http.request({ method: 'GET', path, timeoutMs });
  await expect(get('/large')).rejects.toMatchObject(failure('LIMIT_EXCEEDED', '1000 bytes'));
  await expect(get('/slow', 50)).rejects.toMatchObject(failure('TIMEOUT', address));
  await expect(get('/loop')).rejects.toMatchObject(failure('BROKER_UNAVAILABLE', 'redirected'));
});

test('an authentication method answers each challenge, and starts afresh when the broker asks for that', async () => {
  const heard: string[] = [];
  const challenges = ['nonce', 'PulsarAuthRefresh'];
  const hear = ({ authData, response }: Asked): Buffer => {
    heard.push(String(response?.authData ?? authData));
    const next = challenges.shift();
    return next
      ? encodeCommand('authChallenge', { challenge: { authData: Buffer.from(next) } })
      : encodeCommand('connected', { serverVersion: '4.2.4', maxMessageSize: 5 << 20 });
  };
  const { serviceUrl } = await fakeBroker({ connect: hear, authResponse: hear });
  const authentication: Authentication = {
    method: 'rounds',
    data: ({ brokerHost }) => `hello ${brokerHost}`,
    respond: (challenge) => `signed ${challenge.toString()}`,
  };
  await openSession({ serviceUrl, authentication }).connect();
  expect(heard).toEqual(['hello 127.0.0.1', 'signed nonce', 'hello 127.0.0.1']);

  challenges.push('nonce');
  await expect(
    openSession({ serviceUrl, authentication: { ...authentication, respond: undefined } }).connect(),
  ).rejects.toMatchObject(failure('AUTHENTICATION_FAILED', 'rounds failed: it gave no answer'));
});

test('lookups wait for their turn, are refused past the limit, and follow only so many redirects', async () => {
  const silent = await fakeBroker({ getSchema: ({ requestId }) => encodeCommand('getSchemaResponse', { requestId }) });
  const session = openSession({ serviceUrl: silent.serviceUrl, maxConcurrentLookups: 2, maxLookups: 3 });
  const lookups = [0, 1, 2, 3].map((n) => session.ownerConnection(TOPIC + n).catch((error: unknown) => error));
  expect(await lookups[3]).toMatchObject(failure('BROKER_UNAVAILABLE', '3 lookups are under way'));
  await session.getSchema(TOPIC);
  expect(silent.received.filter((name) => name === 'lookupTopic')).toHaveLength(2);
  await session.close();
  expect(await lookups[2]).toMatchObject({ code: 'CLOSED' });

  const circular = await fakeBroker({
    lookupTopic: ({ requestId }): Buffer => lookupAnswer(requestId, 'Redirect', circular.serviceUrl),
  });
  await expect(
    openSession({ serviceUrl: circular.serviceUrl, maxLookupRedirects: 2 }).ownerConnection(TOPIC),
  ).rejects.toMatchObject(failure('BROKER_UNAVAILABLE', 'more than 2 times'));
  expect(circular.received.filter((name) => name === 'lookupTopic')).toHaveLength(3);
});

test("the TLS policy's least version and ciphers decide what the handshake may agree on", async () => {
  const folder = await mkdtemp(join(tmpdir(), 'weir-tls-'));
  onTestFinished(() => rm(folder, { recursive: true }));
  const { caFile, certificateFile, keyFile } = await makeCertificates(folder);
  const [cert, key] = await Promise.all([readFile(certificateFile), readFile(keyFile)]);
  const agreed: string[] = [];
  const server = createTlsServer({ cert, key, maxVersion: 'TLSv1.2' }, (socket) => {
    agreed.push(socket.getCipher().name);
    socket.destroy();
  });
  const serviceUrl = `pulsar+ssl://${await listen(server)}`;
  const connect = (tls: TlsPolicy) =>
    openClient({ serviceUrl, tls: { caFile, ...tls } }).createProducer({ topic: TOPIC });
  await expect(connect({ minVersion: 'TLSv1.3' })).rejects.toMatchObject(failure('TLS_FAILED', 'protocol version'));
  await expect(connect({ ciphers: 'CHACHA20' })).rejects.toMatchObject({ code: 'CONNECT_FAILED' });
  expect(agreed[0]).toContain('CHACHA20');
});
