import './keys.css';
import { Download, KeyRound, Pause, Play, RefreshCw } from 'lucide-react';
import { useRef } from 'react';
import type { ReactNode } from 'react';
import type { ResultOf } from '../../../shared/contract/api.ts';
import { certainTime } from '../../../shared/input/place.ts';
import { describeTime } from '../../../shared/input/time.ts';
import { describeUnsearched, isComplete } from '../../../shared/model/coverage.ts';
import type { HeadRow, HeadsQuery } from '../../../shared/model/keys.ts';
import { useActions } from '../../state/actions.ts';
import { hasKey, keyOf, keyParams } from '../../state/key-param.ts';
import { openTab, setParams, useRoute } from '../../state/navigation.ts';
import { NO_PLACE, settlePlace, usePlaceReadings } from '../../state/places.ts';
import type { TypedPlace } from '../../state/places.ts';
import { useTimeZone } from '../../state/settings.ts';
import { useSubmit } from '../../state/tasks.ts';
import { useStream } from '../../state/use-stream.ts';
import { useVocabulary } from '../../state/vocabulary.ts';
import { Button, IconButton, Link } from '../../ui/button.tsx';
import { CoverageHoles, describeAbsence, verdictOf } from '../../ui/coverage.tsx';
import { DataGrid } from '../../ui/data-grid.tsx';
import type { Column } from '../../ui/data-grid.tsx';
import { deferred } from '../../ui/deferred.tsx';
import { showDialog } from '../../ui/dialog.tsx';
import { Badge } from '../../ui/facts.tsx';
import { counted, formatCount, formatShare } from '../../ui/format.ts';
import { useSettled } from '../../ui/hooks.ts';
import { Segmented, Select, TextInput } from '../../ui/inputs.tsx';
import { Empty, Failed, FailureNotice, Loading, Notice, Spinner, Unsupported } from '../../ui/states.tsx';
import { ShownKey } from '../../ui/stored.tsx';
import { formatTime } from '../../ui/time.ts';
import { ExportDialog } from '../../views/export-dialog.tsx';
import { Value } from '../../views/messages/message-table.tsx';
import { PlaceInput, usePlaceDraft } from '../../views/place-input.tsx';
import type { TopicProps } from '../../views/props.ts';
import { KeyDetail } from './key-detail.tsx';
import { rankColumns } from './rank-columns.ts';
import { useHeadRows } from './use-head-rows.ts';

const KeyLoadView = deferred(async () => (await import('./key-load.tsx')).KeyLoadView);

const VIEWS = [
  ['heads', 'Heads'],
  ['load', 'Busiest'],
] as const;
const SHOWN = [
  ['live', 'Live keys'],
  ['deleted', 'Deleted'],
  ['resurrecting', 'Would come back'],
  ['all', 'All'],
] as const;

type HeadsStatusProps = ResultOf<'heads.watch'>;
const latest = (_: HeadsStatusProps | undefined, status: HeadsStatusProps): HeadsStatusProps => status;

function describePlace(place: string, zone: string): string {
  const time = certainTime(place);
  return time ? describeTime(time, zone) : place;
}

function HeadValue({ head }: { head: HeadRow }): ReactNode {
  if (head.deleted) {
    return (
      <>
        <Badge>deleted</Badge>
        {head.resurrects && <Badge tone="warning">a compacted read brings it back</Badge>}
      </>
    );
  }
  return (
    <>
      {head.decodeError !== undefined && <Badge tone="danger">does not fit schema {head.schemaVersion}</Badge>}
      <Value row={head} />
    </>
  );
}

function Footer({
  status,
  total,
  at,
}: {
  status: HeadsStatusProps;
  total: number | undefined;
  at: string | undefined;
}): ReactNode {
  const { state, keys, deleted, progress } = status;
  const share = progress.fraction === null ? '' : `, about ${formatShare(progress.fraction)}`;
  const doing = {
    reading: `Reading${share}.`,
    complete: `${verdictOf(progress.coverage)}${at ? `, as of ${at}` : ''}.`,
    following: 'Following new messages.',
    failed: 'Incomplete.',
  };
  return (
    <div className="row list-foot" role="status">
      {state === 'following' && <span className="dot online" />}
      {state === 'reading' && <Spinner />}
      <span className="ellipsis">
        {formatCount(total ?? 0)} shown of {counted(keys, 'keys')}, {formatCount(deleted)} deleted
        {status.countsVersions && `, in ${counted(progress.scanned, 'messages')}`}. {doing[state]}{' '}
        <span className="warning-text">{progress.stale?.message ?? progress.throttled}</span>
      </span>
    </div>
  );
}

