import { hasCode, isTransient, WeirError } from '../../../shared/model/errors.ts';
import { Backoff } from '../../async/backoff.ts';
import { type ClientContext, lifetime } from '../context.ts';
import { asWeirError, BrokerError, isServerError } from '../core/broker-errors.ts';
import type { CommandListener } from '../core/connection.ts';
import type { Segment } from '../core/layout.ts';
import { retry } from '../core/retry.ts';
import { EARLIEST, type MessagePosition } from '../position.ts';
import type { OpenTransaction } from '../transaction/transaction.ts';
import type { Push } from '../wire/commands.ts';
import { cutBatches } from './batches.ts';
import { type EncodedEntry, encodeEntry, type EntrySettings } from './entry-encoder.ts';
import type { PendingMessage } from './pending.ts';
import { ProducerLink } from './producer-link.ts';
import type { ProducerSettings } from './settings.ts';

export interface WriterHost {
  context: ClientContext;
  settings: ProducerSettings;
  signal: AbortSignal;
  /** Gives a message its sequence id. */
  number: (message: PendingMessage) => number;
  onAttached(lastSequenceId: number): void;
  onStored(segment: number, messages: PendingMessage[], position: MessagePosition, highestSequenceId: number): void;
  onFailed(messages: PendingMessage[], error: WeirError): void;
  /** So many messages will be sent again, though they may be stored. */
  onRepeated(count: number): void;
  /** The segment takes no more, and the layout has yet to say what follows it. */
  onSealed(writer: SegmentWriter, error: WeirError): void;
  onFatal(error: WeirError): void;
}

interface SentEntry extends EncodedEntry {
  messages: PendingMessage[];
  /** Still due on the present connection. */
  answersDue: number;
  refused: boolean;
}

/** A broker that closes a producer may leave its last sends unanswered. */
const CLOSED_GRACE_MS = 1000;
const DOUBT = 'The message may or may not be stored.';
/** The refusal under a backlog quota whose policy is `producer_exception`, which asks that sends fail and not wait. */
const OVER_QUOTA = 'ProducerBlockedQuotaExceededException';

/** Writes to one segment in order, and keeps each message until its receipt, across reconnections. */
export class SegmentWriter {
  readonly segment: Segment;
  /** Why it is not writing, if it is not. */
  trouble: WeirError | undefined;
  readonly #host: WriterHost;
  readonly #link: ProducerLink;
  readonly #life: ReturnType<typeof lifetime>;
  readonly #backoff: Backoff;
  #encoding: EntrySettings | undefined;
  #waiting: PendingMessage[] = [];
  #waitingBytes = 0;
  #sent: SentEntry[] = [];
  #scheduled = false;
  #enlisting = false;
  #onAnswered: (() => void) | undefined;
  #answered: Promise<void> | undefined;

  constructor(segment: Segment, host: WriterHost) {
    this.segment = segment;
    this.#host = host;
    this.#link = new ProducerLink(host.context.session, segment, host.settings);
    this.#life = lifetime(host.signal);
    this.#backoff = new Backoff(host.context.backoff);
  }

