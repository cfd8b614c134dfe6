import type { ProducerEncryption } from '../encryption/options.ts';
import type { Schema } from '../schema/schema.ts';
import type { Transaction } from '../transaction/transaction.ts';

export interface BatchingPolicy {
  /** 1,000 by default. */
  maxMessages?: number | undefined;
  /** Before compression. 128 KiB by default. */
  maxBytes?: number | undefined;
  /** How long a message may wait for company. By default only for those sent in the same turn of the event loop. */
  maxDelayMs?: number | undefined;
  /**
   * A batch ends where the key or the ordering key changes. Key_Shared subscriptions of a classic topic need this,
   * since they give a whole batch to the owner of its first key. Off by default.
   */
  singleKey?: boolean | undefined;
  /** Gathers a batch for each ordering key, or else key. That serves Key_Shared too, but keys can overtake each other. */
  byKey?: boolean | undefined;
}

export interface ProducerOptions<T> {
  /** `topic://` for a scalable topic, `persistent://` for a classic one or one of its partitions. */
  topic: string;
  /** Without one, values are strings or bytes. */
  schema?: Schema<T> | undefined;
  /** A lasting name lets the broker's deduplication recognise this producer after a restart. */
  name?: string | undefined;
  /** Lets the broker create the topic, if its policy allows. Otherwise a missing topic is TOPIC_NOT_FOUND. */
  createIfMissing?: boolean | undefined;
  accessMode?: 'shared' | 'exclusive' | 'wait-for-exclusive' | 'exclusive-with-fencing' | undefined;
  batching?: BatchingPolicy | false | undefined;
  compression?: 'none' | 'lz4' | 'zlib' | 'zstd' | 'snappy' | undefined;
  /** Cuts a message that is larger than `chunkSize`, or than the broker allows, into chunks. */
  chunking?: boolean | { chunkSize: number } | undefined;
  /** Encrypts each value, so that only consumers with a private key can read it. Such messages are not batched. */
  encryption?: ProducerEncryption | undefined;
  /** How long a message may wait for its receipt: 60 s by default, and without limit when 0. */
  sendTimeoutMs?: number | undefined;
  /** What a send does at the client's memory limit, in place of the client's own `whenFull`. */
  whenFull?: 'block' | 'fail' | undefined;
  /** With false, a message whose receipt is lost fails with CONNECTION_LOST, and so is never stored twice. */
  repeatLost?: boolean | undefined;
  /** The first message gets the next number. */
  initialSequenceId?: number | undefined;
  /** For partitioned classic topics. Java's V5 client uses `murmur3`, the default, and its classic one `java-string`. */
  partitionHash?: 'murmur3' | 'java-string' | undefined;
  /** Shown in the topic's stats. */
  properties?: Record<string, string> | undefined;
  /** Cancels the creation. */
  signal?: AbortSignal | undefined;
}

/** What the library's own producers may ask for besides. */
export interface InternalProducerOptions<T> extends ProducerOptions<T> {
  /** The broker creates it on each classic partition before the first send. */
  initialSubscription?: string | undefined;
  /** Its messages bring their own data keys, so a topic that requires encryption may admit it. */
  forwardsEncrypted?: boolean | undefined;
}

/** Pairs keep their order and may repeat a name. */
export type OutgoingProperties =
  | Readonly<Record<string, string>>
  | readonly (readonly [name: string | Uint8Array, value: string | Uint8Array])[];

/** Bytes are not copied, so leave them alone until the send has settled. */
export interface OutgoingMessage<T> {
  /** Null is a value of its own, apart from empty. */
  value: T | null;
  /** Bytes make a binary key. Messages without a key are spread over the segments. */
  key?: string | Uint8Array | null | undefined;
  /** Takes the key's place when a segment's messages are divided among consumers. */
  orderingKey?: string | Uint8Array | undefined;
  properties?: OutgoingProperties | undefined;
  /** A number counts milliseconds since 1970. */
  eventTime?: Date | number | bigint | undefined;
  /** Only Queue consumers wait for it. */
  deliverAt?: Date | number | undefined;
  deliverAfterMs?: number | undefined;
  /** Must rise from message to message. */
  sequenceId?: number | undefined;
  /** Replicates to these clusters only. An empty list keeps the message local. */
  replicationClusters?: readonly string[] | undefined;
  transaction?: Transaction | undefined;
}
