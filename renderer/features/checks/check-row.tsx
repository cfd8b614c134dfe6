import { CircleAlert, CircleCheck, CircleDashed, CircleMinus, CircleX } from 'lucide-react';
import type { ReactNode } from 'react';
import type { Check } from '../../../shared/model/check-file.ts';
import type { ListedCheck, ProbeStep } from '../../../shared/model/check.ts';
import { navigate } from '../../state/navigation.ts';
import type { Route } from '../../state/navigation.ts';
import { Button, Link } from '../../ui/button.tsx';
import { formatDuration } from '../../ui/format.ts';
import { capitalised } from '../../../shared/model/vocabulary.ts';
import { Spinner } from '../../ui/states.tsx';
import { VisibleText } from '../../ui/stored.tsx';
import type { CheckProgress } from './store.ts';

const MARKS = {
  passed: { Icon: CircleCheck, label: 'Passed' },
  failed: { Icon: CircleX, label: 'Failed' },
  error: { Icon: CircleAlert, label: 'Could not run' },
  skipped: { Icon: CircleMinus, label: 'Skipped' },
  idle: { Icon: CircleDashed, label: 'Not run' },
};

function Mark({ state, size }: { state: keyof typeof MARKS; size: number }): ReactNode {
  const { Icon, label } = MARKS[state];
  return <Icon size={size} className={`check-mark ${state}`} role="img" aria-label={label} aria-hidden={false} />;
}

/** Where what a check looked at can be seen. */
function placeOf(check: Check, topic: string | undefined): (Route & { label: string }) | undefined {
  if (check.check === 'dead-letters') {
    return { label: 'Dead letters', page: 'letters', params: { queue: check.queue } };
  }
  if (topic === undefined) {
    return check.check === 'transaction-age' ? { label: 'Transactions', page: 'transactions' } : undefined;
  }
  const place = { label: topic.slice(topic.lastIndexOf('/') + 1), topic };
  switch (check.check) {
    case 'backlog':
    case 'backlog-age':
      return { ...place, tab: 'consumers', params: { subscription: check.subscription } };
    case 'head':
      return { ...place, tab: 'keys', params: { key: check.key } };
    case 'arrival':
    case 'message-age':
      return { ...place, tab: 'messages', params: { key: check.key } };
    case 'transaction-age':
      return { ...place, tab: 'transactions' };
    default:
      return { ...place, tab: 'parts' };
  }
}

/** Its fields as the file has them, for as long as there is no result to show. */
function describeFields({ check: _kind, name: _name, timeout: _timeout, ...fields }: Check): string {
  return Object.entries(fields)
    .map(([name, value]) => `${name}: ${value}`)
    .join(' · ');
}

function describeSeconds(seconds: number): string {
  if (seconds < 1) return `${Math.round(seconds * 1000)} ms`;
  return seconds < 10 ? `${seconds.toFixed(1)} s` : formatDuration(seconds);
}

function Steps({ steps }: { steps: ProbeStep[] }): ReactNode {
  return (
    <ol className="probe-steps" aria-label="Steps">
      {steps.map(({ name, outcome, detail }) => (
        <li key={name}>
          <Mark state={outcome} size={14} />
          <span>{capitalised(name)}</span>
          <span className={outcome === 'failed' ? '' : 'muted'}>{detail}</span>
        </li>
      ))}
    </ol>
  );
}

interface CheckRowProps {
  connection: string;
  listed: ListedCheck;
  progress: CheckProgress | undefined;
  onProbe: (() => void) | undefined;
}

export function CheckRow({ connection, listed, progress = {}, onProbe }: CheckRowProps): ReactNode {
  const { name, line, check } = listed;
  const { result, running, steps = [] } = progress;
  const state = !result ? 'idle' : result.passed ? 'passed' : result.error ? 'error' : 'failed';
  const { label, ...route } = (result && placeOf(check, result.topic)) ?? { label: undefined };
  return (
    <li className="check-row" aria-label={name} aria-busy={running}>
      <span className="check-state">{running ? <Spinner /> : <Mark state={state} size={16} />}</span>
      <div className="check-body">
        <div className="row">
          <strong className="ellipsis">
            <VisibleText text={name} />
          </strong>
          <span className="badge neutral">{check.check}</span>
        </div>
        <p className={result && !result.passed ? '' : 'muted'}>
          <VisibleText text={result?.detail ?? describeFields(check)} multiline />
        </p>
        {steps.length > 0 && <Steps steps={steps} />}
      </div>
      <div className="check-link">
        {check.check === 'probe' && (
          <Button disabled={running || !onProbe} onClick={onProbe}>
            Run probe…
          </Button>
        )}
        {label !== undefined && (
          <Link className="ellipsis" title={result?.topic} onClick={() => navigate({ connection, ...route })}>
            {label}
          </Link>
        )}
      </div>
      <span className="muted small figure">{result?.seconds ? describeSeconds(result.seconds) : null}</span>
      <span className="muted small figure">line {line}</span>
    </li>
  );
}