  /** When the oldest message here was admitted. */
  get oldest(): number {
    return Math.min(this.#sent[0]?.messages[0]?.admittedAt ?? Infinity, this.#waiting[0]?.admittedAt ?? Infinity);
  }

  get isAttached(): boolean {
    return this.#encoding !== undefined;
  }

  /** Never fails: the host is told instead. Without `forMs` it keeps trying. */
  async attach(forMs?: number): Promise<void> {
    const { signal } = this.#life;
    const alsoWhen = (error: unknown): boolean =>
      // The broker may not have noticed yet that our earlier connection is gone.
      (forMs === undefined && isServerError(error, 'ProducerBusy')) ||
      // A backlog quota passes when the consumers catch up.
      (forMs === undefined && isServerError(error, OVER_QUOTA)) ||
      // A missing segment is being created or has been pruned, which the layout will explain.
      (!this.segment.legacy && hasCode(error, 'TOPIC_NOT_FOUND'));
    try {
      await retry(() => this.#open(), { signal, backoff: this.#host.context.backoff, forMs, alsoWhen });
    } catch (error) {
      if (signal.aborted) return;
      if (isServerError(error, 'TopicTerminatedError')) this.#host.onSealed(this, asWeirError(error));
      else this.#host.onFatal(asWeirError(error));
    }
  }

  add(message: PendingMessage): void {
    const { maxMessages, maxBytes, maxDelayMs } = this.#host.settings;
    const buckets = this.segment.bucketSplits.length + 1;
    this.#waiting.push(message);
    this.#waitingBytes += message.size;
    // A little short of full, because keys never divide evenly among the buckets.
    const share = buckets === 1 ? 1 : buckets * 0.8;
    if (this.#waiting.length >= maxMessages * share || this.#waitingBytes >= maxBytes * share) return this.flush();
    if (this.#scheduled) return;
    this.#scheduled = true;
    const flushLater = (): void => {
      this.#scheduled = false;
      this.flush();
    };
    if (maxDelayMs === 0) setImmediate(flushLater);
    else setTimeout(flushLater, maxDelayMs).unref();
  }

  flush(): void {
    const encoding = this.#encoding;
    if (!encoding || this.#enlisting || this.#waiting.length === 0) return;
    const { topic } = this.segment;
    const unenlisted = this.#waiting.find(({ transaction }) => transaction?.hasPartition(topic) === false);
    if (unenlisted) return void this.#enlist(unenlisted.transaction!);
    if (this.#link.mustReopenForTransactions && this.#waiting.some(({ transaction }) => transaction)) {
      return this.#interrupt(
        new WeirError('BROKER_UNAVAILABLE', `The producer of ${topic} is registering for transactions`),
      );
    }
    const { settings } = this.#host;
    const maxBytes = Math.min(settings.maxBytes, encoding.maxMessageSize / 4, encoding.chunkSize ?? Infinity);
    const batches = cutBatches(this.#takeWaiting(), this.segment.bucketSplits, { ...settings, maxBytes });
    for (const messages of batches) {
      try {
        const entry = {
          ...encodeEntry(messages, this.#host.number, encoding),
          messages,
          answersDue: 0,
          refused: false,
        };
        this.#sent.push(entry);
        this.#transmit(entry);
      } catch (error) {
        this.#host.onFailed(messages, asWeirError(error));
      }
    }
  }

  /** Gives up every message that has no receipt. */
  takeAll(): PendingMessage[] {
    const messages = [...this.#sent.flatMap((entry) => entry.messages), ...this.#takeWaiting()];
    this.#sent = [];
    this.#onAnswered?.();
    return messages;
  }

  /** Stops writing. Once the broker has answered what is under way, whatever it did not store is left to `takeAll`. */
  async retire(): Promise<void> {
    this.#encoding = undefined;
    this.#life.end(new WeirError('CLOSED', 'The segment is sealed'));
    await this.#allAnswered();
    await this.#link.close();
  }

  #takeWaiting(): PendingMessage[] {
    const messages = this.#waiting;
    this.#waiting = [];
    this.#waitingBytes = 0;
    return messages;
  }

  async #open(): Promise<void> {
    const listener: CommandListener = {
      onPush: (push) => this.#onPush(push),
      onLost: (error) => {
        this.#interrupt(error);
        this.#expectNoAnswers();
      },
    };
    const answer = await this.#link.open(listener, this.#life.signal).catch((error: unknown) => {
      this.trouble = asWeirError(error);
      if (isServerError(error, OVER_QUOTA)) this.#failAll(this.trouble);
      throw this.trouble;
    });
    if (this.#life.signal.aborted) return;
    this.trouble = undefined;
    this.#host.onAttached(answer.lastSequenceId ?? -1);
    const { codec, chunkSize, schema } = this.#host.settings;
    this.#encoding = {
      producerName: this.#link.name,
      schemaVersion: schema && answer.schemaVersion?.length ? answer.schemaVersion : undefined,
      bucketed: !this.segment.legacy,
      maxMessageSize: answer.maxMessageSize,
      codec,
      chunkSize,
    };
    for (const entry of this.#sent) this.#transmit(entry);
    this.flush();
  }

  #transmit(entry: SentEntry): void {
    entry.answersDue = entry.parts.length;
    entry.refused = false;
    this.#link.send(entry, entry.messages);
  }

  async #enlist(transaction: OpenTransaction): Promise<void> {
    this.#enlisting = true;
    try {
      await transaction.addPartition(this.segment.topic);
    } catch (error) {
      const messages = this.#takeWaiting();
      for (const message of messages) if (message.transaction !== transaction) this.add(message);
      this.#host.onFailed(
        messages.filter((message) => message.transaction === transaction),
        asWeirError(error),
      );
    }
    this.#enlisting = false;
    this.flush();
  }

  #onPush({ sendReceipt, sendError, closeProducer }: Push): void {
    if (closeProducer) {
      this.#interrupt(new WeirError('BROKER_UNAVAILABLE', `The broker closed the producer of ${this.segment.topic}`));
      const unanswered = this.#answered;
      setTimeout(
        () => unanswered === this.#answered && this.#encoding === undefined && this.#expectNoAnswers(),
        CLOSED_GRACE_MS,
      ).unref();
    }
    const id = (sendReceipt ?? sendError)?.sequenceId;
    if (id === undefined) return;
    // A receipt names an entry by its lowest id, and an error by its highest.
    const index = this.#sent.findIndex(
      (entry) => entry.answersDue > 0 && (entry.sequenceId === id || entry.highestSequenceId === id),
    );
    const entry = this.#sent[index];
    if (!entry) return;
    entry.answersDue--;
    if (sendError) {
      const error = new BrokerError(sendError, this.segment.topic);
      entry.refused = true;
      // A write that the broker's storage failed on may have been kept all the same.
      const isDoubtful = isTransient(error) || isServerError(error, 'UnknownError');
      if (isDoubtful) this.#giveUp((other) => other === entry);
      if (isDoubtful || isServerError(error, 'TopicTerminatedError')) this.#interrupt(error);
      else this.#host.onFailed(this.#sent.splice(index, 1)[0]!.messages, error);
    } else if (entry.answersDue === 0 && !entry.refused) {
      this.#sent.splice(index, 1);
      this.#backoff.reset();
      const stored = sendReceipt?.messageId;
      const position = stored ? { ledger: stored.ledgerId, entry: stored.entryId } : EARLIEST;
      this.#host.onStored(this.segment.id, entry.messages, position, entry.highestSequenceId);
    }
    if (this.#onAnswered && this.#sent.every(({ answersDue }) => answersDue === 0)) this.#onAnswered();
  }

