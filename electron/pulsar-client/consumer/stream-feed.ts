import { setTimeout as sleep } from 'node:timers/promises';
import { WeirError } from '../../../shared/model/errors.ts';
import { isServerError } from '../core/broker-errors.ts';
import type { IdContext, MessageId } from '../message-id.ts';
import { compareEntries, comparePositions, EARLIEST, type MessagePosition } from '../position.ts';
import type { OpenTransaction } from '../transaction/transaction.ts';
import type { MessageIdData } from '../wire/commands.ts';
import { isAcknowledged } from '../wire/entry.ts';
import type { Delivery } from '../wire/frames.ts';
import { DurableFeed, MAX_IDS_PER_COMMAND } from './durable-feed.ts';
import type { FeedHost, FeedPlace, FeedRequest, OpenEntry } from './feed.ts';
import { type HeldEntry, toAckData } from './held-entry.ts';
import type { ReceivedMessage } from './message.ts';

export interface StreamRules<T> {
  /** Where the consumer stands, as this feed starts on another entry. */
  contextFor(feed: StreamFeed<T>): IdContext;
  /** What the feed has handed over no longer counts, because the broker will say anew what is due. */
  onRewound(feed: StreamFeed<T>): void;
  onFatal: (error: WeirError) => void;
}

const FIRST_REWIND_WAIT_MS = 100;
const LAST_REWIND_WAIT_MS = 15_000;

/** One segment of a Stream subscription, or some of its buckets, acknowledged up to a position. */
export class StreamFeed<T> extends DurableFeed<T> {
  lastHanded: MessageId | undefined;
  readonly #rules: StreamRules<T>;
  /** A cumulative acknowledgement would take others' buckets along, or the first chunks of a later message. */
  #cumulative: boolean;
  #acknowledged: MessagePosition = EARLIEST;
  /** Also by a transaction, or one by one. */
  #settled: MessagePosition = EARLIEST;
  #unsent: MessagePosition | undefined;
  /** With the first message that each has acknowledged. */
  readonly #transactions = new Map<OpenTransaction, MessagePosition>();
  /** After an abort: the message that must come again before any later one, and whether the broker has skipped it. */
  #awaited: { position: MessagePosition; skipped: boolean } | undefined;
  #onSettled: (() => void) | undefined;

  constructor(place: FeedPlace, host: FeedHost<T>, request: FeedRequest, rules: StreamRules<T>) {
    super(place, host, request, rules.onFatal);
    this.#rules = rules;
    this.#cumulative = request.subType !== 'Key_Shared';
  }

