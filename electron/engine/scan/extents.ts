import { WeirError } from '../../../shared/model/errors.ts';
import type { Part } from '../../../shared/model/topic.ts';
import { mapLimited } from '../../async/flow.ts';
import type { Extent, Topic } from '../../brokers/adapter.ts';
import { reasonFor } from './holes.ts';
import type { OmittedRange, PartRange } from './part-range.ts';
import { FIRST_CONTACT_MS, RetryBudget } from './retry-budget.ts';
import type { ProgressTracker } from './progress.ts';

/**
 * High enough to ask all parts at once, so that an adapter can batch them into one request for each broker. The adapter
 * limits its own load.
 */
export const PARTS_AT_ONCE = 4096;

/** By part. */
export interface Answers<T> {
  answers: Map<string, T>;
  failures: Map<string, WeirError>;
}

/**
 * Asks each part, and collects failures by part. With a `progress` on which to report the wait, it waits out a
 * failover.
 */
export async function askParts<T>(
  topic: Topic,
  parts: Part[],
  ask: (part: Part) => Promise<T> | T,
  progress: ProgressTracker | undefined,
  signal: AbortSignal,
): Promise<Answers<T>> {
  const asked: Answers<T> = { answers: new Map(), failures: new Map() };
  await mapLimited(parts, PARTS_AT_ONCE, async (part) => {
    const retryBudget = new RetryBudget(
      () =>
        Math.min(progress?.retryForMs ?? FIRST_CONTACT_MS, part.offline === undefined ? Infinity : FIRST_CONTACT_MS),
      (failure) => progress?.waitFor({ topic, part }, failure),
    );
    try {
      asked.answers.set(part.id, await retryBudget.persist(async () => ask(part), signal));
    } catch (error) {
      const reason = reasonFor(error);
      if (signal.aborted || !(error instanceof WeirError) || reason === undefined || reason === 'removed') throw error;
      asked.failures.set(part.id, error);
    }
  });
  return asked;
}

export function withheldRanges(
  { topic, part }: Pick<PartRange, 'topic' | 'part'>,
  { end, withheld }: Extent,
): OmittedRange[] {
  return withheld ? [{ topic, part, from: end, ...withheld }] : [];
}
