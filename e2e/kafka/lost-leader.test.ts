// Two of three brokers go: one in good order, and then one so that the cluster still lists it as a leader.

import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { offered } from '../../electron/brokers/adapter.ts';
import { startKafka } from '../servers/kafka.ts';
import { builtCli } from '../support/cli.ts';
import { listConsumers } from '../support/consumers.ts';
import { connection, numbered, scratchFolder } from '../support/engine.ts';
import { never, openAdapter } from '../support/omissions.ts';
import { first, kafkaEngine, kafkaWitness } from './support.ts';

const cluster = await startKafka(3, {
  'default.replication.factor': 1,
  'offsets.topic.num.partitions': 1,
  'share.coordinator.state.topic.num.partitions': 1,
  'transaction.state.log.num.partitions': 1,
  'broker.heartbeat.interval.ms': 500,
  // A broker that is killed is not fenced while the tests last.
  'broker.session.timeout.ms': 600_000,
});
afterAll(() => cluster.stop());
const url = `kafka://${cluster.nodes[0]!.address}`;
const [witness, cli, api, adapter] = await Promise.all([
  kafkaWitness({ url }),
  builtCli(scratchFolder()),
  kafkaEngine({ url }),
  openAdapter(url),
]);

for (const name of ['__consumer_offsets', '__share_group_state', '__transaction_state'])
  await witness.createTopic({ name, replicas: [[1]], configs: { 'min.insync.replicas': '1' } });
const whole = await witness.createTopic({ replicas: [[1]] });
const split = await witness.createTopic({ replicas: [[1], [2]] });
const leaderless = await witness.createTopic({ replicas: [[1], [3]] });
const tenIn = (partition: number) => numbered(0, 10).map((message) => ({ ...message, partition }));
await witness.produce({ topic: whole, messages: tenIn(0) });
for (const topic of [split, leaderless]) await witness.produce({ topic, messages: [...tenIn(0), ...tenIn(1)] });
await witness.commit('plain', whole, { 0: 4 });
await witness.commit('plain', split, { 0: 4, 1: 4 });
await witness.configureGroup('shared', { 'share.auto.offset.reset': 'earliest' });
for (const [topic, count] of [
  [split, 20],
  [leaderless, 20],
  [whole, 10],
] as const) {
  await witness.join({ topic, group: 'shared', type: 'share', count });
  await witness.leave('shared');
}

test('a partition without a leader costs a share group only that partition', async () => {
  await cluster.nodes[2]!.kill('SIGTERM');
  await expect
    .poll(() => listConsumers(api, whole), { timeout: 30_000 })
    .toMatchObject({
      subscriptions: [
        { name: 'plain', backlog: 6 },
        { name: 'shared', backlog: 0 },
      ],
      incomplete: [],
    });
  const { subscriptions } = await listConsumers(api, leaderless);
  expect(subscriptions[0]).toMatchObject({ name: 'shared', backlog: null, parts: [{ backlog: 0 }, { backlog: null }] });
  const subscriptionPosition = await api.call('consumers.position', {
    connection,
    topic: leaderless,
    subscription: 'shared',
  });
  expect([Object.keys(subscriptionPosition.cursor), subscriptionPosition.unreadParts]).toEqual([['0'], ['1']]);
});

describe('while a leader is listed and does not answer', () => {
  const unreached = expect.stringContaining(`The leader of partition 1 of ${split} did not answer`);
  beforeAll(async () => {
    await witness.produce({ topic: split, messages: tenIn(0), transaction: { id: 'open', end: 'open' } });
    await cluster.nodes[1]!.kill();
  });

  test.concurrent('a group keeps its figures in the other partition, though a share group waits for that leader', async () => {
    const { subscriptions, incomplete } = await listConsumers(api, split);
    expect(subscriptions[0]).toMatchObject({
      name: 'plain',
      backlog: null,
      parts: [{ backlog: 6 }, { backlog: null }],
    });
    expect(incomplete).toContainEqual(unreached);
  });

  test.concurrent('stats have the other partition, and a hole', async () => {
    const { status, lines } = await cli(['-c', url, 'stats', split, '--json']).ended;
    expect([status, lines()[0]]).toMatchObject([
      4,
      {
        parts: { 0: { messagesAtMost: 20, sizeBytes: expect.any(Number) }, 1: { messagesAtMost: null } },
        holes: expect.arrayContaining([
          expect.objectContaining({ part: '1', reason: 'unreachable', message: unreached }),
        ]),
      },
    ]);
  });

  test.concurrent('the transactions of the other partition are listed', async () => {
    expect(await first(api.stream('transactions.watch', { connection, topic: split }))).toMatchObject({
      current: { open: [{ id: 'open', part: '0', heldBack: 10 }], incomplete: [unreached] },
    });
  });

  test.concurrent('health and the caveats of heads answer', async () => {
    const topic = await adapter.openTopic(split, never);
    const layout = await topic.layout(never);
    const [expired, caveats] = await Promise.all([
      offered(topic, 'health')!.expired!(never),
      offered(topic, 'heads')!.caveats(layout, never),
    ]);
    expect([expired, caveats]).toEqual([[], [expect.stringContaining('partition 1 is unknown')]]);
  });
});
