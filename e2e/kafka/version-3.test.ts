// One Kafka 3.7 with tiered storage and ACLs. Weir has only the rights that the docs name.

import { afterAll, describe, expect, onTestFinished, test } from 'vitest';
import { offered } from '../../electron/brokers/adapter.ts';
import type { EngineClient } from '../../electron/engine/api/engine.ts';
import { createDialer } from '../../electron/net/dialer.ts';
import type { Plan } from '../../shared/model/change.ts';
import { profileSchema } from '../../shared/model/connection.ts';
import { conform } from '../conformance/harness.ts';
import { kafkaSubject } from '../conformance/kafka-subject.ts';
import { connecting } from '../conformance/subject.ts';
import { PASSWORD, startTieredKafka, TIERED_TOPIC } from '../servers/kafka-tiered.ts';
import { applied } from '../support/changes.ts';
import { listConsumers } from '../support/consumers.ts';
import { readCovered } from '../support/coverage.ts';
import { documentedPermissions } from '../support/documented-permissions.ts';
import type { DocumentedPermission } from '../support/documented-permissions.ts';
import { connection, read, textOf, valuesOf } from '../support/engine.ts';
import { TEST_PERMIT } from '../support/write-permit.ts';
import { freshName } from '../witnesses/kafka.ts';
import type { Grant, KafkaWitness } from '../witnesses/kafka.ts';
import { first, kafkaEngine, kafkaWitness } from './support.ts';

const PERMISSIONS = documentedPermissions('kafka');
const TASKS = [...new Set(PERMISSIONS.map(({ task }) => task))];
const userFor = (task: string) => `task${TASKS.indexOf(task)}`;

const server = await startTieredKafka(['operator', 'alterer', 'partial', ...TASKS.map(userFor)]);
afterAll(() => server.stop());
const witness = await kafkaWitness(server);

function grantsOf({ operation, on }: DocumentedPermission): Grant[] {
  const prefixes = (type: Grant['type'], ...names: string[]) => names.map((name) => ({ type, name, isPrefix: true }));
  const resources: Record<string, Omit<Grant, 'operation'>[]> = {
    'the topic': prefixes('TOPIC', 't-', 'made-', 'mistyped', 'weir-'),
    'the groups': [{ type: 'GROUP', name: '*' }],
    'the cluster': [{ type: 'CLUSTER', name: 'kafka-cluster' }],
    'the transactional ids that begin with weir-': prefixes('TRANSACTIONAL_ID', 'weir-'),
    'every transactional id': [{ type: 'TRANSACTIONAL_ID', name: '*' }],
    'its transactional id': prefixes('TRANSACTIONAL_ID', 't-'),
    __transaction_state: [{ type: 'TOPIC', name: '__transaction_state' }],
  };
  return resources[on]!.map((resource) => ({ ...resource, operation }));
}

const grantsFor = (task: string) => PERMISSIONS.filter((row) => row.task === task).flatMap(grantsOf);
const engineOf = (user: string) => kafkaEngine({ url: server.saslUrl.replace('//', `//${user}:${PASSWORD}@`) });
await witness.allow('operator', PERMISSIONS.flatMap(grantsOf));

/** Kafka 3 has no share groups. */
async function failInConnect(_: KafkaWitness, topic: string, group: string): Promise<string> {
  const queue = await witness.createTopic({ name: `${topic}-dlq` });
  await witness.fail({ writer: 'connect', topic, group, queue });
  return queue;
}

const login = { kind: 'password', username: 'operator', password: () => Promise.resolve(PASSWORD) } as const;
await conform(
  'a tiered topic on Kafka 3.7',
  await kafkaSubject(server.url, {
    witness,
    signedIn: { url: server.saslUrl, login },
    deadLetter: failInConnect,
    isTiered: true,
  }),
);

