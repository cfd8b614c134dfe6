import type { ReactNode } from 'react';
import type { BacklogUnit, PartBacklog } from '../../../shared/model/backlog.ts';
import type { Vocabulary } from '../../../shared/model/vocabulary.ts';
import { useLayoutWithOutages } from '../../state/outages.ts';
import { describePartBacklog } from '../../ui/backlog.tsx';
import { capitalised } from '../../../shared/model/vocabulary.ts';
import { Loading } from '../../ui/states.tsx';
import { suitableHeights } from '../../views/graph/geometry.ts';
import { Graph } from '../../views/graph/graph.tsx';
import type { ShadeValue } from '../../views/graph/shading.ts';
import type { TopicProps } from '../../views/props.ts';

export type PartPosition = PartBacklog & {
  id: string;
  /** Where in the part it stands, in words. */
  at?: string | undefined;
};

const ignore = (): void => undefined;

function describe(part: PartPosition, unit: BacklogUnit, words: Vocabulary): string {
  return `${describePartBacklog(part, unit, 'nothing waits', words)}${part.backlog && part.at ? `, ${part.at}` : ''}`;
}

interface PositionGraphProps extends Pick<TopicProps, 'topic'> {
  parts: PartPosition[];
  unit: BacklogUnit;
  selected?: string | undefined;
  onSelect?: (part: string | undefined) => void;
}

/** The layout, shaded by how much lies after a position in each part. */
export function PositionGraph({ topic, parts, unit, selected, onSelect = ignore }: PositionGraphProps): ReactNode {
  const layout = useLayoutWithOutages();
  if (!layout) return <Loading what="Loading the layout" />;
  const most = Math.max(1, ...parts.map(({ backlog }) => backlog ?? 0));
  const readings = new Map(
    parts.map((part): [string, ShadeValue] => [
      part.id,
      {
        text: describe(part, unit, topic.vocabulary),
        heat: (part.backlog ?? 0) / most,
        waiting: part.waitingFor.length > 0,
      },
    ]),
  );
  return (
    <Graph
      layout={layout}
      noun={capitalised(topic.partNoun)}
      heights={suitableHeights(layout)}
      zoom={1}
      readings={readings}
      isBacklog
      lineage={null}
      selected={selected}
      onSelect={onSelect}
      onEpoch={ignore}
      onFitZoom={ignore}
    />
  );
}
