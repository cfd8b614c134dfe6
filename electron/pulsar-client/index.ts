// The entry of `weir/pulsar`.

export { type ErrorCode, isTransient, WeirError } from '../../shared/model/errors.ts';
export type { BackoffPolicy } from '../async/backoff.ts';
export type { TlsPolicy } from '../net/dialer.ts';
export type { OAuth2Options } from '../net/oauth2.ts';
export { type ClientOptions, PulsarClient, type TransactionPolicy } from './client.ts';
export { Checkpoint } from './consumer/checkpoint.ts';
export type { CheckpointConsumer } from './consumer/checkpoint-consumer.ts';
export type { Message } from './consumer/message.ts';
export type {
  CheckpointConsumerOptions,
  DeadLetterPolicy,
  QueueConsumerOptions,
  StreamConsumerOptions,
} from './consumer/options.ts';
export type { QueueConsumer } from './consumer/queue-consumer.ts';
export type { BatchReceiveOptions, Consumer, ReceiveOptions } from './consumer/receiver.ts';
export type { StreamConsumer } from './consumer/stream-consumer.ts';
export type { Authentication, AuthenticationContext } from './core/authentication.ts';
export type { ConsumerEncryption, ProducerEncryption } from './encryption/options.ts';
export { MessageId } from './message-id.ts';
export type { ConnectionPolicy } from './open-session.ts';
export type { MemoryPolicy } from './producer/memory.ts';
export type { BatchingPolicy, OutgoingMessage, OutgoingProperties, ProducerOptions } from './producer/options.ts';
export type { Producer } from './producer/producer.ts';
export type { KeyValuePair } from './schema/key-value.ts';
export { Schema } from './schema/schema.ts';
export type { SchemaInfo } from './schema/types.ts';
export type { Transaction, TransactionState } from './transaction/transaction.ts';
