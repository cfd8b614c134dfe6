import { adviceFor } from '../../ui/remedies.ts';
import './changes.css';
import type { ReactNode } from 'react';
import {
  countsBesideNote,
  describeProblems,
  isLive,
  itemsSettled,
  problemsToAdvise,
} from '../../../shared/model/change.ts';
import type { ItemResult, Job } from '../../../shared/model/change.ts';
import { controlJob, describeRecordFailure, describeState } from '../../state/jobs.ts';
import { Button } from '../../ui/button.tsx';
import { formatCount } from '../../ui/format.ts';
import { capitalised } from '../../../shared/model/vocabulary.ts';
import { Notice, Spinner } from '../../ui/states.tsx';

const PROBLEMS_SHOWN = 5;

export function ItemCount({ job }: { job: Job }): ReactNode {
  if (job.total === null) return null;
  return <span className="muted figure">{`${formatCount(itemsSettled(job))} of ${formatCount(job.total)}`}</span>;
}

function Problem({ problem: { item, outcome, error } }: { problem: ItemResult }): ReactNode {
  return <div className="muted small">{`${capitalised(item)}: ${outcome}. ${error?.message ?? ''}`}</div>;
}

function Running({ job }: { job: Job }): ReactNode {
  const { total, note, state } = job;
  const paused = state === 'paused';
  const problems = describeProblems(job);
  return (
    <div className="job-progress" role="status" aria-label="Progress">
      <div className="row">
        {!paused && <Spinner />}
        <span className="grow ellipsis">{paused ? 'Paused' : (note ?? 'Applying…')}</span>
        {problems && <strong className="danger-text">{problems}</strong>}
        <ItemCount job={job} />
        {(total !== null || paused) && (
          <Button onClick={() => controlJob(job, paused ? 'resume' : 'pause')}>{paused ? 'Resume' : 'Pause'}</Button>
        )}
        <Button onClick={() => controlJob(job, 'cancel')}>Cancel</Button>
      </div>
      {total !== null && <progress aria-label="Items done" max={total} value={itemsSettled(job)} />}
      {job.problems[0] && <Problem problem={job.problems[0]} />}
    </div>
  );
}

function Ending({ job }: { job: Job }): ReactNode {
  const { state, note, failure } = job;
  // Where the only item failed, its count and its line would each say the same again.
  const isSaidOnce = job.total === 1 && job.counts.failed === 1 && job.problems[0]?.error?.message === failure?.message;
  const counts = isSaidOnce ? '' : countsBesideNote(job);
  const problems = isSaidOnce ? [] : job.problems;
  if (state === 'done') return <Notice tone="good">{note ?? counts}</Notice>;
  return (
    <Notice tone={state === 'failed' ? 'danger' : 'warning'}>
      <strong>{describeState(job)}.</strong> {counts && `${counts}.`}{' '}
      {state === 'cancelled' ? null : (failure?.message ?? note)}
      {failure && adviceFor(failure) && <div className="muted">{adviceFor(failure)}</div>}
      {problems.slice(0, PROBLEMS_SHOWN).map((problem, index) => (
        <Problem key={index} problem={problem} />
      ))}
      {problemsToAdvise(job).map((problem) => (
        <div key={problem.hint}>{adviceFor(problem)}</div>
      ))}
    </Notice>
  );
}

/** A job while it runs, and then how it ended. */
export function JobProgress({ job }: { job: Job }): ReactNode {
  if (isLive(job)) return <Running job={job} />;
  return (
    <>
      {job.recordFailure && <Notice tone="warning">{describeRecordFailure(job)}</Notice>}
      <Ending job={job} />
    </>
  );
}
