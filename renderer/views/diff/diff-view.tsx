import './diff.css';
import type { ReactNode } from 'react';
import { Unseen } from '../../ui/heading.tsx';
import { VisibleText } from '../../ui/stored.tsx';
import { VirtualList } from '../../ui/virtual-list.tsx';
import type { DiffLine } from './diff.ts';

const SIGNS = { same: ' ', added: '+', removed: '−' };

export function DiffView({ label, lines }: { label: string; lines: DiffLine[] }): ReactNode {
  return (
    <VirtualList
      role="grid"
      label={label}
      className="definition mono"
      count={lines.length}
      rowHeight={20}
      active={lines.findIndex(({ change }) => change !== 'same')}
      renderRow={(index, { id, style }) => {
        const { change = 'same', text = '' } = lines[index] ?? {};
        return (
          <div key={index} id={id} style={style} role="row" className={change}>
            <span role="rowheader">
              <span aria-hidden>{SIGNS[change]}</span>
              <Unseen>{change}</Unseen>
            </span>
            <span role="gridcell">
              <VisibleText text={text} limit={2000} multiline />
            </span>
          </div>
        );
      }}
    />
  );
}
