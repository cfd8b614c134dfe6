import { once } from 'node:events';
import { WeirError } from '../../../shared/model/errors.ts';
import { abortable, cancelled } from '../../net/abort.ts';
import { type ClientContext, lifetime, oneOf } from '../context.ts';
import { asWeirError } from '../core/broker-errors.ts';
import { followTopic } from '../core/follow-topic.ts';
import type { DataKey } from '../encryption/ciphers.ts';
import { DataKeys } from '../encryption/data-keys.ts';
import { MessageId } from '../message-id.ts';
import type { MessagePosition } from '../position.ts';
import type { Schema } from '../schema/schema.ts';
import { Dispatcher } from './dispatcher.ts';
import type { InternalProducerOptions, OutgoingMessage } from './options.ts';
import { type SendReceipt, type PendingMessage, toPending } from './pending.ts';
import { schemaForTopic } from './topic-schema.ts';
import { type ProducerSettings, toSettings } from './settings.ts';

export interface Producer<T = Uint8Array | string> extends AsyncDisposable {
  readonly topic: string;
  readonly name: string;
  /** The highest that the broker has confirmed, in this run or, with deduplication, an earlier one. */
  readonly lastSequenceId: number | undefined;
  /** How many sends were repeated after their receipts were lost. Only deduplication keeps those from being stored twice. */
  readonly repeatedSends: number;
  /** False while it is reconnecting to any segment, and once it is closed. */
  readonly isConnected: boolean;
  /** Resolves once the broker has stored the message. A key's messages are stored in the order of these calls. */
  send(message: OutgoingMessage<T>): Promise<MessageId>;
  /** Sends as fast as the memory limit allows, and resolves once all are stored. It stops at the first failure. */
  sendAll(messages: Iterable<OutgoingMessage<T>> | AsyncIterable<OutgoingMessage<T>>): Promise<void>;
  /** Resolves when no send is waiting for memory. */
  ready(): Promise<void>;
  /** Resolves once every earlier send has settled. Each send reports its own failure. */
  flush(): Promise<void>;
  /** Flushes first. */
  close(): Promise<void>;
  /** Closes at once. Each send without a receipt fails with CLOSED, and may or may not be stored. */
  abort(): Promise<void>;
}

interface Flush {
  before: number;
  left: number;
  resolve(): void;
}

const EXPIRY_CHECK_MS = 500;
/** `sendAll` lets the socket and the receipts have a turn after this much, so that little is held at once. */
const BYTES_PER_TURN = 1024 * 1024;

export class TopicProducer<T> implements Producer<T> {
  topic: string;
  repeatedSends = 0;
  readonly #context: ClientContext;
  readonly #settings: ProducerSettings;
  readonly #schema: Schema<T> | undefined;
  readonly #dataKeys: DataKeys | undefined;
  readonly #blocks: boolean;
  readonly #life: ReturnType<typeof lifetime>;
  readonly #dispatcher: Dispatcher;
  readonly #expiry: NodeJS.Timeout | undefined;
  #blocked: PendingMessage[] = [];
  #unblocked: PromiseWithResolvers<void> | undefined;
  #flushes: Flush[] = [];
  #sends = 0;
  #unsettled = 0;
  #lastAssigned: number;
  #lastConfirmed: number;
  #refusal: WeirError | undefined;
  #ended: Promise<void> | undefined;

