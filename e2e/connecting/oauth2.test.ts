import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { text } from 'node:stream/consumers';
import { expect, onTestFinished, test, vi } from 'vitest';
import { createDialer } from '../../electron/net/dialer.ts';
import { oauth2Tokens } from '../../electron/net/oauth2.ts';
import { startIssuer } from '../servers/issuer.ts';

const secret = 'p+ss w%rd:1';
const tokensOf = (options: object) =>
  oauth2Tokens({ clientId: 'viewer', clientSecret: secret, ...options }, createDialer());

test.each([false, true])(
  'callers share one token from a discovered endpoint, with the secret in a header: %s',
  async (basic) => {
    await using issuer = await startIssuer({ secret, basic });
    const token = tokensOf({ issuerUrl: `${issuer.url}/`, audience: 'urn:cluster', scope: 'read write' });
    expect(new Set([...(await Promise.all([token(), token()])), await token()]).size).toBe(1);
    expect(issuer.grants).toMatchObject([{ audience: 'urn:cluster', scope: 'read write' }]);
  },
);

test('a token is renewed before it expires, and serves until then if the issuer is down', async () => {
  await using issuer = await startIssuer({ secret });
  vi.useFakeTimers({ toFake: ['Date'] });
  onTestFinished(() => void vi.useRealTimers());
  const token = tokensOf({ tokenUrl: `${issuer.url}/token` });
  const afterMinutes = (minutes: number) => (vi.setSystemTime(Date.now() + minutes * 60_000), token());
  const first = await token();
  expect(await afterMinutes(40)).toBe(first);
  const second = await afterMinutes(10);
  expect(second).not.toBe(first);
  issuer.down = true;
  expect(await afterMinutes(50)).toBe(second);
  await expect(afterMinutes(11)).rejects.toMatchObject({ code: 'BROKER_UNAVAILABLE' });
});

test('a refusal gives its reason, and a server that is no issuer is named', async () => {
  await using issuer = await startIssuer({ secret: 'another' });
  await expect(tokensOf({ issuerUrl: issuer.url })()).rejects.toMatchObject({
    code: 'AUTHENTICATION_FAILED',
    message: expect.stringMatching(/invalid_client: client authentication failed$/),
  });
  await expect(tokensOf({ issuerUrl: `${issuer.url}/typo` })()).rejects.toMatchObject({ code: 'WRONG_PROTOCOL' });
});

test('the secret is kept out of a refusal that repeats it', async () => {
  await using careless = createServer((request, response) => {
    void text(request).then((form) => {
      const error = `Not ${new URLSearchParams(form).get('client_secret')}`;
      response.writeHead(400, { connection: 'close' }).end(JSON.stringify({ error }));
    });
  });
  await once(careless.listen(0, '127.0.0.1'), 'listening');
  const tokenUrl = `http://127.0.0.1:${(careless.address() as AddressInfo).port}`;
  await expect(tokensOf({ tokenUrl })()).rejects.toThrow(/Not …$/);
});
