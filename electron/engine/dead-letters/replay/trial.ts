import type { Letter } from '../letter.ts';
import { findOvertaking } from './overtaking.ts';
import { toTargetBatches } from './replay-plan.ts';
import type { ReplayPlan } from './replay-plan.ts';
import { awaitsChoice, dryRun } from './unsendable.ts';

const MOST_TRIED_AT_ONCE = 1000;

/** Those that would overtake a letter outside `due` come last. Each key keeps its order. */
export async function trialOrder(plan: ReplayPlan, due: Letter[], signal: AbortSignal): Promise<Letter[]> {
  const overtaking = await findOvertaking(plan, due, signal);
  const { inTurn = [], early = [] } = Object.groupBy(due, (letter) => (overtaking.has(letter) ? 'early' : 'inTurn'));
  return inTurn.concat(early);
}

/**
 * The first of `due` that can be sent, and follows none of its key that cannot. If none can go it is the very first,
 * so that the plan says why.
 */
export async function chooseTrial(plan: ReplayPlan, due: Letter[], signal: AbortSignal): Promise<Letter[]> {
  const candidates = await trialOrder(plan, due, signal);
  const stoppedKeys = new Set<string | null>();
  const isFree = ({ key }: Letter): boolean => key === null || !stoppedKeys.has(key);
  for (
    let start = 0, size = 1;
    start < candidates.length;
    start += size, size = Math.min(2 * size, MOST_TRIED_AT_ONCE)
  ) {
    const letters = candidates.slice(start, start + size).filter(isFree);
    const failures = await dryRun({ ...plan, targetBatches: await toTargetBatches(plan, letters, signal) }, signal);
    for (const letter of letters) {
      if (isFree(letter) && !failures.has(letter) && !awaitsChoice(plan, letter)) return [letter];
      stoppedKeys.add(letter.key);
    }
  }
  return due.slice(0, 1);
}
