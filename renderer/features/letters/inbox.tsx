import { MailCheck, RefreshCw, Search } from 'lucide-react';
import { useEffect, useState } from 'react';
import type { ReactNode } from 'react';
import { describeSource } from '../../../shared/model/dead-letter.ts';
import type { QueueSummary } from '../../../shared/model/dead-letter.ts';
import type { Failure } from '../../../shared/model/errors.ts';
import { useActions } from '../../state/actions.ts';
import { useCatalog } from '../../state/catalog.ts';
import { engine } from '../../state/engine.ts';
import { useStateFor } from '../../state/input.ts';
import { navigate } from '../../state/navigation.ts';
import { startTask, useAttempt } from '../../state/tasks.ts';
import { useVocabulary } from '../../state/vocabulary.ts';
import { Button, IconButton, Link } from '../../ui/button.tsx';
import { CoverageHoles } from '../../ui/coverage.tsx';
import { showDialog } from '../../ui/dialog.tsx';
import { Badge } from '../../ui/facts.tsx';
import { counted, formatCount, formatDuration } from '../../ui/format.ts';
import { useNow } from '../../ui/hooks.ts';
import { Select, TextInput } from '../../ui/inputs.tsx';
import { matchesWords } from '../../ui/match.ts';
import { Empty, Failed, Loading, Notice, Spinner } from '../../ui/states.tsx';
import { MarkDialog } from './mark-dialog.tsx';
import { Grid, shortName } from './parts.tsx';
import type { LetterColumn } from './parts.tsx';
import { CaptureDialog } from './queue-dialogs.tsx';

interface FoundQueues {
  attempt: number;
  queues: QueueSummary[];
  incomplete: string[];
  uncaptured?: string;
  endedAt?: number;
  failure?: Failure;
}

function Source({ queue }: { queue: QueueSummary }): ReactNode {
  const { source, sourceGuess, otherSources } = queue;
  if (source === null) return 'unknown';
  return (
    <span className="row" title={describeSource(queue)!}>
      <span className="ellipsis">{shortName(source)}</span>
      {otherSources > 0 && <span className="muted">+{formatCount(otherSources)}</span>}
      {sourceGuess && <Badge tone="warning">guessed</Badge>}
    </span>
  );
}

function Retention({ queue: { failure, protection } }: { queue: QueueSummary }): ReactNode {
  if (failure) return <Badge tone="danger">unreadable</Badge>;
  if (!protection || protection.isUnsure) return <span className="muted">unknown</span>;
  return protection.risk === null ? <span className="muted">kept</span> : <Badge tone="warning">at risk</Badge>;
}

function columnsAt(now: number): LetterColumn<QueueSummary>[] {
  const number = (value: number | null, { coverage }: QueueSummary): string =>
    value === null ? 'unknown' : `${coverage?.holes.length ? '≥ ' : ''}${formatCount(value)}`;
  const age = (time: string | null): string =>
    time === null ? '–' : `${formatDuration(Math.max(0, now - Date.parse(time)) / 1000)} ago`;
  const className = 'figure number';
  return [
    {
      title: 'Queue',
      width: 'minmax(160px, 2fr)',
      cell: ({ name, role }) => (
        <span title={name}>
          <strong>{shortName(name)}</strong> {role === 'retry' && <Badge>retry</Badge>}
          <span className="muted small"> {name.replace(/^.*:\/\/|\/?[^/]*$/g, '')}</span>
        </span>
      ),
    },
    {
      title: 'Source',
      width: 'minmax(150px, 1.5fr)',
      cell: (queue) => <Source queue={queue} />,
    },
    { title: 'Written by', width: '140px', className: 'muted', cell: ({ convention }) => convention ?? 'unknown' },
    { title: 'Letters', width: '70px', className, cell: (queue) => number(queue.count, queue) },
    {
      title: 'Not replayed',
      width: '90px',
      className,
      cell: (queue) =>
        queue.notReplayed ? <strong>{number(queue.notReplayed, queue)}</strong> : number(queue.notReplayed, queue),
    },
    { title: 'Oldest', width: '90px', className, cell: ({ oldestAt }) => age(oldestAt) },
    { title: 'Newest', width: '90px', className, cell: ({ newestAt }) => age(newestAt) },
    { title: 'Retention', width: '96px', className: 'number', cell: (queue) => <Retention queue={queue} /> },
  ];
}

