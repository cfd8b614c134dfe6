import type { Layout, Part } from '../../../shared/model/topic.ts';

/** One column of the graph: an epoch at which parts began or ended. */
export interface LayoutStep {
  epoch: number;
  /** Such as `split 3`, `merge 5 + 6` or `rebucket 1`. */
  label: string;
  at: number | null;
}

/** The layout as it was at an earlier epoch. */
export function layoutAt(layout: Layout, epoch: number): Layout {
  if (epoch >= layout.epoch) return layout;
  const parts = layout.parts
    .filter((part) => part.createdEpoch <= epoch)
    .map((part): Part =>
      part.sealedEpoch !== null && part.sealedEpoch > epoch
        ? { ...part, state: 'active', sealedEpoch: null, sealedAt: null, children: [] }
        : part,
    );
  return { ...layout, epoch, parts };
}

function describeChange(born: Part[], ended: Part[], epoch: number): string {
  if (ended.some((part) => part.legacy)) return 'migrated';
  const parents = [...new Set([...ended.map(({ id }) => id), ...born.flatMap((part) => part.parents)])];
  if (parents.length === 0) return epoch === 0 ? 'created' : 'changed';
  if (parents.length > 1) return `merge ${parents.join(' + ')}`;
  // The sibling of a split's child can have been pruned, so a child's range counts for more than their number.
  const [parent] = ended;
  const [child] = born;
  if (parent && child?.hashStart === parent.hashStart && child.hashEnd === parent.hashEnd)
    return `rebucket ${parent.id}`;
  const isSplit = born.length > 1 || (parent?.children.length ?? 0) > 1;
  return `${isSplit ? 'split' : 'after'} ${parents.join()}`;
}

/** A migration keeps epoch 0, so what came before it gets a column of its own. */
export function firstEpochOf(part: Part): number {
  return part.legacy ? -1 : part.createdEpoch;
}

export function stepsOf({ parts }: Layout): LayoutStep[] {
  const born = Map.groupBy(parts, firstEpochOf);
  const ended = Map.groupBy(parts, (part) => part.sealedEpoch);
  const epochs = [...new Set([...born.keys(), ...ended.keys()])].filter((epoch) => epoch !== null);
  return epochs
    .sort((left, right) => left - right)
    .map((epoch) => ({
      epoch,
      label: epoch < 0 ? 'classic topic' : describeChange(born.get(epoch) ?? [], ended.get(epoch) ?? [], epoch),
      at: epoch < 0 ? null : (born.get(epoch)?.[0]?.createdAt ?? ended.get(epoch)?.[0]?.sealedAt ?? null),
    }));
}
