import { readFileSync, existsSync } from 'node:fs';
import { get } from 'node:https';
import { expect, onTestFinished, test } from 'vitest';
import { startWitness } from '../witnesses/pulsar.ts';
import { freshNamespace, startPrivatePulsar } from './pulsar.ts';

test('a secured server checks roles over TLS, keeps its data through a kill and a restart, and leaves none', async () => {
  const server = await startPrivatePulsar({ secure: true });
  onTestFinished(() => server.stop());
  const namespace = await freshNamespace(server);
  const statusOf = (path: string, token: string) =>
    new Promise((resolve, reject) => {
      const options = { ca: readFileSync(server.caFile), headers: { authorization: `Bearer ${token}` } };
      get(`${server.adminUrl}/admin/v2/${path}`, options, (reply) => resolve(reply.resume().statusCode)).on(
        'error',
        reject,
      );
    });
  expect(await statusOf('tenants', server.adminToken)).toBe(200);
  expect(await statusOf('tenants', server.viewerToken)).toBe(401);
  expect(await statusOf(`scalable/${namespace}`, server.viewerToken)).toBe(200);

  const witness = await startWitness(server);
  onTestFinished(() => witness.close());
  const topic = `persistent://${namespace}/kept`;
  await witness.produce({ topic, messages: [{ value: 'before' }] });
  await server.restart();
  await server.kill();
  await server.start();
  expect(await witness.read({ topic, count: 1 })).toMatchObject([{ text: 'before' }]);

  await server.stop();
  expect(existsSync(server.folder)).toBe(false);
}, 300_000);
