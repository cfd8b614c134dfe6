// The capabilities behind the views of keys, consumers and transactions.

import type { BacklogUnit } from '../../shared/model/backlog.ts';
import type { Subscription, SubscriptionListing } from '../../shared/model/consumers.ts';
import type { Figure } from '../../shared/model/figure.ts';
import type { Offset } from '../../shared/model/offset.ts';
import type { Layout, Part } from '../../shared/model/topic.ts';
import type { BrokerTransactionState, TransactionSummary } from '../../shared/model/transactions.ts';
import type { Absent } from './absent.ts';
import type { PartLog } from './part-log.ts';
import type { WritePermit } from './write-permit.ts';

export interface Heads {
  /**
   * Every message of a part that can be a head, in order, with those that only a compacted copy still has.
   * Given a key, it may leave out the others. The unpacker marks tombstones with `deletesKey`.
   */
  log(part: Part, key?: Buffer): PartLog;
  /** In place of `log` for heads as they once were, where it must also report the versions that have gone since. */
  pastLog?(part: Part): PartLog;
  /** What the broker may have lost that bears on these heads, in sentences. */
  caveats(layout: Layout, signal: AbortSignal): Promise<string[]>;
  /** The broker keeps its own index of heads. Then `log` has the heads alone, and versions are not counted. */
  readonly index?: HeadIndex;
  /** Where producers place keys as they like: the part that most would choose, and who does. */
  likelyPart?(layout: Layout, key: Buffer): { id: string; chosenBy: string };
}

export interface HeadIndex {
  /** The messages of one key, or without one of all. It may have others too. */
  history(part: Part, key: Buffer | undefined): PartLog;
  /** The broker's own code for a key without a head. */
  readonly missingCode?: string;
  /** A read that ends in the past gives the heads as they were then. */
  readonly knowsPast?: true;
}

export interface Location {
  /** By part, the cut before the oldest message that waits. A part that it is missing from has none. */
  cuts: Record<string, Offset>;
  /** Why what lies after the cuts may not be exactly what it gets, or null. */
  approximate: string | null;
  /** By part, why its cut could not be had. Only where `partly` was asked for. */
  unreached?: Record<string, string>;
  /** The cuts were counted back from ends that moved meanwhile, so they differ between calls even at a standstill. */
  isUnsteady?: true;
}

export interface Positions {
  /** One subscription or part that cannot be asked costs only itself: its figures are unknown, or a hole tells of it. */
  list(signal: AbortSignal): Promise<SubscriptionListing>;
  /** Throws NOT_FOUND. Without `partly`, it also throws where the cut of one part cannot be had. */
  locate(subscription: string, signal: AbortSignal, options?: { partly?: boolean }): Promise<Location>;
  /**
   * Differs once the subscription is made again under its name, or takes other messages. It may differ for other causes
   * too, so it can make a plan stale and proves no more. Throws NOT_FOUND. Absent where the broker keeps nothing of the kind.
   */
  instanceOf?(subscription: string, signal: AbortSignal): Promise<string>;
}

/** What was asked for. `cuts` is a place that differs by part, as in a restore. */
export type ResetTarget = { kind: 'earliest' | 'latest' | 'message' | 'cuts' } | { kind: 'time'; time: number };

export interface Move {
  part: Part;
  cut: Offset;
  /** The cut that was asked for, where `cut` is what `landing` made of it. */
  wanted?: Offset;
  /** Whose move it is, for brokers where a subscription may take only some messages. */
  subscription?: string;
}

/** What a move would do to the messages. */
export interface Consequences {
  warnings: string[];
  /** It deletes or strands some, so the topic's name must be typed. Absent where no move can. */
  discards?: boolean;
}

export interface Reset {
  /** Why it cannot move to one message, or null if it can. */
  readonly toMessage: string | null;
  /** It also gives a position in parts where the subscription has none yet. */
  readonly addsMissingParts?: true;
  /** What the operator should know first. It throws if the broker would refuse, as some do while members are connected. */
  warnings(subscription: Subscription, target: ResetTarget): string[];
  consequences?(subscription: Subscription, moves: Move[], signal: AbortSignal): Promise<Consequences>;
  /** Where the broker would really put it, given the cut that is wanted. */
  landing(move: Move, target: ResetTarget, signal: AbortSignal): Promise<Offset>;
  /** The backlog that a subscription at this cut has now, in the unit of `Positions`. */
  backlogAt(move: Move, signal: AbortSignal): Promise<number>;
  /** The messages between two cuts of a part. Needed where a backlog can be in another unit. */
  countMessages?(part: Part, from: Offset, to: Offset, signal: AbortSignal): Promise<Figure>;
  /** Takes its position in these parts away. Needed with `addsMissingParts`, so that a restore can undo that. */
  forget?(subscription: string, parts: Part[], signal: AbortSignal, permit: WritePermit): Promise<void>;
  /** Goes to the cuts of `moves`, and touches no other part, whatever has been written since `landing` gave them. */
  move(
    subscription: string,
    moves: Move[],
    target: ResetTarget,
    signal: AbortSignal,
    permit: WritePermit,
  ): Promise<void>;
  readonly skip: Skip | Absent;
}

export interface Skip {
  /** Prepares to pass over the message at `cut`, and no other. It throws unless that is the next one in its part. */
  prepare(subscription: string, message: Move, signal: AbortSignal): Promise<PreparedSkip>;
}

export interface PreparedSkip extends Consequences {
  /** The position does not show a skip within a batch, so nothing can confirm it. */
  isWithinBatch?: boolean;
  /** The messages before it in its batch. Those that still wait are skipped with it. */
  earlierInBatch?: number;
  apply(signal: AbortSignal, permit: WritePermit): Promise<void>;
}

export interface Pause {
  /** Delivers nothing to the subscription until then. Null resumes it. */
  set(subscription: string, until: number | null, signal: AbortSignal, permit: WritePermit): Promise<void>;
}

/** The positions that clients keep for themselves, as bytes. */
export interface Checkpoints {
  /** Of `PartLog.measure`. */
  readonly unit: BacklogUnit;
  /** Throws INVALID_INPUT. `last` has the last message covered in each part, and `cuts` the cut after it. */
  parse(
    bytes: Buffer,
  ):
    | { kind: string; last: Record<string, Offset>; cuts: Record<string, Offset> | 'latest' }
    | { kind: string; message: { part: string; offset: Offset; cut: Offset } };
  format(last: Record<string, Offset>): Buffer;
}

export interface Transactions {
  /** Calls with the same signal belong to one sample, and may share what is asked of the whole cluster. */
  state(signal: AbortSignal): Promise<BrokerTransactionState>;
}

export interface TransactionAbort {
  /** What an abort of this transaction does, in sentences. `holds` are its entries in `Transactions.state`. */
  warnings(holds: TransactionSummary[]): string[];
  /** Aborts that transaction, and never a later one with its id. It throws if the transaction has committed. */
  abort(holds: TransactionSummary[], signal: AbortSignal, permit: WritePermit): Promise<void>;
}

export interface Uncommitted {
  /** The part with its aborted, open and held messages, each with its `state`. */
  log(part: Part): PartLog;
}

export interface PositionCapabilities {
  heads: Heads;
  positions: Positions;
  reset: Reset;
  checkpoints: Checkpoints;
  transactions: Transactions;
  transactionAbort: TransactionAbort;
  uncommitted: Uncommitted;
}

export const ABORTS_EVERYWHERE =
  'Everything that it wrote is discarded, on every topic, and its producer can no longer commit it.';
