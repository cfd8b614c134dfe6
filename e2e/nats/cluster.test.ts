// The tests share one cluster, and the later ones take servers out of it.

import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, expect, test, vi } from 'vitest';
import { resultOf } from '../checks/support.ts';
import { startNatsCluster, untilFormed } from '../servers/nats.ts';
import { builtCli } from '../support/cli.ts';
import { listConsumers } from '../support/consumers.ts';
import { attachedEngine, connection, gather, read, scratchFolder, valuesOf } from '../support/engine.ts';
import { diagnosis } from '../support/findings.ts';
import { startNatsWitness } from '../witnesses/nats.ts';
import { ask, leaderOf, SETTLED } from './cluster-support.ts';
import { headsOf, sequenced } from './support.ts';

const cluster = await startNatsCluster();
afterAll(() => cluster[Symbol.asyncDispose]());
await untilFormed(cluster);
const [first, second, last] = cluster.servers.map((server, index) => ({ ...server, name: `n${index}` }));
const witness = await startNatsWitness(last!.url);
afterAll(() => witness[Symbol.asyncDispose]());
const api = await attachedEngine({ url: first!.url, readOnly: false });
const folder = scratchFolder();
const weir = await builtCli(folder);

const replicated = (config = {}) => witness.createStream({ num_replicas: 3, allow_direct: true, ...config });
const stored = async (topic: string) => (await witness.manager.streams.info(topic)).state.messages;
const values = (count: number) => sequenced('', count).map(({ value }) => value);
const factsOf = async (topic: string) =>
  Object.fromEntries((await api.call('layout.get', { connection, topic })).parts[0]!.facts!);

/** `what` is `STREAM`, or `STREAM.CONSUMER`. */
async function lead(what: string, server: string): Promise<void> {
  const kind = what.includes('.') ? 'CONSUMER' : 'STREAM';
  await vi.waitFor(async () => {
    const { leader } = (await ask(witness, `${kind}.INFO.${what}`)).cluster!;
    if (leader !== server) await ask(witness, `${kind}.LEADER.STEPDOWN.${what}`, { placement: { preferred: server } });
    expect(leader).toBe(server);
  }, SETTLED);
}

/** The server puts a consumer with one replica where it likes, so this makes it until it is on the wanted one. */
async function addLoneConsumer(topic: string, name: string, server: string): Promise<void> {
  await vi.waitFor(async () => {
    await witness.addConsumer(topic, name, { num_replicas: 1 });
    const { leader } = (await witness.manager.consumers.info(topic, name)).cluster!;
    if (leader !== server) await witness.manager.consumers.delete(topic, name);
    expect(leader).toBe(server);
  }, SETTLED);
}

test('a stream and a consumer show their leader and replicas, and a capture gets as many', async () => {
  const topic = await replicated();
  await witness.addConsumer(topic, 'billing');
  await Promise.all([lead(topic, 'n1'), lead(`${topic}.billing`, 'n2')]);
  const inSync = { Cluster: 'three', 'Replica n0': 'in sync' };
  expect(await factsOf(topic)).toMatchObject({ ...inSync, Leader: 'n1', 'Replica n2': 'in sync' });
  expect((await weir(['-c', first!.url, 'layout', topic]).ended).stdout).toMatch(/Leader: n1\n +Replica n0: in sync$/m);
  const [billing] = (await listConsumers(api, topic)).subscriptions;
  expect(Object.fromEntries(billing!.facts!)).toMatchObject({ ...inSync, Leader: 'n2', 'Replica n1': 'in sync' });
  expect(await diagnosis(api, { topic })).toMatchObject({ findings: [], unchecked: [] });
  expect((await api.call('queues.capture', { connection })).facts).toContainEqual([
    'Keeps',
    expect.stringContaining('3 replicas'),
  ]);
});

test('a produce and a tail lose and double nothing through elections', async () => {
  const count = 20_000;
  const topic = await replicated();
  const file = join(folder, 'many.jsonl');
  const lines = values(count).map((text, index) => JSON.stringify({ subject: `${topic}.k${index}`, value: { text } }));
  writeFileSync(file, lines.join('\n'));
  await using tail = gather((signal) =>
    api.stream('messages.read', { connection, topics: [topic], follow: true }, signal),
  );
  const producing = weir(['-c', first!.url, 'produce', topic, file, '--yes']).ended;
  await vi.waitFor(async () => expect(await stored(topic)).toBeGreaterThan(0), { ...SETTLED, interval: 5 });
  const before = await leaderOf(witness, topic);
  await ask(witness, `STREAM.LEADER.STEPDOWN.${topic}`);
  await leaderOf(witness, topic, before);
  expect(await stored(topic)).toBeLessThan(count);

  expect(await producing).toMatchObject({ status: 0 });
  expect(await stored(topic)).toBe(count);
  const tailed = () => valuesOf(tail.items.flatMap(({ messages }) => messages));
  await expect.poll(() => tailed().length, SETTLED).toBe(count);
  expect(new Set(tailed())).toEqual(new Set(values(count)));
});

