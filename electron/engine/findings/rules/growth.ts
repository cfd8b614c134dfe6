import { isUnmeasured, measuredBacklog } from '../../../../shared/model/backlog.ts';
import { describeAmount, isAttended } from '../../../../shared/model/consumers.ts';
import type { Subscription } from '../../../../shared/model/consumers.ts';
import { capitalised } from '../../text/words.ts';
import { rule, subscriptionIn, SUSPECTED } from '../rule.ts';
import type { RuleResult } from '../rule.ts';
import { span } from '../words.ts';
import { hasMoved } from './consumers.ts';

const LEAST_GROWTH = 10;
const SAMPLES_FOR_STEADY = 5;
const SAMPLES_FOR_UNEVEN = 16;

/**
 * A healthy backlog fluctuates, or rises and drops with each commit. A growing one either never falls, or stays higher
 * in the third and fourth quarters of the samples than it ever was in the first and second respectively.
 */
export function isGrowing(backlogs: number[]): boolean {
  const { length } = backlogs;
  const at = (share: number): number => backlogs[Math.round((length - 1) * share)] ?? 0;
  if (length < SAMPLES_FOR_STEADY || at(1) - at(0) < LEAST_GROWTH) return false;
  const neverFalls = backlogs.every((backlog, index) => backlog >= (backlogs[index - 1] ?? 0));
  if (neverFalls) return at(0) < at(1 / 3) && at(1 / 3) < at(2 / 3) && at(2 / 3) < at(1);
  const quarter = (index: number): number[] => backlogs.slice((length * index) / 4, (length * (index + 1)) / 4);
  const isAbove = (later: number, earlier: number): boolean =>
    Math.min(...quarter(later)) > Math.max(...quarter(earlier));
  return (
    length >= SAMPLES_FOR_UNEVEN && isAbove(2, 0) && isAbove(3, 1) && Math.max(...quarter(3)) > Math.max(...quarter(2))
  );
}

function unmeasuredIn({ parts }: Subscription): string {
  return parts
    .filter(isUnmeasured)
    .map(({ id }) => id)
    .join();
}

export const backlogGrowing = rule('backlog-growing', ['subscriptions'], (known) => {
  const { subscriptions, history, now, patienceMs, role } = known;
  const consumers = `${known.vocabulary.consumer}s`;
  return (role === 'dead' ? [] : subscriptions).flatMap((subscription): RuleResult[] => {
    const { name, unit, members, membersUnknown } = subscription;
    const backlog = measuredBacklog(subscription);
    // Sums over different parts cannot be compared, so a sample counts only if it measured the same ones.
    const all = history.flatMap((then) => {
      const earlier = subscriptionIn(then, name);
      return earlier && unmeasuredIn(earlier) === unmeasuredIn(subscription)
        ? [{ at: then.at, backlog: measuredBacklog(earlier) }]
        : [];
    });
    const start = Math.min(
      all.length - SAMPLES_FOR_STEADY,
      all.findLastIndex(({ at }) => now - at >= patienceMs),
    );
    if (start < 0) return backlog > 0 && (all.length === 1 || backlog > all[0]!.backlog) ? [SUSPECTED] : [];
    const [first] = [all.slice(start), all].find((run) => isGrowing(run.map((sample) => sample.backlog))) ?? [];
    if (!first) return [];
    const [growth, forMs] = [backlog - first.backlog, now - first.at];
    // Without consumers, `no-consumers` gives the warning, and this finding only adds the rate of growth.
    const isUnattended = !isAttended(subscription) && !hasMoved(known, history[0]!, name);
    return [
      {
        subject: name,
        severity: isUnattended ? 'info' : 'warning',
        message: `${name} is falling behind: its backlog grew by ${describeAmount(growth, unit)} in ${span(forMs)}, to ${backlog.toLocaleString('en')}.`,
        fix: isUnattended ? `Start its ${consumers}.` : `Add ${consumers} or make them faster, or slow the producers.`,
        evidence: [
          [`${span(forMs)} ago`, describeAmount(first.backlog, unit)],
          ['Now', describeAmount(backlog, unit)],
          ['Growth', `${describeAmount(Math.round((growth * 60_000) / forMs), unit)} a minute`],
          [capitalised(consumers), membersUnknown ? 'unknown' : String(members.length)],
        ],
        view: { kind: 'subscription', subscription: name },
      },
    ];
  });
});
