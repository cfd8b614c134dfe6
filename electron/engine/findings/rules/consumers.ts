// Findings about the consumers of a subscription.

import { measuredBacklog, toBacklog } from '../../../../shared/model/backlog.ts';
import { describeAmount, describeBacklog, isAttended } from '../../../../shared/model/consumers.ts';
import type { Subscription } from '../../../../shared/model/consumers.ts';
import { estimated, reported } from '../../../../shared/model/figure.ts';
import { byPublishTime } from '../../../../shared/model/message.ts';
import { capitalised, counted } from '../../text/words.ts';
import type { Facts, Sample } from '../observation.ts';
import { backlogIn, lasted, rule, subscriptionIn, SUSPECTED } from '../rule.ts';
import type { RuleInput, FindingDraft, RuleResult } from '../rule.ts';
import { joined, partsNamed, placeOf, rows, span, total } from '../words.ts';

const LONG_STALL_MS = 10 * 60_000;

function markIn({ progress }: Pick<Sample, 'progress'>, name: string, part: string): string | undefined {
  const found = progress?.find((one) => one.subscription === name && one.part === part);
  return found?.starved ? undefined : found?.mark;
}

function isAmong(list: { subscription: string }[] | undefined, name: string): boolean {
  return list?.some(({ subscription }) => subscription === name) ?? false;
}

export function hasMoved(known: RuleInput, then: Sample, name: string): boolean {
  return (known.progress ?? []).some(
    ({ subscription, part, mark }) => subscription === name && (markIn(then, name, part) ?? mark) !== mark,
  );
}

export const noConsumers = rule('no-consumers', ['subscriptions'], (known) => {
  const { subscriptions, history, now, patienceMs, role, canUnsubscribe, vocabulary } = known;
  const isIdle = (one: Subscription | undefined): boolean =>
    one !== undefined && measuredBacklog(one) > 0 && one.pausedUntil === undefined && !isAttended(one);
  // On a dead-letter queue, such a subscription is what keeps the letters.
  const idle = role === 'dead' ? [] : subscriptions.filter(isIdle);
  return idle.flatMap((subscription): RuleResult[] => {
    const { name, unit, parts, membersUnknown } = subscription;
    // The subscription's consumers may be on a part that did not answer.
    if (membersUnknown !== undefined && subscription.attended === undefined) return [];
    // A consumer may be restarting or between two pulls, or take its parts without joining and only move its position.
    const forMs = lasted(known, (then) => isIdle(subscriptionIn(then, name)) && !hasMoved(known, then, name));
    const isAllThatWasSeen = membersUnknown === undefined && forMs === now - (history[0]?.at ?? now);
    if (forMs < patienceMs && !isAllThatWasSeen) return [SUSPECTED];
    const least = estimated(
      reported(measuredBacklog(subscription)),
      'at least',
      `Some ${known.partNoun}s are unknown.`,
    );
    return [
      {
        subject: name,
        severity: 'warning',
        message: `${name} is ${describeBacklog(subscription.backlog === null ? toBacklog(least) : subscription, unit)} behind, and no ${vocabulary.consumer} is connected.`,
        fix: `Start its ${vocabulary.consumer}s, or delete it if nothing uses it any more.`,
        plan: canUnsubscribe
          ? {
              label: `Delete the ${vocabulary.subscription}`,
              operation: 'subscription.delete',
              input: { subscription: name },
            }
          : null,
        evidence: rows(
          parts.filter((part) => part.backlog !== 0),
          (part) => [
            known.onePart ? 'Waiting' : `${capitalised(known.partNoun)} ${part.id}`,
            describeBacklog(part, unit),
          ],
        ),
        view: { kind: 'subscription', subscription: name },
      },
    ];
  });
});

/** The parts in which the subscription has messages that it could take, each with how long it has acknowledged none. */
function stalledParts(known: RuleInput, { name, parts }: Subscription): { id: string; forMs: number }[] {
  // Where the broker does not count what a transaction holds back, that may be the whole backlog.
  const heldBy = ({ heldBack, stalled }: Facts['transactions'][number]): number => {
    if (stalled?.includes(name)) return Infinity;
    return heldBack ?? (stalled ? 0 : Infinity);
  };
  const heldIn = (part: string): number =>
    Math.max(0, ...(known.transactions ?? []).filter((one) => one.part === part).map(heldBy));
  return parts.flatMap(({ id, backlog, waitingFor }) => {
    const mark = markIn(known, name, id);
    if (mark === undefined || waitingFor.length > 0 || backlog === null || backlog <= heldIn(id)) return [];
    const isSame = (then: Sample): boolean => {
      const earlier = subscriptionIn(then, name);
      const wasWaiting = earlier?.parts.some((part) => part.id === id && part.waitingFor.length > 0);
      return (
        !!earlier && isAttended(earlier) && !wasWaiting && backlogIn(earlier, id) > 0 && markIn(then, name, id) === mark
      );
    };
    return [{ id, forMs: lasted(known, isSame) }];
  });
}

