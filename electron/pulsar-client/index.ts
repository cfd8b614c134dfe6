// The entry of `weir/pulsar`.

export { type ErrorCode, isTransient, WeirError } from '../../shared/model/errors.ts';
export type { BackoffPolicy } from '../async/backoff.ts';
export type { TlsPolicy } from '../net/dialer.ts';
export { type ClientOptions, type ConnectionPolicy, PulsarClient, type TransactionPolicy } from './client.ts';
export { MessageId } from './message-id.ts';
export type { MemoryPolicy } from './producer/memory.ts';
export type { BatchingPolicy, OutgoingMessage, OutgoingProperties, ProducerOptions } from './producer/options.ts';
export type { Producer } from './producer/producer.ts';
export { Schema } from './schema/schema.ts';
export type { SchemaInfo } from './schema/types.ts';
export type { Transaction, TransactionState } from './transaction/transaction.ts';
