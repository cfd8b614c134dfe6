import type { ClusterDescription, TopicFingerprint } from '../../../../shared/model/cluster.ts';

/** `missing` is the broker's answer. `unknown` is the lack of one. */
export type TopicEvidence = TopicFingerprint | 'missing' | 'unknown';

/** What has been learnt of one server. It is the same object for as long as the connection does not drop. */
export interface ServerKnowledge {
  readonly topics: ReadonlyMap<string, TopicEvidence>;
  /** The ids of the records that have been proved to be its cluster. */
  readonly proved: Set<string>;
  fingerprint(topic: string, signal: AbortSignal): Promise<TopicEvidence>;
}

/** What the server behind a connection said at one moment, of itself and of one topic. */
export interface ClusterEvidence extends ClusterDescription {
  topic: string | null;
  fingerprint: TopicEvidence;
  link: ServerKnowledge;
}

export function overlaps(one: string[], other: string[]): boolean {
  return one.some((value) => other.includes(value));
}

export function traitsDiffer(one: Record<string, string>, other: Record<string, string>): boolean {
  return Object.entries(one).some(([label, value]) => (other[label] ?? value) !== value);
}

export function compareTopics(one: TopicEvidence | null, other: TopicEvidence): 'same' | 'different' | 'unknown' {
  if (one === null || typeof one === 'string' || typeof other === 'string') return 'unknown';
  if (overlaps(one.marks, other.marks)) return 'same';
  if (one.origin === null || other.origin === null) return 'unknown';
  return one.origin === other.origin ? 'same' : 'different';
}

export function provesSameCluster(one: ClusterEvidence, other: ClusterEvidence): boolean {
  if (traitsDiffer(one.traits, other.traits)) return false;
  return overlaps(one.marks, other.marks) || compareTopics(one.fingerprint, other.fingerprint) === 'same';
}

/** A topic that was made again looks like this too, where the broker has no id for its cluster. */
export function isOtherCluster(one: ClusterEvidence, other: ClusterEvidence): boolean {
  if (provesSameCluster(one, other)) return false;
  return traitsDiffer(one.traits, other.traits) || compareTopics(one.fingerprint, other.fingerprint) === 'different';
}

/** For two looks through one connection. Once it has dropped, the address may lead anywhere, so only proof will do. */
export function isStillSameCluster(before: ClusterEvidence, after: ClusterEvidence): boolean {
  return provesSameCluster(before, after) || (before.link === after.link && !isOtherCluster(before, after));
}
