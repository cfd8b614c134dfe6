import { hasCode, isTransient, WeirError } from '../../../shared/model/errors.ts';
import { Log } from '../../log/log.ts';
import { type ClientContext, lifetime, toKeyValues, wholeNumber } from '../context.ts';
import { asWeirError, isServerError } from '../core/broker-errors.ts';
import { Channel, MANAGED } from '../core/channel.ts';
import { followTopic } from '../core/follow-topic.ts';
import { isClassicLayout, type TopicLayout } from '../core/layout.ts';
import { retry } from '../core/retry.ts';
import { watchNamespace } from '../core/watches.ts';
import { MessageId } from '../message-id.ts';
import type { DurableFeed } from './durable-feed.ts';
import type { FeedRequest } from './feed.ts';
import type { Message } from './message.ts';
import type { SubscriberOptions } from './options.ts';
import { Receiver } from './receiver.ts';

const log = new Log('pulsar');

const EXISTS_RETRY_MS = 3000;

/** A consumer's part in one topic. */
export interface Membership<F> {
  /** What `MessageId.topic` has for its messages, or the empty name. */
  readonly key: string;
  readonly feeds: Map<number, F>;
  readonly signal: AbortSignal;
  readonly fail: (error: unknown) => void;
  layout: TopicLayout;
  /** Resolves once the broker knows that the consumer has left. */
  left?: Promise<void>;
}

export function idOf(target: Message<unknown> | MessageId): MessageId {
  const id = target instanceof MessageId ? target : target?.id;
  if (id instanceof MessageId) return id;
  throw new WeirError('INVALID_INPUT', 'Give a received message or its id');
}

/** A consumer with a durable subscription, on one topic or on those of a namespace as they come and go. */
export abstract class Subscriber<T, F extends DurableFeed<T>> extends Receiver<T> {
  readonly subscription: string;
  protected readonly memberships = new Map<string, Membership<F>>();
  readonly #options: SubscriberOptions<T>;
  readonly #ackDelayMs: number;
  /** Ends each topic's watch, from before its first layout on. */
  readonly #endings = new Map<string, (reason: unknown) => void>();
  #fullName: string | undefined;
  #gathered = 0;
  #ackTimer: NodeJS.Timeout | undefined;

  constructor(context: ClientContext, options: SubscriberOptions<T>, defaultPrefetch: number) {
    if (!options.subscription) throw new WeirError('INVALID_INPUT', 'A consumer needs a subscription name');
    if ((options.topic === undefined) === (options.namespace === undefined)) {
      throw new WeirError('INVALID_INPUT', 'A consumer needs either a topic or a namespace');
    }
    if (![undefined, 'earliest', 'latest'].includes(options.initialPosition)) {
      throw new WeirError(
        'INVALID_INPUT',
        `initialPosition must be earliest or latest, not "${options.initialPosition}"`,
      );
    }
    super(context, options, defaultPrefetch);
    this.subscription = options.subscription;
    this.#options = options;
    this.#ackDelayMs = wholeNumber('ackDelayMs', options.ackDelayMs, 20, 0);
  }

  /** The type in which this kind of consumer can hold a segment for a moment. */
  protected abstract readonly anchorType: FeedRequest['subType'];
  /** Follows `membership.layout`. The first call has `patienceMs`, and resolves once the consumer is attached. */
  protected abstract apply(membership: Membership<F>, retryForMs?: number): Promise<void>;

  /** Whether a topic of the namespace is one to read. */
  protected wants(_topic: string): boolean {
    return true;
  }

