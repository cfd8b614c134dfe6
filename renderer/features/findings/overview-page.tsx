import { CircleCheck, Copy, Pause, Play, RefreshCw, ScanSearch } from 'lucide-react';
import { useState } from 'react';
import type { ReactNode } from 'react';
import { describeCoverage, describeTally, toMarkdown } from '../../../shared/model/finding-report.ts';
import { SEVERITIES, unmuted } from '../../../shared/model/finding.ts';
import type { Diagnosis, Severity } from '../../../shared/model/finding.ts';
import { useActions } from '../../state/actions.ts';
import { changeSettings, copyText, useSettings } from '../../state/settings.ts';
import { useVocabulary } from '../../state/vocabulary.ts';
import { Button, IconButton, Link } from '../../ui/button.tsx';
import { counted, formatCount } from '../../ui/format.ts';
import { capitalised } from '../../../shared/model/vocabulary.ts';
import { Select } from '../../ui/inputs.tsx';
import { Age } from '../../ui/sampled.tsx';
import { Empty, Failed, Loading, Spinner, Stale } from '../../ui/states.tsx';
import { Figures } from './figures.tsx';
import { FindingList, NotChecked } from './finding-list.tsx';
import { refresh, setPaused, useFindings, useWatching } from './store.ts';

const HEADINGS: Record<Severity, string> = { critical: 'Critical', warning: 'Warnings', info: 'Worth knowing' };
const NOTIFY = [
  ['critical', 'of critical findings'],
  ['warning', 'of warnings too'],
  ['never', 'never'],
] as const;

interface OverviewViewProps {
  connection: string;
  diagnosis: Diagnosis;
}

function NothingFound({ coverage, unchecked }: Diagnosis): ReactNode {
  const words = useVocabulary();
  if (coverage.examined < coverage.topics)
    return <Loading what={`Nothing so far. Examining the other ${words.topic}s`} />;
  const isWhole = coverage.incomplete.length === 0 && unchecked.every(({ early }) => early);
  return (
    <Empty
      icon={CircleCheck}
      title={isWhole ? 'Nothing needs attention' : 'Nothing was found by the rules that could run'}
    >
      Weir keeps watching. A stall or a rising backlog shows once it has lasted half a minute.
    </Empty>
  );
}

function Findings({ connection, diagnosis }: OverviewViewProps): ReactNode {
  const [showsMuted, setShowsMuted] = useState(false);
  const { findings, omitted, unchecked, coverage } = diagnosis;
  const counting = unmuted(findings);
  const muted = findings.filter((finding) => finding.muted);
  return (
    <div className="overview-findings">
      {counting.length === 0 && <NothingFound {...diagnosis} />}
      {SEVERITIES.toReversed().map((severity) => {
        const own = counting.filter((finding) => finding.severity === severity);
        return (
          own.length > 0 && (
            <section key={severity} aria-label={HEADINGS[severity]}>
              <h2 className="caption">{HEADINGS[severity]}</h2>
              <FindingList connection={connection} findings={own} withTopic />
            </section>
          )
        );
      })}
      {omitted > 0 && <p className="muted">The {formatCount(omitted)} mildest are left out.</p>}
      {muted.length > 0 && (
        <section aria-label="Muted">
          <Link aria-expanded={showsMuted} onClick={() => setShowsMuted(!showsMuted)}>
            {showsMuted ? 'Hide' : 'Show'} {counted(muted.length, 'muted findings')}
          </Link>
          {showsMuted && <FindingList connection={connection} findings={muted} withTopic />}
        </section>
      )}
      <NotChecked unchecked={unchecked} incomplete={coverage.incomplete} />
    </div>
  );
}

