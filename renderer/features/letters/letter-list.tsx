import { useCallback, useState } from 'react';
import type { ReactNode } from 'react';
import type { LetterChoice, LetterRow } from '../../../shared/model/dead-letter.ts';
import { engine } from '../../state/engine.ts';
import { useStateFor } from '../../state/input.ts';
import { useTimeZone } from '../../state/settings.ts';
import { useFetchedRows } from '../../state/use-fetched-rows.ts';
import { Badge } from '../../ui/facts.tsx';
import { FailureNotice } from '../../ui/states.tsx';
import { StandIn, StoredBytes, VisibleText } from '../../ui/stored.tsx';
import { formatSecond } from '../../ui/time.ts';
import { Value } from '../../views/messages/message-table.tsx';
import { briefReason } from './brief-reason.ts';
import { useKeptEdits } from './kept-edits.ts';
import { LetterDetail } from './letter-detail.tsx';
import { Grid, StatusBadge } from './parts.tsx';
import type { LetterColumn } from './parts.tsx';

interface ListProps {
  connection: string;
  setId: string;
  choice: LetterChoice;
  count: number;
  /** Changes whenever its letters or their statuses may have. */
  revision: string;
  hasReasons: boolean;
  subscriptions: string[];
  ticked: ReadonlySet<string>;
  onTick: (position: string) => void;
}

interface OpenLetter {
  index: number;
  row?: LetterRow | undefined;
}

const NONE_OPEN: OpenLetter = { index: -1 };

/** Give it a new key with each new choice. */
export function LetterList(props: ListProps): ReactNode {
  const { connection, setId, count, revision, hasReasons, subscriptions, ticked, onTick } = props;
  const zone = useTimeZone();
  const [choice] = useState(props.choice);
  const fetchRows = useCallback(
    (start: number, wanted: number, signal: AbortSignal) =>
      engine.call('letters.rows', { setId, choice, start, count: wanted }, signal),
    [setId, choice],
  );
  const { rowAt, show, failure, retry } = useFetchedRows(fetchRows, count, revision);
  const { edits, failure: editsFailure } = useKeptEdits(setId);
  const [open, setOpen] = useStateFor<OpenLetter>({ connection, revision }, NONE_OPEN);
  const row = open.row ?? rowAt(open.index);
  const select = (index: number): void => setOpen({ index, row: rowAt(index) });

  const reason: LetterColumn<LetterRow> = {
    title: 'Reason',
    width: 'minmax(120px, 1fr)',
    cell: (letter) => <VisibleText text={briefReason(letter.reason ?? '')} limit={200} />,
  };
  const columns: LetterColumn<LetterRow>[] = [
    {
      title: '',
      width: '14px',
      className: 'tick',
      cell: ({ position }) => (
        <input
          type="checkbox"
          tabIndex={-1}
          aria-label={`Select ${position}`}
          checked={ticked.has(position)}
          onClick={(event) => event.stopPropagation()}
          onChange={() => onTick(position)}
        />
      ),
    },
    {
      title: `Failed (${zone})`,
      width: '136px',
      className: 'figure',
      cell: (one) => formatSecond(one.publishedAt, zone),
    },
    { title: 'Status', width: '92px', cell: ({ status }) => <StatusBadge status={status} /> },
    {
      title: 'Key',
      width: 'minmax(80px, 14%)',
      className: 'mono',
      cell: ({ key, decodedKey, body, original }) =>
        body === 'pointer' && original !== 'found' ? (
          <StandIn>no original</StandIn>
        ) : (
          <StoredBytes bytes={decodedKey === undefined ? key : { text: decodedKey }} limit={80} />
        ),
    },
    ...(hasReasons ? [reason] : []),
    {
      title: 'Value',
      width: 'minmax(120px, 1fr)',
      className: 'mono',
      cell: (letter) => (
        <>
          {edits?.has(letter.position) && (
            <span className="edit-mark">
              <Badge tone="info">edit kept</Badge>
            </span>
          )}
          <Value row={letter} />
        </>
      ),
    },
  ];
  return (
    <>
      <div className="pane">
        {failure && <FailureNotice failure={failure} onRetry={retry} />}
        {editsFailure && <FailureNotice failure={editsFailure} />}
        <Grid
          label="Letters"
          columns={columns}
          rowHeight={28}
          count={count}
          rowAt={rowAt}
          active={open.index}
          onActiveChange={select}
          onClick={select}
          onKey={(key, { position }) => key === ' ' && onTick(position)}
          onRange={show}
        />
      </div>
      {row && (
        <LetterDetail
          {...{ connection, setId, row, subscriptions }}
          keptEdit={edits?.get(row.position)}
          onClose={() => setOpen(NONE_OPEN)}
        />
      )}
    </>
  );
}
