import { estimated, reported, sum, unknown } from './figure.ts';
import type { Bound, Figure } from './figure.ts';

export type BacklogUnit = 'entries' | 'messages' | 'offsets';

/** A `Figure` as JSON has it: a plain number, with a field beside it where that is an estimate or null. */
export type Backlog =
  | { backlog: number; backlogEstimate?: { bound: Bound; reason: string }; backlogUnknown?: undefined }
  | { backlog: null; backlogEstimate?: undefined; backlogUnknown: string };

export type PartBacklog = Backlog & {
  /** The subscription has no position in the part. */
  missing?: true;
  /** The parents that must drain before this part is handed to a consumer. */
  waitingFor: string[];
};

export function toBacklog(figure: Figure): Backlog {
  if (figure.kind === 'unknown') return { backlog: null, backlogUnknown: figure.reason };
  if (figure.kind === 'known') return { backlog: figure.value };
  return { backlog: figure.value, backlogEstimate: { bound: figure.bound, reason: figure.reason } };
}

export function figureOf(own: Backlog): Figure {
  if (own.backlog === null) return unknown(own.backlogUnknown);
  const { backlog, backlogEstimate: estimate } = own;
  return estimate ? estimated(reported(backlog), estimate.bound, estimate.reason) : reported(backlog);
}

/** Why it is not exact, if it is not. */
export function backlogCaveat({ backlogUnknown, backlogEstimate }: Backlog): string | undefined {
  return backlogUnknown ?? backlogEstimate?.reason;
}

/** The subscription may be on the part, but what waits there could not be found out. */
export function isUnmeasured({ backlog, missing }: PartBacklog): boolean {
  return backlog === null && !missing;
}

/** What is sure to wait: the sum over the parts where it has a position and the broker told the backlog. */
export function measuredBacklog({ parts }: { parts: PartBacklog[] }): number {
  return parts.reduce((total, { backlog, missing }) => (backlog === null || missing ? total : total + backlog), 0);
}

/** Where the only parts without a figure are those that it is missing from, the others give a lower bound. */
export function totalBacklog(parts: PartBacklog[]): Backlog {
  const total = sum(parts.map(figureOf));
  const least = measuredBacklog({ parts });
  if (total.kind !== 'unknown' || least === 0 || parts.some(isUnmeasured)) return toBacklog(total);
  return toBacklog(estimated(reported(least), 'at least', total.reason));
}

/** For sorting. An unknown backlog may be the largest, so it comes first. */
export function byLargestBacklog(one: Backlog, other: Backlog): number {
  if (one.backlog === null || other.backlog === null)
    return Number(one.backlog !== null) - Number(other.backlog !== null);
  return other.backlog - one.backlog;
}
