import type { ClusterRelation } from '../../../../shared/model/cluster.ts';
import type { ClusterRecord } from '../../store/tables/clusters.ts';
import { schemeOf, sharesSeed } from './address.ts';
import type { RelatedRecord } from './cluster-match.ts';
import { compareTopics, overlaps, traitsDiffer } from './evidence.ts';
import type { ClusterEvidence, TopicEvidence } from './evidence.ts';

/** What a connection knows of its server, to hold the store's records against. */
export interface LiveCluster {
  address: string;
  connection: string;
  evidence: ClusterEvidence;
  /** Of the topics that have been asked about. */
  topics: ReadonlyMap<string, TopicEvidence>;
  /** The records that were proved earlier, since when the connection has not dropped. */
  proved: ReadonlySet<string>;
  isAmbiguous(legacyAddress: string): boolean;
}

/** Records that are linked, directly or not, are one cluster. */
export function groupRecords(records: ClusterRecord[]): ClusterRecord[][] {
  let groups: ClusterRecord[][] = [];
  for (const record of records) {
    const isLinked = (group: ClusterRecord[]): boolean =>
      group.some((member) => member.same.includes(record.id) || record.same.includes(member.id));
    groups = [...groups.filter((group) => !isLinked(group)), [...groups.filter(isLinked).flat(), record]];
  }
  return groups;
}

export function isAtAddress(record: ClusterRecord, address: string): boolean {
  return record.address.some((each) => sharesSeed(each, address));
}

export function isOfScheme(record: ClusterRecord, address: string): boolean {
  return record.address.some((each) => schemeOf(each) === schemeOf(address));
}

function contradicts({ trait }: ClusterRecord, { traits }: ClusterEvidence): boolean {
  return traitsDiffer(Object.fromEntries(trait.map((pair) => JSON.parse(pair) as [string, string])), traits);
}

function compareAll({ topics }: ClusterRecord, live: LiveCluster): ReturnType<typeof compareTopics>[] {
  return topics.map(({ topic, fingerprint }) => compareTopics(fingerprint, live.topics.get(topic) ?? 'unknown'));
}

export function isProved(record: ClusterRecord, live: LiveCluster): boolean {
  if (record.isLegacy || contradicts(record, live.evidence)) return false;
  return (
    live.proved.has(record.id) ||
    overlaps(record.mark, live.evidence.marks) ||
    compareAll(record, live).includes('same')
  );
}

function relateLegacy(record: ClusterRecord, live: LiveCluster): ClusterRelation {
  const [address] = record.address;
  if (!sharesSeed(address!, live.address)) return 'uncertain';
  const present = record.topics.flatMap(({ topic, seen }) => {
    const found = live.topics.get(topic);
    return typeof found === 'object' ? [{ isOldEnough: found.createdAt === null || found.createdAt <= seen }] : [];
  });
  const hasItsTopic = present.some(({ isOldEnough }) => isOldEnough);
  if (present.length > 0 && !hasItsTopic) return 'uncertain';
  if (live.isAmbiguous(address!)) return record.connection.includes(live.connection) ? 'likely' : 'uncertain';
  return hasItsTopic ? 'same' : 'likely';
}

/** For a group of which no record is proved. `own` are those that are. */
export function relateUnproved(group: ClusterRecord[], own: ClusterRecord[], live: LiveCluster): ClusterRelation {
  const idsOf = (records: ClusterRecord[]): string[] => records.map(({ id }) => id);
  const isDenied = (one: ClusterRecord[], other: ClusterRecord[]): boolean =>
    one.some((record) => overlaps(record.other, idsOf(other)));
  if (isDenied(own, group) || isDenied(group, own)) return 'other';
  const identified = group.filter(({ isLegacy }) => !isLegacy);
  if (identified.length === 0) return relateLegacy(group[0]!, live);

  const comparisons = identified.flatMap((record) => compareAll(record, live));
  if (identified.every((record) => contradicts(record, live.evidence))) {
    // The same topic under another account or system: a copy, or the cluster itself after a renaming or an upgrade.
    return comparisons.includes('same') ? 'uncertain' : 'other';
  }
  // Another cluster and a topic that was made again look alike.
  if (comparisons.includes('different')) return 'uncertain';
  return group.some((record) => isAtAddress(record, live.address)) ? 'likely' : 'uncertain';
}

/** Whether what a group holds about the evidence's topic could be about the topic that is there now. */
export function mayShareTopic(group: ClusterRecord[], { topic, fingerprint }: ClusterEvidence): boolean {
  const recorded = group.flatMap(({ topics }) => topics.filter((each) => each.topic === topic && each.fingerprint));
  return recorded.length === 0 || recorded.some((each) => compareTopics(each.fingerprint, fingerprint) !== 'different');
}

/** For a record in doubt: it was made at this address, and nothing speaks against it, as when its marks have lapsed. */
export function lacksOnlyProof(related: RelatedRecord, address: string, evidence: ClusterEvidence): boolean {
  const { record } = related;
  return !record.isLegacy && related.mayShareTopic && isAtAddress(record, address) && !contradicts(record, evidence);
}

/** For when the broker does not answer: of the clusters seen at the address, those that the connection reached, or else all. */
export function relateByAddress(records: ClusterRecord[], address: string, connection: string): RelatedRecord[] {
  const here = groupRecords(records).filter((group) => group.some((record) => isAtAddress(record, address)));
  const reached = here.filter((group) => group.some((record) => record.connection.includes(connection)));
  return here.flatMap((group) => {
    const namesNoConnection = group.every((record) => record.connection.length === 0);
    const relation = reached.length === 0 || reached.includes(group) || namesNoConnection ? 'likely' : 'uncertain';
    return group.map((record): RelatedRecord => ({ record, relation, mayShareTopic: true }));
  });
}
