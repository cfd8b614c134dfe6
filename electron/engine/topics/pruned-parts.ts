import type { Layout, Part } from '../../../shared/model/topic.ts';

export const MAX_PRUNED_PARTS = 2000;

/** False when the topic was deleted and made again since `seen` was taken. Older notes have no instance to tell by. */
export function isSameTopic(seen: Part[], layout: Layout): boolean {
  const live = new Map(layout.parts.map((part) => [part.id, part]));
  return seen.every((part) => {
    const now = live.get(part.id);
    return now ? now.createdAt === part.createdAt : part.createdEpoch < layout.epoch;
  });
}

function overlaps(one: Part, other: Part): boolean {
  return (one.hashStart ?? 0) <= (other.hashEnd ?? 0) && (other.hashStart ?? 0) <= (one.hashEnd ?? 0);
}

/** A part that was sealed and pruned while Weir was away ended no later than the next part in its range began. */
function toPrunedPart(part: Part, all: Part[]): Part {
  const prunedPart: Part = { ...part, state: 'sealed', owner: null, pruned: true };
  if (part.sealedEpoch !== null) return prunedPart;
  const later = all.filter((other) => other.createdEpoch > part.createdEpoch && overlaps(part, other));
  const epochs = later.map(({ createdEpoch }) => createdEpoch);
  return { ...prunedPart, sealedEpoch: epochs.length > 0 ? Math.min(...epochs) : part.createdEpoch + 1 };
}

/** The live parts, with those seen before that the broker has pruned, and the edges that pruning removed. */
export function withPrunedParts(seen: Part[], layout: Layout): Part[] {
  const before = new Map(seen.map((part) => [part.id, part]));
  const liveIds = new Set(layout.parts.map(({ id }) => id));
  const everything = [...seen, ...layout.parts];
  const prunedParts = seen.filter(({ id }) => !liveIds.has(id)).slice(-MAX_PRUNED_PARTS);
  const keptIds = new Set([...liveIds, ...prunedParts.map(({ id }) => id)]);
  const edges = (now: string[], then: string[] = []): string[] =>
    [...new Set([...then, ...now])].filter((id) => keptIds.has(id));
  return [...prunedParts.map((part) => toPrunedPart(part, everything)), ...layout.parts]
    .map((part) => ({
      ...part,
      parents: edges(part.parents, before.get(part.id)?.parents),
      children: edges(part.children, before.get(part.id)?.children),
    }))
    .sort((one, other) => one.createdEpoch - other.createdEpoch);
}
