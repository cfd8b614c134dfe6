import type { Letter } from '../letter.ts';
import type { MessageSet } from '../message-set.ts';
import { topicIfAny } from '../queues.ts';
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

/**
 * The order in which the originals were stored, which for each key is the order to keep: a queue has its letters in
 * the order in which they failed. Letters that name no original come last, as the queue has them.
 */
export async function inOriginalOrder(
  messageSet: MessageSet,
  letters: Letter[],
  signal: AbortSignal,
): Promise<Letter[]> {
  const ordered: Letter[][] = [];
  for (const [name, ofSource] of Map.groupBy(letters, ({ source }) => source)) {
    const { named = [], unnamed = [] } = Object.groupBy(ofSource, ({ originOffset }) =>
      originOffset === null ? 'unnamed' : 'named',
    );
    const source = name === null ? undefined : await topicIfAny(messageSet.scanContext.connection, name, signal);
    const ranks = new Map(((await source?.layout(signal))?.parts ?? []).map(({ id }, index) => [id, index]));
    // Offsets that come without a part can be compared across parts. A part that is no longer listed is an ancestor.
    const byPart = named.every(({ originPart }) => originPart !== null);
    const rankOf = ({ originPart }: Letter): number => (byPart ? (ranks.get(originPart!) ?? -1) : 0);
    ordered.push(
      named.sort((one, other) => rankOf(one) - rankOf(other) || byOriginOffset(one, other)),
      unnamed,
    );
  }
  return ordered.flat();
}
