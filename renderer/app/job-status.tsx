import { useState } from 'react';
import type { ReactNode } from 'react';
import { isLive } from '../../shared/model/change.ts';
import type { Job } from '../../shared/model/change.ts';
import { describeJob, useJobs } from '../state/jobs.ts';
import { currentRoute, navigate, useRoute } from '../state/navigation.ts';
import { Link } from '../ui/button.tsx';
import { deferred } from '../ui/deferred.tsx';
import { showDialog } from '../ui/dialog.tsx';
import { counted } from '../ui/format.ts';
import { Notice, Spinner } from '../ui/states.tsx';

const JobsDialog = deferred(async () => (await import('../features/activity/job-list.tsx')).JobsDialog);

function showJobs(job?: string): void {
  const { connection } = currentRoute();
  if (connection === undefined) showDialog(<JobsDialog />);
  else navigate({ connection, page: 'activity', params: { job } });
}

/** The status bar's line on jobs: those that are under way, or else the last one that ended out of sight. */
export function JobStatus(): ReactNode {
  const { unfinished, unseenEnd } = useJobs();
  const live = unfinished.filter(isLive);
  const shown = live[0] ?? unseenEnd ?? unfinished[0];
  if (!shown) return null;
  const isFinished = !unfinished.some(({ id }) => id === shown.id);
  const others = unfinished.length - (isFinished ? 0 : 1);
  return (
    <button type="button" className="link row job-status" onClick={() => showJobs(isFinished ? shown.id : undefined)}>
      {shown.state === 'running' && <Spinner />}
      <span className="ellipsis">{describeJob(shown)}</span>
      {others > 0 && <span>and {others} more</span>}
    </button>
  );
}

/** Whoever cancelled a job knows of it, and one that failed while this page was open has been announced. */
function needsPointingOut({ state, endedAt }: Job): boolean {
  return state === 'interrupted' || (state === 'failed' && (endedAt ?? 0) < performance.timeOrigin);
}

/** Stays above every screen while a job is left half done, until the operator puts it off. */
export function UnfinishedJobsNotice(): ReactNode {
  const unfinished = useJobs((state) => state.unfinished);
  const { page } = useRoute();
  const [putOff, setPutOff] = useState<string[]>([]);
  const runOf = ({ id, run }: Job): string => `${id} ${run}`;
  const jobs = unfinished.filter((job) => needsPointingOut(job) && !putOff.includes(runOf(job)));
  const [newest] = jobs;
  if (!newest || page === 'activity') return null;
  const actions = (
    <span className="row job-notice-actions">
      <Link onClick={() => showJobs()}>Review and resume</Link>
      <Link onClick={() => setPutOff([...putOff, ...jobs.map(runOf)])}>Later</Link>
    </span>
  );
  return (
    <aside aria-label="Jobs left unfinished">
      <Notice tone="warning" action={actions}>
        <strong>{counted(jobs.length, 'jobs')} did not finish.</strong> {describeJob(newest)}
        {jobs.length > 1 && `, and ${jobs.length - 1} more`}.
      </Notice>
    </aside>
  );
}
