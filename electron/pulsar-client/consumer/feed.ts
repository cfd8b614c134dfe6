import { isTransient, WeirError } from '../../../shared/model/errors.ts';
import { Log } from '../../log/log.ts';
import { type ClientContext, lifetime } from '../context.ts';
import { asWeirError, isServerError } from '../core/broker-errors.ts';
import { Channel, type ChannelRequest, MANAGED } from '../core/channel.ts';
import { retry } from '../core/retry.ts';
import { isNonPersistent, isSegment } from '../core/topic-name.ts';
import type { KeyRing } from '../encryption/key-ring.ts';
import { type IdContext, MessageId } from '../message-id.ts';
import type { Schema } from '../schema/schema.ts';
import type { KeyValue, SchemaData } from '../wire/commands.ts';
import type { EntryItem } from '../wire/entry.ts';
import type { Delivery } from '../wire/frames.ts';
import { type Arrival, ChunkJoiner, type EntryContents, toArrival, unpack } from './arrivals.ts';
import { Decoders } from './decoders.ts';
import { type Envelope, ReceivedMessage } from './message.ts';
import { unlock } from './unlock.ts';

const log = new Log('pulsar');

/** What a consumer gives to each of its feeds. */
export interface FeedHost<T> {
  context: ClientContext;
  signal: AbortSignal;
  name: string;
  schema: Schema<T>;
  schemaData: SchemaData | undefined;
  keyRing: KeyRing | undefined;
  properties: KeyValue[];
  prefetch: number;
  /** The feed may have something for `advance`. */
  wake(feed: Feed<T>): void;
  warn(error: WeirError): void;
}

export interface FeedPlace {
  /** As the caller knows it. */
  topic: string;
  segment: number;
  /** The segment or partition to subscribe to. */
  physical: string;
}

export interface OpenEntry<T> {
  arrival: Arrival;
  items: EntryItem[];
  batchSize: number | undefined;
  envelope: Envelope<T>;
  context: IdContext | undefined;
}

export type FeedRequest = Omit<ChannelRequest, 'topic' | 'consumerName' | 'metadata' | 'schema'>;

const PREFETCH_BYTES = 4 * 1024 * 1024;
const FIRST_WINDOW = 100;
const END_CHECK_MS = 1000;

/** The messages of one segment, fetched ahead and unpacked an entry at a time. It subscribes again when cut off. */
export abstract class Feed<T> {
  readonly place: FeedPlace;
  protected readonly host: FeedHost<T>;
  protected readonly isStored: boolean;
  protected readonly chunks = new ChunkJoiner((chunks) => this.onAbandoned(chunks));
  protected channel: Channel | undefined;
  readonly #life: ReturnType<typeof lifetime>;
  readonly #decoders: Decoders<T>;
  readonly #onFatal: (error: WeirError) => void;
  #arrivals: Arrival[] = [];
  #open: OpenEntry<T> | undefined;
  #nextItem = 0;
  /** Permits that the broker holds, or has spent on what is still buffered. */
  #lent = 0;
  #messageSize = 0;
  #deliveries = 0;
  #paused = false;
  #endCheck: NodeJS.Timeout | undefined;

