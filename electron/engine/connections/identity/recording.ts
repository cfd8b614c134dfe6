import { createHash } from 'node:crypto';
import { isDeepStrictEqual } from 'node:util';
import type { ClusterFacts, RecordedTopic } from '../../store/tables/clusters.ts';
import type { ClusterMatch } from './cluster-match.ts';
import type { ClusterEvidence } from './evidence.ts';

/** Undefined when the server has said nothing that is its own. */
export function firstProof({ marks, topic, fingerprint }: ClusterEvidence): string | undefined {
  const ofTopic = typeof fingerprint === 'object' ? (fingerprint.origin ?? fingerprint.marks[0]) : undefined;
  return marks[0] ?? (ofTopic && `${topic} ${ofTopic}`);
}

/** Derived and not random, so that two processes that meet a new cluster at once take their leases on one record. */
export function recordId(traits: Record<string, string>, proof: string): string {
  const digest = createHash('sha256').update(JSON.stringify([traits, proof]));
  return digest.digest('hex').slice(0, 12);
}

/**
 * What the matched record lacks of the evidence, or null.
 * A record without proof is only an address, which could be any cluster, so it gets no links and no topics.
 */
export function unrecorded(
  match: ClusterMatch,
  { traits, marks, topic, fingerprint }: ClusterEvidence,
  { address, connection, hasProof }: { address: string; connection: string; hasProof: boolean },
): { facts: Partial<ClusterFacts>; topics: RecordedTopic[] } | null {
  const record = match.related.find((each) => each.record.id === match.id)?.record;
  const lacking = (kind: keyof ClusterFacts, values: string[]): string[] =>
    values.filter((value) => !record?.[kind].includes(value));
  const pairs = Object.entries(traits).map((pair) => JSON.stringify(pair));
  const facts = {
    trait: lacking('trait', pairs),
    mark: lacking('mark', marks),
    address: lacking('address', [address]),
    connection: lacking('connection', [connection]),
    same: lacking('same', hasProof ? match.certain.filter((id) => id !== match.id) : []),
  };
  const recorded = record?.topics.find((each) => each.topic === topic)?.fingerprint;
  // A look that could not learn the origin must not erase it, since it is the proof that lasts.
  const known = typeof fingerprint === 'object' && {
    ...fingerprint,
    origin: fingerprint.origin ?? recorded?.origin ?? null,
  };
  const isNew = hasProof && topic !== null && known && !isDeepStrictEqual(recorded, known);
  const topics = isNew ? [{ topic, fingerprint: known, seen: Date.now() }] : [];
  return isNew || Object.values(facts).flat().length > 0 ? { facts, topics } : null;
}
