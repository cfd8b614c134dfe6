import { asSentence, messageOf, WeirError } from '../../../shared/model/errors.ts';
import { compareOffsets, offsetAfter, parsePosition, START } from '../../../shared/model/offset.ts';
import type { Offset } from '../../../shared/model/offset.ts';
import type { Part } from '../../../shared/model/topic.ts';
import { mapLimited } from '../../async/flow.ts';
import { offered } from '../../brokers/adapter.ts';
import type { Topic } from '../../brokers/adapter.ts';
import { abridged } from '../text/words.ts';
import type { IdentifiedTopic } from '../connections/topic-identity.ts';
import { PARTS_AT_ONCE } from '../consumers/position.ts';
import { Journal } from '../dead-letters/journal.ts';
import { settles } from '../dead-letters/journal-state.ts';
import type { JournalState } from '../dead-letters/journal-state.ts';
import { positionIn } from '../dead-letters/letter.ts';
import { describeUnreadSource, presumedSource } from '../dead-letters/queues.ts';
import { reasonFor } from '../scan/holes.ts';
import type { Letters } from './observation.ts';
import { lettersByReading, MAX_AUTOMATIC_READ_BYTES } from './observe-contents.ts';
import type { FindingsContext } from './observe-contents.ts';
import { total } from './words.ts';

/** Counts in the log's own units, which are batches on a broker that stores letters in batches. */
interface PartCount {
  stored: number;
  /** The units in which no letter has been replayed or discarded. */
  untouched: number;
  failure?: string;
}

async function countPart(queue: Topic, part: Part, settled: Offset[], signal: AbortSignal): Promise<PartCount> {
  const log = queue.log(part);
  const end = await log.end(signal);
  if (end === START) return { stored: 0, untouched: 0 };
  const stored = await log.measure(START, end, signal);
  const newest = settled.sort(compareOffsets).at(-1);
  if (newest === undefined) return { stored, untouched: stored };
  const batches = offered(queue, 'deadLetters');
  const touched = new Set(settled.map((offset) => batches?.batchOf?.(offset) ?? offset)).size;
  // The journal also names letters that retention has removed, so subtracting can give too few. All that follows the
  // newest settled letter is certainly untouched.
  const [since, itself] = await Promise.all([end, offsetAfter(newest)].map((to) => log.measure(newest, to, signal)));
  return { stored, untouched: Math.max(0, stored - touched, since! - itself!) };
}

/** The letter is not read, so its source is the one that it had when it was sent, or else the one presumed now. */
function verdictOn(
  { isDiscarded, deliveries }: JournalState,
  presumed: string | null,
): 'settled' | 'doubtful' | 'outstanding' {
  if (isDiscarded) return 'settled';
  const verdicts = deliveries.flatMap((delivery) => {
    if (!delivery.sent) return [];
    const { source, target } = delivery;
    // An old journal names no source.
    if (source === undefined) return target.topic === presumed && !target.isOtherCluster ? 'settled' : 'doubtful';
    const answers = [source, presumed ?? source].map((each) => settles(delivery, { source: each }));
    if (answers.every(Boolean)) return 'settled';
    return answers.some(Boolean) ? 'doubtful' : 'outstanding';
  });
  if (verdicts.includes('settled')) return 'settled';
  return verdicts.includes('doubtful') ? 'doubtful' : 'outstanding';
}

/**
 * Estimates the waiting letters: the size of the queue, less those that the journal has as settled. `last` is the
 * previous estimate.
 */
export async function countLetters(
  scanContext: FindingsContext,
  identified: IdentifiedTopic,
  { sizeBytes, last }: { sizeBytes: number | null | undefined; last: Letters | undefined },
  signal: AbortSignal,
): Promise<Letters> {
  const { connection, store } = scanContext;
  const queue = identified.topic;
  const { parts } = identified.layout;
  const capability = offered(queue, 'deadLetters');
  const handedBack = new Set<string>();
  const { states, earlierLetters } = await Journal.states(store, connection, identified, signal, (entry) => {
    if (entry.fact.state === 'sent' && !entry.positions) for (const id of entry.letters) handedBack.add(id);
  });
  const mark = await connection.notes.get(queue.summary.name, 'queue');
  const presumed = states.size > 0 ? ((await presumedSource(connection, queue, mark, signal))?.topic ?? null) : null;
  const verdicts = new Map([...new Set(states.values())].map((state) => [state, verdictOn(state, presumed)]));
  const isInDoubt = verdicts.values().some((verdict) => verdict === 'doubtful');
  // Only positions are compared here, and those repeat in a new topic.
  const settledIds = [...states].flatMap(([id, state]) =>
    verdicts.get(state) === 'outstanding' || earlierLetters.has(id) ? [] : id,
  );
  const queueSize = await capability?.count?.(signal);
  if (queueSize !== undefined) {
    // Such a queue loses a letter when it is handed back, and keeps those that were copied or discarded.
    const kept = settledIds.filter((id) => !handedBack.has(id)).length;
    const source = await describeUnreadSource(connection, queue, signal);
    return { waiting: Math.max(0, queueSize - kept), exact: states.size === 0, source, basis: `${queueSize} ${kept}` };
  }
  const settled = settledIds.flatMap((id) => parsePosition(positionIn(id)) ?? []);
  const byPart = Map.groupBy(settled, ({ part }) => part);
  const counts = await mapLimited(parts, PARTS_AT_ONCE, (part) =>
    countPart(queue, part, byPart.get(part.id)?.map(({ offset }) => offset) ?? [], signal).catch(
      (error: unknown): PartCount => {
        if (signal.aborted || parts.length === 1 || (reasonFor(error) ?? 'removed') === 'removed') throw error;
        const failure = `Not counted: ${queue.partNoun} ${part.id}. ${asSentence(messageOf(error))}`;
        return { stored: 0, untouched: 0, failure };
      },
    ),
  );
  const gap = abridged(counts.flatMap(({ failure }) => failure ?? [])) || undefined;
  const [stored, waiting] = [total(counts.map((one) => one.stored)), total(counts.map((one) => one.untouched))];
  const basis = `${stored} ${waiting} ${settled.length} ${presumed}`;
  const isLowerBound = capability?.batchOf !== undefined || isInDoubt;
  if (!isLowerBound || waiting > 0 || stored === 0) {
    const source = waiting > 0 ? await describeUnreadSource(connection, queue, signal) : null;
    return { waiting, exact: false, atLeast: isLowerBound || gap !== undefined, source, basis, gap };
  }
  // Only reading shows whether a batch with a settled letter has others too, and where each letter came from.
  if (last?.basis === basis) return last;
  const read =
    (sizeBytes ?? Infinity) <= MAX_AUTOMATIC_READ_BYTES
      ? (await lettersByReading(scanContext, queue, signal)).letters
      : null;
  if (read) return { ...read, basis };
  throw new WeirError(
    'LIMIT_EXCEEDED',
    isInDoubt
      ? 'Some letters went to a topic that may not be their source, and only reading the queue tells.'
      : 'Letters may remain in batches that were partly replayed, and only reading the queue tells.',
  );
}
