// Groups and transactions that ACLs or an outage hide, and what it costs to ask for all. The last test kills a broker.

import { afterAll, expect, onTestFinished, test, vi } from 'vitest';
import { KafkaConnection } from '../../electron/brokers/kafka/client/connection.ts';
import { DescribeCluster } from '../../electron/brokers/kafka/wire/group-apis.ts';
import type { EngineClient } from '../../electron/engine/api/engine.ts';
import { resultOf } from '../checks/support.ts';
import { startKafka } from '../servers/kafka.ts';
import { applied } from '../support/changes.ts';
import { builtCli } from '../support/cli.ts';
import { listConsumers } from '../support/consumers.ts';
import { connection, numbered, scratchFolder } from '../support/engine.ts';
import { diagnosis, watcherOf } from '../support/findings.ts';
import type { Denial } from '../witnesses/kafka.ts';
import { rawProducer } from './raw-transactions.ts';
import { first, kafkaEngine, kafkaWitness } from './support.ts';

/** Their names put them on different partitions of __consumer_offsets, and so on different brokers. */
const GROUPS = ['a', 'b'];

const cluster = await startKafka(2, {
  'authorizer.class.name': 'org.apache.kafka.metadata.authorizer.StandardAuthorizer',
  'allow.everyone.if.no.acl.found': true,
  'default.replication.factor': 1,
  'offsets.topic.replication.factor': 1,
  'broker.heartbeat.interval.ms': 500,
  'broker.session.timeout.ms': 6000,
});
afterAll(() => cluster.stop());
const url = `kafka://${cluster.nodes[0]!.address}`;
const [witness, cli] = await Promise.all([kafkaWitness({ url }), builtCli(scratchFolder())]);
const weir = (...args: string[]) => cli(['-c', url, ...args]).ended;
/** A connection remembers its rights for a while, so each test has its own. */
const engines = await Promise.all(Array.from({ length: 3 }, () => kafkaEngine({ url })));
const [someIds, everyId] = await Promise.all([kafkaEngine({ url }), kafkaEngine({ url })]);
const [refused, older] = [engines[0]!, engines.slice(1)];
const [counted, someGroups, someTopics, noCluster, fewRights, outage, blind] = await Promise.all([
  kafkaEngine({ url }),
  kafkaEngine({ url }),
  kafkaEngine({ url }),
  kafkaEngine({ url }),
  kafkaEngine({ url }),
  kafkaEngine({ url }),
  kafkaEngine({ url }),
]);

/** Denies Describe until the test ends. */
async function deny(...denials: Denial[]): Promise<void> {
  await witness.deny(denials);
  onTestFinished(() => witness.deny([]));
}

async function readByBoth(options: Parameters<typeof witness.createTopic>[0] = { replicas: [[1]] }): Promise<string> {
  const topic = await witness.createTopic(options);
  await witness.produce({ topic, messages: numbered(0, 10).map((message) => ({ ...message, partition: 0 })) });
  for (const group of GROUPS) await witness.commit(group, topic, { 0: 4 });
  return topic;
}

async function transactionsOn(api: EngineClient, topic: string) {
  const event = await first(api.stream('transactions.watch', { connection, topic }));
  if ('stale' in event) throw new Error(event.stale.message);
  return event.current;
}

const valuesIn = async (topic: string) => (await witness.read(topic)).map(({ value }) => String(value));

test('a running transaction that may not be described is not visible, and is not torn', async () => {
  const [topic, id] = [await witness.createTopic({ replicas: [[1]] }), 'hidden-live'];
  // A producer chooses its timestamps, so an old one is no sign of an old transaction.
  await witness.produce({ topic, messages: [{ value: 'live', timestamp: 1000 }], transaction: { id, end: 'open' } });
  await deny({ type: 'TRANSACTIONAL_ID', name: 'hidden' });
  const { open, hidden } = await transactionsOn(someIds, topic);
  expect(open).toMatchObject([{ id: expect.stringMatching(/^producer-/), notVisible: { longestLifeMs: 910_000 } }]);
  expect(hidden.join()).not.toContain('orphan');
  await expect(someIds.call('transactions.abort', { connection, topic, id: open[0]!.id! })).rejects.toMatchObject({
    code: 'NOT_ALLOWED',
    message: expect.stringContaining('not visible'),
  });
  const { findings } = await diagnosis(someIds, { topic });
  expect(findings).toMatchObject([{ code: 'held-by-transaction', plan: null }]);
  await witness.deny([]);
  await witness.endTransaction(id, 'commit');
  expect(await valuesIn(topic)).toEqual(['live']);
});

