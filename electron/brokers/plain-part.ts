import type { Part } from '../../shared/model/topic.ts';

/** A part that is never split, merged or sealed, and has no range of hashes. */
export function plainPart(
  own: Pick<Part, 'id' | 'facts'> & Partial<Pick<Part, 'createdAt' | 'owner' | 'instance'>>,
): Part {
  const { id, facts, createdAt = null, owner = null, instance } = own;
  return {
    id,
    state: 'active',
    hashStart: null,
    hashEnd: null,
    parents: [],
    children: [],
    createdEpoch: 0,
    sealedEpoch: null,
    createdAt,
    sealedAt: null,
    owner,
    buckets: null,
    facts,
    ...(instance !== undefined && { instance }),
  };
}
