import type { Job, JsonValue } from '../../../../shared/model/change.ts';
import type { Profile } from '../../../../shared/model/connection.ts';
import type { Statement, StoreThread } from '../store-thread.ts';
import { auditInsertion } from './audit.ts';
import type { NewAuditRow } from './audit.ts';
import { isHolding, isUnrenewed, leaseRemoval } from './leases.ts';
import type { LeaseHolder } from './leases.ts';
import type { PlanRecord } from './plans.ts';

const JOBS_KEPT = 1000;

/** What is kept only for as long as a job can be resumed. It may hold message values. */
export interface ResumeRecord {
  /** What `Change.saveInput` gave. */
  input: unknown;
  /** The record of the cluster that each connection reached, and the topic that was evidence of that. */
  clusters: { connection: string; topic: string | null; id: string }[];
  /** Those of its connections that are not saved, as when a URL was given. A profile holds no secret. */
  profiles: Profile[];
}

export interface JobProgress {
  job: Job;
  checkpoint: JsonValue;
}

export interface StoredJob extends JobProgress {
  /** Null for the jobs of formats 4 and 5. */
  plan: PlanRecord | null;
}

/** Whether a job can be resumed is never stored, so that it cannot disagree with what is kept. */
const JOB = `json_set(job, '$.resumable', json(iif(id IN (SELECT id FROM job_inputs), 'true', 'false'))) AS job`;

const UNFINISHED = 'SELECT id FROM job_inputs UNION SELECT job FROM lease_holders';

function progressUpdate({ job, checkpoint }: JobProgress, [condition, ...values]: Statement): Statement {
  const sql = `UPDATE jobs SET job = ?, checkpoint = ? WHERE id = ? AND ${condition}`;
  return [sql, JSON.stringify(job), JSON.stringify(checkpoint), job.id, ...values];
}

/** A statement, so that progress can be saved in one transaction with the renewal of the run's leases. */
export function progressSaving(progress: JobProgress, holder: Pick<LeaseHolder, 'token'>): Statement {
  return progressUpdate(progress, isHolding(holder));
}

function inputRemoval(id: string, [condition, ...values]: Statement): Statement {
  return [`DELETE FROM job_inputs WHERE id = ? AND ${condition} RETURNING id`, id, ...values];
}

/** The latest jobs of every process, and all that can still be resumed. */
export class JobTable {
  readonly #thread: StoreThread;

  constructor(thread: StoreThread) {
    this.#thread = thread;
  }

