import type { ReactNode } from 'react';
import { useTimeZone } from '../state/settings.ts';
import { TimeChart } from '../ui/time-chart.tsx';

interface HistoryChartProps {
  points: { at: number; value: number | null }[];
  format: (value: number) => string;
  tone: 'accent' | 'warning';
}

export function HistoryChart({ points, format, tone }: HistoryChartProps): ReactNode {
  const zone = useTimeZone();
  return (
    <TimeChart
      points={points}
      zone={zone}
      format={format}
      describe={(latest, peak) => `${latest}, at most ${peak}, in ${points.length} samples`}
      unknown={<p className="muted">The broker does not tell.</p>}
      tone={tone}
      height={44}
      curve="linear"
    />
  );
}
