import { join } from 'node:path';
import { expect, test, vi } from 'vitest';
import { freePort, LOOPBACK } from '../../electron/sandbox/ports.ts';
import { runProgram } from '../../electron/sandbox/programs.ts';
import { startNats } from '../servers/nats.ts';
import { FAR_DOMAIN, farUrl, startSocksProxy } from '../servers/tunnels.ts';
import { attachedEngine, scratchFolder } from '../support/engine.ts';
import { SETTLED } from './cluster-support.ts';

const folder = scratchFolder();
const selfSigned = `req -x509 -newkey rsa:2048 -nodes -subj /CN=nats -addext subjectAltName=DNS:nats.${FAR_DOMAIN}`;
await runProgram('openssl', `${selfSigned} -keyout key.pem -out cert.pem`.split(' '), { cwd: folder });
const caFile = join(folder, 'cert.pem');
const tls = { cert_file: caFile, key_file: join(folder, 'key.pem'), timeout: 30 };
const api = await attachedEngine({ url: `nats://${LOOPBACK}` });

test("through a tunnel it fails over to an advertised IP address that has the URL's certificate, and to no stranger", async () => {
  const route = `${LOOPBACK}:${await freePort()}`;
  const settings = { tls, jetstream: false };
  await using first = await startNats({ ...settings, cluster: { name: 'two', listen: route } });
  await using second = await startNats({
    ...settings,
    cluster: { name: 'two', listen: `${LOOPBACK}:${await freePort()}`, routes: [`nats://${route}`] },
  });
  await using proxy = await startSocksProxy();
  const tunnel = { kind: 'socks5', host: proxy.host, port: proxy.port } as const;
  const profile = { name: 'far', url: farUrl(first.url, 'nats'), tunnel, tls: { caFile }, readOnly: false };
  // The servers take a moment to meet.
  const steps = async () => JSON.stringify(await api.call('connections.test', { profile }));
  await vi.waitFor(async () => expect(await steps()).toMatch(new RegExp(`also tries .*${second.address}`)), SETTLED);
  await api.call('connections.attach', { profile });
  const statuses = api.stream('connections.watch', { connection: 'far' })[Symbol.asyncIterator]();
  const next = async () => (await statuses.next()).value;
  expect(await next()).toMatchObject({ state: 'online' });

  proxy.destinations.length = 0;
  await first.kill();
  expect([await next(), await next()]).toMatchObject([{ state: 'offline' }, { state: 'online' }]);
  expect(proxy.destinations).toContain(second.address);

  await second.kill();
  await using _stranger = await startNats({ ...settings, listen: second.address });
  let status = await next();
  while (status.state === 'offline' && !status.failure.message.includes('not a server of')) status = await next();
  expect(status).toMatchObject({
    failure: { message: expect.stringContaining(`${second.address} is not a server of the cluster two`) },
  });
  await statuses.return?.();
});
