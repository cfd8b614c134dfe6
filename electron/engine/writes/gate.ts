import { randomUUID } from 'node:crypto';
import { isDeepStrictEqual } from 'node:util';
import { isConfirmed, isLive } from '../../../shared/model/change.ts';
import type { Job, JobUpdate, Plan } from '../../../shared/model/change.ts';
import { fromFailure, hasCode, toFailure, WeirError } from '../../../shared/model/errors.ts';
import { sleep } from '../../async/flow.ts';
import { onAbort } from '../../async/on-abort.ts';
import { Log } from '../../log/log.ts';
import type { Connections } from '../connections/connections.ts';
import type { Store } from '../store/store.ts';
import type { StoredJob } from '../store/tables/jobs.ts';
import type { JobRequest } from '../store/tables/leases.ts';
import type { PlanRecord } from '../store/tables/plans.ts';
import { auditRow, plannedData } from './audit.ts';
import type { AuditPlace } from './audit.ts';
import type { Change } from './change.ts';
import { JobStarter } from './job-starter.ts';
import type { PreparedChange, RunRequest } from './job-starter.ts';
import { Jobs } from './jobs.ts';
import { PLAN_AGAIN, toPlan, toPlanRecord } from './plan-record.ts';
import type { PlanOrigin } from './plan-record.ts';
import { checkClustersAreSame, PlannedClusters } from './planned-clusters.ts';
import type { StoppedJob } from './planner.ts';
import { RestoredConnections } from './restored-connections.ts';
import type { RunningJob } from './running-job.ts';
import { checkTopicsAreSame } from './same-topic.ts';
import { changeRefusal } from './write-checks.ts';

const log = new Log('writes');

const PLAN_LIFE_MS = 30 * 60_000;
const POLL_EVERY_MS = 500;

interface HeldPlan extends PreparedChange {
  expiry: NodeJS.Timeout;
  /** Why its record is not in the store. It can be shown, but not applied. */
  storeFailure: WeirError | null;
}

export interface JobCaller {
  actor: string;
  /** Cancels the checks. It does nothing to a job that has begun. */
  signal: AbortSignal;
  /** The signal of a session. Each item's result is kept for that session's next `watch`, or until the session ends. */
  holdResultsFor?: AbortSignal | undefined;
}

export interface ResumeSteps {
  /** Throws unless the caller may plan the job's next run. */
  authoriseRun(): void;
  /** Throws unless the caller may open connections that are not saved. */
  authoriseProfiles: () => void;
  rebuild(stopped: StoppedJob): Promise<Change<unknown>>;
}

export function planGone(): WeirError {
  return new WeirError('PLAN_STALE', 'That plan has been applied, discarded or kept too long.', { hint: PLAN_AGAIN });
}

function notResumable({ id, state }: Job, verb: string): WeirError {
  const isFinished = state === 'done' || state === 'partial';
  const why = isFinished ? 'has run to its end' : 'was abandoned, or is of a kind that cannot be continued';
  return new WeirError('NOT_FOUND', `The job ${id} ${why}, so there is nothing to ${verb}.`);
}

function runRequest({ actor, signal, holdResultsFor }: JobCaller): RunRequest {
  return { actor, signal, holdResults: holdResultsFor !== undefined };
}

/** The one way to change a broker: it stores plans, and applies each at most once, as an audited job. */
export class Gate {
  readonly jobs: Jobs;
  readonly #store: Store;
  readonly #connections: Connections;
  readonly #starter: JobStarter;
  readonly #restored: RestoredConnections;
  readonly #held = new Map<string, HeldPlan>();
  readonly #heldResults = new Map<string, { running: RunningJob; session: AbortSignal; forget(): void }>();
  /** Each settles once its run was refused or has ended. */
  readonly #runs = new Set<Promise<unknown>>();
  #isClosing = false;

  constructor(store: Store, connections: Connections) {
    this.jobs = new Jobs(store);
    this.#store = store;
    this.#connections = connections;
    this.#starter = new JobStarter(store, connections, this.jobs);
    this.#restored = new RestoredConnections(connections);
  }

