import type { ReactNode } from 'react';
import { isLive } from '../../../shared/model/change.ts';
import type { Job } from '../../../shared/model/change.ts';
import { describeJob, useJobs } from '../../state/jobs.ts';
import { navigate } from '../../state/navigation.ts';
import { useCall } from '../../state/tasks.ts';
import { Link } from '../../ui/button.tsx';
import { closeAllDialogs } from '../../ui/dialog.tsx';
import { Notice } from '../../ui/states.tsx';

interface QueueProps {
  connection: string;
  queue: string;
}

function JobNotice({ connection, queue, job }: QueueProps & { job: Job }): ReactNode {
  const ofQueue = useCall('queues.replays', { connection, topic: queue }).value;
  if (!ofQueue?.includes(job.id)) return null;
  const show = (): void => {
    closeAllDialogs();
    navigate({ connection, page: 'activity' });
  };
  return (
    <Notice tone="warning" action={<Link onClick={show}>Show it in Activity</Link>}>
      {describeJob(job)}.{' '}
      {job.state === 'running'
        ? 'The list is brought up to date when it pauses or ends.'
        : 'Resuming keeps its letters, steps and rate.'}
    </Notice>
  );
}

/** The queue's replays that are under way or stopped. `liveOnly` is for beside a plan, which warns of the stopped ones. */
export function UnfinishedJobs({ liveOnly, ...queue }: QueueProps & { liveOnly?: boolean }): ReactNode {
  return useJobs((state) => state.unfinished)
    .filter((job) => job.action === 'letters.replay' && (!liveOnly || isLive(job)))
    .map((job) => <JobNotice key={job.id} job={job} {...queue} />);
}
