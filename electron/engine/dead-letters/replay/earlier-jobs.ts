// What other jobs mean for a replay that is being planned.
import { isLive } from '../../../../shared/model/change.ts';
import type { Store } from '../../store/store.ts';
import type { PlanRecord } from '../../store/tables/plans.ts';
import { jobNotFound } from '../../writes/jobs.ts';
import type { Jobs } from '../../writes/jobs.ts';
import type { MessageSet } from '../message-set.ts';

const UNFINISHED_READ = 100;

/** A mistyped id would leave nothing out. The audit log knows jobs that the list of jobs has dropped. */
export async function checkJobsExist(store: Store, ids: readonly string[]): Promise<void> {
  for (const job of ids) if ((await store.audit.list({ job, limit: 1 })).length === 0) throw jobNotFound(job);
}

/** The ids of those that read this topic of one of these clusters. A job itself names only its target. */
export async function unfinishedReplays(store: Store, topic: string, clusters: string[]): Promise<string[]> {
  const ids: string[] = [];
  for (const { id, action } of await store.jobs.list(UNFINISHED_READ, true)) {
    if (action !== 'letters.replay') continue;
    const resources = (await store.jobs.find(id))?.plan?.resources ?? [];
    const journal = resources.find(({ kind, name }) => kind === 'journal' && name === topic);
    const reached = (journal && (await store.jobs.resumeRecord(id))?.clusters) ?? [];
    if (reached.some((each) => each.connection === journal?.connection && clusters.includes(each.id))) ids.push(id);
  }
  return ids;
}

function replaysFrom({ instances }: MessageSet, { action, resources }: PlanRecord): boolean {
  const journals = action === 'letters.replay' ? resources.filter(({ kind }) => kind === 'journal') : [];
  return journals.some((journal) =>
    instances.some(
      ({ name, instance, connection }) =>
        name === journal.name &&
        instance === journal.instance &&
        (instance !== null || connection.profile.name === journal.connection),
    ),
  );
}

/** An operator who plans anew after a crash would send the rest without the stopped job's steps. */
export async function stoppedJobWarnings(jobs: Jobs, messageSet: MessageSet): Promise<string[]> {
  const warnings: string[] = [];
  for (const job of await jobs.list(UNFINISHED_READ, true)) {
    const plan = isLive(job) ? null : (await jobs.find(job.id)).plan;
    if (!plan || !replaysFrom(messageSet, plan)) continue;
    warnings.push(
      `The job ${job.id} stopped before its end: "${job.title}". This plan does not take over its choice, steps or rate. To go on with those, resume that job.`,
    );
  }
  return warnings;
}