  async hold<Detail>(origin: PlanOrigin, change: Change<Detail>, signal: AbortSignal): Promise<Plan<Detail>> {
    try {
      const clusters = await PlannedClusters.observe(change, signal);
      const notAllowed = await changeRefusal(this.#connections, change, signal);
      const plan = toPlanRecord(randomUUID(), origin, change);
      const storeFailure = await this.#store.plans.add(plan, Date.now() + PLAN_LIFE_MS).then(
        () => null,
        (error: unknown) => (hasCode(error, 'STORE_FAILED') ? error : Promise.reject(error)),
      );
      const expiry = setTimeout(() => void this.discard(plan.id), PLAN_LIFE_MS).unref();
      this.#held.set(plan.id, { plan, change, clusters, expiry, storeFailure });
      return toPlan(plan, notAllowed ?? storeFailure, change);
    } catch (error) {
      await change.dispose?.();
      throw error;
    }
  }

  async discard(id: string): Promise<void> {
    const held = this.#take(id);
    if (!held) return;
    await held.change.dispose?.().catch(log.drop('Could not release what a discarded plan held'));
    // A record that stays behind expires, and nothing can apply it.
    if (!held.storeFailure) await this.#store.plans.remove(id).catch(log.drop('Could not remove a discarded plan'));
  }

  /** Applies a plan. The job goes on whatever becomes of the caller. */
  start(id: string, typed: string | undefined, caller: JobCaller): Promise<Job> {
    return this.#track(this.#start(id, typed, caller), caller);
  }

