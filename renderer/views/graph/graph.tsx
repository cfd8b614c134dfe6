import './graph.css';
import { memo, useEffect, useEffectEvent, useLayoutEffect, useMemo, useRef, useState } from 'react';
import type { CSSProperties, KeyboardEvent, ReactNode } from 'react';
import type { Layout } from '../../../shared/model/topic.ts';
import { formatHash } from '../../ui/format.ts';
import { useSize } from '../../ui/hooks.ts';
import { measure, neighbourOf } from './geometry.ts';
import type { Box, Heights } from './geometry.ts';
import { HashAxis, Labels, StepHeads } from './graph-labels.tsx';
import type { KeyLineage } from './graph-labels.tsx';
import { stateOf } from './shading.ts';
import type { ShadeValue } from './shading.ts';

const AXIS_WIDTH = 44;
const STEPS_HEIGHT = 40;

interface ShapeProps extends Omit<Box, 'part'> {
  id: string;
  label: string;
  className: string;
  heat: number;
  selected: boolean;
  tabbable: boolean;
}

// Its props are plain values, so that a new layout redraws only the parts that moved.
const Shape = memo(function Shape({ id, label, heat, selected, tabbable, ...rest }: ShapeProps): ReactNode {
  return (
    <rect
      {...rest}
      rx={Math.min(5, rest.height / 4, rest.width / 4)}
      style={{ '--heat': heat } as CSSProperties}
      data-part={id}
      role="button"
      aria-label={label}
      aria-pressed={selected}
      tabIndex={tabbable ? 0 : -1}
    >
      <title>{label}</title>
    </rect>
  );
});

interface GraphProps {
  layout: Layout;
  /** `Segment` or `Partition`. */
  noun: string;
  heights: Heights;
  zoom: number;
  readings: Map<string, ShadeValue>;
  /** Backlog is trouble and takes the warning colour; rate and size are not. */
  isBacklog: boolean;
  lineage: KeyLineage | null;
  selected: string | undefined;
  onSelect: (id: string | undefined) => void;
  onEpoch: (epoch: number) => void;
  onFitZoom: (zoom: number) => void;
}

function describe({ part }: Box, noun: string, reading: ShadeValue | undefined): string {
  const range =
    part.hashStart === null || part.hashEnd === null
      ? ''
      : `${formatHash(part.hashStart)} to ${formatHash(part.hashEnd)}`;
  const parents = part.parents.length > 0 ? `from ${part.parents.join(' and ')}` : '';
  return [`${noun} ${part.id}`, stateOf(part), range, parents, reading?.text].filter(Boolean).join(', ');
}

