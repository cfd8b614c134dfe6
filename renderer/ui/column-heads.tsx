import { useRef, useState } from 'react';
import type { CSSProperties, KeyboardEvent, ReactNode } from 'react';
import { create } from 'zustand';
import { clamp } from './format.ts';

const NARROWEST = 40;
const WIDEST = 2000;
const KEY_STEP = 16;

export interface ColumnHead {
  title: string;
  /** A CSS grid track. Its first length, in pixels, is the least that it takes. */
  width: string;
  className?: string | undefined;
  order?: 'ascending' | 'descending' | undefined;
  /** Shown in place of the title. */
  content?: ReactNode;
}

/** The widths that the operator chose, by table and column. They last as long as the page. */
const useChosenWidths = create<Record<string, number | undefined>>(() => ({}));

function keyOf(table: string, title: string): string {
  return JSON.stringify([table, title]);
}

/** The style that lays out a table's columns. It scrolls sideways once they do not fit. */
export function useColumnLayout(table: string, heads: ColumnHead[]): CSSProperties {
  const chosen = useChosenWidths();
  const tracks = heads.map(({ title, width }) => {
    const pixels = chosen[keyOf(table, title)];
    return pixels === undefined ? width : `${pixels}px`;
  });
  const least = tracks.reduce((sum, track) => sum + Number(/([\d.]+)px/.exec(track)?.[1] ?? 0), 0);
  return {
    '--columns': tracks.join(' '),
    '--least': `calc(${least}px + ${heads.length - 1} * var(--column-gap) + 2 * var(--gutter))`,
  } as CSSProperties;
}

function widthOf(handle: HTMLElement): number {
  return handle.parentElement?.offsetWidth ?? NARROWEST;
}

/** Of the rows that are drawn. A range is measured, since an element is never narrower than its column. */
function widestContent(handle: HTMLElement, column: number): number {
  const cells = handle.closest('[role=grid]')?.querySelectorAll(`[role=rowgroup] > * > :nth-child(${column + 1})`);
  const range = document.createRange();
  const widths = [handle.previousElementSibling, ...(cells ?? [])].map((cell) => {
    if (cell) range.selectNodeContents(cell);
    return range.getBoundingClientRect().width;
  });
  return Math.ceil(Math.max(...widths)) + 1;
}

function Resizer({ table, title, column }: { table: string; title: string; column: number }): ReactNode {
  const key = keyOf(table, title);
  const chosen = useChosenWidths((widths) => widths[key]);
  const [measured, setMeasured] = useState(NARROWEST);
  const drag = useRef<{ x: number; width: number }>(null);
  const resize = (width: number | undefined): void =>
    useChosenWidths.setState({ [key]: width === undefined ? width : clamp(Math.round(width), NARROWEST, WIDEST) });
  const onKeyDown = (event: KeyboardEvent<HTMLElement>): void => {
    const { key: pressed, currentTarget: handle } = event;
    if (event.altKey || event.ctrlKey || event.metaKey) return;
    if (pressed === 'ArrowLeft') resize(widthOf(handle) - KEY_STEP);
    else if (pressed === 'ArrowRight') resize(widthOf(handle) + KEY_STEP);
    else if (pressed === 'Enter') resize(widestContent(handle, column));
    else if (pressed === 'Delete' || pressed === 'Backspace') resize(undefined);
    else return;
    event.preventDefault();
    event.stopPropagation();
  };
  return (
    <div
      role="separator"
      className="resizer"
      tabIndex={0}
      aria-label={`Width of ${title}`}
      aria-orientation="vertical"
      aria-valuemin={NARROWEST}
      aria-valuemax={WIDEST}
      aria-valuenow={chosen ?? measured}
      title="Drag, or press ← and →. Double-click or Enter fits the column, and Delete resets it."
      onFocus={({ currentTarget }) => setMeasured(widthOf(currentTarget))}
      onKeyDown={onKeyDown}
      onDoubleClick={({ currentTarget }) => resize(widestContent(currentTarget, column))}
      onPointerDown={({ currentTarget, pointerId, clientX, button }) => {
        if (button !== 0) return;
        currentTarget.setPointerCapture(pointerId);
        drag.current = { x: clientX, width: widthOf(currentTarget) };
      }}
      onPointerMove={({ clientX }) => drag.current && resize(drag.current.width + clientX - drag.current.x)}
      onLostPointerCapture={() => (drag.current = null)}
    />
  );
}

/** A table's row of headings. Each column that has a title can be resized. */
export function ColumnHeads({ table, heads }: { table: string; heads: ColumnHead[] }): ReactNode {
  return (
    <div role="row" className="heads" aria-rowindex={1}>
      {heads.map(({ title, className, order, content = title }, column) => (
        <div key={column} role="columnheader" className={className} aria-label={title || undefined} aria-sort={order}>
          <div className="ellipsis">{content}</div>
          {title && <Resizer table={table} title={title} column={column} />}
        </div>
      ))}
    </div>
  );
}