  /** Wakes a job that is alive, in whichever process. Otherwise its next run starts in this one. */
  async resume(id: string, steps: ResumeSteps, caller: JobCaller): Promise<Job> {
    const isAwake = isLive((await this.jobs.find(id)).job) && (await this.#ask(id, 'resume', caller.signal));
    const stored = await this.jobs.find(id);
    if (isAwake) return stored.job;
    steps.authoriseRun();
    return this.#track(this.#startAgain(stored, steps, caller), caller);
  }

  async abandon({ job }: StoredJob, actor: string): Promise<Job> {
    if (!job.resumable) throw notResumable(job, 'abandon');
    if (await this.jobs.abandon(job, actor, 'It was abandoned.')) return { ...job, resumable: false };
    throw new WeirError('JOB_RUNNING', `The job ${job.id} has not stopped.`, { remedy: { kind: 'cancelJob' } });
  }

  /** Follows a job until its run ends. `session` is the signal that results may have been held for. */
  async *watch(id: string, session: AbortSignal, signal: AbortSignal): AsyncGenerator<JobUpdate> {
    const held = this.#heldResults.get(id);
    if (held?.session === session) {
      held.forget();
      return yield* held.running.updatesWithResults(signal);
    }
    const own = this.jobs.own.get(id);
    if (own) return yield* own.updates(signal);
    for (let last: Job | undefined; ; await sleep(POLL_EVERY_MS, signal)) {
      const { job } = await this.jobs.find(id);
      if (!isDeepStrictEqual(job, last)) yield { job, results: [] };
      if (!isLive(job)) return;
      last = job;
    }
  }

  /** A job in another process gets the request when it next renews its leases. One in this process needs no store. */
  async control(id: string, request: JobRequest, signal: AbortSignal): Promise<void> {
    if (await this.#ask(id, request, signal)) return;
    throw new WeirError('NOT_FOUND', `No job with the id ${id} is running.`);
  }

  /** The jobs of this process that are running or paused. */
  runningJobs(): Job[] {
    return [...this.jobs.own.values()].map((running) => running.snapshot()).filter(isLive);
  }

  /** Stops this process's jobs where they are. Those that can be resumed stay so. */
  async close(): Promise<void> {
    this.#isClosing = true;
    for (const running of this.jobs.own.values()) running.interrupt();
    await Promise.all([...this.#runs, ...[...this.#held.keys()].map((id) => this.discard(id))]);
    await Promise.all([...this.jobs.own.values()].map((running) => running.retryRecording()));
  }

  /** False if no process has the job. */
  async #ask(id: string, request: JobRequest, signal: AbortSignal): Promise<boolean> {
    const own = this.jobs.own.get(id);
    if (own && isLive(own.progress().job)) {
      own.handleRequest(request);
      return true;
    }
    await this.jobs.tidy();
    const asked = await this.#store.leases.ask(id, request);
    if (!asked) return false;
    // A process that is suspended or hung sends nothing, so only a request to resume would go unmet.
    return request !== 'resume' || this.jobs.answers(asked, signal);
  }

  #take(id: string): HeldPlan | undefined {
    const held = this.#held.get(id);
    this.#held.delete(id);
    clearTimeout(held?.expiry);
    return held;
  }

  async #track(starting: Promise<RunningJob>, { holdResultsFor: session }: JobCaller): Promise<Job> {
    // The caller gets the refusal.
    const run = starting.then(
      ({ ended }) => ended,
      () => undefined,
    );
    this.#runs.add(run);
    void run.then(() => this.#runs.delete(run));
    const running = await starting;
    if (this.#isClosing) running.interrupt();
    if (session) this.#holdResults(running, session);
    return running.snapshot();
  }

  #holdResults(running: RunningJob, session: AbortSignal): void {
    if (session.aborted) return running.dropResults();
    const forget = (): void => {
      stopWatching();
      if (this.#heldResults.get(running.id)?.running === running) this.#heldResults.delete(running.id);
    };
    const stopWatching = onAbort(session, () => {
      forget();
      running.dropResults();
    });
    this.#heldResults.set(running.id, { running, session, forget });
  }

  async #start(id: string, typed: string | undefined, caller: JobCaller): Promise<RunningJob> {
    const held = this.#held.get(id);
    if (held?.plan.owner !== caller.actor) throw planGone();
    const { plan, change, storeFailure } = held;
    const refusal = await changeRefusal(this.#connections, change, caller.signal);
    // A wrong name leaves the plan as it is. One that would be refused anyway is not worth typing a name for.
    if (!refusal && !storeFailure && !isConfirmed(plan, typed)) {
      const name = plan.confirm === plan.topic ? "the topic's name" : 'a name';
      const cause = typed ? `"${typed}" is not the name of ${plan.confirm}.` : `This needs ${name} typed.`;
      throw new WeirError('CONFIRMATION_REQUIRED', cause, { hint: `Confirm it with ${plan.confirm}.` });
    }
    if (!this.#take(id)) throw planGone();
    try {
      const stored = await this.#takeRecord(held);
      if (refusal) throw refusal;
      return await this.#starter.start({ ...held, plan: stored }, runRequest(caller));
    } catch (error) {
      await change.dispose?.().catch(log.drop('Could not release what a refused plan held'));
      await this.jobs.removeFolder(id);
      await this.#auditRefusal(plan, caller, error, async () => (await held.clusters.register()).place);
      throw error;
    }
  }

  async #takeRecord({ plan, storeFailure }: HeldPlan): Promise<PlanRecord> {
    if (storeFailure) throw storeFailure;
    const stored = await this.#store.plans.take(plan.id, plan.owner);
    if (!stored) throw planGone();
    return stored;
  }

  async #startAgain(stored: StoredJob, steps: ResumeSteps, caller: JobCaller): Promise<RunningJob> {
    const { job, plan, checkpoint } = stored;
    const { signal } = caller;
    const record = await this.#store.jobs.resumeRecord(job.id);
    if (!record || !plan) throw notResumable(job, 'resume');
    if (job.recordFailure) throw fromFailure(job.recordFailure);
    const held = new AsyncDisposableStack();
    try {
      held.defer(await this.#restored.attach(record.profiles, steps.authoriseProfiles));
      // These come before the resumer, which must not read another cluster or a new topic as if it were the job's.
      await checkClustersAreSame(record.clusters, this.#connections, signal);
      await checkTopicsAreSame(plan.topics, this.#connections, signal);
      const rest = await steps.rebuild({ job, input: record.input, folder: this.jobs.folderOf(job.id), checkpoint });
      held.defer(async () => rest.dispose?.());
      const clusters = await PlannedClusters.observe(rest, signal);
      const refusal = await changeRefusal(this.#connections, rest, signal);
      if (refusal) throw refusal;
      const change = { ...rest, dispose: () => held.disposeAsync() };
      return await this.#starter.startAgain(stored, { plan, change, clusters }, runRequest(caller));
    } catch (error) {
      await held.disposeAsync().catch(log.drop('Could not release what a refused job held'));
      await this.#auditRefusal(plan, caller, error, () => this.jobs.placeOf(job));
      throw error;
    }
  }

  /** The refusal matters more to the caller than a store that could not record it, so this never throws. */
  async #auditRefusal(
    plan: PlanRecord,
    { actor, signal }: JobCaller,
    error: unknown,
    findPlace: () => Promise<AuditPlace>,
  ): Promise<void> {
    if (signal.aborted) return;
    const entry = { error: toFailure(error), data: plannedData(plan) };
    await findPlace()
      .then((place) => this.#store.audit.add(auditRow({ ...plan, actor }, place, 'refused', entry)))
      .catch(log.drop('Could not audit a refusal'));
  }
}
