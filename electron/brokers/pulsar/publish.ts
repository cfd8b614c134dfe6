import { setTimeout as delay } from 'node:timers/promises';
import { hasCode, toFailure } from '../../../shared/model/errors.ts';
import { formatPosition } from '../../../shared/model/offset.ts';
import { Log } from '../../log/log.ts';
import type { PulsarClient } from '../../pulsar-client/client.ts';
import { retry } from '../../pulsar-client/core/retry.ts';
import type { MessageId } from '../../pulsar-client/message-id.ts';
import type { Producer } from '../../pulsar-client/producer/producer.ts';
import type { Transaction } from '../../pulsar-client/transaction/transaction.ts';
import type { Outgoing, Publish, Publisher, PublisherOptions, SendOutcome, TransactionalPublish } from '../publish.ts';
import { fencePublisher, isNameTaken, newToken, producerNames } from './fence.ts';
import { toOffset } from './offsets.ts';
import { pulsarLimits, topicSizeLimit } from './publish-limits.ts';
import { newClient, schemaOf, toClientMessage } from './publish-target.ts';
import type { PublishTarget } from './publish-target.ts';

const log = new Log('pulsar');

/** A killed broker stays the owner of its topics for a little over 30 s. */
const SEND_TIMEOUT_MS = 60_000;
const CONNECTION_CHECK_MS = 50;
/** The broker holds a topic's limit against a whole batch, whose size the producer only estimates. */
const BATCHES_PER_LIMIT = 4;
const MAX_BATCH_BYTES = 128 * 1024;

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
  readonly #timeoutMs: number;
  readonly #transaction: Transaction | undefined;
  readonly #token = newToken();
  /** By schema version, from the least recently used. */
  readonly #producers = new Map<string | undefined, Producer<Buffer>>();
  #turn: { version: string | undefined; producer: Promise<Producer<Buffer>> } | undefined;
  #repeatedByClosed = 0;
  #sizeLimit: Promise<number> | undefined;
  #reconnecting: Promise<boolean> | undefined;
  readonly #cancellationCheck: NodeJS.Timeout | undefined;

  constructor(
    target: PublishTarget,
    client: Promise<PulsarClient>,
    options: PublisherOptions,
    transaction?: Transaction,
  ) {
    this.#target = target;
    this.#client = client;
    this.#options = options;
    this.#timeoutMs = options.sendTimeoutMs ?? SEND_TIMEOUT_MS;
    this.#transaction = transaction;
    if (options.signal)
      this.#cancellationCheck = setInterval(() => this.#stopIfCancelled(), CONNECTION_CHECK_MS).unref();
  }

  token(): Promise<string> {
    return Promise.resolve(this.#token);
  }

  mayBeDoubled(): number {
    return this.#producers.values().reduce((sum, { repeatedSends }) => sum + repeatedSends, this.#repeatedByClosed);
  }

  send(message: Outgoing): Promise<SendOutcome> {
    const refusal = objection(message);
    if (refusal) return Promise.resolve({ outcome: 'failed', error: { code: 'INVALID_INPUT', message: refusal } });
    const outgoing = toClientMessage(message);
    outgoing.transaction = this.#transaction;
    return this.#producerFor(message.schemaVersion).then(
      (producer) => producer.send(outgoing).then(stored, (error: unknown) => this.#afterFailure(producer, error)),
      (error: unknown): SendOutcome => ({ outcome: 'failed', error: toFailure(error) }),
    );
  }

  /** Waits until every send has been handed to its producer, and has settled. */
  async flush(): Promise<void> {
    // Each send that waited for this producer has been given that failure.
    await (await this.#turn?.producer.catch(() => undefined))?.flush();
    await this.#reconnecting;
  }

  async [Symbol.asyncDispose](): Promise<void> {
    await this.flush();
    clearInterval(this.#cancellationCheck);
    await (await this.#client).close();
  }

  #stopIfCancelled(): void {
    if (!this.#options.signal?.aborted) return;
    for (const producer of this.#producers.values()) if (!producer.isConnected) void producer.abort();
  }

  /**
   * The caller searches for a send whose connection was lost. The broker can still store it until the producer has
   * registered again under its name, so the outcome waits for that.
   */
  async #afterFailure(producer: Producer<Buffer>, error: unknown): Promise<SendOutcome> {
    if (!hasCode(error, 'CONNECTION_LOST')) return unconfirmed(error);
    this.#reconnecting ??= this.#awaitConnection(producer).finally(() => (this.#reconnecting = undefined));
    return {
      outcome: 'unknown',
      error: { ...toFailure(error), code: (await this.#reconnecting) ? error.code : 'TIMEOUT' },
    };
  }

  async #awaitConnection(producer: Producer<Buffer>): Promise<boolean> {
    const deadline = Date.now() + this.#timeoutMs;
    const { session } = this.#target;
    while (!producer.isConnected && Date.now() < deadline && !this.#options.signal?.aborted && !session.signal.aborted)
      await delay(CONNECTION_CHECK_MS);
    return producer.isConnected;
  }

  #producerFor(version: string | undefined): Promise<Producer<Buffer>> {
    if (this.#turn && this.#turn.version === version) return this.#turn.producer;
    const producer = this.flush().then(async () => {
      const own = this.#producers.get(version) ?? (await this.#create(version, await this.#freeName()));
      this.#producers.delete(version);
      this.#producers.set(version, own);
      return own;
    });
    this.#turn = { version, producer };
    return producer;
  }

  /** Closes the least recently used producer if it must. */
  async #freeName(): Promise<string> {
    const taken = new Set(this.#producers.values().map(({ name }) => name));
    const free = producerNames(this.#token).find((name) => !taken.has(name));
    if (free !== undefined) return free;
    const [version, oldest] = this.#producers.entries().next().value!;
    this.#producers.delete(version);
    this.#repeatedByClosed += oldest.repeatedSends;
    await oldest.close();
    return oldest.name;
  }

  #create(version: string | undefined, name: string): Promise<Producer<Buffer>> {
    const { summary, session } = this.#target;
    const { repeatLost, signal = session.signal } = this.#options;
    const create = async (): Promise<Producer<Buffer>> => {
      const [client, schema, sizeLimit] = await Promise.all([
        this.#client,
        schemaOf(this.#target, version),
        (this.#sizeLimit ??= topicSizeLimit(this.#target)),
      ]);
      return client.createProducer({
        topic: summary.name,
        name,
        schema,
        chunking: true,
        batching: {
          maxBytes: Math.min(MAX_BATCH_BYTES, Math.ceil(sizeLimit / BATCHES_PER_LIMIT)),
          // A scalable topic divides its messages by bucket, and a batch never leaves one.
          singleKey: summary.kind !== 'scalable',
        },
        partitionHash: summary.kind === 'partitioned' ? 'java-string' : undefined,
        sendTimeoutMs: this.#timeoutMs,
        repeatLost,
      });
    };
    // An attempt whose connection was lost may hold the name for a moment.
    const alsoWhen = (error: unknown): boolean => isNameTaken(error, name);
    return retry(create, { signal, backoff: undefined, forMs: this.#timeoutMs, alsoWhen });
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
      limits: (signal) => pulsarLimits(target, signal),
      fence: (token, signal) => fencePublisher(target, token, signal),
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