  /** Records a job's first run. False, with nothing written, if the run has lost its leases. */
  async begin(
    { job, plan, resume }: { job: Job; plan: PlanRecord; resume: ResumeRecord | null },
    holder: LeaseHolder,
    entry: NewAuditRow,
  ): Promise<boolean> {
    const [holding, token] = isHolding(holder) as [string, string];
    const addJob = `INSERT INTO jobs (id, job, plan) SELECT ?, ?, ? WHERE ${holding} RETURNING id`;
    const addInput = `INSERT INTO job_inputs SELECT ?, ? WHERE ${holding}`;
    const dropOld = `DELETE FROM jobs WHERE rowid <= (SELECT max(rowid) FROM jobs) - ?
      AND id NOT IN (${UNFINISHED})`;
    const added = await this.#thread.write(
      [addJob, job.id, JSON.stringify(job), JSON.stringify(plan), token],
      ...(resume ? [[addInput, job.id, JSON.stringify(resume), token] satisfies Statement] : []),
      auditInsertion(entry, isHolding(holder)),
      [dropOld, JOBS_KEPT],
    );
    return added.length > 0;
  }

  /**
   * Records a later run. False, with nothing written, if it has lost its leases, or if the job has been run or
   * abandoned since `stopped` was read.
   */
  async beginAgain(stopped: JobProgress, job: Job, { token }: LeaseHolder, entry: NewAuditRow): Promise<boolean> {
    const isNext: Statement = [
      `EXISTS (SELECT 1 FROM jobs stopped JOIN job_inputs USING (id) JOIN lease_holders ON lease_holders.job = id
         WHERE token = ? AND stopped.job ->> 'run' = ? AND stopped.checkpoint = ?)`,
      token,
      stopped.job.run,
      JSON.stringify(stopped.checkpoint),
    ];
    const [update, ...values] = progressUpdate({ job, checkpoint: stopped.checkpoint }, isNext);
    return (await this.#thread.write(auditInsertion(entry, isNext), [`${update} RETURNING id`, ...values])).length > 0;
  }

  /**
   * Records how a run ended, and frees its leases. A run that has lost them still corrects the counts that were
   * guessed for it, unless the job has been resumed since.
   */
  async end(progress: JobProgress, { token }: LeaseHolder, entry: NewAuditRow): Promise<void> {
    const { id, run, resumable } = progress.job;
    const isLatest: Statement = [
      `EXISTS (SELECT 1 FROM jobs latest WHERE latest.id = ? AND latest.job ->> 'run' = ?)`,
      id,
      run,
    ];
    const removed = await this.#thread.write(
      auditInsertion(entry, isLatest),
      progressUpdate(progress, isLatest),
      ...(resumable ? [] : [inputRemoval(id, isLatest)]),
      ...leaseRemoval(token),
    );
    if (removed.length > 0) await this.#emptyLog();
  }

  /** Records the end of a run whose process could not, unless that has renewed its leases after all. */
  async endFor(holder: LeaseHolder, progress: JobProgress, entry: NewAuditRow): Promise<void> {
    const isLost = isUnrenewed(holder);
    await this.#thread.write(
      auditInsertion(entry, isLost),
      progressUpdate(progress, isLost),
      ...leaseRemoval(holder.token, isLost),
    );
  }

  /** False if the job is running, or has nothing kept. */
  async abandon(id: string, entry: NewAuditRow): Promise<boolean> {
    const isStopped: Statement = [
      'EXISTS (SELECT 1 FROM job_inputs kept WHERE kept.id = ? AND kept.id NOT IN (SELECT job FROM lease_holders))',
      id,
    ];
    const removed = await this.#thread.write(auditInsertion(entry, isStopped), inputRemoval(id, isStopped));
    if (removed.length > 0) await this.#emptyLog();
    return removed.length > 0;
  }

  /** Newest first. */
  async list(limit: number, onlyUnfinished = false): Promise<Job[]> {
    const sql = `SELECT ${JOB} FROM jobs ${onlyUnfinished ? `WHERE id IN (${UNFINISHED})` : ''} ORDER BY rowid DESC LIMIT ?`;
    const rows = await this.#thread.read<{ job: string }>(sql, limit);
    return rows.map(({ job }) => JSON.parse(job) as Job);
  }

  async find(id: string): Promise<StoredJob | undefined> {
    const sql = `SELECT ${JOB}, plan, checkpoint FROM jobs WHERE id = ?`;
    const [row] = await this.#thread.read<Record<keyof StoredJob, string>>(sql, id);
    return row && { job: JSON.parse(row.job), plan: JSON.parse(row.plan), checkpoint: JSON.parse(row.checkpoint) };
  }

  async resumeRecord(id: string): Promise<ResumeRecord | undefined> {
    const [row] = await this.#thread.read<{ record: string }>('SELECT record FROM job_inputs WHERE id = ?', id);
    return row && (JSON.parse(row.record) as ResumeRecord);
  }

  /** The jobs that can be resumed, and whose last run ended before `time`. */
  async resumableSince(time: number): Promise<Job[]> {
    const sql = `SELECT ${JOB} FROM jobs WHERE id IN (SELECT id FROM job_inputs) AND job ->> 'endedAt' < ?`;
    return (await this.#thread.read<{ job: string }>(sql, time)).map(({ job }) => JSON.parse(job) as Job);
  }

  /** The ids of the jobs that are starting, are running or can be resumed. */
  async unfinished(): Promise<string[]> {
    return (await this.#thread.read<{ id: string }>(UNFINISHED)).map(({ id }) => id);
  }

  /** SQLite's log keeps the pages of a deleted row, with their message values, until it is emptied. */
  async #emptyLog(): Promise<void> {
    // The row is gone either way, and SQLite empties the log itself when the last process closes the store.
    await this.#thread.read('PRAGMA wal_checkpoint(TRUNCATE)').catch(() => undefined);
  }
}