  constructor(place: FeedPlace, host: FeedHost<T>, onFatal: (error: WeirError) => void) {
    this.place = place;
    this.host = host;
    this.isStored = !isNonPersistent(place.physical);
    this.#onFatal = onFatal;
    this.#life = lifetime(host.signal);
    this.signal.addEventListener('abort', () => clearInterval(this.#endCheck));
    this.#decoders = new Decoders(host.context, place.physical, host.schema);
  }

  protected abstract request(): FeedRequest;
  /** Chooses which of an entry's messages to hand over. */
  protected abstract select(entry: OpenEntry<T>): void;
  protected abstract onHanded(message: ReceivedMessage<T>): void;
  protected abstract onAbandoned(chunks: Arrival[]): void;
  protected abstract onCutOff(): void;
  /** Whether a refusal will pass, so that the feed should keep trying without failing its consumer. */
  protected abstract outwaits(error: unknown): boolean;
  protected abstract checkEnd(): Promise<void>;
  protected onIdle(): void {}

  protected get signal(): AbortSignal {
    return this.#life.signal;
  }

  /** Resolves once subscribed, or once it is clear that this takes waiting. Failures go to `onFatal`. */
  start(retryForMs?: number): Promise<void> {
    const { promise, resolve } = Promise.withResolvers<void>();
    const deadline = Date.now() + (retryForMs ?? Infinity);
    let waiting = false;
    const attempt = (): Promise<void> =>
      this.#subscribe().catch((error: unknown) => {
        if ((waiting ||= this.outwaits(error))) resolve();
        else if (isTransient(error) && Date.now() > deadline) this.#fail(error);
        throw error;
      });
    const alsoWhen = (error: unknown): boolean =>
      // The broker may not have noticed yet that our earlier connection is gone.
      this.outwaits(error) || (retryForMs === undefined && isServerError(error, 'ConsumerBusy'));
    void retry(attempt, { signal: this.signal, backoff: this.host.context.backoff, alsoWhen })
      .catch((error: unknown) => this.#fail(error))
      .then(resolve);
    return promise;
  }

  /** The segment is sealed, so from now on `checkEnd` is called regularly. */
  expectEnd(): void {
    if (this.isSealed || this.signal.aborted) return;
    this.#endCheck = setInterval(() => this.#checkEnd(), END_CHECK_MS).unref();
    this.#checkEnd();
  }

  /** Opens the next entry, if one is ready. */
  advance(): boolean {
    const arrival = this.#arrivals[0];
    if (!arrival) {
      this.onIdle();
      return false;
    }
    const { keyRing } = this.host;
    const wake = (): void => this.host.wake(this);
    const decode = this.#decoders.get(arrival.summary?.schemaVersion, this.signal, wake);
    if (!decode || (keyRing && !unlock(arrival, keyRing, wake))) return false;
    this.#arrivals.shift();
    this.#repay(arrival.permits);
    const { topic } = this.place;
    const { items, batchSize, metadata, damage, dataKey }: EntryContents = unpack(arrival, topic);
    if (damage && arrival.encryption && keyRing?.onFailure === 'fail') {
      this.#fail(damage);
      return false;
    }
    if (damage && arrival.encryption && keyRing?.onFailure === 'discard') {
      items.length = 0;
      this.host.warn(damage);
    }
    const envelope = { topic, metadata, damage, dataKey, decode, redeliveryCount: arrival.redeliveryCount };
    this.#open = { arrival, items, batchSize, envelope, context: undefined };
    this.#nextItem = 0;
    this.select(this.#open);
    return true;
  }

  /** The next message of the open entry. */
  next(): ReceivedMessage<T> | undefined {
    const open = this.#open;
    const item = open?.items[this.#nextItem++];
    if (!open || !item) return (this.#open = undefined);
    const message = this.toMessage(open, item);
    this.onHanded(message);
    return message;
  }

  async close(): Promise<void> {
    this.pause();
    this.#life.end(new WeirError('CLOSED', 'The consumer has left the segment'));
    const { channel } = this;
    this.channel = undefined;
    await channel?.close();
  }

  protected get isSealed(): boolean {
    return this.#endCheck !== undefined;
  }

  /** Whether any message waits to be handed over. */
  protected get hasFetched(): boolean {
    return this.#arrivals.length > 0 || this.#nextItem < (this.#open?.items.length ?? 0);
  }

  /** The entries that the subscription has not acknowledged. Unknown while cut off. */
  protected async backlog(): Promise<number | undefined> {
    const { channel } = this;
    const stats = await channel?.connection.request('consumerStats', { consumerId: channel.consumerId });
    return channel === this.channel ? stats?.msgBacklog : undefined;
  }

  protected toMessage({ arrival, batchSize, envelope, context }: OpenEntry<T>, item: EntryItem): ReceivedMessage<T> {
    const id = new MessageId(this.place.segment, arrival, item.batchIndex, batchSize, context);
    return new ReceivedMessage(id, item, envelope);
  }

  protected onDelivery(delivery: Delivery): void {
    if (this.#paused) return;
    const arrival = toArrival(delivery);
    const size = arrival.bytes.length / Math.max(arrival.permits, 1);
    this.#messageSize = Math.max(size, (this.#messageSize * 7 + size) / 8);
    const whole = this.chunks.add(arrival);
    if (!whole) return this.#repay(arrival.permits);
    if (this.#arrivals.push(whole) === 1) this.host.wake(this);
  }

  /** Takes back the permits of an entry that is not wanted. */
  protected pass(delivery: Delivery): void {
    this.#repay(toArrival(delivery).permits);
  }

  /** Hands nothing more over. */
  protected pause(): void {
    this.#paused = true;
    this.discard();
  }

  protected discard(): void {
    this.#arrivals = [];
    this.#open = undefined;
    this.chunks.clear();
  }

  /** Subscribes anew, so that the broker sends whatever is unacknowledged once more. */
  protected async restart(): Promise<void> {
    const { channel } = this;
    if (!channel) return;
    this.channel = undefined;
    this.onCutOff();
    await channel.close();
    if (!this.#paused) await this.start();
  }

  #checkEnd(): void {
    // A failure here is a lost connection, after which the next check follows.
    if (this.isSealed) this.checkEnd().catch(log.drop('Could not check for the end of a sealed segment'));
  }

  #fail(error: unknown): void {
    if (!this.signal.aborted) this.#onFatal(asWeirError(error));
    this.#life.end(error);
  }

  async #subscribe(): Promise<void> {
    const { context, name, properties, schemaData: schema } = this.host;
    const { physical: topic, segment } = this.place;
    const metadata = isSegment(topic) ? properties : [...properties, MANAGED];
    const channel = await Channel.open(
      context.session,
      { ...this.request(), topic, consumerName: `${name}-seg-${segment}`, metadata, schema },
      {
        // Entries that are not stored all have one id, so they are numbered as they come.
        onDelivery: (delivery) =>
          this.onDelivery(this.isStored ? delivery : { ...delivery, ledger: 0, entry: this.#deliveries++ }),
        onEndOfTopic: () => this.#checkEnd(),
        onClosed: () => void this.restart(),
      },
      this.signal,
    );
    if (this.signal.aborted) return channel.close();
    this.channel = channel;
    this.#lent = this.#arrivals.reduce((sum, { permits }) => sum + permits, 0);
    this.#repay(0);
  }

  #repay(permits: number): void {
    this.#lent -= permits;
    // What is not stored is dropped when the permits run out.
    const firstWindow = this.isStored ? FIRST_WINDOW : Infinity;
    const affordable = this.#messageSize === 0 ? firstWindow : Math.ceil(PREFETCH_BYTES / this.#messageSize);
    const window = Math.min(this.host.prefetch, affordable);
    if (this.#lent > window / 2 || this.#paused) return;
    this.channel?.flow(window - this.#lent);
    this.#lent = window;
  }
}
