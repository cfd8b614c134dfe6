import { copyMark, positionOf } from './letter.ts';
import type { Letter } from './letter.ts';
import type { MessageSet } from './message-set.ts';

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
export function firstFailures(messageSet: MessageSet, letters: readonly Letter[]): (letter: Letter) => Letter {
  if (letters.every(({ returnOf }) => returnOf === null)) return (letter) => letter;
  const marks = new Set(messageSet.letters.values().map(({ returnOf }) => returnOf));
  const replayed = new Map<string | null, Letter>();
  for (const letter of messageSet.letters) {
    const mark = copyMark(letter.storedIn.summary.name, positionOf(letter));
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
