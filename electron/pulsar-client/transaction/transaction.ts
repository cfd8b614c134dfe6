import { WeirError } from '../../../shared/model/errors.ts';
import { Log } from '../../log/log.ts';
import { asWeirError } from '../core/broker-errors.ts';
import type { TransactionBits } from '../wire/commands.ts';
import type { Coordinator } from './coordinators.ts';

const log = new Log('pulsar');

/** Node's timers go no further. */
const LONGEST_TIMER_MS = 2 ** 31 - 1;

export type TransactionState = 'open' | 'committing' | 'committed' | 'aborting' | 'aborted' | 'failed' | 'timed-out';

/** Leaving an `await using` block aborts a transaction that is still open. */
export interface Transaction extends AsyncDisposable {
  /** `coordinator:number`. */
  readonly id: string;
  /** `failed` means that the coordinator did not confirm the ending, which may be tried again. */
  readonly state: TransactionState;
  /** Waits for the transaction's sends and acknowledgements. If one of them failed, it aborts and throws. */
  commit(): Promise<void>;
  abort(): Promise<void>;
}

export class OpenTransaction implements Transaction {
  readonly bits: TransactionBits;
  state: TransactionState = 'open';
  readonly #coordinator: Coordinator;
  readonly #enlisted = new Map<string, Promise<unknown>>();
  readonly #partitions = new Set<string>();
  readonly #hurriers = new Map<object, () => void>();
  readonly #endings: ((committed: boolean) => void)[] = [];
  readonly #expiry: NodeJS.Timeout;
  #underWay = 0;
  #onIdle: (() => void) | undefined;
  #failure: WeirError | undefined;

  constructor(coordinator: Coordinator, bits: TransactionBits, timeoutMs: number) {
    this.#coordinator = coordinator;
    this.bits = bits;
    this.#expiry = setTimeout(() => void this.#expire(), Math.min(timeoutMs, LONGEST_TIMER_MS)).unref();
  }

  /** Throws unless more work may join it. */
  static of(transaction: Transaction): OpenTransaction {
    if (!(transaction instanceof OpenTransaction)) throw new WeirError('INVALID_INPUT', 'That is not a transaction');
    if (transaction.state !== 'open') throw transaction.#over();
    return transaction;
  }

  get id(): string {
    return `${this.bits.txnidMostBits}:${this.bits.txnidLeastBits}`;
  }

  /** Counts a send or an acknowledgement until its `ended`. `hurry` sends what its owner is holding back. */
  began(hurry?: () => void, owner?: object): void {
    this.#underWay++;
    if (hurry && owner) this.#hurriers.set(owner, hurry);
  }

  ended(error?: WeirError): void {
    this.#failure ??= error;
    if (--this.#underWay === 0) this.#onIdle?.();
  }

  /** Makes the commit wait for this work, and fail with it. */
  include(work: Promise<unknown>): void {
    this.began();
    work.then(
      () => this.ended(),
      (error: unknown) => this.ended(asWeirError(error)),
    );
  }

  onEnd(listener: (committed: boolean) => void): void {
    this.#endings.push(listener);
  }

  hasPartition(topic: string): boolean {
    return this.#partitions.has(topic);
  }

  async addPartition(topic: string): Promise<void> {
    await this.#once(topic, () =>
      this.#coordinator.request('addPartitionToTxn', { ...this.#scope(topic), partitions: [topic] }),
    );
    this.#partitions.add(topic);
  }

  async addSubscription(topic: string, subscription: string): Promise<void> {
    await this.#once(`${topic}\0${subscription}`, () =>
      this.#coordinator.request('addSubscriptionToTxn', {
        ...this.#scope(topic),
        subscription: [{ topic, subscription }],
      }),
    );
  }

  async commit(): Promise<void> {
    await this.#leave('committing');
    if (!this.#failure) return this.#end('COMMIT');
    await this.#end('ABORT');
    const { code, message, hint } = this.#failure;
    throw new WeirError(code, `The transaction was aborted, because part of it failed: ${message}`, {
      hint,
      cause: this.#failure,
    });
  }

  async abort(): Promise<void> {
    if (this.state === 'aborted' || this.state === 'timed-out') return;
    await this.#leave('aborting');
    await this.#end('ABORT');
  }

  async [Symbol.asyncDispose](): Promise<void> {
    if (this.state === 'open') await this.abort();
  }

  /** The coordinator tells nobody of a time-out, and a Stream consumer must hear of it to read its messages again. */
  async #expire(): Promise<void> {
    this.state = 'timed-out';
    await this.#request('ABORT').catch(log.drop('Could not abort a transaction that its coordinator will time out'));
    for (const listener of this.#endings.splice(0)) listener(false);
  }

  #request(txnAction: 'COMMIT' | 'ABORT'): Promise<unknown> {
    return this.#coordinator.request('endTxn', { ...this.bits, txnAction, scalable: this.#coordinator.scalable });
  }

  #over(): WeirError {
    if (this.state === 'timed-out') {
      const hint = 'Begin another, with a longer timeout if the work needs it.';
      return new WeirError('BROKER_REFUSED', `The transaction ${this.id} has timed out, and is aborted`, { hint });
    }
    return new WeirError('CLOSED', `The transaction ${this.id} is ${this.state}`);
  }

  /** The two kinds of coordinator hand out the same ids, so a topic must never get the other kind's. */
  #scope(topic: string): TransactionBits & { scalable: boolean } {
    const { scalable } = this.#coordinator;
    if (topic.startsWith('segment://') === scalable) return { ...this.bits, scalable };
    throw new WeirError(
      'UNSUPPORTED',
      `A transaction for ${scalable ? 'scalable' : 'classic'} topics cannot include ${topic}`,
      {
        hint: `Begin it with topics: '${scalable ? 'classic' : 'scalable'}'.`,
      },
    );
  }

  #once(key: string, enlist: () => Promise<unknown>): Promise<unknown> {
    let enlisting = this.#enlisted.get(key);
    if (!enlisting) this.#enlisted.set(key, (enlisting = enlist()));
    return enlisting;
  }

  async #leave(state: TransactionState): Promise<void> {
    if (this.state !== 'open' && this.state !== 'failed') throw this.#over();
    this.state = state;
    clearTimeout(this.#expiry);
    for (const hurry of this.#hurriers.values()) hurry();
    if (this.#underWay > 0) await new Promise<void>((resolve) => (this.#onIdle = resolve));
  }

  async #end(txnAction: 'COMMIT' | 'ABORT'): Promise<void> {
    try {
      await this.#request(txnAction);
    } catch (error) {
      this.state = 'failed';
      throw error;
    }
    this.state = txnAction === 'COMMIT' ? 'committed' : 'aborted';
    for (const listener of this.#endings.splice(0)) listener(txnAction === 'COMMIT');
  }
}
