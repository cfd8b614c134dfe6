import type { Cursor, MessagePage } from '../../../shared/model/message.ts';
import type { ListEntry, ListGap } from '../../views/messages/list-entry.ts';

export type PagingDirection = 'older' | 'newer';

/** A run of entries, newest first, and the cuts at its two ends. */
export interface LoadedPage extends Record<PagingDirection, Cursor> {
  entries: ListEntry[];
}

/** The stretch of a topic that the browser holds, newest page first. */
export interface Stretch {
  pages: LoadedPage[];
  more: Record<PagingDirection, boolean>;
  /** How many entries have been added at the newer end, less those dropped there. */
  shift: number;
}

export const MAX_ENTRIES = 2000;
export const NO_PAGES: Stretch = { pages: [], more: { older: false, newer: false }, shift: 0 };

export function toPage({ rows, start, next }: MessagePage, direction: PagingDirection): LoadedPage {
  return direction === 'older'
    ? { entries: rows, newer: start, older: next }
    : { entries: rows.toReversed(), newer: next, older: start };
}

export function edgeOf({ pages }: Stretch, direction: PagingDirection): Cursor | undefined {
  return pages.at(direction === 'newer' ? 0 : -1)?.[direction];
}

/** Adds a page at one end, and lets go of whole pages at the other, from where they can be read again. */
export function addPage(stretch: Stretch, page: LoadedPage, direction: PagingDirection, hasMore: boolean): Stretch {
  const isNewer = direction === 'newer';
  // From the far end to the end that grows.
  const pages = isNewer ? stretch.pages.toReversed() : [...stretch.pages];
  const adjoining = page.entries.length === 0 ? pages.pop() : undefined;
  pages.push(adjoining ? { ...adjoining, [direction]: page[direction] } : page);

  const held = pages.reduce((sum, { entries }) => sum + entries.length, 0);
  let dropped = 0;
  while (held - dropped > MAX_ENTRIES && pages.length > 1) dropped += pages.shift()?.entries.length ?? 0;
  const opposite = isNewer ? 'older' : 'newer';
  return {
    pages: isNewer ? pages.reverse() : pages,
    more: { ...stretch.more, [direction]: hasMore, [opposite]: stretch.more[opposite] || dropped > 0 },
    shift: stretch.shift + (isNewer ? page.entries.length : -dropped),
  };
}

/** Lets go of a gap and of all beyond it, so that paging in that direction goes on through the gap's messages. */
export function cutAtGap(stretch: Stretch, gap: ListGap, direction: PagingDirection): Stretch {
  const index = stretch.pages.findIndex(({ entries }) => entries[0] === gap);
  const edge = stretch.pages[index]?.[direction === 'older' ? 'newer' : 'older'];
  if (!edge) return stretch;
  const [newer, older] = [stretch.pages.slice(0, index), stretch.pages.slice(index + 1)];
  const end = { entries: [], newer: edge, older: edge };
  const more = { ...stretch.more, [direction]: true };
  if (direction === 'older') return { ...stretch, more, pages: [...newer, end] };
  return { more, pages: [end, ...older], shift: stretch.shift - newer.flatMap(({ entries }) => entries).length - 1 };
}
