import { isLive } from '../../../shared/model/change.ts';
import type { Job } from '../../../shared/model/change.ts';
import { profileSchema } from '../../../shared/model/connection.ts';
import { messageOf, WeirError } from '../../../shared/model/errors.ts';
import type { Connections } from '../connections/connections.ts';
import type { Store } from '../store/store.ts';
import type { JobProgress, ResumeRecord } from '../store/tables/jobs.ts';
import type { PlanRecord } from '../store/tables/plans.ts';
import { auditRow, endRow, plannedData } from './audit.ts';
import type { Change } from './change.ts';
import { HeldLeases, leaseLost } from './held-leases.ts';
import type { Jobs } from './jobs.ts';
import { checkConditions, PLAN_AGAIN } from './plan-record.ts';
import type { JobClusters, PlannedClusters } from './planned-clusters.ts';
import { RunningJob } from './running-job.ts';
import { checkTopicsAreSame } from './same-topic.ts';
import { editedConnection, writeCheckFor } from './write-checks.ts';

/** A stored plan, and what only this process has of it. */
export interface PreparedChange {
  plan: PlanRecord;
  change: Change<unknown>;
  clusters: PlannedClusters;
}

export interface RunRequest {
  /** The principal that starts the run. */
  actor: string;
  holdResults: boolean;
  /** Cancels the checks. It does nothing to a job that has begun. */
  signal: AbortSignal;
}

function firstRun({ id, action, title, connection, topic, total }: PlanRecord, actor: string, resumable: boolean): Job {
  const blank = { endedAt: null, counts: {}, note: null, failure: null, problems: [], result: {} };
  const startedAt = Date.now();
  return {
    id,
    action,
    title,
    connection,
    topic,
    actor,
    total,
    state: 'running',
    resumable,
    run: 1,
    startedAt,
    ...blank,
  };
}

function nextRun(stopped: Job, actor: string, { earlierCounts = stopped.counts }: Change<unknown>): Job {
  const counts = Object.fromEntries(Object.entries(earlierCounts).filter(([, count]) => count > 0));
  const problems = stopped.problems.filter(({ outcome }) => outcome in counts);
  const running = { state: 'running', endedAt: null, note: null, failure: null } as const;
  return { ...stopped, ...running, actor, run: stopped.run + 1, counts, problems };
}

/** What others did with a job while this run of it was suspended, if that leaves nothing to resume. */
function describeTakeover(own: Job, latest: Job): string | undefined {
  if (latest.run === own.run)
    return own.resumable && !latest.resumable ? 'The job has been abandoned since.' : undefined;
  if (isLive(latest)) return 'Another process has resumed the job.';
  if (latest.resumable) return undefined;
  return `Another process has ${latest.state === 'done' || latest.state === 'partial' ? 'finished' : 'abandoned'} the job since.`;
}

/** Takes a run of a job through its leases and checks to its start. */
export class JobStarter {
  readonly #store: Store;
  readonly #connections: Connections;
  readonly #jobs: Jobs;

  constructor(store: Store, connections: Connections, jobs: Jobs) {
    this.#store = store;
    this.#connections = connections;
    this.#jobs = jobs;
  }

  start(prepared: PreparedChange, request: RunRequest): Promise<RunningJob> {
    const { plan, change } = prepared;
    const { actor, signal } = request;
    return this.#run(prepared, request, async (leases, registered) => {
      const data = { ...plannedData(plan), before: await change.before?.(signal) };
      const resume = await this.#resumeRecord(prepared, registered);
      signal.throwIfAborted();
      const job = firstRun(plan, actor, resume !== null);
      const entry = auditRow(job, registered.place, 'started', { data });
      if (!(await this.#store.jobs.begin({ job, plan, resume }, leases.holder, entry))) throw leaseLost();
      return { job, checkpoint: null };
    });
  }

  startAgain(stopped: JobProgress, prepared: PreparedChange, request: RunRequest): Promise<RunningJob> {
    return this.#run(prepared, request, async (leases, { place }) => {
      request.signal.throwIfAborted();
      const job = nextRun(stopped.job, request.actor, prepared.change);
      const entry = auditRow(job, place, 'resumed', { data: { run: job.run, counts: job.counts } });
      if (await this.#store.jobs.beginAgain(stopped, job, leases.holder, entry)) return { ...stopped, job };
      throw new WeirError('JOB_RUNNING', 'Another process has just run or abandoned this job.', {
        remedy: { kind: 'list', what: 'jobs' },
      });
    });
  }

  async #run(
    prepared: PreparedChange,
    { holdResults, signal }: RunRequest,
    recordStart: (leases: HeldLeases, registered: JobClusters) => Promise<JobProgress>,
  ): Promise<RunningJob> {
    const { plan, change, clusters } = prepared;
    const leases = new HeldLeases(this.#store.leases, plan);
    try {
      const edited = await editedConnection(this.#connections, change);
      if (edited !== undefined) {
        const cause = `The connection "${edited}" was edited after the plan was made.`;
        throw new WeirError('PLAN_STALE', cause, { hint: PLAN_AGAIN });
      }
      await this.#jobs.tidy();
      const registered = await clusters.register();
      // The leases come first, so that no other job can make a condition false between its check and the change.
      await leases.acquire(registered.leases);
      await checkTopicsAreSame(plan.topics, this.#connections, signal);
      await clusters.confirm(signal);
      await checkConditions(plan, change, signal);
      const running = new RunningJob({
        ...(await recordStart(leases, registered)),
        plan,
        change,
        leases,
        holdResults,
        checkWrites: writeCheckFor(this.#connections, change, clusters),
        recordEnd: async ({ job: own, checkpoint }) => {
          const latest = (own.state === 'interrupted' && (await this.#store.jobs.find(plan.id))?.job) || own;
          const job = { ...own, resumable: own.resumable && latest.resumable };
          await this.#store.jobs.end({ job, checkpoint }, leases.holder, endRow(job, registered.place));
          if (!job.resumable) await this.#jobs.removeFolder(plan.id);
          if (this.#jobs.own.get(plan.id) === running) this.#jobs.own.delete(plan.id);
          return describeTakeover(own, latest);
        },
      });
      this.#jobs.own.set(plan.id, running);
      return running;
    } catch (error) {
      await leases.release();
      throw error;
    }
  }

  async #resumeRecord({ plan, change }: PreparedChange, { clusters }: JobClusters): Promise<ResumeRecord | null> {
    if (!change.saveInput) return null;
    const folder = this.#jobs.folderOf(plan.id);
    const input = await change.saveInput(folder).catch((error: unknown) => {
      if (error instanceof WeirError || !(error instanceof Error && 'syscall' in error)) throw error;
      throw new WeirError('STORE_FAILED', `Cannot keep the job's input in ${folder}: ${messageOf(error)}.`, {
        hint: 'Nothing was changed. Free some space, or set WEIR_HOME to another disk.',
      });
    });
    const used = new Set([...plan.access, ...clusters].map(({ connection }) => connection));
    const saved = new Set((await this.#connections.savedProfiles()).map(({ name }) => name));
    const profiles = (await this.#connections.list())
      .filter(({ name }) => used.has(name) && !saved.has(name))
      .map((summary) => profileSchema.parse(summary));
    return { input, clusters, profiles };
  }
}
