import type { ReplayPreview } from '../../../../shared/model/dead-letter.ts';
import { isOutstanding, positionOf } from '../letter.ts';
import { shownKeys } from '../shown-keys.ts';
import type { Letter } from '../letter.ts';
import { setOfLetters } from '../letter-map.ts';
import { countIn, nounOf } from '../noun.ts';
import { indexByKey } from '../text-index.ts';
import { trace } from '../trace.ts';
import { haveOneOriginal, inOriginalOrder } from './order.ts';
import { wasSent } from './replay-plan.ts';
import type { ReplayPlan } from './replay-plan.ts';

const OVERTAKING_LISTED = 100;

/** Each letter that would be sent ahead of an earlier one of its key, with the earliest of those. */
export type Overtaking = Map<Letter, Letter>;

/** Gives the test of whether a letter has the key of one of these. */
function keyTest(letters: Letter[]): (letter: Letter) => boolean {
  const index = indexByKey(letters);
  return ({ key }) => key !== null && index.rowOf(key) !== undefined;
}

/** It does not matter why a letter that has still to be sent is not in `due`. */
export async function findOvertaking(plan: ReplayPlan, due: Letter[], signal: AbortSignal): Promise<Overtaking> {
  const { messageSet } = plan;
  // An ordinary message that a search found was delivered in its time, so nothing can overtake it.
  const isDead = (letter: Letter): boolean => messageSet.isQueue || letter.source !== letter.storedIn.summary.name;
  const isWaiting = (letter: Letter): boolean => isDead(letter) && isOutstanding(letter) && !wasSent(plan, letter);
  const overtaking: Overtaking = new Map();
  if (due.length === 0 || due.length === messageSet.letters.length) return overtaking;
  if (due.every(({ key }) => key === null)) return overtaking;
  const sending = setOfLetters(due);
  const sharesKeyWithDue = keyTest(due);
  const staysBehind = (letter: Letter): boolean => !sending.has(letter) && isWaiting(letter);
  // A pointer's key is its original's, so it is known only once that has been found.
  const candidates = messageSet.letters.filter(
    (letter) => (letter.isPointer || sharesKeyWithDue(letter)) && staysBehind(letter),
  );
  await trace(messageSet, candidates, signal);
  const isContested = keyTest(candidates.filter(sharesKeyWithDue));
  const involved = messageSet.letters.filter((one) => isContested(one) && (sending.has(one) || isWaiting(one)));

  const ordered = await inOriginalOrder(messageSet, involved, signal);
  for (const ofSource of Map.groupBy(ordered, ({ source }) => source).values()) {
    for (const ofKey of Map.groupBy(ofSource, ({ key }) => key).values()) {
      // A message that became several letters is not left behind if any of them is sent.
      const sent = Map.groupBy(
        ofKey.filter((one) => sending.has(one)),
        ({ originOffset }) => originOffset,
      );
      const first = ofKey.findIndex(
        (one) => !sending.has(one) && !sent.get(one.originOffset)?.some((other) => haveOneOriginal(one, other)),
      );
      for (const letter of first < 0 ? [] : ofKey.slice(first)) {
        if (sending.has(letter)) overtaking.set(letter, ofKey[first]!);
      }
    }
  }
  return overtaking;
}

export async function listOvertaking(
  { messageSet }: ReplayPlan,
  overtaking: Overtaking,
  signal: AbortSignal,
): Promise<ReplayPreview['overtaking']> {
  const listed = overtaking.entries().take(OVERTAKING_LISTED).toArray();
  const keyOf = await shownKeys(
    messageSet,
    listed.map(([letter]) => letter),
    signal,
  );
  const first = listed.map(([letter, earlier]) => ({
    position: positionOf(letter),
    key: keyOf(letter),
    earlier: positionOf(earlier),
  }));
  return { count: overtaking.size, first };
}

/** It names no key, because warnings go into the audit log. */
export function overtakingWarnings({ messageSet, options }: ReplayPlan, overtaking: Overtaking): string[] {
  const [first] = overtaking;
  if (!first) return [];
  const [letter, earlier] = first.map(positionOf);
  const noun = nounOf(messageSet);
  const what =
    overtaking.size === 1
      ? `${letter} will overtake ${earlier}, an earlier ${noun} with its key that has not been replayed.`
      : `${countIn(messageSet, overtaking.size)} will overtake earlier ${noun}s of their keys that have not been replayed, as ${letter} does ${earlier}.`;
  const advice =
    options.edit !== undefined && messageSet.isQueue
      ? 'keep the edit and replay them together'
      : 'replay the earlier ones too';
  return [`${what} To keep the order, ${advice}.`];
}
