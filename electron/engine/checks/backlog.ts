import type { CheckOf } from '../../../shared/model/check-file.ts';
import { isAhead } from '../../../shared/model/clock.ts';
import { describeAmount, describeBacklog, listingGaps, missingFrom } from '../../../shared/model/consumers.ts';
import type { Subscription } from '../../../shared/model/consumers.ts';
import { WeirError } from '../../../shared/model/errors.ts';
import { mapLimited } from '../../async/flow.ts';
import { offered } from '../../brokers/adapter.ts';
import { abridged } from '../text/words.ts';
import { listingOf } from '../consumers/listing.ts';
import { positionOfSubscription } from '../consumers/position.ts';
import type { ScanScope } from '../scan/cursors.ts';
import { resolveScope } from '../scan/plan.ts';
import { nearest } from '../text/nearest.ts';
import { describeSpan, milliseconds, whyAgeUnknown } from './time.ts';
import { checkHolds } from './transactions.ts';
import { allOf, atMost, failed, passed } from './verdict.ts';
import type { CheckContext, CheckRunner, CheckVerdict } from './verdict.ts';
import type { Vocabulary } from '../../../shared/model/vocabulary.ts';

const SUBSCRIPTIONS_AT_ONCE = 4;

type Measured = Subscription & { backlog: number };

function describeLoss({ name, expired }: Subscription, words: Vocabulary): string[] {
  if (!expired) return [];
  const lost = describeAmount(expired.lost, expired.unit);
  return [`The ${words.cursor} of ${name} has expired: the broker dropped ${lost} before it got to them.`];
}

/** Evaluates each chosen subscription. One whose backlog is unknown in any part fails without being evaluated. */
async function checkEach(
  scanContext: CheckContext,
  check: CheckOf<'backlog' | 'backlog-age'>,
  evaluate: (subscription: Measured, scanScope: ScanScope) => Promise<CheckVerdict> | CheckVerdict,
  signal: AbortSignal,
): Promise<CheckVerdict> {
  const scanScope = await resolveScope(scanContext, check.topic, {}, signal);
  const { subscriptions: all, holes } = await listingOf(scanScope.topic, signal);
  const words = scanScope.topic.vocabulary;
  const chosen = all.filter(({ name }) => name === (check.subscription ?? name));
  const unseen = listingGaps({ subscriptions: [], holes }).join(' ');
  if (chosen.length === 0 && unseen)
    return failed(`The backlog of ${check.subscription ?? check.topic} is unknown. ${unseen}`);
  if (all.length === 0) throw new WeirError('NOT_FOUND', `${check.topic} has no ${words.subscription}.`);
  if (chosen.length === 0) {
    const names = all.map(({ name }) => name);
    throw new WeirError('NOT_FOUND', `${check.topic} has no ${words.subscription} "${check.subscription}".`, {
      hint: `The nearest is "${nearest(check.subscription ?? '', names).word}".`,
    });
  }
  const verdicts = await mapLimited(chosen, SUBSCRIPTIONS_AT_ONCE, async (subscription) => {
    const { name } = subscription;
    const missing = missingFrom(subscription);
    const where = `${scanScope.topic.partNoun} ${missing.join(', ')}`;
    if (missing.length > 0)
      return failed(`The backlog of ${name} is unknown, because it has no ${words.cursor} in ${where}.`);
    if (subscription.backlog === null)
      return failed(`The backlog of ${name} is unknown. ${subscription.backlogUnknown}`);
    return evaluate(subscription, scanScope);
  });
  if (check.subscription === undefined && unseen)
    verdicts.push(failed(`Not every ${words.subscription} could be seen. ${unseen}`));
  const verdict = allOf(verdicts);
  return {
    ...verdict,
    detail: `${verdict.detail} ${abridged(chosen.flatMap((one) => describeLoss(one, words)))}`.trim(),
  };
}

export const checkBacklog: CheckRunner<'backlog'> = (scanContext, check, signal) => {
  const evaluate = (subscription: Measured): CheckVerdict => {
    const finding = `${subscription.name} has ${describeBacklog(subscription, subscription.unit)} waiting`;
    return atMost(subscription.backlog, check.max, finding, check.max.toLocaleString('en'));
  };
  return checkEach(scanContext, check, evaluate, signal);
};

export const checkBacklogAge: CheckRunner<'backlog-age'> = (scanContext, check, signal) => {
  let holds: Promise<CheckVerdict> | undefined;
  async function evaluate({ name, caughtUp }: Subscription, scanScope: ScanScope): Promise<CheckVerdict> {
    const subscriptionPosition = caughtUp
      ? undefined
      : await positionOfSubscription(scanContext, scanScope, name, signal);
    const oldest = Object.values(subscriptionPosition?.oldest ?? {});
    const timeless = oldest.find(({ publishedAt }) => publishedAt === null);
    if (timeless) return failed(`The message ${timeless.position} waits for ${name}, and has no time to tell its age.`);
    const times = oldest.map(({ publishedAt }) => Date.parse(publishedAt!));
    const ahead = oldest.find(({ publishedAt }) => isAhead(Date.parse(publishedAt!)));
    if (ahead)
      return failed(
        `The message ${ahead.position} waits for ${name}. ${whyAgeUnknown(Date.parse(ahead.publishedAt!))}`,
      );
    const age = Date.now() - Math.min(...times);
    const finding = `The oldest message that waits for ${name} is ${describeSpan(age)} old`;
    const verdict =
      times.length > 0
        ? atMost(age, milliseconds(check.max), finding, check.max)
        : passed(`Nothing waits for ${name}.`);
    if (subscriptionPosition?.approximate)
      verdict.detail += ` That is an estimate. ${subscriptionPosition.approximate}`;
    if (!verdict.passed || !offered(scanScope.topic, 'transactions')) return verdict;
    // What lies behind an open transaction waits too, though it cannot be read.
    const held = await (holds ??= checkHolds(scanContext, check, signal));
    return held.passed ? verdict : failed(`Messages for ${name} are held back, at an unknown age. ${held.detail}`);
  }
  return checkEach(scanContext, check, evaluate, signal);
};
