import type { ReactNode } from 'react';
import { formatDuration } from './format.ts';
import { useNow } from './hooks.ts';

/** The time since a moment, kept current. */
export function Age({ since }: { since: number }): ReactNode {
  return formatDuration(Math.max(0, useNow() - since) / 1000);
}

export function Unknown({ why = 'The broker does not tell' }: { why?: string }): ReactNode {
  return (
    <span className="muted" title={why}>
      unknown
    </span>
  );
}
