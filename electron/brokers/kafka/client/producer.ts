import { setImmediate as nextTurn } from 'node:timers/promises';
import type { Failure } from '../../../../shared/model/errors.ts';
import { fromFailure, hasCode, isTransient, toFailure, WeirError } from '../../../../shared/model/errors.ts';
import { formatPosition } from '../../../../shared/model/offset.ts';
import type { SendOutcome } from '../../publish.ts';
import { encodeBatch } from '../wire/batch.ts';
import type { NewRecord } from '../wire/batch.ts';
import { check, isError } from '../wire/errors.ts';
import { Produce } from '../wire/log-apis.ts';
import { AddPartitionsToTxn, EndTxn } from '../wire/transaction-apis.ts';
import type { Cluster } from './cluster.ts';
import { newFenceableId, newProducerId, nextEpoch } from './producer-id.ts';
import type { ProducerEpoch, ProducerRegistration } from './producer-id.ts';
import type { Node, SendRequest } from './routing.ts';

const BATCH_BYTES = 256 * 1024;
const RECORD_OVERHEAD_BYTES = 24;
const ALL_REPLICAS = -1;
const REPLICATION_WAIT_MS = 6000;

export interface KafkaTransaction extends ProducerEpoch {
  transactionalId: string;
}

export interface KafkaProducerOptions {
  timeoutMs: number;
  /** Ends the retries. An attempt that is under way goes on. */
  signal: AbortSignal;
  transaction?: KafkaTransaction | undefined;
}

interface Queued {
  record: NewRecord;
  settle(outcome: SendOutcome): void;
}

interface PartitionQueue {
  partition: number;
  queue: Queued[];
  identity: ProducerEpoch | undefined;
  /** The epoch of a batch that may or may not be stored. */
  doubtfulEpoch: number;
  sequence: number;
  draining: Promise<void> | undefined;
}

function sizeOf({ key, value, headers }: NewRecord): number {
  const fields = headers.reduce((sum, [name, bytes]) => sum + name.length + (bytes?.length ?? 0), 0);
  return RECORD_OVERHEAD_BYTES + (key?.length ?? 0) + (value?.length ?? 0) + fields;
}

function takeBatch(queue: Queued[]): Queued[] {
  let bytes = 0;
  const full = queue.findIndex(({ record }, index) => (bytes += sizeOf(record)) > BATCH_BYTES && index > 0);
  return queue.splice(0, full < 0 ? queue.length : full);
}

/** Writes to one topic. It is idempotent, with one batch under way per partition, so a retry adds and reorders nothing. */
export class KafkaProducer {
  readonly #cluster: Cluster;
  readonly #topic: string;
  readonly #timeoutMs: number;
  readonly #signal: AbortSignal;
  readonly #transaction: KafkaTransaction | undefined;
  readonly #partitionQueues = new Map<number, PartitionQueue>();
  #registration: Promise<ProducerRegistration> | undefined;
  /** A transaction with a failed send can only be aborted. */
  #spoilt: Failure | undefined;
  #enlisted = false;

  constructor(cluster: Cluster, topic: string, { timeoutMs, signal, transaction }: KafkaProducerOptions) {
    this.#cluster = cluster;
    this.#topic = topic;
    this.#timeoutMs = timeoutMs;
    this.#signal = signal;
    this.#transaction = transaction;
    this.#registration = transaction && Promise.resolve(transaction);
  }

  get isRegistered(): boolean {
    return this.#registration !== undefined;
  }

  /** Its id never changes. Ask before the first send, so that it takes one which can be fenced. */
  registration(): Promise<ProducerRegistration> {
    return this.#register(newFenceableId);
  }

