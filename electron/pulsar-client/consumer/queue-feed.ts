import { WeirError } from '../../../shared/model/errors.ts';
import { backoffMs, type BackoffPolicy } from '../../async/backoff.ts';
import { Log } from '../../log/log.ts';
import type { IdContext, MessageId } from '../message-id.ts';
import type { OpenTransaction } from '../transaction/transaction.ts';
import type { MessageIdData } from '../wire/commands.ts';
import { DurableFeed } from './durable-feed.ts';
import type { FeedHost, FeedPlace, FeedRequest, OpenEntry } from './feed.ts';
import { type HeldEntry, toAckData, toIdData } from './held-entry.ts';
import type { ReceivedMessage } from './message.ts';

const log = new Log('pulsar');

export interface QueueRules<T> {
  context: IdContext | undefined;
  negativeAckBackoff: BackoffPolicy;
  processingTimeoutBackoff: BackoffPolicy;
  timesProcessing: boolean;
  maxRedeliveries: number;
  /** Gets the messages that were redelivered too often, in place of the caller. */
  onExhausted(message: ReceivedMessage<T>): void;
  onFatal: (error: WeirError) => void;
}

/** One segment of a Queue subscription, whose messages are settled one by one. */
export class QueueFeed<T> extends DurableFeed<T> {
  readonly #rules: QueueRules<T>;
  readonly #returning = new Set<HeldEntry>();

  constructor(place: FeedPlace, host: FeedHost<T>, request: FeedRequest, rules: QueueRules<T>) {
    super(place, host, request, rules.onFatal);
    this.#rules = rules;
  }

  acknowledge(id: MessageId): void {
    const entry = this.find(id);
    // After a reconnection nothing is remembered, but the broker combines what it is told of a batch.
    if (!entry) return this.queueAck(onlyThis(id));
    entry.acknowledge(id.batchIndex ?? 0);
    this.queueAck(entry);
    this.tidy(entry);
  }

  acknowledgeIn(transaction: OpenTransaction, id: MessageId): Promise<unknown> {
    const entry = this.find(id);
    entry?.release(id.batchIndex ?? 0);
    if (entry) this.tidy(entry);
    return this.send('Individual', [...(entry?.companions ?? []), onlyThis(id)], transaction);
  }

  giveBack(id: MessageId): void {
    const entry = this.find(id);
    if (!entry?.isHanded(id.batchIndex ?? 0)) return;
    entry.release(id.batchIndex ?? 0);
    this.#redeliver(entry, this.#rules.negativeAckBackoff);
  }

  /** Gives back whatever the caller has held since before `cutoff`. */
  expire(cutoff: number): void {
    for (const entry of this.held.values()) {
      if (!entry.isInUse || entry.handedAt > cutoff) continue;
      for (let index = 0; index < entry.size; index++) entry.release(index);
      this.#redeliver(entry, this.#rules.processingTimeoutBackoff);
    }
  }

  protected override select(open: OpenEntry<T>): void {
    super.select(open);
    open.context = this.#rules.context;
    // An entry that cannot be opened has no messages to move, so it stays with the caller.
    if (open.arrival.redeliveryCount <= this.#rules.maxRedeliveries || open.envelope.damage) return;
    for (const item of open.items.splice(0)) {
      const message = this.toMessage(open, item);
      this.onHanded(message);
      this.#rules.onExhausted(message);
    }
  }

  protected override onHanded(message: ReceivedMessage<T>): void {
    super.onHanded(message);
    if (this.#rules.timesProcessing) this.current!.handedAt = Date.now();
  }

  #redeliver(entry: HeldEntry, backoff: BackoffPolicy): void {
    this.tidy(entry);
    if (!this.isStored) {
      const text = `A message of ${this.place.physical} was given back, and cannot come again because it is not stored`;
      return this.host.warn(new WeirError('UNSUPPORTED', text));
    }
    if (this.#returning.has(entry)) return;
    this.#returning.add(entry);
    const { channel } = this;
    const request = async (): Promise<void> => {
      // Acknowledged first, the rest of a batch does not come again.
      await this.flush().catch(log.drop('Could not send acknowledgements'));
      this.#returning.delete(entry);
      if (!channel || channel !== this.channel) return;
      const messageIds = [...entry.companions, toIdData(entry)];
      channel.connection.send('redeliverUnacknowledgedMessages', { consumerId: channel.consumerId, messageIds });
    };
    setTimeout(() => void request(), backoffMs(backoff, entry.redeliveryCount)).unref();
  }
}

function onlyThis(id: MessageId): MessageIdData {
  const { batchIndex = 0, batchSize = 1 } = id;
  return toAckData(id, batchSize, (index) => index === batchIndex);
}
