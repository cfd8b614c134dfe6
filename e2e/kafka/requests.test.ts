import { afterEach, expect, test, vi } from 'vitest';
import { Cluster } from '../../electron/brokers/kafka/client/cluster.ts';
import { KafkaConnection } from '../../electron/brokers/kafka/client/connection.ts';
import { parseBootstrapUrl } from '../../electron/brokers/kafka/client/url.ts';
import { createDialer } from '../../electron/net/dialer.ts';
import { sharedKafka } from '../servers/kafka.ts';
import { connection, gather, read, valuesOf } from '../support/engine.ts';
import { first, kafkaEngine, kafkaWitness, useOwnKafka } from './support.ts';

const PARTITIONS = 300;
const { signal } = new AbortController();

await useOwnKafka();
const [witness, api] = await Promise.all([kafkaWitness(), kafkaEngine()]);
const topic = await witness.createTopic({ partitions: PARTITIONS });
/** Thirty in each partition, so that the newest ten are found by stepping back. */
const messages = Array.from({ length: 30 * PARTITIONS }, (_, index) => {
  return { value: `v${index}`, partition: index % PARTITIONS, timestamp: 1.7e12 + index };
});
await witness.produce({ topic, messages });
const values = messages.map(({ value }) => value);

afterEach(() => vi.restoreAllMocks());

function watchRequests() {
  const { mock } = vi.spyOn(KafkaConnection.prototype, 'request');
  return { mock, names: () => mock.calls.map(([{ name }]) => name) };
}

test('the requests of a read do not grow with the number of partitions', async () => {
  for (const [input, expected] of [
    [{ last: 10 }, values.slice(-10)],
    [{ from: new Date(1.7e12 + 8000).toISOString() }, values.slice(8000)],
    [{}, values],
  ] as const) {
    const { names } = watchRequests();
    expect(valuesOf(await read(api, topic, input))).toEqual(expected);
    expect(names().length).toBeLessThan(PARTITIONS / 10);
    vi.restoreAllMocks();
  }
});

test("batches that are over their partition's share of a fetch are read all the same", async () => {
  const wide = await witness.createTopic({ partitions: 6 });
  const sizes = [10, 40_000, 900_000, 10, 300_000, 70_000];
  await witness.produce({
    topic: wide,
    messages: sizes.map((size, partition) => ({ value: 'x'.repeat(size), partition, timestamp: partition })),
  });
  expect(valuesOf(await read(api, wide)).map((value) => value?.length)).toEqual(sizes);
});

test('reading and following send only questions, and open no fetch session', async () => {
  const { mock, names } = watchRequests();
  await read(api, topic, { last: 1, uncommitted: true });
  {
    await using _ = gather((tailing) =>
      api.stream('messages.read', { connection, topics: [topic], last: 0, follow: true }, tailing),
    );
    await expect.poll(() => mock.calls.some(([, request]) => request.maxWaitMs > 0)).toBe(true);
  }
  expect(new Set(names())).toEqual(new Set(['Metadata', 'ListOffsets', 'Fetch']));
  const answers = await Promise.all(
    mock.results.filter((_, index) => names()[index] === 'Fetch').map(({ value }) => value),
  );
  expect(new Set(answers.map(({ session }) => session))).toEqual(new Set([0]));
});

test('a look at a new cluster makes it create none of its internal topics', async () => {
  await read(api, topic, { last: 1 });
  await first(api.stream('stats.watch', { connection, topic }));
  await Array.fromAsync(api.stream('consumers.list', { connection, topic }));
  await first(api.stream('transactions.watch', { connection, topic }));
  await api
    .call('consumers.position', { connection, topic, subscription: 'nobody' })
    .then(expect.unreachable, (error) => {
      expect(error.code).toMatch(/NOT_FOUND/);
    });
  const cluster = new Cluster(parseBootstrapUrl(sharedKafka().url), createDialer());
  const { topics } = await cluster.metadata(null, signal);
  await cluster.close();
  expect(topics.filter(({ internal }) => internal)).toEqual([]);
});

test('a read that uses up a quota says so, and is whole', async () => {
  const limited = await witness.createTopic();
  await witness.generate({ topic: limited, count: 40_000, keys: 1 });
  await witness.limitFetches('weir', 1_500_000);
  const throttledRead = async () => {
    const updates = await Array.fromAsync(
      api.stream('messages.read', { connection, topics: [limited], criteria: { key: 'none' } }),
    );
    expect(updates.at(-1)?.progress.scanned).toBe(40_000);
    return updates.find(({ progress }) => progress.throttled)?.progress.throttled;
  };
  // A quota is measured over several seconds, so the first read may fit.
  await expect.poll(throttledRead, { timeout: 60_000 }).toContain('quota');
  await witness.limitFetches('weir', null);
});
