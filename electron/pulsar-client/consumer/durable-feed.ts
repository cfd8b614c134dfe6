import { hasCode, WeirError } from '../../../shared/model/errors.ts';
import { Log } from '../../log/log.ts';
import { isSegment } from '../core/topic-name.ts';
import { compareEntries, type MessagePosition } from '../position.ts';
import type { OpenTransaction } from '../transaction/transaction.ts';
import type { Ack, MessageIdData } from '../wire/commands.ts';
import type { Arrival } from './arrivals.ts';
import { Feed, type FeedHost, type FeedPlace, type FeedRequest, type OpenEntry } from './feed.ts';
import { HeldEntry, toIdData } from './held-entry.ts';
import type { ReceivedMessage } from './message.ts';

const log = new Log('pulsar');

/** Keeps a command far below the broker's frame limit. */
export const MAX_IDS_PER_COMMAND = 1000;

const keyOf = ({ ledger, entry }: MessagePosition): string => `${ledger}:${entry}`;

/** A feed of a subscription that the broker keeps, which remembers what it has handed over until that is settled. */
export abstract class DurableFeed<T> extends Feed<T> {
  /** In the order handed over. */
  protected readonly held = new Map<string, HeldEntry>();
  /** The entry whose messages are being handed over. */
  protected current: HeldEntry | undefined;
  readonly #request: FeedRequest;
  readonly #changed = new Set<HeldEntry>();
  readonly #sending = new Set<Promise<unknown>>();
  #loose: MessageIdData[] = [];
  #recent: HeldEntry | undefined;

  constructor(place: FeedPlace, host: FeedHost<T>, request: FeedRequest, onFatal: (error: WeirError) => void) {
    super(place, host, onFatal);
    this.#request = request;
  }

  /** Sends the acknowledgements gathered so far, and resolves once the broker has confirmed all of them. */
  async flush(): Promise<void> {
    const ids = [...this.#loose, ...[...this.#changed].flatMap((entry) => entry.ackData())];
    this.#loose = [];
    this.#changed.clear();
    for (let at = 0; at < ids.length; at += MAX_IDS_PER_COMMAND) {
      void this.send('Individual', ids.slice(at, at + MAX_IDS_PER_COMMAND));
    }
    await Promise.all(this.#sending);
  }

  override async close(): Promise<void> {
    this.pause();
    // What is not confirmed comes again, as it would after any lost connection.
    await this.flush().catch(log.drop('Could not send acknowledgements'));
    await super.close();
  }

  protected request(): FeedRequest {
    return this.#request;
  }

  protected outwaits(error: unknown): boolean {
    // A missing segment has been pruned, which the next layout will say.
    return isSegment(this.place.physical) && hasCode(error, 'TOPIC_NOT_FOUND');
  }

  protected select(open: OpenEntry<T>): void {
    const { arrival, batchSize = 1 } = open;
    const known = this.held.get(keyOf(arrival));
    // An entry comes again as a whole, though the caller may still hold or have settled some of its messages.
    if (known) open.items = open.items.filter(({ batchIndex = 0 }) => known.isDue(batchIndex));
    const due = open.items.map(({ batchIndex = 0 }) => batchIndex);
    const entry = known ?? new HeldEntry(arrival, batchSize, due, arrival.earlierChunks);
    entry.redeliveryCount = arrival.redeliveryCount;
    const previous = this.current;
    this.current = entry;
    if (previous) this.tidy(previous);
    this.held.set(keyOf(entry), entry);
    if (due.length > 0 || known) return;
    // The caller never sees this entry, so no acknowledgement of theirs may follow it.
    this.#changed.add(entry);
    this.flush().catch(log.drop('Could not acknowledge an entry without messages'));
  }

  protected onHanded({ id }: ReceivedMessage<T>): void {
    this.current!.hand(id.batchIndex ?? 0);
  }

  /** A seal can fall between two chunks. Their producer then sends the whole message to the next segment. */
  protected async checkEnd(): Promise<void> {
    if (this.chunks.count > 0 && (await this.backlog()) === this.chunks.count) this.chunks.abandonAll();
  }

  /** Left unacknowledged, they would hold the subscription back for good. */
  protected onAbandoned(chunks: Arrival[]): void {
    this.#loose.push(...chunks.map(toIdData));
    const text = `A chunked message at ${keyOf(chunks[0]!)} of ${this.place.physical} was never completed, and is skipped`;
    this.host.warn(new WeirError('CORRUPT_DATA', text));
    this.flush().catch(log.drop('Could not acknowledge abandoned chunks'));
  }

  protected onCutOff(): void {
    this.discard();
    this.held.clear();
    this.current = this.#recent = undefined;
  }

  protected find(position: MessagePosition): HeldEntry | undefined {
    if (this.#recent && compareEntries(this.#recent, position) === 0) return this.#recent;
    return (this.#recent = this.held.get(keyOf(position)));
  }

  /** Forgets an entry once the caller holds none of it. */
  protected tidy(entry: HeldEntry): void {
    if (entry.isInUse || entry === this.current) return;
    this.held.delete(keyOf(entry));
    if (entry === this.#recent) this.#recent = undefined;
  }

  /** For the next `flush`. */
  protected queueAck(ack: HeldEntry | MessageIdData): void {
    if (ack instanceof HeldEntry) this.#changed.add(ack);
    else this.#loose.push(ack);
  }

  protected send(ackType: Ack['ackType'], messageId: MessageIdData[], transaction?: OpenTransaction): Promise<unknown> {
    const sending = this.#transmit(ackType, messageId, transaction);
    const forget = (): void => void this.#sending.delete(sending);
    this.#sending.add(sending);
    // The caller gets the failure, through the promise that is returned.
    sending.then(forget, forget);
    return sending;
  }

  async #transmit(
    ackType: Ack['ackType'],
    messageId: MessageIdData[],
    transaction?: OpenTransaction,
  ): Promise<unknown> {
    const { physical } = this.place;
    if (!this.isStored) {
      if (transaction)
        throw new WeirError('UNSUPPORTED', `A transaction cannot include ${physical}, which is not stored`);
      return undefined;
    }
    if (transaction) await transaction.addSubscription(physical, this.#request.subscription);
    if (!this.channel) throw new WeirError('CONNECTION_LOST', `The consumer is cut off from ${physical}`);
    const { connection, consumerId } = this.channel;
    return connection.request('ack', { consumerId, ackType, messageId, ...transaction?.bits });
  }
}
