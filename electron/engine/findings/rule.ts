import { measuredBacklog } from '../../../shared/model/backlog.ts';
import type { Subscription } from '../../../shared/model/consumers.ts';
import type { Finding, FindingCode } from '../../../shared/model/finding.ts';
import type { Fill } from '../../brokers/health.ts';
import type { FactName, Facts, Glimpse, Traits } from './observation.ts';

export type Draft = Pick<Finding, 'severity' | 'message' | 'fix' | 'evidence' | 'view' | 'position' | 'keys'> &
  Partial<Pick<Finding, 'subject' | 'plan'>>;

/** Stands for a suspicion that only time can confirm. */
export const SUSPECTED = 'suspected';
/** A figure that the rule needs is unknown, for this reason. */
export interface NotChecked {
  notChecked: string;
}

export type Verdict = Draft | NotChecked | typeof SUSPECTED;

export interface Setting extends Traits {
  now: number;
  /** Oldest first, ending with the present. */
  history: Glimpse[];
  /** How long a passing state must last before it is a finding. */
  patienceMs: number;
}

export type Case<Needs extends FactName = never> = Setting & Partial<Facts> & Pick<Facts, Needs>;

/** It applies where the broker has all the facts that it needs, and may use any others that are at hand. */
export interface Rule {
  code: FindingCode;
  needs: FactName[];
  judge(known: Case): Verdict[];
}

export function rule<Needs extends FactName>(
  code: FindingCode,
  needs: Needs[],
  judge: (known: Case<Needs>) => Verdict[],
): Rule {
  return { code, needs, judge: (known) => judge(known as Case<Needs>) };
}

/** For how long something has been true without a break, up to now. */
export function lasted({ history, now }: Setting, holds: (glimpse: Glimpse) => boolean): number {
  return now - (history[history.findLastIndex((glimpse) => !holds(glimpse)) + 1]?.at ?? now);
}

export function subscriptionIn({ subscriptions }: Glimpse, name: string): Subscription | undefined {
  return subscriptions?.find((one) => one.name === name);
}

/** What is sure to wait there. The observation's gaps tell of a part whose backlog is unknown. */
export function backlogIn(subscription: Subscription | undefined, part: string): number {
  return measuredBacklog({ parts: subscription?.parts.filter(({ id }) => id === part) ?? [] });
}

/** The fills whose use is known, and a verdict for each of the others. */
export function measuredFills(fills: Fill[]): {
  known: (Omit<Fill, 'used'> & { used: number })[];
  unknown: NotChecked[];
} {
  return {
    known: fills.flatMap(({ used, ...rest }) => (used.kind === 'unknown' ? [] : [{ ...rest, used: used.value }])),
    unknown: fills.flatMap(({ used }) => (used.kind === 'unknown' ? [{ notChecked: used.reason }] : [])),
  };
}
