import { adviceFor } from '../../ui/remedies.ts';
import './changes.css';
import type { ReactNode } from 'react';
import { describeCounts, isLive, itemsSettled } from '../../../shared/model/change.ts';
import type { Job } from '../../../shared/model/change.ts';
import { controlJob } from '../../state/jobs.ts';
import { Button } from '../../ui/button.tsx';
import { formatCount } from '../../ui/format.ts';
import { capitalised } from '../../../shared/model/vocabulary.ts';
import { Notice, Spinner } from '../../ui/states.tsx';

const PROBLEMS_SHOWN = 5;

function Running({ job }: { job: Job }): ReactNode {
  const { total, note, state } = job;
  const settled = itemsSettled(job);
  const paused = state === 'paused';
  return (
    <div className="job-progress" role="status" aria-label="Progress">
      <div className="row">
        {!paused && <Spinner />}
        <span className="grow ellipsis">{paused ? 'Paused' : (note ?? 'Applying…')}</span>
        {total !== null && (
          <>
            <span className="muted figure">{`${formatCount(settled)} of ${formatCount(total)}`}</span>
            <Button onClick={() => controlJob(job, paused ? 'resume' : 'pause')}>{paused ? 'Resume' : 'Pause'}</Button>
          </>
        )}
        <Button onClick={() => controlJob(job, 'cancel')}>Stop</Button>
      </div>
      {total !== null && <progress aria-label="Items done" max={total} value={settled} />}
    </div>
  );
}

/** A job while it runs, and then how it ended. */
export function JobProgress({ job }: { job: Job }): ReactNode {
  if (isLive(job)) return <Running job={job} />;
  const { state, note, failure, problems } = job;
  const counts = describeCounts(job);
  if (state === 'done') return <Notice tone="good">{note ?? counts}</Notice>;
  return (
    <Notice tone={state === 'failed' ? 'danger' : 'warning'}>
      <strong>{state === 'partial' ? 'Done in part' : capitalised(state)}.</strong> {counts && `${counts}.`}{' '}
      {state === 'cancelled' ? null : (failure?.message ?? note)}
      {failure && adviceFor(failure) && <div className="muted">{adviceFor(failure)}</div>}
      {problems.slice(0, PROBLEMS_SHOWN).map(({ item, outcome, error }, index) => (
        <div key={index} className="muted small">{`${capitalised(item)}: ${outcome}. ${error?.message ?? ''}`}</div>
      ))}
    </Notice>
  );
}
