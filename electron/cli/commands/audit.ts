import type { Command } from 'commander';
import { wholeNumber } from '../invocation.ts';
import type { Invocation } from '../invocation.ts';
import { warnOfUnassignedRecords } from '../unassigned-records.ts';
import { addJobCommands } from './jobs.ts';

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

  addJobCommands(program, run);
}
