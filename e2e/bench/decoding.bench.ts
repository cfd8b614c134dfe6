import { mkdtempDisposable } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { runProgram } from '../../electron/sandbox/programs.ts';
import { startApicurio } from '../servers/apicurio.ts';
import { provideSharedKafka, sharedKafka } from '../servers/kafka.ts';
import { CONFLUENT_SERIALISERS, pythonWith } from '../servers/python.ts';
import { startKafkaWitness } from '../witnesses/kafka.ts';
import { timeProcess } from './harness.ts';
import type { Measurement } from './harness.ts';
import { checked, race, weir } from './peers.ts';

const MESSAGES = 1_000_000;
const MATCHES = 10;
const ROUNDS = 3;
/** It names no text, so no message can be ruled out without decoding it. decoding.py tests the same. */
const FILTER = 'value.amount > 1000 && value.customer.country != ""';

async function* measureFormat(name: 'Avro' | 'Protobuf', registry: string): AsyncGenerator<Measurement> {
  await using folder = await mkdtempDisposable(join(tmpdir(), 'weir-bench-'));
  const [python, witness] = await Promise.all([pythonWith(CONFLUENT_SERIALISERS), startKafkaWitness()]);
  const topic = await witness.createTopic({ partitions: 4 });
  await witness.close();
  const { url } = sharedKafka();
  const script = (action: string): string[] => [
    join(import.meta.dirname, 'decoding.py'),
    action,
    name.toLowerCase(),
    new URL(url).host,
    registry,
    topic,
    String(MESSAGES),
    folder.path,
  ];
  await runProgram(python, script('fill'));
  const { ours, theirs } = await race(ROUNDS, {
    ours: () => weir(['read', topic, '--where', FILTER], MATCHES, ['-c', url, '--registry', registry]),
    async theirs() {
      const run = await timeProcess(python, script('filter'));
      return checked(run, 'Python', run.lines, MATCHES);
    },
  });
  const peer = { name: "Confluent's Python deserialiser", value: theirs.seconds };
  yield { measure: `${name} filter, 1,000,000 lz4`, unit: 's', ours: ours.seconds, peer, aim: { ratioAtMost: 1 / 5 } };
  yield { measure: 'Its peak memory', unit: 'MB', ours: ours.peakMegabytes };
}

export default async function* decodingBenchmark(): AsyncGenerator<Measurement> {
  const stop = await provideSharedKafka();
  try {
    await using registry = await startApicurio();
    yield* measureFormat('Avro', registry.url);
    yield* measureFormat('Protobuf', registry.url);
  } finally {
    await stop();
  }
}