function HeadGrid({
  status,
  query,
  at,
}: {
  status: HeadsStatusProps;
  query: HeadsQuery;
  at: string | undefined;
}): ReactNode {
  const words = useVocabulary();
  const zone = useTimeZone();
  const selected = keyOf(useRoute().params ?? {});
  const { total, start, rows, unsearched, show, failure, retry } = useHeadRows(
    status.tableId,
    query,
    status.revision + Number(status.state !== 'reading'),
  );
  const sortBy = (sort: HeadsQuery['sort']): Column<HeadRow>['sort'] => ({
    order: query.sort === sort ? (query.descending ? 'descending' : 'ascending') : undefined,
    toggle: () =>
      setParams({ sort, descending: (query.sort === sort ? !query.descending : sort !== 'key') ? 'yes' : undefined }),
  });
  const columns: Column<HeadRow>[] = [
    {
      title: 'Key',
      width: 'minmax(110px, 18%)',
      className: 'mono',
      sort: sortBy('key'),
      cell: (head) => <ShownKey of={head} limit={80} />,
    },
    {
      title: 'Versions',
      width: '70px',
      className: 'figure end',
      sort: sortBy('versions'),
      cell: ({ versions }) => formatCount(versions ?? 0),
    },
    ...rankColumns(rows),
    {
      title: `Last written (${zone})`,
      width: '180px',
      className: 'figure',
      sort: sortBy('time'),
      cell: ({ publishedAt }) => formatTime(publishedAt, zone),
    },
    {
      title: 'Current value',
      width: 'minmax(120px, 1fr)',
      className: 'mono',
      cell: (head) => <HeadValue head={head} />,
    },
  ];
  const shown = columns.filter(({ title }) => status.countsVersions || title !== 'Versions');
  const found = rows.findIndex((row) => hasKey(row, selected));
  const coverage = { ...status.progress.coverage, ...(unsearched && { unsearched }) };
  return (
    <>
      {failure && <FailureNotice failure={failure} onRetry={retry} />}
      {unsearched && <Notice tone="warning">{describeUnsearched(unsearched).join(' ')}</Notice>}
      {total === undefined || (total === 0 && status.state === 'reading') ? (
        <Loading what="Reading keys" />
      ) : total === 0 ? (
        <Empty icon={KeyRound} title="No keys">
          {describeAbsence(
            coverage,
            status.keys === 0
              ? `No message of this ${words.topic}${at ? ' up to that place' : ''} has a key.`
              : 'None passes the filter.',
          )}
        </Empty>
      ) : (
        <DataGrid
          label="Keys"
          columns={shown}
          count={total}
          rowAt={(index) => rows[index - start]}
          active={found < 0 ? -1 : start + found}
          activeKey={JSON.stringify(selected)}
          onActiveChange={(index) => setParams(keyParams(rows[index - start] ?? { key: selected }))}
          onRange={show}
        />
      )}
      <Footer
        status={{ ...status, progress: { ...status.progress, coverage } }}
        total={total}
        at={at && describePlace(at, zone)}
      />
    </>
  );
}

