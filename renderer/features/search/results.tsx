import { Download, Play, SearchX, Undo2, ZoomOut } from 'lucide-react';
import { useState } from 'react';
import type { ReactNode } from 'react';
import { describeUnsearched, isComplete } from '../../../shared/model/coverage.ts';
import type { MessageRow } from '../../../shared/model/message.ts';
import type { Search, SearchStatus } from '../../../shared/model/search.ts';
import { useActions } from '../../state/actions.ts';
import { useConnections } from '../../state/connections.ts';
import { useTopic } from '../../state/topic.ts';
import { Button, Link } from '../../ui/button.tsx';
import { CoverageHoles, describeAbsence } from '../../ui/coverage.tsx';
import { deferred } from '../../ui/deferred.tsx';
import { showDialog } from '../../ui/dialog.tsx';
import { Badge } from '../../ui/facts.tsx';
import { counted, formatCount } from '../../ui/format.ts';
import { Empty, FailureNotice, Loading, Notice } from '../../ui/states.tsx';
import { ExportDialog } from '../../views/export-dialog.tsx';
import { MessageDetail } from '../../views/messages/message-detail.tsx';
import { MessageTable } from '../../views/messages/message-table.tsx';
import type { TopicProps } from '../../views/props.ts';
import { useSlots } from '../../views/slots.ts';
import { toForm } from './form.ts';
import { PartsRead, Summary } from './progress.tsx';
import { continueSearch, narrowSearch, runSearch, searchKey, useSearch, widenSearch } from './store.ts';
import type { SearchHandle } from './store.ts';
import { useRows } from './use-rows.ts';

const Histogram = deferred(async () => (await import('../../views/histogram.tsx')).Histogram);

/** The engine keeps only this many. */
const MAX_PROBLEMS = 1000;

interface ResultsProps extends TopicProps {
  open: SearchHandle;
  status: SearchStatus;
  running: boolean;
}

function ResultList(props: ResultsProps & { list: 'matches' | 'problems'; count: number }): ReactNode {
  const { connection, topic, open, status, running, list, count } = props;
  const { rowAt, show, failure, retry } = useRows(open.searchId, list, count);
  // The row is kept with its index, because it leaves the held rows when the list scrolls on.
  const [selection, select] = useState<{ index: number; row?: MessageRow }>({ index: -1 });
  const row = selection.row ?? rowAt(selection.index);
  if (row && !selection.row) select({ index: selection.index, row });

  if (count === 0) {
    if (running) return <Loading what={open.search.order === 'live' ? 'Waiting for a match' : 'No match yet'} />;
    return (
      <Empty icon={SearchX} title="No matches">
        {describeAbsence(status.coverage, 'The whole range was read.')}
      </Empty>
    );
  }
  return (
    <>
      <div className="pane">
        {failure && <FailureNotice failure={failure} onRetry={retry} />}
        <MessageTable
          label={list === 'matches' ? 'Matches' : 'Problems'}
          partNoun={topic.partNoun}
          columns={list === 'matches' ? open.search.columns : undefined}
          showTopic={open.search.topics.length > 1}
          count={count}
          entryAt={rowAt}
          follow={open.search.order === 'live' ? 'end' : undefined}
          active={selection.index}
          onActiveChange={(index) => select({ index })}
          onRange={show}
        />
      </div>
      {row && <MessageDetail connection={connection} row={row} onClose={() => select({ index: -1 })} />}
    </>
  );
}

/** It takes no line of its own, so that the results do not jump at the first key. */
function StaleMark({ connection, asked }: { connection: string; asked: string }): ReactNode {
  const decodingRevision = useTopic((state) => state.decodingRevision);
  const isStale = useSearch(({ form }) => searchKey(form, decodingRevision) !== asked);
  return (
    isStale && (
      <span className="row small search-stale" role="status">
        <Badge tone="warning">Stale</Badge>
        <span className="muted">The search or the decoding has changed.</span>
        <Link onClick={() => runSearch(connection)}>Run it again</Link>
      </span>
    )
  );
}

