import type { Command } from 'commander';
import { describeCounts } from '../../../shared/model/change.ts';
import { wholeNumber } from '../invocation.ts';
import type { Invocation } from '../invocation.ts';
import { warnOfUnassignedRecords } from '../unassigned-records.ts';

export function addAuditCommands(program: Command, run: Invocation): void {
  const { api, signal } = run;

  program
    .command('audit')
    .description('print the log of changes made from this computer, oldest first; with -c, to that cluster only')
    .argument('[topic]')
    .option('--limit <n>', 'the newest n entries', wholeNumber, 200)
    .option('--job <id>', "only this job's entries")
    .action(async (topic: string | undefined, { limit, job }: { limit: number; job?: string }) => {
      const connection = run.options.connection === undefined ? undefined : await run.connection();
      const entries = await api.call('audit.list', { connection, topic, job, limit }, signal);
      if (connection !== undefined) await warnOfUnassignedRecords(run, connection, 'entries');
      await run.list(
        entries.reverse(),
        {
          TIME: ({ at }) => at,
          WHO: ({ actor }) => actor,
          CONNECTION: (entry) => entry.connection,
          EVENT: ({ event }) => event,
          CHANGE: ({ title, error }) => (error ? `${title}: ${error.message}` : title),
        },
        'No changes have been recorded.',
      );
    });

  const jobs = program.command('jobs').description('follow changes that the window or a command is making');
  jobs
    .command('list', { isDefault: true })
    .description('list jobs, newest first')
    .option('--limit <n>', 'at most this many', wholeNumber, 50)
    .action(async ({ limit }: { limit: number }) => {
      await run.list(
        await api.call('jobs.list', { limit }, signal),
        {
          ID: ({ id }) => id,
          STARTED: ({ startedAt }) => new Date(startedAt).toISOString(),
          STATE: ({ state }) => state,
          ITEMS: describeCounts,
          CHANGE: ({ title }) => title,
        },
        'No jobs.',
      );
    });
  for (const request of ['cancel', 'pause', 'resume'] as const) {
    jobs
      .command(request)
      .description(`${request} a job, whichever process runs it`)
      .argument('<id>')
      .action(async (jobId: string) => {
        await api.call('jobs.control', { jobId, request }, signal);
        await run.done({ job: jobId, request }, `Asked the job to ${request}.`);
      });
  }
}
