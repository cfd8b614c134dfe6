import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { CLUSTER_CAPABILITY_NAMES } from '../../../shared/model/cluster-capabilities.ts';
import { WeirError } from '../../../shared/model/errors.ts';
import { describeCoverage } from '../../../shared/model/finding-report.ts';
import { CAPABILITY_NAMES } from '../../../shared/model/topic.ts';
import type { Adapter, Broker } from '../../brokers/adapter.ts';
import { createEngine } from '../api/engine.ts';
import { TOPICS_PER_ROUND } from './cluster-sampler.ts';
import { restAfter, restAfterFailures } from './monitor.ts';
import { PULSAR_VOCABULARY } from '../../brokers/pulsar/vocabulary.ts';

const connection = 'large';

/** No test server can be given 10,000 topics in the time that a test has. The first has no leader. */
async function largeCluster() {
  const asked: string[] = [];
  const state = { isUp: true, listFailure: undefined as WeirError | undefined };
  const summary = (name: string) => ({ name, kind: 'plain', namespace: '', shortName: name });
  const absent = Object.fromEntries(CAPABILITY_NAMES.map((name) => [name, { absent: 'None.' }]));
  const adapter = {
    async connect() {
      if (!state.isUp) throw new WeirError('CONNECT_FAILED', 'It is down.');
      return { lost: new Promise(() => undefined) };
    },
    identification: {
      describe: async () => ({ traits: {}, marks: ['large'] }),
      fingerprint: async () => ({ origin: null, marks: [], createdAt: null }),
    },
    listNamespaces: async () => [''],
    async listTopics() {
      if (state.listFailure) throw state.listFailure;
      return Array.from({ length: 10_000 }, (_, index) => summary(`t${index}`));
    },
    capabilities: async () => Object.fromEntries(CLUSTER_CAPABILITY_NAMES.map((name) => [name, { absent: 'None.' }])),
    isFullName: () => true,
    openTopic: async (name: string) => ({
      summary: summary(name),
      partNoun: 'partition',
      vocabulary: PULSAR_VOCABULARY,
      capabilities: {
        ...absent,
        health: { unavailable: async () => (name === 't0' ? [{ part: '0', reason: 'None' }] : []) },
      },
      layout: async () => (asked.push(name), { topic: name, epoch: 0, parts: [] }),
    }),
    close: async () => undefined,
  } as unknown as Adapter;
  const broker: Broker = { addressOf: () => 'large', endpointsOf: () => [], open: () => adapter };
  const home = await mkdtemp(join(tmpdir(), 'weir-findings-'));
  const engine = createEngine({ home, findBroker: async () => broker });
  onTestFinished(() => engine.close().then(() => rm(home, { recursive: true })));
  const api = engine.client();
  await api.call('connections.attach', { profile: { name: connection, url: 'kafka://127.0.0.1:1' } });
  const watch = (input = {}) => {
    const events = api.stream('findings.watch', { connection, ...input })[Symbol.asyncIterator]();
    return async () => (await events.next()).value;
  };
  return { api, asked, state, watch };
}

test('a round of a large cluster asks about a few topics and the open one, and says what it has covered', async () => {
  const { asked, watch } = await largeCluster();
  const next = watch({ focus: 't9999' });
  expect(describeCoverage((await next()).current.coverage, PULSAR_VOCABULARY)).toBe(
    'Examined 40 of 10,000 topics, and read no messages.',
  );
  expect(asked).toHaveLength(TOPICS_PER_ROUND);
  expect(asked).toContain('t9999');
  expect((await next()).current.coverage.examined).toBe(2 * TOPICS_PER_ROUND);
});

test('without a sweep only the open topic is examined', async () => {
  const { asked, watch } = await largeCluster();
  expect((await watch({ focus: 't0', sweep: false })()).current.findings).toMatchObject([{ code: 'part-unavailable' }]);
  expect(asked).toEqual(['t0']);
});

test('a watch says that it is stale while the broker is away, and keeps its findings', async () => {
  const { api, state, watch } = await largeCluster();
  const next = watch();
  const { since } = (await next()).current.findings[0];
  state.isUp = false;
  expect(await next()).toMatchObject({ stale: { code: 'CONNECT_FAILED' } });
  state.isUp = true;
  await api.call('findings.refresh', { connection });
  expect((await next()).current.findings).toMatchObject([{ since }]);
});

test("a topic's diagnosis says so when its dead-letter queues could not be looked for", async () => {
  const { api, state } = await largeCluster();
  state.listFailure = new WeirError('TIMEOUT', 'No answer');
  const reports = await Array.fromAsync(
    api.stream('findings.diagnose', { connection, topic: 't1', forMs: 0, read: false }),
  );
  expect(reports.at(-1)!.coverage.incomplete).toEqual([
    'The dead-letter queues of t1 could not be looked for. No answer.',
  ]);
});

test('a mute is stored, shows in the running watch, and can be lifted once', async () => {
  const { api, watch } = await largeCluster();
  const next = watch({ focus: 't0', sweep: false });
  const target = { connection, topic: 't0', code: 'part-unavailable' } as const;
  await next();
  await api.call('findings.mute', target);
  expect((await next()).current.findings).toMatchObject([{ muted: true }]);
  expect(await api.call('findings.mutes', { connection })).toEqual([
    { topic: 't0', code: target.code, subject: null, until: null },
  ]);
  await api.call('findings.unmute', target);
  expect((await next()).current.findings).toMatchObject([{ muted: false }]);
  await expect(api.call('findings.unmute', target)).rejects.toMatchObject({ code: 'NOT_FOUND' });
});

test('a diagnosis reaches every topic of a large cluster', async () => {
  const { api, asked } = await largeCluster();
  const last = (await Array.fromAsync(api.stream('findings.diagnose', { connection, forMs: 0 }))).at(-1)!;
  expect(last.coverage).toMatchObject({ topics: 10_000, examined: 10_000 });
  expect(asked.length).toBeLessThan(10_100);
});

test('the rest grows with the work and with each failure, up to a limit', () => {
  expect([10, 3000, 600_000].map((workMs) => restAfter(workMs, false))).toEqual([5000, 15_000, 120_000]);
  expect([1, 2, 3, 50].map(restAfterFailures)).toEqual([1000, 2000, 4000, 30_000]);
});
