import type { ItemResult, Job, JsonValue, LeaseMode, Plan } from '../../../shared/model/change.ts';
import type { PlanCondition, PlanEffect, ResourceRef } from '../../../shared/model/change.ts';
import type { WritePermit } from '../../brokers/write-permit.ts';
import type { Connection } from '../connections/connection.ts';
import type { ClusterEvidence } from '../connections/identity/evidence.ts';

export interface ChangeResource extends ResourceRef {
  lease: LeaseMode;
  /** Where it is, if not on the change's own connection. */
  connection?: Connection;
  /** The cluster as it was when the plan's input was read from it. By default, as it is when the plan is made. */
  evidence?: ClusterEvidence;
}

export interface Precondition extends PlanCondition {
  /** Asks the broker for the fact's present value, which the gate compares in depth with the stored `expected`. */
  observe(signal: AbortSignal): Promise<JsonValue>;
}

/** A topic as a plan found it. */
export interface PlannedTopic {
  connection: Connection;
  name: string;
  /** See `TopicIdentity.instance`. */
  instance: string | null;
}

/** What a running change is given. */
export interface JobControl {
  readonly id: string;
  /** Aborts on cancellation. Settle and report what is under way, and then throw. */
  readonly signal: AbortSignal;
  /** Await it before each batch of writes. It aborts `signal` if a connection of the job no longer allows them. */
  checkConnections(): Promise<void>;
  /**
   * Ask it before each send, with no `await` between the two: `while (!job.holdsLease()) await job.confirmLease()`.
   * It only reads two clocks. It is false when the last renewal is old, as after the process was suspended.
   */
  holdsLease(): boolean;
  /** Renews the lease. If it is lost or the store cannot be written, this aborts `signal` and throws the cause. */
  confirmLease(): Promise<void>;
  /** Names this run to a table of the store, whose write then fails unless the run still holds its leases. */
  readonly leaseToken: string;
  /** What a broker's write methods demand. */
  readonly permit: WritePermit;
  /**
   * Waits while the job's reader is behind, and while the job is paused. A `checkpoint` is stored together with the
   * counts that include these results, within about a second and when the run ends.
   */
  report(results: ItemResult[], checkpoint?: JsonValue): Promise<void>;
  /** Stores a checkpoint now, with the counts so far. It fails as `confirmLease` does. */
  saveCheckpoint(checkpoint: JsonValue): Promise<void>;
  /** Says what the job is doing. */
  note(text: string | null): void;
}

export interface ChangeResult {
  /** A sentence, as in `Deleted orders.` */
  note: string;
  /** Goes to the caller and into the audit log. */
  result?: Record<string, unknown>;
  /** More of the result, for the caller alone. It is never stored, so it may hold message values. */
  unrecorded?: Record<string, unknown>;
}

/** What a planner gives the gate. Only `apply` may change the broker. */
export interface Change<Detail = null> extends Pick<Plan<Detail>, 'title' | 'topic' | 'facts' | 'detail'> {
  connection: Connection;
  /** Further connections that it writes through. Each must allow that. */
  alsoWrites?: Connection[];
  /** All that it changes or relies on. The gate adds a shared lease on each topic that the change names. */
  resources?: ChangeResource[];
  effects?: PlanEffect[];
  /**
   * What the plan's record and the audit log have in place of the operation's input: all of it, without message
   * values, secrets or a session's handles. It can be left out where the input has none of those.
   */
  auditInput?: Record<string, unknown>;
  /** What they have in place of `facts`, where those repeat what was typed. */
  auditFacts?: Plan['facts'];
  /**
   * Makes the job resumable. It is called once, as the job starts, and gives all that the operation's `Resumer` needs
   * in another process, as JSON. What is too large for that goes into `folder`, which it must create. Both may hold
   * message values, and are removed once the job has run to its end or been abandoned.
   */
  saveInput?(folder: string): Promise<unknown>;
  /** From a resumer: the items of earlier runs that this one will not report again. By default, the stored counts. */
  earlierCounts?: Job['counts'];
  /** The plan is stale once a new topic has one of these names. `onSameTopic` adds the one that the input names. */
  topics?: PlannedTopic[];
  total?: number | null;
  warnings?: string[];
  /** What the plan's record and the audit log have in place of a warning, where one can quote a message. */
  auditWarning?(warning: string): string;
  /** Why the broker's makers do not support this write. The plan says so, and the connection must allow it. */
  unsupported?: string | undefined;
  preconditions?: Precondition[];
  /** The name that must be typed: the topic's, for whatever deletes, migrates or discards. */
  confirm?: string | undefined;
  /** Read just before `apply`, and kept in the audit log as `before`. It must hold no secret. */
  before?(signal: AbortSignal): Promise<unknown>;
  apply(job: JobControl): Promise<ChangeResult>;
  /** Frees what the plan holds, whether or not it was applied. */
  dispose?(): Promise<void>;
}
