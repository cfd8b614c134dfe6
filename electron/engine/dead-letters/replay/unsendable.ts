import type { Failure } from '../../../../shared/model/errors.ts';
import { positionOf } from '../letter.ts';
import type { Letter } from '../letter.ts';
import { countIn } from '../noun.ts';
import type { ReplayPlan } from './replay-plan.ts';
import { sentence } from './step-review.ts';

/** The letters that could be sent, but follow one of their key that will fail. */
export function heldBackBy({ targetBatches }: ReplayPlan, failures: Map<Letter, Failure>): Set<Letter> {
  const held = new Set<Letter>();
  for (const { letters } of failures.size > 0 ? targetBatches : []) {
    const stopped = new Set<string>();
    for (const letter of letters) {
      if (letter.key === null) continue;
      if (failures.has(letter)) stopped.add(letter.key);
      else if (stopped.has(letter.key)) held.add(letter);
    }
  }
  return held;
}

/** The first failure, with the position of its letter. */
export function firstFailure(failures: Map<Letter, Failure>): Failure | undefined {
  const [first] = failures;
  if (!first) return undefined;
  const [letter, failure] = first;
  return { ...failure, message: `${positionOf(letter)} cannot be sent. ${sentence(failure.message)}` };
}

export function unsendableWarnings(
  { messageSet }: ReplayPlan,
  failures: Map<Letter, Failure>,
  held: Set<Letter>,
): string[] {
  const first = firstFailure(failures);
  if (!first) return [];
  const keys = failures.size === 1 ? 'its key' : 'their keys';
  const holds = held.size > 0 ? `, and hold back ${held.size.toLocaleString('en')} more of ${keys}` : '';
  return [`${countIn(messageSet, failures.size)} will fail${holds}. ${first.message}`];
}
