import { create } from 'zustand';
import {
  countsBesideNote,
  describeProblems,
  hasOnlyFailures,
  isLive,
  itemsSettled,
} from '../../shared/model/change.ts';
import type { Job, JobUpdate, Plan } from '../../shared/model/change.ts';
import { asSentence, toFailure } from '../../shared/model/errors.ts';
import type { Failure } from '../../shared/model/errors.ts';
import { formatCount } from '../ui/format.ts';
import { logIfFault } from '../ui/log-error.ts';
import { reportError, toast } from '../ui/toast.tsx';
import { engine } from './engine.ts';
import { pause } from './tasks.ts';

const POLL_MS = 2000;
const ANNOUNCE_MS = 8000;
/** Holds the ids of the followed jobs, so that one which ends while the page reloads is still announced. */
const FOLLOWED_KEY = 'followed-jobs';

/** Rises whenever a job ends or pauses, for views to read the broker again. */
export const useChangesMade = create<{ revision: number }>(() => ({ revision: 0 }));

interface JobsState {
  /** Of every process, newest first: those that run, are paused or can be resumed. */
  unfinished: Job[];
  /** Why the list may be out of date. */
  failure?: Failure | undefined;
  /** The last job that ended with no view of its own, until the operator has looked. */
  unseenEnd?: Job | undefined;
}

export const useJobs = create<JobsState>(() => ({ unfinished: [] }));

/** The view that a run was started from. It can be gone long before the run ends. */
export interface JobView {
  onUpdate: (update: JobUpdate) => void;
  isShown: () => boolean;
}

const followed = new Set<string>();
/** Rises when a job starts or ends here, which outdates a listing that is on its way. */
let turn = 0;

function setFollowed(jobId: string, isFollowed: boolean): void {
  if (isFollowed) followed.add(jobId);
  else followed.delete(jobId);
  sessionStorage.setItem(FOLLOWED_KEY, JSON.stringify([...followed]));
}

function record(job: Job): void {
  const others = useJobs.getState().unfinished.filter(({ id }) => id !== job.id);
  const unfinished = isLive(job) || job.resumable ? [job, ...others] : others;
  useJobs.setState({ unfinished: unfinished.sort((left, right) => right.startedAt - left.startedAt) });
}

export function announceChange(): void {
  useChangesMade.setState(({ revision }) => ({ revision: revision + 1 }));
}

function noteProgress(job: Job): void {
  const last = useJobs.getState().unfinished.find(({ id }) => id === job.id);
  record(job);
  // Sends that were under way settle after the pause.
  if (job.state === 'paused' && (last?.state !== 'paused' || itemsSettled(last) !== itemsSettled(job)))
    announceChange();
}

function noteEnd(job: Job): void {
  turn++;
  record(job);
  announceChange();
}

const ENDINGS: Partial<Record<Job['state'], string>> = {
  done: 'Done',
  partial: 'Done in part',
  failed: 'Failed',
  cancelled: 'Cancelled',
  interrupted: 'Interrupted',
};

export function describeState({ state, counts }: Pick<Job, 'state' | 'counts'>): string {
  if (state === 'partial' && hasOnlyFailures({ counts })) return 'Not done';
  return ENDINGS[state] ?? (state === 'paused' ? 'Paused' : 'Running');
}

export function describeJob(job: Job): string {
  if ((!isLive(job) && !job.resumable) || job.total === null) return `${describeState(job)}: ${job.title}`;
  const progress = [`${formatCount(itemsSettled(job))} of ${formatCount(job.total)}`, describeProblems(job)];
  return `${describeState(job)} at ${progress.filter(Boolean).join(', ')}: ${job.title}`;
}

export function describeRecordFailure({ recordFailure }: Job): string {
  return recordFailure ? `Its end is not in the audit log yet. ${recordFailure.message}` : '';
}

function announce(job: Job): void {
  const outcome = job.failure?.message ?? job.note;
  const counts = countsBesideNote(job);
  const sentences = [`${describeState(job)}: ${job.title}`, outcome ?? '', counts, describeRecordFailure(job)];
  toast(sentences.filter(Boolean).map(asSentence).join(' '), ANNOUNCE_MS);
  useJobs.setState({ unseenEnd: job });
}

async function watch(jobId: string, view?: JobView): Promise<void> {
  try {
    for await (const update of engine.stream('jobs.watch', { jobId })) {
      if (isLive(update.job)) noteProgress(update.job);
      else noteEnd(update.job);
      const isAnnounced = !isLive(update.job) && !view?.isShown();
      view?.onUpdate(update);
      if (isAnnounced) announce(update.job);
    }
  } finally {
    setFollowed(jobId, false);
  }
}

function followInBackground(jobId: string): void {
  if (followed.has(jobId)) return;
  setFollowed(jobId, true);
  // The next listing finds the job again, or shows why it cannot.
  watch(jobId).catch(logIfFault);
}

/** The job counts as followed before it starts, since its items' results go only to the first watch. */
async function start(jobId: string, begin: () => Promise<Job>): Promise<void> {
  setFollowed(jobId, true);
  try {
    record(await begin());
    turn++;
  } catch (error) {
    setFollowed(jobId, false);
    throw error;
  }
}

/** Settles when the run ends. Throws if the gate refuses the plan. */
export async function applyPlan({ id }: Plan, confirm: string, view: JobView): Promise<void> {
  await start(id, () => engine.call('jobs.start', { planId: id, confirm, holdResults: true }));
  await watch(id, view);
}

/** Starts the next run of a stopped job. With a `view` it settles when that run ends, and otherwise once it has begun. */
export async function resumeJob({ id }: Job, view?: JobView): Promise<void> {
  await start(id, () => engine.call('jobs.resume', { jobId: id, holdResults: view !== undefined }));
  if (view) await watch(id, view);
  else watch(id).catch(reportError);
}

export async function abandonJob({ id }: Job): Promise<void> {
  noteEnd(await engine.call('jobs.abandon', { jobId: id }));
}

/** For a job that is running or paused, in any process. */
export function controlJob({ id }: Job, request: 'cancel' | 'pause' | 'resume'): void {
  engine.call('jobs.control', { jobId: id, request }).catch(reportError);
}

async function listJobs(): Promise<void> {
  const asked = turn;
  const listed = await engine.call('jobs.list', { unfinished: true });
  if (asked !== turn) return;
  const before = useJobs.getState();
  // What a watch has told is newer than a listing.
  const watched = new Map(before.unfinished.filter(({ id }) => followed.has(id)).map((job) => [job.id, job]));
  const unfinished = listed.map((job) => watched.get(job.id) ?? job);
  if (before.failure || JSON.stringify(unfinished) !== JSON.stringify(before.unfinished)) {
    useJobs.setState({ unfinished, failure: undefined });
  }
  for (const { id } of listed.filter(isLive)) followInBackground(id);
}

/** Keeps `useJobs` up to date for the life of the page. Other processes start jobs too, so it polls. */
export async function trackJobs(): Promise<never> {
  for (const jobId of JSON.parse(sessionStorage.getItem(FOLLOWED_KEY) ?? '[]') as string[]) followInBackground(jobId);
  for (;;) {
    await listJobs().catch((error: unknown) => useJobs.setState({ failure: toFailure(error) }));
    await pause(POLL_MS);
  }
}
