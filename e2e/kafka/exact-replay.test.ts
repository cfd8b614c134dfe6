import { expect, test } from 'vitest';
import { FaultyNetwork } from '../faults/faulty-network.ts';
import {
  killWithSendsHeld,
  orders,
  planQueue,
  seqsByKey,
  testExactReplay,
  timesOver,
} from '../letters/exact-replay.ts';
import { sharedKafka } from '../servers/kafka.ts';
import { applied } from '../support/changes.ts';
import { newProcess, testHome } from '../support/identity.ts';
import { kafkaWitness } from './support.ts';

const witness = await kafkaWitness();
const profile = { url: sharedKafka().url };
const read = async (topic: string) => (await witness.read(topic)).map(({ value }) => String(value));

testExactReplay({
  profile,
  createTopic: () => witness.createTopic({ partitions: 2 }),
  write: (topic, messages) => witness.produce({ topic, messages }),
  read,
});

const DAY_MS = 86_400_000;

/** A replay of 300 letters into a compacted topic, killed while the network holds some of its copies. */
async function killedIntoCompacted(network: FaultyNetwork) {
  const configs = {
    'cleanup.policy': 'compact',
    'segment.ms': String(DAY_MS),
    'min.cleanable.dirty.ratio': '0',
    'message.timestamp.after.max.ms': String(3 * DAY_MS),
  };
  const [queue, topic, home] = [await witness.createTopic(), await witness.createTopic({ configs }), testHome()];
  await witness.produce({ topic: queue, messages: orders(0, 300) });
  await killWithSendsHeld(network, home, ['-c', profile.url, 'dlq', 'replay', queue, '--to', topic]);
  const api = await newProcess(home, profile);
  return { topic, replay: () => applied(api, planQueue(api, queue, { topic })) };
}

test('a killed replay into a compacted topic is finished exactly, while nothing has been compacted', async () => {
  await using network = new FaultyNetwork();
  const { topic, replay } = await killedIntoCompacted(network);
  expect(await replay()).toMatchObject({ state: 'done' });
  expect(seqsByKey(await read(topic))).toEqual(timesOver(1, 300));
});

test('an unconfirmed copy that compaction has removed is not taken for one that never arrived', async () => {
  await using network = new FaultyNetwork();
  const { topic, replay } = await killedIntoCompacted(network);
  const confirmed = (await read(topic)).length;
  await network.deliverHeld();
  await expect.poll(async () => (await read(topic)).length).toBeGreaterThan(confirmed);
  const arrived = await read(topic);
  await witness.produce({ topic, messages: orders(1000, 13) });
  // A later timestamp rolls the segment, and only a rolled one is compacted.
  await witness.produce({ topic, messages: [{ key: 'z', value: 'z', timestamp: Date.now() + 2 * DAY_MS }] });
  await expect.poll(() => read(topic), { timeout: 60_000 }).toHaveLength(14);

  const job = await replay();
  expect((await read(topic)).filter((value) => arrived.includes(value))).toEqual([]);
  expect(job.counts.unknown).toBeGreaterThan(0);
});
