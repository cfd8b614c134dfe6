import type { Backlog, BacklogUnit, PartBacklog } from './backlog.ts';
import type { Hole } from './coverage.ts';

export const LOAD_NAMES = ['messagesInPerSecond', 'messagesOutPerSecond', 'bytesInPerSecond', 'sizeBytes'] as const;
export type LoadName = (typeof LOAD_NAMES)[number];

/** A null figure is one that the broker did not tell. It is never shown as zero. */
export interface Load {
  messagesInPerSecond: number | null;
  messagesOutPerSecond: number | null;
  bytesInPerSecond: number | null;
  sizeBytes: number | null;
  /** Why each of those that is null is. */
  unknown?: Partial<Record<LoadName, string>>;
  /** From brokers that count their messages. */
  messages?: number;
  /** An upper bound, from brokers that number their messages but leave gaps. */
  messagesAtMost?: number | null;
}

export interface PartStats extends Load {
  owner: string | null;
}

export type SubscriptionStats = Backlog & {
  name: string;
  type: string | null;
  /** An entry can be a batch of many messages. An offset can be a gap or a marker, and so none. */
  unit: BacklogUnit;
  parts: Record<string, PartBacklog>;
};

export interface AutoScalePolicy {
  enabled: boolean;
  /** Labels and values, ready to show, such as `Split above` and `10,000 messages in per second`. */
  settings: [label: string, value: string][];
}

/** What caused the layout of an epoch. */
export interface LayoutChange {
  epoch: number;
  trigger: string;
}

export interface TopicStats extends Load {
  sampledAt: number;
  parts: Record<string, PartStats>;
  subscriptions: SubscriptionStats[];
  /** The parts and subscriptions that the sample could not see. */
  holes: Hole[];
  autoScale: AutoScalePolicy | null;
  /** The broker tells only its latest change; earlier ones are those that Weir has seen. */
  changes: LayoutChange[];
}

/** Messages in per second at one moment. */
export interface RateSample {
  at: number;
  total: number | null;
  parts: Record<string, number>;
}

export interface StatsUpdate {
  stats: TopicStats;
  /** Samples to append to those sent before. The first update of a stream has all that are remembered. */
  samples: RateSample[];
}
