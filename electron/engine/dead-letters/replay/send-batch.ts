import { randomBytes } from 'node:crypto';
import type { Topic } from '../../../brokers/adapter.ts';
import { required } from '../../connections/capabilities.ts';
import { OUTAGE_MS, RetryBudget } from '../../scan/retry-budget.ts';
import type { Watermark } from '../journal-state.ts';
import type { Letter } from '../letter.ts';
import { dispatch } from './dispatch.ts';
import type { LetterResult, SendContext, SendTerms } from './ordered-sender.ts';
import { PublisherSlot } from './publishers.ts';
import { compose, resendRisk, SEND_KEY_BYTES } from './replay-plan.ts';
import type { ReplayPlan, TargetBatch } from './replay-plan.ts';
import type { LetterRoute, LetterRoutes } from './routes.ts';
import type { ReplayTarget } from './target.ts';

/**
 * How often the watermark is renewed. A recent one leaves less to search after a crash, and retention is less likely to
 * have removed that range.
 */
const WATERMARK_LIFE_MS = 5000;

async function recentWatermarks(target: ReplayTarget, signal: AbortSignal): Promise<() => Watermark> {
  let watermark = await new RetryBudget(() => OUTAGE_MS).persist(() => target.watermark(signal), signal);
  let askedAt = Date.now();
  return () => {
    if (Date.now() - askedAt > WATERMARK_LIFE_MS) {
      askedAt = Date.now();
      // An older watermark is still correct, and only makes the search after a crash longer. So sending does not wait
      // for the new one, and goes on if fetching it fails.
      target.watermark(signal).then(
        (fresh) => (watermark = fresh),
        () => undefined,
      );
    }
    return watermark;
  };
}

/**
 * A letter that an earlier attempt may have stored keeps that attempt's key. The others get a new one for each topic,
 * since two topics can have a letter with the same id.
 */
function sharedTerms(routes: LetterRoutes): (letter: Letter) => SendTerms {
  const known = new Map<LetterRoute, Map<string | Topic, SendTerms>>();
  return (letter) => {
    const route = routes.of(letter)!;
    const earlier = route.historyOf(letter).sendKey;
    if (!known.has(route)) known.set(route, new Map());
    const ofRoute = known.get(route)!;
    let terms = ofRoute.get(earlier ?? letter.storedIn);
    if (!terms) {
      terms = { ...route.destination, sendKey: earlier ?? randomBytes(SEND_KEY_BYTES).toString('base64url') };
      ofRoute.set(earlier ?? letter.storedIn, terms);
    }
    return terms;
  };
}

/** Sends these letters of a plan's batch. `risks` is as in `SendContext`. */
export async function sendTargetBatch(
  plan: ReplayPlan,
  targetBatch: TargetBatch,
  letters: Letter[],
  { job, risks, report }: Pick<SendContext, 'job' | 'risks'> & { report: (results: LetterResult[]) => Promise<void> },
): Promise<void> {
  const { target } = targetBatch;
  const { signal } = job;
  await new RetryBudget(() => OUTAGE_MS).persist(() => target.register(signal), signal);
  const watermark = await recentWatermarks(target, signal);
  await using publishers = new PublisherSlot(required(target.topic, 'publish'), job);
  const context: Omit<SendContext, 'signal'> = {
    messageSet: plan.messageSet,
    target,
    publishers,
    job,
    risks,
    watermark,
    outage: undefined,
    records: (some, reading) => plan.rewriter.records(some, reading),
    compose: (pendingSend, sendId) => compose(plan, targetBatch, pendingSend, sendId),
    termsOf: sharedTerms(plan.routes),
    uncertainty: (letter) => resendRisk(plan, letter),
  };
  await dispatch(letters, context, plan.options.rate, { signal, report });
}
