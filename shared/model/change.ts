import type { Failure } from './errors.ts';

export type JsonValue = null | boolean | number | string | JsonValue[] | { [key: string]: JsonValue };

/**
 * `layout` and `settings` are those of the topic that they name. `journal` is Weir's record of a topic's replayed
 * letters. `group` is whatever keeps a position: a consumer group, a subscription or a consumer.
 */
export type ResourceKind =
  | 'topic'
  | 'layout'
  | 'settings'
  | 'group'
  | 'transaction'
  | 'journal'
  | 'subject'
  | 'namespace'
  | 'broker';

/** One thing on a cluster. */
export interface ResourceRef {
  kind: ResourceKind;
  name: string;
  /** For a group or a transaction: the full name of the topic on which it is meant. Without one, all of it is meant. */
  topic?: string;
  /** What tells it from another that had or will have its name. Null if it does not exist, or the broker has nothing. */
  instance: string | null;
}

/** Jobs that share a resource can run at once. One that needs it exclusively runs alone. */
export type LeaseMode = 'shared' | 'exclusive';

export interface PlanResource extends ResourceRef {
  connection: string;
  lease: LeaseMode;
}

/** One fact about a resource, as it is and as the change would leave it. Null stands for absent or unknown. */
export interface PlanEffect {
  resource: ResourceRef;
  /** As in `exists`, `position` or `backlog`. */
  fact: string;
  before: JsonValue;
  after: JsonValue;
  /** What a number counts, as in `message`. */
  unit?: string;
}

/** A fact about a resource that must have the expected value when a plan is applied. */
export interface PlanCondition {
  resource: ResourceRef;
  fact: string;
  expected: JsonValue;
  /** The same as a sentence, as in `Segment 3 is active.` */
  text: string;
}

/** What a write would do. Making one changes nothing; the engine holds it until it is applied, discarded or old. */
export interface Plan<Detail = unknown> {
  id: string;
  /** The operation that made it, such as `topic.delete`. */
  action: string;
  /** In the imperative, as in `Delete the topic orders`. */
  title: string;
  connection: string;
  /** The full name of the topic that it is mainly about, if it is about one. */
  topic: string | null;
  resources: PlanResource[];
  effects: PlanEffect[];
  /** What changes, as labels and values that are ready to show. */
  facts: [label: string, value: string][];
  /** How many items it has, each of which gets a result. Null for a single change, or when that is not known. */
  total: number | null;
  warnings: string[];
  /** What must still be true when it is applied. */
  conditions: PlanCondition[];
  /** The sentences of `conditions`. */
  preconditions: string[];
  /** The name that must be typed to apply it, or null. */
  confirm: string | null;
  /** Why it would be refused, as on a read-only connection. */
  refusal: Failure | null;
  /** What a preview of this kind of write needs. */
  detail: Detail;
}

/** A topic is confirmed by its full name, or by any shorter form of it. */
export function isConfirmed({ confirm }: Pick<Plan, 'confirm'>, typed: string | undefined): boolean {
  return confirm === null || (!!typed && (confirm === typed || confirm.endsWith(`/${typed}`)));
}

/** `unknown` means that the broker did not answer, so the change may or may not have been made. */
export type ItemOutcome = 'done' | 'sent' | 'skipped' | 'failed' | 'unknown';

/** A kind of write may add fields of its own, which the command line prints too. */
export interface ItemResult {
  /** Names the item for people, as in `line 3`. */
  item: string;
  outcome: ItemOutcome;
  /** Where a message was stored. */
  position?: string;
  /** Why it was skipped. */
  reason?: string;
  error?: Failure;
}

/**
 * A `partial` job ran to its end with some items failed or unknown. A `paused` one still has its process and its
 * leases. An `interrupted` one has lost them, because Weir quit, was killed or was suspended.
 */
export type JobState = 'running' | 'paused' | 'done' | 'partial' | 'failed' | 'cancelled' | 'interrupted';

