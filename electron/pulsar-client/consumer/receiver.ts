import { randomBytes } from 'node:crypto';
import { WeirError } from '../../../shared/model/errors.ts';
import { abortable, cancelled } from '../../net/abort.ts';
import { type ClientContext, lifetime, toKeyValues, wholeNumber } from '../context.ts';
import { asWeirError } from '../core/broker-errors.ts';
import { KeyRing } from '../encryption/key-ring.ts';
import { Schema, toSchemaData } from '../schema/schema.ts';
import type { Feed, FeedHost } from './feed.ts';
import type { Message } from './message.ts';
import type { ConsumerOptions } from './options.ts';

export interface ReceiveOptions {
  timeoutMs?: number | undefined;
  signal?: AbortSignal | undefined;
}

export interface BatchReceiveOptions extends ReceiveOptions {
  /** 1,000 by default. */
  maxMessages?: number | undefined;
  /** Goes on waiting until the batch is full or `timeoutMs` has passed, which must then be given. */
  fill?: boolean | undefined;
}

/** Iterating gives messages until the consumer closes. Leaving the loop does not close it. */
export interface Consumer<T = Buffer> extends AsyncIterable<Message<T>>, AsyncDisposable {
  readonly name: string;
  /** The full name, or `namespace://tenant/namespace` for a consumer of a whole namespace. */
  readonly topic: string;
  receive(options?: ReceiveOptions & { timeoutMs?: undefined }): Promise<Message<T>>;
  /** Gives nothing when the time runs out. */
  receive(options: ReceiveOptions): Promise<Message<T> | undefined>;
  /** Waits for one message, and adds those already fetched. Empty when the time runs out. */
  receiveBatch(options?: BatchReceiveOptions): Promise<Message<T>[]>;
  /** Like iterating the consumer, but also ends when the signal aborts. */
  messages(options?: { signal?: AbortSignal | undefined }): AsyncIterableIterator<Message<T>>;
  close(): Promise<void>;
}

interface Waiter<T> {
  resolve(message: Message<T> | undefined): void;
  reject(error: WeirError): void;
}

const DONE = { done: true, value: undefined } as const;

/** What all consumers share: it takes an entry from each feed in turn, and hands their messages to whoever waits. */
export abstract class Receiver<T> implements Consumer<T> {
  protected readonly host: FeedHost<T>;
  readonly #life: ReturnType<typeof lifetime>;
  readonly #ready = new Set<Feed<T>>();
  readonly #waiters = new Set<Waiter<T>>();
  #current: Feed<T> | undefined;
  #ending: WeirError | undefined;
  #closedByCaller = false;
  #closing: Promise<void> | undefined;
  #serving = false;

