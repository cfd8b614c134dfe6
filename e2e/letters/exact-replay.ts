// What a replay must do on every broker, counted by that broker's own client.

import { expect, onTestFinished, test } from 'vitest';
import { createEngine } from '../../electron/engine/api/engine.ts';
import type { EngineClient } from '../../electron/engine/api/engine.ts';
import { LOOPBACK } from '../../electron/sandbox/ports.ts';
import type { InputOf } from '../../shared/contract/api.ts';
import type { Job } from '../../shared/model/change.ts';
import { FaultyNetwork } from '../faults/faulty-network.ts';
import { applied } from '../support/changes.ts';
import { builtCli } from '../support/cli.ts';
import type { RunningCli } from '../support/cli.ts';
import { connection } from '../support/engine.ts';
import { newProcess, testHome } from '../support/identity.ts';

export interface ReplayBroker {
  profile: Pick<InputOf<'connections.attach'>['profile'], 'url' | 'adminUrl' | 'allowUnsupportedWrites'>;
  createTopic(): Promise<string>;
  write(topic: string, messages: { key: string; value: string }[]): Promise<unknown>;
  /** Every value, each key's in order. A client that cannot tell the end waits for `expected`, and then a little. */
  read(topic: string, expected: number): Promise<string[]>;
  /** Where a topic takes only subjects of its own. */
  subjectIn?(topic: string): string;
}

export type ReplayInput = Omit<InputOf<'letters.replay'>, 'setId'>;

const KEYS = 13;
const SOON = { timeout: 60_000, interval: 10 };

export function orders(first: number, count: number): { key: string; value: string }[] {
  return Array.from({ length: count }, (_, index) => {
    const seq = first + index;
    return { key: `k${seq % KEYS}`, value: JSON.stringify({ seq, status: 'failed' }) };
  });
}

/** Equal only if nothing is missing, repeated, or out of its key's order. */
export function seqsByKey(values: string[]): Record<string, number[] | undefined> {
  const seqs = values.map((value) => (JSON.parse(value) as { seq: number }).seq);
  return { ...Object.groupBy(seqs, (seq) => `k${seq % KEYS}`) };
}

export function timesOver(times: number, count: number): ReturnType<typeof seqsByKey> {
  return seqsByKey(Array.from({ length: times }, () => orders(0, count).map(({ value }) => value)).flat());
}

export async function openSet(api: EngineClient, from: InputOf<'letters.open'>['from']): Promise<string> {
  return (await Array.fromAsync(api.stream('letters.open', { connection, from }))).at(-1)!.setId!;
}

export async function planQueue(api: EngineClient, queue: string, input: ReplayInput = {}) {
  return api.call('letters.replay', { setId: await openSet(api, { queue }), ...input });
}

export async function statusesOf(api: EngineClient, queue: string) {
  return (await api.call('letters.overview', { setId: await openSet(api, { queue }) })).byStatus;
}

/** Starts a plan, pauses it once it has sent something, and quits. */
export async function pauseAndQuit(
  home: string,
  profile: ReplayBroker['profile'],
  plan: (api: EngineClient) => Promise<{ id: string }>,
): Promise<string> {
  const engine = createEngine({ home });
  onTestFinished(() => engine.close());
  const api = engine.client();
  await api.call('connections.attach', { profile: { name: connection, readOnly: false, ...profile } });
  const { id: jobId } = await api.call('jobs.start', { planId: (await plan(api)).id });
  for await (const { job } of api.stream('jobs.watch', { jobId })) if (job.counts.sent) break;
  await api.call('jobs.control', { jobId, request: 'pause' });
  await engine.close();
  return jobId;
}

export async function resumed(api: EngineClient, jobId: string): Promise<Job> {
  await api.call('jobs.resume', { jobId });
  return (await Array.fromAsync(api.stream('jobs.watch', { jobId }))).at(-1)!.job;
}

/** Runs a replay on the command line until the network holds some of its copies. */
export async function runUntilSendsHeld(network: FaultyNetwork, home: string, args: string[]): Promise<RunningCli> {
  const proxy = `${LOOPBACK}:${await network.socksPort()}`;
  const run = (await builtCli(home))([...args, '--socks5', proxy, '--rate', '100', '--yes', '--json']);
  onTestFinished(() => void run.child.kill('SIGKILL'));
  await expect.poll(() => run.stdout + run.stderr, SOON).toContain('"outcome":"sent"');
  network.holdSends();
  await expect.poll(() => network.isHolding('"failed"'), SOON).toBe(true);
  return run;
}

export async function killWithSendsHeld(network: FaultyNetwork, home: string, args: string[]): Promise<void> {
  const run = await runUntilSendsHeld(network, home, args);
  run.child.kill('SIGKILL');
  await run.ended;
}

