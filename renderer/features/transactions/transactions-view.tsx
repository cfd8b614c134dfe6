import '../../ui/data-grid.css';
import './transactions.css';
import type { ReactNode } from 'react';
import { waitBeforeAbort } from '../../../shared/model/transactions.ts';
import type { TransactionsReport } from '../../../shared/model/transactions.ts';
import { useChangesMade } from '../../state/jobs.ts';
import { navigate, openTab } from '../../state/navigation.ts';
import { keepCurrent, useStream } from '../../state/use-stream.ts';
import { useVocabulary } from '../../state/vocabulary.ts';
import { Link } from '../../ui/button.tsx';
import { showDialog } from '../../ui/dialog.tsx';
import { Section } from '../../ui/facts.tsx';
import { counted, formatCount, formatDuration } from '../../ui/format.ts';
import { capitalised } from '../../../shared/model/vocabulary.ts';
import { Unseen } from '../../ui/heading.tsx';
import { Age, Unknown } from '../../ui/sampled.tsx';
import { Failed, Loading, Notice, Unsupported } from '../../ui/states.tsx';
import { VisibleText } from '../../ui/stored.tsx';
import { PlanDialog } from '../../views/changes/plan-dialog.tsx';
import type { TopicProps } from '../../views/props.ts';

type Open = TransactionsReport['open'][number];
type TransactionsViewProps = Pick<TopicProps, 'connection'> & Partial<TopicProps>;

function Table({ label, heads, rows }: { label: string; heads: string[]; rows: ReactNode[][] }): ReactNode {
  return (
    <table className="plain-table figure" aria-label={label}>
      <thead>
        <tr>
          {heads.map((title) => (
            <th key={title}>{title || <Unseen>Actions</Unseen>}</th>
          ))}
        </tr>
      </thead>
      <tbody>
        {rows.map((cells, row) => (
          <tr key={row}>
            {cells.map((cell, column) => (
              <td key={column}>{cell}</td>
            ))}
          </tr>
        ))}
      </tbody>
    </table>
  );
}

function openRow({ connection, topic: description }: TransactionsViewProps, one: Open, now: number): ReactNode[] {
  const {
    id,
    topic,
    topics,
    part,
    heldBack,
    unit,
    startPosition,
    openedAt,
    timeoutMs,
    seenSince,
    holder,
    stalled = [],
    notVisible,
  } = one;
  const waitMs = waitBeforeAbort([one], now);
  const shortNames = (names: string[]): string => names.map((name) => name.slice(name.lastIndexOf('/') + 1)).join(', ');
  const abort = (transaction: string): void =>
    showDialog(
      <PlanDialog
        title={`Abort the transaction ${transaction}`}
        verb="Abort"
        operation="transactions.abort"
        input={{ connection, topic, id: transaction }}
      />,
    );
  return [
    <>
      {id === null ? <span className="muted">not revealed</span> : <span className="mono">{id}</span>}
      {notVisible && (
        <div className="muted small" title={notVisible.reason}>
          not visible
          {waitMs > 0 && waitMs < Infinity && `, can be aborted in ${formatDuration(Math.ceil(waitMs / 1000))}`}
        </div>
      )}
      {holder !== undefined && (
        <div className="muted small transaction-holder">
          <VisibleText text={holder} limit={400} />
        </div>
      )}
    </>,
    description ? (
      <span title={topics.join('\n')}>{shortNames(topics) || 'elsewhere'}</span>
    ) : (
      <Link title={topic} onClick={() => navigate({ connection, topic, tab: 'transactions' })}>
        {shortNames([topic])}
      </Link>
    ),
    ...(description?.onePart ? [] : [part]),
    <>
      {heldBack === null ? <Unknown /> : <span className="warning-text">{counted(heldBack, unit)}</span>}
      {stalled.length > 0 && (
        <div className="muted small transaction-holder">
          <VisibleText text={`stalls ${stalled.join(', ')}`} limit={400} />
        </div>
      )}
    </>,
    startPosition === null ? 'the start' : <span className="mono">{startPosition}</span>,
    openedAt === null ? (
      <span title="Since Weir first saw it">
        at least <Age since={seenSince} />
      </span>
    ) : (
      <Age since={openedAt} />
    ),
    timeoutMs === null ? <Unknown /> : formatDuration(timeoutMs / 1000),
    <span key="actions" className="row end transaction-actions">
      {description?.absent.uncommitted === null && (
        <Link onClick={() => openTab('messages', { uncommitted: 'yes', part })}>Messages</Link>
      )}
      {id !== null && waitMs === 0 && (description?.absent.transactionAbort ?? null) === null && (
        <Link onClick={() => abort(id)}>Abort…</Link>
      )}
    </span>,
  ];
}

