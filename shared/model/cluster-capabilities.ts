/** What a whole cluster can have or lack. No name is also that of a topic's capability. */
export const CLUSTER_CAPABILITY_NAMES = [
  'creation',
  'scratchTopics',
  'consuming',
  'topicChanges',
  'advertisedEndpoints',
  'queueNames',
  'separateQueues',
  'letterCapture',
  'requests',
] as const;
export type ClusterCapabilityName = (typeof CLUSTER_CAPABILITY_NAMES)[number];

export function isClusterCapability(name: string): name is ClusterCapabilityName {
  return CLUSTER_CAPABILITY_NAMES.some((known) => known === name);
}

export interface ClusterCapabilityReport {
  /** Null where the capability is present, and otherwise the reason that it is not. */
  absent: Record<ClusterCapabilityName, string | null>;
}
