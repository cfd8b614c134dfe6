import { hasCode, WeirError } from '../../../shared/model/errors.ts';
import { checkBackoff, type ClientContext, wholeNumber } from '../context.ts';
import { asWeirError } from '../core/broker-errors.ts';
import { isClassicLayout, type Segment } from '../core/layout.ts';
import type { MessageId } from '../message-id.ts';
import { OpenTransaction, type Transaction } from '../transaction/transaction.ts';
import { DeadLetterSender } from './dead-letters.ts';
import { type Message, ReceivedMessage } from './message.ts';
import type { QueueConsumerOptions } from './options.ts';
import { QueueFeed, type QueueRules } from './queue-feed.ts';
import type { Consumer } from './receiver.ts';
import { idOf, type Membership, Subscriber } from './subscriber.ts';

export interface QueueConsumer<T = Buffer> extends Consumer<T> {
  readonly subscription: string;
  /** In a transaction it counts at the commit, which also reports its failure. */
  acknowledge(message: Message<T> | MessageId, transaction?: Transaction): void;
  /** The message comes again after the backoff, here or at another consumer. */
  negativeAcknowledge(message: Message<T> | MessageId): void;
  /** Moves a message to the dead-letter topic at once, with any further properties, and then acknowledges it. */
  deadLetter(message: Message<T>, properties?: Record<string, string>): Promise<void>;
  /** Resolves once the broker has confirmed every acknowledgement so far. */
  flush(): Promise<void>;
}

const DEFAULT_PREFETCH = 1000;
const NEGATIVE_ACK_BACKOFF = { initialMs: 1000, maxMs: 60_000 };
const NO_BACKOFF = { initialMs: 0, maxMs: 0 };

export class SharedConsumer<T> extends Subscriber<T, QueueFeed<T>> implements QueueConsumer<T> {
  protected readonly anchorType = 'Shared';
  readonly #rules: Omit<QueueRules<T>, 'context' | 'onFatal'>;
  readonly #priority: number;
  readonly #maxAckGroupSize: number;
  readonly #processingTimeoutMs: number;
  readonly #deadLetters: DeadLetterSender;
  readonly #moving = new Set<Promise<void>>();
  readonly #registered = new WeakSet<Membership<QueueFeed<T>>>();
  #expiry: NodeJS.Timeout | undefined;

