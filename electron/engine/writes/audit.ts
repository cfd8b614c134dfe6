import { hostname, userInfo } from 'node:os';
import type { ParsedInputOf } from '../../../shared/contract/api.ts';
import type { AuditEntry, Job } from '../../../shared/model/change.ts';
import type { Statement, Store } from '../store/store.ts';

export type AuditSubject = Pick<Job, 'id' | 'action' | 'title' | 'connection' | 'topic'>;

function actor(): string {
  try {
    return `${userInfo().username}@${hostname()}`;
  } catch {
    // A container may run under a user id that has no name.
    return `${process.getuid?.() ?? 'unknown'}@${hostname()}`;
  }
}

/** A statement, so that an entry is written together with the change to its job. */
export function auditStatement(
  { id, action, title, connection, topic }: AuditSubject,
  cluster: string,
  event: AuditEntry['event'],
  { error = null, data = {} }: Partial<Pick<AuditEntry, 'error' | 'data'>>,
): Statement {
  const entry = { at: new Date().toISOString(), event, title, actor: actor(), connection, error, data };
  const sql = 'INSERT INTO audit (job, action, cluster, topic, entry) VALUES (?, ?, ?, ?, ?)';
  return [sql, id, action, cluster, topic, JSON.stringify(entry)];
}

export type AuditQuery = Omit<ParsedInputOf<'audit.list'>, 'connection'> & { cluster?: string | undefined };

/** The topic may have been deleted, so a short name is matched by its text. */
export async function readAudit(store: Store, query: AuditQuery): Promise<AuditEntry[]> {
  const { cluster = null, topic = null, action = null, job = null, before = null, limit } = query;
  const sql = `SELECT id, job, action, cluster, topic, entry FROM audit
    WHERE (?1 IS NULL OR cluster = ?1) AND (?2 IS NULL OR topic = ?2 OR substr(topic, -length(?2) - 1) = '/' || ?2)
      AND (?3 IS NULL OR action = ?3) AND (?4 IS NULL OR job = ?4) AND (?5 IS NULL OR id < ?5)
    ORDER BY id DESC LIMIT ?6`;
  const rows = await store.read<{ entry: string }>(sql, cluster, topic, action, job, before, limit);
  return rows.map(({ entry, ...columns }) => ({ ...columns, ...JSON.parse(entry) }) as AuditEntry);
}