function Transactions(props: TransactionsViewProps): ReactNode {
  const words = useVocabulary();
  const { connection, topic } = props;
  const changes = useChangesMade((state) => state.revision);
  const { value, failure, retry } = useStream(
    'transactions.watch',
    { connection, topic: topic?.name },
    keepCurrent<TransactionsReport>,
    changes,
  );
  const { current: report, stale } = value ?? {};
  const trouble = failure ?? (report ? undefined : stale);
  if (trouble) return <Failed title="Weir cannot list the transactions" failure={trouble} onRetry={retry} />;
  if (!report) return <Loading what="Asking for open transactions" />;
  if (report.off !== null) return <Unsupported title="This broker runs no transactions" reason={report.off} />;
  const { open, counts, coordinators, incomplete, sampledAt } = report;
  const noun = capitalised(topic?.partNoun ?? words.anyPart);
  const limits = [...report.hidden, topic?.absent.transactionAbort, topic?.absent.uncommitted].filter(Boolean);
  return (
    <div className="sheet">
      {stale && (
        <Notice tone="warning">
          <strong>Stale.</strong> {stale.message}
        </Notice>
      )}
      {incomplete[0] !== undefined && (
        <Notice tone="warning">
          <strong>Incomplete.</strong> {incomplete[0]}
          {incomplete.length > 1 && ` (and ${incomplete.length - 1} more)`}
        </Notice>
      )}
      <Section
        level={2}
        title="Open transactions"
        aside={
          <span className="muted small">
            Sampled <Age since={sampledAt} /> ago
          </span>
        }
      >
        {open.length === 0 ? (
          <p className="muted">
            {incomplete.length > 0
              ? 'Weir cannot tell whether one is open.'
              : 'None is open, so no reader is held back.'}
          </p>
        ) : (
          <Table
            label="Open transactions"
            heads={[
              'Id',
              topic ? 'Writes to' : capitalised(words.topic),
              ...(topic?.onePart ? [] : [noun]),
              'Holds back',
              'From',
              'Age',
              'Timeout',
              '',
            ]}
            rows={open.map((one) => openRow(props, one, sampledAt))}
          />
        )}
      </Section>
      {limits.length > 0 && <Notice tone="info">{limits.join(' ')}</Notice>}
      {counts.length > 0 && (
        <Section level={2} title={`The broker's counts, since it loaded each ${noun.toLowerCase()}`}>
          <Table
            label="Counts"
            heads={[noun, 'Open', 'Committed', 'Aborted']}
            rows={counts.map((own) => [own.part, ...[own.open, own.committed, own.aborted].map(formatCount)])}
          />
        </Section>
      )}
      {coordinators.length > 0 && (
        <Section level={2} title="Coordinators">
          <Table
            label="Coordinators"
            heads={['Id', 'Open', 'State', 'Broker']}
            rows={coordinators.map((own) => [
              own.id,
              own.open ?? <Unknown key="open" />,
              own.state,
              own.broker ?? <Unknown key="broker" />,
            ])}
          />
        </Section>
      )}
    </div>
  );
}

export function TransactionsTab(props: TopicProps): ReactNode {
  const words = useVocabulary();
  const reason = props.topic.absent.transactions;
  return reason === null ? (
    <Transactions {...props} />
  ) : (
    <Unsupported title={`This ${words.topic} has no transactions`} reason={reason} />
  );
}

export function TransactionsPage({ connection }: { connection: string }): ReactNode {
  return (
    <>
      <header className="row page-head">
        <h1>Transactions</h1>
      </header>
      <div className="split ruled">
        <Transactions connection={connection} />
      </div>
    </>
  );
}
