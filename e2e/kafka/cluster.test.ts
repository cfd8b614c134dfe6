import { stat, truncate } from 'node:fs/promises';
import { join } from 'node:path';
import { afterAll, expect, onTestFinished, test } from 'vitest';
import { broker } from '../../electron/brokers/kafka/adapter.ts';
import { toResumeToken } from '../../electron/engine/messages/resume-token.ts';
import { createDialer } from '../../electron/net/dialer.ts';
import { profileSchema } from '../../shared/model/connection.ts';
import { PLENTY } from '../conformance/subject.ts';
import { startKafka } from '../servers/kafka.ts';
import { applied } from '../support/changes.ts';
import { builtCli } from '../support/cli.ts';
import { connection, numbered, scratchFolder, valuesOf } from '../support/engine.ts';
import { watcherOf } from '../support/findings.ts';
import { holesOf, kafkaEngine, kafkaWitness, printedValues } from './support.ts';

const { signal } = new AbortController();
const MESSAGES = 300_000;
const NEEDLE_EVERY = 1000;
/** Their names put one on each coordinator. */
const GROUPS = ['a', 'b', 'c'];

const cluster = await startKafka(3, { 'broker.heartbeat.interval.ms': 500, 'broker.session.timeout.ms': 6000 });
afterAll(() => cluster.stop());
const doomed = cluster.nodes[1]!;
// Weir knows only the broker that is to go, and the cap keeps the search from finishing first.
const [witness, api] = await Promise.all([
  kafkaWitness(cluster),
  kafkaEngine({ url: `kafka://${doomed.address}`, maxMessagesPerSecond: 50_000 }),
]);
/** One has its only replica on that broker, and the other one of two. */
const [lone, paired] = await Promise.all([
  witness.createTopic({ replicas: [[2]] }),
  witness.createTopic({ replicas: [[3, 2]], configs: { 'min.insync.replicas': '2' } }),
]);

test('a search finishes exactly while a leader is killed, and groups and writes follow to its successors', async () => {
  const topic = await witness.createTopic({
    replicas: [
      [2, 3, 1],
      [2, 1, 3],
      [3, 1, 2],
    ],
  });
  await witness.generate({
    topic,
    count: MESSAGES,
    keys: 1000,
    needleEvery: NEEDLE_EVERY,
    settings: { 'compression.type': 'lz4' },
  });
  for (const group of GROUPS) await witness.commit(group, topic, { 0: 0 });
  const groups = async () =>
    (await Array.fromAsync(api.stream('consumers.list', { connection, topic }))).flatMap(({ subscriptions }) =>
      subscriptions.map(({ name }) => name),
    );
  const leaders = async () => (await api.call('layout.get', { connection, topic })).parts.map(({ owner }) => owner);
  expect(await groups()).toEqual(GROUPS);
  expect(await leaders()).toContain(doomed.address);

  const found: number[] = [];
  let [scanned, scannedAtKill, waited] = [0, 0, false];
  for await (const { messages, progress } of api.stream('messages.read', {
    connection,
    topics: [topic],
    criteria: { contains: 'needle' },
  })) {
    found.push(...valuesOf(messages).map((value) => JSON.parse(value!).seq));
    scanned = progress.scanned;
    waited ||= progress.stale !== null;
    if (scannedAtKill > 0 || scanned === 0) continue;
    scannedAtKill = scanned;
    await doomed.kill();
  }
  expect(scannedAtKill).toBeLessThan(MESSAGES / 2);
  expect({ scanned, waited }).toEqual({ scanned: MESSAGES, waited: true });
  expect(found).toEqual(Array.from({ length: MESSAGES / NEEDLE_EVERY }, (_, index) => (index + 1) * NEEDLE_EVERY - 1));
  expect(await leaders()).not.toContain(doomed.address);

  await expect.poll(groups).toEqual(GROUPS);
  for (const subscription of GROUPS) {
    await applied(api, api.call('consumers.reset', { connection, topic, subscription, to: 'latest' }));
    expect(Object.values(await witness.committed(subscription, topic)).reduce((sum, offset) => sum + offset)).toBe(
      MESSAGES,
    );
  }
  const source = { message: { key: { text: 'k' }, value: { text: 'after' } } };
  expect((await applied(api, api.call('messages.produce', { connection, topic, source }))).counts).toEqual({ sent: 1 });
}, 240_000);

