import type { Command } from 'commander';
import { describeCounts, isLive } from '../../../shared/model/change.ts';
import type { Job } from '../../../shared/model/change.ts';
import { hasCode } from '../../../shared/model/errors.ts';
import { printJob } from '../apply-plan.ts';
import { limitGarbage } from '../heap.ts';
import { wholeNumber } from '../invocation.ts';
import type { Invocation } from '../invocation.ts';
import { note, showProgress } from '../terminal.ts';
import { attachTarget } from './replay-options.ts';

type JobAction = 'cancel' | 'pause' | 'resume';

interface ResumeOptions {
  toConnection?: string;
  toAdmin?: string;
}

function isStopped(job: Job): boolean {
  return job.resumable && !isLive(job);
}

async function ask(run: Invocation, jobId: string, request: JobAction): Promise<void> {
  showProgress("Asking the job's process, for at most 30 s");
  await run.api.call('jobs.control', { jobId, request }, run.signal).finally(() => showProgress(null));
  await run.done({ job: jobId, request }, `Asked the job to ${request}.`);
}

async function resume(run: Invocation, jobId: string, { toConnection, toAdmin }: ResumeOptions): Promise<void> {
  try {
    return await ask(run, jobId, 'resume');
  } catch (error) {
    // No process has it, so this one takes it over.
    if (!hasCode(error, 'NOT_FOUND')) throw error;
  }
  limitGarbage();
  const through: string[] = [];
  const hasConnectionFlags = Object.keys(run.profileFromFlags()).length > 0;
  if (run.options.connection !== undefined || hasConnectionFlags) through.push(await run.connection());
  if (toConnection !== undefined) through.push(await attachTarget(run, toConnection, toAdmin));
  const start = async (): Promise<Job> => {
    const job = await run.api.call('jobs.resume', { jobId, holdResults: true, through }, run.signal);
    if (!run.options.json) note(`Resuming: ${job.title}`);
    return job;
  };
  await printJob(run, start, {
    lines: ['items', 'result'],
    summary: ({ counts: { sent = 0, skipped = 0, failed = 0, unknown = 0 } }) => ({ sent, skipped, failed, unknown }),
  });
}

export function addJobCommands(program: Command, run: Invocation): void {
  const { api, signal } = run;
  const jobs = program.command('jobs').description('follow changes that the window or a command is making');
  jobs
    .command('list', { isDefault: true })
    .description('list jobs, newest first')
    .option('--limit <n>', 'at most this many', wholeNumber, 50)
    .option('--unfinished', 'only those that are running, are paused or can be resumed')
    .action(async (input: { limit: number; unfinished?: boolean }) => {
      const listed = await api.call('jobs.list', input, signal);
      await run.list(
        listed,
        {
          ID: ({ id }) => id,
          STARTED: ({ startedAt }) => new Date(startedAt).toISOString(),
          STATE: (job) => (isStopped(job) ? `${job.state}, resumable` : job.state),
          ITEMS: describeCounts,
          CHANGE: ({ title }) => title,
        },
        'No jobs.',
      );
      if (!run.options.json && listed.some(isStopped)) {
        note('Continue a resumable job with `weir jobs resume ID`, or give it up with `weir jobs abandon ID`.');
      }
    });
  for (const request of ['cancel', 'pause'] as const) {
    jobs
      .command(request)
      .description(`${request} a job, whichever process runs it`)
      .argument('<id>')
      .action((jobId: string) => ask(run, jobId, request));
  }
  jobs
    .command('resume')
    .description('wake a paused job, or continue here one that was stopped, with the same input')
    .argument('<id>')
    .option('--to-connection <url>', "a replay's target again, if its URL had a password")
    .option('--to-admin <url>', "that target's Pulsar REST address")
    .option('-y, --yes', "accepted, but not needed: the job's plan was confirmed when it began")
    .action((jobId: string, options: ResumeOptions) => resume(run, jobId, options));
  jobs
    .command('abandon')
    .description('give up a stopped job for good, and remove the input that was kept to resume it')
    .argument('<id>')
    .action(async (jobId: string) => {
      const { title } = await api.call('jobs.abandon', { jobId }, signal);
      await run.done({ job: jobId, request: 'abandon' }, `Abandoned: ${title}. What it had done stays done.`);
    });
}
