import { freshNamespace } from '../servers/pulsar.ts';
import { startWitness } from '../witnesses/pulsar.ts';
import type { Measurement } from './harness.ts';
import { javaTextSearch, race, topicAcrossSplit, weir } from './peers.ts';

const MILLION = 1_000_000;
const KEYS = 100_000;
const DISTINCT_KEYS = 5 * MILLION;
const ROUNDS = 3;
const MAX_MEGABYTES = 500;

export default async function* headsBenchmark(): AsyncGenerator<Measurement> {
  const namespace = await freshNamespace();
  const witness = await startWitness();
  const topic = await topicAcrossSplit(witness, namespace, { count: MILLION, keys: KEYS, needleEvery: KEYS });
  const wide = await topicAcrossSplit(witness, namespace, {
    count: DISTINCT_KEYS,
    keys: DISTINCT_KEYS,
    compression: 'ZSTD',
  });
  await witness.close();

  const { java, all, one } = await race(ROUNDS, {
    java: () => javaTextSearch(topic, MILLION, MILLION / KEYS),
    all: () => weir(['heads', topic], KEYS),
    one: () => weir(['key', 'get', topic, `k${KEYS - 100}`], 1),
  });
  const peer = { name: 'Java text search', value: java.seconds };
  yield {
    measure: 'All 100,000 heads of 1,000,000 messages',
    unit: 's',
    ours: all.seconds,
    peer,
    aim: { ratioAtMost: 1 },
  };
  yield { measure: 'The head of a recent key', unit: 's', ours: one.seconds, peer, aim: { ratioAtMost: 0.1 } };

  const spilled = await weir(['heads', wide], DISTINCT_KEYS);
  yield { measure: 'All 5,000,000 heads', unit: 's', ours: spilled.milliseconds / 1000 };
  yield { measure: 'Their peak memory', unit: 'MB', ours: spilled.peakMegabytes, aim: { atMost: MAX_MEGABYTES } };
}
