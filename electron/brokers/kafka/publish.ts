import { randomUUID } from 'node:crypto';
import { hasCode, toFailure, WeirError } from '../../../shared/model/errors.ts';
import { Log } from '../../log/log.ts';
import { refusedFence } from '../publish.ts';
import type { FenceOutcome, Outgoing, Publish, Publisher, SendOutcome, TransactionalPublish } from '../publish.ts';
import { topicIdOf } from './client/cluster.ts';
import { KafkaProducer } from './client/producer.ts';
import type { KafkaProducerOptions } from './client/producer.ts';
import { fenceProducer } from './client/producer-id.ts';
import type { TopicMetadata } from './client/routing.ts';
import { claimTransactionalId } from './client/transactions.ts';
import type { TopicContext } from './context.ts';
import { kafkaLimits } from './limits.ts';
import { javaPartition } from './partitioners.ts';
import { formatToken, parseToken } from './publisher-token.ts';

const log = new Log('kafka');

const SEND_TIMEOUT_MS = 30_000;
/** Messages without a key go to one partition this many at a time, so that they can share batches. */
const KEYLESS_RUN = 100;
const FENCING_RIGHTS =
  'Fencing takes Write on the transactional ids that begin with weir-, or from Kafka 3.8 on Alter on the cluster.';

function objection({ eventAt, orderingKey }: Outgoing): string | undefined {
  if (orderingKey) return 'It has an ordering key, which Kafka cannot store.';
  const storable = eventAt === null || (Number.isSafeInteger(2 * eventAt) && eventAt >= 0);
  return storable ? undefined : `Its event time, ${eventAt}, cannot be a Kafka timestamp.`;
}

/** The broker lists a producer long after it has left, so only Weir can know that its own is no longer in use. */
async function noteFinished({ publishers }: TopicContext, token: string): Promise<void> {
  await publishers?.addFinished(token).catch(log.drop('Could not note that a producer has finished'));
}

class KafkaPublisher implements Publisher {
  readonly producer: KafkaProducer;
  readonly #context: TopicContext;
  readonly #describe: () => Promise<TopicMetadata>;
  #metadata: Promise<TopicMetadata> | undefined;
  #keyless = Math.floor(Math.random() * 1000) * KEYLESS_RUN;

  constructor(context: TopicContext, options: KafkaProducerOptions) {
    const { cluster, topic } = (this.#context = context);
    this.producer = new KafkaProducer(cluster, topic, options);
    this.#describe = () =>
      cluster.retrying(() => cluster.topic(topic, cluster.signal, true), options.signal, options.timeoutMs);
  }

  async token(): Promise<string> {
    const [registration, metadata] = await Promise.all([
      this.producer.registration(),
      this.#metadata ?? this.#describe(),
    ]);
    this.#metadata ??= Promise.resolve(metadata);
    return formatToken({ ...registration, topicId: topicIdOf(metadata) });
  }

  async send(message: Outgoing): Promise<SendOutcome> {
    const { key, value, headers, eventAt } = message;
    try {
      const refusal = objection(message);
      if (refusal) throw new WeirError('INVALID_INPUT', refusal);
      const { partitions } = await (this.#metadata ??= this.#describe());
      return await this.producer.send(this.#place(message, partitions.length), {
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
    await this.#metadata?.catch(() => undefined);
    await this.producer.flush();
  }

  async [Symbol.asyncDispose](): Promise<void> {
    await this.flush();
    // A producer that has failed to get an id has stored nothing.
    const token = this.producer.isRegistered ? await this.token().catch(() => undefined) : undefined;
    if (token !== undefined) await noteFinished(this.#context, token);
  }

  #place({ key, formerPart }: Outgoing, partitions: number): number {
    // The topic may have been made again since, with fewer partitions.
    if (formerPart !== undefined && Number(formerPart) < partitions) return Number(formerPart);
    return key ? javaPartition(key, partitions) : Math.floor(this.#keyless++ / KEYLESS_RUN) % partitions;
  }
}

async function fence(context: TopicContext, text: string, signal: AbortSignal): Promise<FenceOutcome> {
  const { cluster, topic } = context;
  try {
    const token = parseToken(text);
    const topicId = topicIdOf(await cluster.retrying(() => cluster.topic(topic, signal, true), signal));
    // On another cluster, that producer id is somebody else's.
    if (!token || token.topicId !== topicId)
      throw new WeirError('NOT_FOUND', `It wrote to another topic than ${topic}.`);
    await fenceProducer(cluster, topic, token, signal);
    await noteFinished(context, text);
    return { outcome: 'fenced' };
  } catch (error) {
    return refusedFence(error, signal, hasCode(error, 'NOT_ALLOWED') ? FENCING_RIGHTS : undefined);
  }
}

export function kafkaPublishing(context: TopicContext): {
  publish: Publish;
  transactionalPublish: TransactionalPublish;
} {
  const { cluster, topic } = context;
  return {
    publish: {
      caveats: [
        "Unless a message returns to its own partition, a key goes where Java's producer would put it. Other clients hash differently.",
      ],
      objection,
      limits: (signal) => kafkaLimits(cluster, topic, signal),
      open: ({ sendTimeoutMs: timeoutMs = SEND_TIMEOUT_MS, signal = cluster.signal } = {}) =>
        new KafkaPublisher(context, { timeoutMs, signal }),
      fence: (token, signal) => fence(context, token, signal),
    },
    transactionalPublish: {
      async begin(timeoutMs) {
        const transactionalId = `weir-${randomUUID()}`;
        const identity = await claimTransactionalId(cluster, transactionalId, timeoutMs, cluster.signal);
        const publisher = new KafkaPublisher(context, {
          timeoutMs: SEND_TIMEOUT_MS,
          signal: cluster.signal,
          transaction: { transactionalId, ...identity },
        });
        const end = (commit: boolean): Promise<void> =>
          publisher.flush().then(() => publisher.producer.endTransaction(commit));
        return {
          id: transactionalId,
          send: (message) => publisher.send(message),
          commit: () => end(true),
          async [Symbol.asyncDispose]() {
            // The coordinator aborts it at its timeout anyway, and this failure would hide the one that led here.
            await end(false).catch(log.drop('Could not abort a transaction'));
            await publisher[Symbol.asyncDispose]();
          },
        };
      },
    },
  };
}
