import type { ReactNode } from 'react';
import { useStream } from '../state/use-stream.ts';
import { Notice } from '../ui/states.tsx';

const MAX_SHOWN = 3;

const latest = (_: unknown, costs: string[]): string[] => costs;

/** Stays above every screen for as long as a look costs other clients something. */
export function CostNotice(): ReactNode {
  const { value: costs = [] } = useStream('costs.watch', {}, latest);
  if (costs.length === 0) return null;
  return (
    <aside aria-label="Cost to other clients">
      <Notice tone="warning">
        {costs.slice(0, MAX_SHOWN).map((message) => (
          <div key={message}>{message}</div>
        ))}
        {costs.length > MAX_SHOWN && <div className="muted">And {costs.length - MAX_SHOWN} more like these.</div>}
      </Notice>
    </aside>
  );
}
