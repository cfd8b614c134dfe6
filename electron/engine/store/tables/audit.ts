import type { AuditEntry } from '../../../../shared/model/change.ts';
import type { Statement, StoreThread } from '../store-thread.ts';

export interface AuditRow extends AuditEntry {
  /** Which topic of that name. Null where the broker does not say, and in what format 4 stored. */
  topicInstance: string | null;
}

export type NewAuditRow = Omit<AuditRow, 'id'>;

export interface AuditQuery {
  /** The ids of cluster records. */
  clusters?: string[] | undefined;
  /** The topic may have been deleted, so a short name is matched by its text. */
  topic?: string | undefined;
  action?: string | undefined;
  job?: string | undefined;
  /** Only entries with a lower id. */
  before?: number | undefined;
  limit: number;
}

/** A statement, so that an entry can be written in one transaction with the change to its job, on the same condition. */
export function auditInsertion(
  { job, action, cluster, clusterId, topic, topicInstance, ...entry }: NewAuditRow,
  [condition, ...values]: Statement = ['TRUE'],
): Statement {
  const sql = `INSERT INTO audit (job, action, address, cluster, topic, topic_instance, entry)
    SELECT ?, ?, ?, ?, ?, ?, ? WHERE ${condition}`;
  return [sql, job, action, cluster, clusterId, topic ?? '', topicInstance, JSON.stringify(entry), ...values];
}

/** The audit log. A restore point is the `before` in the entry that started a job. */
export class AuditTable {
  readonly #thread: StoreThread;

  constructor(thread: StoreThread) {
    this.#thread = thread;
  }

  async add(row: NewAuditRow): Promise<void> {
    await this.#thread.write(auditInsertion(row));
  }

  /** Newest first. */
  async list(query: AuditQuery): Promise<AuditRow[]> {
    const { clusters, topic = null, action = null, job = null, before = null, limit } = query;
    const sql = `SELECT id, job, action, address AS cluster, cluster AS clusterId, nullif(topic, '') AS topic, topic_instance AS topicInstance, entry FROM audit
      WHERE (?1 IS NULL OR audit.cluster IN (SELECT value FROM json_each(?1)))
        AND (?2 IS NULL OR topic = ?2 OR substr(topic, -length(?2) - 1) = '/' || ?2)
        AND (?3 IS NULL OR action = ?3) AND (?4 IS NULL OR job = ?4) AND (?5 IS NULL OR id < ?5)
      ORDER BY id DESC LIMIT ?6`;
    const rows = await this.#thread.read<{ entry: string }>(
      sql,
      clusters ? JSON.stringify(clusters) : null,
      topic,
      action,
      job,
      before,
      limit,
    );
    return rows.map(({ entry, ...columns }) => ({ ...columns, ...JSON.parse(entry) }) as AuditRow);
  }
}
