/** A replica other than the leader, as the server that answered sees it. */
export interface ReplicaInfo {
  name: string;
  /** It has stored all that the leader has committed, and was heard from within 10 s. */
  current: boolean;
  offline?: boolean;
  /** Nanoseconds since it was heard from, or 0 if it never was. */
  active?: number;
  /** In entries of the Raft log, each of which can hold many messages. */
  lag?: number;
}

/** Where a stream or a consumer runs. A single server gives its own id as the leader, and no name. */
export interface RaftGroupInfo {
  name?: string;
  leader?: string;
  leader_since?: string;
  replicas?: ReplicaInfo[];
}

/** Without a leader any replica answers, with what it happens to have. */
export function isLeaderless(cluster: RaftGroupInfo | undefined): boolean {
  return Boolean(cluster?.name) && !cluster?.leader;
}

export function isReplicated(cluster: RaftGroupInfo | undefined): boolean {
  return (cluster?.replicas?.length ?? 0) > 0;
}

/** Those that may answer a direct get without all that the leader has. */
export function staleReplicas(cluster: RaftGroupInfo | undefined): ReplicaInfo[] {
  return cluster?.replicas?.filter(({ current, offline }) => !current && !offline) ?? [];
}

/** Changes with each election. Older servers do not tell one that the same server wins. */
export function leadershipOf(cluster: RaftGroupInfo | undefined): string {
  return `${cluster?.leader} ${cluster?.leader_since}`;
}
