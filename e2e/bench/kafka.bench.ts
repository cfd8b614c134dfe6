import { kafkaJava, provideSharedKafka, sharedKafka } from '../servers/kafka.ts';
import { startKafkaWitness } from '../witnesses/kafka.ts';
import { provideKcat } from '../witnesses/kcat.ts';
import type { Measurement, ProcessRun } from './harness.ts';
import { race, throughGrep, throughLineCount, weir, weirArguments } from './peers.ts';

const MESSAGES = 1_000_000;
const MANY_PARTITIONS = 2000;
const MATCHES = 10;
const ROUNDS = 3;
const MAX_MEGABYTES = 300;
const KCAT_TUNING = [
  'queued.min.messages=1000000',
  'queued.max.messages.kbytes=1048576',
  'fetch.wait.max.ms=10',
].flatMap((setting) => ['-X', setting]);

/** In Java's default batches of up to 16 KB. */
async function fill(partitions: number, settings: Record<string, number> = {}): Promise<string> {
  const witness = await startKafkaWitness();
  const topic = await witness.createTopic({ partitions });
  const request = { topic, count: MESSAGES, keys: 10_000, needleEvery: MESSAGES / MATCHES };
  await witness.generate({ ...request, settings: { 'compression.type': 'lz4', ...settings } });
  await witness.close();
  return topic;
}

function consumeWith(kcat: string, topic: string): string[] {
  return [kcat, '-C', '-b', sharedKafka().url.replace('kafka://', ''), '-t', topic, '-e', '-q'];
}

function printing(topic: string): () => Promise<ProcessRun> {
  const command = [process.execPath, ...weirArguments(['read', topic], ['-c', sharedKafka().url])];
  return () => throughLineCount('weir read', command, MESSAGES);
}

function printingWith(kcat: string, topic: string): () => Promise<ProcessRun> {
  return () => throughLineCount('kcat -J', [...consumeWith(kcat, topic), '-J', ...KCAT_TUNING], MESSAGES);
}

async function* measurePrinting(kcat: string, topic: string): AsyncGenerator<Measurement> {
  const { ours, theirs } = await race(ROUNDS, { ours: printing(topic), theirs: printingWith(kcat, topic) });
  const peer = { name: 'tuned kcat -J', value: theirs.seconds };
  yield { measure: 'Kafka read --json, 1,000,000 lz4', unit: 's', ours: ours.seconds, peer, aim: { ratioAtMost: 1 } };
  yield { measure: 'Its peak memory', unit: 'MB', ours: ours.peakMegabytes, aim: { atMost: MAX_MEGABYTES } };
}

async function* measureManyPartitions(kcat: string, fewTopic: string): AsyncGenerator<Measurement> {
  // With its default buffer and delay, Java would send each partition one or two messages at a time.
  const topic = await fill(MANY_PARTITIONS, { 'linger.ms': 60_000, 'buffer.memory': 64 * 2 ** 20 });
  const newest = (name: string) => () => weir(['read', name, '--last', '10'], 10, ['-c', sharedKafka().url]);
  const { many, few, theirs, newestOfMany, newestOfFew } = await race(ROUNDS, {
    many: printing(topic),
    few: printing(fewTopic),
    theirs: printingWith(kcat, topic),
    newestOfMany: newest(topic),
    newestOfFew: newest(fewTopic),
  });
  const whole = { measure: 'The same in 2,000 partitions', unit: 's', ours: many.seconds };
  yield { ...whole, peer: { name: 'four partitions', value: few.seconds }, aim: { ratioAtMost: 2 } };
  yield { ...whole, peer: { name: 'tuned kcat -J', value: theirs.seconds } };
  yield { measure: 'Its peak memory', unit: 'MB', ours: many.peakMegabytes };
  const peer = { name: 'four partitions', value: newestOfFew.seconds };
  yield { measure: 'Newest 10 of 2,000 partitions', unit: 's', ours: newestOfMany.seconds, peer };
}

async function* measureSearch(kcat: string, topic: string): AsyncGenerator<Measurement> {
  const { url } = sharedKafka();
  const servers = url.replace('kafka://', '');
  const java = await kafkaJava({ 'Empty.java': 'class Empty {}' });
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
  const consume = consumeWith(kcat, topic);
  const { ours, ...peers } = await race(ROUNDS, {
    ours: () => weir(['read', topic, '--contains', 'needle'], MATCHES, ['-c', url]),
    kcat: () => throughGrep('kcat', consume, MATCHES),
    'tuned kcat': () => throughGrep('tuned kcat', [...consume, ...KCAT_TUNING], MATCHES),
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
    const topic = await fill(4);
    yield* measureSearch(kcat, topic);
    yield* measurePrinting(kcat, topic);
    yield* measureManyPartitions(kcat, topic);
  } finally {
    await stop();
  }
}