  private constructor(context: ClientContext, options: InternalProducerOptions<T>) {
    this.topic = options.topic;
    this.#context = context;
    const settings = (this.#settings = toSettings(options));
    this.#schema = options.schema;
    this.#dataKeys = options.encryption && new DataKeys(options.encryption);
    this.#blocks = options.whenFull
      ? oneOf('whenFull', options.whenFull, ['block', 'fail']) === 'block'
      : context.memory.blocks;
    this.#lastAssigned = this.#lastConfirmed = settings.initialSequenceId;
    const { signal } = (this.#life = lifetime(context.session.signal));
    this.#dispatcher = new Dispatcher(
      {
        context,
        settings,
        signal,
        number: ({ sequenceId = this.#lastAssigned + 1 }) => {
          this.#lastAssigned = Math.max(this.#lastAssigned, sequenceId);
          return sequenceId;
        },
        onAttached: (lastSequenceId) => this.#confirm(lastSequenceId),
        onStored: (segment, messages, position, highest) => this.#onStored(segment, messages, position, highest),
        onFailed: (messages, error) => this.#onFailed(messages, error),
        onRepeated: (count) => void (this.repeatedSends += count),
        onFatal: (error) => void this.#end(error),
      },
      options.partitionHash,
    );
    const { sendTimeoutMs } = settings;
    const expire = (): void => this.#dispatcher.expire(sendTimeoutMs);
    if (sendTimeoutMs > 0) this.#expiry = setInterval(expire, Math.min(sendTimeoutMs, EXPIRY_CHECK_MS)).unref();
    signal.addEventListener('abort', () => void this.#end(cancelled(signal)));
  }

  static async create<T>(context: ClientContext, options: InternalProducerOptions<T>): Promise<TopicProducer<T>> {
    const schema = await abortable(schemaForTopic(context, options), options.signal);
    const producer = new TopicProducer(context, { ...options, schema });
    try {
      await abortable(producer.#start(options.createIfMissing), options.signal);
    } catch (error) {
      await producer.#end(asWeirError(error));
      throw error;
    }
    context.members.add(producer);
    return producer;
  }

  get name(): string {
    return this.#settings.name;
  }

  /** Resolves once it takes no more messages, for whatever reason. */
  get ended(): Promise<unknown> {
    return this.#life.signal.aborted ? Promise.resolve() : once(this.#life.signal, 'abort');
  }

  get isConnected(): boolean {
    return this.#dispatcher.isAttached;
  }

  get lastSequenceId(): number | undefined {
    return this.#lastConfirmed < 0 ? undefined : this.#lastConfirmed;
  }

  send(message: OutgoingMessage<T>): Promise<MessageId> {
    return this.sendWith(this.#dataKeys?.current, message);
  }

  sendWith(dataKey: DataKey | undefined, message: OutgoingMessage<T>): Promise<MessageId> {
    return new Promise((resolve, reject) => void this.#submit(message, { resolve, reject }, this.#blocks, dataKey));
  }

  async sendAll(messages: Iterable<OutgoingMessage<T>> | AsyncIterable<OutgoingMessage<T>>): Promise<void> {
    let failure: WeirError | undefined;
    let bytes = 0;
    const outcome: SendReceipt = { resolve: () => undefined, reject: (error) => void (failure ??= error) };
    const mustPause = (message: OutgoingMessage<T>): boolean =>
      (bytes += this.#submit(message, outcome, true, this.#dataKeys?.current)) > BYTES_PER_TURN ||
      this.#blocked.length > 0 ||
      !!failure;
    const pause = async (): Promise<void> => {
      bytes = 0;
      await new Promise(setImmediate);
      await this.ready();
      if (failure) throw failure;
    };
    try {
      if (Symbol.iterator in messages) {
        for (const message of messages) if (mustPause(message)) await pause();
      } else {
        for await (const message of messages) if (mustPause(message)) await pause();
      }
    } finally {
      await this.flush();
    }
    if (failure) throw failure;
  }

  async ready(): Promise<void> {
    if (this.#blocked.length > 0) await (this.#unblocked ??= Promise.withResolvers()).promise;
  }

  async flush(): Promise<void> {
    this.#dispatcher.flush();
    if (this.#unsettled === 0) return;
    await new Promise<void>((resolve) => this.#flushes.push({ before: this.#sends, left: this.#unsettled, resolve }));
  }

  async close(): Promise<void> {
    const reason = (this.#refusal ??= new WeirError('CLOSED', 'The producer is closed'));
    await this.flush();
    await this.#end(reason);
  }

  abort(): Promise<void> {
    return this.#end(new WeirError('CLOSED', 'The producer was closed without waiting for its sends'));
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.close();
  }

  async #start(createIfMissing: boolean | undefined): Promise<void> {
    const { session, backoff } = this.#context;
    await this.#dataKeys?.start(this.#life.signal);
    await followTopic(
      session,
      this.topic,
      {
        createIfMissing,
        backoff,
        onLayout: (layout) => {
          this.topic = layout.topic;
          this.#dispatcher.apply(layout);
        },
        onEnd: (error) => void this.#end(asWeirError(error)),
      },
      this.#life.signal,
    );
    await this.#dispatcher.attached;
    if (this.#refusal) throw this.#refusal;
  }

  /** Gives the message's size. */
  #submit(message: OutgoingMessage<T>, outcome: SendReceipt, mayWait: boolean, dataKey: DataKey | undefined): number {
    if (this.#refusal) throw this.#refusal;
    const pending = toPending(message, this.#schema, this.#sends, outcome, dataKey);
    const { memory } = this.#context;
    const admitted = this.#blocked.length === 0 && memory.tryTake(pending.size);
    if (!admitted && !mayWait) {
      throw new WeirError('LIMIT_EXCEEDED', `Unconfirmed sends fill the memory limit of ${memory.limitBytes} bytes`, {
        hint: 'Wait for earlier sends, or raise the limit.',
      });
    }
    this.#sends++;
    this.#unsettled++;
    pending.transaction?.began(() => this.#dispatcher.flush(), this);
    if (admitted) this.#admit(pending);
    else if (this.#blocked.push(pending) === 1) this.#awaitMemory();
    return pending.size;
  }

  #admit(message: PendingMessage): void {
    message.admittedAt = Date.now();
    this.#dispatcher.dispatch(message);
  }

  #awaitMemory(): void {
    const { memory } = this.#context;
    this.#dispatcher.flush();
    memory.onceReleased(() => {
      let count = 0;
      while (count < this.#blocked.length && memory.tryTake(this.#blocked[count]!.size)) count++;
      const admitted = this.#blocked.splice(0, count);
      if (this.#blocked.length > 0) this.#awaitMemory();
      else this.#releaseReady();
      for (const message of admitted) this.#admit(message);
      if (this.#flushes.length > 0) this.#dispatcher.flush();
    });
  }

  #releaseReady(): void {
    this.#unblocked?.resolve();
    this.#unblocked = undefined;
  }

  #confirm(sequenceId: number): void {
    this.#lastConfirmed = Math.max(this.#lastConfirmed, sequenceId);
    this.#lastAssigned = Math.max(this.#lastAssigned, sequenceId);
  }

  #onStored(segment: number, messages: PendingMessage[], position: MessagePosition, highestSequenceId: number): void {
    this.#confirm(highestSequenceId);
    const batchSize = messages.length > 1 ? messages.length : undefined;
    messages.forEach(({ outcome, transaction }, index) => {
      outcome.resolve(new MessageId(segment, position, batchSize && index, batchSize));
      transaction?.ended();
    });
    this.#settled(messages);
  }

  #onFailed(messages: PendingMessage[], error: WeirError): void {
    for (const { outcome, transaction } of messages) {
      outcome.reject(error);
      transaction?.ended(error);
    }
    this.#settled(messages);
  }

  #settled(messages: PendingMessage[]): void {
    let size = 0;
    for (const message of messages) if (message.admittedAt > 0) size += message.size;
    this.#context.memory.release(size);
    this.#unsettled -= messages.length;
    if (this.#flushes.length === 0) return;
    for (const flush of this.#flushes) {
      for (const { order } of messages) if (order < flush.before) flush.left--;
      if (flush.left === 0) flush.resolve();
    }
    this.#flushes = this.#flushes.filter((flush) => flush.left > 0);
  }

  #end(reason: WeirError): Promise<void> {
    if (this.#ended) return this.#ended;
    this.#refusal ??= reason;
    clearInterval(this.#expiry);
    this.#context.members.delete(this);
    this.#onFailed(this.#blocked.splice(0), reason);
    this.#releaseReady();
    this.#ended = this.#dispatcher.close(reason);
    this.#life.end(reason);
    return this.#ended;
  }
}
