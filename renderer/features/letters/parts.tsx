import type { ReactNode } from 'react';
import type { LetterStatus } from '../../../shared/model/dead-letter.ts';
import { ColumnHeads, useColumnLayout } from '../../ui/column-heads.tsx';
import { Badge } from '../../ui/facts.tsx';
import type { Tone } from '../../ui/facts.tsx';
import { Unseen } from '../../ui/heading.tsx';
import { VirtualList } from '../../ui/virtual-list.tsx';
import type { ListBehaviour } from '../../ui/virtual-list.tsx';

const STATUS_TONES: Record<LetterStatus, Tone> = {
  waiting: 'neutral',
  rehearsed: 'neutral',
  replayed: 'good',
  'came-back': 'danger',
  failed: 'danger',
  unconfirmed: 'warning',
  unknown: 'warning',
  discarded: 'neutral',
};

export function StatusBadge({ status }: { status: LetterStatus }): ReactNode {
  return <Badge tone={STATUS_TONES[status]}>{status.replace('-', ' ')}</Badge>;
}

export function shortName(topic: string): string {
  return topic.slice(topic.lastIndexOf('/') + 1);
}

export interface LetterColumn<Row> {
  title: string;
  width: string;
  className?: string;
  cell: (row: Row) => ReactNode;
}

interface GridProps<Row> extends ListBehaviour {
  label: string;
  columns: LetterColumn<Row>[];
  rowHeight: number;
  /** Undefined while the row is on its way. */
  rowAt: (index: number) => Row | undefined;
  onClick: (index: number) => void;
  onKey: (key: string, row: Row) => void;
}

export function Grid<Row>({ columns, rowAt, onClick, onKey, ...list }: GridProps<Row>): ReactNode {
  const { active = -1 } = list;
  const heads = columns.map(({ title, width, className }) => ({
    title,
    width,
    className: className?.includes('number') ? 'number' : undefined,
    content: title || <Unseen>Selected</Unseen>,
  }));
  const layout = useColumnLayout(list.label, heads);
  return (
    <VirtualList
      {...list}
      role="grid"
      className="message-table letter-grid"
      style={layout}
      header={<ColumnHeads table={list.label} heads={heads} />}
      onKeyDown={(event) => {
        const row = rowAt(active);
        if (event.key === ' ') event.preventDefault();
        if (row) onKey(event.key, row);
      }}
      renderRow={(index, props) => {
        const row = rowAt(index);
        const selection = { 'aria-rowindex': index + 2, 'aria-selected': index === active };
        return (
          <div key={index} {...props} {...selection} role="row" onClick={() => onClick(index)}>
            {!row && <div role="gridcell" className="pending" />}
            {row &&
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