test('a transaction that is not visible gets a marker only past the longest timeout, with the name typed', async () => {
  const topic = await witness.createTopic({ replicas: [[1]] });
  const producer = await rawProducer(url, topic, 'hidden-orphan');
  await producer.write('orphan');
  await witness.produce({ topic, messages: [{ value: 'behind' }] });
  expect((await transactionsOn(everyId, topic)).open).toMatchObject([{ id: `orphan-${producer.producerId}` }]);
  await deny({ type: 'TRANSACTIONAL_ID', name: 'hidden' });
  const input = { connection, topic, id: `producer-${producer.producerId}` };
  await expect(someIds.call('transactions.abort', input)).rejects.toMatchObject({
    hint: expect.stringContaining('still open at'),
  });

  vi.useFakeTimers({ toFake: ['Date'], now: Date.now() + 910_000, shouldAdvanceTime: true });
  onTestFinished(() => void vi.useRealTimers());
  const plan = await someIds.call('transactions.abort', input);
  expect(plan.confirm).toBe(topic);
  expect(await applied(someIds, plan)).toMatchObject({ state: 'done' });
  expect(await valuesIn(topic)).toEqual(['behind']);
});

test('a group that may not be described costs only itself', async () => {
  const topic = await readByBoth();
  await deny({ type: 'GROUP', name: 'b' });
  const listed = await listConsumers(someGroups, topic);
  expect(listed).toMatchObject({ subscriptions: [{ name: 'a', backlog: 6 }] });
  expect(listed.incomplete).toEqual([expect.stringMatching(/^1 group could not be seen.*Describe on the group/)]);
  for (const command of [['consumers'], ['stats', topic]]) {
    const { status, stdout, stderr } = await weir(...command, '--json');
    expect([status, stdout, stderr]).toEqual([
      4,
      expect.stringContaining('"backlog":6'),
      expect.stringContaining('1 group'),
    ]);
  }
  const check = { check: 'backlog', topic, max: 100 } as const;
  expect(await resultOf(someGroups, { ...check, subscription: 'a' })).toMatchObject({ passed: true });
  for (const subscription of ['b', undefined]) {
    const detail = expect.stringContaining('1 group could not be seen');
    expect(await resultOf(someGroups, { ...check, subscription })).toMatchObject({ passed: false, detail });
  }
  expect(await diagnosis(someGroups, { topic })).toMatchObject({
    findings: [{ code: 'no-consumers', subject: 'a' }],
    unchecked: [{ codes: expect.arrayContaining(['no-consumers', 'retention-will-drop']) }],
  });
});

test('a KIP-848 group that also reads a hidden topic shows its backlog, and its members keep a topic from deletion', async () => {
  const [topic, hidden, group] = [await readByBoth(), await witness.createTopic(), 'wide'];
  await witness.commit(group, topic, { 0: 7 });
  await witness.join({ topic: hidden, group, type: 'consumer', count: 0 });
  onTestFinished(() => witness.leave(group));
  await deny({ type: 'TOPIC', name: hidden });
  expect(await listConsumers(someTopics, topic)).toMatchObject({
    subscriptions: [
      { name: 'a', backlog: 6 },
      { name: 'b', backlog: 6 },
      { name: group, backlog: 3, attended: true, membersUnknown: expect.stringContaining('Describe on the topic') },
    ],
    incomplete: [expect.stringMatching(/^The members of 1 group could not be seen/)],
  });
  const deleting = applied(someTopics, someTopics.call('topic.delete', { connection, topic }));
  expect((await deleting).failure).toMatchObject({ code: 'IN_USE', message: expect.stringContaining(group) });
});

