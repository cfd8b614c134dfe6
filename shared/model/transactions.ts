import type { BacklogUnit } from './backlog.ts';

/** An open transaction, as it bears on one part. Null is what the broker does not reveal. */
export interface TransactionSummary {
  id: string | null;
  /** Where one id serves transaction after transaction: what tells this one from the others on its part. */
  instance?: string;
  topic: string;
  part: string;
  /** What readers of the part cannot get until it ends: its own writes, and everything after the first of them. */
  heldBack: number | null;
  unit: BacklogUnit;
  startPosition: string | null;
  openedAt: number | null;
  timeoutMs: number | null;
  /** Every topic that it has written to. */
  topics: string[];
  /** Who has it open, ready to show. */
  holder?: string;
  /** The running subscriptions that have read all that it lets them. */
  stalled?: string[];
  /** Its coordinator cannot be seen, so its producer may still be running it. */
  notVisible?: {
    reason: string;
    /** After this long no coordinator can still be running it. Null where that is unknown, as `reason` then says. */
    longestLifeMs: number | null;
  };
}

export interface CoordinatorSummary {
  id: string;
  state: string;
  broker: string | null;
  open: number | null;
}

export interface BrokerTransactionState {
  /** Why the broker runs no transactions, or null if it does. */
  off: string | null;
  open: TransactionSummary[];
  /** By part, since the broker loaded it. */
  counts: { part: string; open: number; committed: number; aborted: number }[];
  coordinators: CoordinatorSummary[];
  /** What the broker does not reveal, in sentences. */
  hidden: string[];
  /** Why transactions may be open that `open` lacks. A report has it in `incomplete`. */
  unseen?: string;
}

export interface TransactionsReport extends Omit<BrokerTransactionState, 'open' | 'unseen'> {
  sampledAt: number;
  /** `seenSince` is when Weir first found the part held at this place. */
  open: (TransactionSummary & { seenSince: number })[];
  /** The topics that could not be asked, and why. */
  incomplete: string[];
}

/**
 * How much longer Weir must see a transaction open before it may abort it: zero for most, and Infinity where waiting
 * does not help. Only its own watch counts, since the times in messages are their producer's to choose.
 */
export function waitBeforeAbort(holds: TransactionsReport['open'], now: number): number {
  const waits = holds.map(({ notVisible, seenSince }) =>
    notVisible ? (notVisible.longestLifeMs ?? Infinity) - (now - seenSince) : 0,
  );
  return Math.max(0, ...waits);
}
