import { useState } from 'react';
import type { ReactNode } from 'react';
import { Link } from '../ui/button.tsx';
import { Notice } from '../ui/states.tsx';
import { useStream } from './use-stream.ts';

const MAX_SHOWN = 3;

const remember = (told: string[] = [], message: string): string[] =>
  told.includes(message) ? told : [...told, message];

/** Stays above every screen, from just before a look costs other clients something until the operator dismisses it. */
export function CostNotice(): ReactNode {
  const { value: told = [] } = useStream('costs.watch', {}, remember);
  const [dismissed, setDismissed] = useState(0);
  const shown = told.slice(dismissed, dismissed + MAX_SHOWN);
  if (shown.length === 0) return null;
  return (
    <aside aria-label="Cost to other clients">
      <Notice tone="warning" action={<Link onClick={() => setDismissed(dismissed + shown.length)}>Dismiss</Link>}>
        {shown.map((message) => (
          <div key={message}>{message}</div>
        ))}
      </Notice>
    </aside>
  );
}