test('a user with Alter on the cluster, which this release does not take for markers, fences by a transactional id', async () => {
  const alter: Grant = { type: 'CLUSTER', name: 'kafka-cluster', operation: 'Alter' };
  await witness.allow('alterer', [alter, ...PERMISSIONS.flatMap(grantsOf)]);
  const profile = profileSchema.parse({ name: 'alterer', url: server.saslUrl });
  const adapter = await connecting(profile, { ...login, username: 'alterer' })(createDialer());
  onTestFinished(() => adapter.close());
  const { signal } = new AbortController();
  const publish = offered(await adapter.openTopic(await witness.createTopic(), signal), 'publish')!;
  await using publisher = publish.open(undefined, TEST_PERMIT);
  expect(await publish.fence(await publisher.token(), signal, TEST_PERMIT)).toEqual({ outcome: 'fenced' });
});

const partial = await engineOf('partial');

test('a hole that a missing ACL leaves says how to add it', async () => {
  const [open, closed] = [await witness.createTopic(), await witness.createTopic()];
  for (const topic of [open, closed]) await witness.produce({ topic, messages: [{ value: 'a' }] });
  await witness.allow('partial', [
    { type: 'TOPIC', name: open, operation: 'Read' },
    { type: 'TOPIC', name: closed, operation: 'Describe' },
  ]);
  expect((await readCovered(partial, open, { topics: [open, closed] })).coverage.holes).toMatchObject([
    { topic: closed, reason: 'not-allowed', message: expect.stringContaining('--operation Read --topic') },
  ]);
});

describe('with records in tiered storage', async () => {
  const [PARTITIONS, ROUNDS, START] = [12, 4, Date.UTC(2024, 0)];
  const [api, topic] = await Promise.all([
    engineOf('operator'),
    witness.createTopic({ partitions: PARTITIONS, configs: TIERED_TOPIC }),
  ]);
  const messages = Array.from({ length: PARTITIONS * ROUNDS }, (_, seq) => {
    const partition = seq % PARTITIONS;
    return { partition, key: `k${partition}`, value: `v${seq}.`, timestamp: START + seq * 1000 };
  });
  const values = messages.map(({ value }) => value);
  // Each partition gets two segments, and the first has an aborted record.
  const aborted = messages.slice(0, PARTITIONS).map((message) => ({ ...message, value: 'aborted' }));
  await witness.produce({ topic, messages: aborted, transaction: { id: freshName(), end: 'abort' } });
  for (const half of [messages.slice(0, 24), messages.slice(24)]) {
    await witness.produce({ topic, messages: half });
    await witness.awaitTiered(topic);
  }

  test('every partition is read, without what was aborted', async () => {
    expect(valuesOf(await read(api, topic))).toEqual(values);
  });

  test('a search, the last few and a range of time are exact', async () => {
    expect(valuesOf(await read(api, topic, { criteria: { contains: 'v17.' } }))).toEqual(['v17.']);
    expect(valuesOf(await read(api, topic, { last: 15 }))).toEqual(values.slice(-15));
    const [from, to] = [20, 29].map((seq) => new Date(START + seq * 1000).toISOString());
    expect(valuesOf(await read(api, topic, { from, to }))).toEqual(values.slice(20, 30));
  });

  test('each key has its head', async () => {
    const updates = await Array.fromAsync(api.stream('heads.read', { connection, topic, query: {} }));
    const heads = updates.flatMap((update) => update.heads).map(({ value }) => textOf(value));
    expect(new Set(heads)).toEqual(new Set(values.slice(-PARTITIONS)));
  });

  test("a group's lag counts them", async () => {
    const offsets = Object.fromEntries(Array.from({ length: PARTITIONS }, (_, partition) => [partition, 0]));
    await witness.commit(freshName(), topic, offsets);
    expect((await listConsumers(api, topic)).subscriptions).toMatchObject([{ backlog: 48, unit: 'messages' }]);
  });

  test('a partition whose segments the storage has lost is a hole, and the others are read', async () => {
    const own = await witness.createTopic({ partitions: 2, configs: TIERED_TOPIC });
    await witness.produce({ topic: own, messages: [0, 1].map((partition) => ({ partition, value: `p${partition}` })) });
    await witness.awaitTiered(own);
    await server.loseSegments(own, 1);
    const { messages: found, coverage } = await readCovered(api, own);
    expect(valuesOf(found)).toEqual(['p0']);
    expect(coverage.holes).toMatchObject([
      { part: '1', reason: 'unreachable', message: expect.stringContaining('tiered storage') },
    ]);
  });

  test("the size is unknown, and not that of the broker's empty disk", async () => {
    const statsOf = (name: string) => first(api.stream('stats.watch', { connection, topic: name }));
    expect(await statsOf(topic)).toMatchObject({ current: { stats: { sizeBytes: null } } });
    expect(await statsOf(await witness.createTopic())).toMatchObject({ current: { stats: { sizeBytes: 0 } } });
  });
});

