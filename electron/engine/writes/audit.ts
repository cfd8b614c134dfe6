import type { AuditEntry, Job } from '../../../shared/model/change.ts';
import type { NewAuditRow } from '../store/tables/audit.ts';

export type AuditSubject = Pick<Job, 'id' | 'action' | 'title' | 'connection' | 'topic' | 'actor'>;

export type AuditCluster = Pick<AuditEntry, 'cluster' | 'clusterId'>;

export function auditRow(
  { id, action, title, connection, topic, actor = 'unknown' }: AuditSubject,
  { cluster, clusterId }: AuditCluster,
  event: AuditEntry['event'],
  { error = null, data = {}, topicInstance = null }: Partial<Pick<NewAuditRow, 'error' | 'data' | 'topicInstance'>>,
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
