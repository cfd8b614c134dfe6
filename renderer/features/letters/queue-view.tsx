import { ChevronRight, CornerDownLeft, MailCheck, RefreshCw, Undo2 } from 'lucide-react';
import { useState } from 'react';
import type { ReactNode } from 'react';
import { isComplete } from '../../../shared/model/coverage.ts';
import type { Coverage } from '../../../shared/model/coverage.ts';
import type { LetterChoice, QueueSummary } from '../../../shared/model/dead-letter.ts';
import { describeProposal, GUESS_WORDS } from '../../../shared/model/queue-fields.ts';
import { useActions } from '../../state/actions.ts';
import { useStateFor } from '../../state/input.ts';
import { useChangesMade } from '../../state/jobs.ts';
import { navigate, setParams, useRoute } from '../../state/navigation.ts';
import { useCall } from '../../state/tasks.ts';
import { Button, IconButton, Link } from '../../ui/button.tsx';
import { CoverageHoles } from '../../ui/coverage.tsx';
import { showDialog } from '../../ui/dialog.tsx';
import { Badge } from '../../ui/facts.tsx';
import { counted, formatCount } from '../../ui/format.ts';
import { Checkbox } from '../../ui/inputs.tsx';
import { Empty, Failed, FailureNotice, Loading, Notice } from '../../ui/states.tsx';
import { FilterEditor } from '../../views/filter/filter-editor.tsx';
import { Histogram } from '../../views/histogram.tsx';
import { Distinctions, Groups } from './groups.tsx';
import { LetterList } from './letter-list.tsx';
import { MarkDialog } from './mark-dialog.tsx';
import { shortName } from './parts.tsx';
import { ProtectDialog, SettleDialog } from './queue-dialogs.tsx';
import { ReplayDialog } from './replay-dialog.tsx';
import { UnfinishedJobs } from './unfinished-jobs.tsx';
import { useMessageSet } from './use-message-set.ts';

interface LettersProps {
  connection: string;
  queue: string;
  setId: string;
  coverage: Coverage;
  summary: QueueSummary | null | undefined;
}

const NONE: ReadonlySet<string> = new Set();

function between(from: number, to: number): string {
  const stamp = (time: number): string => `timestamp("${new Date(time).toISOString()}")`;
  return `publishedAt >= ${stamp(from)} && publishedAt <= ${stamp(to)}`;
}