describe.concurrent('each documented task', async () => {
  interface Stage {
    api: EngineClient;
    topic: string;
    group: string;
  }

  async function carryOut(api: EngineClient, plan: Promise<Plan>): Promise<void> {
    const { failure, state, results } = await applied(api, plan);
    const cause = failure ?? results.find(({ error }) => error)?.error;
    if (cause) throw Object.assign(new Error(cause.message), cause);
    expect(state).toBe('done');
  }

  const source = { message: { value: { text: 'x' } } };
  /** By the task's first words: the earlier tasks that it builds on, and a try that throws without its own ACL. */
  const TRIES: [begins: string, needs: string[], (stage: Stage) => Promise<unknown>][] = [
    ['List, read', [], ({ api, topic }) => read(api, topic)],
    ['Produce and', [], ({ api, topic }) => carryOut(api, api.call('messages.produce', { connection, topic, source }))],
    [
      'Produce in',
      ['Produce and'],
      ({ api, topic }) => carryOut(api, api.call('messages.produce', { connection, topic, source, transaction: true })),
    ],
    ['Create', [], ({ api }) => carryOut(api, api.call('topic.create', { connection, topic: freshName() }))],
    ['Delete', [], ({ api, topic }) => carryOut(api, api.call('topic.delete', { connection, topic, force: true }))],
    [
      'Move',
      ['See groups'],
      ({ api, topic, group }) =>
        carryOut(api, api.call('consumers.reset', { connection, topic, subscription: group, to: 'latest' })),
    ],
    [
      'Restore',
      ['See groups', 'Move'],
      async ({ api, topic }) => {
        const input = { connection, topic, subscription: freshName() };
        await witness.commit(input.subscription, topic, { 0: 0 });
        await carryOut(api, api.call('consumers.reset', { ...input, to: 'latest' }));
        await carryOut(api, api.call('consumers.restore', input));
        expect(await witness.committed(input.subscription, topic)).toEqual({ 0: 0 });
      },
    ],
    [
      'Abort',
      ['Tell an orphaned'],
      async ({ api, topic }) => {
        const id = freshName();
        await witness.produce({ topic, messages: [{ value: 'a' }], transaction: { id, end: 'open' } });
        await carryOut(api, api.call('transactions.abort', { connection, topic, id }));
      },
    ],
  ];
  const taskOf = (begins: string) => TASKS.find((task) => task.startsWith(begins))!;
  const engines = await Promise.all(TASKS.map((task) => engineOf(userFor(task))));

  test.each(TRIES)('%s: is refused by name without its ACL, and works with it', async (begins, needs, attempt) => {
    const task = taskOf(begins);
    const [user, topic, group] = [userFor(task), await witness.createTopic({ partitions: 2 }), freshName()];
    await witness.produce({ topic, messages: [0, 1].map((partition) => ({ partition, value: 'a' })) });
    await witness.commit(group, topic, { 0: 0 });
    const earlier = [TASKS[0]!, ...needs.map(taskOf)].filter((other) => other !== task);
    // Without Describe the broker would refuse that first.
    await witness.allow(user, [...earlier.flatMap(grantsFor), { type: 'TOPIC', name: topic, operation: 'Describe' }]);
    const stage = { api: engines[TASKS.indexOf(task)]!, topic, group };
    const { operation } = grantsFor(task)[0]!;
    await expect(attempt(stage)).rejects.toMatchObject({
      message: expect.stringContaining(`no ACL allows ${operation} on`),
      hint: expect.stringContaining(`--operation ${operation} --`),
    });
    await witness.allow(user, grantsFor(task));
    await attempt(stage);
  });
});