  acknowledgeThrough(position: MessagePosition): void {
    const cumulative = this.#cumulative && this.#transactions.size === 0;
    this.#settleThrough(position, (entry, indexes) => {
      for (const index of indexes) entry.acknowledge(index);
      if (!cumulative) this.queueAck(entry);
    });
    if (cumulative && comparePositions(position, this.#acknowledged) > 0) this.#unsent = this.#acknowledged = position;
    this.#checkSettled();
  }

  acknowledgeThroughIn(transaction: OpenTransaction, position: MessagePosition): void {
    if (!this.find(position) && comparePositions(position, this.#settled) > 0) {
      // The broker delivers these messages again, so committing what was made of them would do it twice.
      const text = `The consumer was cut off from ${this.place.physical} after it received the message`;
      return transaction.include(Promise.reject(new WeirError('CONNECTION_LOST', text)));
    }
    const ids: MessageIdData[] = [];
    let first = this.#transactions.get(transaction);
    this.#settleThrough(position, (entry, indexes) => {
      first ??= { ledger: entry.ledger, entry: entry.entry, batchIndex: indexes[0] };
      const chosen = new Set(indexes);
      for (const index of indexes) entry.release(index);
      ids.push(...entry.ackData((index) => chosen.has(index)));
    });
    if (!first || ids.length === 0) return;
    if (!this.#transactions.has(transaction))
      transaction.onEnd((committed) => this.#onTransactionEnd(transaction, committed));
    this.#transactions.set(transaction, first);
    // One by one, since the broker lets only one open transaction hold a cumulative acknowledgement.
    for (let at = 0; at < ids.length; at += MAX_IDS_PER_COMMAND) {
      transaction.include(this.send('Individual', ids.slice(at, at + MAX_IDS_PER_COMMAND), transaction));
    }
  }

  override flush(): Promise<void> {
    if (this.#unsent) {
      const { batchIndex = 0, batchSize = 1 } = this.#unsent;
      void this.send('Cumulative', [toAckData(this.#unsent, batchSize, (index) => index <= batchIndex)]);
      this.#unsent = undefined;
    }
    return super.flush();
  }

  /** Lets the segment go, but not while the caller works on its messages: the next owner would overtake them. */
  async handOver(): Promise<void> {
    this.pause();
    await new Promise<void>((resolve) => {
      this.#onSettled = resolve;
      this.#checkSettled();
    });
    await this.close();
  }

  override async close(): Promise<void> {
    await super.close();
    this.#onSettled?.();
  }

  /** The caller holds none of its messages, and no open transaction does. */
  protected get isSettled(): boolean {
    return this.#transactions.size === 0 && ![...this.held.values()].some((entry) => entry.isInUse);
  }

  protected override outwaits(error: unknown): boolean {
    // The previous owner has yet to let go.
    return super.outwaits(error) || isServerError(error, 'ConsumerBusy', 'ConsumerAssignError');
  }

  protected override onDelivery(delivery: Delivery): void {
    const awaited = this.#awaited;
    const order = awaited ? compareEntries(delivery, awaited.position) : -1;
    if (awaited && (order >= 0 || awaited.skipped)) {
      awaited.skipped ||= order > 0 || isAcknowledged(delivery.ackSet, awaited.position.batchIndex ?? 0);
      if (awaited.skipped) return;
      this.#awaited = undefined;
    }
    super.onDelivery(delivery);
  }

  protected override select(open: OpenEntry<T>): void {
    if (open.arrival.earlierChunks || this.chunks.count > 0) this.#cumulative = false;
    open.context = this.#rules.contextFor(this);
    super.select(open);
  }

  protected override onHanded(message: ReceivedMessage<T>): void {
    super.onHanded(message);
    this.lastHanded = message.id;
  }

  protected override onCutOff(): void {
    super.onCutOff();
    this.lastHanded = this.#unsent = undefined;
    this.#acknowledged = this.#settled = EARLIEST;
    this.#rules.onRewound(this);
    this.#checkSettled();
  }

  /** Goes by the order of handing over, because entries that another consumer gave up can arrive late. */
  #settleThrough(position: MessagePosition, settle: (entry: HeldEntry, indexes: number[]) => void): void {
    const last = this.find(position);
    if (!last) return;
    if (comparePositions(position, this.#settled) > 0) this.#settled = position;
    for (const entry of this.held.values()) {
      const end = entry === last ? (position.batchIndex ?? entry.size - 1) : entry.size - 1;
      const indexes: number[] = [];
      for (let index = 0; index <= end; index++) if (entry.isHanded(index)) indexes.push(index);
      if (indexes.length > 0) settle(entry, indexes);
      this.tidy(entry);
      if (entry === last) break;
    }
  }

  #onTransactionEnd(transaction: OpenTransaction, committed: boolean): void {
    const first = this.#transactions.get(transaction);
    this.#transactions.delete(transaction);
    if (!committed && first) void this.#rewindTo(first);
    this.#checkSettled();
  }

  /**
   * The aborted messages come again, and for order's sake so does everything after them. The segment hears of the abort
   * a little later than we do. Until then it skips them, and it never goes back, so we subscribe until they come.
   */
  async #rewindTo(first: MessagePosition): Promise<void> {
    const earlier = this.#awaited?.position;
    const awaited = { position: earlier && comparePositions(earlier, first) < 0 ? earlier : first, skipped: false };
    this.#awaited = awaited;
    for (let waitMs = FIRST_REWIND_WAIT_MS; this.#awaited === awaited && !this.signal.aborted; waitMs *= 2) {
      // By now someone else must have acknowledged it.
      if (waitMs > LAST_REWIND_WAIT_MS) this.#awaited = undefined;
      awaited.skipped = false;
      await this.restart();
      // The sleep fails only when the signal aborts, which ends the loop.
      await sleep(waitMs, undefined, { signal: this.signal }).catch(() => undefined);
    }
  }

  #checkSettled(): void {
    if (this.#onSettled && this.isSettled) this.#onSettled();
  }
}