test('without Describe on the cluster, a limit on size is not checked, and one on age still is', async () => {
  const configs = { 'retention.bytes': '12000', 'retention.ms': String(10 * 3_600_000) };
  const topic = await witness.createTopic({ configs, replicas: [[1]] });
  const messages = Array.from({ length: 11 }, () => ({
    value: 'x'.repeat(1000),
    timestamp: Date.now() - 8 * 3_600_000,
  }));
  await witness.produce({ topic, messages });
  await witness.commit('a', topic, { 0: 0 });
  expect((await watcherOf(noCluster, topic).sees('retention-will-drop')).severity).toBe('critical');
  await deny({ type: 'CLUSTER', name: 'kafka-cluster' });
  const { findings, unchecked } = await diagnosis(noCluster, { topic });
  expect(findings.find(({ code }) => code === 'retention-will-drop')?.fix).toContain('retention.ms');
  expect(unchecked.filter(({ assumed }) => !assumed)).toMatchObject([
    { codes: ['retention-will-drop'], reason: expect.stringContaining('Describe on the cluster') },
  ]);
  const { status, stderr } = await weir('doctor', topic, '--for', '0', '--no-read');
  expect([status, stderr]).toEqual([4, expect.stringContaining('Not checked: retention-will-drop')]);
});

test('a user from whom Kafka hides groups without a word is told that there may be more', async () => {
  const topic = await readByBoth();
  await deny({ type: 'CLUSTER', name: 'kafka-cluster' }, { type: 'GROUP', name: 'b' });
  expect(await listConsumers(fewRights, topic)).toMatchObject({
    subscriptions: [{ name: 'a' }],
    incomplete: [expect.stringContaining('there may be others')],
  });
  for (const command of ['consumers', 'stats']) {
    const { status, stderr } = await weir(command, topic);
    expect([status, stderr]).toEqual([0, expect.stringContaining('there may be others')]);
  }
  const check = { check: 'backlog', topic, max: 100 } as const;
  expect(await resultOf(fewRights, check)).toMatchObject({ passed: false });
  expect(await resultOf(fewRights, { ...check, subscription: 'a' })).toMatchObject({ passed: true });
  await witness.commit('a', topic, { 0: 10 });
  const { status, stderr } = await weir('doctor', topic, '--for', '0', '--no-read');
  expect([status, stderr]).toEqual([0, expect.stringContaining('there may be others')]);
});

test('a broker without DescribeCluster still tells whether its list is whole', async () => {
  const topic = await readByBoth();
  const versionOf: KafkaConnection['versionOf'] = Reflect.get(KafkaConnection.prototype, 'versionOf');
  const versions = vi.spyOn(KafkaConnection.prototype, 'versionOf').mockImplementation(function (
    this: KafkaConnection,
    api,
  ) {
    return api.key === DescribeCluster.key ? undefined : versionOf.call(this, api);
  });
  onTestFinished(() => versions.mockRestore());
  expect((await listConsumers(older[0]!, topic)).incomplete).toEqual([]);
  await deny({ type: 'CLUSTER', name: 'kafka-cluster' });
  expect((await listConsumers(older[1]!, topic)).incomplete).toEqual([expect.stringContaining('there may be others')]);
});

test('a user who is refused the coordinator of a made-up group is refused once', async () => {
  const topic = await readByBoth();
  await deny({ type: 'TOPIC', name: '__consumer_offsets' }, { type: 'GROUP', name: 'weir-probe-' });
  const requests = vi.spyOn(KafkaConnection.prototype, 'request');
  onTestFinished(() => requests.mockRestore());
  for (let sample = 0; sample < 3; sample++) await listConsumers(refused, topic);
  const asked = requests.mock.calls.filter(([{ name }]) => name === 'FindCoordinator');
  expect(asked.map(([, request]) => request)).toEqual([{ keys: [expect.any(String)] }]);
});

