import type { WeirError } from '../../../shared/model/errors.ts';
import type { BackoffPolicy } from '../../async/backoff.ts';
import type { ConsumerEncryption } from '../encryption/options.ts';
import type { Schema } from '../schema/schema.ts';
import type { Checkpoint } from './checkpoint.ts';

export interface ConsumerOptions<T> {
  /** Without one, values are Buffers. */
  schema?: Schema<T> | undefined;
  /** Must differ among the consumers of a Stream subscription or a group. Random by default. */
  name?: string | undefined;
  /** The most messages to fetch ahead from each segment. Fewer are fetched when they are large. */
  prefetch?: number | undefined;
  /** Opens messages that their producers encrypted. */
  encryption?: ConsumerEncryption | undefined;
  /** Shown in the topic's stats. */
  properties?: Record<string, string> | undefined;
  /** Lets the broker create a missing scalable topic, if its policy allows. */
  createIfMissing?: boolean | undefined;
  /** Hears of trouble that the consumer carries on through. By default that becomes a process warning. */
  onError?: ((error: WeirError) => void) | undefined;
  /** Cancels the creation. */
  signal?: AbortSignal | undefined;
}

/** One topic, or every scalable topic of a namespace that has all of `topicProperties`, now or later. */
export type ConsumerSource =
  | { topic: string; namespace?: undefined; topicProperties?: undefined }
  | { namespace: string; topicProperties?: Record<string, string> | undefined; topic?: undefined };

export type SubscriberOptions<T> = ConsumerOptions<T> &
  ConsumerSource & {
    subscription: string;
    /** Where a new subscription starts. `earliest` by default. */
    initialPosition?: 'earliest' | 'latest' | undefined;
    subscriptionProperties?: Record<string, string> | undefined;
    /** Keeps the subscription's position in step across geo-replicated clusters. */
    replicateSubscriptionState?: boolean | undefined;
    /** How long acknowledgements are gathered before they are sent. 20 ms by default. */
    ackDelayMs?: number | undefined;
  };

export type StreamConsumerOptions<T> = SubscriberOptions<T> & {
  /** Where the broker has compacted a segment or partition, reads only each key's last message. */
  readCompacted?: boolean | undefined;
};

export interface DeadLetterPolicy {
  /** A message that has been redelivered more often than this is moved. */
  maxRedeliveries: number;
  /** `<topic>-DLQ` by default. It is created when first needed. */
  topic?: string | undefined;
  /** A subscription to create there, without which only retention keeps the letters. A scalable topic needs `adminUrl`. */
  initialSubscription?: string | undefined;
}

export type QueueConsumerOptions<T> = SubscriberOptions<T> & {
  /** The wait before a refused message comes again, doubling with each redelivery. From 1 s to 60 s by default. */
  negativeAckBackoff?: BackoffPolicy | undefined;
  /** A message that is neither acknowledged nor refused within this time comes again. */
  processingTimeoutMs?: number | undefined;
  /** A further wait after that time, which grows with each redelivery. None by default. */
  processingTimeoutBackoff?: BackoffPolicy | undefined;
  /** So many acknowledgements are sent without waiting for `ackDelayMs`. No limit by default. */
  maxAckGroupSize?: number | undefined;
  deadLetter?: DeadLetterPolicy | undefined;
  /** The broker serves consumers with lower numbers first. */
  priority?: number | undefined;
};

export interface CheckpointConsumerOptions<T> extends ConsumerOptions<T> {
  topic: string;
  /** `earliest` by default. */
  start?: Checkpoint | 'earliest' | 'latest' | undefined;
  /** Consumers of one group divide the segments among them. */
  group?: string | undefined;
}
