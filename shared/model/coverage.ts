import type { BacklogUnit } from './backlog.ts';
import type { Offset } from './offset.ts';

/**
 * Why a range was not read. `removed`: it went after the scan was planned. `held`: an open transaction holds it back.
 * `assumed`: nothing is known to be missing, but that could not be verified, as outside a range of time.
 */
export type HoleReason = 'removed' | 'held' | 'unreachable' | 'not-allowed' | 'assumed';

export interface Amount {
  count: number;
  unit: BacklogUnit;
}

/** What an answer leaves out. */
export interface Hole {
  topic: string;
  /** Null for the whole topic. */
  part: string | null;
  reason: HoleReason;
  /** The range `[from, to)`. An end that is not known is null. */
  from: Offset | null;
  to: Offset | null;
  amount: Amount | null;
  /** Names the place and the cause, in sentences that are ready to show. */
  message: string;
  /** What would fill it: the option of that name, or another try. */
  remedy?: 'exact' | 'uncommitted' | 'retry';
}

/** Messages that a search read and did not match, though it could not look into them. */
export interface Unsearched {
  undecodable: number;
  /** Their keys or values are binary or compressed, and no decoding applies. */
  opaque: number;
  filterErrors: number;
}

export function addUnsearched(one: Unsearched | undefined, other: Partial<Unsearched>): Unsearched {
  const sum = (kind: keyof Unsearched): number => (one?.[kind] ?? 0) + (other[kind] ?? 0);
  return { undecodable: sum('undecodable'), opaque: sum('opaque'), filterErrors: sum('filterErrors') };
}

export function totalUnsearched(unsearched: Unsearched | undefined): number {
  return unsearched ? unsearched.undecodable + unsearched.opaque + unsearched.filterErrors : 0;
}

/** A sentence for each kind that occurred. */
export function describeUnsearched({
  undecodable = 0,
  opaque = 0,
  filterErrors = 0,
}: Partial<Unsearched> = {}): string[] {
  const messages = (count: number): string => `${count.toLocaleString('en')} message${count === 1 ? '' : 's'}`;
  return [
    undecodable > 0 && `The search could not look into ${messages(undecodable)} that could not be decoded.`,
    opaque > 0 && `The search could not look into ${messages(opaque)} with a binary or compressed key or value.`,
    filterErrors > 0 && `The filter failed on ${messages(filterErrors)}, as it does where a field is missing.`,
  ].filter((sentence) => sentence !== false);
}

/** What a scan or a sample read, and what it did not. Whatever calls an answer complete derives that from here. */
export interface Coverage {
  /** By topic and part, the range `[from, to)` that the scan went through. Holes can lie within. */
  ranges: { topic: string; part: string; from: Offset; to: Offset }[];
  /** How many messages it looked at. */
  messages: number;
  holes: Hole[];
  /** Absent if there are none. */
  unsearched?: Unsearched;
  /** It went as far as it was asked to. False while it runs, and once it is stopped or has failed. */
  finished: boolean;
}

export function isComplete({ finished, holes, unsearched }: Coverage): boolean {
  return finished && holes.length === 0 && !unsearched;
}

/** The holes that are failures. Held and assumed ones follow from a default, or from the rights that a user was given. */
export function faultyHoles({ holes }: Pick<Coverage, 'holes'>): Hole[] {
  return holes.filter(({ reason }) => reason !== 'held' && reason !== 'assumed');
}

const HOLES_NAMED_PER_REASON = 3;

/** A sentence for each hole. Past a few of one reason, the rest are counted. */
export function describeHoles(holes: Hole[]): { reason: HoleReason; message: string }[] {
  return [...Map.groupBy(holes, ({ reason }) => reason)].flatMap(([reason, own]) => {
    const messages = [...new Set(own.map(({ message }) => message))];
    const rest = messages.length - HOLES_NAMED_PER_REASON;
    const named = rest > 1 ? messages.slice(0, HOLES_NAMED_PER_REASON) : messages;
    const counted = rest > 1 ? [`The same goes for ${rest.toLocaleString('en')} more ranges.`] : [];
    return [...named, ...counted].map((message) => ({ reason, message }));
  });
}
