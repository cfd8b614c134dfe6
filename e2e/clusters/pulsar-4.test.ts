import { setTimeout } from 'node:timers/promises';
import { afterAll, describe, expect, onTestFinished, test } from 'vitest';
import { startStandalone } from '../../electron/sandbox/standalone.ts';
import { pulsarTarget } from '../faults/pulsar-target.ts';
import { expectToOutlast, startObserver } from '../faults/scenarios.ts';
import { rest } from '../servers/pulsar.ts';
import { applied } from '../support/changes.ts';
import { builtCli } from '../support/cli.ts';
import { holesOf } from '../support/coverage.ts';
import { deadLetter } from '../support/dead-letters.ts';
import { connection, expectedByKey, gather, numbered, read } from '../support/engine.ts';
import { attachedEngine, scratchFolder, valuesByKey, valuesOf } from '../support/engine.ts';
import { createTopic, routeOf } from '../support/pulsar-topics.ts';
import { startWitness } from '../witnesses/pulsar.ts';
import { PULSAR_4 } from './older-pulsars.ts';

const NAMESPACE = 'public/default';
const settings = { managedLedgerMaxEntriesPerLedger: 40, managedLedgerMinLedgerRolloverTimeMinutes: 0 };
const server = await startStandalone({ release: PULSAR_4, settings, onProgress: (text) => console.error(text) });
afterAll(() => server.stop());
const witness = await startWitness(server);
afterAll(() => witness.close());
const api = await attachedEngine({ url: server.serviceUrl, adminUrl: server.adminUrl, readOnly: false });
const observer = startObserver();
const messages = numbered(0, 50);
const home = scratchFolder();
const FLEETING = 'public/fleeting';
const noRetention = { retention_policies: { retentionTimeInMinutes: 0, retentionSizeInMB: 0 } };
await rest('PUT', `/admin/v2/namespaces/${FLEETING}`, noRetention, server);

test('a tail that keeps up sees no hole when each ledger is trimmed as the next begins', async () => {
  const topic = await createTopic(FLEETING, 'plain', { server });
  await using tail = gather((signal) => api.stream('messages.tail', { connection, topic }, signal));
  const stats = () =>
    rest<{ storageSize: number; subscriptions: object }>('GET', `${routeOf(topic)}/stats`, undefined, server);
  await expect.poll(async () => tail.items.length > 0 && Object.keys((await stats()).subscriptions)).toHaveLength(1);
  for (let sent = 0; sent < 130; sent += 13) {
    await witness.produce({ topic, messages: numbered(sent, 13) });
    await expect.poll(() => tail.error ?? tail.items.flatMap(({ rows }) => rows).length).toBe(sent + 13);
  }
  expect(tail.items.at(-1)!.coverage.holes).toEqual([]);
  expect((await read(api, topic)).length).toBeLessThan(130);
});

test('a follower that is stalled while ledgers are trimmed says that it lost messages', async () => {
  const topic = await createTopic(FLEETING, 'plain', { server });
  const start = await builtCli(home);
  const follower = start(['-c', server.serviceUrl, '--admin', server.adminUrl, '--json', 'read', topic, '--follow']);
  onTestFinished(() => void follower.child.kill('SIGKILL'));
  const ledgers = async () =>
    (await rest<{ ledgers: unknown[] }>('GET', `${routeOf(topic)}/internalStats`, undefined, server)).ledgers.length;
  const stats = () => rest<{ subscriptions: object }>('GET', `${routeOf(topic)}/stats`, undefined, server);
  const readers = async () => Object.keys((await stats()).subscriptions).join();
  // A reader that stays is the follower's own, and not one that looks for an end.
  await expect
    .poll(async () => {
      const before = await readers();
      await setTimeout(300);
      return before !== '' && before === (await readers());
    })
    .toBe(true);
  follower.child.kill('SIGSTOP');
  await witness.produce({ topic, messages: numbered(0, 130) });
  // The broker's own trim at a rollover can come too soon for the ledger that has just closed.
  await rest('POST', `${routeOf(topic)}/trim`, undefined, server);
  await expect.poll(ledgers).toBe(1);
  follower.child.kill('SIGCONT');
  await expect.poll(() => follower.stdout).toContain('"v129"');
  expect(follower.lines().length).toBeLessThan(130);
  await expect.poll(() => holesOf(follower)).toMatchObject([{ reason: 'removed' }]);
});

