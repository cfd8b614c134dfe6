import type { Job } from '../../../../shared/model/change.ts';
import { hasCode } from '../../../../shared/model/errors.ts';
import { auditInsertion } from './audit.ts';
import type { NewAuditRow } from './audit.ts';
import type { StoreThread } from '../store-thread.ts';
import { ANY_OF } from './clusters.ts';

const JOBS_KEPT = 1000;

export type JobRequest = 'cancel' | 'pause' | 'resume';

export interface Lease {
  name: string;
  /** The records of one cluster. The lease is taken on the first, and must be free on all. */
  clusters: string[];
}

export interface LeaseHolder {
  job: Job;
  host: string;
  pid: number;
  expires: number;
}

/** The latest jobs of every process. One job at a time holds a lease of a given name on a cluster. */
export class JobTable {
  readonly #thread: StoreThread;

  constructor(thread: StoreThread) {
    this.#thread = thread;
  }

  /** Takes the lease and writes the audit entry. False, with neither done, if another job holds the lease. */
  async begin(
    { job, host, pid, expires }: LeaseHolder,
    { name, clusters }: Lease,
    entry: NewAuditRow,
  ): Promise<boolean> {
    // Choosing the record of a job that holds the lease makes the insertion break the table's unique key.
    const sql = `INSERT INTO jobs (id, cluster, lease, host, pid, expires, job)
      VALUES (?, coalesce((SELECT cluster FROM jobs WHERE lease = ? AND cluster IN (${ANY_OF})), ?), ?, ?, ?, ?, ?)`;
    try {
      await this.#thread.write(
        [sql, job.id, name, JSON.stringify(clusters), clusters[0]!, name, host, pid, expires, JSON.stringify(job)],
        auditInsertion(entry),
        ['DELETE FROM jobs WHERE lease IS NULL AND rowid <= (SELECT max(rowid) FROM jobs) - ?', JOBS_KEPT],
      );
      return true;
    } catch (error) {
      if (hasCode(error, 'STORE_FAILED') && error.message.includes('jobs.lease')) return false;
      throw error;
    }
  }

  /** Saves the job's progress. Undefined if it has lost its lease. */
  async renew(job: Job, expires: number): Promise<{ request: JobRequest | null } | undefined> {
    const sql = 'UPDATE jobs SET expires = ?, job = ? WHERE id = ? AND lease IS NOT NULL RETURNING request';
    const [row] = await this.#thread.write<{ request: JobRequest | null }>([sql, expires, JSON.stringify(job), job.id]);
    return row;
  }

  async end(job: Job, entry: NewAuditRow): Promise<void> {
    const sql = 'UPDATE jobs SET lease = NULL, job = ? WHERE id = ?';
    await this.#thread.write(auditInsertion(entry), [sql, JSON.stringify(job), job.id]);
  }

  /** Nothing overrides a cancellation. False if the job is not running. */
  async ask(id: string, request: JobRequest): Promise<boolean> {
    const sql = `UPDATE jobs SET request = iif(request = 'cancel', request, ?) WHERE id = ? AND lease IS NOT NULL RETURNING id`;
    return (await this.#thread.write([sql, request, id])).length > 0;
  }

  /** Newest first. */
  async list(limit: number): Promise<Job[]> {
    const rows = await this.#thread.read<{ job: string }>('SELECT job FROM jobs ORDER BY rowid DESC LIMIT ?', limit);
    return rows.map(({ job }) => JSON.parse(job) as Job);
  }

  async leaseHolders(): Promise<LeaseHolder[]> {
    const sql = 'SELECT job, host, pid, expires FROM jobs WHERE lease IS NOT NULL';
    const rows = await this.#thread.read<Omit<LeaseHolder, 'job'> & { job: string }>(sql);
    return rows.map((row) => ({ ...row, job: JSON.parse(row.job) as Job }));
  }

  /** False if the lease was renewed or released after `holder` was read. */
  async release({ job, expires }: LeaseHolder): Promise<boolean> {
    const sql = 'UPDATE jobs SET lease = NULL WHERE id = ? AND expires = ? AND lease IS NOT NULL RETURNING id';
    return (await this.#thread.write([sql, job.id, expires])).length > 0;
  }
}
