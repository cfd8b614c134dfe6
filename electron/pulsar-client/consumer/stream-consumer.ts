import { isDeepStrictEqual } from 'node:util';
import { WeirError } from '../../../shared/model/errors.ts';
import type { ClientContext } from '../context.ts';
import { isClassicLayout, type TopicLayout } from '../core/layout.ts';
import type { IdContext, MessageId } from '../message-id.ts';
import { compareEntries, type MessagePosition, type SegmentPositions } from '../position.ts';
import { OpenTransaction, type Transaction } from '../transaction/transaction.ts';
import { type AssignedSegment, joinGroup } from './assignments.ts';
import { CompactedFeed } from './compacted-feed.ts';
import type { FeedRequest } from './feed.ts';
import type { Message } from './message.ts';
import type { StreamConsumerOptions } from './options.ts';
import type { Consumer } from './receiver.ts';
import { StreamFeed } from './stream-feed.ts';
import { idOf, type Membership, Subscriber } from './subscriber.ts';

export interface StreamConsumer<T = Buffer> extends Consumer<T> {
  readonly subscription: string;
  /**
   * Acknowledges this message and all that the consumer handed over before it, in every segment. A segment passes to
   * another consumer, and its children are read, only once its messages are acknowledged.
   */
  acknowledgeCumulative(message: Message<T> | MessageId, transaction?: Transaction): void;
  /** Resolves once the broker has confirmed every acknowledgement so far. */
  flush(): Promise<void>;
}

interface Share {
  physical: string;
  request: FeedRequest;
}

/** One topic's segments as they should be, and as they are. */
interface Shares {
  wanted: Map<number, Share>;
  held: Map<number, Share>;
  leaving: Set<number>;
  joined: boolean;
}

type StreamMembership<T> = Membership<StreamFeed<T>>;

const DEFAULT_PREFETCH = 10_000;

export class OrderedConsumer<T> extends Subscriber<T, StreamFeed<T>> implements StreamConsumer<T> {
  protected readonly anchorType = 'Exclusive';
  readonly #shares = new WeakMap<StreamMembership<T>, Shares>();
  /** Replaced and never changed, because the ids of earlier messages keep their own. */
  #positions: ReadonlyMap<string, SegmentPositions> = new Map();
  #speaking: { key: string; feed: StreamFeed<T>; context: IdContext } | undefined;
  #acknowledged: MessageId[] = [];
  readonly #readCompacted: boolean | undefined;

  constructor(context: ClientContext, options: StreamConsumerOptions<T>) {
    super(context, options, DEFAULT_PREFETCH);
    this.#readCompacted = options.readCompacted;
  }

  acknowledgeCumulative(message: Message<T> | MessageId, transaction?: Transaction): void {
    this.checkOpen();
    const id = idOf(message);
    if (transaction) {
      const open = OpenTransaction.of(transaction);
      this.#applyAcknowledged();
      return this.#cover(id, (feed, position) => feed.acknowledgeThroughIn(open, position));
    }
    // Callers acknowledge every message, and of one entry's only the last needs to be worked out.
    const last = this.#acknowledged.at(-1);
    if (last?.segment === id.segment && last.topic === id.topic && compareEntries(last, id) === 0) {
      if (id.compare(last) > 0) this.#acknowledged[this.#acknowledged.length - 1] = id;
    } else this.#acknowledged.push(id);
    this.flushSoon();
  }

  override flush(): Promise<void> {
    this.#applyAcknowledged();
    return super.flush();
  }

