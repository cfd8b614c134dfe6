import type { Coverage } from '../../../shared/model/coverage.ts';
import { REPLAY_HEADER } from '../../../shared/model/dead-letter.ts';
import type { Contrast } from '../../../shared/model/dead-letter.ts';
import type { Message } from '../../../shared/model/message.ts';
import { RangeReader } from '../scan/range-reader.ts';
import { Merge } from '../scan/merge.ts';
import { planRange, resolveScope } from '../scan/plan.ts';
import { distinguish } from './distinguish.ts';
import { examineAll } from './examine.ts';
import { fieldsOf } from './letter.ts';
import { guessAmong } from './letter.ts';
import type { Letter } from './letter.ts';
import type { MessageSet } from './message-set.ts';
import { topicIfAny } from './queues.ts';
import { trace } from './trace.ts';

const SAMPLE_SIZE = 500;
const MAX_MESSAGES_READ = 20_000;
const MAX_SAMPLED_BYTES = 64 * 1024;

function spread<T>(items: T[], count: number): T[] {
  const taken = Math.min(count, items.length);
  return Array.from({ length: taken }, (_, index) => items[Math.floor((index * items.length) / taken)]!);
}

/** Messages from just before the newest letter that did not become letters, oldest first. */
async function neighbours(
  messageSet: MessageSet,
  source: string,
  until: number,
  signal: AbortSignal,
): Promise<{ others: Message[]; coverage: Coverage }> {
  const { scanContext } = messageSet;
  const failed = new Set(
    messageSet.letters.map((letter) => letter.source === source && fieldsOf(letter).origin?.position),
  );
  const scanScope = await resolveScope(scanContext, source, {}, signal);
  const { partRanges, notAfter } = await planRange(
    scanContext,
    [scanScope],
    { to: new Date(until).toISOString() },
    signal,
  );
  const reader = new RangeReader(
    scanContext,
    { criteria: {}, shape: 'whole', notAfter },
    { expected: 4 * SAMPLE_SIZE, reportsHoles: true },
  );
  const others: Message[] = [];
  for await (const hits of new Merge(reader, partRanges, 'backward').hits(signal, { limit: MAX_MESSAGES_READ })) {
    for (const { message } of hits) {
      if (!failed.has(message.position) && JSON.stringify(message.value).length <= MAX_SAMPLED_BYTES)
        others.push(message);
    }
    if (others.length >= SAMPLE_SIZE) break;
  }
  reader.progress.holes.addAll(messageSet.untraced.holes);
  const coverage = reader.progress.coverage();
  // A sample need not have every message of its time.
  const holes = coverage.holes.filter(({ reason }) => reason !== 'assumed');
  return { others: others.slice(0, SAMPLE_SIZE).reverse(), coverage: { ...coverage, holes, finished: true } };
}

/** Compares letters with the messages that their source had at the same time, so that ids and dates do not stand out. */
export async function contrast(messageSet: MessageSet, chosen: Letter[], signal: AbortSignal): Promise<Contrast> {
  const bySource = [...Map.groupBy(chosen, ({ source }) => source)];
  const [source, letters] = bySource.sort(([, one], [, other]) => other.length - one.length)[0] ?? [null, []];
  if (source === null || !(await topicIfAny(messageSet.scanContext.connection, source, signal))) {
    return { source: null, sourceGuess: null, lettersSampled: 0, othersSampled: 0, distinctions: [], coverage: null };
  }
  await trace(messageSet, messageSet.letters, signal);
  const timeOf = ({ originTime, time }: Letter): number => originTime ?? time;
  const small = letters
    .filter(({ size }) => size <= MAX_SAMPLED_BYTES)
    .sort((one, other) => timeOf(one) - timeOf(other));
  const { others, coverage } = await neighbours(messageSet, source, timeOf(small.at(-1) ?? letters[0]!), signal);
  const since = others[0]?.publishedAt ? Date.parse(others[0].publishedAt) : 0;
  const recent = small.filter((letter) => timeOf(letter) >= since);
  const sample = spread(recent.length >= 30 ? recent : small.slice(-30), SAMPLE_SIZE);
  const { matches } = await examineAll(messageSet, sample, { criteria: {}, shape: 'whole' }, signal);
  const { reader } = messageSet;
  const isOwn = (name: string): boolean =>
    name === REPLAY_HEADER || reader.owns(name) || reader.readings.values().some((each) => each.uses(name));
  const messages = matches.map(({ message }) => message);
  const distinctions = distinguish(messages, others, isOwn);
  const sourceGuess = guessAmong(letters);
  return { source, sourceGuess, lettersSampled: messages.length, othersSampled: others.length, distinctions, coverage };
}