export function testExactReplay(broker: ReplayBroker): void {
  const { profile } = broker;
  const flags = [
    '-c',
    profile.url,
    ...(profile.adminUrl ? ['--admin', profile.adminUrl] : []),
    ...(profile.allowUnsupportedWrites ? ['--allow-unsupported-writes'] : []),
  ];
  const to = (topic: string): ReplayInput => ({ topic, subject: broker.subjectIn?.(topic) });
  async function topicWith(count: number): Promise<string> {
    const topic = await broker.createTopic();
    await broker.write(topic, orders(0, count));
    return topic;
  }
  const replayMatches = async (api: EngineClient, topic: string, input: ReplayInput = {}) => {
    const setId = await openSet(api, { search: { topics: [topic], criteria: { contains: 'failed' } } });
    return applied(api, api.call('letters.replay', { setId, ...input }));
  };

  test('a rehearsal is remembered for its own target, and only arrival in the source settles a letter', async () => {
    const [queue, source, scratch] = [await topicWith(10), await broker.createTopic(), await broker.createTopic()];
    const api = await newProcess(testHome(), profile);
    await api.call('queues.mark', { connection, topic: queue, mark: { isQueue: true, source } });
    const outstanding = async () => (await api.call('queues.get', { connection, topic: queue }))?.notReplayed;

    const rehearsal = await planQueue(api, queue, { ...to(scratch), limit: 4 });
    expect(rehearsal.warnings).toContainEqual(expect.stringMatching(/^This is a rehearsal for 4 letters/));
    await applied(api, rehearsal);
    expect([await statusesOf(api, queue), await outstanding()]).toEqual([{ rehearsed: 4, waiting: 6 }, 10]);
    expect((await applied(api, planQueue(api, queue, to(scratch)))).counts).toEqual({ sent: 6, skipped: 4 });

    const home = { subject: broker.subjectIn?.(source) };
    expect((await applied(api, planQueue(api, queue, home))).counts).toEqual({ sent: 10 });
    expect([await statusesOf(api, queue), await outstanding()]).toEqual([{ replayed: 10 }, 0]);
    expect((await applied(api, planQueue(api, queue, home))).counts).toEqual({ skipped: 10 });
    for (const topic of [source, scratch]) expect(seqsByKey(await broker.read(topic, 10))).toEqual(timesOver(1, 10));
  });

  test('a replay into the topic that it searches does not pick up its own copies', async () => {
    const topic = await topicWith(10);
    const api = await newProcess(testHome(), profile);
    expect((await replayMatches(api, topic, { limit: 4 })).counts).toEqual({ sent: 4 });
    expect((await replayMatches(api, topic)).counts).toEqual({ sent: 6, skipped: 8 });
    expect((await replayMatches(api, topic, { again: true })).counts).toEqual({ sent: 10, skipped: 10 });
    expect(seqsByKey(await broker.read(topic, 30))).toEqual(timesOver(3, 10));
  });

  test.each(['before', 'after'])(
    'a killed replay is finished exactly, when the bytes that the network held arrive %s the next run',
    async (arrival) => {
      const [topic, home] = [await topicWith(600), testHome()];
      await using network = new FaultyNetwork();
      await killWithSendsHeld(network, home, [...flags, 'replay', topic, '--contains', 'failed']);
      if (arrival === 'before') await network.deliverHeld();
      const job = await replayMatches(await newProcess(home, profile), topic);
      expect(job).toMatchObject({ state: 'done' });
      await network.deliverHeld();
      expect(seqsByKey(await broker.read(topic, 1200))).toEqual(timesOver(2, 600));
    },
  );

  test('a replay that loses its connection is exact, though the bytes of that connection arrive at the end', async () => {
    const topic = await topicWith(300);
    await using network = new FaultyNetwork();
    const tunnel = { kind: 'socks5' as const, host: LOOPBACK, port: await network.socksPort() };
    const api = await newProcess(testHome(), { ...profile, tunnel });
    const setId = await openSet(api, { search: { topics: [topic] } });
    const { id: jobId } = await api.call('letters.replay', { setId, rate: 150 });
    await api.call('jobs.start', { planId: jobId });
    for await (const { job } of api.stream('jobs.watch', { jobId })) if (job.counts.sent) break;
    network.holdSends();
    await expect.poll(() => network.isHolding('"failed"'), SOON).toBe(true);
    network.hangUpOnHeldClients();
    const { job } = (await Array.fromAsync(api.stream('jobs.watch', { jobId }))).at(-1)!;
    expect([job.state, job.counts]).toEqual(['done', { sent: 300 }]);
    await network.deliverHeld();
    expect(seqsByKey(await broker.read(topic, 600))).toEqual(timesOver(2, 300));
  });

  test('a replay that is paused and quit goes on with the same letters, step, rate and target, even with again', async () => {
    const [queue, target, home] = [await topicWith(3000), await broker.createTopic(), testHome()];
    const steps = [{ kind: 'setField' as const, path: 'value.status', value: '"mended"' }];
    const rate = 1500;
    const input = { ...to(target), steps, rate, again: true, choice: { where: 'value.status == "failed"' } };
    const jobId = await pauseAndQuit(home, profile, (api) => planQueue(api, queue, input));
    await broker.write(queue, orders(3000, 50));

    const api = await newProcess(home, profile);
    const [stopped] = await api.call('jobs.list', {});
    const left = 3000 - stopped!.counts.sent!;
    expect([stopped?.state, left > 0]).toEqual(['interrupted', true]);
    const began = Date.now();
    const job = await resumed(api, jobId);
    expect([job.state, job.counts, job.note]).toEqual(['done', { sent: 3000 }, 'Sent 3,000 letters.']);
    // The first tenth of a second's letters go at once.
    expect(Date.now() - began).toBeGreaterThanOrEqual((left / rate) * 1000 - 150);
    const values = await broker.read(target, 3000);
    expect(seqsByKey(values)).toEqual(timesOver(1, 3000));
    expect(values.filter((value) => !value.includes('mended'))).toEqual([]);
  });
}
