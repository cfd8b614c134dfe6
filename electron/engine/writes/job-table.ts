import { hostname } from 'node:os';
import { isLive } from '../../../shared/model/change.ts';
import type { AuditEntry, Job } from '../../../shared/model/change.ts';
import { hasCode, WeirError } from '../../../shared/model/errors.ts';
import type { Statement, Store } from '../store/store.ts';
import { auditStatement } from './audit.ts';

const LEASE_MS = 30_000;
const JOBS_KEPT = 1000;

export type JobRequest = 'cancel' | 'pause' | 'resume';

interface Holder {
  job: string;
  cluster: string;
  host: string;
  pid: number;
  expires: number;
}

/** On this computer the process is asked, so that work can go on at once after a crash. */
function isAbandoned({ host, pid, expires }: Holder): boolean {
  if (expires < Date.now()) return true;
  if (host !== hostname()) return false;
  try {
    return !process.kill(pid, 0);
  } catch (error) {
    return (error as NodeJS.ErrnoException).code === 'ESRCH';
  }
}

function endStatements(job: Job, cluster: string): Statement[] {
  const data = { counts: job.counts, note: job.note, result: job.result };
  return [
    auditStatement(job, cluster, job.state as AuditEntry['event'], { error: job.failure, data }),
    ['UPDATE jobs SET lease = NULL, job = ? WHERE id = ?', JSON.stringify(job), job.id],
  ];
}

/** The jobs of every process that shares the store. A live one holds a lease, which it keeps renewing. */
export class JobTable {
  readonly #store: Store;

  constructor(store: Store) {
    this.#store = store;
  }

  /** Takes the lease and writes the first audit entry, or does neither. */
  async begin(job: Job, cluster: string, lease: string, data: AuditEntry['data'], leaseOn = cluster): Promise<void> {
    await this.closeAbandoned();
    const sql = 'INSERT INTO jobs (id, cluster, lease, host, pid, expires, job) VALUES (?, ?, ?, ?, ?, ?, ?)';
    try {
      await this.#store.write(
        [sql, job.id, leaseOn, lease, hostname(), process.pid, Date.now() + LEASE_MS, JSON.stringify(job)],
        auditStatement(job, cluster, 'started', { data }),
        ['DELETE FROM jobs WHERE lease IS NULL AND rowid <= (SELECT max(rowid) FROM jobs) - ?', JOBS_KEPT],
      );
    } catch (error) {
      if (!hasCode(error, 'STORE_FAILED') || !error.message.includes('jobs.lease')) throw error;
      throw new WeirError('JOB_RUNNING', `Another job is doing the same to ${job.topic}.`, {
        hint: 'Wait for it, or cancel it under Activity or with `weir jobs cancel`.',
      });
    }
  }

  /** Saves the progress, and gives what has been asked of the job. One that has lost its lease must stop. */
  async renew(job: Job): Promise<JobRequest | null> {
    const sql = 'UPDATE jobs SET expires = ?, job = ? WHERE id = ? AND lease IS NOT NULL RETURNING request';
    const [row] = await this.#store.write([sql, Date.now() + LEASE_MS, JSON.stringify(job), job.id]);
    return row ? (row as { request: JobRequest | null }).request : 'cancel';
  }

  async end(job: Job, cluster: string): Promise<void> {
    await this.#store.write(...endStatements(job, cluster));
  }

  async ask(id: string, request: JobRequest): Promise<void> {
    const sql = `UPDATE jobs SET request = iif(request = 'cancel', request, ?) WHERE id = ? AND lease IS NOT NULL RETURNING id`;
    const asked = await this.#store.write([sql, request, id]);
    if (asked.length === 0) throw new WeirError('NOT_FOUND', `No job with the id ${id} is running.`);
  }

  async list(limit: number): Promise<Job[]> {
    await this.closeAbandoned();
    const rows = await this.#store.read<{ job: string }>('SELECT job FROM jobs ORDER BY rowid DESC LIMIT ?', limit);
    return rows.map(({ job }) => JSON.parse(job) as Job);
  }

  /** Gives each job whose process is gone the audit entry that it could not write. */
  async closeAbandoned(): Promise<void> {
    const sql = 'SELECT job, cluster, host, pid, expires FROM jobs WHERE lease IS NOT NULL';
    for (const holder of (await this.#store.read<Holder>(sql)).filter(isAbandoned)) {
      const last = JSON.parse(holder.job) as Job;
      const release = 'UPDATE jobs SET lease = NULL WHERE id = ? AND expires = ? AND lease IS NOT NULL RETURNING id';
      if ((await this.#store.write([release, last.id, holder.expires])).length === 0) continue;
      const note = 'Its process ended first. More may have been done than was counted.';
      const job: Job = isLive(last)
        ? { ...last, state: 'interrupted', endedAt: holder.expires - LEASE_MS, note }
        : last;
      await this.end(job, holder.cluster);
    }
  }
}
