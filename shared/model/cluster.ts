/** What a broker says of its cluster. Looking for it changes nothing. */
export interface ClusterDescription {
  /** Facts that last, by their labels. Two clusters that differ in one are not the same. One that is not known is left out. */
  traits: Record<string, string>;
  /** Values that no other cluster has. One may lapse, as a server's id does at a restart, so only a match proves anything. */
  marks: string[];
  /** Another sign-in at the same address could reach another cluster. */
  dependsOnSignIn?: boolean;
}

/** What tells a topic from those of the same name on other clusters. It proves the cluster where nothing else does. */
export interface TopicFingerprint {
  /** Fixed when the topic was made, and unique to it. Null where the broker does not say. */
  origin: string | null;
  /** Unique too, but they may lapse, as the oldest message does. */
  marks: string[];
  createdAt: number | null;
}

/**
 * How something that the store knows as a cluster relates to the one that a connection reaches.
 * The audit log, mutes and notes of a `likely` one are used. Its journal and restore points need the operator's word.
 */
export type ClusterRelation = 'same' | 'likely' | 'uncertain' | 'other';

export interface ClusterRecordSummary {
  id: string;
  relation: ClusterRelation;
  /** It was reached at an address that the connection has now. */
  isAtAddress: boolean;
  /** Where, and through which connections, it was reached. */
  addresses: string[];
  connections: string[];
}

export interface ClusterReport {
  /** Null while the broker does not answer. The records are then chosen by address. */
  traits: Record<string, string> | null;
  records: ClusterRecordSummary[];
}

/** Those from the connection's address whose audit log, mutes and notes are not used until the operator assigns them. */
export function unassignedRecords({ records }: ClusterReport): ClusterRecordSummary[] {
  return records.filter(({ relation, isAtAddress }) => relation === 'uncertain' && isAtAddress);
}

/** What the operator is asked: whether `record` is the cluster that `connection` reaches. */
export interface ClusterQuestion {
  connection: string;
  topic: string;
  record: string;
}
