import { measuredBacklog } from '../../../shared/model/backlog.ts';
import type { Subscription } from '../../../shared/model/consumers.ts';
import type { Finding, FindingCode } from '../../../shared/model/finding.ts';
import type { Fill } from '../../brokers/health.ts';
import type { FactName, Facts, Sample, Traits } from './observation.ts';

export type FindingDraft = Pick<Finding, 'severity' | 'message' | 'fix' | 'evidence' | 'view' | 'position' | 'keys'> &
  Partial<Pick<Finding, 'subject' | 'plan'>>;

/** A rule's result for a state that becomes a finding only if it lasts. */
export const SUSPECTED = 'suspected';
/** A figure that the rule needs is unknown, for this reason. */
export interface NotChecked {
  notChecked: string;
}

export type RuleResult = FindingDraft | NotChecked | typeof SUSPECTED;

export interface RuleContext extends Traits {
  now: number;
  /** Oldest first, ending with the present. */
  history: Sample[];
  /** How long a passing state must last before it is a finding. */
  patienceMs: number;
}

export type RuleInput<Needs extends FactName = never> = RuleContext & Partial<Facts> & Pick<Facts, Needs>;

/** A rule runs on topics that have all the facts in `needs`. It may also use any other fact that was observed. */
export interface Rule {
  code: FindingCode;
  needs: FactName[];
  evaluate(known: RuleInput): RuleResult[];
}

export function rule<Needs extends FactName>(
  code: FindingCode,
  needs: Needs[],
  evaluate: (known: RuleInput<Needs>) => RuleResult[],
): Rule {
  return { code, needs, evaluate: (known) => evaluate(known as RuleInput<Needs>) };
}

/** For how long something has been true without a break, up to now. */
export function lasted({ history, now }: RuleContext, holds: (sample: Sample) => boolean): number {
  return now - (history[history.findLastIndex((sample) => !holds(sample)) + 1]?.at ?? now);
}

export function subscriptionIn({ subscriptions }: Sample, name: string): Subscription | undefined {
  return subscriptions?.find((one) => one.name === name);
}

/** What is sure to wait there. The observation's gaps tell of a part whose backlog is unknown. */
export function backlogIn(subscription: Subscription | undefined, part: string): number {
  return measuredBacklog({ parts: subscription?.parts.filter(({ id }) => id === part) ?? [] });
}

/** The fills whose use is known, and a `NotChecked` for each of the others. */
export function measuredFills(fills: Fill[]): {
  known: (Omit<Fill, 'used'> & { used: number })[];
  unknown: NotChecked[];
} {
  return {
    known: fills.flatMap(({ used, ...rest }) => (used.kind === 'unknown' ? [] : [{ ...rest, used: used.value }])),
    unknown: fills.flatMap(({ used }) => (used.kind === 'unknown' ? [{ notChecked: used.reason }] : [])),
  };
}