function useInbox(connection: string, namespace: string | undefined, attempt: number): FoundQueues {
  const [found, setFound] = useState<FoundQueues>();
  useEffect(() => {
    let latest: FoundQueues = { attempt, queues: [], incomplete: [] };
    const update = (change: Partial<FoundQueues>): void => setFound((latest = { ...latest, ...change }));
    const input = { connection, namespaces: namespace === undefined ? undefined : [namespace] };
    return startTask(
      async (signal) => {
        for await (const event of engine.stream('queues.list', input, signal)) {
          if ('queue' in event) update({ queues: [...latest.queues, event.queue] });
          else if ('uncaptured' in event) update({ uncaptured: event.uncaptured });
          else update({ incomplete: [...latest.incomplete, event.incomplete] });
        }
        if (!signal.aborted) update({ endedAt: Date.now() });
      },
      (failure) => update({ failure }),
    );
  }, [connection, namespace, attempt]);
  return found?.attempt === attempt ? found : { attempt, queues: [], incomplete: [] };
}

/** Every dead-letter and retry queue of a connection. */
export function Inbox({ connection, namespace }: { connection: string; namespace: string | undefined }): ReactNode {
  const words = useVocabulary();
  const now = useNow();
  const [attempt, reload] = useAttempt();
  const { queues, incomplete, uncaptured, endedAt, failure } = useInbox(connection, namespace, attempt);
  const [filter, setFilter] = useState('');
  const matches = matchesWords(filter);
  const shown = queues.filter(({ name, source }) => matches(`${name} ${source ?? ''}`));
  const [active, setActive] = useStateFor(filter, -1);
  const namespaces = useCatalog((catalog) => catalog.namespaces) ?? [];
  const go = (params: Record<string, string | undefined>): void => navigate({ connection, page: 'letters', params });
  const mark = (): void => showDialog(<MarkDialog connection={connection} onMarked={reload} />);
  const capture = (): void => showDialog(<CaptureDialog connection={connection} onDone={reload} />);
  useActions([
    { id: 'letters.reload', label: 'Count the queues again', menu: 'Topic', shortcut: 'R', run: reload },
    { id: 'letters.mark', label: `Mark a ${words.topic} as a dead-letter queue…`, menu: 'Topic', run: mark },
  ]);
  const isLooking = endedAt === undefined && !failure;
  return (
    <div className="pane">
      <header className="toolbar letters-head">
        <h1>Dead letters</h1>
        <span className="grow row muted" role="status">
          {isLooking && queues.length > 0 && <Spinner />}
          {shown.length < queues.length && `${formatCount(shown.length)} of `}
          {queues.length > 0 && counted(queues.length, 'queues')}
          {queues.length > 0 && endedAt && `, counted ${formatDuration(Math.max(0, now - endedAt) / 1000)} ago`}
        </span>
        <TextInput label="Filter the queues" placeholder="Filter" width={160} value={filter} onChange={setFilter} />
        {namespaces.some((each) => each.namespace) && (
          <Select
            label="Namespace"
            value={namespace ?? ''}
            options={[['', 'All namespaces'], ...namespaces.map((each) => [each.namespace, each.namespace] as const)]}
            onChange={(chosen) => go({ namespace: chosen || undefined })}
          />
        )}
        <Button onClick={mark}>Mark a {words.topic}…</Button>
        <IconButton icon={RefreshCw} label="Count again" onClick={reload} />
      </header>
      {incomplete.length > 0 && (
        <Notice tone="warning">
          This list may be incomplete. {incomplete[0]}
          {incomplete.length > 1 && ` There are ${counted(incomplete.length - 1, 'more problems')}.`}
        </Notice>
      )}
      <CoverageHoles coverage={{ holes: queues.flatMap(({ coverage }) => coverage?.holes ?? []) }} tryAgain={reload} />
      {uncaptured && (
        <Notice tone="warning" action={<Link onClick={capture}>Capture them…</Link>}>
          {uncaptured}
        </Notice>
      )}
      {failure && <Failed title="Weir cannot list the queues" failure={failure} onRetry={reload} />}
      {queues.length === 0 && isLooking && <Loading what="Looking for queues" />}
      {queues.length === 0 && endedAt && (
        <Empty icon={MailCheck} title="No dead-letter queues">
          Weir knows them by their names and by their messages. If it has missed one, mark that {words.topic}.
        </Empty>
      )}
      {queues.length > 0 && shown.length === 0 && endedAt && (
        <Empty icon={Search} title="No queue matches">
          The filter looks at the names of queues and their sources.
        </Empty>
      )}
      {shown.length > 0 && !failure && (
        <Grid
          label="Queues"
          columns={columnsAt(now)}
          rowHeight={28}
          count={shown.length}
          rowAt={(index) => shown[index]}
          active={active}
          onActiveChange={setActive}
          onClick={(index) => go({ queue: shown[index]?.name })}
          onKey={(key, { name }) => key === 'Enter' && go({ queue: name })}
        />
      )}
    </div>
  );
}