  send(partition: number, record: NewRecord): Promise<SendOutcome> {
    const partitionQueue = this.#partitionQueues.get(partition) ?? {
      partition,
      queue: [],
      identity: undefined,
      doubtfulEpoch: -1,
      sequence: 0,
      draining: undefined,
    };
    this.#partitionQueues.set(partition, partitionQueue);
    return new Promise((settle) => {
      partitionQueue.queue.push({ record, settle });
      partitionQueue.draining ??= this.#drain(partitionQueue);
    });
  }

  async flush(): Promise<void> {
    for (const { draining } of this.#partitionQueues.values()) await draining;
  }

  async endTransaction(commit: boolean): Promise<void> {
    await this.flush();
    if (commit && this.#spoilt) throw fromFailure(this.#spoilt);
    if (!this.#enlisted) return;
    const action = `${commit ? 'commit' : 'abort'} the transaction`;
    await this.#onCoordinator(async (send) => check(await send(EndTxn, { ...this.#transaction, commit }), action));
    this.#enlisted = false;
  }

  async #drain(partitionQueue: PartitionQueue): Promise<void> {
    for (await nextTurn(); partitionQueue.queue.length > 0;)
      await this.#deliver(partitionQueue, takeBatch(partitionQueue.queue));
    partitionQueue.draining = undefined;
  }

  async #deliver(partitionQueue: PartitionQueue, batch: Queued[]): Promise<void> {
    const attempt = { mayBeStored: false };
    try {
      if (this.#spoilt) throw fromFailure(this.#spoilt);
      const first = await this.#write(partitionQueue, batch, attempt);
      for (const [index, queued] of batch.entries()) {
        const position = formatPosition(String(partitionQueue.partition), String(first + index));
        queued.settle(first < 0 ? { outcome: 'sent' } : { outcome: 'sent', position });
      }
    } catch (error) {
      // The broker refuses a whole batch for one record's fault, so halving it finds the record and saves the rest.
      if (!attempt.mayBeStored && batch.length > 1 && hasCode(error, 'INVALID_INPUT', 'LIMIT_EXCEEDED')) {
        await this.#deliver(partitionQueue, batch.splice(0, batch.length >>> 1));
        return this.#deliver(partitionQueue, batch);
      }
      if (this.#transaction) this.#spoilt = toFailure(error);
      if (attempt.mayBeStored) {
        // The next batch would have this one's sequence numbers, and might be taken for it.
        partitionQueue.doubtfulEpoch = partitionQueue.identity!.epoch;
        partitionQueue.identity = undefined;
      }
      // The retries are used up. CONNECTION_LOST would invite a resend, which this batch could still follow.
      const failure = toFailure(error);
      const outcome: SendOutcome = attempt.mayBeStored
        ? { outcome: 'unknown', error: failure.code === 'CONNECTION_LOST' ? { ...failure, code: 'TIMEOUT' } : failure }
        : { outcome: 'failed', error: failure };
      for (const queued of batch) queued.settle(outcome);
      // Those behind it would each wait as long again.
      if (isTransient(error) || this.#signal.aborted)
        for (const queued of partitionQueue.queue.splice(0))
          queued.settle({ outcome: 'failed', error: toFailure(error) });
    }
  }

  /** Gives the first offset, or -1 if the broker had the batch already and no longer knows where. */
  async #write(partitionQueue: PartitionQueue, batch: Queued[], attempt: { mayBeStored: boolean }): Promise<number> {
    const { partition } = partitionQueue;
    const { signal } = this.#cluster;
    if (!partitionQueue.identity)
      Object.assign(partitionQueue, { identity: await this.#identify(partitionQueue), sequence: 0 });
    const transactionalId = this.#transaction?.transactionalId ?? null;
    const authorship = {
      ...partitionQueue.identity!,
      sequence: partitionQueue.sequence,
      transactional: transactionalId !== null,
    };
    const records = encodeBatch(
      batch.map(({ record }) => record),
      authorship,
    );
    const topics = [{ name: this.#topic, partitions: [{ partition, records }] }];
    const produce = async (leader: Node): Promise<number> => {
      const request = { transactionalId, acks: ALL_REPLICAS, timeoutMs: REPLICATION_WAIT_MS, topics };
      try {
        const outcome = (await this.#cluster.sender(leader, signal, 'produce')(Produce, request)).topics[0]!
          .partitions[0]!;
        if (isError(outcome.error, 'DUPLICATE_SEQUENCE_NUMBER')) return -1;
        // A leader can be deposed, or fail, after it has appended the batch.
        attempt.mayBeStored ||= isError(
          outcome.error,
          'NOT_LEADER_OR_FOLLOWER',
          'KAFKA_STORAGE_ERROR',
          'UNKNOWN_SERVER_ERROR',
        );
        check(
          { ...outcome, message: outcome.recordErrors[0]?.message ?? outcome.message },
          `write to partition ${partition} of ${this.#topic}`,
        );
        return outcome.baseOffset;
      } catch (error) {
        attempt.mayBeStored ||= hasCode(error, 'TIMEOUT', 'CONNECTION_LOST', 'CLOSED');
        throw error;
      }
    };
    const onLeader = (): Promise<number[]> => this.#cluster.onLeaders(this.#topic, [partition], produce, signal, -1);
    const [first = -1] = await this.#cluster.retrying(onLeader, this.#signal, this.#timeoutMs);
    partitionQueue.sequence += batch.length;
    return first;
  }

  #register(create: typeof newProducerId): Promise<ProducerRegistration> {
    if (!this.#registration) {
      this.#registration = create(this.#cluster, this.#signal, this.#timeoutMs);
      // The callers get the failure. This only lets the next one ask again.
      this.#registration.catch(() => (this.#registration = undefined));
    }
    return this.#registration;
  }

  /** A new epoch starts the sequence numbers again, and its first batch shuts out those of the epoch before. */
  #epochAfter(doubtfulEpoch: number): Promise<ProducerEpoch> {
    const present = this.#register(newProducerId);
    if (doubtfulEpoch < 0) return present;
    const next = present.then((known) =>
      known.epoch > doubtfulEpoch ? known : nextEpoch(this.#cluster, known, this.#signal, this.#timeoutMs),
    );
    // The caller gets the failure, and the next one starts from the present epoch again.
    this.#registration = next.catch(() => present);
    return next;
  }

  async #identify({ partition, doubtfulEpoch }: PartitionQueue): Promise<ProducerEpoch> {
    if (!this.#transaction) return this.#epochAfter(doubtfulEpoch);
    const request = { ...this.#transaction, topics: [{ name: this.#topic, partitions: [partition] }] };
    this.#enlisted = true;
    await this.#onCoordinator(async (send) => {
      check(
        (await send(AddPartitionsToTxn, request)).topics[0]!.partitions[0]!,
        `add ${this.#topic} to the transaction`,
      );
    });
    return this.#transaction;
  }

  #onCoordinator(work: (send: SendRequest) => Promise<void>): Promise<void> {
    if (!this.#transaction) throw new WeirError('INTERNAL', 'The producer has no transaction.');
    return this.#cluster.onCoordinator(
      'transaction',
      this.#transaction.transactionalId,
      work,
      this.#cluster.signal,
      this.#timeoutMs,
    );
  }
}
