import { randomUUID } from 'node:crypto';
import type { WeirError } from '../../../shared/model/errors.ts';
import type { Delivery } from '../wire/frames.ts';
import { Channel, MANAGED } from './channel.ts';
import type { Session } from './session.ts';

/** Starts the name of every reader's subscription, so that they can be left out of stats. */
export const READER_PREFIX = 'weir-reader-';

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

  private constructor(channel: Channel) {
    this.#channel = channel;
  }

  /** Nothing arrives before the first `flow`. */
  static async open(session: Session, options: EntryReaderOptions, signal?: AbortSignal): Promise<EntryReader> {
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
      },
      { onDelivery: (delivery) => options.onEntry(delivery), onClosed: (error) => options.onClosed(error) },
      signal,
    );
    return new EntryReader(channel);
  }

  /** Permits count messages. The broker sends whole entries, so it may overdraw them. */
  flow(permits: number): void {
    this.#channel.flow(permits);
  }

  /** An `entry` of -1 means that the topic is empty. */
  async lastMessageId(signal?: AbortSignal): Promise<LastMessageId> {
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

  /** Moves only this reader's own cursor, so that it holds no data back. */
  acknowledgeThrough(ledger: number, entry: number): void {
    const { connection, consumerId } = this.#channel;
    connection.send('ack', { consumerId, ackType: 'Cumulative', messageId: [{ ledgerId: ledger, entryId: entry }] });
  }

  /** The entries after this reader's mark-delete position. */
  async backlog(signal?: AbortSignal): Promise<number> {
    this.#channel.check();
    const { connection, consumerId } = this.#channel;
    return (await connection.request('consumerStats', { consumerId }, signal)).msgBacklog ?? 0;
  }

  close(): Promise<void> {
    return this.#channel.close();
  }
}
