import { rm } from 'node:fs/promises';
import { freshNamespace, sharedPulsar } from '../servers/pulsar.ts';
import { deadLetter } from '../support/dead-letters.ts';
import { createTopic } from '../support/pulsar-topics.ts';
import { startWitness, witnessCommand } from '../witnesses/pulsar.ts';
import { timeProcess } from './harness.ts';
import type { Measurement } from './harness.ts';
import { BENCH_HOME, countLetters, race, weir } from './peers.ts';

const LETTERS = 100_000;
const ROUNDS = 5;

/** Each round sends to a new topic, so that every round has the same source to search for originals and newer keys. */
export default async function replayBenchmark(): Promise<Measurement[]> {
  const namespace = await freshNamespace();
  const source = await createTopic(namespace, 'scalable');
  const witness = await startWitness();
  await witness.generate({ topic: source, count: LETTERS });
  const queue = await deadLetter(witness, { topic: source });
  await witness.close();
  // Java's consumer dead-letters a few messages twice.
  const count = await countLetters(namespace);

  const { program, args } = await witnessCommand();
  const { java, ours } = await race(ROUNDS, {
    async java() {
      const target = await createTopic(namespace, 'scalable');
      return timeProcess(program, [...args, 'Resend', sharedPulsar().serviceUrl, queue, target, String(count)]);
    },
    async ours() {
      await rm(BENCH_HOME.WEIR_HOME, { recursive: true, force: true });
      const run = await weir(
        ['dlq', 'replay', queue, '--to', await createTopic(namespace, 'scalable'), '--yes'],
        count + 1,
      );
      if (!run.stdout.includes(`"sent":${count},`)) throw new Error('Weir did not send every letter.');
      return run;
    },
  });
  const peer = { name: 'Java, read and resend', value: java.seconds };
  return [
    { measure: 'Replay of 100,000 letters', unit: 's', ours: ours.seconds, peer, aim: { ratioAtMost: 1.1 } },
    { measure: 'Its peak memory', unit: 'MB', ours: ours.peakMegabytes, aim: { atMost: 300 } },
  ];
}