  get topic(): string {
    const { topic, namespace } = this.#options;
    return topic === undefined ? `namespace://${namespace}` : (this.#fullName ?? topic);
  }

  async flush(): Promise<void> {
    clearTimeout(this.#ackTimer);
    this.#ackTimer = undefined;
    this.#gathered = 0;
    await Promise.all(this.allFeeds().map((feed) => feed.flush()));
  }

  protected allFeeds(): F[] {
    return [...this.memberships.values()].flatMap(({ feeds }) => [...feeds.values()]);
  }

  protected noteSealed({ layout, feeds }: Membership<F>): void {
    for (const { id, state } of layout.segments) if (state === 'sealed') feeds.get(id)?.expectEnd();
  }

  /** Called for each acknowledgement. */
  protected flushSoon(maxGroupSize = Infinity): void {
    if (++this.#gathered >= maxGroupSize) this.#flushUnawaited();
    else this.#ackTimer ??= setTimeout(() => this.#flushUnawaited(), this.#ackDelayMs);
  }

  /** Always from the earliest message: a segment that lacks the subscription is newer than it. */
  protected requestFor(subType: FeedRequest['subType']): FeedRequest {
    const subscriptionProperties = toKeyValues(this.#options.subscriptionProperties);
    return {
      subscription: this.subscription,
      subType,
      durable: true,
      initialPosition: 'Earliest',
      subscriptionProperties,
      replicateSubscriptionState: this.#options.replicateSubscriptionState,
    };
  }

  protected async start(): Promise<void> {
    const { topic, namespace, topicProperties: properties } = this.#options;
    if (topic !== undefined) return this.#join(topic, '', true);
    const { session, backoff } = this.host.context;
    const events = watchNamespace(session, namespace, this.host.signal, { properties, backoff });
    const first = (await events.next()).value;
    const followRest = async (): Promise<void> => {
      for await (const event of events) {
        if ('topics' in event) this.#follow(event.topics, false).catch((error: unknown) => this.fail(error));
      }
    };
    followRest().catch((error: unknown) => this.fail(error));
    if (first && 'topics' in first) await this.#follow(first.topics, true);
  }

  protected async stop(): Promise<void> {
    await this.flush().catch(log.drop('Could not send the last acknowledgements, so their messages will come again'));
    await Promise.all([...this.#endings.keys()].map((key) => this.#leave(key)));
  }

  #flushUnawaited(): void {
    // What the broker does not confirm, it delivers again.
    this.flush().catch(log.drop('Could not send acknowledgements'));
  }

  async #follow(topics: string[], isFirst: boolean): Promise<void> {
    for (const key of this.#endings.keys()) if (!topics.includes(key)) void this.#leave(key);
    const joining = topics
      .filter((topic) => this.wants(topic) && !this.#endings.has(topic))
      .map((topic) => this.#join(topic, topic, isFirst));
    await Promise.all(joining);
  }

  async #join(topic: string, key: string, isFirst: boolean): Promise<void> {
    if (this.isEnding) return;
    const { session, backoff, attachTimeoutMs } = this.host.context;
    const { signal, end } = lifetime(this.host.signal);
    this.#endings.set(key, end);
    const fail = (error: unknown): void => {
      if (signal.aborted) return;
      // The deletion of one topic does not end a consumer of its whole namespace.
      if (key !== '' && hasCode(error, 'TOPIC_NOT_FOUND')) void this.#leave(key);
      else this.fail(error);
    };
    let membership: Membership<F> | undefined;
    let started = false;
    const onLayout = (layout: TopicLayout): void => {
      membership ??= { key, layout, signal, fail, feeds: new Map() };
      membership.layout = layout;
      this.#fullName = layout.topic;
      if (started && !signal.aborted) this.apply(membership).catch(fail);
    };
    const follower = { createIfMissing: this.#options.createIfMissing && key === '', backoff, onLayout, onEnd: fail };
    try {
      await retry(() => followTopic(session, topic, follower, signal), {
        signal,
        backoff,
        forMs: isFirst ? 0 : undefined,
      });
      if (isFirst && this.#options.initialPosition === 'latest') await this.#anchor(membership!.layout, signal);
      if (signal.aborted) return;
      this.memberships.set(key, membership!);
      started = true;
      await this.apply(membership!, isFirst ? attachTimeoutMs : undefined);
    } catch (error) {
      fail(error);
    }
  }

  async #leave(key: string): Promise<void> {
    const membership = this.memberships.get(key);
    const end = this.#endings.get(key);
    this.memberships.delete(key);
    this.#endings.delete(key);
    // Segments are let go first, so that whoever is assigned them next finds them free.
    const closing = [...(membership?.feeds.values() ?? [])].map((feed) => feed.close());
    await Promise.all(closing);
    end?.(new WeirError('CLOSED', 'The consumer has left the topic'));
    await membership?.left;
    await Promise.all([...(membership?.feeds.values() ?? [])].map((feed) => feed.close()));
  }

  /** Creates a new subscription at the end of every segment at once, though some are read only later. */
  async #anchor(layout: TopicLayout, signal: AbortSignal): Promise<void> {
    const { session, backoff, attachTimeoutMs: forMs } = this.host.context;
    if (await this.#exists(layout, signal)) return;
    const events = { onDelivery: () => undefined, onClosed: () => undefined };
    const anchoring = layout.segments.map(async ({ topic, legacy }) => {
      const metadata = legacy ? [MANAGED] : [];
      const request = { ...this.requestFor(this.anchorType), topic, metadata, initialPosition: 'Latest' } as const;
      try {
        await (await retry(() => Channel.open(session, request, events, signal), { signal, backoff, forMs })).close();
      } catch (error) {
        if (!isServerError(error, 'ConsumerBusy', 'TopicNotFound')) throw asWeirError(error);
      }
    });
    await Promise.all(anchoring);
  }

  /** A subscription can exist and yet be missing on newer segments, whose messages `latest` must then not skip. */
  async #exists(layout: TopicLayout, signal: AbortSignal): Promise<boolean> {
    const {
      backoff,
      session: { admin },
    } = this.host.context;
    if (!admin.available || isClassicLayout(layout)) return false;
    try {
      const ask = (): ReturnType<typeof admin.scalableStats> => admin.scalableStats(layout.topic, signal);
      const stats = await retry(ask, { signal, backoff, forMs: EXISTS_RETRY_MS });
      return Object.hasOwn(stats.subscriptions ?? {}, this.subscription);
    } catch (error) {
      signal.throwIfAborted();
      log.dropped('Could not tell whether a subscription exists', error, { topic: layout.topic });
      const { code, message } = asWeirError(error);
      const risk = `If ${this.subscription} exists already, it skips what is in segments of ${layout.topic} that it never read`;
      if (isTransient(error))
        this.host.warn(
          new WeirError(code, `${risk}, because the admin API did not answer: ${message}`, { cause: error }),
        );
      return false;
    }
  }
}
