import type { ReactNode } from 'react';
import { Area, AreaChart, Tooltip, XAxis, YAxis } from 'recharts';
import { TOOLTIP_STYLE } from './chart.ts';
import { formatBriefly } from './time.ts';

interface TimeChartProps {
  points: { at: number; value: number | null }[];
  zone: string;
  format: (value: number) => string;
  /** Follows the value in the tooltip. */
  unit?: string;
  /** The accessible name. */
  describe: (latest: string, peak: string) => string;
  /** Shown instead when there is no latest value. */
  unknown: ReactNode;
  tone: 'accent' | 'warning';
  height: number;
  curve: 'linear' | 'monotone';
}

/** One figure over time, with its latest value and its peak. */
export function TimeChart({
  points,
  zone,
  format,
  unit = '',
  describe,
  unknown,
  tone,
  height,
  curve,
}: TimeChartProps): ReactNode {
  const [first, last] = [points[0], points.at(-1)];
  if (!first || !last || last.value === null) return unknown;
  const peak = Math.max(...points.map(({ value }) => value ?? 0));
  return (
    <div className="chart" role="img" aria-label={describe(format(last.value), format(peak))}>
      <div className="row">
        <strong className="grow figure">{format(last.value)}</strong> peak {format(peak)}
      </div>
      <AreaChart
        responsive
        width="100%"
        height={height}
        data={points}
        margin={{ top: 4, right: 0, bottom: 1, left: 0 }}
        accessibilityLayer={false}
      >
        <XAxis hide dataKey="at" type="number" domain={['dataMin', 'dataMax']} />
        <YAxis hide domain={[0, Math.max(1, peak * 1.1)]} />
        <Tooltip
          {...TOOLTIP_STYLE}
          labelFormatter={(at) => formatBriefly(Number(at), zone)}
          formatter={(value) => [format(Number(value)) + unit]}
        />
        <Area
          dataKey="value"
          type={curve}
          stroke={`var(--${tone})`}
          strokeWidth={1.5}
          fill={`var(--${tone}-soft)`}
          fillOpacity={1}
          isAnimationActive={false}
        />
      </AreaChart>
      <div className="row">
        <span className="grow">{formatBriefly(first.at, zone)}</span>
        {formatBriefly(last.at, zone)}
      </div>
    </div>
  );
}
