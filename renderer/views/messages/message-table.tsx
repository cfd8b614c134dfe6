import { memo } from 'react';
import type { ReactNode } from 'react';
import type { MessageRow } from '../../../shared/model/message.ts';
import { useTimeZone } from '../../state/settings.ts';
import { useTopic } from '../../state/topic.ts';
import { useVocabulary } from '../../state/vocabulary.ts';
import { ColumnHeads, useColumnLayout } from '../../ui/column-heads.tsx';
import type { ColumnHead } from '../../ui/column-heads.tsx';
import { Badge } from '../../ui/facts.tsx';
import { counted } from '../../ui/format.ts';
import { capitalised } from '../../../shared/model/vocabulary.ts';
import { ShownKey, StandIn, StoredBytes, VisibleText } from '../../ui/stored.tsx';
import { formatTime } from '../../ui/time.ts';
import { VirtualList } from '../../ui/virtual-list.tsx';
import type { ListBehaviour, RowProps } from '../../ui/virtual-list.tsx';
import type { ListEntry, ListGap } from './list-entry.ts';
import { useContentWidths } from './use-content-widths.ts';

/** More than a row can show on any screen. */
const PREVIEW = 320;

interface Columns {
  /** Expressions whose results fill each row's `cells`. */
  columns?: string[];
  showTopic?: boolean;
  hideKey?: boolean;
}

interface MessageTableProps extends ListBehaviour, Columns {
  label: string;
  partNoun: string;
  /** Undefined while the row is on its way. */
  entryAt: (index: number) => ListEntry | undefined;
  /** Called on a click or Enter, where that does more than select the row. */
  onOpen?: (index: number) => void;
  onOpenGap?: (gap: ListGap) => void;
}

function Cell({ className = '', children }: { className?: string; children: ReactNode }): ReactNode {
  return (
    <div role="gridcell" className={className}>
      {children}
    </div>
  );
}

export function Value({ row }: { row: MessageRow }): ReactNode {
  if (row.unreadable !== undefined) return <StandIn>unreadable: {row.unreadable}</StandIn>;
  if (row.decodedValue !== undefined) return <VisibleText text={row.decodedValue} limit={PREVIEW} />;
  return <StoredBytes bytes={row.value} limit={PREVIEW} />;
}

const Cells = memo(function Cells({
  row,
  zone,
  columns,
  showTopic,
  hideKey,
}: Columns & { row: MessageRow; zone: string }): ReactNode {
  return (
    <>
      <Cell className="figure">{formatTime(row.publishedAt, zone)}</Cell>
      {showTopic && <Cell>{row.topic.slice(row.topic.lastIndexOf('/') + 1)}</Cell>}
      <Cell className="mono">
        <strong>{row.part}</strong>
        <span className="muted">{row.position.slice(row.part.length)}</span>
      </Cell>
      {!hideKey && (
        <Cell className="mono">
          <ShownKey of={row} limit={80} />
        </Cell>
      )}
      {columns?.map((column, index) => {
        const cell = row.cells?.[index] ?? null;
        return (
          <Cell key={column} className="mono">
            {cell === null ? <StandIn>absent</StandIn> : <StoredBytes bytes={{ text: cell }} limit={80} />}
          </Cell>
        );
      })}
      <Cell className="mono value">
        {row.state !== 'plain' && <Badge tone={row.state === 'committed' ? 'neutral' : 'warning'}>{row.state}</Badge>}
        {row.decodeError !== undefined && <Badge tone="danger">undecodable</Badge>}
        {row.filterError !== undefined && <Badge tone="warning">filter error</Badge>}
        <Value row={row} />
      </Cell>
    </>
  );
});

/** The one list of messages, for browsing, a key's history and search results. */
export function MessageTable(props: MessageTableProps): ReactNode {
  const words = useVocabulary();
  const { partNoun, entryAt, onOpen, onOpenGap, columns, showTopic, hideKey, ...list } = props;
  const { active = -1, shift = 0 } = list;
  const zone = useTimeZone();
  const { onePart, keyNoun = 'Key' } = useTopic((state) => state.description) ?? {};
  const namesPart = onePart || words.position.includes(partNoun);
  const position = namesPart ? words.position : `${partNoun}/${words.position}`;
  const { widths, onRange } = useContentWidths(entryAt, list.onRange);
  const fitted = (column: number, least: number): string => `${Math.max(least, widths[column] ?? 0)}px`;
  const heads: ColumnHead[] = [
    { title: `Published (${zone})`, width: '172px' },
    ...(showTopic ? [{ title: capitalised(words.topic), width: '120px' }] : []),
    { title: capitalised(position), width: fitted(0, 122) },
    ...(hideKey ? [] : [{ title: keyNoun, width: keyNoun === 'Key' ? 'minmax(110px, 13%)' : 'minmax(150px, 22%)' }]),
    ...(columns ?? []).map((title, index) => ({ title, width: fitted(index + 1, 110) })),
    { title: 'Value', width: 'minmax(160px, 1fr)' },
  ];
  const layout = useColumnLayout(list.label, heads);

  const renderRow = (index: number, row: RowProps): ReactNode => {
    const entry = entryAt(index);
    const isMessage = entry !== undefined && 'position' in entry;
    const gap = isMessage ? undefined : entry;
    return (
      <div
        key={index - shift}
        {...row}
        role="row"
        aria-rowindex={index + 2}
        aria-selected={index === active}
        onClick={() => (gap ? onOpenGap?.(gap) : (onOpen ?? list.onActiveChange)?.(index))}
      >
        {isMessage && <Cells row={entry} zone={zone} columns={columns} showTopic={showTopic} hideKey={hideKey} />}
        {gap && (
          <Cell className="gap">
            {counted(gap.skipped, 'messages')} came too fast to show. <span className="open">Load them</span>
          </Cell>
        )}
        {!entry && <Cell className="pending">{null}</Cell>}
      </div>
    );
  };
  return (
    <VirtualList
      {...list}
      role="grid"
      className="message-table"
      style={layout}
      onRange={onRange}
      rowHeight={28}
      header={<ColumnHeads table={list.label} heads={heads} />}
      renderRow={renderRow}
      onKeyDown={({ key }) => {
        if (key === 'Enter' && active >= 0) onOpen?.(active);
      }}
    />
  );
}
