import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import type { RequestListener } from 'node:http';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { createDialer } from '../../electron/net/dialer.ts';
import { HttpClient, parseHttpServers } from '../../electron/net/http.ts';
import { freePort, LOOPBACK } from '../../electron/sandbox/ports.ts';
import { sharedPulsar } from '../servers/pulsar.ts';
import { builtCli } from '../support/cli.ts';
import { scratchFolder } from '../support/engine.ts';

const home = scratchFolder();
const cli = await builtCli(home);
const closedHost = async () => `${LOOPBACK}:${await freePort()}`;

async function serve(answer: RequestListener = (_request, response) => response.end()) {
  const asked: string[] = [];
  const server = createServer((request, response) => (asked.push(request.method!), answer(request, response)));
  await once(server.listen(0, LOOPBACK), 'listening');
  onTestFinished(() => server.close().closeAllConnections());
  return { host: `${LOOPBACK}:${(server.address() as AddressInfo).port}`, asked };
}

function clientOf(...hosts: string[]) {
  const http = new HttpClient({ baseUrl: `http://${hosts.join(',')}`, dialer: createDialer() });
  onTestFinished(() => http.close());
  return async (method: string, timeoutMs?: number) =>
    new URL((await http.request({ method, path: '/', timeoutMs })).origin).host;
}

test.each([
  ['http://one:1,two:2', ['http://one:1/', 'http://two:2/']],
  ['https://one:1/, https://[::1]:2/pulsar', ['https://one:1/pulsar', 'https://[::1]:2/pulsar']],
  ['http://one/a;two:2/b', ['http://one/a', 'http://two:2/b']],
  ['http://one/,two', ['http://one/', 'http://two/']],
  ['http://gateway/pulsar;v=1,eu/admin', ['http://gateway/pulsar;v=1,eu/admin']],
])('%s names its servers', (text, servers) => {
  expect(parseHttpServers(text).map(String)).toEqual(servers);
});

test.each(['one:1', 'http://one,', 'https://one,http://two', 'http://one:x,two'])('%s is refused', (text) => {
  expect(() => parseHttpServers(text)).toThrow('is not an HTTP URL');
});

test("a client.conf whose first admin host is down is imported, and reaches Pulsar's admin API", async () => {
  const { serviceUrl, adminUrl } = sharedPulsar();
  const file = join(home, 'several.conf');
  writeFileSync(
    file,
    `brokerServiceUrl=${serviceUrl}\nwebServiceUrl=http://${await closedHost()},${new URL(adminUrl).host}/`,
  );
  await cli(['connection', 'import', file]).ended;
  const steps = (await cli(['connection', 'test', 'several', '--json']).ended).lines();
  expect(steps).toContainEqual(expect.objectContaining({ name: 'List namespaces', outcome: 'passed' }));
});

test.each<[string, RequestListener]>([
  ['hangs up', (request) => request.socket.destroy()],
  ['is starting', (_request, response) => response.writeHead(503).end()],
  ['is silent', () => undefined],
])('a read leaves a server that %s, and later ones begin with the next', async (_how, fault) => {
  const [bad, good] = [await serve(fault), await serve()];
  const ask = clientOf(bad.host, good.host);
  expect([await ask('GET', 1000), await ask('PUT')]).toEqual([good.host, good.host]);
  expect(bad.asked).toEqual(['GET']);
});

test('a write goes to the next server only if it was never sent', async () => {
  const [bad, good] = [await serve((request) => request.socket.destroy()), await serve()];
  const ask = clientOf(await closedHost(), bad.host, good.host);
  await expect(ask('POST')).rejects.toThrow(bad.host);
  expect([bad.asked, good.asked]).toEqual([['POST'], []]);
  expect(await ask('POST')).toBe(good.host);
});

test('when every server is down, each is named', async () => {
  const hosts = [await closedHost(), await closedHost()];
  await expect(clientOf(...hosts)('GET')).rejects.toMatchObject({
    code: 'CONNECT_FAILED',
    message: expect.stringMatching(hosts.join('.*')),
  });
});
