import type { ReactNode } from 'react';
import type { KeyLocation } from '../../../shared/model/topic.ts';
import { useTimeZone } from '../../state/settings.ts';
import { useVocabulary } from '../../state/vocabulary.ts';
import { formatHash } from '../../ui/format.ts';
import { formatBriefly } from '../../ui/time.ts';
import { fitLabel } from './fit-label.ts';
import type { Box, Geometry } from './geometry.ts';
import { stateOf } from './shading.ts';
import type { ShadeValue } from './shading.ts';

const STEP_WIDTH = 96;
const LINE_HEIGHT = 15;
/** A little over the label font's average, which saves measuring each label. */
const CHARACTER_WIDTH = 6.5;

/** Text is drawn only for what is in view, and slides to stay there. */
interface GraphLabelProps {
  geometry: Geometry;
  view: Omit<Box, 'part'>;
}

export function StepHeads({
  geometry,
  view,
  onEpoch,
}: GraphLabelProps & { onEpoch: (epoch: number) => void }): ReactNode {
  const words = useVocabulary();
  const zone = useTimeZone();
  const { steps, columnWidth } = geometry;
  const every = Math.ceil(STEP_WIDTH / columnWidth);
  // A head that stands for several columns names its epoch, not the change in one of them.
  const isThinned = every > 1 && words.epoch !== null;
  return (
    <div className="steps">
      {steps.map(({ epoch, label, at }, index) => {
        const left = index * columnWidth + 1;
        if ((steps.length - 1 - index) % every !== 0 || left < view.x - 1 || left > view.x + view.width) return null;
        const numbered = words.epoch === null ? '' : `${words.epoch} ${epoch}`;
        const when = epoch < 0 ? 'before migration' : numbered;
        return (
          <button
            key={epoch}
            type="button"
            style={{ left, maxWidth: Math.min(every * columnWidth - 6, geometry.width - left) }}
            disabled={epoch < 0 || words.epoch === null}
            title={words.epoch === null ? undefined : `Show the layout at this ${words.epoch}`}
            onClick={() => onEpoch(epoch)}
          >
            <span className="ellipsis">{isThinned ? when : label}</span>
            <span className="ellipsis muted">
              {[isThinned ? '' : when, at === null ? '' : formatBriefly(at, zone)].filter(Boolean).join(' · ')}
            </span>
          </button>
        );
      })}
    </div>
  );
}

export function HashAxis({ geometry: { ticks, height }, view }: GraphLabelProps): ReactNode {
  const spaced: Geometry['ticks'] = [];
  for (const tick of ticks) {
    if (tick.y - (spaced.at(-1)?.y ?? -Infinity) >= LINE_HEIGHT + 5 && tick.y < height - LINE_HEIGHT - 5)
      spaced.push(tick);
  }
  if (ticks.length > 0 && height - (spaced.at(-1)?.y ?? 0) > LINE_HEIGHT * 2.5)
    spaced.push({ hash: 0xffff, y: height - LINE_HEIGHT - 2 });
  return (
    <div className="axis" aria-hidden>
      {spaced
        .filter(({ y }) => y > view.y - LINE_HEIGHT && y < view.y + view.height)
        .map(({ hash, y }) => (
          <span key={hash} style={{ top: y }}>
            {formatHash(hash)}
          </span>
        ))}
    </div>
  );
}

function fit(text: string, width: number): string {
  return fitLabel(text, Math.floor(width / CHARACTER_WIDTH));
}

export type KeyLineage = KeyLocation & { key: string };

interface LabelsProps extends GraphLabelProps {
  readings: Map<string, ShadeValue>;
  lineage: KeyLineage | null;
  keyY: number | null;
}

function PartLabel({ box, view, readings, keyY }: LabelsProps & { box: Box }): ReactNode {
  const { part, ...place } = box;
  const left = Math.max(box.x, view.x);
  const top = Math.max(box.y, view.y);
  const width = Math.min(box.x + box.width, view.x + view.width) - left;
  const height = Math.min(box.y + box.height, view.y + view.height) - top;
  if (width <= 0 || height <= 0) return null;

  const reading = readings.get(part.id);
  const figure = reading?.text ?? '';
  const idWidth = part.id.length * 8 + 6;
  const inLine = [stateOf(part), figure].filter(Boolean).join(' · ');
  const isStacked = height > LINE_HEIGHT * 3 && fit(inLine, width - 16 - idWidth) !== inLine;
  const brief = fit(inLine, width - 16 - idWidth) === inLine ? inLine : fit(figure || inLine, width - 16 - idWidth);
  const below = isStacked ? LINE_HEIGHT * 1.7 : LINE_HEIGHT / 2;
  let y = top + Math.min(16, height / 2);
  // A key's line would strike the label through, so the label moves under it where there is room.
  if (keyY !== null && keyY > y - LINE_HEIGHT / 2 && keyY < y + below + 2 && keyY + 12 + below < top + height)
    y = keyY + 12;
  return (
    <g>
      {reading?.waiting && <rect {...place} rx={5} fill="url(#waiting)" />}
      {height >= LINE_HEIGHT - 2 && width > idWidth + 8 && (
        <text x={left + 9} y={y}>
          <tspan className="id">{part.id}</tspan>
          <tspan dx={7}>{isStacked ? fit(stateOf(part), width - 16 - idWidth) : brief}</tspan>
          {isStacked && (
            <tspan x={left + 9} y={y + LINE_HEIGHT + 2}>
              {fit(figure, width - 12)}
            </tspan>
          )}
        </text>
      )}
    </g>
  );
}

export function Labels(props: LabelsProps): ReactNode {
  const { geometry, view, lineage, keyY } = props;
  const inView = geometry.boxes.filter((box) => box.x < view.x + view.width && box.x + box.width > view.x);
  return (
    <g className="labels" aria-hidden>
      {inView.map((box) => (
        <PartLabel key={box.part.id} {...props} box={box} />
      ))}
      {lineage && keyY !== null && (
        <text className="key-name" x={view.x + view.width - 10} y={keyY + (keyY < 20 ? 11 : -10)}>
          {fit(lineage.key, 200)}
        </text>
      )}
    </g>
  );
}
