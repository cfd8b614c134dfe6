// The parts of the admin API's answers that Weir uses. Times are ISO 8601 unless named as milliseconds.

export interface AutoScalePolicy {
  enabled?: boolean;
  maxSegments?: number;
  minSegments?: number;
  maxDagDepth?: number;
  splitCooldownSeconds?: number;
  mergeCooldownSeconds?: number;
  rebucketCooldownSeconds?: number;
  mergeWindowSeconds?: number;
  splitVsRebucketMinMsgRateInThreshold?: number;
  splitMsgRateInThreshold?: number;
  splitBytesRateInThreshold?: number;
  splitMsgRateOutThreshold?: number;
  splitBytesRateOutThreshold?: number;
  mergeMsgRateInThreshold?: number;
  mergeBytesRateInThreshold?: number;
  mergeMsgRateOutThreshold?: number;
  mergeBytesRateOutThreshold?: number;
}

interface Traffic {
  msgRateIn: number;
  byteRateIn: number;
  msgRateOut: number;
  byteRateOut: number;
  storageSize: number;
  backlogSize: number;
}

export interface Backlog {
  /** In entries, each of which can be a batch. */
  msgBacklog: number;
  backlogSize: number;
  unackedMessages: number;
  msgRateOut: number;
}

export interface ClientStats {
  producerName?: string;
  consumerName?: string;
  address?: string;
  connectedSince?: string;
  clientVersion?: string;
}

export interface ScalableSegmentSummary {
  name: string;
  state: 'ACTIVE' | 'SEALED';
  parentIds?: number[];
  childIds?: number[];
  createdAt?: string;
  sealedAt?: string;
  entryBuckets: number;
  ownerBroker?: string;
  /** Absent until the broker has sampled the segment. */
  load?: Record<string, number | string>;
}

export interface ScalableSubscriptionStats extends Backlog {
  type: string;
  /** Names active segments only, and is absent for a group of Checkpoint consumers. */
  uncoveredSegmentIds?: number[];
  segments: Record<string, Backlog & { blocked: boolean; drainingBuckets: number; consumerCount: number }>;
  consumers: ClientStats[];
}

export interface ScalableStats extends Traffic {
  controllerBroker?: string;
  autoScale?: { policy?: AutoScalePolicy; blockedReason?: string; lastSplitAt?: string; lastMergeAt?: string };
  layout: {
    epoch: number;
    lastOperation?: { operation: string; trigger: string; segmentIds: number[]; status: string; at: string };
    segments: Record<string, ScalableSegmentSummary>;
  };
  producers: ClientStats[];
  subscriptions: Record<string, ScalableSubscriptionStats>;
}

export interface SubscriptionStats extends Backlog {
  type: string;
  consumers: ClientStats[];
}

export interface SegmentStats extends Traffic {
  ownerBroker?: string;
  terminated: boolean;
  producers: ClientStats[];
  subscriptions: Record<string, SubscriptionStats>;
}

export interface ClassicStats {
  msgRateIn: number;
  msgThroughputIn: number;
  msgRateOut: number;
  msgThroughputOut: number;
  msgInCounter: number;
  storageSize: number;
  backlogSize: number;
  ownerBroker?: string;
  publishers: ClientStats[];
  subscriptions: Record<string, SubscriptionStats & { isDurable?: boolean; durable?: boolean }>;
}

export interface PartitionedStats extends ClassicStats {
  metadata: { partitions: number };
  /** By the partition's full name. */
  partitions: Record<string, ClassicStats>;
}
