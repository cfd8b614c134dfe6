// The parts of the admin API's answers that Weir uses. Times are ISO 8601 unless named as milliseconds.

export interface AdminAutoScalePolicy {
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

interface AdminTraffic {
  msgRateIn: number;
  byteRateIn: number;
  msgRateOut: number;
  byteRateOut: number;
  storageSize: number;
  backlogSize: number;
}

export interface AdminBacklog {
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

export interface ScalableSubscriptionStats extends AdminBacklog {
  type: string;
  /** Names active segments only, and is absent for a group of Checkpoint consumers. */
  uncoveredSegmentIds?: number[];
  segments: Record<string, AdminBacklog & { blocked: boolean; drainingBuckets: number; consumerCount: number }>;
  consumers: ClientStats[];
}

export interface ScalableStats extends AdminTraffic {
  controllerBroker?: string;
  autoScale?: { policy?: AdminAutoScalePolicy; blockedReason?: string; lastSplitAt?: string; lastMergeAt?: string };
  layout: {
    epoch: number;
    lastOperation?: { operation: string; trigger: string; segmentIds: number[]; status: string; at: string };
    segments: Record<string, ScalableSegmentSummary>;
  };
  producers: ClientStats[];
  subscriptions: Record<string, ScalableSubscriptionStats>;
}

export interface AdminSubscriptionStats extends AdminBacklog {
  type: string;
  consumers: ClientStats[];
}

export interface SegmentStats extends AdminTraffic {
  ownerBroker?: string;
  terminated: boolean;
  producers: ClientStats[];
  subscriptions: Record<string, AdminSubscriptionStats>;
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
  subscriptions: Record<string, AdminSubscriptionStats & { isDurable?: boolean; durable?: boolean }>;
}

export interface PartitionedStats extends ClassicStats {
  metadata: { partitions: number };
  /** By the partition's full name. */
  partitions: Record<string, ClassicStats>;
}
