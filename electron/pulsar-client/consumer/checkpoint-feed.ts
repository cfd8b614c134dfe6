import { randomUUID } from 'node:crypto';
import { WeirError } from '../../../shared/model/errors.ts';
import { isServerError } from '../core/broker-errors.ts';
import { READER_PREFIX } from '../core/reader-names.ts';
import { compareEntries, comparePositions, type MessagePosition } from '../position.ts';
import type { Delivery } from '../wire/frames.ts';
import type { Arrival } from './arrivals.ts';
import { Feed, type FeedHost, type FeedPlace, type FeedRequest, type OpenEntry } from './feed.ts';
import { toIdData } from './held-entry.ts';
import type { ReceivedMessage } from './message.ts';

export interface CheckpointRules {
  /** Reading starts after it. */
  after: MessagePosition;
  /** The segment is sealed or pruned, and all of it has been handed over. */
  onDrained(): void;
  onFatal: (error: WeirError) => void;
}

/** One segment read from a position, with no subscription that outlasts the connection. */
export class CheckpointFeed<T> extends Feed<T> {
  /** Of the last message handed over. */
  position: MessagePosition;
  readonly #rules: CheckpointRules;
  #arrived: MessagePosition | undefined;
  #ackScheduled = false;
  #ended = false;

  constructor(place: FeedPlace, host: FeedHost<T>, rules: CheckpointRules) {
    super(place, host, rules.onFatal);
    this.#rules = rules;
    this.position = rules.after;
  }

  /**
   * Only an empty backlog, seen after the layout has said "sealed", marks the end. The last id may be an entry that the
   * broker withholds, and its end-of-topic notice can come while the last writes are still being stored.
   */
  protected async checkEnd(): Promise<void> {
    if (!this.#ended && (await this.backlog()) === 0) this.#end();
  }

  protected request(): FeedRequest {
    const startMessageId = toIdData(this.#arrived ?? this.#rules.after);
    return { subscription: READER_PREFIX + randomUUID(), subType: 'Exclusive', durable: false, startMessageId };
  }

  protected outwaits(error: unknown): boolean {
    const pruned = this.isSealed && isServerError(error, 'TopicNotFound');
    if (pruned) this.#end();
    return pruned;
  }

  protected override onDelivery(delivery: Delivery): void {
    const { after } = this.#rules;
    // The start entry is sent again, and matters only if the position is inside its batch.
    const seen = this.#arrived
      ? compareEntries(delivery, this.#arrived) <= 0
      : after.batchIndex === undefined && compareEntries(delivery, after) <= 0;
    if (seen) this.pass(delivery);
    else super.onDelivery(delivery);
    if (!seen || !this.#arrived) this.#arrived = { ledger: delivery.ledger, entry: delivery.entry };
    this.#acknowledgeSoon();
  }

  protected select(open: OpenEntry<T>): void {
    const { after } = this.#rules;
    if (compareEntries(open.arrival, after) > 0) return;
    const { ledger, entry } = open.arrival;
    open.items = open.items.filter(({ batchIndex }) => comparePositions({ ledger, entry, batchIndex }, after) > 0);
  }

  protected onHanded({ id }: ReceivedMessage<T>): void {
    this.position = id;
  }

  protected onAbandoned([first]: Arrival[]): void {
    const text = `A chunked message at ${first!.ledger}:${first!.entry} of ${this.place.physical} is incomplete, and is skipped`;
    this.host.warn(new WeirError('CORRUPT_DATA', text));
  }

  /** What is buffered stays, and reading goes on after it. */
  protected onCutOff(): void {}

  protected override onIdle(): void {
    if (this.#ended && !this.signal.aborted) this.#rules.onDrained();
  }

  #end(): void {
    this.#ended = true;
    this.chunks.abandonAll();
    this.host.wake(this);
  }

  /** Keeps the broker's backlog for this reader true, and stops the reader from holding data back. */
  #acknowledgeSoon(): void {
    if (this.#ackScheduled || !this.isStored) return;
    this.#ackScheduled = true;
    setImmediate(() => {
      this.#ackScheduled = false;
      const { channel } = this;
      const messageId = [toIdData(this.#arrived!)];
      channel?.connection.send('ack', { consumerId: channel.consumerId, ackType: 'Cumulative', messageId });
    });
  }
}
