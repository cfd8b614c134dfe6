// Findings about the topic's own parts.

import { describeAmount } from '../../../../shared/model/consumers.ts';
import { waitBeforeAbort } from '../../../../shared/model/transactions.ts';
import { capitalised } from '../../text/words.ts';
import { measuredFills, rule, SUSPECTED } from '../rule.ts';
import type { RuleResult } from '../rule.ts';
import { joined, measured, placeOf, rows, span, total } from '../words.ts';

const NEAR_QUOTA = 0.9;
const LONG_HOLD_MS = 15 * 60_000;

export const partUnavailable = rule('part-unavailable', ['unavailable'], (known) => {
  const { unavailable } = known;
  const [first] = unavailable;
  if (!first) return [];
  const parts = placeOf(
    known,
    unavailable.map(({ part }) => part),
  );
  return [
    {
      severity: 'critical',
      message: `No broker serves ${parts}, so nothing can be written or read there.`,
      fix: 'Bring back the broker that holds it, and look in the logs of the others for why none took over.',
      evidence: rows(unavailable, ({ part, reason }) => [capitalised(placeOf(known, [part])), reason]),
      view: { kind: 'part', part: first.part },
    },
  ];
});

export const underReplicated = rule('under-replicated', ['replication'], (known) => {
  const { replication } = known;
  const short = replication.filter(({ inSync, wanted }) => inSync < wanted);
  const [first] = short;
  if (!first) return [];
  const refusing = short.filter(({ inSync, needed }) => inSync < (needed ?? 0)).map(({ part }) => part);
  const consequence = refusing.length > 0 ? `, and too few on ${placeOf(known, refusing)} to confirm a write` : '';
  return [
    {
      severity: refusing.length > 0 ? 'critical' : 'warning',
      message: `Not all replicas of ${placeOf(
        known,
        short.map(({ part }) => part),
      )} are in sync${consequence}.`,
      fix: `Restart or repair ${joined([...new Set(short.flatMap(({ lagging }) => lagging))]) || 'the missing replicas'}, or move the replicas elsewhere.`,
      evidence: rows(short, ({ part, inSync, wanted, needed }) => [
        capitalised(placeOf(known, [part])),
        `${inSync} of ${wanted} in sync${needed === null ? '' : `, ${needed} needed`}`,
      ]),
      view: { kind: 'part', part: first.part },
    },
  ];
});

export const producerBlocked = rule('producer-blocked', ['quotas'], (known) => {
  const { canReset } = known;
  const { known: quotas, unknown } = measuredFills(known.quotas);
  const full = quotas
    .filter(({ used, limit }) => used >= limit * NEAR_QUOTA)
    .toSorted((one, other) => other.used / other.limit - one.used / one.limit);
  const [worst] = full;
  if (!worst) return unknown;
  const { subscription, setting } = worst;
  const isOver = worst.used >= worst.limit;
  const quota = `${measured(worst.limit, worst.unit)} on ${placeOf(known, [worst.part])}`;
  return [
    ...unknown,
    {
      severity: isOver ? 'critical' : 'warning',
      message: isOver
        ? `The broker turns producers away, because the backlog has reached its quota of ${quota}.`
        : `The broker will soon turn producers away: the backlog is near its quota of ${quota}.`,
      fix: `${subscription === null ? 'Make room' : `Let ${subscription} catch up or skip its backlog`}, or raise ${setting}.`,
      plan:
        subscription !== null && canReset
          ? { label: 'Skip the backlog', operation: 'consumers.reset', input: { subscription, to: 'latest' } }
          : null,
      evidence: rows(full, ({ part, used, limit, unit }) => [
        capitalised(placeOf(known, [part])),
        `${measured(used, unit)} of ${measured(limit, unit)}`,
      ]),
      view: subscription === null ? { kind: 'details' } : { kind: 'subscription', subscription },
    },
  ];
});

export const heldByTransaction = rule('held-by-transaction', ['transactions'], (known) => {
  const { transactions, now, patienceMs, canAbort } = known;
  // On some brokers any transaction can hold any topic back. One counts only if it wrote to this topic or is seen to
  // hold it back.
  const holding = transactions.filter(
    ({ heldBack, stalled, topic, topics }) => (heldBack ?? 0) > 0 || stalled?.length || topics.includes(topic),
  );
  return [...Map.groupBy(holding, ({ id }) => id)].map(([id, holds]): RuleResult => {
    const { openedAt, timeoutMs, unit, holder, notVisible } = holds[0]!;
    // The broker's clock may differ from ours, so the age is at least the time since Weir first saw the transaction.
    const age = now - Math.min(openedAt ?? now, ...holds.map(({ seenSince }) => seenSince));
    if (age < patienceMs) return SUSPECTED;
    const isCounted = holds.every(({ heldBack }) => heldBack !== null);
    const held = isCounted ? describeAmount(total(holds.map(({ heldBack }) => heldBack)), unit) : 'messages';
    const abortable = id !== null && canAbort && waitBeforeAbort(holds, now) === 0;
    return {
      subject: id,
      severity: age >= LONG_HOLD_MS ? 'critical' : 'warning',
      message: `${id === null ? 'A transaction' : `The transaction ${id}`} has been open for ${openedAt === null ? 'at least ' : ''}${span(age)}, and keeps ${held} from every consumer.`,
      fix: `Have its producer commit or abort it, or ${abortable ? 'abort it here' : holder ? 'end its session' : 'wait for its timeout'}.`,
      plan: abortable ? { label: 'Abort the transaction', operation: 'transactions.abort', input: { id } } : null,
      evidence: [
        ...rows(holds, ({ part, heldBack, startPosition }) => [
          capitalised(placeOf(known, [part])),
          `${heldBack === null ? 'held' : describeAmount(heldBack, unit)} from ${startPosition ?? 'the start'}`,
        ]),
        holder ? ['Held by', holder] : ['Timeout', timeoutMs === null ? 'unknown' : span(timeoutMs)],
        ...(notVisible ? [['Not visible', notVisible.reason] satisfies [string, string]] : []),
      ],
      view: { kind: 'transactions' },
    };
  });
});

export const autoscaleBlocked = rule('autoscale-blocked', ['scaling'], ({ scaling }) => {
  if (!scaling) return [];
  const { limit, wants, reason, explanation } = scaling;
  return [
    {
      severity: wants === 'grow' ? 'warning' : 'info',
      message: `The topic cannot ${wants === 'grow' ? 'scale out' : 'merge its quiet segments'}, because ${explanation}.`,
      fix: limit ? `Raise ${limit.name}.` : 'Spread the load over more keys, or run fewer consumers.',
      plan: limit && {
        label: `Raise the limit to ${limit.value * 2}`,
        operation: 'autoScale.set',
        input: { settings: { [limit.name]: limit.value * 2 } },
      },
      evidence: [
        ["The broker's reason", reason],
        ...(limit ? [[limit.name, String(limit.value)] as [string, string]] : []),
      ],
      view: { kind: 'details' },
    },
  ];
});
