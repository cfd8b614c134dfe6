import type { Cursor } from './message.ts';
import type { PartBacklog, SubscriptionStats } from './stats.ts';

export type BacklogUnit = SubscriptionStats['unit'];

export interface Member {
  name: string;
  address: string | null;
  client: string | null;
  parts: string[];
  unacknowledged: number | null;
}

/** A subscription or a consumer group, on one topic. A null figure is one that the broker does not tell. */
export interface Subscription {
  topic: string;
  name: string;
  type: string | null;
  unit: BacklogUnit;
  /** Of the parts that it is on. */
  backlog: number;
  /** Nothing waits, and it is missing from no part. */
  caughtUp: boolean;
  /** Messages that were delivered and not acknowledged. */
  unacknowledged: number | null;
  messagesOutPerSecond: number | null;
  members: Member[];
  /** Why `members` is empty whoever is connected, on a broker that does not list them. */
  membersUnknown?: string;
  /** On such a broker, whether some client is asking for its messages, or has just taken some. */
  attended?: boolean;
  /** The broker delivers nothing to it until then. */
  pausedUntil?: string;
  parts: (PartBacklog & { id: string })[];
  /** What else the broker tells of it, as labels and values that are ready to show. */
  facts?: [label: string, value: string][];
}

export function isAttended({ members, attended }: Subscription): boolean {
  return attended ?? members.length > 0;
}

export interface Standing {
  /** The messages that it gets next lie after this. */
  cursor: Cursor;
  /** Why those may not be exactly the ones, or null. */
  approximate: string | null;
  /** By part, the oldest message that waits. */
  oldest: Record<string, { position: string; publishedAt: string | null }>;
}

export interface BacklogSample {
  at: number;
  backlog: number;
  messagesOutPerSecond: number | null;
}

export interface ConsumersUpdate {
  sampledAt: number;
  subscriptions: Subscription[];
  /** By subscription, oldest first. Older samples lie further apart. */
  history: Record<string, BacklogSample[]>;
  /** Null where the change can be made on this topic, and otherwise the reason that it cannot. */
  absent: Record<'toMessage' | 'skip', string | null>;
}

export interface PartMove {
  id: string;
  /** The backlog now, and once it has moved. */
  before: number;
  after: number;
  skipped: number;
  readAgain: number;
}

export interface ResetPreview {
  unit: BacklogUnit;
  parts: PartMove[];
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
export function secondsToCatchUp(history: BacklogSample[]): number | null {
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