export interface Job {
  id: string;
  action: string;
  title: string;
  connection: string;
  topic: string | null;
  /** The principal that applied it. Jobs that an earlier version stored have none. */
  actor?: string;
  state: JobState;
  /** Whether it can be continued after it stops early. False once it has run to its end or been abandoned. */
  resumable: boolean;
  /** 1, and one more for each time that it was continued after stopping. */
  run: number;
  startedAt: number;
  endedAt: number | null;
  total: number | null;
  /** Of all its runs. */
  counts: Partial<Record<ItemOutcome, number>>;
  /** What it is doing, or once it has ended, what came of it. */
  note: string | null;
  failure: Failure | null;
  /** The first items that failed or are unknown. */
  problems: ItemResult[];
  /** Why its end is not in the store and the audit log. Only its own process knows of this, and keeps trying. */
  recordFailure?: Failure;
  /** What this kind of write tells at its end. */
  result: Record<string, unknown>;
}

export interface JobUpdate {
  job: Job;
  /** Those since the last update. Only the watcher for which they were held gets any. */
  results: ItemResult[];
}

export function isLive({ state }: Pick<Job, 'state'>): boolean {
  return state === 'running' || state === 'paused';
}

/** Whether resuming would wake it or start its next run. */
export function canResume({ state, resumable }: Pick<Job, 'state' | 'resumable'>): boolean {
  return state === 'paused' || (resumable && state !== 'running');
}

export function itemsSettled({ counts }: Pick<Job, 'counts'>): number {
  return Object.values(counts).reduce((sum, count) => sum + count, 0);
}

/** As in `998 sent, 2 failed`. */
export function describeCounts({ counts }: Pick<Job, 'counts'>): string {
  const parts = Object.entries(counts).map(([outcome, count]) => `${count.toLocaleString('en')} ${outcome}`);
  return parts.join(', ');
}

/** As in `2 failed, 1 unknown`, or empty. */
export function describeProblems({ counts: { failed, unknown } }: Pick<Job, 'counts'>): string {
  return describeCounts({ counts: { ...(failed && { failed }), ...(unknown && { unknown }) } });
}

export function hasOnlyFailures({ counts }: Pick<Job, 'counts'>): boolean {
  return (counts.failed ?? 0) > 0 && counts.failed === itemsSettled({ counts });
}

/** A failure for each next step that a job's failed items have. A job that failed as a whole has a step of its own. */
export function problemsToAdvise({ problems, failure }: Pick<Job, 'problems' | 'failure'>): Failure[] {
  const errors = failure
    ? []
    : problems.flatMap(({ outcome, error }) => (outcome === 'failed' && error?.hint ? [error] : []));
  return [...new Map(errors.map((error) => [error.hint, error])).values()];
}

/** The counts to show beside a job's note. That of a job which ran to its end tells what succeeded. */
export function countsBesideNote(job: Pick<Job, 'state' | 'counts' | 'note'>): string {
  const isTold = job.note !== null && (job.state === 'done' || job.state === 'partial');
  return isTold ? describeProblems(job) : describeCounts(job);
}

/** A write has a single `refused` entry, or for each run a `started` or `resumed` one and one for how that ended. */
export interface AuditEntry {
  id: number;
  at: string;
  /** The id of the plan, and of its job. */
  job: string;
  event: 'refused' | 'started' | 'resumed' | 'abandoned' | Exclude<JobState, 'running' | 'paused'>;
  action: string;
  title: string;
  /** The principal that applied the plan: for the window and the command line, `user@host`. */
  actor: string;
  connection: string;
  /** The address at which the cluster was reached. */
  cluster: string;
  /** The store's record of the cluster, as `weir cluster` lists it. */
  clusterId: string;
  topic: string | null;
  error: Failure | null;
  /**
   * At the start: the `input` without message values, the plan's `resources`, `effects`, `conditions`, `facts` and
   * `warnings`, and the state `before`. At the end: `counts`, `note` and `result`.
   */
  data: Record<string, unknown>;
}
