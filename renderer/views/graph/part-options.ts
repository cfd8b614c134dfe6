import { useMemo } from 'react';
import { useLayoutWithOutages } from '../../state/outages.ts';
import type { Options } from '../../ui/inputs.tsx';
import { stateOf } from './shading.ts';

/** The choices of a menu that narrows a view to one part. The empty value stands for all. */
export function usePartOptions(): Options<string> {
  const layout = useLayoutWithOutages();
  return useMemo(() => {
    const parts = layout?.parts.filter(({ pruned }) => !pruned) ?? [];
    return [['', 'All'], ...parts.map((part) => [part.id, `${part.id} (${stateOf(part)})`] as const)];
  }, [layout]);
}
