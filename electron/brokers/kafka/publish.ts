import { randomUUID } from 'node:crypto';
import { toFailure, WeirError } from '../../../shared/model/errors.ts';
import { Log } from '../../log/log.ts';
import type { Outgoing, Publish, Publisher, SendOutcome, TransactionalPublish } from '../publish.ts';
import type { Cluster } from './client/cluster.ts';
import { KafkaProducer } from './client/producer.ts';
import type { KafkaTransaction } from './client/producer.ts';
import { claimTransactionalId } from './client/transactions.ts';
import { javaPartition } from './partitioners.ts';

const log = new Log('kafka');

const SEND_TIMEOUT_MS = 30_000;
/** Messages without a key go to one partition this many at a time, so that they can share batches. */
const KEYLESS_RUN = 100;

function objection({ eventAt, orderingKey }: Outgoing): string | undefined {
  if (orderingKey) return 'It has an ordering key, which Kafka cannot store.';
  const storable = eventAt === null || (Number.isSafeInteger(2 * eventAt) && eventAt >= 0);
  return storable ? undefined : `Its event time, ${eventAt}, cannot be a Kafka timestamp.`;
}

class KafkaPublisher implements Publisher {
  readonly producer: KafkaProducer;
  readonly #countPartitions: () => Promise<number>;
  #partitions: Promise<number> | undefined;
  #keyless = Math.floor(Math.random() * 1000) * KEYLESS_RUN;

  constructor(cluster: Cluster, topic: string, timeoutMs: number, transaction?: KafkaTransaction) {
    const { signal } = cluster;
    this.producer = new KafkaProducer(cluster, topic, timeoutMs, transaction);
    this.#countPartitions = async () =>
      (await cluster.retrying(() => cluster.topic(topic, signal, true), signal, timeoutMs)).partitions.length;
  }

  token(): Promise<string> {
    return Promise.resolve('');
  }

  async send(message: Outgoing): Promise<SendOutcome> {
    const { key, value, headers, eventAt } = message;
    try {
      const refusal = objection(message);
      if (refusal) throw new WeirError('INVALID_INPUT', refusal);
      const partitions = await (this.#partitions ??= this.#countPartitions());
      return await this.producer.send(this.#place(message, partitions), {
        key,
        value,
        headers,
        time: eventAt ?? Date.now(),
      });
    } catch (error) {
      return { outcome: 'failed', error: toFailure(error) };
    }
  }

  /** Waits until every send has been handed to the producer, and has settled. */
  async flush(): Promise<void> {
    // Each send that waited for the partitions has been given that failure.
    await this.#partitions?.catch(() => undefined);
    await this.producer.flush();
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.flush();
  }

  #place({ key, formerPart }: Outgoing, partitions: number): number {
    // The topic may have been made again since, with fewer partitions.
    if (formerPart !== undefined && Number(formerPart) < partitions) return Number(formerPart);
    return key ? javaPartition(key, partitions) : Math.floor(this.#keyless++ / KEYLESS_RUN) % partitions;
  }
}

export function kafkaPublishing(
  cluster: Cluster,
  topic: string,
): { publish: Publish; transactionalPublish: TransactionalPublish } {
  return {
    publish: {
      caveats: [
        "Unless a letter returns to its own partition, a key goes where Java's producer would put it. Other clients hash differently.",
      ],
      objection,
      fence: () => Promise.resolve({ outcome: 'unfenced', reason: 'Weir cannot fence a producer on this broker.' }),
      open: ({ sendTimeoutMs = SEND_TIMEOUT_MS } = {}) => new KafkaPublisher(cluster, topic, sendTimeoutMs),
    },
    transactionalPublish: {
      async begin(timeoutMs) {
        const transactionalId = `weir-${randomUUID()}`;
        const identity = await claimTransactionalId(cluster, transactionalId, timeoutMs, cluster.signal);
        const publisher = new KafkaPublisher(cluster, topic, SEND_TIMEOUT_MS, { transactionalId, ...identity });
        const end = (commit: boolean): Promise<void> =>
          publisher.flush().then(() => publisher.producer.endTransaction(commit));
        return {
          id: transactionalId,
          send: (message) => publisher.send(message),
          commit: () => end(true),
          // The coordinator aborts it at its timeout anyway, and this failure would hide the one that led here.
          [Symbol.asyncDispose]: () => end(false).catch(log.drop('Could not abort a transaction')),
        };
      },
    },
  };
}
