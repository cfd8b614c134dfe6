import { isUtf8 } from 'node:buffer';
import { hasCode, toFailure, WeirError } from '../../../shared/model/errors.ts';
import { formatPosition } from '../../../shared/model/offset.ts';
import type { TopicSummary } from '../../../shared/model/topic.ts';
import { Log } from '../../log/log.ts';
import type { PulsarClient } from '../../pulsar-client/client.ts';
import type { PulsarSession } from '../../pulsar-client/core/session.ts';
import type { MessageId } from '../../pulsar-client/message-id.ts';
import type { Producer } from '../../pulsar-client/producer/producer.ts';
import type { Transaction } from '../../pulsar-client/transaction/transaction.ts';
import type { Outgoing, Publish, Publisher, PublisherOptions, SendOutcome, TransactionalPublish } from '../publish.ts';
import { toOffset, versionBytes } from './offsets.ts';

const log = new Log('pulsar');

/** A killed broker stays the owner of its topics for a little over 30 s. */
const SEND_TIMEOUT_MS = 60_000;

interface PublishTarget {
  session: PulsarSession;
  summary: TopicSummary;
  /** All the parts of a topic share its schemas. */
  anyPart: string;
}

/** On first use, so that reading does not pay for the producer's code. */
async function newClient(session: PulsarSession): Promise<PulsarClient> {
  return new (await import('../../pulsar-client/client.ts')).PulsarClient({ session });
}

function stored(id: MessageId): SendOutcome {
  if (id.ledger < 0) return { outcome: 'sent' };
  return { outcome: 'sent', position: formatPosition(String(id.segment), toOffset(id, id.batchIndex)) };
}

function unconfirmed(error: unknown): SendOutcome {
  const mayBeStored = hasCode(error, 'TIMEOUT', 'CONNECTION_LOST', 'CLOSED', 'CANCELLED', 'TOPIC_NOT_FOUND');
  return { outcome: mayBeStored ? 'unknown' : 'failed', error: toFailure(error) };
}

function objection({ headers }: Outgoing): string | undefined {
  const name = headers.find(([, value]) => value === null)?.[0];
  return name === undefined ? undefined : `The header "${name}" is null, which Pulsar cannot store.`;
}

/** A producer has one schema version, so there is one for each, and they take turns to keep the order. */
class PulsarPublisher implements Publisher {
  readonly #target: PublishTarget;
  readonly #client: Promise<PulsarClient>;
  readonly #options: PublisherOptions;
  readonly #transaction: Transaction | undefined;
  readonly #producers = new Map<string | undefined, Promise<Producer<Buffer>>>();
  #turn: { version: string | undefined; producer: Promise<Producer<Buffer>> } | undefined;

  constructor(
    target: PublishTarget,
    client: Promise<PulsarClient>,
    options: PublisherOptions,
    transaction?: Transaction,
  ) {
    this.#target = target;
    this.#client = client;
    this.#options = options;
    this.#transaction = transaction;
  }

  token(): Promise<string> {
    return Promise.resolve('');
  }

  send(message: Outgoing): Promise<SendOutcome> {
    const { key, value, headers, eventAt, orderingKey, binaryKey, schemaVersion } = message;
    const refusal = objection(message);
    if (refusal) return Promise.resolve({ outcome: 'failed', error: { code: 'INVALID_INPUT', message: refusal } });
    const outgoing = {
      key: key && !binaryKey && isUtf8(key) ? key.toString() : key,
      value,
      orderingKey,
      properties: headers as [string, Buffer][],
      eventTime: eventAt === null || Number.isSafeInteger(eventAt) ? (eventAt ?? undefined) : BigInt(eventAt),
      transaction: this.#transaction,
    };
    return this.#producerFor(schemaVersion).then(
      (producer) => producer.send(outgoing).then(stored, unconfirmed),
      (error: unknown): SendOutcome => ({ outcome: 'failed', error: toFailure(error) }),
    );
  }

  /** Waits until every send has been handed to its producer, and has settled. */
  async flush(): Promise<void> {
    // Each send that waited for this producer has been given that failure.
    await (await this.#turn?.producer.catch(() => undefined))?.flush();
  }

  async [Symbol.asyncDispose](): Promise<void> {
    await this.flush();
    await (await this.#client).close();
  }

  #producerFor(version: string | undefined): Promise<Producer<Buffer>> {
    if (this.#turn && this.#turn.version === version) return this.#turn.producer;
    const producer = this.flush().then(() => {
      if (!this.#producers.has(version)) this.#producers.set(version, this.#create(version));
      return this.#producers.get(version)!;
    });
    this.#turn = { version, producer };
    return producer;
  }

  async #create(version: string | undefined): Promise<Producer<Buffer>> {
    const { session, summary, anyPart } = this.#target;
    const info = version === undefined ? undefined : await session.getSchema(anyPart, versionBytes(version));
    if (version !== undefined && !info) {
      throw new WeirError('NOT_FOUND', `${summary.name} has no schema version ${version}.`);
    }
    return (await this.#client).createProducer<Buffer>({
      topic: summary.name,
      schema: { info, encode: (bytes) => bytes, decode: (bytes) => bytes },
      chunking: true,
      partitionHash: summary.kind === 'partitioned' ? 'java-string' : undefined,
      sendTimeoutMs: this.#options.sendTimeoutMs ?? SEND_TIMEOUT_MS,
      repeatLost: this.#options.repeatLost,
    });
  }
}

export function pulsarPublishing(target: PublishTarget): {
  publish: Publish;
  transactionalPublish: TransactionalPublish;
} {
  const { session, summary } = target;
  const placement = "Keys go to the partition that Java's classic client would choose. Other clients hash differently.";
  return {
    publish: {
      caveats: summary.kind === 'partitioned' ? [placement] : [],
      objection,
      fence: () => Promise.resolve({ outcome: 'unfenced', reason: 'Weir cannot fence a producer on this broker.' }),
      open: (options = {}) => new PulsarPublisher(target, newClient(session), options),
    },
    transactionalPublish: {
      async begin(timeoutMs) {
        const client = await newClient(session);
        const topics = summary.kind === 'scalable' ? 'scalable' : 'classic';
        const transaction = await client.beginTransaction({ timeoutMs, topics });
        const publisher = new PulsarPublisher(target, Promise.resolve(client), {}, transaction);
        return {
          id: transaction.id,
          send: (message) => publisher.send(message),
          commit: () => publisher.flush().then(() => transaction.commit()),
          async [Symbol.asyncDispose]() {
            await publisher.flush();
            // The coordinator aborts it at its timeout anyway, and this failure would hide the one that led here.
            if (transaction.state === 'open')
              await transaction.abort().catch(log.drop('Could not abort a transaction'));
            await publisher[Symbol.asyncDispose]();
          },
        };
      },
    },
  };
}
