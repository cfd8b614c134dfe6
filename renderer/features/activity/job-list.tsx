import './activity.css';
import { useState } from 'react';
import type { ReactNode } from 'react';
import { describeCounts, isLive } from '../../../shared/model/change.ts';
import type { Job, Plan } from '../../../shared/model/change.ts';
import { abandonJob, describeState, resumeJob, useJobs } from '../../state/jobs.ts';
import { useTimeZone } from '../../state/settings.ts';
import { useCall, useSubmit } from '../../state/tasks.ts';
import { Button } from '../../ui/button.tsx';
import { Dialog } from '../../ui/dialog.tsx';
import { Badge, Facts } from '../../ui/facts.tsx';
import { FailureNotice, Spinner } from '../../ui/states.tsx';
import { formatSecond } from '../../ui/time.ts';
import { ClusterQuestionNotice } from '../../views/changes/cluster-question.tsx';
import { ItemCount, JobProgress } from '../../views/changes/job-progress.tsx';
import { PlanFacts } from '../../views/changes/plan-facts.tsx';

/** The plan as it was shown when the job was first applied, which every later run keeps to. */
function StoredPlan({ job }: { job: Job }): ReactNode {
  const { value: entries, failure } = useCall('audit.list', { job: job.id });
  if (failure) return <p className="danger-text">Weir cannot read its plan. {failure.message}</p>;
  const { facts = [] } = (entries?.find(({ event }) => event === 'started')?.data ?? {}) as Partial<Plan>;
  if (facts.length === 0) return null;
  return (
    <details className="plan" open={job.state !== 'running'}>
      <summary>{job.state === 'running' ? 'Its plan' : 'Resume goes on with the rest of this plan'}</summary>
      <Facts>
        <PlanFacts facts={facts} />
      </Facts>
    </details>
  );
}

function StoppedJob({ job }: { job: Job }): ReactNode {
  const [isAsking, setAsking] = useState(false);
  const { busy, failure, submit } = useSubmit();
  const resume = (): void => submit(() => resumeJob(job));
  const counts = describeCounts(job);
  const outcome = [counts && `${counts}.`, job.state !== 'cancelled' && job.failure?.message].filter(Boolean).join(' ');
  // "Keep the job" takes the place and the focus of "Abandon…", so that a second press confirms nothing.
  return (
    <div className="job-progress">
      <div className="row">
        {busy && <Spinner />}
        <span className="grow">
          {isAsking ? 'What it has done stays done. The rest can then only be planned anew.' : outcome}
        </span>
        <ItemCount job={job} />
        {isAsking ? (
          <>
            <Button key="confirm" look="danger" disabled={busy} onClick={() => submit(() => abandonJob(job))}>
              Abandon
            </Button>
            <Button key="ask" onClick={() => setAsking(false)}>
              Keep the job
            </Button>
          </>
        ) : (
          <>
            <Button key="resume" look="primary" disabled={busy} onClick={resume}>
              Resume
            </Button>
            <Button key="ask" disabled={busy} onClick={() => setAsking(true)}>
              Abandon…
            </Button>
          </>
        )}
      </div>
      {failure?.remedy?.kind === 'answerCluster' ? (
        <ClusterQuestionNotice
          outcome="Weir remembers your answer and tries to resume again."
          message={failure.message}
          question={failure.remedy.question}
          onAnswered={resume}
        />
      ) : (
        failure && <FailureNotice failure={failure} />
      )}
    </div>
  );
}

function JobCard({ job }: { job: Job }): ReactNode {
  const zone = useTimeZone();
  const tone = isLive(job) ? 'info' : job.state === 'failed' ? 'danger' : 'warning';
  return (
    <li className="job" aria-label={job.title}>
      <div className="row wrap">
        <strong>{job.title}</strong>
        <Badge tone={tone}>{describeState(job).toLowerCase()}</Badge>
        <span className="muted small origin">
          On {job.connection}, started {formatSecond(job.startedAt, zone)} {zone}
          {job.actor && ` by ${job.actor}`}
        </span>
      </div>
      {isLive(job) ? <JobProgress job={job} /> : <StoppedJob job={job} />}
      <StoredPlan job={job} />
    </li>
  );
}

/** The jobs of every process and connection that run, are paused or can be resumed. */
export function JobList(): ReactNode {
  const { unfinished, failure } = useJobs();
  return (
    <>
      {failure && <FailureNotice failure={failure} />}
      <ul className="job-list" aria-label="Unfinished jobs">
        {unfinished.map((job) => (
          <JobCard key={job.id} job={job} />
        ))}
      </ul>
    </>
  );
}

/** For the first screen, which has no Activity page. */
export function JobsDialog(): ReactNode {
  const isEmpty = useJobs(({ unfinished }) => unfinished.length === 0);
  return <Dialog title="Unfinished jobs">{isEmpty ? <p className="muted">None is left.</p> : <JobList />}</Dialog>;
}