test('the requests of a listing and of a diagnosis do not grow with the topics or the groups', async () => {
  const [TOPICS, READERS] = [200, 50];
  const options = { configs: { 'retention.ms': String(7 * 86_400_000) } };
  const topics = await Promise.all(Array.from({ length: TOPICS }, () => witness.createTopic(options)));
  for (const topic of topics.slice(0, READERS)) await witness.produce({ topic, messages: numbered(0, 3) });
  await Promise.all(topics.map((topic, index) => witness.commit(`reader-${index % READERS}`, topic, { 0: 0 })));
  const requests = vi.spyOn(KafkaConnection.prototype, 'request');
  onTestFinished(() => requests.mockRestore());
  const tally = () => {
    const byName = Map.groupBy(requests.mock.calls, ([{ name }]) => name);
    return JSON.stringify([...byName].map(([name, calls]) => `${name} ${calls.length}`));
  };

  const { subscriptions, incomplete } = await listConsumers(counted);
  const backlogs = subscriptions.filter(({ name }) => name.startsWith('reader-')).map(({ backlog }) => backlog);
  expect([backlogs.length, backlogs.filter((backlog) => backlog === 3).length, incomplete]).toEqual([
    TOPICS,
    READERS,
    [],
  ]);
  expect(requests.mock.calls.length, tally()).toBeLessThan(READERS);

  requests.mockClear();
  const { coverage, unchecked } = await diagnosis(counted, { forMs: 0 });
  expect([coverage.examined, unchecked.filter(({ early }) => !early)]).toEqual([coverage.topics, []]);
  expect(requests.mock.calls.length, tally()).toBeLessThan(TOPICS / 2);
});

test('a group whose coordinator is offline is unknown, as is a backlog in a partition without a leader', async () => {
  const topic = await readByBoth({ replicas: [[1], [2]] });
  await deny({ type: 'TOPIC', name: '__consumer_offsets' });
  expect((await listConsumers(blind, topic)).incomplete).toEqual([]);
  await witness.deny([]);
  expect(await listConsumers(outage, topic)).toMatchObject({
    subscriptions: [{ backlog: 6 }, { backlog: 6 }],
    incomplete: [],
  });
  await cluster.nodes[1]!.kill('SIGTERM');

  const offline = expect.stringContaining('A group coordinator is offline');
  await expect.poll(async () => (await listConsumers(outage, topic)).incomplete).toContainEqual(offline);
  const { subscriptions } = await listConsumers(outage, topic);
  expect(subscriptions).toMatchObject(GROUPS.map((name) => ({ name, backlog: null, caughtUp: false })));
  expect(subscriptions.map(({ backlogUnknown }) => String(backlogUnknown)).sort()).toEqual([
    offline,
    `Partition 1 of ${topic} has no leader.`,
  ]);
  expect((await listConsumers(blind, topic)).incomplete).toContainEqual(offline);
  for (const subscription of GROUPS) {
    const result = await resultOf(outage, { check: 'backlog', topic, subscription, max: 100 });
    expect(result).toMatchObject({ passed: false, detail: expect.stringContaining('is unknown') });
  }
  const { name: subscription } = subscriptions.find(({ backlogUnknown }) => backlogUnknown?.includes('has no leader'))!;
  const subscriptionPosition = await outage.call('consumers.position', { connection, topic, subscription });
  expect([Object.keys(subscriptionPosition.oldest), subscriptionPosition.approximate]).toEqual([
    ['0'],
    expect.stringContaining('partition 1'),
  ]);
  const { status, stdout, stderr } = await weir('consumers', topic);
  expect([status, stdout, stderr]).toEqual([4, expect.stringMatching(/unknown +unknown on 1/), offline]);
  const holds = await resultOf(outage, { check: 'transaction-age', topic, max: '1h' });
  expect(holds).toMatchObject({ passed: false, detail: expect.stringContaining('has no leader') });
});
