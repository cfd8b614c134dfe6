import type { Failure } from './errors.ts';

/** What a write would do. Making one changes nothing; the engine holds it until it is applied, discarded or old. */
export interface Plan<Detail = unknown> {
  id: string;
  /** The operation that made it, such as `topic.delete`. */
  action: string;
  /** In the imperative, as in `Delete the topic orders`. */
  title: string;
  /** The connection and the full name of the topic that it changes. */
  connection: string;
  topic: string;
  /** What changes, as labels and values that are ready to show. */
  facts: [label: string, value: string][];
  /** How many items it has, each of which gets a result. Null for a single change, or when that is not known. */
  total: number | null;
  warnings: string[];
  /** What must still be true when it is applied. */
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

/** A `partial` job ran to its end with some items failed or unknown. An `interrupted` one lost its process. */
export type JobState = 'running' | 'paused' | 'done' | 'partial' | 'failed' | 'cancelled' | 'interrupted';

export interface Job {
  id: string;
  action: string;
  title: string;
  connection: string;
  topic: string;
  /** The principal that applied it. Jobs that an earlier version stored have none. */
  actor?: string;
  state: JobState;
  startedAt: number;
  endedAt: number | null;
  total: number | null;
  counts: Partial<Record<ItemOutcome, number>>;
  /** What it is doing, or once it has ended, what came of it. */
  note: string | null;
  failure: Failure | null;
  /** The first items that failed or are unknown. */
  problems: ItemResult[];
  /** What this kind of write tells at its end. */
  result: Record<string, unknown>;
}

export interface JobUpdate {
  job: Job;
  /** Those since the last update. */
  results: ItemResult[];
}

export function isLive({ state }: Pick<Job, 'state'>): boolean {
  return state === 'running' || state === 'paused';
}

export function itemsSettled({ counts }: Pick<Job, 'counts'>): number {
  return Object.values(counts).reduce((sum, count) => sum + count, 0);
}

/** As in `998 sent, 2 failed`. */
export function describeCounts({ counts }: Pick<Job, 'counts'>): string {
  const parts = Object.entries(counts).map(([outcome, count]) => `${count.toLocaleString('en')} ${outcome}`);
  return parts.join(', ');
}

/** A write has a `started` entry and one for how it ended, or a single `refused` one. */
export interface AuditEntry {
  id: number;
  at: string;
  /** The id of the plan, and of its job. */
  job: string;
  event: 'refused' | 'started' | Exclude<JobState, 'running' | 'paused'>;
  action: string;
  title: string;
  /** The principal that applied the plan: for the window and the command line, `user@host`. */
  actor: string;
  connection: string;
  /** The address at which the cluster was reached. */
  cluster: string;
  /** The store's record of the cluster, as `weir cluster` lists it. */
  clusterId: string;
  topic: string;
  error: Failure | null;
  /** At the start, the plan's `facts` and the state `before`; at the end, `counts` and the `result`. */
  data: Record<string, unknown>;
}
