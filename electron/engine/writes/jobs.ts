import { hostname } from 'node:os';
import { isLive } from '../../../shared/model/change.ts';
import type { AuditEntry, Job } from '../../../shared/model/change.ts';
import { WeirError } from '../../../shared/model/errors.ts';
import type { Store } from '../store/store.ts';
import type { AuditTable, NewAuditRow } from '../store/tables/audit.ts';
import type { JobRequest, JobTable, LeaseHolder } from '../store/tables/jobs.ts';
import { auditRow } from './audit.ts';
import type { JobClusters } from './planned-clusters.ts';

const LEASE_MS = 30_000;

/**
 * Whether a lease's holder is gone. A process on this computer is checked directly, so that work can resume at once
 * after a crash.
 */
function isAbandoned({ host, pid, expires }: LeaseHolder): boolean {
  if (expires < Date.now()) return true;
  if (host !== hostname()) return false;
  try {
    return !process.kill(pid, 0);
  } catch (error) {
    return (error as NodeJS.ErrnoException).code === 'ESRCH';
  }
}

/** The jobs of every process that shares the store. A live one holds a lease, which it keeps renewing. */
export class Jobs {
  readonly #table: JobTable;
  readonly #audit: AuditTable;

  constructor({ jobs, audit }: Store) {
    this.#table = jobs;
    this.#audit = audit;
  }

  /** Takes the lease and writes the first audit entry, or does neither. */
  async begin(
    job: Job,
    clusters: JobClusters,
    name: string,
    entry: Pick<NewAuditRow, 'data' | 'topicInstance'>,
  ): Promise<void> {
    await this.closeAbandoned();
    const holder = { job, host: hostname(), pid: process.pid, expires: Date.now() + LEASE_MS };
    const lease = { name, clusters: clusters.lease };
    if (await this.#table.begin(holder, lease, auditRow(job, clusters.audit, 'started', entry))) return;
    throw new WeirError('JOB_RUNNING', `Another job is doing the same to ${job.topic}.`, {
      remedy: { kind: 'cancelJob' },
    });
  }

  /** Saves the progress, and gives what has been asked of the job. One that has lost its lease must stop. */
  async renew(job: Job): Promise<JobRequest | null> {
    const renewed = await this.#table.renew(job, Date.now() + LEASE_MS);
    return renewed ? renewed.request : 'cancel';
  }

  async end(job: Job): Promise<void> {
    const [started] = await this.#audit.list({ job: job.id, limit: 1 });
    if (!started) throw new WeirError('STORE_FAILED', 'The store no longer has its start.');
    const data = { counts: job.counts, note: job.note, result: job.result };
    await this.#table.end(job, auditRow(job, started, job.state as AuditEntry['event'], { error: job.failure, data }));
  }

  async ask(id: string, request: JobRequest): Promise<void> {
    if (!(await this.#table.ask(id, request))) throw new WeirError('NOT_FOUND', `No job with the id ${id} is running.`);
  }

  async list(limit: number): Promise<Job[]> {
    await this.closeAbandoned();
    return this.#table.list(limit);
  }

  /** Gives each job whose process is gone the audit entry that it could not write. */
  async closeAbandoned(): Promise<void> {
    for (const holder of (await this.#table.leaseHolders()).filter(isAbandoned)) {
      if (!(await this.#table.release(holder))) continue;
      const note = 'Its process ended first. More may have been done than was counted.';
      const job: Job = isLive(holder.job)
        ? { ...holder.job, state: 'interrupted', endedAt: holder.expires - LEASE_MS, note }
        : holder.job;
      await this.end(job);
    }
  }
}
