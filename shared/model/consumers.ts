import { figureOf, isUnmeasured, totalBacklog } from './backlog.ts';
import type { Backlog, BacklogUnit, PartBacklog } from './backlog.ts';
import type { Hole } from './coverage.ts';
import { WeirError } from './errors.ts';
import { describeFigure } from './figure.ts';
import type { Figure } from './figure.ts';
import type { Cursor } from './message.ts';

export interface Member {
  name: string;
  address: string | null;
  client: string | null;
  parts: string[];
  unacknowledged: number | null;
}

/** A subscription or a consumer group, on one topic. A null figure is one that the broker does not tell. */
export type Subscription = Backlog & {
  topic: string;
  name: string;
  type: string | null;
  unit: BacklogUnit;
  /** Every part is known to have nothing waiting, and its position has not expired. */
  caughtUp: boolean;
  /** What the broker dropped before the subscription got to it: in all, and by part. */
  expired?: { lost: number; unit: BacklogUnit; parts: Record<string, number> };
  /** Messages that were delivered and not acknowledged. */
  unacknowledged: number | null;
  messagesOutPerSecond: number | null;
  members: Member[];
  /** Why `members` is empty whoever is connected, where the broker does not list them. */
  membersUnknown?: string;
  /** There, whether some client is asking for its messages, or has just taken some. */
  attended?: boolean;
  /** It exists, but no server answers for it. */
  offline?: true;
  /** The broker delivers nothing to it until then. */
  pausedUntil?: string;
  parts: (PartBacklog & { id: string })[];
  /** What else the broker tells of it, as labels and values that are ready to show. */
  facts?: [label: string, value: string][];
};

export interface SubscriptionListing {
  subscriptions: Subscription[];
  /** Why there may be others. */
  holes: Hole[];
}

/** What a listing could not see or measure, in sentences. It is complete only if there are none. */
export function listingGaps({
  subscriptions,
  holes,
}: {
  subscriptions: { name: string; parts: PartBacklog[] | Record<string, PartBacklog> }[];
  holes: Hole[];
}): string[] {
  const told = new Set(holes.map(({ message }) => message));
  const unmeasured = subscriptions.flatMap(({ name, parts }) => {
    const untold = Object.values(parts).filter((part) => isUnmeasured(part) && !told.has(part.backlogUnknown!));
    return untold.length > 0 ? [`The backlog of ${name} is unknown. ${totalBacklog(untold).backlogUnknown}`] : [];
  });
  return [...told, ...unmeasured];
}

/** Those of a listing's gaps that are only a doubt: nothing is known to be missing. */
export function assumedGaps({ holes }: { holes: Hole[] }): string[] {
  return holes.filter(({ reason }) => reason === 'assumed').map(({ message }) => message);
}

/** For a name that a listing lacks. `absence` is claimed only where the listing has no holes. */
export function notListed(absence: string, name: string, holes: Hole[], hint?: string): WeirError {
  const remedy = hint === undefined ? ({ kind: 'list', what: 'consumers' } as const) : undefined;
  if (holes.length === 0) return new WeirError('NOT_FOUND', absence, { hint, remedy });
  const code = holes.some(({ reason }) => reason === 'unreachable') ? 'BROKER_UNAVAILABLE' : 'NOT_ALLOWED';
  return new WeirError(
    code,
    `Whether "${name}" exists is unknown. ${listingGaps({ subscriptions: [], holes }).join(' ')}`,
  );
}

export function missingFrom({ parts }: Subscription): string[] {
  return parts.filter(({ missing }) => missing).map(({ id }) => id);
}

export function isAttended({ members, attended }: Subscription): boolean {
  return attended ?? members.length > 0;
}

export interface SubscriptionPosition {
  /** The messages that it gets next lie after this. */
  cursor: Cursor;
  /** Why those may not be exactly the ones, or null. */
  approximate: string | null;
  /** By part, the oldest message that waits. */
  oldest: Record<string, { position: string; publishedAt: string | null }>;
  /** The parts that could not be asked. `approximate` says why. */
  unreadParts?: string[];
}

export interface BacklogSample {
  at: number;
  backlog: number | null;
  messagesOutPerSecond: number | null;
}

export interface ConsumersUpdate extends SubscriptionListing {
  sampledAt: number;
  /** By subscription, oldest first. Older samples lie further apart. */
  history: Record<string, BacklogSample[]>;
  /** Weir had the history of an earlier topic of this name, and has dropped it. */
  isNewTopic: boolean;
  /** See `MessagePage.instance`. */
  instance: string | null;
  /** Null where the change can be made on this topic, and otherwise the reason that it cannot. */
  absent: Record<'toMessage' | 'skip', string | null>;
}

export interface PartMove {
  id: string;
  /** The backlog now, and once it has moved. Where the first is unknown, so are the differences. */
  before: number | null;
  after: number;
  skipped: number | null;
  readAgain: number | null;
  /** It is left with no position in the part, so `after` is the most that can come. */
  forgotten?: true;
}

/** In messages, whatever the unit of the backlog is. */
export type MessagesMoved = Record<'skipped' | 'readAgain', Figure>;

export interface ResetPreview {
  unit: BacklogUnit;
  parts: PartMove[];
  messages: MessagesMoved;
}

export interface ResolvedPlace {
  /** What was pasted, in the broker's words, such as `Checkpoint`. */
  kind: string;
  cursor: Cursor;
  unit: BacklogUnit;
  /** `position` is the last message that it covers, where it names one; `backlog` is what lies after it. */
  parts: { id: string; position: string | null; backlog: number }[];
  /** Parts that it names and the topic does not have. */
  unknownParts: string[];
}

const TREND_MS = 5 * 60_000;
const SHORTEST_TREND_MS = 4000;

/** From how fast the backlog has lately shrunk. Infinity if it is not shrinking, and null if that is not known yet. */
export function secondsToCatchUp(samples: BacklogSample[]): number | null {
  // A trend does not reach across a time when the backlog was unknown.
  const history = samples.slice(samples.findLastIndex(({ backlog }) => backlog === null) + 1) as {
    at: number;
    backlog: number;
  }[];
  const last = history.at(-1);
  if (!last) return null;
  if (last.backlog === 0) return 0;
  const first = history.find(({ at }) => at >= last.at - TREND_MS) ?? last;
  if (last.at - first.at < SHORTEST_TREND_MS) return null;
  const perSecond = ((first.backlog - last.backlog) * 1000) / (last.at - first.at);
  return perSecond > 0 ? last.backlog / perSecond : Infinity;
}

export function describeAmount(count: number, unit: BacklogUnit): string {
  const noun = count !== 1 ? unit : unit === 'entries' ? 'entry' : unit.slice(0, -1);
  return `${count.toLocaleString('en')} ${noun}`;
}

export function describeBacklog(backlog: Backlog, unit: BacklogUnit): string {
  return describeFigure(figureOf(backlog), (count) => describeAmount(count, unit));
}
