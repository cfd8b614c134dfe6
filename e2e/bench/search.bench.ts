import { freshNamespace } from '../servers/pulsar.ts';
import { startWitness } from '../witnesses/pulsar.ts';
import type { Measurement } from './harness.ts';
import { javaTextSearch, race, receiveOnly, topicAcrossSplit, weir } from './peers.ts';
import type { Summary } from './peers.ts';

const MILLION = 1_000_000;
const ROUNDS = 3;
const NEEDLE_EVERY = 100_000;
/** Amounts run through 0 to 99,999 once in every 100,000 messages. */
const LARGE_AMOUNTS_PER_MILLION = 90;
const MAX_MEGABYTES = 300;

function versus(measure: string, ours: Summary, name: string, peer: Summary, ratioAtMost: number): Measurement {
  return { measure, unit: 's', ours: ours.seconds, peer: { name, value: peer.seconds }, aim: { ratioAtMost } };
}

async function* searchMillion(label: string, topic: string): AsyncGenerator<Measurement> {
  const needles = MILLION / NEEDLE_EVERY;
  const { java, floor, text, literal, parsing } = await race(ROUNDS, {
    java: () => javaTextSearch(topic, MILLION, needles),
    floor: () => receiveOnly(topic, MILLION),
    text: () => weir(['read', topic, '--contains', 'needle'], needles),
    literal: () => weir(['read', topic, '--where', 'value.status == "needle"'], needles),
    parsing: () => weir(['read', topic, '--where', 'value.amount > 99990'], LARGE_AMOUNTS_PER_MILLION),
  });
  for (const [name, ours] of [
    ['Text search', text],
    ['Filter with a literal', literal],
  ] as const) {
    yield versus(`${name}, ${label}`, ours, 'Java', java, 1 / 3);
    if (label === 'plain') yield versus(`${name}, ${label}`, ours, 'frames only', floor, 1.25);
  }
  yield versus(`Filter that parses everything, ${label}`, parsing, 'Java', java, 1);
  const peak = Math.max(text.peakMegabytes, literal.peakMegabytes, parsing.peakMegabytes);
  yield { measure: `Peak memory of those, ${label}`, unit: 'MB', ours: peak, aim: { atMost: MAX_MEGABYTES } };
}

export default async function* searchBenchmark(): AsyncGenerator<Measurement> {
  const namespace = await freshNamespace();
  const witness = await startWitness();
  const fill = (count: number, compression: 'NONE' | 'ZSTD'): Promise<string> =>
    topicAcrossSplit(witness, namespace, { count, compression, needleEvery: NEEDLE_EVERY });
  const plain = await fill(MILLION, 'NONE');
  const zstd = await fill(MILLION, 'ZSTD');
  const small = await fill(10_000, 'ZSTD');
  const large = await fill(10 * MILLION, 'ZSTD');
  await witness.close();

  yield* searchMillion('plain', plain);
  yield* searchMillion('zstd', zstd);

  const search = (topic: string, count: number) => () =>
    weir(['read', topic, '--contains', 'needle'], count / NEEDLE_EVERY);
  const { one, ten } = await race(ROUNDS, { one: search(zstd, MILLION), ten: search(large, 10 * MILLION) });
  yield versus('Text search of 10,000,000', ten, '1,000,000', one, 11);
  const peer = { name: '1,000,000', value: one.peakMegabytes };
  yield { measure: 'Its peak memory', unit: 'MB', ours: ten.peakMegabytes, peer, aim: { atMost: MAX_MEGABYTES } };

  const { few, many, first } = await race(3 * ROUNDS, {
    few: () => weir(['read', small, '--last', '100'], 100),
    many: () => weir(['read', large, '--last', '100'], 100),
    first: () => weir(['read', plain, '--contains', 'status', '--limit', '100'], 100),
  });
  yield versus('Newest 100 of 10,000,000', many, 'of 10,000', few, 1.1);
  yield {
    measure: 'First rows, from process start',
    unit: 'ms',
    ours: first.firstOutputMilliseconds,
    aim: { atMost: 300 },
  };
}
