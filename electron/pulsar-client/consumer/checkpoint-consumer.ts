import { hasCode, WeirError } from '../../../shared/model/errors.ts';
import { type ClientContext, lifetime } from '../context.ts';
import { EntryReader } from '../core/entry-reader.ts';
import { followTopic } from '../core/follow-topic.ts';
import { isClassicLayout, type Segment, type TopicLayout } from '../core/layout.ts';
import { retry } from '../core/retry.ts';
import { isNonPersistent, isSegment } from '../core/topic-name.ts';
import { EARLIEST, LATEST, type MessagePosition } from '../position.ts';
import { type GroupMember, joinGroup } from './assignments.ts';
import { Checkpoint } from './checkpoint.ts';
import { CheckpointFeed } from './checkpoint-feed.ts';
import type { CheckpointConsumerOptions } from './options.ts';
import { type Consumer, Receiver } from './receiver.ts';

export interface CheckpointConsumer<T = Buffer> extends Consumer<T> {
  /** Covers every message handed over so far, and none of those only fetched ahead. */
  checkpoint(): Checkpoint;
}

const DEFAULT_PREFETCH = 10_000;

function toCheckpoint(start: CheckpointConsumerOptions<unknown>['start'] = 'earliest'): Checkpoint {
  if (start instanceof Checkpoint) return start;
  if (start === 'earliest' || start === 'latest') return Checkpoint[start];
  throw new WeirError('INVALID_INPUT', 'start must be earliest, latest or a Checkpoint', {
    hint: 'Checkpoint.fromBytes reads a stored one.',
  });
}

/** Reads a segment only after those of its ancestors that it also reads, which keeps each key's order. */
export class PositionedConsumer<T> extends Receiver<T> implements CheckpointConsumer<T> {
  readonly #options: CheckpointConsumerOptions<T>;
  readonly #start: Checkpoint;
  /** Of the segments that have no feed. */
  readonly #positions: Map<number, MessagePosition>;
  readonly #feeds = new Map<number, CheckpointFeed<T>>();
  readonly #drained = new Set<number>();
  readonly #membership = lifetime(this.host.signal);
  #layout: TopicLayout | undefined;
  /** Absent without a group. */
  #assigned: Set<number> | undefined;
  #started = false;
  #left: Promise<void> | undefined;

  constructor(context: ClientContext, options: CheckpointConsumerOptions<T>) {
    const start = toCheckpoint(options.start);
    super(context, options, DEFAULT_PREFETCH);
    this.#options = options;
    this.#start = start;
    this.#positions = new Map(start.positions);
  }

  get topic(): string {
    return this.#layout?.topic ?? this.#options.topic;
  }

