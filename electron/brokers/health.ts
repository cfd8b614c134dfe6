// What findings need beyond the other capabilities. None of it reads a message.

import type { Figure } from '../../shared/model/figure.ts';
import type { Offset } from '../../shared/model/offset.ts';

export interface UnavailablePart {
  part: string;
  /** Follows the part's name, as in `has no leader`. */
  reason: string;
}

export interface Replication {
  part: string;
  wanted: number;
  inSync: number;
  /** With fewer in sync than this, the broker refuses writes. */
  needed: number | null;
  /** The replicas that are behind or away, by name. */
  lagging: string[];
}

/** A topic that the broker itself copies into this one. */
export interface Upstream {
  name: string;
  /** How many of its messages are yet to be copied, if that is known. */
  lag: number | null;
  /** Why nothing is being copied, if so. Follows `because`. */
  stall: string | null;
}

export interface ConsumerProgress {
  subscription: string;
  part: string;
  /** Changes whenever a consumer that stays connected acknowledges something there. */
  mark: string;
  /** Its cut in `Positions.locate`, from a broker that knows it without another request. */
  cut?: Offset;
  /** Its consumers hold nothing and ask for more, so what waits is not theirs to take, as with delayed messages. */
  starved?: boolean;
}

export interface BlockedConsumer {
  subscription: string;
  /** Null where the whole subscription is blocked. */
  member: string | null;
  part: string;
  unacknowledged: number;
  /** The broker's name for the limit. */
  setting: string;
}

export interface Rebalance {
  subscription: string;
  /** In the broker's words. */
  state: string;
}

export interface ExpiredPosition {
  subscription: string;
  part: string;
  lost: number;
  unit: 'entries' | 'messages' | 'offsets';
  /** Its stored position lies before the start of the part, so a reset mends it. */
  dangling: boolean;
}

/** How near a backlog is to a limit. Where the limit itself is not known, `used` is unknown. */
export interface Fill {
  part: string;
  /** The one that is furthest behind. */
  subscription: string | null;
  used: Figure;
  limit: number;
  unit: 'bytes' | 'seconds' | 'messages';
  setting: string;
}

/** The limits past which the broker drops messages that a subscription has yet to get. */
export interface BacklogRetention {
  age: { ms: number; setting: string } | null;
  sizes: Fill[];
}

export interface ScalingBlock {
  /** The broker's own word. */
  reason: string;
  /** Follows `because`. */
  explanation: string;
  /** What it cannot do. */
  wants: 'grow' | 'shrink';
  /** The setting of `AutoScale` that is in the way. */
  limit: { name: string; value: number } | null;
}

/** A broker leaves out what it has no notion of. Calls with the signal of one `sampleScope` may share requests. */
export interface Health {
  unavailable?(signal: AbortSignal): Promise<UnavailablePart[]>;
  replication?(signal: AbortSignal): Promise<Replication[]>;
  /** Where a subscription is served apart from its topic: those that no broker serves. A reason follows `because`. */
  offlineSubscriptions?(signal: AbortSignal): Promise<{ subscription: string; reason: string }[]>;
  subscriptionReplication?(signal: AbortSignal): Promise<(Replication & { subscription: string })[]>;
  upstreams?(signal: AbortSignal): Promise<Upstream[]>;
  /** At least for the parts where something waits. Without it, the engine compares the cuts of `Positions.locate`. */
  progress?(signal: AbortSignal): Promise<ConsumerProgress[]>;
  blocked?(signal: AbortSignal): Promise<BlockedConsumer[]>;
  rebalancing?(signal: AbortSignal): Promise<Rebalance[]>;
  expired?(signal: AbortSignal): Promise<ExpiredPosition[]>;
  retention?(signal: AbortSignal): Promise<BacklogRetention>;
  /** The limits past which the broker holds or refuses producers. */
  quotas?(signal: AbortSignal): Promise<Fill[]>;
  scaling?(signal: AbortSignal): Promise<ScalingBlock | null>;
  /** Why reading the topic would make the broker refuse another client, if it would. Asking has no such cost. */
  lockout?(signal: AbortSignal): Promise<string | undefined>;
}