  constructor(context: ClientContext, options: QueueConsumerOptions<T>) {
    super(context, options, DEFAULT_PREFETCH);
    const { deadLetter } = options;
    this.#maxAckGroupSize = wholeNumber('maxAckGroupSize', options.maxAckGroupSize, Infinity);
    this.#priority = wholeNumber('priority', options.priority, 0, 0);
    this.#processingTimeoutMs = wholeNumber('processingTimeoutMs', options.processingTimeoutMs, 0);
    this.#deadLetters = new DeadLetterSender(context, options);
    this.#rules = {
      negativeAckBackoff: checkBackoff(options.negativeAckBackoff, NEGATIVE_ACK_BACKOFF),
      processingTimeoutBackoff: checkBackoff(options.processingTimeoutBackoff, NO_BACKOFF),
      timesProcessing: this.#processingTimeoutMs > 0,
      maxRedeliveries: deadLetter ? wholeNumber('maxRedeliveries', deadLetter.maxRedeliveries ?? NaN, 0, 0) : Infinity,
      onExhausted: (message) =>
        void this.deadLetter(message).catch((error: unknown) => {
          this.#feedOf(message.id)?.giveBack(message.id);
          this.host.warn(asWeirError(error));
        }),
    };
  }

  acknowledge(message: Message<T> | MessageId, transaction?: Transaction): void {
    this.checkOpen();
    const id = idOf(message);
    if (!transaction) return this.#acknowledge(id);
    const open = OpenTransaction.of(transaction);
    const feed = this.#feedOf(id);
    open.include(
      feed?.acknowledgeIn(open, id) ?? Promise.reject(new WeirError('NOT_FOUND', "The message's segment is gone")),
    );
  }

  negativeAcknowledge(message: Message<T> | MessageId): void {
    this.checkOpen();
    const id = idOf(message);
    this.#feedOf(id)?.giveBack(id);
  }

  async deadLetter(message: Message<T>, properties?: Record<string, string>): Promise<void> {
    this.checkOpen();
    if (!(message instanceof ReceivedMessage)) throw new WeirError('INVALID_INPUT', 'Give a received message');
    if (message.damage) throw message.damage;
    const physical = this.#feedOf(message.id)?.place.physical ?? message.topic;
    const moving = this.#deadLetters.publish(message, physical, properties).then(() => this.#acknowledge(message.id));
    this.#moving.add(moving);
    await moving.finally(() => this.#moving.delete(moving));
  }

  /** Its own dead letters would fail again, and move on to one new topic after another. */
  protected override wants(topic: string): boolean {
    return !this.#deadLetters.isTarget(topic);
  }

  protected override start(): Promise<void> {
    const timeoutMs = this.#processingTimeoutMs;
    const expire = (): void => this.allFeeds().forEach((feed) => feed.expire(Date.now() - timeoutMs));
    if (timeoutMs > 0) this.#expiry = setInterval(expire, Math.min(1000, timeoutMs / 4)).unref();
    return super.start();
  }

  protected override async stop(): Promise<void> {
    clearInterval(this.#expiry);
    // Each move reports its own failure.
    await Promise.allSettled(this.#moving);
    await Promise.all([super.stop(), this.#deadLetters.close()]);
  }

  protected async apply(membership: Membership<QueueFeed<T>>, retryForMs?: number): Promise<void> {
    const { layout, feeds } = membership;
    for (const [id, feed] of feeds) {
      if (layout.segments.some((segment) => segment.id === id && segment.topic === feed.place.physical)) continue;
      feeds.delete(id);
      void feed.close();
    }
    const starting = layout.segments
      .filter(({ id }) => !feeds.has(id))
      .map((segment) => this.#addFeed(membership, segment).start(retryForMs));
    this.noteSealed(membership);
    await Promise.all(starting);
    if (isClassicLayout(layout) || this.#registered.has(membership) || this.isEnding) return;
    this.#registered.add(membership);
    await this.#register(layout.topic, membership.signal);
  }

  #addFeed({ key, layout, feeds, fail }: Membership<QueueFeed<T>>, segment: Segment): QueueFeed<T> {
    const feed = new QueueFeed(
      { topic: layout.topic, segment: segment.id, physical: segment.topic },
      this.host,
      { ...this.requestFor('Shared'), priorityLevel: this.#priority },
      { ...this.#rules, context: key === '' ? undefined : { topic: key }, onFatal: fail },
    );
    feeds.set(segment.id, feed);
    return feed;
  }

  /** The controller gives new segments only the subscriptions that it knows, and subscribing does not tell it. */
  async #register(topic: string, signal: AbortSignal): Promise<void> {
    const { admin } = this.host.context.session;
    if (!admin.available) return;
    try {
      await admin.createSubscription(topic, this.subscription, 'QUEUE', signal);
    } catch (error) {
      if (signal.aborted || hasCode(error, 'ALREADY_EXISTS')) return;
      const { code, message } = asWeirError(error);
      const hint = 'Until it is registered, a split made while it has no consumer can lose its messages.';
      const text = `The subscription ${this.subscription} could not be registered with ${topic}: ${message}`;
      this.host.warn(new WeirError(code, text, { hint, cause: error }));
    }
  }

  #feedOf(id: MessageId): QueueFeed<T> | undefined {
    return this.memberships.get(id.topic ?? '')?.feeds.get(id.segment);
  }

  #acknowledge(id: MessageId): void {
    this.#feedOf(id)?.acknowledge(id);
    this.flushSoon(this.#maxAckGroupSize);
  }
}
