import { rm } from 'node:fs/promises';
import { freshNamespace } from '../servers/pulsar.ts';
import { deadLetter } from '../support/dead-letters.ts';
import { createTopic } from '../support/pulsar-topics.ts';
import { startWitness } from '../witnesses/pulsar.ts';
import type { Measurement } from './harness.ts';
import { BENCH_HOME, countLetters, race, refusedByWeir, weir } from './peers.ts';

const LETTERS = 1_000_000;
/** Java's consumer dead-letters a few messages twice, so it gets fewer, and the queue is then filled up. */
const FAILING = 990_000;
const ROUNDS = 3;

/** Every letter has a key of its own, and the refused queue is larger by one: each is the costliest case. */
export default async function* millionLettersBenchmark(): AsyncGenerator<Measurement> {
  const namespace = await freshNamespace();
  const source = await createTopic(namespace, 'scalable');
  const witness = await startWitness();
  try {
    await witness.generate({ topic: source, count: FAILING, keys: FAILING });
    const queue = await deadLetter(witness, { topic: source });
    await witness.generate({ topic: queue, count: LETTERS - (await countLetters(namespace)) });

    await rm(BENCH_HOME.WEIR_HOME, { recursive: true, force: true });
    const replay = ['dlq', 'replay', queue, '--to', await createTopic(namespace, 'scalable'), '--yes'];
    const { milliseconds, peakMegabytes } = await weir(replay, LETTERS + 1);
    yield { measure: 'Replay of 1,000,000 letters', unit: 's', ours: milliseconds / 1000 };
    yield { measure: 'Its peak memory', unit: 'MB', ours: peakMegabytes, aim: { atMost: 500 } };

    await witness.generate({ topic: queue, count: 1 });
    const { refusal } = await race(ROUNDS, { refusal: () => refusedByWeir(replay, 'LIMIT_EXCEEDED') });
    yield { measure: 'Refusal of 1,000,001 letters', unit: 's', ours: refusal.seconds, aim: { atMost: 2 } };
  } finally {
    await witness.close();
  }
}
