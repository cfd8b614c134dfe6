import type { ReactNode } from 'react';
import { create } from 'zustand';
import type { LayoutEdit, LayoutPreview } from '../../../shared/model/management.ts';
import type { Layout, Part } from '../../../shared/model/topic.ts';
import { useTopic } from '../../state/topic.ts';
import { Button } from '../../ui/button.tsx';
import { formatShare } from '../../ui/format.ts';
import type { ShadeValue } from '../../views/graph/shading.ts';
import type { PartProps } from '../../views/props.ts';

/** The layout change that is being considered, which the graph draws in place. */
export const useLayoutEdit = create<{ edit: LayoutEdit | null; preview: LayoutPreview | null }>(() => ({
  edit: null,
  preview: null,
}));

export function endLayoutEdit(): void {
  useLayoutEdit.setState({ edit: null, preview: null });
}

/** The layout as it would be, or as it is once the preview no longer fits it. */
export function withPreview(layout: Layout, preview: LayoutPreview | null): Layout {
  const [first] = preview?.created ?? [];
  if (!preview || first?.createdEpoch !== layout.epoch + 1) return layout;
  const { createdEpoch: epoch, parents } = first;
  const children = preview.created.map(({ id }) => id);
  const parts = layout.parts.map((part): Part =>
    parents.includes(part.id) ? { ...part, state: 'sealed', sealedEpoch: epoch, children } : part,
  );
  return { ...layout, epoch, parts: [...parts, ...preview.created.map((part): Part => ({ ...part, proposed: true }))] };
}

export function previewReadings({ created, shares }: LayoutPreview): Map<string, ShadeValue> {
  return new Map(
    created.map(({ id }) => {
      const share = shares?.[id];
      const text = share === undefined ? 'no traffic' : `${formatShare(share)} of traffic`;
      return [id, { text, heat: share ?? 0, waiting: false }];
    }),
  );
}

export function neighboursOf(part: Part, layout: Layout | null): Part[] {
  const touches = ({ hashStart, hashEnd }: Part): boolean =>
    hashEnd === (part.hashStart ?? NaN) - 1 || hashStart === (part.hashEnd ?? NaN) + 1;
  return layout?.parts.filter((other) => other.state === 'active' && touches(other)) ?? [];
}

export function LayoutButtons({ topic, part }: PartProps): ReactNode {
  const [neighbour] = neighboursOf(
    part,
    useTopic((state) => state.layout),
  );
  if (topic.absent.layoutChanges !== null || part.state !== 'active') return null;
  const begin = (edit: LayoutEdit): void => useLayoutEdit.setState({ edit, preview: null });
  return (
    <div className="row layout-buttons">
      <Button onClick={() => begin({ kind: 'split', part: part.id })}>Split…</Button>
      <Button
        disabled={!neighbour}
        onClick={() => neighbour && begin({ kind: 'merge', parts: [part.id, neighbour.id] })}
      >
        Merge…
      </Button>
      <Button onClick={() => begin({ kind: 'rebucket', part: part.id, buckets: (part.buckets ?? 1) * 2 })}>
        Rebucket…
      </Button>
    </div>
  );
}
