import { useMemo } from 'react';
import { useShallow } from 'zustand/react/shallow';
import type { Layout } from '../../shared/model/topic.ts';
import { useTopic } from './topic.ts';

/** The layout, in which a part that the latest stats could not reach is `offline` too. */
export function useLayoutWithOutages(): Layout | null {
  const layout = useTopic((state) => state.layout);
  const unreached = useTopic(
    useShallow(({ stats }) =>
      (stats?.holes ?? []).filter(({ reason }) => reason === 'unreachable').map(({ part }) => part),
    ),
  );
  return useMemo(() => {
    if (!layout || unreached.length === 0) return layout;
    const parts = layout.parts.map((part) =>
      unreached.includes(part.id) ? { offline: 'gave no stats', ...part } : part,
    );
    return { ...layout, parts };
  }, [layout, unreached]);
}
