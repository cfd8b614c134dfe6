import type { MessageBoxOptions } from 'electron';
import { itemsSettled } from '../../shared/model/change.ts';
import type { Job } from '../../shared/model/change.ts';

const MAX_LISTED = 5;
/** The index of the button that agrees to quit. */
export const QUIT = 1;

type ListedJob = Pick<Job, 'title' | 'total' | 'counts' | 'resumable'>;

function describeJob(job: ListedJob): string {
  const done =
    job.total === null ? '' : ` (${itemsSettled(job).toLocaleString('en')} of ${job.total.toLocaleString('en')})`;
  const fate = job.resumable
    ? 'It stops where it is, and you can resume it under Activity.'
    : 'It cannot be resumed, and may be left partly done.';
  return `${job.title}${done}\n${fate}`;
}

export function quitQuestion(jobs: ListedJob[]): MessageBoxOptions {
  // Those that quitting would harm come first, so that a long list does not hide them.
  const listed = jobs.toSorted((left, right) => Number(left.resumable) - Number(right.resumable)).slice(0, MAX_LISTED);
  const more = jobs.length > listed.length ? [`And ${jobs.length - listed.length} more.`] : [];
  return {
    type: 'warning',
    title: 'Quit Weir?',
    message: jobs.length === 1 ? 'A job has not finished.' : `${jobs.length} jobs have not finished.`,
    detail: [...listed.map(describeJob), ...more].join('\n\n'),
    buttons: ['Keep Weir open', 'Quit'],
    defaultId: 0,
    cancelId: 0,
    noLink: true,
  };
}
