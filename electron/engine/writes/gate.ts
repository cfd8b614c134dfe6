import { randomUUID } from 'node:crypto';
import { isDeepStrictEqual } from 'node:util';
import { isConfirmed } from '../../../shared/model/change.ts';
import type { Job, JobUpdate, Plan } from '../../../shared/model/change.ts';
import { fromFailure, toFailure, WeirError } from '../../../shared/model/errors.ts';
import { Log } from '../../log/log.ts';
import type { Connections } from '../connections/connections.ts';
import type { Store } from '../store/store.ts';
import type { JobRequest } from '../store/tables/jobs.ts';
import { auditRow } from './audit.ts';
import type { Change } from './change.ts';
import { Jobs } from './jobs.ts';
import { PlannedClusters } from './planned-clusters.ts';
import { unsupportedRefusal, writeRefusal } from './read-only.ts';
import { RunningJob } from './running-job.ts';
import type { WriteCheck } from './running-job.ts';
import { checkTopicsAreSame, instanceOf } from './same-topic.ts';

const log = new Log('writes');

const PLAN_LIFE_MS = 30 * 60_000;
const PLAN_AGAIN = 'Nothing was changed. Plan it again.';
const JOB_STOPPED = 'The job has stopped, and what had reached the broker stays done.';

interface HeldPlan {
  plan: Plan;
  change: Change<unknown>;
  clusters: PlannedClusters;
  expiry: NodeJS.Timeout;
}

export function planGone(): WeirError {
  return new WeirError('PLAN_STALE', 'That plan has been applied, discarded or kept too long.', { hint: PLAN_AGAIN });
}

function newJob({ id, action, title, connection, topic, total }: Plan, actor: string): Job {
  const blank = {
    endedAt: null,
    counts: {},
    note: null,
    failure: null,
    problems: [],
    result: {},
    resumable: false,
    run: 1,
  };
  return { id, action, title, connection, topic, actor, total, state: 'running', startedAt: Date.now(), ...blank };
}

/** The one way to change a broker: it holds plans, and applies each at most once, as an audited job. */
export class Gate {
  readonly jobs: Jobs;
  readonly #store: Store;
  readonly #connections: Connections;
  readonly #held = new Map<string, HeldPlan>();
  readonly #running = new Map<string, { job: RunningJob; released: Promise<void> }>();

  constructor(store: Store, connections: Connections) {
    this.jobs = new Jobs(store);
    this.#store = store;
    this.#connections = connections;
  }