test('when its only named server is killed, a tail goes on through another, and what is offline is said', async () => {
  const topic = await replicated();
  await witness.addConsumer(topic, 'replicated');
  const lone = 'lone';
  await addLoneConsumer(topic, lone, 'n0');
  await Promise.all([lead(topic, 'n0'), lead(`${topic}.replicated`, 'n2')]);
  await witness.publish(sequenced(topic, 3));
  await using tail = gather((signal) =>
    api.stream('messages.read', { connection, topics: [topic], follow: true }, signal),
  );
  const tailed = () => valuesOf(tail.items.flatMap(({ messages }) => messages));
  await expect.poll(tailed, SETTLED).toEqual(values(3));
  const fixed = { name: 'fixed', url: `${first!.url}?discover=false` };
  await api.call('connections.attach', { profile: fixed });
  await read(api, topic, { connection: 'fixed' });

  await first!.kill();
  await leaderOf(witness, topic, 'n0');
  await vi.waitFor(async () => expect(await ask(witness, 'STREAM.NAMES')).toHaveProperty('total'), SETTLED);
  await witness.publish(sequenced(topic, 2, 4));
  await expect.poll(tailed, SETTLED).toEqual(values(5));
  expect(await headsOf(api, topic)).toMatchObject([{ value: { text: 'v4' } }, { value: { text: 'v5' } }]);
  await expect(read(api, topic, { connection: 'fixed' })).rejects.toMatchObject({ code: 'CONNECT_FAILED' });

  // A new leader gives a replica three seconds to be heard from.
  const ledMs = async () =>
    Date.now() - Date.parse((await ask(witness, `STREAM.INFO.${topic}`)).cluster!.leader_since!);
  await expect.poll(ledMs, SETTLED).toBeGreaterThan(3000);
  const reason = expect.stringContaining('The consumer is offline');
  const [listing, check, { findings, unchecked, backlogs }, { status, stdout }] = await Promise.all([
    listConsumers(api, topic),
    resultOf(api, { check: 'backlog', topic, subscription: lone, max: 100 }),
    diagnosis(api, { topic, forMs: 0 }),
    weir(['-c', last!.url, 'consumers', topic]).ended,
  ]);
  expect(listing).toMatchObject({
    subscriptions: [
      { name: 'replicated', backlog: 5 },
      { name: lone, offline: true, backlog: null, backlogUnknown: reason, caughtUp: false },
    ],
    incomplete: [reason],
  });
  expect(check).toMatchObject({ passed: false, detail: reason });
  expect(unchecked).toContainEqual(
    expect.objectContaining({ reason, codes: expect.arrayContaining(['no-consumers']) }),
  );
  expect(backlogs).toMatchObject([{ subscription: lone, backlog: null }, { backlog: 5 }]);
  expect([status, stdout]).toEqual([4, expect.stringMatching(/^lone .* unknown +offline$/m)]);
  const repair = expect.stringContaining('repair n0');
  expect(Object.fromEntries(findings.map((finding) => [finding.code, finding]))).toMatchObject({
    'under-replicated': { severity: 'warning', fix: repair },
    'consumer-under-replicated': { message: expect.stringContaining('replicated'), fix: repair },
    'consumer-offline': { severity: 'critical', subject: lone },
  });
  expect((await factsOf(topic))['Replica n0']).not.toBe('in sync');
});

test('a stream whose only server is shut down, and one without a leader, are findings and are not read', async () => {
  await first!.restart();
  await untilFormed(cluster);
  const lone = await witness.createStream({ placement: { tags: ['n1'] } });
  const paired = await witness.createStream({ num_replicas: 2, placement: { tags: ['pair'] } });
  await lead(paired, 'n1');
  await second!.shutDown();
  await vi.waitFor(async () => {
    expect(await ask(witness, `STREAM.INFO.${paired}`)).toHaveProperty('cluster.name');
    expect((await ask(witness, `STREAM.INFO.${paired}`)).cluster).not.toHaveProperty('leader');
    const offline = await witness.connection.request(`$JS.API.STREAM.INFO.${lone}`, '', { timeout: 2000 });
    expect(offline.json()).toMatchObject({ error: { err_code: 10_118 } });
  }, SETTLED);

  const causes = { [lone]: `The stream ${lone} is offline`, [paired]: `The stream ${paired} has no leader` };
  await Promise.all(
    Object.entries(causes).map(async ([topic, cause]) => {
      await using reading = gather((signal) => api.stream('messages.read', { connection, topics: [topic] }, signal));
      const { findings } = await diagnosis(api, { topic, forMs: 0 });
      expect(findings).toMatchObject([{ code: 'part-unavailable', severity: 'critical' }]);
      // A read waits for a stream that it could open, and says why, or fails with that cause.
      const told = () => (reading.error as Error | undefined)?.message ?? reading.items.at(-1)?.progress.stale?.message;
      await expect.poll(told, SETTLED).toContain(cause);
    }),
  );
});
