import type { ItemResult, Plan } from '../../../shared/model/change.ts';
import type { WritePermit } from '../../brokers/write-permit.ts';
import type { Connection } from '../connections/connection.ts';
import type { ClusterEvidence } from '../connections/identity/evidence.ts';

export interface ObservedConnection {
  connection: Connection;
  evidence: ClusterEvidence;
}

export interface Precondition {
  /** A sentence, as in `Segment 3 is active.` */
  text: string;
  holds(signal: AbortSignal): Promise<boolean>;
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
  /** What a broker's write methods demand. */
  readonly permit: WritePermit;
  /** Waits while the job's reader is behind, and while the job is paused. */
  report(results: ItemResult[]): Promise<void>;
  /** Says what the job is doing. */
  note(text: string | null): void;
}

export interface ChangeResult {
  /** A sentence, as in `Deleted orders.` */
  note: string;
  /** Goes to the caller and into the audit log. */
  result?: Record<string, unknown>;
}

/** What a planner gives the gate. Only `apply` may change the broker. */
export interface Change<Detail = null> extends Pick<Plan<Detail>, 'title' | 'topic' | 'facts' | 'detail'> {
  connection: Connection;
  /** Further connections that it writes through. Each must allow that. */
  alsoWrites?: Connection[];
  /** The plan is stale once a new topic has one of these names. `onSameTopic` adds the one that the input names. */
  topics?: PlannedTopic[];
  total?: number | null;
  warnings?: string[];
  /** Why the broker's makers do not support this write. The plan says so, and the connection must allow it. */
  unsupported?: string | undefined;
  preconditions?: Precondition[];
  /** The name that must be typed: the topic's, for whatever deletes, migrates or discards. */
  confirm?: string | undefined;
  /** Jobs with the same lease on one cluster exclude each other, across processes. By default, action and topic. */
  lease?: string;
  /** The cluster that the lease is on, if not the one written to, as it was when the plan's input was read from it. */
  leaseOn?: ObservedConnection;
  /** Read just before `apply`, and kept in the audit log as `before`. It must hold no secret. */
  before?(signal: AbortSignal): Promise<unknown>;
  apply(job: JobControl): Promise<ChangeResult>;
  /** Frees what the plan holds, whether or not it was applied. */
  dispose?(): Promise<void>;
}
