import { toFailure } from '../../../../shared/model/errors.ts';
import type { Failure } from '../../../../shared/model/errors.ts';
import { publishLimits } from '../../../brokers/publish.ts';
import { required } from '../../connections/capabilities.ts';
import { inChunks } from '../body-file.ts';
import { positionOf } from '../letter.ts';
import type { Letter } from '../letter.ts';
import { countIn } from '../noun.ts';
import { compose, resendRisk } from './replay-plan.ts';
import type { ReplayPlan } from './replay-plan.ts';
import { sentence } from './step-review.ts';

/** More than a broker's framing and Weir's headers add to a letter. A key can take twice its size, as base64. */
const COPY_OVERHEAD_BYTES = 2048;

/** Composes each copy that might be refused, without sending it, and gives the failures. */
export async function dryRun(plan: ReplayPlan, signal: AbortSignal): Promise<Map<Letter, Failure>> {
  const { rewriter } = plan;
  const failures = new Map<Letter, Failure>();
  for (const targetBatch of plan.targetBatches) {
    const { isOtherCluster } = targetBatch.target;
    // Where messages have subjects, the target must take each one.
    const mayRefuseLetters = isOtherCluster || !('absent' in targetBatch.target.topic.capabilities.subjects);
    const publish = required(targetBatch.target.topic, 'publish');
    await publish.checkWritable?.(signal);
    const { objection, maxBytes } = await publishLimits(publish, signal);
    const needsKey = objection({ key: null, value: Buffer.from('0'), headers: [], eventAt: null }) !== undefined;
    const isNearLimit = ({ size, key }: Letter): boolean =>
      2 * size + COPY_OVERHEAD_BYTES > maxBytes || (needsKey && key === null);
    const mayFail = targetBatch.letters.filter(
      (letter) => rewriter.changes(letter) || mayRefuseLetters || letter.original !== 'found' || isNearLimit(letter),
    );
    for (const chunk of inChunks(mayFail)) {
      signal.throwIfAborted();
      for (const [index, record] of (await rewriter.records(chunk, signal)).entries()) {
        const letter = chunk[index]!;
        try {
          const message = objection(compose(plan, targetBatch, { letter, record }));
          if (message !== undefined) failures.set(letter, { code: 'INVALID_INPUT', message });
        } catch (error) {
          failures.set(letter, toFailure(error));
        }
      }
    }
  }
  return failures;
}

/** Whether it may have been sent before, and stays until the operator says what to do about that. */
export function awaitsChoice(plan: ReplayPlan, letter: Letter): boolean {
  return resendRisk(plan, letter)?.remedy?.kind === 'decideUnknown';
}

/** The letters that could be sent, but follow one of their key that will not be. */
export function heldBackBy({ targetBatches }: ReplayPlan, staying: Pick<Set<Letter>, 'has' | 'size'>): Set<Letter> {
  const held = new Set<Letter>();
  for (const { letters } of staying.size > 0 ? targetBatches : []) {
    const stopped = new Set<string>();
    for (const letter of letters) {
      if (letter.key === null) continue;
      if (staying.has(letter)) stopped.add(letter.key);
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

export function unsendableWarnings(plan: ReplayPlan, failures: Map<Letter, Failure>): string[] {
  const first = firstFailure(failures);
  if (!first) return [];
  const held = heldBackBy(plan, failures);
  const keys = failures.size === 1 ? 'its key' : 'their keys';
  const holds = held.size > 0 ? `, and hold back ${held.size.toLocaleString('en')} more of ${keys}` : '';
  return [`${countIn(plan.messageSet, failures.size)} will fail${holds}. ${first.message}`];
}
