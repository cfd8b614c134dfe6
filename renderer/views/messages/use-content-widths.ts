import { useState } from 'react';
import type { ListEntry } from './list-entry.ts';

/** A character of the tables' monospaced font, rounded up. */
const CHARACTER_PX = 7.3;
/** Room for a UUID with a prefix. Longer text is prose, which the operator can widen. */
const MAX_CHARACTERS = 48;

type OnRange = (start: number, end: number) => void;

/**
 * The pixels that the position and then each added column need, for every row drawn so far. They only grow, so that
 * columns do not jump back and forth as the list scrolls. `onRange` goes to the list in place of the one given.
 */
export function useContentWidths(
  entryAt: (index: number) => ListEntry | undefined,
  tellRange: OnRange | undefined,
): { widths: number[]; onRange: OnRange } {
  const [widths, setWidths] = useState<number[]>([]);
  const [drawn, setDrawn] = useState({ start: 0, end: 0 });
  const needed = [...widths];
  for (let index = drawn.start; index < drawn.end; index++) {
    const entry = entryAt(index);
    if (!entry || !('position' in entry)) continue;
    for (const [column, text] of [entry.position, ...(entry.cells ?? [])].entries()) {
      const pixels = Math.ceil(Math.min(text?.length ?? 0, MAX_CHARACTERS) * CHARACTER_PX);
      needed[column] = Math.max(needed[column] ?? 0, pixels);
    }
  }
  if (needed.some((pixels, column) => pixels !== widths[column])) setWidths(needed);
  const onRange: OnRange = (start, end) => {
    if (start !== drawn.start || end !== drawn.end) setDrawn({ start, end });
    tellRange?.(start, end);
  };
  return { widths: needed, onRange };
}
