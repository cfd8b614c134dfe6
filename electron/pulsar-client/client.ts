import { WeirError } from '../../shared/model/errors.ts';
import { type BackoffPolicy, DEFAULT_BACKOFF } from '../async/backoff.ts';
import { Log } from '../log/log.ts';
import { type CheckpointConsumer, PositionedConsumer } from './consumer/checkpoint-consumer.ts';
import type { CheckpointConsumerOptions, QueueConsumerOptions, StreamConsumerOptions } from './consumer/options.ts';
import { type QueueConsumer, SharedConsumer } from './consumer/queue-consumer.ts';
import { OrderedConsumer, type StreamConsumer } from './consumer/stream-consumer.ts';
import { checkBackoff, type ClientContext, wholeNumber } from './context.ts';
import type { Admin } from './core/admin.ts';
import { DEFAULT_OPERATION_TIMEOUT_MS } from './core/connection.ts';
import type { PulsarSession } from './core/session.ts';
import { type ClusterAccess, openSession } from './open-session.ts';
import { MemoryBudget, type MemoryPolicy } from './producer/memory.ts';
import type { ProducerOptions } from './producer/options.ts';
import { type Producer, TopicProducer } from './producer/producer.ts';
import { Coordinator } from './transaction/coordinators.ts';
import { OpenTransaction, type Transaction } from './transaction/transaction.ts';

const log = new Log('pulsar');

export interface TransactionPolicy {
  /** After this the coordinator aborts a transaction. 60 s by default. */
  timeoutMs?: number | undefined;
  /** The two kinds have separate coordinators. Scalable by default, where the broker has them. */
  topics?: 'scalable' | 'classic' | undefined;
}

export interface ClientPolicies {
  /** For reconnecting. From 100 ms to 3 s by default. */
  backoff?: BackoffPolicy | undefined;
  memory?: MemoryPolicy | undefined;
  transactions?: TransactionPolicy | undefined;
}

export interface ClientOptions extends ClientPolicies, ClusterAccess {}

const DEFAULT_MEMORY_BYTES = 64 * 1024 * 1024;
const DEFAULT_TRANSACTION_MS = 60_000;
const ATTACH_TIMEOUT_MS = 5000;

/** Connects on first use. A client built on an existing session leaves that session open when it closes. */
export class PulsarClient implements AsyncDisposable {
  readonly #context: ClientContext;
  readonly #ownsSession: boolean;
  readonly #transactions: TransactionPolicy;
  readonly #coordinators = new Map<boolean, Coordinator>();
  #closed = false;

  constructor(options: ClientOptions | (ClientPolicies & { session: PulsarSession })) {
    const { memory = {}, backoff, transactions = {} } = options;
    const limitBytes = wholeNumber('limitBytes', memory.limitBytes, DEFAULT_MEMORY_BYTES);
    const connection = 'session' in options ? undefined : options.connection;
    this.#ownsSession = !('session' in options);
    this.#transactions = transactions;
    this.#context = {
      session: 'session' in options ? options.session : openSession(options),
      memory: new MemoryBudget(limitBytes, memory.whenFull !== 'fail'),
      backoff: checkBackoff(backoff, DEFAULT_BACKOFF),
      operationTimeoutMs: connection?.operationTimeoutMs ?? DEFAULT_OPERATION_TIMEOUT_MS,
      attachTimeoutMs: ATTACH_TIMEOUT_MS,
      members: new Set(),
    };
  }

  get admin(): Admin {
    return this.#context.session.admin;
  }

  createProducer<T = Uint8Array | string>(options: ProducerOptions<T>): Promise<Producer<T>> {
    return this.#adopt(() => TopicProducer.create(this.#context, options));
  }

  /** Ordered for each key, with the segments divided among the subscription's consumers. */
  createStreamConsumer<T = Buffer>(options: StreamConsumerOptions<T>): Promise<StreamConsumer<T>> {
    return this.#adopt(() => new OrderedConsumer(this.#context, options).open(options.signal));
  }

  /** In no order, with each message acknowledged by itself. */
  createQueueConsumer<T = Buffer>(options: QueueConsumerOptions<T>): Promise<QueueConsumer<T>> {
    return this.#adopt(() => new SharedConsumer(this.#context, options).open(options.signal));
  }

  /** Ordered for each key, with the position held by the caller and not by the broker. */
  createCheckpointConsumer<T = Buffer>(options: CheckpointConsumerOptions<T>): Promise<CheckpointConsumer<T>> {
    return this.#adopt(() => new PositionedConsumer(this.#context, options).open(options.signal));
  }

  async beginTransaction(policy: TransactionPolicy = {}): Promise<Transaction> {
    this.#checkOpen();
    const { timeoutMs, topics } = { ...this.#transactions, ...policy };
    const txnTtlMillis = wholeNumber('timeoutMs', timeoutMs, DEFAULT_TRANSACTION_MS);
    const scalable = topics ? topics === 'scalable' : (await this.#context.session.connect()).supportsScalableTopics;
    const coordinator = this.#coordinators.get(scalable) ?? (await Coordinator.choose(this.#context, scalable));
    this.#coordinators.set(scalable, coordinator);
    const answer = await coordinator.request('newTxn', { tcId: coordinator.id, txnTtlMillis, scalable });
    const { txnidMostBits = 0, txnidLeastBits = 0 } = answer;
    return new OpenTransaction(coordinator, { txnidMostBits, txnidLeastBits }, txnTtlMillis);
  }

  /** Closes every producer and consumer first, so that sends and acknowledgements under way are not lost. */
  async close(): Promise<void> {
    this.#closed = true;
    const onFailure = log.drop('Could not close a producer or consumer');
    await Promise.all([...this.#context.members].map((member) => member.close().catch(onFailure)));
    if (this.#ownsSession) await this.#context.session.close();
  }

  /** Closes at once, even while `close` is waiting. Each send without a receipt fails, and may or may not be stored. */
  async shutdown(): Promise<void> {
    const ending = [...this.#context.members].map((member) => member.abort?.());
    if (this.#ownsSession) ending.push(this.#context.session.close());
    await Promise.all([...ending, this.close()]);
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.close();
  }

  #checkOpen(): void {
    if (this.#closed) throw new WeirError('CLOSED', 'The client is closed');
  }

  async #adopt<Member extends { close(): Promise<void> }>(create: () => Promise<Member>): Promise<Member> {
    this.#checkOpen();
    const member = await create();
    if (this.#closed) await member.close();
    this.#checkOpen();
    return member;
  }
}
