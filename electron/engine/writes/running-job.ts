import type { ItemResult, Job, JobState, JobUpdate, JsonValue } from '../../../shared/model/change.ts';
import { hasCode, toFailure, WeirError } from '../../../shared/model/errors.ts';
import { Notifier, sleep } from '../../async/flow.ts';
import { onAbort } from '../../async/on-abort.ts';
import { WritePermit } from '../../brokers/write-permit.ts';
import { Log } from '../../log/log.ts';
import type { JobProgress } from '../store/tables/jobs.ts';
import type { JobRequest } from '../store/tables/leases.ts';
import type { PlanRecord } from '../store/tables/plans.ts';
import type { Change, JobControl } from './change.ts';
import { leaseLost } from './held-leases.ts';
import type { HeldLeases, LeaseUser } from './held-leases.ts';

const log = new Log('writes');

const CHECK_EVERY_MS = 1000;
const UPDATE_EVERY_MS = 100;
const MAX_UNREAD_RESULTS = 10_000;
const MAX_PROBLEMS = 100;
const STAYS_DONE = 'What had reached the broker by then stays done.';

/** Throws why a job may no longer write. */
export type WriteCheck = (signal: AbortSignal) => Promise<void>;

export interface RunSetup extends JobProgress {
  plan: PlanRecord;
  change: Change<unknown>;
  leases: HeldLeases;
  checkWrites: WriteCheck;
  /** Whether to keep each item's result until `updatesWithResults` gives it. */
  holdResults: boolean;
  /** Stores the run's end, and frees its leases. Says why the job cannot be resumed, if that is others' doing. */
  recordEnd(progress: JobProgress): Promise<string | undefined>;
}

/** One run of a job, from the moment that its start is in the audit log. */
export class RunningJob implements JobControl, LeaseUser {
  readonly id: string;
  readonly plan: PlanRecord;
  readonly leaseToken: string;
  readonly signal: AbortSignal;
  readonly permit: WritePermit;
  /** Resolves once it has ended, freed what its change held, and tried to record that. */
  readonly ended: Promise<void>;
  readonly #job: Job;
  readonly #setup: RunSetup;
  readonly #stopping = new AbortController();
  readonly #changed = new Notifier();
  readonly #resumed = new Notifier();
  #checkpoint: JsonValue;
  #unread: ItemResult[] | null;
  #unrecordedResult: Record<string, unknown> = {};
  #stoppedAs: JobState = 'failed';
  #confirming: Promise<void> | undefined;
  #recording: Promise<void> | undefined;
  #version = 0;
  #hasEnded = false;

  constructor(setup: RunSetup) {
    this.id = setup.job.id;
    this.plan = setup.plan;
    this.leaseToken = setup.leases.holder.token;
    this.signal = this.#stopping.signal;
    this.permit = new WritePermit(this.id);
    this.#job = setup.job;
    this.#setup = setup;
    this.#checkpoint = setup.checkpoint;
    this.#unread = setup.holdResults ? [] : null;
    setup.leases.useFor(this);
    this.ended = this.#run();
  }

  holdsLease(): boolean {
    return this.#setup.leases.areTrusted;
  }

