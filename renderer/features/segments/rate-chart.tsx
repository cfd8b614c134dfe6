import { memo, useDeferredValue } from 'react';
import type { ReactNode } from 'react';
import type { RateSample } from '../../../shared/model/stats.ts';
import { useTimeZone } from '../../state/settings.ts';
import { formatRate } from '../../ui/format.ts';
import { TimeChart } from '../../ui/time-chart.tsx';

interface RateChartProps {
  samples: RateSample[];
  /** Without one, the whole topic. */
  part: string | undefined;
}

const Chart = memo(function Chart({ samples, part }: RateChartProps): ReactNode {
  const zone = useTimeZone();
  const points = samples
    .map(({ at, total, parts }) => ({ at, value: part === undefined ? total : (parts[part] ?? null) }))
    .filter(({ value }) => value !== null);
  return (
    <TimeChart
      points={points}
      zone={zone}
      format={formatRate}
      unit=" msg/s"
      describe={(latest, peak) => `${latest} messages per second, at most ${peak}`}
      unknown={<p className="state muted small">The broker has not reported a rate.</p>}
      tone="accent"
      height={56}
      curve="monotone"
    />
  );
});

/** The chart is the slowest thing to draw here, so the graph goes first. */
export function RateChart({ samples, part }: RateChartProps): ReactNode {
  return <Chart samples={useDeferredValue(samples)} part={useDeferredValue(part)} />;
}
