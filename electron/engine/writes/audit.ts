import { hostname, userInfo } from 'node:os';
import type { AuditEntry, Job } from '../../../shared/model/change.ts';
import type { NewAuditRow } from '../store/tables/audit.ts';

export type AuditSubject = Pick<Job, 'id' | 'action' | 'title' | 'connection' | 'topic'>;

function actor(): string {
  try {
    return `${userInfo().username}@${hostname()}`;
  } catch {
    // A container may run under a user id that has no name.
    return `${process.getuid?.() ?? 'unknown'}@${hostname()}`;
  }
}

export function auditRow(
  { id, action, title, connection, topic }: AuditSubject,
  cluster: string,
  event: AuditEntry['event'],
  { error = null, data = {} }: Partial<Pick<AuditEntry, 'error' | 'data'>>,
): NewAuditRow {
  const at = new Date().toISOString();
  return {
    job: id,
    action,
    cluster,
    topic,
    topicInstance: null,
    at,
    event,
    title,
    actor: actor(),
    connection,
    error,
    data,
  };
}