  /** Registers anew, but only once it is known which sends the broker stored, so that none is written twice. */
  #interrupt(error: WeirError): void {
    if (!this.#encoding) return;
    this.#encoding = undefined;
    this.trouble = error;
    const { context } = this.#host;
    context.session.forgetOwner(this.segment.topic);
    if (isServerError(error, 'TopicTerminatedError')) return this.#host.onSealed(this, error);
    void this.#allAnswered()
      .then(() => this.#link.close())
      // A broker that accepts the producer and refuses each send must not be asked in a tight loop.
      .then(() => this.#backoff.wait(this.#life.signal))
      .then(
        () => this.attach(),
        // Only the wait can fail, and only once the writer has been closed.
        () => undefined,
      );
  }

  /** Fails what may have been stored, unless the producer may repeat it. */
  #giveUp(isLost: (entry: SentEntry) => boolean): void {
    const messages = this.#sent.filter(isLost).flatMap((entry) => entry.messages);
    if (this.#host.settings.repeatLost) return this.#host.onRepeated(messages.length);
    this.#sent = this.#sent.filter((entry) => !isLost(entry));
    this.#host.onFailed(
      messages,
      new WeirError('CONNECTION_LOST', `No receipt came from ${this.segment.topic}`, { hint: DOUBT }),
    );
  }

  /** Only what was never sent is known not to be stored. */
  #failAll(refusal: WeirError): void {
    const unsent = this.#takeWaiting();
    const text = `No receipt came from ${this.segment.topic}. ${refusal.message}`;
    this.#host.onFailed(this.takeAll(), new WeirError('CONNECTION_LOST', text, { hint: DOUBT, cause: refusal }));
    this.#host.onFailed(unsent, refusal);
  }

  #expectNoAnswers(): void {
    this.#giveUp(({ answersDue }) => answersDue > 0);
    for (const entry of this.#sent) entry.answersDue = 0;
    this.#onAnswered?.();
  }

  #allAnswered(): Promise<void> {
    if (this.#sent.every(({ answersDue }) => answersDue === 0)) return Promise.resolve();
    return (this.#answered ??= new Promise((resolve) => {
      const timer = setTimeout(() => this.#expectNoAnswers(), this.#host.context.operationTimeoutMs).unref();
      this.#onAnswered = () => {
        clearTimeout(timer);
        this.#answered = this.#onAnswered = undefined;
        resolve();
      };
    }));
  }
}