function Letters({ connection, queue, setId, coverage, summary }: LettersProps): ReactNode {
  const { params = {} } = useRoute();
  const revision = useChangesMade((state) => state.revision);
  const [typed, setTyped] = useState(params.where ?? '');
  const [group, setGroup] = useState<LetterChoice['group']>();
  const filtered = { where: params.where, outstanding: params.outstanding !== undefined };
  const choice: LetterChoice = { ...filtered, group };
  const shown = useCall('letters.overview', { setId, choice }, revision);
  // A ticked letter can also leave the list by being replayed, which changes the count.
  const [ticked, setTicked] = useStateFor({ connection, setId, choice, count: shown.value?.count }, NONE);
  const ofTicked = useCall(
    'letters.overview',
    ticked.size > 0 ? { setId, choice: { positions: [...ticked] } } : null,
    revision,
  );
  const whole = useCall('letters.overview', { setId }, revision).value;
  const by = params.by ?? (whole?.hasReasons ? 'cause' : 'consumer');
  const grouped = useCall('letters.overview', whole ? { setId, choice: filtered, groupBy: by } : null, revision);
  const fields =
    useCall('fields.sample', summary?.source ? { connection, topic: summary.source } : null).value?.fields ?? [];
  const subscriptions = summary?.protection?.canAcknowledge ? summary.protection.subscriptions : [];
  const failure = shown.failure ?? grouped.failure;

  const chosen = { setId, subscriptions, choice: ticked.size > 0 ? { positions: [...ticked] } : choice };
  const count = ticked.size || (shown.value?.count ?? 0);
  const due = ticked.size > 0 ? (ofTicked.value?.notReplayed ?? ticked.size) : (shown.value?.notReplayed ?? 0);
  const isSettled = count > 0 && due === 0;
  const replay = (): void => showDialog(<ReplayDialog connection={connection} from={queue} {...chosen} />);
  const settle = (verb: 'Acknowledge' | 'Discard') => (): void => showDialog(<SettleDialog verb={verb} {...chosen} />);
  // Beside a filter that is only typed, a change would seem to be to its matches.
  const isApplied = typed.trim() === (params.where ?? '');
  const canChange = isApplied && count > 0;
  const canAcknowledge = canChange && subscriptions.length > 0;
  useActions([
    { id: 'letters.replay', label: 'Replay these letters…', menu: 'Topic', enabled: canChange, run: replay },
    {
      id: 'letters.ack',
      label: 'Acknowledge these letters…',
      menu: 'Topic',
      enabled: canAcknowledge,
      run: settle('Acknowledge'),
    },
    {
      id: 'letters.discard',
      label: 'Discard these letters…',
      menu: 'Topic',
      enabled: canChange,
      run: settle('Discard'),
    },
  ]);
  const filter = (where: string): void => {
    setTyped(where);
    setParams({ where: where.trim() || undefined });
  };
  const narrow = (where: string): void => filter(params.where ? `(${params.where}) && ${where}` : where);
  const tick = (position: string): void => setTicked(ticked.symmetricDifference(new Set([position])));

  if (whole?.count === 0) {
    return (
      <Empty icon={MailCheck} title="No letters">
        {isComplete(coverage)
          ? 'Nothing has failed, or the broker has removed what did.'
          : 'There is none in what was read, which is not the whole queue.'}
      </Empty>
    );
  }
  return (
    <>
      <div className="toolbar letter-tools">
        <div className="grow filter-slot">
          <FilterEditor value={typed} fields={fields} onChange={setTyped} onEnter={() => filter(typed)} />
        </div>
        <Checkbox
          label="Not replayed only"
          checked={filtered.outstanding}
          onChange={(on) => setParams({ outstanding: on ? 'yes' : undefined })}
        />
        <Button disabled={!canAcknowledge} onClick={settle('Acknowledge')}>
          Acknowledge…
        </Button>
        <Button disabled={!canChange} onClick={settle('Discard')}>
          Discard…
        </Button>
        {isApplied ? (
          <Button look={isSettled ? 'plain' : 'primary'} icon={Undo2} disabled={count === 0} onClick={replay}>
            {isSettled ? 'Replay again…' : `Replay ${counted(due, 'letters')}…`}
          </Button>
        ) : (
          <Button look="primary" icon={CornerDownLeft} onClick={() => filter(typed)}>
            Apply the filter
          </Button>
        )}
      </div>
      {failure && <FailureNotice failure={failure} />}
      {!!shown.value?.filterErrors && (
        <Notice tone="warning">
          The filter failed on {counted(shown.value.filterErrors, 'letters')}, as it does where a field is missing or a
          value is not decoded.
        </Notice>
      )}
      <div className="histogram" hidden={shown.value?.histogram?.counts.length === 1}>
        {shown.value?.histogram && (
          <Histogram
            noun="letters"
            histogram={shown.value.histogram}
            onNarrow={(from, to) => narrow(between(from, to))}
          />
        )}
      </div>
      <div className="split ruled">
        <div className="side-pane letter-insight">
          <Distinctions setId={setId} choice={{ group }} onFilter={narrow} />
          <Groups
            by={by}
            overview={grouped.value}
            chosen={group}
            onChoose={setGroup}
            onGroupBy={(next) => {
              setGroup(undefined);
              setParams({ by: next });
            }}
          />
        </div>
        {!shown.value && !shown.failure && <Loading what="Choosing letters" />}
        {shown.value?.count === 0 && (
          <Empty icon={MailCheck} title="No letter matches">
            Change the filter or the group.
          </Empty>
        )}
        {!!shown.value?.count && (
          <LetterList
            key={JSON.stringify(choice)}
            revision={JSON.stringify(shown.value.byStatus)}
            {...{ connection, setId, choice, subscriptions, ticked }}
            count={shown.value.count}
            hasReasons={shown.value.hasReasons}
            onTick={tick}
          />
        )}
      </div>
      <div className="row list-foot" role="status">
        {shown.value && whole && (
          <span className="grow">
            {formatCount(shown.value.count)} of {counted(whole.count, 'letters')}
            {isComplete(coverage) ? '' : ' that were read'}, {formatCount(shown.value.notReplayed)} not replayed
          </span>
        )}
        {group && <Link onClick={() => setGroup(undefined)}>Show all groups</Link>}
        {ticked.size > 0 && <Link onClick={() => setTicked(NONE)}>Clear the {formatCount(ticked.size)} selected</Link>}
      </div>
    </>
  );
}