  confirmLease(): Promise<void> {
    return (this.#confirming ??= this.#renew().finally(() => (this.#confirming = undefined)));
  }

  saveCheckpoint(checkpoint: JsonValue): Promise<void> {
    this.#checkpoint = checkpoint;
    return this.#renew();
  }

  async checkConnections(): Promise<void> {
    await this.#checkWrites();
    // A failure has aborted the signal, which is how the caller hears of it.
    if (!this.holdsLease()) await this.confirmLease().catch(() => undefined);
  }

  async report(results: ItemResult[], checkpoint?: JsonValue): Promise<void> {
    const { counts, problems } = this.#job;
    for (const result of results) {
      counts[result.outcome] = (counts[result.outcome] ?? 0) + 1;
      const isProblem = result.outcome === 'failed' || result.outcome === 'unknown';
      if (isProblem && problems.length < MAX_PROBLEMS) problems.push(result);
      this.#unread?.push(result);
    }
    if (checkpoint !== undefined) this.#checkpoint = checkpoint;
    this.#announce();
    const mustWait = (): boolean => (this.#unread?.length ?? 0) > MAX_UNREAD_RESULTS || this.#job.state === 'paused';
    while (mustWait() && !this.signal.aborted) await this.#resumed.wait();
  }

  note(text: string | null): void {
    this.#job.note = text;
    this.#announce();
  }

  progress(): JobProgress {
    return { job: this.#job, checkpoint: this.#checkpoint };
  }

  snapshot(): Job {
    return structuredClone(this.#job);
  }

  handleRequest(request: JobRequest): void {
    if (this.#job.endedAt !== null || this.signal.aborted) return;
    if (request === 'cancel') {
      return this.#stop('cancelled', new WeirError('CANCELLED', 'The job was cancelled.', { hint: STAYS_DONE }));
    }
    this.#job.state = request === 'pause' ? 'paused' : 'running';
    this.#resumed.notify();
    this.#announce();
  }

  handleLoss(): void {
    this.#stop('interrupted', leaseLost());
  }

  /** For when the engine closes. The job settles what is under way, so its counts are exact. */
  interrupt(): void {
    this.#stop('interrupted', new WeirError('CANCELLED', 'Weir was closed while it ran.', { hint: STAYS_DONE }));
  }

  /** The job no longer waits for a reader. */
  dropResults(): void {
    this.#unread = null;
    this.#resumed.notify();
  }

  /** Tries again to store an end that the store did not take. */
  async retryRecording(): Promise<void> {
    if (this.#hasEnded && this.#job.recordFailure) await this.#record();
  }

  /** For any number of watchers. The last update comes only once the job's end has been stored, or could not be. */
  async *updates(signal: AbortSignal): AsyncGenerator<JobUpdate> {
    for await (const job of this.#snapshots(signal)) {
      yield { job, results: [] };
      if (!this.#hasEnded) await sleep(UPDATE_EVERY_MS, signal);
    }
  }

  /** For the one watcher that the results were held for. */
  async *updatesWithResults(signal: AbortSignal): AsyncGenerator<JobUpdate> {
    try {
      for await (const job of this.#snapshots(signal)) {
        const results = this.#unread?.splice(0) ?? [];
        this.#resumed.notify();
        yield { job: { ...job, result: { ...job.result, ...this.#unrecordedResult } }, results };
      }
    } finally {
      this.dropResults();
    }
  }

  async *#snapshots(signal: AbortSignal): AsyncGenerator<Job> {
    const stopWaking = onAbort(signal, this.#changed.notify);
    try {
      for (let seen = -1; ;) {
        const mustWait = (): boolean => !this.#hasEnded && (seen === this.#version || this.#job.endedAt !== null);
        while (mustWait() && !signal.aborted) await this.#changed.wait();
        signal.throwIfAborted();
        seen = this.#version;
        const isLast = this.#hasEnded;
        yield this.snapshot();
        if (isLast) return;
      }
    } finally {
      stopWaking();
    }
  }

  #announce(): void {
    this.#version++;
    this.#changed.notify();
  }

  /** The first reason to stop is the one that counts. */
  #stop(state: JobState, reason: unknown): void {
    if (this.signal.aborted || this.#job.endedAt !== null) return;
    this.#stoppedAs = state;
    this.#job.state = 'running';
    this.#stopping.abort(reason);
    this.#resumed.notify();
    this.#announce();
  }

  async #renew(): Promise<void> {
    try {
      await this.#setup.leases.renew();
    } catch (error) {
      this.#stop('failed', error);
      throw error;
    }
  }

  async #checkWrites(): Promise<void> {
    await this.#setup.checkWrites(this.signal).catch((error: unknown) => this.#stop('failed', error));
  }

  async #run(): Promise<void> {
    const { change, leases } = this.#setup;
    // This ends a job that is paused or waiting. One that is writing asks for itself.
    const checking = setInterval(() => void this.#checkWrites(), CHECK_EVERY_MS);
    Object.assign(this.#job, await this.#apply(), { endedAt: Date.now() });
    clearInterval(checking);
    leases.stopRenewing();
    await this.#record();
    await change.dispose?.().catch(log.drop('Could not release what a job held'));
    this.#hasEnded = true;
    this.#changed.notify();
  }

  async #apply(): Promise<Partial<Job>> {
    try {
      await this.checkConnections();
      this.signal.throwIfAborted();
      const { note, result = {}, unrecorded = {} } = await this.#setup.change.apply(this);
      this.#unrecordedResult = unrecorded;
      const { failed = 0, unknown = 0 } = this.#job.counts;
      return { state: failed + unknown > 0 ? 'partial' : 'done', note, result, resumable: false };
    } catch (error) {
      // An edit closes the old connection, which is then the cause of whatever failed.
      if (hasCode(error, 'CLOSED', 'CONNECTION_LOST')) await this.#checkWrites();
      // A write that `leaseGuard` refused fails like any other, and only a renewal tells the two apart.
      if (hasCode(error, 'STORE_FAILED')) await this.confirmLease().catch(() => undefined);
      const cause: unknown = this.signal.aborted ? this.signal.reason : error;
      const failure = toFailure(hasCode(cause, 'STORE_FAILED') ? stoppedByStore(cause) : cause);
      return { state: this.#stoppedAs, note: null, failure };
    }
  }

  #record(): Promise<void> {
    return (this.#recording ??= this.#tryRecording().finally(() => (this.#recording = undefined)));
  }

  async #tryRecording(): Promise<void> {
    const job = this.snapshot();
    delete job.recordFailure;
    try {
      const hint = await this.#setup.recordEnd({ job, checkpoint: this.#checkpoint });
      if (hint && job.failure) Object.assign(this.#job, { resumable: false, failure: { ...job.failure, hint } });
      delete this.#job.recordFailure;
    } catch (error) {
      this.#job.recordFailure = toFailure(error);
    }
  }
}

/** The store's own hint says that nothing in it was changed, which could be taken for the broker. */
function stoppedByStore({ code, message }: WeirError): WeirError {
  const hint = `Weir changes no broker without recording it, so the job stopped. ${STAYS_DONE} Make the store writable again, as by freeing some space.`;
  return new WeirError(code, message, { hint });
}
