import './histogram.css';
import { memo, useDeferredValue, useRef, useState } from 'react';
import type { PointerEvent, ReactNode } from 'react';
import { Area, AreaChart, YAxis, XAxis } from 'recharts';
import type { Histogram as Buckets } from '../../shared/model/search.ts';
import { useTimeZone } from '../state/settings.ts';
import { clamp, counted, formatDuration } from '../ui/format.ts';
import { capitalised } from '../../shared/model/vocabulary.ts';
import { useSize } from '../ui/hooks.ts';
import { formatTime } from '../ui/time.ts';

const HEIGHT = 52;
/** A press that moves less than this is a click, which narrows nothing. */
const MIN_DRAG_PX = 5;

// One stepped outline draws far faster than a bar for each bucket, which matters while a search runs.
const Steps = memo(function Steps({ counts, width }: { counts: number[]; width: number }): ReactNode {
  const most = Math.max(...counts);
  const points = counts.flatMap((count, index) => {
    const height = count === 0 ? 0 : Math.max(count, most / 25);
    return [
      { at: index, height },
      { at: index + 1 - Math.min(0.3, (1.5 * counts.length) / width), height: 0 },
    ];
  });
  return (
    <AreaChart
      width={width}
      height={HEIGHT}
      data={points}
      margin={{ top: 0, right: 0, bottom: 0, left: 0 }}
      accessibilityLayer={false}
    >
      <XAxis hide dataKey="at" type="number" domain={[0, counts.length]} />
      <YAxis hide domain={[0, most]} />
      <Area
        dataKey="height"
        type="stepAfter"
        stroke="none"
        fill="var(--accent)"
        fillOpacity={0.55}
        activeDot={false}
        isAnimationActive={false}
      />
    </AreaChart>
  );
});

/** Matches over time. Dragging across it searches that stretch alone; the From and To fields do the same by keyboard. */
export function Histogram({
  histogram,
  onNarrow,
  noun = 'matches',
}: {
  histogram: Buckets;
  onNarrow: (from: number, to: number) => void;
  noun?: string;
}): ReactNode {
  const zone = useTimeZone();
  const plot = useRef<HTMLDivElement>(null);
  // Deferred, so that the chart is drawn in slices between other work, also the first time.
  const width = useDeferredValue(useSize(plot).width);
  const [marked, mark] = useState<{ anchor: number; over: number } | null>(null);
  const pressedAt = useRef<number>(null);
  const { start, bucketMs, counts } = useDeferredValue(histogram);

  const bucketAt = ({ clientX, currentTarget }: PointerEvent): number =>
    clamp(
      Math.floor(((clientX - currentTarget.getBoundingClientRect().left) / width) * counts.length),
      0,
      counts.length - 1,
    );
  const first = marked ? Math.min(marked.anchor, marked.over) : 0;
  const end = marked ? Math.max(marked.anchor, marked.over) + 1 : counts.length;
  const [from, to] = [start + first * bucketMs, start + end * bucketMs];
  const total = counts.slice(first, end).reduce((sum, count) => sum + count, 0);
  const bucket = bucketMs % 1000 !== 0 ? `${bucketMs} ms` : formatDuration(bucketMs / 1000);

  return (
    <div className="chart">
      <div
        ref={plot}
        className="plot"
        role="img"
        aria-label={`${capitalised(noun)} over time`}
        style={{ height: HEIGHT }}
        onPointerDown={(event) => {
          if (event.button !== 0) return;
          pressedAt.current = event.clientX;
          event.currentTarget.setPointerCapture(event.pointerId);
          mark({ anchor: bucketAt(event), over: bucketAt(event) });
        }}
        onPointerMove={(event) =>
          mark({ anchor: event.buttons && marked ? marked.anchor : bucketAt(event), over: bucketAt(event) })
        }
        onPointerUp={({ clientX }) => {
          const distance = Math.abs(clientX - (pressedAt.current ?? clientX));
          pressedAt.current = null;
          if (marked && distance >= MIN_DRAG_PX) onNarrow(from, to - 1);
        }}
        onPointerLeave={() => mark(null)}
      >
        {width > 0 && <Steps counts={counts} width={width} />}
        {marked && (
          <div
            className="marked"
            style={{ left: (first / counts.length) * width, width: ((end - first) / counts.length) * width }}
          />
        )}
      </div>
      <div className="row figure ends">
        <span>{formatTime(from, zone)}</span>
        <span>{marked ? counted(total, noun) : `${capitalised(noun)} per ${bucket}. Drag to narrow the range.`}</span>
        <span>{formatTime(to, zone)}</span>
      </div>
    </div>
  );
}
