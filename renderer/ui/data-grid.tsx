import './data-grid.css';
import { ArrowDown, ArrowUp } from 'lucide-react';
import type { CSSProperties, ReactNode } from 'react';
import { VirtualList } from './virtual-list.tsx';
import type { ListBehaviour } from './virtual-list.tsx';

export interface Column<Row> {
  title: string;
  /** A CSS grid track. */
  width: string;
  className?: string;
  cell: (row: Row) => ReactNode;
  /** Makes the heading a button. `order` is given on the column that the rows are sorted by. */
  sort?: { order: 'ascending' | 'descending' | undefined; toggle: () => void };
}

interface DataGridProps<Row> extends ListBehaviour {
  label: string;
  columns: Column<Row>[];
  /** Undefined while the row is on its way. */
  rowAt: (index: number) => Row | undefined;
  /** Called on a click or Enter, where that does more than select the row. */
  onOpen?: (index: number) => void;
}

/** A virtual table with the look of the list of messages. */
export function DataGrid<Row>({ columns, rowAt, onOpen, ...list }: DataGridProps<Row>): ReactNode {
  const { active = -1 } = list;
  const header = (
    <div role="row" className="heads" aria-rowindex={1}>
      {columns.map(({ title, className, sort }) => (
        <div
          key={title}
          role="columnheader"
          aria-sort={sort?.order}
          className={className?.includes('end') ? 'end' : ''}
        >
          {sort ? (
            <button type="button" onClick={sort.toggle}>
              {title}
              {sort.order && (sort.order === 'ascending' ? <ArrowUp size={12} /> : <ArrowDown size={12} />)}
            </button>
          ) : (
            title
          )}
        </div>
      ))}
    </div>
  );
  return (
    <VirtualList
      {...list}
      role="grid"
      className="message-table data-grid"
      style={{ '--columns': columns.map(({ width }) => width).join(' '), '--least': '560px' } as CSSProperties}
      rowHeight={28}
      header={header}
      onKeyDown={({ key, target, currentTarget }) => {
        if (key === 'Enter' && target === currentTarget && active >= 0) onOpen?.(active);
      }}
      renderRow={(index, props) => {
        const row = rowAt(index);
        return (
          <div
            key={index}
            {...props}
            role="row"
            aria-rowindex={index + 2}
            aria-selected={index === active}
            onClick={() => (onOpen ?? list.onActiveChange)?.(index)}
          >
            {row === undefined && <div role="gridcell" className="pending" />}
            {row !== undefined &&
              columns.map(({ title, className, cell }) => (
                <div key={title} role="gridcell" className={className}>
                  {cell(row)}
                </div>
              ))}
          </div>
        );
      }}
    />
  );
}