  checkpoint(): Checkpoint {
    const positions = new Map(this.#positions);
    for (const [segment, feed] of this.#feeds) positions.set(segment, feed.position);
    return new Checkpoint(positions);
  }

  protected async start(): Promise<void> {
    const { session, backoff, attachTimeoutMs } = this.host.context;
    const { topic, group, createIfMissing } = this.#options;
    const onLayout = (layout: TopicLayout): void => {
      this.#layout = layout;
      void this.#reconcile();
    };
    const onEnd = (error: unknown): void => this.fail(error);
    await followTopic(session, topic, { createIfMissing, backoff, onLayout, onEnd }, this.#membership.signal);
    await Promise.all(this.#layout!.segments.map((segment) => this.#resolveLatest(segment)));
    if (group !== undefined) await this.#join(group);
    this.#started = true;
    await this.#reconcile(attachTimeoutMs);
  }

  protected async stop(): Promise<void> {
    this.#membership.end(new WeirError('CLOSED', 'The consumer is closed'));
    await Promise.all([...[...this.#feeds.keys()].map((segment) => this.#drop(segment)), this.#left]);
  }

  async #join(group: string): Promise<void> {
    const { topic } = this.#layout!;
    if (isClassicLayout(this.#layout!)) {
      throw new WeirError('UNSUPPORTED', `${topic} is a classic topic, which has no controller to run a group`);
    }
    const member: GroupMember = {
      topic,
      subscription: group,
      consumerName: this.name,
      consumerType: 'CHECKPOINT',
      onAssignment: (segments) => {
        this.#assigned = new Set(segments.map(({ segmentId }) => segmentId));
        void this.#reconcile();
      },
      onEnd: (error) => this.fail(error),
    };
    const { context } = this.host;
    this.#assigned = new Set();
    this.#left = (await joinGroup(context, member, this.#membership.signal, context.attachTimeoutMs)).left;
  }

  /** Fixes "latest" as a position now, so that a checkpoint taken before the first message loses nothing. */
  async #resolveLatest({ id, topic, legacy, state }: Segment): Promise<void> {
    if (isNonPersistent(topic)) return;
    if (this.#start !== Checkpoint.latest && this.#positions.get(id)?.ledger !== LATEST.ledger) return;
    const { session, backoff, attachTimeoutMs: forMs } = this.host.context;
    const { signal } = this.#membership;
    const findEnd = async (): Promise<MessagePosition> => {
      const ignore = (): void => undefined;
      const options = { topic, start: 'latest', managed: legacy, onEntry: ignore, onClosed: ignore } as const;
      const reader = await EntryReader.open(session, options, signal);
      const asking = isSegment(topic) ? reader.markDelete(signal) : reader.lastMessageId(signal);
      const last = await asking.finally(() => reader.close());
      return last && last.entry >= 0 ? { ledger: last.ledger, entry: last.entry } : EARLIEST;
    };
    try {
      this.#positions.set(id, await retry(findEnd, { signal, backoff, forMs }));
    } catch (error) {
      if (state === 'active' || !hasCode(error, 'TOPIC_NOT_FOUND')) throw error;
    }
  }

  async #reconcile(retryForMs?: number): Promise<void> {
    if (!this.#started || this.isEnding) return;
    const { segments, topic } = this.#layout!;
    const listed = new Set(segments.map(({ id }) => id));
    for (const id of this.#feeds.keys()) {
      if (this.#assigned?.has(id) === false) void this.#drop(id);
      // A pruned segment's feed first hands over what it has fetched.
      else if (!listed.has(id)) this.#feeds.get(id)!.expectEnd();
    }
    const newest = segments.at(-1)?.id ?? -1;
    for (const id of this.#positions.keys()) if (!listed.has(id) && id < newest) this.#positions.delete(id);

    // Segments that are unfinished here, or descend from one that is.
    const unfinished = new Set(this.#feeds.keys());
    const starting: Promise<void>[] = [];
    for (const segment of segments) {
      const { id } = segment;
      const waits = segment.parents.some((parent) => unfinished.has(parent));
      const wanted = !this.#drained.has(id) && this.#assigned?.has(id) !== false;
      if (waits || wanted) unfinished.add(id);
      if (wanted && !waits && !this.#feeds.has(id)) starting.push(this.#addFeed(topic, segment).start(retryForMs));
      if (segment.state === 'sealed') this.#feeds.get(id)?.expectEnd();
    }
    await Promise.all(starting);
  }

  #addFeed(topic: string, { id, topic: physical }: Segment): CheckpointFeed<T> {
    const feed = new CheckpointFeed({ topic, segment: id, physical }, this.host, {
      after: (isNonPersistent(physical) ? undefined : this.#positions.get(id)) ?? EARLIEST,
      onDrained: () => {
        this.#drained.add(id);
        void this.#drop(id);
        void this.#reconcile();
      },
      onFatal: (error) => this.fail(error),
    });
    this.#feeds.set(id, feed);
    return feed;
  }

  #drop(segment: number): Promise<void> {
    const feed = this.#feeds.get(segment)!;
    this.#feeds.delete(segment);
    this.#positions.set(segment, feed.position);
    return feed.close();
  }
}