export function Graph(props: GraphProps): ReactNode {
  const { layout, noun, heights, zoom, readings, lineage, selected, onSelect, onFitZoom } = props;
  const scroller = useRef<HTMLDivElement>(null);
  const size = useSize(scroller);
  // Partitions have neither ranges nor a history to label.
  const hasAxes = layout.parts.some(({ hashStart }) => hashStart !== null);
  const [left, top] = hasAxes ? [AXIS_WIDTH, STEPS_HEIGHT] : [0, 0];
  const room = useMemo(
    () => ({ width: Math.max(1, size.width - left), height: Math.max(1, size.height - top) }),
    [size, left, top],
  );
  const geometry = useMemo(() => measure(layout, heights, room, zoom), [layout, heights, room, zoom]);
  const { width, height, boxes, fitZoom } = geometry;
  useEffect(() => onFitZoom(fitZoom), [onFitZoom, fitZoom]);

  // The present is at the right, so the view keeps its distance from there as history grows or the zoom changes.
  const [scroll, setScroll] = useState({ x: 0, y: 0 });
  // It opens at the height of the latest change.
  const anchor = useRef({ fromRight: 0, middle: layout.epoch > 0 ? (boxes.at(-1)?.y ?? 0) / height : 0 });
  useLayoutEffect(() => {
    const element = scroller.current;
    if (!element) return;
    element.scrollLeft = width - room.width - anchor.current.fromRight * width;
    element.scrollTop = anchor.current.middle * height - room.height / 2;
    setScroll({ x: element.scrollLeft, y: element.scrollTop });
  }, [width, height, room]);

  const view = { ...scroll, ...room };
  const keyY = lineage && geometry.ticks.length > 0 ? geometry.yOf(lineage.hash + 0.5) : null;
  const revealKey = useEffectEvent(() => {
    if (keyY !== null) scroller.current?.scrollTo({ top: keyY - room.height / 2 });
  });
  useEffect(() => revealKey(), [lineage?.hash]);

  const shapeOf = (id: string): SVGElement | null | undefined =>
    scroller.current?.querySelector(`[data-part="${CSS.escape(id)}"]`);
  const revealSelected = useEffectEvent(() => {
    const box = boxes.find(({ part }) => part.id === selected);
    if (!box) return;
    const isSeen =
      box.x < view.x + view.width &&
      box.x + box.width > view.x &&
      box.y < view.y + view.height &&
      box.y + box.height > view.y;
    if (!isSeen) shapeOf(box.part.id)?.scrollIntoView({ block: 'center', inline: 'nearest' });
  });
  useEffect(() => revealSelected(), [selected]);
  const proposed = layout.parts.findLast((part) => part.proposed)?.id;
  useEffect(() => {
    scroller.current?.querySelector('.proposed')?.scrollIntoView({ block: 'nearest', inline: 'end' });
  }, [proposed]);

  const shapes = useMemo(() => {
    const tabStop = boxes.find(({ part }) => part.id === selected) ?? boxes.find(({ part }) => part.state === 'active');
    return boxes.map((box) => {
      const { part, ...place } = box;
      const reading = readings.get(part.id);
      const holdsKey = lineage?.parts.includes(part.id);
      const className = `part ${stateOf(part).replace(' ', '-')} ${reading?.heat ? 'shaded' : ''} ${holdsKey ? 'lineage' : ''}`;
      return (
        <Shape
          key={part.id}
          {...place}
          id={part.id}
          label={describe(box, noun, reading) + (holdsKey ? ', holds the key' : '')}
          className={className}
          heat={reading?.heat ?? 0}
          selected={part.id === selected}
          tabbable={box === tabStop}
        />
      );
    });
  }, [boxes, readings, lineage, selected, noun]);

  const idOf = (target: EventTarget): string | undefined =>
    target instanceof SVGElement ? target.dataset.part : undefined;
  const onKeyDown = (event: KeyboardEvent): void => {
    const from = boxes.find(({ part }) => part.id === idOf(event.target));
    if (!from || event.altKey) return;
    const next = event.key === 'Enter' || event.key === ' ' ? from : neighbourOf(from, event.key, boxes);
    if (!next) return;
    event.preventDefault();
    shapeOf(next.part.id)?.focus({ preventScroll: true });
    onSelect(next.part.id);
  };

  return (
    <div
      ref={scroller}
      className={`graph ${props.isBacklog ? 'backlog' : ''}`}
      style={{ gridTemplate: `${top}px ${height}px / ${left}px ${width}px` }}
      onScroll={({ currentTarget: { scrollLeft, scrollTop } }) => {
        anchor.current = {
          fromRight: Math.max(0, width - room.width - scrollLeft - 1) / width,
          middle: scrollTop === 0 ? 0 : (scrollTop + room.height / 2) / height,
        };
        setScroll({ x: scrollLeft, y: scrollTop });
      }}
    >
      <div className="corner" />
      {hasAxes && <StepHeads geometry={geometry} view={view} onEpoch={props.onEpoch} />}
      <HashAxis geometry={geometry} view={view} />
      <svg
        width={width}
        height={height}
        role="group"
        aria-label={`${noun} graph`}
        onClick={({ target }) => onSelect(idOf(target))}
        onKeyDown={onKeyDown}
      >
        <defs>
          <pattern id="waiting" width="7" height="7" patternUnits="userSpaceOnUse" patternTransform="rotate(45)">
            <rect width="2" height="7" className="hatch" />
          </pattern>
        </defs>
        <path className="ribbons" d={geometry.ribbons} />
        {size.width > 0 && shapes}
        {keyY !== null && <line className="key-line" x1={0} x2={width} y1={keyY} y2={keyY} />}
        <Labels geometry={geometry} view={view} readings={readings} lineage={lineage} keyY={keyY} />
      </svg>
    </div>
  );
}