  protected async apply(membership: StreamMembership<T>, retryForMs?: number): Promise<void> {
    const { layout, signal, fail } = membership;
    const shares = this.#shares.get(membership) ?? {
      wanted: new Map(),
      held: new Map(),
      leaving: new Set(),
      joined: false,
    };
    this.#shares.set(membership, shares);
    if (isClassicLayout(layout)) {
      // With no controller, the broker itself gives each partition to one consumer.
      const request = this.requestFor('Failover');
      shares.wanted = new Map(layout.segments.map(({ id, topic }) => [id, { physical: topic, request }]));
      return this.#reconcile(membership, shares, retryForMs);
    }
    if (shares.joined) return this.noteSealed(membership);
    shares.joined = true;
    let first: Promise<void> | undefined;
    const onAssignment = (segments: AssignedSegment[]): void => {
      shares.wanted = new Map(segments.map((segment) => [segment.segmentId, this.#shareOf(segment)]));
      const reconciling = this.#reconcile(membership, shares, first ? undefined : retryForMs);
      first ??= reconciling;
    };
    const member = {
      topic: layout.topic,
      subscription: this.subscription,
      consumerName: this.name,
      onAssignment,
      onEnd: fail,
    };
    const joining = joinGroup(this.host.context, { ...member, consumerType: 'STREAM' }, signal, retryForMs);
    membership.left = joining.then(
      ({ left }) => left,
      // The failure is thrown below, where `joining` is awaited.
      () => undefined,
    );
    await joining;
    await first;
  }

  #shareOf({ segmentTopic: physical, bucketRanges: hashRanges }: AssignedSegment): Share {
    if (hashRanges.length === 0) return { physical, request: this.requestFor('Exclusive') };
    const keySharedMeta = { keySharedMode: 'STICKY', hashRanges, entryBucketDispatch: true } as const;
    return { physical, request: { ...this.requestFor('Key_Shared'), keySharedMeta } };
  }

  async #reconcile(membership: StreamMembership<T>, shares: Shares, retryForMs?: number): Promise<void> {
    const { key, feeds, layout, signal, fail } = membership;
    if (signal.aborted || this.isEnding) return;
    for (const [segment, feed] of feeds) {
      if (shares.leaving.has(segment) || isDeepStrictEqual(shares.held.get(segment), shares.wanted.get(segment)))
        continue;
      shares.leaving.add(segment);
      void feed.handOver().then(() => {
        shares.leaving.delete(segment);
        feeds.delete(segment);
        this.#forget(key, feed);
        return this.#reconcile(membership, shares);
      });
    }
    const starting = [...shares.wanted]
      .filter(([segment]) => !feeds.has(segment))
      .map(([segment, share]) => {
        const Kind = this.#readsCompacted(layout, segment, share) ? CompactedFeed<T> : StreamFeed<T>;
        const feed = new Kind({ topic: layout.topic, segment, physical: share.physical }, this.host, share.request, {
          contextFor: (speaker) => this.#contextFor(key, speaker),
          onRewound: (rewound) => this.#forget(key, rewound),
          onFatal: fail,
        });
        feeds.set(segment, feed);
        shares.held.set(segment, share);
        return feed.start(retryForMs);
      });
    this.noteSealed(membership);
    await Promise.all(starting);
  }

  /** Tells `onError` where the broker cannot give what `readCompacted` promises. */
  #readsCompacted({ segments }: TopicLayout, segment: number, { physical, request }: Share): boolean {
    if (!this.#readCompacted) return false;
    const warn = (text: string, hint: string): void => this.host.warn(new WeirError('UNSUPPORTED', text, { hint }));
    if (request.keySharedMeta) {
      const hint = 'For compacted reads, run no more consumers than the topic has segments.';
      warn(`${physical} is read uncompacted, because it is shared with another consumer`, hint);
      return false;
    }
    if (segments.find(({ id }) => id === segment)?.parents.some((parent) => segments.some(({ id }) => id === parent))) {
      const text = `${physical} is compacted apart from its parents, so a key that was deleted in it can keep their value`;
      warn(text, 'Read without readCompacted to see every deletion.');
    }
    return true;
  }

  #contextFor(key: string, feed: StreamFeed<T>): IdContext {
    const previous = this.#speaking;
    if (previous?.feed === feed) return previous.context;
    if (previous?.feed.lastHanded) {
      // A bare position, since an id would keep every earlier context alive.
      const { segment, ledger, entry, batchIndex, batchSize } = previous.feed.lastHanded;
      this.#change(previous.key, (positions) => positions.set(segment, { ledger, entry, batchIndex, batchSize }));
    }
    this.#speaking = { key, feed, context: { topic: key || undefined, positions: this.#positions } };
    return this.#speaking.context;
  }

  #forget(key: string, feed: StreamFeed<T>): void {
    this.#change(key, (positions) => positions.delete(feed.place.segment));
    if (this.#speaking?.feed === feed) this.#speaking = undefined;
    else if (this.#speaking) this.#speaking.context = { ...this.#speaking.context, positions: this.#positions };
  }

  #change(key: string, change: (positions: Map<number, MessagePosition>) => void): void {
    const positions = new Map(this.#positions.get(key));
    change(positions);
    // Topics that the consumer has left drop out here.
    const others = [...this.#positions].filter(([topic]) => this.memberships.has(topic));
    this.#positions = new Map(others).set(key, positions);
  }

  #applyAcknowledged(): void {
    for (const id of this.#acknowledged.splice(0))
      this.#cover(id, (feed, position) => feed.acknowledgeThrough(position));
  }

  #cover(id: MessageId, acknowledge: (feed: StreamFeed<T>, position: MessagePosition) => void): void {
    for (const [key, positions] of id.coverage()) {
      for (const [segment, position] of positions) {
        const feed = this.memberships.get(key)?.feeds.get(segment);
        if (feed) acknowledge(feed, position);
      }
    }
  }
}
