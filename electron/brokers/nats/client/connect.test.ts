// Faults that a real server will not produce, from a scripted one in memory.

import type { Socket } from 'node:net';
import { Duplex } from 'node:stream';
import * as fc from 'fast-check';
import { afterEach, expect, onTestFinished, test, vi } from 'vitest';
import type { Dialer } from '../../../net/dialer.ts';
import type { NatsDelivery } from '../wire/stored.ts';
import { connect } from './connect.ts';
import type { NatsSocket } from './connection.ts';

const GREETING = 'INFO {"version":"2.15.3","max_payload":1024,"headers":true}\r\n';
const SILENCE_MS = 1000;
const REQUEST = { subject: 'ask', body: '', timeoutMs: 60_000 };

afterEach(() => {
  vi.useRealTimers();
  vi.restoreAllMocks();
});

/** Answers the sign-in with `welcome`, and then sends only what the test tells it to. */
function scriptedServer(welcome = 'PONG\r\n', { thenClose = false } = {}) {
  let heard = '';
  const asked = Promise.withResolvers<string>();
  const socket = new Duplex({
    read: () => undefined,
    write(chunk: Buffer, _, done) {
      if (heard === '') socket.push(welcome);
      if (thenClose) setImmediate(() => socket.destroy());
      heard += chunk.toString();
      const [, inbox] = /^PUB ask (\S+)/m.exec(heard) ?? [];
      if (inbox) asked.resolve(inbox);
      done();
    },
  });
  socket.push(GREETING);
  const dialer: Dialer = {
    silenceMs: SILENCE_MS,
    dial: () => Promise.resolve(socket as Socket),
    secure: () => Promise.reject(new Error('This server has no TLS.')),
  };
  return {
    socket,
    /** Where the reply to `REQUEST` goes. */
    inbox: asked.promise,
    heard: () => heard,
    async connect(token?: string): Promise<NatsSocket> {
      const network = { dialer, login: undefined, token: token ? () => Promise.resolve(token) : undefined };
      const connection = await connect({ host: 'nats', port: 4222, tls: false }, network, new AbortController().signal);
      onTestFinished(() => connection.close());
      return connection;
    },
  };
}

function framed(inbox: string, { headers, body }: NatsDelivery): Buffer {
  const line = `HMSG ${inbox} 1 ${headers.length} ${headers.length + body.length}\r\n`;
  return Buffer.concat([Buffer.from(line), headers, body, Buffer.from('\r\nPING\r\n')]);
}

test('replies keep their bytes however the network cuts them up', async () => {
  vi.useFakeTimers();
  const bytes = fc.uint8Array({ maxLength: 60 }).map((array) => Buffer.from(array));
  const replies = fc.array(fc.record({ headers: bytes, body: bytes }), { minLength: 1 });
  await fc.assert(
    fc.asyncProperty(replies, fc.integer({ min: 1, max: 200 }), async (sent, size) => {
      const server = scriptedServer();
      const taken: NatsDelivery[] = [];
      const all = (await server.connect()).exchange(REQUEST, (one) =>
        taken.push(one) < sent.length ? undefined : taken,
      );
      const inbox = await server.inbox;
      const wire = Buffer.concat(sent.map((one) => framed(inbox, one)));
      for (let at = 0; at < wire.length; at += size) server.socket.push(wire.subarray(at, at + size));
      expect(await all).toEqual(sent);
    }),
    { seed: 4222, numRuns: 60 },
  );
});

test('connections that open at once each keep to their own dialer', async () => {
  const [first, second] = [scriptedServer(), scriptedServer()];
  await Promise.all([first.connect('first'), second.connect('second')]);
  expect(first.heard().match(/"auth_token":"\w+"/g)).toEqual(['"auth_token":"first"']);
  expect(second.heard().match(/"auth_token":"\w+"/g)).toEqual(['"auth_token":"second"']);
});

test.each([
  ['nonsense\r\n', 'WRONG_PROTOCOL', 'nats:4222 is not a NATS server'],
  ["-ERR 'maximum connections exceeded'\r\n", 'CONNECT_FAILED', 'maximum connections exceeded'],
  ["-ERR 'Authentication Timeout'\r\n", 'AUTHENTICATION_FAILED', 'Authentication Timeout'],
])('a sign-in that is answered with %j fails with its cause', async (answer, code, cause) => {
  const server = scriptedServer(answer, { thenClose: true });
  await expect(server.connect()).rejects.toMatchObject({ code, message: expect.stringContaining(cause) });
});

test.each([
  ['MSG a 1 99999999999\r\n', 'a frame that is not valid NATS'],
  ['nonsense, and then a message', 'a frame that is not valid NATS'],
  ["-ERR 'Slow Consumer'\r\n", "the server said 'Slow Consumer'"],
  ["-ERR 'User Authentication Expired'\r\n", "the server said 'User Authentication Expired'"],
  ['MSG a 1 5\r\nhal', 'the server closed it'],
])('a connection that ends with %j fails its requests with the cause, and prints nothing', async (last, cause) => {
  const print = vi.spyOn(console, 'log');
  const server = scriptedServer();
  const connection = await server.connect();
  const reply = connection.request(REQUEST);
  await server.inbox;
  server.socket.push(last);
  server.socket.destroy();
  await expect(reply).rejects.toMatchObject({ code: 'CONNECTION_LOST', message: expect.stringContaining(cause) });
  await expect(connection.request(REQUEST)).rejects.toBe(await connection.closed);
  expect(print).not.toHaveBeenCalled();
});

test('a server that sends slowly is kept although no pong gets through, and a silent one is given up', async () => {
  vi.useFakeTimers();
  const server = scriptedServer();
  const connection = await server.connect();
  server.socket.push('MSG a 1 1000\r\n');
  for (let step = 0; step < 20; step++) {
    server.socket.push('x');
    await vi.advanceTimersByTimeAsync(SILENCE_MS / 2);
  }
  expect(connection.isOpen).toBe(true);
  await vi.advanceTimersByTimeAsync(SILENCE_MS);
  expect((await connection.closed).message).toContain('the server stopped answering');
  expect(server.socket.destroyed).toBe(true);
});

test('a request that is too large is refused, and the connection stays open', async () => {
  const connection = await scriptedServer().connect();
  const reply = connection.request({ ...REQUEST, body: Buffer.alloc(1025) });
  await expect(reply).rejects.toMatchObject({ code: 'INVALID_INPUT', message: expect.stringContaining('max_payload') });
  expect(connection.isOpen).toBe(true);
});