/** One queue's letters as they stood when it was opened. */
export function QueueView({ connection, queue }: { connection: string; queue: string }): ReactNode {
  const { setId, coverage, read, failure, reload: reread } = useMessageSet({ connection, from: { queue } });
  const revision = useChangesMade((state) => state.revision);
  const { value: summary, retry: recount } = useCall('queues.get', { connection, topic: queue }, revision);
  const { source, sourceGuess, otherSources = 0, protection } = summary ?? {};
  const proposal = describeProposal(summary?.proposed);
  const reload = (): void => {
    reread();
    recount();
  };
  const mark = (): void => showDialog(<MarkDialog connection={connection} queue={queue} onMarked={reload} />);
  useActions([
    { id: 'letters.reload', label: 'Read the queue again', menu: 'Topic', shortcut: 'R', run: reload },
    { id: 'letters.mark', label: "Set the fields of this queue's letters…", menu: 'Topic', run: mark },
  ]);
  const protect = (): void => showDialog(<ProtectDialog connection={connection} queue={queue} />);
  return (
    <div className="pane">
      <header className="toolbar letters-head">
        <Link onClick={() => navigate({ connection, page: 'letters' })}>Dead letters</Link>
        <ChevronRight size={14} className="muted" />
        <h1 className="ellipsis" title={queue}>
          {shortName(queue)}
        </h1>
        {summary?.convention && <Badge>{summary.convention}</Badge>}
        <span className="grow muted">
          {source && (
            <>
              from <Link onClick={() => navigate({ connection, topic: source })}>{shortName(source)}</Link>
              {otherSources > 0 && ` and ${formatCount(otherSources)} more`}
              {sourceGuess && ` (${GUESS_WORDS[sourceGuess]})`}
            </>
          )}
        </span>
        <Button onClick={mark}>Fields…</Button>
        <IconButton icon={RefreshCw} label="Read the queue again" onClick={reload} />
      </header>
      <UnfinishedJobs connection={connection} queue={queue} />
      {proposal && (
        <Notice tone="warning" action={<Link onClick={mark}>Review them…</Link>}>
          {proposal}
        </Notice>
      )}
      {protection?.risk && (
        <Notice tone="warning" action={protection.canProtect && <Link onClick={protect}>Keep them…</Link>}>
          {protection.risk}
        </Notice>
      )}
      {coverage && <CoverageHoles coverage={coverage} tryAgain={reload} />}
      {failure && <Failed title={`Weir cannot read ${queue}`} failure={failure} onRetry={reload} />}
      {!failure && setId === undefined && (
        <Loading what={read > 0 ? `Read ${counted(read, 'letters')}` : 'Reading the letters'} />
      )}
      {setId !== undefined && coverage && <Letters key={setId} {...{ connection, queue, setId, coverage, summary }} />}
    </div>
  );
}
