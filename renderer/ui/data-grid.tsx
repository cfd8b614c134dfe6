import './data-grid.css';
import { ArrowDown, ArrowUp } from 'lucide-react';
import type { ReactNode } from 'react';
import { ColumnHeads, useColumnLayout } from './column-heads.tsx';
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
  const heads = columns.map(({ title, width, className, sort }) => ({
    title,
    width,
    className: className?.includes('end') ? 'end' : undefined,
    order: sort?.order,
    content: sort && (
      <button type="button" onClick={sort.toggle}>
        {title}
        {sort.order && (sort.order === 'ascending' ? <ArrowUp size={12} /> : <ArrowDown size={12} />)}
      </button>
    ),
  }));
  const layout = useColumnLayout(list.label, heads);
  return (
    <VirtualList
      {...list}
      role="grid"
      className="message-table data-grid"
      style={layout}
      rowHeight={28}
      header={<ColumnHeads table={list.label} heads={heads} />}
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
