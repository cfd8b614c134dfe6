import { randomUUID } from 'node:crypto';
import { messageOf, WeirError } from '../../../shared/model/errors.ts';
import type { Delivery } from '../wire/frames.ts';
import { BrokerError } from './broker-errors.ts';
import { ANY_SCHEMA, Channel, MANAGED } from './channel.ts';
import { READER_PREFIX } from './reader-names.ts';
import type { PulsarSession } from './session.ts';
import { isSegment } from './topic-name.ts';

/** Earlier than any cursor can stand. */
const BEFORE_EVERYTHING = { ledgerId: -2, entryId: -1 };
const CURSOR_IN_REFUSAL = /Current mark-delete: (-?\d+):(-?\d+)/;

export interface EntryPosition {
  ledger: number;
  entry: number;
}

/** `bytes` is valid only during the callback. */
export type RawEntry = Pick<Delivery, 'ledger' | 'entry' | 'ackSet' | 'bytes'>;

export interface EntryReaderOptions {
  /** A segment, a partition or a plain topic. */
  topic: string;
  /** A position is inclusive. `latest`, like any position past the end, gives what is written from now on. */
  start: EntryPosition | 'earliest' | 'latest';
  /** For legacy segments, so that the reader does not block a migration. */
  managed?: boolean | undefined;
  readCompacted?: boolean | undefined;
  onEntry(entry: RawEntry): void;
  /** The broker or the connection ended the reader, or `onEntry` threw. Not called for `close`. */
  onClosed(error: WeirError): void;
}

export interface LastMessageId extends EntryPosition {
  /** Of the last message, when the last entry is a batch. */
  batchIndex: number | undefined;
  /** Everything up to here is behind this reader. */
  markDelete: EntryPosition | undefined;
}

/** Reads the entries of one physical topic and leaves no trace. It neither buffers nor reconnects. */
export class EntryReader {
  readonly #channel: Channel;
  readonly #topic: string;

  private constructor(channel: Channel, topic: string) {
    this.#channel = channel;
    this.#topic = topic;
  }

  /** Nothing arrives before the first `flow`. */
  static async open(session: PulsarSession, options: EntryReaderOptions, signal?: AbortSignal): Promise<EntryReader> {
    const { topic, start, managed, readCompacted } = options;
    const from = start === 'earliest' ? { ledger: -1, entry: -1 } : start;
    const subscription = READER_PREFIX + randomUUID();
    const channel = await Channel.open(
      session,
      {
        topic,
        subscription,
        consumerName: subscription,
        subType: 'Exclusive',
        durable: false,
        startMessageId: from === 'latest' ? undefined : { ledgerId: from.ledger, entryId: from.entry },
        metadata: managed ? [MANAGED] : [],
        readCompacted,
        schema: ANY_SCHEMA,
      },
      { onDelivery: (delivery) => options.onEntry(delivery), onClosed: (error) => options.onClosed(error) },
      signal,
    );
    return new EntryReader(channel, topic);
  }

  /** Permits count messages. The broker sends whole entries, so it may overdraw them. */
  flow(permits: number): void {
    this.#channel.flow(permits);
  }

  /**
   * An `entry` of -1 means that the topic is empty. It refuses a segment: Pulsar 5.0.1 repeats its first answer there to
   * every client, and Java's Checkpoint consumer then ends the segment at that entry and loses the rest.
   */
  async lastMessageId(signal?: AbortSignal): Promise<LastMessageId> {
    if (isSegment(this.#topic)) throw new WeirError('INTERNAL', 'A segment must not be asked for its last message id.');
    this.#channel.check();
    const { connection, consumerId } = this.#channel;
    const answer = await connection.request('getLastMessageId', { consumerId }, signal);
    const { ledgerId, entryId, batchIndex = -1 } = answer.lastMessageId;
    const mark = answer.consumerMarkDeletePosition;
    return {
      ledger: ledgerId,
      entry: entryId,
      batchIndex: batchIndex < 0 ? undefined : batchIndex,
      markDelete: mark && { ledger: mark.ledgerId, entry: mark.entryId },
    };
  }

  /**
   * Everything up to here is behind this reader; undefined from a broker too old to tell. On a segment it acknowledges
   * a position that the cursor has long passed, which changes nothing, and the refusal names where the cursor stands.
   */
  async markDelete(signal?: AbortSignal): Promise<EntryPosition | undefined> {
    if (!isSegment(this.#topic)) return (await this.lastMessageId(signal)).markDelete;
    this.#channel.check();
    const { connection, consumerId } = this.#channel;
    let cause: unknown;
    try {
      await connection.request('ack', { consumerId, ackType: 'Cumulative', messageId: [BEFORE_EVERYTHING] }, signal);
    } catch (error) {
      const [, ledger, entry] = CURSOR_IN_REFUSAL.exec(messageOf(error)) ?? [];
      if (ledger !== undefined) return { ledger: Number(ledger), entry: Number(entry) };
      if (!(error instanceof BrokerError) || error.code !== 'BROKER_REFUSED') throw error;
      cause = error;
    }
    throw new WeirError('UNSUPPORTED', `This broker does not tell where a reader stands in ${this.#topic}.`, { cause });
  }

  /** Moves only this reader's own cursor, so that it holds no data back. */
  acknowledgeThrough(ledger: number, entry: number): void {
    const { connection, consumerId } = this.#channel;
    connection.send('ack', { consumerId, ackType: 'Cumulative', messageId: [{ ledgerId: ledger, entryId: entry }] });
  }

  /** The entries after this reader's mark-delete position. */
  async backlog(signal?: AbortSignal): Promise<number> {
    this.#channel.check();
    const { connection, consumerId } = this.#channel;
    const { msgBacklog } = await connection.request('consumerStats', { consumerId }, signal);
    if (msgBacklog !== undefined && msgBacklog >= 0) return msgBacklog;
    throw new WeirError('BROKER_UNAVAILABLE', `The broker did not count the entries of ${this.#topic}.`);
  }

  close(): Promise<void> {
    return this.#channel.close();
  }
}