test('the partitions that a lost broker leaves without a leader or short of replicas are found, until it returns', async () => {
  const [ofLone, ofPaired] = [watcherOf(api, lone), watcherOf(api, paired)];
  await doomed.kill();
  expect(await ofLone.sees('part-unavailable')).toMatchObject({
    severity: 'critical',
    evidence: [['Partition 0', 'No leader; its replicas are on broker 2']],
  });
  expect(await ofPaired.sees('under-replicated')).toMatchObject({
    severity: 'critical',
    evidence: [['Partition 0', '1 of 2 in sync, 2 needed']],
  });
  await doomed.start();
  await ofLone.seesClear('part-unavailable');
  await ofPaired.seesClear('under-replicated');
}, 240_000);

const [start, onAnyBroker] = await Promise.all([builtCli(scratchFolder()), kafkaEngine({ url: cluster.url })]);

test('a partition without a leader costs a read only itself, and a log that comes back shorter is noticed', async () => {
  const [split, cut] = await Promise.all([
    witness.createTopic({ replicas: [[1], [2], [3]] }),
    witness.createTopic({ replicas: [[2]] }),
  ]);
  await witness.produce({
    topic: split,
    messages: [0, 1, 2].map((partition) => ({ partition, value: `in ${partition}`, timestamp: partition })),
  });
  const segment = join(doomed.dataFolder, `${cut}-0`, `${'0'.repeat(20)}.log`);
  await witness.produce({ topic: cut, messages: numbered(0, 3) });
  const { size } = await stat(segment);
  await witness.produce({ topic: cut, messages: numbered(3, 2) });

  const tail = start(['-c', cluster.url, '--json', 'read', cut, '--from', 'earliest', '--follow']);
  await expect.poll(() => printedValues(tail)).toHaveLength(5);
  const adapter = broker.open(profileSchema.parse({ name: 'own', url: cluster.url }), { dialer: createDialer() });
  onTestFinished(() => adapter.close());
  const opened = await adapter.openTopic(cut, signal);
  const [part] = (await opened.layout(signal)).parts;
  const planned = opened.log(part);
  expect(await planned.extent(signal)).toMatchObject({ start: '0', end: '5' });
  const token = toResumeToken({ scanScopes: [] }, [{ topic: opened, part, from: '0', to: '5' }]);
  // It sleeps through the outage, and wakes when the log has grown past its offset again.
  tail.child.kill('SIGSTOP');
  onTestFinished(() => void tail.child.kill('SIGKILL'));
  await doomed.kill();
  // As a power cut does to what was not flushed.
  await truncate(segment, size);

  const offline = async () => (await onAnyBroker.call('layout.get', { connection, topic: split })).parts[1]?.offline;
  await expect.poll(offline).toBe('has no leader');
  const partial = await start(['-c', cluster.url, '--json', 'read', split]).ended;
  expect([partial.status, printedValues(partial)]).toEqual([4, ['in 0', 'in 2']]);
  expect(holesOf(partial)).toMatchObject([
    { part: '1', reason: 'unreachable', message: expect.stringContaining('no leader') },
  ]);

  await doomed.start();
  expect(await witness.produce({ topic: cut, messages: numbered(100, 4) })).toEqual(['0/3', '0/4', '0/5', '0/6']);
  tail.child.kill('SIGCONT');
  await expect.poll(() => printedValues(tail).slice(5)).toEqual(['v100', 'v101', 'v102', 'v103']);
  await expect
    .poll(() => holesOf(tail))
    .toMatchObject([{ reason: 'removed', from: '3', to: '5', message: expect.stringContaining('truncated') }]);
  expect(await Array.fromAsync(planned.read('0', '5', PLENTY, signal))).toMatchObject([
    { from: '0', to: '3', messages: 3 },
    { from: '3', to: '5', omitted: { reason: 'removed' } },
  ]);
  const resumed = await start(['-c', cluster.url, '--json', 'read', cut, '--resume', token]).ended;
  expect([resumed.status, printedValues(resumed), holesOf(resumed)]).toMatchObject([
    4,
    ['v0', 'v1', 'v2'],
    [{ from: '3' }],
  ]);
}, 240_000);