  constructor(context: ClientContext, options: ConsumerOptions<T>, defaultPrefetch: number) {
    const schema = options.schema ?? (Schema.bytes() as Schema<unknown> as Schema<T>);
    const { signal } = (this.#life = lifetime(context.session.signal));
    this.host = {
      context,
      signal,
      name: options.name ?? `weir-${randomBytes(6).toString('hex')}`,
      schema,
      schemaData: toSchemaData(schema.info),
      keyRing: options.encryption && new KeyRing(options.encryption),
      properties: toKeyValues(options.properties),
      prefetch: wholeNumber('prefetch', options.prefetch, defaultPrefetch),
      wake: (feed) => this.#wake(feed),
      warn: options.onError ?? ((error) => process.emitWarning(error)),
    };
  }

  abstract get topic(): string;
  protected abstract start(): Promise<void>;
  /** Sends what is owed to the broker, and leaves. */
  protected abstract stop(): Promise<void>;

  get name(): string {
    return this.host.name;
  }

  async open(signal: AbortSignal | undefined): Promise<this> {
    this.host.signal.addEventListener('abort', () => this.fail(cancelled(this.host.signal)));
    try {
      await abortable(this.start(), signal);
      this.checkOpen();
    } catch (error) {
      this.fail(error);
      await this.#closing;
      throw this.#ending!;
    }
    this.host.context.members.add(this);
    return this;
  }

  receive(options?: ReceiveOptions & { timeoutMs?: undefined }): Promise<Message<T>>;
  receive(options: ReceiveOptions): Promise<Message<T> | undefined>;
  async receive({ timeoutMs, signal }: ReceiveOptions = {}): Promise<Message<T> | undefined> {
    this.checkOpen();
    if (signal?.aborted) throw cancelled(signal);
    return (
      this.#take() ??
      this.#wait(timeoutMs === undefined ? undefined : wholeNumber('timeoutMs', timeoutMs, 0, 0), signal)
    );
  }

  async receiveBatch(options: BatchReceiveOptions = {}): Promise<Message<T>[]> {
    const { fill, timeoutMs, signal } = options;
    // A Stream consumer may get no more until what it has is acknowledged, so an endless wait could never end.
    if (fill && timeoutMs === undefined) throw new WeirError('INVALID_INPUT', 'fill needs a timeoutMs');
    const deadline = performance.now() + (fill ? timeoutMs! : 0);
    const limit = wholeNumber('maxMessages', options.maxMessages, 1000);
    const batch: Message<T>[] = [];
    let message = await this.receive(options);
    while (message && batch.push(message) < limit) {
      message = this.#take();
      if (message || !fill) continue;
      const leftMs = Math.ceil(deadline - performance.now());
      // What was taken counts as handed over, so a closing or a cancellation returns it. The next receive throws.
      if (leftMs > 0) message = await this.receive({ timeoutMs: leftMs, signal }).catch(() => undefined);
    }
    return batch;
  }

  messages({ signal }: { signal?: AbortSignal | undefined } = {}): AsyncIterableIterator<Message<T>> {
    // Written out, because a generator costs several promises for each message.
    const iterator: AsyncIterableIterator<Message<T>> = {
      [Symbol.asyncIterator]: () => iterator,
      next: () => {
        const ready = signal?.aborted ? undefined : this.#take();
        if (ready) return Promise.resolve({ done: false, value: ready });
        return this.receive({ signal }).then(
          (value) => ({ done: false, value }),
          (error: unknown) => (this.#closedByCaller || signal?.aborted ? DONE : Promise.reject(error as WeirError)),
        );
      },
    };
    return iterator;
  }

  [Symbol.asyncIterator](): AsyncIterator<Message<T>> {
    return this.messages();
  }

  async close(): Promise<void> {
    this.#closedByCaller ||= !this.#ending;
    this.fail(new WeirError('CLOSED', 'The consumer is closed'));
    await this.#closing;
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.close();
  }

  protected get isEnding(): boolean {
    return this.#ending !== undefined;
  }

  protected checkOpen(): void {
    if (this.#ending) throw this.#ending;
  }

  /** Ends the consumer. Whoever receives from it gets this error. */
  protected fail(error: unknown): void {
    if (this.#ending) return;
    const reason = (this.#ending = asWeirError(error));
    for (const waiter of this.#waiters) waiter.reject(reason);
    this.#closing = this.stop()
      .catch((failure: unknown) => this.host.warn(asWeirError(failure)))
      .finally(() => {
        this.#life.end(reason);
        this.host.context.members.delete(this);
      });
  }

  #take(): Message<T> | undefined {
    while (!this.#ending) {
      const message = this.#current?.next();
      if (message) return message;
      const feed = (this.#current = this.#ready.values().next().value);
      if (!feed) break;
      this.#ready.delete(feed);
      if (feed.advance()) this.#ready.add(feed);
    }
    return undefined;
  }

  #wake(feed: Feed<T>): void {
    this.#ready.add(feed);
    if (this.#waiters.size === 0 || this.#serving) return;
    // After the socket's whole read, so that a batch receive finds all that came with it.
    this.#serving = true;
    queueMicrotask(() => {
      this.#serving = false;
      for (const waiter of this.#waiters) {
        const message = this.#take();
        if (!message) break;
        waiter.resolve(message);
      }
    });
  }

  #wait(timeoutMs: number | undefined, signal: AbortSignal | undefined): Promise<Message<T> | undefined> {
    // Opening an entry can have ended the consumer.
    this.checkOpen();
    return new Promise((resolve, reject) => {
      const settle = (outcome: () => void): void => {
        this.#waiters.delete(waiter);
        clearTimeout(timer);
        signal?.removeEventListener('abort', onAbort);
        outcome();
      };
      const waiter: Waiter<T> = {
        resolve: (message) => settle(() => resolve(message)),
        reject: (error) => settle(() => reject(error)),
      };
      const onAbort = (): void => waiter.reject(cancelled(signal));
      const timer = timeoutMs === undefined ? undefined : setTimeout(() => waiter.resolve(undefined), timeoutMs);
      signal?.addEventListener('abort', onAbort);
      this.#waiters.add(waiter);
    });
  }
}