export function Results(props: ResultsProps): ReactNode {
  const { connection, topic, open, status, running } = props;
  const isCapped = useConnections(({ connections }) =>
    connections.some((each) => each.name === connection && each.maxMessagesPerSecond),
  );
  const { SearchReplayDialog } = useSlots();
  const [showsProblems, setShowsProblems] = useState(false);
  const opaque = status.coverage.unsearched?.opaque ?? 0;
  const problems = status.undecodable + opaque + status.filterErrors;
  const list = showsProblems ? 'problems' : 'matches';
  const canContinue = !running && status.state !== 'complete';
  const canExport = !running && status.matched > 0;

  const exportMatches = (): void =>
    showDialog(
      <ExportDialog
        name={topic.shortName}
        source={{ searchId: open.searchId, isPartial: !isComplete(status.coverage) }}
      />,
    );
  const canReplay = canExport && open.search.order !== 'live';
  const replay = (): void => showDialog(<SearchReplayDialog connection={connection} search={open.search} />);
  useActions([
    { id: 'search.replay', label: 'Replay matches…', menu: 'Topic', enabled: canReplay, run: replay },
    { id: 'search.continue', label: 'Continue the search', menu: 'Topic', enabled: canContinue, run: continueSearch },
    { id: 'export', label: 'Export matches…', menu: 'File', shortcut: 'Mod+E', enabled: canExport, run: exportMatches },
  ]);
  // The form may have been edited since, and the notice is about the search that ran.
  const searchAgain = (changes: Partial<Search>): void =>
    runSearch(connection, toForm({ ...open.search, ...changes }), changes.fullSpeed ?? open.search.fullSpeed);
  const isNarrowed = useSearch(({ wider }) => wider.length > 0);

  return (
    <>
      <div className="toolbar ruled search-status">
        <Summary status={status} running={running} isLive={open.search.order === 'live'} />
        <StaleMark connection={connection} asked={open.asked} />
        {canContinue && (
          <Button icon={Play} onClick={continueSearch}>
            Continue
          </Button>
        )}
        {isNarrowed && (
          <Button icon={ZoomOut} onClick={() => widenSearch(connection)}>
            Earlier range
          </Button>
        )}
        <PartsRead
          status={status}
          partNoun={topic.partNoun}
          onePart={topic.onePart}
          isStopped={!running && open.search.order !== 'live'}
          showTopic={open.search.topics.length > 1}
        />
        <Button icon={Undo2} disabled={!canReplay} onClick={replay}>
          {open.search.uncommitted ? 'Replay committed…' : 'Replay…'}
        </Button>
        <Button icon={Download} disabled={!canExport} onClick={exportMatches}>
          Export
        </Button>
        {running && status.fraction !== null && <progress aria-label="Search progress" value={status.fraction} />}
      </div>
      <CoverageHoles
        coverage={status.coverage}
        includeUncommitted={() => searchAgain({ uncommitted: true })}
        makeExact={() => searchAgain({ exact: true })}
        tryAgain={() => searchAgain({})}
      />
      {running && status.stale && <Notice tone="warning">Waiting for the broker: {status.stale.message}</Notice>}
      {running && status.throttled !== null && (
        <Notice
          tone="info"
          action={
            !open.search.fullSpeed &&
            !isCapped && <Link onClick={() => searchAgain({ fullSpeed: true })}>Search again at full speed</Link>
          }
        >
          {status.throttled}
        </Notice>
      )}
      {problems > 0 && (
        <Notice
          tone="warning"
          action={
            <Link onClick={() => setShowsProblems(!showsProblems)}>{showsProblems ? 'Show matches' : 'Show them'}</Link>
          }
        >
          {status.undecodable > 0 && `${counted(status.undecodable, 'messages')} could not be decoded. `}
          {describeUnsearched({ opaque }).map((sentence) => `${sentence} The Schema tab can suggest a decoding. `)}
          {status.filterErrors > 0 && `The filter failed on ${counted(status.filterErrors, 'messages')}. `}
          {status.ruledOut > 0 && `Another ${formatCount(status.ruledOut)} could not match, and were not decoded. `}
          {showsProblems && problems > MAX_PROBLEMS && `These are the first ${formatCount(MAX_PROBLEMS)}.`}
        </Notice>
      )}
      {/* A single bucket shows no course over time, and would fill the whole chart. */}
      {status.histogram && status.histogram.counts.length > 1 && status.matched > 0 && (
        <div className="histogram">
          <Histogram histogram={status.histogram} onNarrow={(from, to) => narrowSearch(connection, from, to)} />
        </div>
      )}
      <div className="split ruled">
        <ResultList
          key={list}
          {...props}
          list={list}
          count={showsProblems ? Math.min(problems, MAX_PROBLEMS) : status.matched}
        />
      </div>
    </>
  );
}