describe.each(['plain', 'partitioned'] as const)('a %s topic on Pulsar 4', (kind) => {
  let filling: Promise<string> | undefined;
  const filled = (): Promise<string> =>
    (filling ??= createTopic(NAMESPACE, kind, { server }).then(async (topic) => {
      await witness.produce({ topic, messages, batching: { maxMessages: 5 } });
      return topic;
    }));

  test('is listed, browsed and searched', async () => {
    const topic = await filled();
    const { topics, incomplete } = await api.call('topics.list', { connection });
    expect([topics.find(({ name }) => name === topic)?.kind, incomplete]).toEqual([kind, []]);
    const page = await api.call('messages.page', { connection, topic, from: 'latest', direction: 'older', limit: 20 });
    expect(page.rows).toHaveLength(20);
    expect(valuesByKey(await read(api, topic))).toEqual(expectedByKey(messages));
    expect(valuesOf(await read(api, topic, { criteria: { contains: 'v42' } }))).toEqual(['v42']);
    await using stats = gather((signal) => api.stream('stats.watch', { connection, topic }, signal));
    await expect.poll(() => stats.error ?? stats.items[0]).toHaveProperty('current');
  });

  test('shows its consumers and its dead letters, which can be replayed', async () => {
    const topic = await filled();
    await witness.take({ topic, subscription: 'slow', count: 1, acknowledge: false });
    const queue = await deadLetter(witness, { topic, on: '^v7$', queue: `${topic}-billing-DLQ` }, server);
    const listed = await Array.fromAsync(api.stream('consumers.list', { connection, topic }));
    const subscriptions = listed.flatMap((some) => some.subscriptions);
    expect(subscriptions.map(({ name }) => name).sort()).toEqual(['billing', 'slow']);
    const subscriptionPosition = await api.call('consumers.position', { connection, topic, subscription: 'slow' });
    expect(Object.keys(subscriptionPosition.oldest).length).toBeGreaterThan(0);

    const inbox = await Array.fromAsync(api.stream('queues.list', { connection }));
    expect(JSON.stringify(inbox)).toContain(queue);
    const { setId } = (await Array.fromAsync(api.stream('letters.open', { connection, from: { queue } }))).at(-1)!;
    expect(await api.call('letters.rows', { setId: setId!, start: 0, count: 10 })).toHaveLength(1);
    expect((await applied(api, api.call('letters.replay', { setId: setId! }))).state).toBe('done');
    expect((await witness.read({ topic, count: 51 })).filter(({ text }) => text === 'v7')).toHaveLength(2);
  });
});

test('on Pulsar 4, each scalable feature says why it is absent', async () => {
  const reason = expect.stringContaining(`(${PULSAR_4.version}) is older than Pulsar 5`);
  const refusal = { code: 'UNSUPPORTED', message: reason };
  const on = { connection, topic: await createTopic(NAMESPACE, 'plain', { server }) };
  const { absent } = await api.call('topic.describe', on);
  expect(absent).toMatchObject({ layoutChanges: reason, autoScale: reason, migration: reason, checkpoints: reason });
  expect(absent).toMatchObject({ layoutWatch: expect.any(String), keyRouting: expect.any(String) });
  const cluster = await api.call('cluster.describe', { connection });
  expect(cluster.absent).toMatchObject({ consuming: reason, topicChanges: reason, creation: null });
  const scalable = { connection, topic: `topic://${NAMESPACE}/orders` };
  for (const attempt of [
    () => api.call('topic.migrate', on),
    () => api.call('autoScale.get', on),
    () => api.call('layout.change', { ...on, edit: { kind: 'split', part: '0' } }),
    () => api.call('checkpoint.make', { ...on, at: 'latest' }),
    () => api.call('topic.describe', scalable),
    () => api.call('topic.create', scalable),
  ]) {
    await expect(attempt()).rejects.toMatchObject(refusal);
  }
  expect((await api.call('topic.kinds', { connection })).map(({ kind }) => kind)).toEqual(['partitioned', 'plain']);
});

test('a search and a tail outlast a restart of the Pulsar broker', async () => {
  const target = pulsarTarget(server, witness, NAMESPACE, 'partitioned');
  await expectToOutlast(observer, target, () => server.kill('SIGTERM').then(() => server.start()));
}, 240_000);
