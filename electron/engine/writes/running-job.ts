import type { ItemResult, Job, JobUpdate } from '../../../shared/model/change.ts';
import { hasCode, toFailure, WeirError } from '../../../shared/model/errors.ts';
import { Notifier } from '../../async/flow.ts';
import { WritePermit } from '../../brokers/write-permit.ts';
import { Log } from '../../log/log.ts';
import type { JobRequest } from '../store/tables/jobs.ts';
import type { Change, JobControl } from './change.ts';
import type { Jobs } from './jobs.ts';

const log = new Log('writes');

const RENEW_EVERY_MS = 1000;
const MAX_UNREAD_RESULTS = 10_000;
const MAX_PROBLEMS = 100;

/** Throws why a job may no longer write. */
export type WriteCheck = (signal: AbortSignal) => Promise<void>;

/** One change being applied, from the moment that it holds its lease. */
export class RunningJob implements JobControl {
  readonly id: string;
  readonly signal: AbortSignal;
  readonly permit: WritePermit;
  /** Resolves once its end is in the audit log. */
  readonly ended: Promise<void>;
  readonly #job: Job;
  readonly #checkWrites: WriteCheck;
  readonly #stopping = new AbortController();
  readonly #changed = new Notifier();
  readonly #resumed = new Notifier();
  #unread: ItemResult[] = [];
  #hasUpdate = true;
  #isRecorded = false;

  constructor(job: Job, change: Change<unknown>, jobs: Jobs, checkWrites: WriteCheck) {
    this.id = job.id;
    this.signal = this.#stopping.signal;
    this.permit = new WritePermit(job.id);
    this.#job = job;
    this.#checkWrites = checkWrites;
    this.ended = this.#run(change, jobs);
  }

  async checkConnections(): Promise<void> {
    try {
      await this.#checkWrites(this.signal);
    } catch (error) {
      this.#stopping.abort(error);
      this.#resumed.notify();
    }
  }

  holdsLease(): boolean {
    return true;
  }

  async confirmLease(): Promise<void> {}

  async saveCheckpoint(): Promise<void> {}

  async report(results: ItemResult[]): Promise<void> {
    const { counts, problems } = this.#job;
    for (const result of results) {
      counts[result.outcome] = (counts[result.outcome] ?? 0) + 1;
      const isProblem = result.outcome === 'failed' || result.outcome === 'unknown';
      if (isProblem && problems.length < MAX_PROBLEMS) problems.push(result);
      this.#unread.push(result);
    }
    this.#announce();
    const mustWait = (): boolean => this.#unread.length > MAX_UNREAD_RESULTS || this.#job.state === 'paused';
    while (mustWait() && !this.signal.aborted) await this.#resumed.wait();
  }

  note(text: string | null): void {
    this.#job.note = text;
    this.#announce();
  }

  handleRequest(request: JobRequest | null): void {
    if (request === null || this.#job.endedAt !== null) return;
    if (request === 'cancel')
      this.#stopping.abort(
        new WeirError('CANCELLED', 'The job was cancelled.', {
          hint: 'What had reached the broker by then stays done.',
        }),
      );
    this.#job.state = request === 'pause' && !this.signal.aborted ? 'paused' : 'running';
    this.#resumed.notify();
    this.#announce();
  }

  /** The job's updates, for one reader. The final one is yielded only once the job's end is in the audit log. */
  async *updates(): AsyncGenerator<JobUpdate> {
    for (;;) {
      while (!this.#isRecorded && (!this.#hasUpdate || this.#job.endedAt !== null)) await this.#changed.wait();
      const isLast = this.#isRecorded;
      const results = this.#unread;
      this.#unread = [];
      this.#hasUpdate = false;
      this.#resumed.notify();
      yield { job: structuredClone(this.#job), results };
      if (isLast) return;
    }
  }

  #announce(): void {
    this.#hasUpdate = true;
    this.#changed.notify();
  }

  async #run(change: Change<unknown>, jobs: Jobs): Promise<void> {
    const job = this.#job;
    // A renewal that fails is tried again, and the lease outlasts many of them.
    const renew = (): void =>
      void jobs
        .renew(job)
        .then(
          (request) => this.handleRequest(request),
          log.drop("Could not renew a job's lease", { kind: job.action }),
        );
    const renewing = setInterval(() => {
      renew();
      // This ends a job that is paused or waiting. One that is writing asks for itself.
      void this.checkConnections();
    }, RENEW_EVERY_MS);
    try {
      await this.checkConnections();
      this.signal.throwIfAborted();
      const { note, result = {} } = await change.apply(this);
      Object.assign(job, { state: job.problems.length > 0 ? 'partial' : 'done', note, result });
    } catch (error) {
      // An edit closes the old connection, which is then the cause of whatever failed.
      if (hasCode(error, 'CLOSED', 'CONNECTION_LOST')) await this.checkConnections();
      const failure = toFailure(this.signal.aborted ? this.signal.reason : error);
      const isCancelled = this.signal.aborted && failure.code === 'CANCELLED';
      Object.assign(job, { state: isCancelled ? 'cancelled' : 'failed', note: null, failure });
    }
    clearInterval(renewing);
    job.endedAt = Date.now();
    await jobs.end(job).catch((error: unknown) => {
      job.note = `${job.note ?? ''} Its end is not in the audit log. ${toFailure(error).message}`.trim();
    });
    this.#isRecorded = true;
    this.#changed.notify();
  }
}
