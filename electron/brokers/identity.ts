import type { ClusterDescription, TopicFingerprint } from '../../shared/model/cluster.ts';

/** How an adapter tells its cluster from all others, whatever the address. Both ask the broker anew at each call. */
export interface Identification {
  describe(signal: AbortSignal): Promise<ClusterDescription>;
  /** Takes a full name. Throws TOPIC_NOT_FOUND. */
  fingerprint(topic: string, signal: AbortSignal): Promise<TopicFingerprint>;
}