function Coverage({ diagnosis: { coverage }, paused }: { diagnosis: Diagnosis; paused: boolean }): ReactNode {
  const words = useVocabulary();
  const { examined, topics, toRead, oldestAt } = coverage;
  return (
    <footer className="row overview-foot">
      {!paused && (examined < topics || toRead > 0) && <Spinner />}
      <span className="ellipsis">
        {paused && 'Paused. '}
        {describeCoverage(coverage, words)} {toRead > 0 && `${counted(toRead, `${words.topic}s`)} left to read. `}
        {oldestAt !== null && (
          <>
            The oldest look was <Age since={oldestAt} /> ago.
          </>
        )}
      </span>
    </footer>
  );
}

function Body({ connection }: { connection: string }): ReactNode {
  const words = useVocabulary();
  const { diagnosis, stale, failure } = useFindings();
  const paused = useWatching((state) => state.paused);
  const trouble = failure ?? stale;
  if (!diagnosis && paused) {
    return (
      <Empty icon={Pause} title="Watching is paused">
        Weir looks for nothing until you resume. {capitalised(words.topic)}s open as usual.
      </Empty>
    );
  }
  if (failure)
    return (
      <Failed title={`Weir cannot examine the ${words.topic}s`} failure={failure} onRetry={() => setPaused(false)} />
    );
  if (!diagnosis)
    return trouble ? (
      <Failed title={`Weir cannot examine the ${words.topic}s`} failure={trouble} />
    ) : (
      <Loading what={`Examining the ${words.topic}s`} />
    );
  return (
    <>
      {stale && (
        <Stale>
          This is what Weir last saw. <span className="muted">{stale.message}</span>
        </Stale>
      )}
      {paused && !stale && (
        <Stale action={<Link onClick={() => setPaused(false)}>Resume</Link>}>
          Watching is paused, so these findings may no longer hold.
        </Stale>
      )}
      <div className="split overview-body">
        <div className="pane">
          <Findings connection={connection} diagnosis={diagnosis} />
          <Coverage diagnosis={diagnosis} paused={paused} />
        </div>
        <Figures connection={connection} diagnosis={diagnosis} />
      </div>
    </>
  );
}

export function OverviewPage({ connection }: { connection: string }): ReactNode {
  const words = useVocabulary();
  const diagnosis = useFindings((state) => state.diagnosis);
  const paused = useWatching((state) => state.paused);
  const notify = useSettings((settings) => settings.notify);
  const copy = (): void => {
    if (diagnosis) copyText(toMarkdown(diagnosis, connection, words), 'summary');
  };
  const read = (): void => refresh(connection, { read: true });
  const isLive = diagnosis !== null && !paused;
  const toggle = paused ? 'Resume watching' : 'Pause watching';
  useActions([
    {
      id: 'findings.copy',
      label: 'Copy the findings as Markdown',
      menu: 'File',
      enabled: diagnosis !== null,
      run: copy,
    },
    { id: 'findings.read', label: 'Read messages for findings', menu: 'View', enabled: isLive, run: read },
    { id: 'findings.pause', label: toggle, menu: 'View', run: () => setPaused(!paused) },
  ]);
  return (
    <>
      <header className="row overview-head">
        <h1>Overview</h1>
        <span className="grow muted ellipsis">{diagnosis && describeTally(unmuted(diagnosis.findings))}</span>
        <Select
          label="Notify"
          prefix="Notify"
          value={notify}
          options={NOTIFY}
          onChange={(choice) => changeSettings({ notify: choice })}
        />
        <Button
          icon={ScanSearch}
          disabled={!isLive}
          title="Also look for hot keys and revived keys, and count letters exactly"
          onClick={read}
        >
          Read messages
        </Button>
        <Button icon={Copy} disabled={!diagnosis} onClick={copy}>
          Copy as Markdown
        </Button>
        <IconButton icon={RefreshCw} label="Examine again now" disabled={!isLive} onClick={() => refresh(connection)} />
        <IconButton icon={paused ? Play : Pause} label={toggle} onClick={() => setPaused(!paused)} />
      </header>
      <Body connection={connection} />
    </>
  );
}