function Heads({ connection, topic, switcher }: TopicProps & { switcher: ReactNode }): ReactNode {
  const { params = {} } = useRoute();
  const { at } = params;
  const exact = params.exact !== undefined;
  const follow = params.follow !== undefined && at === undefined;
  const {
    value: status,
    failure,
    retry,
  } = useStream('heads.watch', { connection, topic: topic.name, at, exact, follow }, latest);
  const query: HeadsQuery = {
    show: SHOWN.find(([option]) => option === params.show)?.[0] ?? 'live',
    contains: useSettled(params.filter ?? '', 150) || undefined,
    sort: params.sort === 'versions' || params.sort === 'time' ? params.sort : 'key',
    descending: params.descending !== undefined,
  };
  const scope = { connection, topic: topic.name };
  const [draft, setDraft] = usePlaceDraft(at);
  const draftRead = usePlaceReadings(scope, draft);
  const typing = useSubmit(draft);
  const applyPlace = (typed: TypedPlace): void => {
    setDraft(typed);
    typing.submit(async () => setParams({ at: (await settlePlace(scope, typed))?.place, exact: undefined }));
  };
  const filter = useRef<HTMLInputElement>(null);
  const toggleFollow = (): void => {
    setDraft(NO_PLACE);
    setParams({ follow: follow ? undefined : 'yes', at: undefined });
  };
  const exportAll = (): void => {
    if (status)
      showDialog(
        <ExportDialog
          name={`${topic.shortName}-heads`}
          source={{
            tableId: status.tableId,
            query,
            isPartial: !isComplete(status.progress.coverage),
          }}
        />,
      );
  };
  useActions([
    { id: 'keys.filter', label: 'Filter the keys', menu: 'Topic', shortcut: 'K', run: () => filter.current?.select() },
    { id: 'keys.follow', label: 'Start or stop following keys', menu: 'Topic', shortcut: 'T', run: toggleFollow },
    { id: 'keys.reload', label: 'Read the keys again', menu: 'Topic', shortcut: 'R', run: retry },
    {
      id: 'export',
      label: 'Export keys…',
      menu: 'File',
      shortcut: 'Mod+E',
      enabled: status !== undefined,
      run: exportAll,
    },
  ]);
  const key = keyOf(params);
  const holes = (!failure && status?.progress.coverage.holes) || [];
  return (
    <div className="pane">
      <div className="toolbar">
        {switcher}
        <TextInput
          ref={filter}
          mono
          label="Filter keys"
          placeholder="Text in a key or value, or Enter for one key"
          width={330}
          className="narrows"
          value={params.filter ?? ''}
          onChange={(text) => setParams({ filter: text })}
          onEnter={() => setParams(keyParams({ key: { text: params.filter ?? '' } }))}
        />
        <Select
          label="Show"
          prefix="Show"
          value={query.show}
          options={SHOWN}
          onChange={(show) => setParams({ show })}
        />
        <PlaceInput
          label="As of"
          prefix="As of"
          placeholder="Now"
          width={236}
          value={draft}
          onChange={setDraft}
          read={draftRead}
          onChoose={applyPlace}
          onEnter={() => applyPlace(draft)}
        />
        <span className="grow" />
        <IconButton icon={RefreshCw} label="Read the keys again" onClick={retry} />
        <IconButton icon={Download} label="Export keys" disabled={!status} onClick={exportAll} />
        <Button icon={follow ? Pause : Play} look={follow ? 'primary' : 'plain'} onClick={toggleFollow}>
          {follow ? 'Stop' : 'Follow'}
        </Button>
      </div>
      {typing.failure && <FailureNotice failure={typing.failure} />}
      {status?.failure && <FailureNotice failure={status.failure} onRetry={retry} />}
      <CoverageHoles
        coverage={{ holes }}
        includeUncommitted={() => openTab('messages', { uncommitted: 'yes' })}
        makeExact={() => setParams({ exact: 'yes' })}
        tryAgain={retry}
      />
      {status && status.resurrecting > 0 && (
        <Notice tone="warning" action={<Link onClick={() => setParams({ show: 'resurrecting' })}>Show them</Link>}>
          A compacted read would bring back {counted(status.resurrecting, 'deleted keys')}: each {topic.partNoun}{' '}
          compacts alone, so a parent keeps the old value.
        </Notice>
      )}
      {status && status.caveats.length > 0 && <Notice tone="info">{status.caveats.join(' ')}</Notice>}
      <div className="split ruled">
        <div className="pane">
          {failure ? (
            <Failed title="Weir cannot read these keys" failure={failure} onRetry={retry} />
          ) : status ? (
            <HeadGrid key={status.tableId} status={status} query={query} at={at} />
          ) : (
            <Loading what="Reading keys" />
          )}
        </div>
        {key && (
          <KeyDetail
            key={JSON.stringify(key)}
            connection={connection}
            topic={topic}
            messageKey={key}
            at={at}
            exact={exact}
            announced={holes}
            table={status?.state === 'reading' ? undefined : status}
          />
        )}
      </div>
    </div>
  );
}

export function KeysTab(props: TopicProps): ReactNode {
  const words = useVocabulary();
  const { params = {} } = useRoute();
  const view = params.view === 'load' ? 'load' : 'heads';
  const switcher = (
    <Segmented label="View" value={view} options={VIEWS} onChange={(next) => openTab('keys', { view: next })} />
  );
  if (props.topic.absent.heads !== null)
    return <Unsupported title={`This ${words.topic} has no heads`} reason={props.topic.absent.heads} />;
  return view === 'load' ? <KeyLoadView {...props} switcher={switcher} /> : <Heads {...props} switcher={switcher} />;
}
