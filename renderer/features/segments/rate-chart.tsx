import { memo, useDeferredValue } from 'react';
import type { ReactNode } from 'react';
import { Area, AreaChart, Tooltip, XAxis, YAxis } from 'recharts';
import type { RateSample } from '../../../shared/model/stats.ts';
import { useTimeZone } from '../../app/settings.ts';
import { TOOLTIP_STYLE } from '../../ui/chart.ts';
import { formatRate } from '../../ui/format.ts';
import { formatBriefly } from '../../ui/time.ts';

interface RateChartProps {
  samples: RateSample[];
  /** Without one, the whole topic. */
  part: string | undefined;
}

const Chart = memo(function Chart({ samples, part }: RateChartProps): ReactNode {
  const zone = useTimeZone();
  const points = samples
    .map(({ at, total, parts }) => ({ at, rate: part === undefined ? total : (parts[part] ?? null) }))
    .filter((point): point is { at: number; rate: number } => point.rate !== null);
  const [first] = points;
  const last = points.at(-1);
  if (!first || !last) return <p className="state muted small">The broker has not reported a rate.</p>;
  const peak = Math.max(...points.map(({ rate }) => rate));
  return (
    <div
      className="chart"
      role="img"
      aria-label={`${formatRate(last.rate)} messages per second, at most ${formatRate(peak)}`}
    >
      <div className="row">
        <strong className="grow figure">{formatRate(last.rate)}</strong> peak {formatRate(peak)}
      </div>
      <AreaChart
        responsive
        width="100%"
        height={56}
        data={points}
        margin={{ top: 4, right: 0, bottom: 1, left: 0 }}
        accessibilityLayer={false}
      >
        <XAxis hide dataKey="at" type="number" domain={['dataMin', 'dataMax']} />
        <YAxis hide domain={[0, Math.max(1, peak * 1.1)]} />
        <Tooltip
          {...TOOLTIP_STYLE}
          labelFormatter={(at) => formatBriefly(Number(at), zone)}
          formatter={(rate) => [`${formatRate(Number(rate))} msg/s`]}
        />
        <Area
          dataKey="rate"
          type="monotone"
          stroke="var(--accent)"
          strokeWidth={1.5}
          fill="var(--accent-soft)"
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
});

/** The chart is the slowest thing to draw here, so the graph goes first. */
export function RateChart({ samples, part }: RateChartProps): ReactNode {
  return <Chart samples={useDeferredValue(samples)} part={useDeferredValue(part)} />;
}
