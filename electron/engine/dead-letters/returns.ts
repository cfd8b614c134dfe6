import { markOf } from './letter.ts';
import type { Letter } from './letter.ts';

/** Sets `cameBack` of each letter that another's mark names. Gives those whose key or time does not bear that out. */
export function markReturns(letters: readonly Letter[]): Letter[] {
  const returns = letters.filter(({ returnOf }) => returnOf !== null);
  if (returns.length === 0) return [];
  // A copy that failed in another topic was a rehearsal's, and says nothing of the source.
  const byMark = Map.groupBy(returns, ({ returnOf, source }) => `${returnOf}\n${source}`);
  return letters.filter((letter) => {
    const copies = byMark.get(`${markOf(letter)}\n${letter.source}`);
    letter.cameBack = copies !== undefined;
    return copies !== undefined && !copies.some(({ key, time }) => key === letter.key && time >= letter.time);
  });
}

/** A mark can also come from another cluster's queue of the same name. A pointer has no key until it is traced. */
function canBeReturnOf(letter: Letter, earlier: Letter): boolean {
  const hasKey = earlier.key === letter.key || (earlier.isPointer && earlier.key === null);
  return (
    hasKey && earlier.source === letter.source && (earlier.originOffset === null) === (letter.originOffset === null)
  );
}

/**
 * A letter that came back names a copy as its original, which was stored long after the message was first sent. This
 * gives the letter that it began as, whose place says how old it is. Any other letter gives itself.
 */
export function firstFailures(all: readonly Letter[], letters: readonly Letter[]): (letter: Letter) => Letter {
  if (letters.every(({ returnOf }) => returnOf === null)) return (letter) => letter;
  const marks = new Set(all.values().map(({ returnOf }) => returnOf));
  const replayed = new Map<string | null, Letter>();
  for (const letter of all) {
    const mark = markOf(letter);
    if (marks.has(mark)) replayed.set(mark, letter);
  }
  const firsts = new Map<Letter, Letter>();
  for (const letter of letters) {
    const line = [letter];
    for (let last = letter; ;) {
      const earlier = replayed.get(last.returnOf);
      if (!earlier || line.includes(earlier) || !canBeReturnOf(last, earlier)) break;
      line.push((last = earlier));
    }
    if (line.length > 1) firsts.set(letter, line.at(-1)!);
  }
  return (letter) => firsts.get(letter) ?? letter;
}
