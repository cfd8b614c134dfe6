import { say } from '../../build/project.ts';
import { aptCommand, installWithApt } from '../../electron/sandbox/apt.ts';
import { findProgram } from '../../electron/sandbox/programs.ts';
import { provideSharedKafka, sharedKafka } from '../servers/kafka.ts';
import { kafkaWitnessCommand, startKafkaWitness } from '../witnesses/kafka.ts';
import type { Measurement } from './harness.ts';
import { race, throughGrep, weir } from './peers.ts';

const MESSAGES = 1_000_000;
const MATCHES = 10;
const ROUNDS = 3;
const MAX_MEGABYTES = 300;
const KCAT_TUNING = ['queued.min.messages=1000000', 'queued.max.messages.kbytes=1048576', 'fetch.wait.max.ms=10'];

async function provideKcat(): Promise<string> {
  if (!findProgram('kcat')) await installWithApt(['kcat'], { onProgress: say });
  const kcat = findProgram('kcat');
  if (!kcat) throw new Error(`This benchmark needs kcat. Install it with: ${aptCommand(['kcat'])}`);
  return kcat;
}

async function* measure(kcat: string): AsyncGenerator<Measurement> {
  const { url } = sharedKafka();
  const servers = url.replace('kafka://', '');
  const witness = await startKafkaWitness();
  const topic = await witness.createTopic({ partitions: 4 });
  // Java's default batches of 16 KB.
  const settings = { 'compression.type': 'lz4' };
  await witness.generate({ topic, count: MESSAGES, keys: 10_000, needleEvery: MESSAGES / MATCHES, settings });
  await witness.close();

  const java = await kafkaWitnessCommand();
  const consoleConsumer = [java.program, ...java.args, '-Xmx512m', 'org.apache.kafka.tools.consumer.ConsoleConsumer'];
  const wholeTopic = [
    '--bootstrap-server',
    servers,
    '--topic',
    topic,
    '--from-beginning',
    '--max-messages',
    String(MESSAGES),
  ];
  const consume = [kcat, '-C', '-b', servers, '-t', topic, '-e', '-q'];
  const { ours, ...peers } = await race(ROUNDS, {
    ours: () => weir(['read', topic, '--contains', 'needle'], MATCHES, ['-c', url]),
    kcat: () => throughGrep('kcat', consume, MATCHES),
    'tuned kcat': () =>
      throughGrep('tuned kcat', [...consume, ...KCAT_TUNING.flatMap((setting) => ['-X', setting])], MATCHES),
    'Java console consumer': () => throughGrep('Java', [...consoleConsumer, ...wholeTopic], MATCHES),
  });
  for (const [name, ratioAtMost] of [
    ['kcat', 1],
    ['tuned kcat', 1],
    ['Java console consumer', 1 / 4],
  ] as const) {
    const peer = { name, value: peers[name].seconds };
    yield { measure: 'Kafka text search, 1,000,000 lz4', unit: 's', ours: ours.seconds, peer, aim: { ratioAtMost } };
  }
  yield { measure: 'Its peak memory', unit: 'MB', ours: ours.peakMegabytes, aim: { atMost: MAX_MEGABYTES } };
}

export default async function* kafkaBenchmark(): AsyncGenerator<Measurement> {
  const kcat = await provideKcat();
  const stop = await provideSharedKafka();
  try {
    yield* measure(kcat);
  } finally {
    await stop();
  }
}