function wayPastMessage({ canSkip, canReset }: RuleInput): string {
  if (canSkip) return 'skip that';
  return canReset ? 'reset it past that' : 'have it give that up';
}

export const consumerStalled = rule('consumer-stalled', ['subscriptions', 'progress'], (known) =>
  known.subscriptions.flatMap((subscription): RuleResult[] => {
    const { name, members, unit } = subscription;
    if (!isAttended(subscription) || isAmong(known.blocked, name) || isAmong(known.rebalancing, name)) return [];
    const suspects = stalledParts(known, subscription);
    const stalled = suspects.filter(({ forMs }) => forMs >= known.patienceMs);
    if (stalled.length === 0) return suspects.length > 0 ? [SUSPECTED] : [];
    const ids = stalled.map(({ id }) => id);
    const forMs = Math.min(...stalled.map((part) => part.forMs));
    const oldest = known.oldest?.get(name) ?? {};
    const [stuck] = ids.flatMap((id) => oldest[id] ?? []).sort(byPublishTime);
    const holders = members.filter(({ parts }) => parts.some((id) => ids.includes(id)));
    const waiting = describeAmount(total(ids.map((id) => backlogIn(subscription, id))), unit);
    const input = { subscription: name, ...(stuck && { position: stuck.position }) };
    return [
      {
        subject: name,
        severity: forMs >= LONG_STALL_MS ? 'critical' : 'warning',
        message: `${name} is connected, but has acknowledged nothing${known.onePart ? '' : ` on ${partsNamed(known.partNoun, ids)}`} for at least ${span(forMs)}, with ${waiting} waiting.`,
        fix: `Look in its ${known.vocabulary.consumer}'s log, and restart it. If it fails on its oldest message, ${wayPastMessage(known)}.`,
        plan: known.canSkip ? { label: 'Skip the message', operation: 'consumers.skip', input } : null,
        evidence: [
          ['Waiting', waiting],
          ...(stuck
            ? [
                ['Stuck on', `${stuck.position}, published ${stuck.publishedAt ?? 'without a time'}`] as [
                  string,
                  string,
                ],
              ]
            : []),
          ...rows(holders.length > 0 ? holders : members, (member) => [
            `${capitalised(known.vocabulary.consumer)} ${member.name}`,
            [
              member.address ?? 'address unknown',
              member.unacknowledged !== null && `${member.unacknowledged} unacknowledged`,
            ]
              .filter(Boolean)
              .join(', '),
          ]),
        ],
        view: { kind: 'subscription', subscription: name },
        ...(stuck && { position: stuck.position }),
      },
    ];
  }),
);

export const consumerBlocked = rule('consumer-blocked', ['blocked'], (known) =>
  [...Map.groupBy(known.blocked, ({ subscription }) => subscription)].map(([name, blocks]): RuleResult => {
    // A fast consumer touches its limit and leaves it again, which is flow control at work.
    const isWhole = blocks.some(({ member }) => member === null);
    const wasBlocked = (then: Sample): boolean =>
      isAmong(then.blocked, name) && !(isWhole && hasMoved(known, then, name));
    if (lasted(known, wasBlocked) < known.patienceMs) return SUSPECTED;
    const members = [...new Set(blocks.flatMap(({ member }) => member ?? []))];
    const { consumer } = known.vocabulary;
    const who = isWhole ? name : `${counted(members.length, consumer)} of ${name}`;
    const unacknowledged = counted(total(blocks.map((block) => block.unacknowledged)), 'unacknowledged message');
    return {
      subject: name,
      severity: 'warning',
      message: `The broker sends nothing more to ${who}, because of ${unacknowledged}.`,
      fix: `Make the ${consumer}s acknowledge what they hold, or raise ${joined([...new Set(blocks.map(({ setting }) => setting))])}.`,
      evidence: rows(blocks, (block) => [
        `${block.member ?? `All ${consumer}s`}, on ${placeOf(known, [block.part])}`,
        `${block.unacknowledged.toLocaleString('en')} unacknowledged`,
      ]),
      view: { kind: 'subscription', subscription: name },
    };
  }),
);

export const groupRebalancing = rule('group-rebalancing', ['rebalancing'], (known) =>
  known.rebalancing.map(({ subscription, state }): FindingDraft => {
    const forMs = lasted(known, (then) => isAmong(then.rebalancing, subscription));
    const isLong = forMs >= known.patienceMs;
    const members = known.subscriptions?.find(({ name }) => name === subscription)?.members ?? [];
    return {
      subject: subscription,
      severity: isLong ? 'warning' : 'info',
      message: `${subscription} ${isLong ? `has been rebalancing for at least ${span(forMs)}` : 'is rebalancing'}, and what is being handed over is not consumed meanwhile.`,
      fix: 'If it goes on, look for a member that keeps restarting, or is too slow to give up its share.',
      evidence: [
        ['State', state],
        ...rows(members, ({ name, address }) => [`Member ${name}`, address ?? 'address unknown']),
      ],
      view: { kind: 'subscription', subscription },
    };
  }),
);
