import './checks.css';
import { FolderOpen, ListChecks, Play, Square } from 'lucide-react';
import { useLayoutEffect } from 'react';
import type { ReactNode } from 'react';
import { describeResults } from '../../../shared/model/check.ts';
import type { ListedCheck, Mistake } from '../../../shared/model/check.ts';
import type { GrantedFile } from '../../../shared/model/granted-file.ts';
import { useActions } from '../../state/actions.ts';
import { useInputKey } from '../../state/input.ts';
import { Button } from '../../ui/button.tsx';
import { showDialog } from '../../ui/dialog.tsx';
import { counted } from '../../ui/format.ts';
import { Age } from '../../ui/sampled.tsx';
import { Failed, Notice } from '../../ui/states.tsx';
import { VisibleText } from '../../ui/stored.tsx';
import { reportError } from '../../ui/toast.tsx';
import { PlanDialog } from '../../views/changes/plan-dialog.tsx';
import { CheckRow } from './check-row.tsx';
import { chooseCheckFile, dropOutdatedResults, followProbe, runChecks, useChecks } from './store.ts';
import type { ChecksState } from './store.ts';

const EXAMPLE = `checks:
  - check: backlog
    topic: orders
    subscription: billing
    max: 1000
  - check: arrival
    topic: orders
    within: 30s`;

function Introduction({ onChoose }: { onChoose: () => void }): ReactNode {
  return (
    <div className="state">
      <ListChecks size={26} strokeWidth={1.5} className="muted" />
      <h2>Run a file of checks</h2>
      <p className="muted">
        It says what you expect of this broker. <code>weir check</code> runs the same file in CI.
      </p>
      <pre className="check-example">{EXAMPLE}</pre>
      <div className="row">
        <Button look="primary" icon={FolderOpen} onClick={onChoose}>
          Choose a file…
        </Button>
      </div>
    </div>
  );
}

function Mistakes({ mistakes }: { mistakes: Mistake[] }): ReactNode {
  return (
    <>
      <Notice tone="danger">
        The file has {counted(mistakes.length, 'mistakes')}, so nothing was checked. Mend it in your editor, and run it
        again.
      </Notice>
      <ol className="check-list" aria-label="Mistakes">
        {mistakes.map(({ line, message, excerpt }, index) => (
          <li key={index} className="mistake-row">
            <span className="muted figure">Line {line}</span>
            <span>
              <VisibleText text={message} />
            </span>
            <code className="ellipsis">
              <VisibleText text={excerpt.trim()} />
            </code>
          </li>
        ))}
      </ol>
    </>
  );
}

function Summary({ session, total }: { session: ChecksState; total: number }): ReactNode {
  const { progress, stop, ranAt, lostResults } = session;
  const results = Object.values(progress).flatMap(({ result }) => result ?? []);
  const running = Object.values(progress).filter((each) => each.running).length;
  const idle = total - results.length - running;
  const tone = results.some(({ passed }) => !passed) ? 'danger' : results.length === total ? 'good' : 'info';
  const parts = [
    results.length > 0 && describeResults(results),
    running > 0 && `${running} running`,
    idle > 0 && (idle === total ? `${counted(total, 'checks')}, not run yet` : `${idle} not run`),
  ];
  return (
    <Notice tone={tone}>
      <strong>{parts.filter(Boolean).join(', ')}</strong>
      {lostResults && idle === total && (
        <span className="muted"> · The earlier results are gone, since the connection's address or login changed.</span>
      )}
      {ranAt !== undefined && !stop && (
        <span className="muted" aria-hidden>
          {' · '}
          <Age since={ranAt} /> ago
        </span>
      )}
    </Notice>
  );
}

/** Shows the plan of the first of these checks, and once that probe has passed, of the next. */
function planProbes(connection: string, session: ChecksState, [index, ...later]: number[]): void {
  const check = index === undefined ? undefined : session.loaded?.checks[index]?.check;
  if (index === undefined || check?.check !== 'probe') return;
  showDialog(
    <PlanDialog
      title="Run the probe"
      verb="Run"
      operation="checks.probe"
      input={{ connection, check }}
      onUpdate={followProbe(connection, session.id, index)}
      onDone={later.length > 0 ? () => planProbes(connection, session, later) : undefined}
    />,
  );
}

/** A probe writes, so it runs only from its plan. Where the file has nothing else, running it means showing those. */
async function runFile(connection: string, file: GrantedFile): Promise<void> {
  await runChecks(connection, file);
  const session = useChecks.getState()[connection];
  const checks = session?.loaded?.mistakes.length === 0 ? session.loaded.checks : [];
  if (session && checks.every(({ check }) => check.check === 'probe'))
    planProbes(connection, session, [...checks.keys()]);
}

function Results(props: { connection: string; session: ChecksState; checks: ListedCheck[] }): ReactNode {
  const { connection, session, checks } = props;
  return (
    <>
      <Summary session={session} total={checks.length} />
      <ol className="check-list" aria-label="Checks">
        {checks.map((listed, index) => {
          const { check } = listed;
          // Not while the others run, which could meet its scratch topic.
          const onProbe =
            check.check === 'probe' && !session.stop ? () => planProbes(connection, session, [index]) : undefined;
          const progress = session.progress[index];
          return <CheckRow key={index} {...{ connection, listed, progress, onProbe }} />;
        })}
      </ol>
    </>
  );
}

export function ChecksPage({ connection }: { connection: string }): ReactNode {
  const session = useChecks((sessions) => sessions[connection]);
  const { file, loaded, failure, stop } = session ?? {};
  const asked = useInputKey({ connection });
  useLayoutEffect(() => dropOutdatedResults(connection), [connection, asked, session?.asked]);
  const choose = (): void => void chooseCheckFile(connection).catch(reportError);
  const run = (): void => void (file !== undefined && runFile(connection, file).catch(reportError));
  useActions([
    { id: 'checks.choose', label: 'Choose a check file…', menu: 'File', shortcut: 'Mod+O', run: choose },
    { id: 'checks.run', label: 'Run the checks', menu: 'File', shortcut: 'Mod+Enter', enabled: !!file && !stop, run },
  ]);
  return (
    <div className="pane">
      <header className="toolbar checks-head">
        <h1>Checks</h1>
        <span className="grow ellipsis mono muted" title={file?.label}>
          {file?.label}
        </span>
        {session && (
          <>
            <Button icon={FolderOpen} onClick={choose}>
              Choose a file…
            </Button>
            <Button look={stop ? 'plain' : 'primary'} icon={stop ? Square : Play} onClick={stop ?? run}>
              {stop ? 'Stop' : 'Run'}
            </Button>
          </>
        )}
      </header>
      {!session && <Introduction onChoose={choose} />}
      {failure && <Failed title="Weir cannot read this file" failure={failure} />}
      {loaded && loaded.mistakes.length > 0 && <Mistakes mistakes={loaded.mistakes} />}
      {session && loaded?.mistakes.length === 0 && <Results {...{ connection, session }} checks={loaded.checks} />}
    </div>
  );
}
