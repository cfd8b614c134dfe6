import type { AuditEntry, Job } from '../../../shared/model/change.ts';
import type { NewAuditRow } from '../store/tables/audit.ts';
import type { PlanRecord } from '../store/tables/plans.ts';

export type AuditSubject = Pick<Job, 'id' | 'action' | 'title' | 'connection' | 'topic' | 'actor'>;

/** Where a change was made: the cluster that is written to, and which topic of its name. */
export type AuditPlace = Pick<NewAuditRow, 'cluster' | 'clusterId' | 'topicInstance'>;

export function auditRow(
  { id, action, title, connection, topic, actor = 'unknown' }: AuditSubject,
  { cluster, clusterId, topicInstance }: AuditPlace,
  event: AuditEntry['event'],
  { error = null, data = {} }: Partial<Pick<NewAuditRow, 'error' | 'data'>> = {},
): NewAuditRow {
  const at = new Date().toISOString();
  return {
    job: id,
    action,
    cluster,
    clusterId,
    topic,
    topicInstance,
    at,
    event,
    title,
    actor,
    connection,
    error,
    data,
  };
}

/** What was asked for and what the plan showed, for the entry that starts or refuses it. */
export function plannedData({
  input,
  resources,
  effects,
  conditions,
  facts,
  warnings,
}: PlanRecord): AuditEntry['data'] {
  return { input, resources, effects, conditions, facts, warnings };
}

/** The entry for a run that has ended. Of an item that went wrong it keeps only the fields that every item has. */
export function endRow(job: Job, place: AuditPlace): NewAuditRow {
  const { counts, note, result, run, failure } = job;
  const problems = job.problems.map(({ item, outcome, error }) => ({ item, outcome, error }));
  const data = { counts, note, result, run, problems };
  return auditRow(job, place, job.state as AuditEntry['event'], { error: failure, data });
}