  async hold<Detail>(action: string, change: Change<Detail>, signal: AbortSignal): Promise<Plan<Detail>> {
    const { title, topic, facts, detail, total = null, warnings = [], preconditions = [], confirm = null } = change;
    const clusters = await PlannedClusters.observe(change, signal).catch(async (error: unknown) => {
      await change.dispose?.();
      throw error;
    });
    const id = randomUUID();
    const plan: Plan<Detail> = {
      id,
      action,
      title,
      connection: change.connection.profile.name,
      topic,
      resources: [],
      effects: change.effects ?? [],
      conditions: [],
      facts,
      total,
      warnings: change.unsupported === undefined ? warnings : [`Unsupported. ${change.unsupported}`, ...warnings],
      preconditions: preconditions.map(({ text }) => text),
      confirm,
      refusal: null,
      detail,
    };
    this.#held.set(id, {
      plan,
      change,
      clusters,
      expiry: setTimeout(() => void this.discard(id), PLAN_LIFE_MS).unref(),
    });
    const refusal = await this.#refusal(change, signal).catch(async (error: unknown) => {
      // The caller never learns the id, so neither it nor its session could discard the plan.
      await this.discard(id);
      throw error;
    });
    return { ...plan, refusal: refusal && toFailure(refusal) };
  }

  async discard(id: string): Promise<void> {
    await this.#take(id)?.change.dispose?.().catch(log.drop('Could not release what a discarded plan held'));
  }

  async *apply(id: string, typed: string | undefined, actor: string, signal: AbortSignal): AsyncGenerator<JobUpdate> {
    const job = await this.#start(id, typed, actor, signal);
    const cancel = (): void => job.handleRequest('cancel');
    signal.addEventListener('abort', cancel);
    try {
      if (signal.aborted) cancel();
      yield* job.updates();
    } finally {
      signal.removeEventListener('abort', cancel);
      cancel();
      await this.#running.get(id)?.released;
    }
  }

  /** A job in another process gets the request when it next renews its lease. */
  async control(id: string, request: JobRequest): Promise<void> {
    await this.jobs.ask(id, request);
    this.#running.get(id)?.job.handleRequest(request);
  }

  async close(): Promise<void> {
    const running = [...this.#running.values()];
    for (const { job } of running) job.handleRequest('cancel');
    const discarding = [...this.#held.keys()].map((id) => this.discard(id));
    await Promise.all([...running.map(({ released }) => released), ...discarding]);
  }

  #take(id: string): HeldPlan | undefined {
    const held = this.#held.get(id);
    this.#held.delete(id);
    clearTimeout(held?.expiry);
    return held;
  }

  async #start(id: string, typed: string | undefined, actor: string, signal: AbortSignal): Promise<RunningJob> {
    const held = this.#held.get(id);
    if (!held) throw planGone();
    const { plan, change, clusters } = held;
    const refusal = await this.#refusal(change, signal);
    if (!refusal && !isConfirmed(plan, typed)) {
      const cause = typed ? `"${typed}" is not the name of ${plan.confirm}.` : "This needs the topic's name typed.";
      throw new WeirError('CONFIRMATION_REQUIRED', cause, { hint: `Confirm it with ${plan.confirm}.` });
    }
    if (!this.#take(id)) throw planGone();

    const record = newJob(plan, actor);
    const release = async (): Promise<void> => {
      await change.dispose?.().catch(log.drop('Could not release what a job held'));
      this.#running.delete(id);
    };
    try {
      if (refusal) throw refusal;
      await this.#checkPreconditions(held, signal);
      const data = { facts: plan.facts, warnings: plan.warnings, before: await change.before?.(signal) };
      signal.throwIfAborted();
      const lease = change.lease ?? `${plan.action} ${plan.topic}`;
      await this.jobs.begin(record, await clusters.register(), lease, { data, topicInstance: instanceOf(change) });
    } catch (error) {
      await release();
      const recordRefusal = async (): Promise<void> =>
        this.#store.audit.add(
          auditRow(record, (await clusters.register()).audit, 'refused', { error: toFailure(error) }),
        );
      // The refusal matters more to the caller than a store that could not record it.
      if (!signal.aborted) await recordRefusal().catch(log.drop('Could not audit a refusal'));
      throw error;
    }
    const job = new RunningJob(record, change, this.jobs, this.#connectionCheck(held));
    this.#running.set(id, { job, released: job.ended.then(release) });
    return job;
  }

  async #refusal(
    { connection, topic, alsoWrites = [], unsupported }: Change<unknown>,
    signal: AbortSignal,
  ): Promise<WeirError | null> {
    for (const each of [connection, ...alsoWrites]) {
      const refusal = await writeRefusal(this.#connections, each, signal, topic);
      if (refusal) return refusal;
    }
    return unsupported === undefined ? null : unsupportedRefusal(this.#connections, connection);
  }

  /** The name of a connection that has been removed, or given another address or login, since the change was planned. */
  async #editedConnection({ connection, alsoWrites = [] }: Change<unknown>): Promise<string | undefined> {
    for (const each of [connection, ...alsoWrites]) {
      if (!(await this.#connections.isCurrent(each))) return each.profile.name;
    }
    return undefined;
  }

  /** A job asks before each batch, so the whole check runs only when some connection has changed. */
  #connectionCheck({ change, clusters }: HeldPlan): WriteCheck {
    let allowedAt: string | undefined;
    return async (signal) => {
      const revision = await this.#connections.revision();
      if (revision === allowedAt) return clusters.checkReconnections(signal);
      const refusal = await this.#refusal(change, signal);
      if (refusal) throw fromFailure({ ...toFailure(refusal), message: `${refusal.message} ${JOB_STOPPED}` });
      const edited = await this.#editedConnection(change);
      if (edited !== undefined) {
        throw new WeirError('CONNECTION_CHANGED', `The connection "${edited}" was edited or removed. ${JOB_STOPPED}`);
      }
      allowedAt = revision;
      await clusters.checkReconnections(signal);
    };
  }

  async #checkPreconditions({ change, clusters }: HeldPlan, signal: AbortSignal): Promise<void> {
    const edited = await this.#editedConnection(change);
    if (edited !== undefined) {
      throw new WeirError('PLAN_STALE', `The connection "${edited}" was edited after the plan was made.`, {
        hint: PLAN_AGAIN,
      });
    }
    await checkTopicsAreSame(change, signal);
    await clusters.confirm(signal);
    for (const precondition of change.preconditions ?? []) {
      const holds =
        'holds' in precondition
          ? await precondition.holds(signal)
          : isDeepStrictEqual(await precondition.observe(signal), precondition.expected);
      if (holds) continue;
      throw new WeirError('PLAN_STALE', `This is no longer true: ${precondition.text}`, { hint: PLAN_AGAIN });
    }
  }
}
