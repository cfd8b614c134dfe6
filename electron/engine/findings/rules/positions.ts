// Findings about where a subscription stands, and what it may lose.

import { measuredBacklog } from '../../../../shared/model/backlog.ts';
import { describeAmount, describeBacklog, missingFrom } from '../../../../shared/model/consumers.ts';
import { capitalised } from '../../text/words.ts';
import { backlogIn, lasted, measuredFills, rule, subscriptionIn, SUSPECTED } from '../rule.ts';
import type { FindingDraft, RuleResult } from '../rule.ts';
import { joined, measured, partsNamed, percent, placeOf, rows, span, total } from '../words.ts';

/** The shares of a limit at which a backlog is near it, and very near. */
export const NEAR_LIMIT = { warning: 0.75, critical: 0.9 };

export const segmentUncovered = rule('segment-uncovered', ['subscriptions'], (known) => {
  const { subscriptions, reshapes, partNoun, patienceMs, canCover } = known;
  return (reshapes ? subscriptions : []).flatMap((subscription): RuleResult[] => {
    const { name, members, unit } = subscription;
    const missing = missingFrom(subscription);
    if (missing.length === 0) return [];
    const forMs = lasted(known, (then) => subscriptionIn(then, name)?.parts.some((part) => part.missing) === true);
    // A consumer that is connected joins a new part by itself, a moment after the split.
    if (members.length > 0 && forMs < patienceMs) return [SUSPECTED];
    return [
      {
        subject: name,
        severity: 'critical',
        message: `${name} is missing from ${partsNamed(partNoun, missing)}, so its backlog is understated and pruning can lose its messages.`,
        fix: `${canCover ? `Add it to every ${partNoun}, or start` : 'Start'} one of its consumers.`,
        plan: canCover
          ? { label: `Add to every ${partNoun}`, operation: 'subscription.cover', input: { subscription: name } }
          : null,
        evidence: [
          ['Missing from', partsNamed(partNoun, missing)],
          ['Backlog elsewhere', describeAmount(measuredBacklog(subscription), unit)],
          ['Consumers', String(members.length)],
        ],
        view: { kind: 'subscription', subscription: name },
      },
    ];
  });
});

export const waitingForParent = rule('waiting-for-parent', ['subscriptions'], (known) =>
  known.subscriptions.flatMap((subscription): FindingDraft[] => {
    const { name, parts, unit } = subscription;
    const waiting = parts.filter(({ waitingFor }) => waitingFor.length > 0);
    if (waiting.length === 0) return [];
    const parents = parts.map(({ id }) => id).filter((id) => waiting.some(({ waitingFor }) => waitingFor.includes(id)));
    const left = total(parents.map((id) => backlogIn(subscription, id)));
    const stillMs = lasted(
      known,
      (then) => total(parents.map((id) => backlogIn(subscriptionIn(then, name), id))) === left,
    );
    const isStuck = stillMs >= known.patienceMs;
    const { partNoun } = known;
    return [
      {
        subject: name,
        severity: isStuck ? 'warning' : 'info',
        message: `${name} cannot start ${partsNamed(
          partNoun,
          waiting.map(({ id }) => id),
        )} until it has drained ${partsNamed(partNoun, parents)}: ${describeAmount(left, unit)}${isStuck ? ', and not moving' : ''}.`,
        fix: `The wait keeps each key in order, and more consumers will not shorten it. ${isStuck ? 'Find out why the parent is not being read.' : 'It ends by itself.'}`,
        evidence: rows(waiting, (part) => [
          `${capitalised(partNoun)} ${part.id}`,
          `${describeBacklog(part, unit)} behind ${joined(part.waitingFor)}`,
        ]),
        view: { kind: 'subscription', subscription: name },
      },
    ];
  }),
);

export const retentionWillDrop = rule('retention-will-drop', ['retention', 'ageing'], (known) => {
  const { retention, ageing } = known;
  const { age } = retention;
  const byAge = (age ? ageing : []).map(({ subscription, parts, share }) => ({
    subscription,
    share,
    setting: age!.setting,
    cause: `its oldest have used over ${percent(share)} of the ${span(age!.ms)} that they are kept`,
    row: [capitalised(placeOf(known, parts)), `older than ${span(age!.ms * share)}`] as [string, string],
  }));
  const sizes = measuredFills(retention.sizes);
  const bySize = sizes.known.map(({ subscription, part, used, limit, unit, setting }) => ({
    subscription,
    share: used / limit,
    setting,
    cause: `its backlog fills ${percent(used / limit)} of the ${measured(limit, unit)} that ${placeOf(known, [part])} keeps`,
    row: [capitalised(placeOf(known, [part])), `about ${measured(used, unit)} of ${measured(limit, unit)}`] as [
      string,
      string,
    ],
  }));
  const risks = [...byAge, ...bySize]
    .filter(({ share }) => share >= NEAR_LIMIT.warning)
    .sort((one, other) => other.share - one.share);
  const drafts = [...Map.groupBy(risks, ({ subscription }) => subscription)].map(
    ([subscription, own]): FindingDraft => {
      const { share, cause, setting } = own[0]!;
      return {
        subject: subscription,
        severity: share >= NEAR_LIMIT.critical ? 'critical' : 'warning',
        message: `The broker is about to drop messages that ${subscription ?? `a ${known.vocabulary.subscription}`} has not had: ${cause}.`,
        fix: `Raise ${setting} until it has caught up.`,
        evidence: [...rows(own, ({ row }) => row), ['Limit', setting]],
        view: subscription === null ? { kind: 'details' } : { kind: 'subscription', subscription },
      };
    },
  );
  return [...drafts, ...sizes.unknown];
});

export const positionExpired = rule('position-expired', ['expired'], (known) =>
  [...Map.groupBy(known.expired, ({ subscription }) => subscription)].map(([subscription, parts]): FindingDraft => {
    const { unit, dangling } = parts[0]!;
    return {
      subject: subscription,
      severity: 'critical',
      message: `Retention has passed ${subscription}: the broker dropped ${describeAmount(total(parts.map(({ lost }) => lost)), unit)} before it got to them.`,
      fix: `Recover them from their source. ${dangling ? 'Reset it to the earliest message, or its consumers may jump to the end and skip the rest too.' : 'Start its consumers, or keep messages for longer.'}`,
      plan:
        dangling && known.canReset
          ? { label: 'Reset to the earliest', operation: 'consumers.reset', input: { subscription, to: 'earliest' } }
          : null,
      evidence: rows(parts, ({ part, lost }) => [
        capitalised(placeOf(known, [part])),
        `${describeAmount(lost, unit)} lost`,
      ]),
      view: { kind: 'subscription', subscription },
    };
  }),
);
