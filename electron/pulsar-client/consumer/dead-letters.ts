import { hasCode, WeirError } from '../../../shared/model/errors.ts';
import { Log } from '../../log/log.ts';
import type { ClientContext } from '../context.ts';
import { formatTopicName, isClassic, parsePartition, parseTopicName } from '../core/topic-name.ts';
import { TopicProducer } from '../producer/producer.ts';
import { ReceivedMessage } from './message.ts';
import type { DeadLetterPolicy, QueueConsumerOptions } from './options.ts';

const log = new Log('pulsar');

type DeadLetterProducer = TopicProducer<Uint8Array | string>;

const SUFFIX = '-DLQ';

/** Publishes a consumer's dead letters as Java's V5 client does, with one producer for each dead-letter topic. */
export class DeadLetterSender {
  readonly #context: ClientContext;
  readonly #subscription: string;
  readonly #decrypts: boolean;
  readonly #policy: Partial<DeadLetterPolicy>;
  readonly #producers = new Map<string, Promise<DeadLetterProducer>>();

  constructor(
    context: ClientContext,
    options: Pick<QueueConsumerOptions<unknown>, 'subscription' | 'deadLetter' | 'encryption'>,
  ) {
    const policy: Partial<DeadLetterPolicy> = options.deadLetter ?? {};
    if (policy.topic !== undefined) parseTopicName(policy.topic);
    const toClassic = policy.topic !== undefined && isClassic(policy.topic);
    if (policy.initialSubscription !== undefined && !toClassic && !context.session.admin.available) {
      throw new WeirError('INVALID_INPUT', 'initialSubscription needs the client to have an adminUrl');
    }
    // The consumer closes these producers itself, after its last letter.
    this.#context = { ...context, members: new Set() };
    this.#subscription = options.subscription;
    this.#decrypts = options.encryption !== undefined;
    this.#policy = policy;
  }

  /** Resolves once the letter is stored. `physical` is the segment or partition that it came from. */
  async publish(
    message: ReceivedMessage<unknown>,
    physical: string,
    extra: Record<string, string> = {},
  ): Promise<void> {
    const { id, item, topic } = message;
    const partition = parsePartition(physical)?.index ?? -1;
    const added = Object.entries({
      ...extra,
      REAL_TOPIC: topic,
      REAL_SUBSCRIPTION: this.#subscription,
      ORIGIN_MESSAGE_ID: [id.ledger, id.entry, partition, id.batchIndex ?? []].flat().join(':'),
    });
    const kept = item.properties.filter(({ key }) => !added.some(([name]) => name === key.toString()));
    const producer = await this.#producerFor(topic);
    // Under its own data key a letter can be read by those who could read the message, and by nobody else.
    await producer.sendWith(ReceivedMessage.dataKeyOf(message), {
      key: message.binaryKey ?? message.key,
      value: item.value,
      orderingKey: item.orderingKey,
      eventTime: item.eventTime,
      properties: [...kept.map(({ key, value }) => [key, value] as const), ...added],
    });
  }

  isTarget(topic: string): boolean {
    const { topic: target, maxRedeliveries } = this.#policy;
    if (target !== undefined) return topic === formatTopicName(parseTopicName(target));
    const source = topic.slice(0, -SUFFIX.length);
    return topic.endsWith(SUFFIX) && (maxRedeliveries !== undefined || this.#producers.has(source));
  }

  async close(): Promise<void> {
    const closing = [...this.#producers.values()].map(async (producer) => (await producer).close());
    await Promise.all(closing.map((closed) => closed.catch(log.drop('Could not close a dead-letter producer'))));
  }

  #producerFor(source: string): Promise<DeadLetterProducer> {
    const key = this.#policy.topic ?? source;
    let producer = this.#producers.get(key);
    if (!producer) {
      this.#producers.set(key, (producer = this.#create(source)));
      // A dead-letter topic that was deleted is created again by the next letter.
      const forget = (): void => void this.#producers.delete(key);
      // The letter that needed the producer gets the failure.
      producer.then(({ ended }) => ended).then(forget, forget);
    }
    return producer;
  }

  async #create(source: string): Promise<DeadLetterProducer> {
    const { session } = this.#context;
    const { namespace, local } = parseTopicName(source);
    const domain = (await session.connect()).supportsScalableTopics ? 'topic' : 'persistent';
    const { topic = formatTopicName({ domain, namespace, local: local + SUFFIX }), initialSubscription } = this.#policy;
    const producer = await TopicProducer.create<Uint8Array | string>(this.#context, {
      topic,
      createIfMissing: true,
      chunking: true,
      initialSubscription,
      forwardsEncrypted: this.#decrypts,
    });
    if (initialSubscription === undefined || isClassic(producer.topic)) return producer;
    try {
      await session.admin.createSubscription(producer.topic, initialSubscription, 'QUEUE');
    } catch (error) {
      if (hasCode(error, 'ALREADY_EXISTS')) return producer;
      await producer.close();
      throw error;
    }
    return producer;
  }
}
