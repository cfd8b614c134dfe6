import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, expect, test } from 'vitest';
import { freshNamespace, startPrivatePulsar } from '../servers/pulsar.ts';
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
import { createTopic } from '../support/pulsar-topics.ts';
import { startWitness } from '../witnesses/pulsar.ts';

const server = await startPrivatePulsar({ secure: true });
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
