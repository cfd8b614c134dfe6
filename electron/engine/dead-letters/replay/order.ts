import { NO_TIME } from '../../../../shared/model/message.ts';
import type { Part } from '../../../../shared/model/topic.ts';
import type { Letter } from '../letter.ts';
import { grouped, joined, kept } from '../lists.ts';
import type { MessageSet } from '../message-set.ts';
import { topicIfAny } from '../queues.ts';
import { firstFailures } from '../returns.ts';
import { indexByKey } from '../text-index.ts';
import { byOriginOffset } from '../trace.ts';

export function haveOneOriginal(one: Letter, other: Letter | undefined): boolean {
  const { source, originPart, originOffset } = one;
  return (
    originOffset !== null &&
    originOffset === other?.originOffset &&
    originPart === other.originPart &&
    source === other.source
  );
}

/** Of letters in their original order, those with the same original as the one before, or as one of `sent`. */
export function repeatsIn(ordered: Letter[], sent: Letter[] = []): Set<Letter> {
  const earlier = Map.groupBy(sent, ({ originOffset }) => originOffset);
  const isRepeat = (letter: Letter, index: number): boolean =>
    haveOneOriginal(letter, ordered[index - 1]) ||
    (earlier.get(letter.originOffset)?.some((other) => haveOneOriginal(letter, other)) ?? false);
  return new Set(ordered.filter(isRepeat));
}

/** Where and when a letter's message was stored. */
interface Placing {
  partOf: (letter: Letter) => string | null;
  timeOf: (letter: Letter) => number;
}

function spreadsAKey(letters: Letter[], { partOf }: Placing): boolean {
  if (letters.every((letter) => partOf(letter) === partOf(letters[0]!))) return false;
  const index = indexByKey(letters);
  return letters.some((letter) => letter.key !== null && partOf(letters[index.rowOf(letter.key)!]!) !== partOf(letter));
}

/**
 * Merges parts by time, but never against the order within a part or from parent to child. The letters come part by
 * part, parents first. It goes backwards, since a time that is not known stands in as a later one.
 */
function mergedByTime(letters: Letter[], parts: Part[], { partOf, timeOf }: Placing): Letter[] {
  const latest = new Map<string | null, number>();
  const parentsOf = new Map<string | null, string[]>(parts.map(({ id, parents }) => [id, parents]));
  const limit = (part: string | null, time: number): void => {
    if (time >= (latest.get(part) ?? Infinity)) return;
    latest.set(part, time);
    for (const parent of parentsOf.get(part) ?? []) limit(parent, time);
  };
  const times = new Float64Array(letters.length);
  for (let row = letters.length - 1; row >= 0; row--) {
    const letter = letters[row]!;
    const time = timeOf(letter);
    // The letters of one original stay together.
    if (time !== NO_TIME && !haveOneOriginal(letter, letters[row + 1])) limit(partOf(letter), time);
    times[row] = latest.get(partOf(letter)) ?? Number.MAX_SAFE_INTEGER;
  }
  return [...letters.keys()].sort((one, other) => times[one]! - times[other]!).map((row) => letters[row]!);
}

type FirstFailure = ReturnType<typeof firstFailures>;

function asInSource(unordered: Letter[], parts: Part[], firstOf: FirstFailure): Letter[] {
  const ranks = new Map(parts.map(({ id }, index) => [id, index]));
  // Offsets that come without a part can be compared across parts. A part that is no longer listed is an ancestor.
  const byPart = unordered.every((letter) => firstOf(letter).originPart !== null);
  const rankOf = ({ originPart }: Letter): number => (byPart ? (ranks.get(originPart!) ?? -1) : 0);
  const compare = (one: Letter, other: Letter): number => rankOf(one) - rankOf(other) || byOriginOffset(one, other);
  const letters = unordered.toSorted((one, other) => compare(firstOf(one), firstOf(other)) || compare(one, other));
  // Where parts split and merge, a key moves only from a parent to its child.
  if (!byPart || parts.some(({ parents }) => parents.length > 0)) return letters;
  const placing: Placing = {
    partOf: (letter) => firstOf(letter).originPart,
    timeOf: (letter) => firstOf(letter).originTime ?? firstOf(letter).time,
  };
  return spreadsAKey(letters, placing) ? mergedByTime(letters, parts, placing) : letters;
}

async function asInQueue(unordered: Letter[], firstOf: FirstFailure, signal: AbortSignal): Promise<Letter[]> {
  const letters = unordered.toSorted((one, other) => firstOf(one).row - firstOf(other).row);
  const placing: Placing = { partOf: (letter) => firstOf(letter).part, timeOf: (letter) => firstOf(letter).time };
  if (!spreadsAKey(letters, placing)) return letters;
  return mergedByTime(letters, (await letters[0]!.storedIn.layout(signal)).parts, placing);
}

/**
 * The order in which the originals were stored, which for each key is the order to keep: a queue has its letters in
 * the order in which they failed. Letters that name no original come last, as the queue has them. A key can be in
 * several parts, as after partitions were added, or where envelopes have no key. Then the parts are merged by time.
 */
export async function inOriginalOrder(
  messageSet: MessageSet,
  letters: Letter[],
  signal: AbortSignal,
): Promise<Letter[]> {
  const firstOf = firstFailures(messageSet.letters, letters);
  const ordered: Letter[][] = [];
  for (const [name, ofSource] of grouped(letters, ({ source }) => source)) {
    const named = kept(ofSource, ({ originOffset }) => originOffset !== null);
    const unnamed = kept(ofSource, ({ originOffset }) => originOffset === null);
    const source = name === null ? undefined : await topicIfAny(messageSet.scanContext.connection, name, signal);
    ordered.push(asInSource(named, (await source?.layout(signal))?.parts ?? [], firstOf));
    for (const ofQueue of grouped(unnamed, ({ storedIn }) => storedIn).values())
      ordered.push(await asInQueue(ofQueue, firstOf, signal));
  }
  return joined(ordered);
}
