import { useState } from 'react';
import type { ReactNode } from 'react';
import { Link } from '../ui/button.tsx';
import { Notice } from '../ui/states.tsx';
import { useStream } from './use-stream.ts';

const MAX_SHOWN = 3;

/** Each sentence with the number of its latest telling, so that one that was dismissed shows again for a later look. */
interface Told {
  count: number;
  latest: Record<string, number>;
}

function remember({ count, latest }: Told = { count: 0, latest: {} }, message: string): Told {
  return { count: count + 1, latest: { ...latest, [message]: count + 1 } };
}

/** Stays above every screen, from just before a look costs other clients something until the operator dismisses it. */
export function CostNotice(): ReactNode {
  const { value: told } = useStream('costs.watch', {}, remember);
  const [dismissed, setDismissed] = useState(0);
  const waiting = Object.entries(told?.latest ?? {}).filter(([, number]) => number > dismissed);
  const shown = waiting.sort(([, one], [, other]) => one - other).slice(0, MAX_SHOWN);
  if (shown.length === 0) return null;
  return (
    <aside aria-label="Cost to other clients">
      <Notice tone="warning" action={<Link onClick={() => setDismissed(shown.at(-1)![1])}>Dismiss</Link>}>
        {shown.map(([message]) => (
          <div key={message}>{message}</div>
        ))}
      </Notice>
    </aside>
  );
}
