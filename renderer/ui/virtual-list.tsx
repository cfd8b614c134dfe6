import { useEffect, useEffectEvent, useId, useLayoutEffect, useRef, useState } from 'react';
import type { CSSProperties, KeyboardEvent, ReactNode } from 'react';
import { clamp } from './format.ts';
import { useSize } from './hooks.ts';

/** Chromium cannot lay out much taller elements on a dense screen. Beyond this, a scrolled pixel stands for several. */
const MAX_HEIGHT = 6_000_000;
const OVERSCAN = 6;

export interface RowProps {
  id: string;
  style: CSSProperties;
  'data-active': boolean;
}

export interface ListBehaviour {
  count: number;
  /** The row that the keyboard is on, which is scrolled into view when it changes; -1 for none. */
  active?: number;
  /** Names the active row, where its index can change under it. */
  activeKey?: string;
  onActiveChange?: (index: number) => void;
  /** How many rows have been added at the start, so that the rest can be held still. */
  shift?: number;
  /** An end that stays in view as rows are added, once it has been scrolled to. */
  follow?: 'start' | 'end';
  /** Tells which rows are drawn; `end` is exclusive. */
  onRange?: (start: number, end: number) => void;
}

interface VirtualListProps extends ListBehaviour {
  role: 'grid' | 'listbox' | 'tree';
  label: string;
  className?: string;
  style?: CSSProperties;
  rowHeight: number;
  /** One row high, and kept in view. */
  header?: ReactNode;
  renderRow: (index: number, props: RowProps) => ReactNode;
  onKeyDown?: (event: KeyboardEvent) => void;
}

/** Draws only the rows in view, of any number of rows of one height. */
export function VirtualList(props: VirtualListProps): ReactNode {
  const { count, rowHeight, active = -1, shift = 0, follow, onActiveChange } = props;
  const id = useId();
  const scroller = useRef<HTMLDivElement>(null);
  const view = Math.max(0, useSize(scroller).height - (props.header ? rowHeight : 0));
  const height = Math.min(count * rowHeight, MAX_HEIGHT);
  const furthest = Math.max(0, count * rowHeight - view);
  const scale = height > view ? furthest / (height - view) : 1;

  // `top` is the truth, in the pixels of the whole list; the scroll bar follows it.
  const [place, setPlace] = useState({ top: 0, shift, furthest, revealed: '' });
  let top = place.top;
  if (follow === 'end' && top >= place.furthest - 1) top = furthest;
  else if (follow !== 'start' || top > 0) top += (shift - place.shift) * rowHeight;
  const revealed = active < 0 || view === 0 ? '' : (props.activeKey ?? String(active - shift));
  if (revealed !== place.revealed && revealed !== '') {
    const rowTop = active * rowHeight;
    const isFar = rowTop < top - rowHeight * 2 || rowTop > top + view + rowHeight * 2;
    top = isFar ? rowTop - view / 2 : clamp(top, rowTop + rowHeight - view, rowTop);
  }
  top = clamp(top, 0, furthest);
  if (top !== place.top || shift !== place.shift || furthest !== place.furthest || revealed !== place.revealed) {
    setPlace({ top, shift, furthest, revealed });
  }
  const scrollTo = (next: number): void => setPlace((current) => ({ ...current, top: next }));

  const scrollTop = top / scale;
  const applied = useRef(0);
  useLayoutEffect(() => {
    const element = scroller.current;
    if (!element || Math.abs(applied.current - scrollTop) < 0.01) return;
    element.scrollTop = scrollTop;
    applied.current = element.scrollTop;
  }, [scrollTop]);

  // Left to itself, one notch of the wheel would leap over rows of a scaled list.
  const isScaled = count * rowHeight > MAX_HEIGHT;
  useEffect(() => {
    const element = scroller.current;
    if (!element || !isScaled) return undefined;
    const onWheel = (event: WheelEvent): void => {
      event.preventDefault();
      element.scrollLeft += event.deltaX;
      setPlace((current) => ({ ...current, top: current.top + event.deltaY }));
    };
    element.addEventListener('wheel', onWheel, { passive: false });
    return () => element.removeEventListener('wheel', onWheel);
  }, [isScaled]);

  const start = Math.max(0, Math.floor(top / rowHeight) - OVERSCAN);
  const end = Math.min(count, Math.ceil((top + view) / rowHeight) + OVERSCAN);
  const reportRange = useEffectEvent(() => props.onRange?.(start, end));
  useEffect(() => {
    if (view > 0) reportRange();
  }, [start, end, count, shift, view]);

  const onKeyDown = (event: KeyboardEvent): void => {
    props.onKeyDown?.(event);
    const page = Math.max(1, Math.floor(view / rowHeight) - 1);
    const step = { ArrowDown: 1, ArrowUp: -1, PageDown: page, PageUp: -page, Home: -Infinity, End: Infinity }[
      event.key
    ];
    if (step === undefined || !onActiveChange || count === 0) return;
    event.preventDefault();
    const from = active < 0 ? Math.ceil(top / rowHeight) - Math.sign(step) : active;
    onActiveChange(clamp(from + step, 0, count - 1));
  };

  return (
    <div
      ref={scroller}
      id={id}
      className={`virtual ${props.className ?? ''}`}
      style={props.style}
      role={props.role}
      aria-label={props.label}
      aria-rowcount={props.role === 'grid' ? count + 1 : undefined}
      aria-activedescendant={active >= start && active < end ? `${id}-${active}` : undefined}
      tabIndex={0}
      onKeyDown={onKeyDown}
      onScroll={({ currentTarget }) => {
        if (currentTarget.scrollTop === applied.current) return;
        applied.current = currentTarget.scrollTop;
        scrollTo(currentTarget.scrollTop * scale);
      }}
    >
      {props.header}
      <div className="virtual-rows" role={props.role === 'grid' ? 'rowgroup' : 'none'} style={{ height }}>
        {Array.from({ length: Math.max(0, end - start) }, (_, offset) => {
          const index = start + offset;
          const style = { top: Math.round(index * rowHeight - top + scrollTop), height: rowHeight };
          return props.renderRow(index, { id: `${id}-${index}`, style, 'data-active': index === active });
        })}
      </div>
    </div>
  );
}
