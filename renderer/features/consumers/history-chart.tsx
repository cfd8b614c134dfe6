import type { ReactNode } from 'react';
import { Area, AreaChart, Tooltip, XAxis, YAxis } from 'recharts';
import { useTimeZone } from '../../app/settings.ts';
import { TOOLTIP_STYLE } from '../../ui/chart.ts';
import { formatBriefly } from '../../ui/time.ts';

interface HistoryChartProps {
  points: { at: number; value: number | null }[];
  format: (value: number) => string;
  tone: 'accent' | 'warning';
}

export function HistoryChart({ points, format, tone }: HistoryChartProps): ReactNode {
  const zone = useTimeZone();
  const [first, last] = [points[0], points.at(-1)];
  if (!first || !last || last.value === null) return <p className="muted">The broker does not tell.</p>;
  const peak = Math.max(...points.map(({ value }) => value ?? 0));
  return (
    <div
      className="chart"
      role="img"
      aria-label={`${format(last.value)}, at most ${format(peak)}, in ${points.length} samples`}
    >
      <div className="row">
        <strong className="grow figure">{format(last.value)}</strong> peak {format(peak)}
      </div>
      <AreaChart
        responsive
        width="100%"
        height={44}
        data={points}
        margin={{ top: 4, right: 0, bottom: 1, left: 0 }}
        accessibilityLayer={false}
      >
        <XAxis hide dataKey="at" type="number" domain={['dataMin', 'dataMax']} />
        <YAxis hide domain={[0, Math.max(1, peak * 1.1)]} />
        <Tooltip
          {...TOOLTIP_STYLE}
          labelFormatter={(at) => formatBriefly(Number(at), zone)}
          formatter={(value) => [format(Number(value))]}
        />
        <Area
          dataKey="value"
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
