import { messageOf, WeirError } from '../../../shared/model/errors.ts';
import { murmur3 } from '../../codecs/murmur3.ts';
import { wholeNumber } from '../context.ts';
import type { DataKey } from '../encryption/ciphers.ts';
import type { MessageId } from '../message-id.ts';
import { encodeBytes } from '../schema/simple.ts';
import type { ValueCodec } from '../schema/types.ts';
import { OpenTransaction } from '../transaction/transaction.ts';
import type { Int64 } from '../wire/proto-reader.ts';
import type { OutgoingMessage, OutgoingProperties } from './options.ts';

export type Pair = readonly [string | Uint8Array, string | Uint8Array];

export interface SendReceipt {
  resolve(id: MessageId): void;
  reject(error: WeirError): void;
}

/** A message between its `send` and its receipt. */
export interface PendingMessage {
  /** Its place among the producer's sends. */
  order: number;
  /** When it was given memory, from which the send timeout counts. */
  admittedAt: number;
  size: number;
  outcome: SendReceipt;
  /** Text is left as it is until it can be written straight into its batch. */
  value: Uint8Array | string | null;
  valueSize: number;
  /** As on the wire, where a binary key is base64. */
  key: string | undefined;
  keyIsBinary: boolean;
  segmentHash: number;
  bucketHash: number;
  orderingKey: string | Uint8Array | undefined;
  properties: readonly Pair[] | undefined;
  eventTime: Int64 | undefined;
  deliverAt: Int64 | undefined;
  sequenceId: number | undefined;
  replicateTo: readonly string[] | undefined;
  transaction: OpenTransaction | undefined;
  dataKey: DataKey | undefined;
}

/** Covers a message's framing, and keeps a flood of empty messages within the memory limit. */
const OVERHEAD_BYTES = 64;
const LOCAL_ONLY = ['__local__'];
const keyScratch = Buffer.allocUnsafeSlow(256);

export function hashOf(key: string | Uint8Array): number {
  if (typeof key !== 'string') return murmur3(key);
  if (key.length > keyScratch.length) return murmur3(Buffer.from(key));
  let seen = 0;
  for (let i = 0; i < key.length; i++) seen |= keyScratch[i] = key.charCodeAt(i);
  return seen < 0x80 ? murmur3(keyScratch, key.length) : murmur3(Buffer.from(key));
}

function sizeOf(name: string, value: string | Uint8Array): number {
  if (typeof value === 'string' || value instanceof Uint8Array) return value.length;
  throw new WeirError(
    'INVALID_INPUT',
    `${name} must be a string or a Uint8Array, not ${value === null ? 'null' : typeof value}`,
  );
}

function timeOf(name: string, time: Date | Int64 | undefined): Int64 | undefined {
  const value = time instanceof Date ? time.getTime() : time;
  if (value === undefined) return undefined;
  if (typeof value === 'bigint' ? value === BigInt.asIntN(64, value) : Number.isSafeInteger(value)) return value;
  throw new WeirError('INVALID_INPUT', `${name} must be a date or a whole number of milliseconds, not ${value}`);
}

function pairsOf(properties: OutgoingProperties): readonly Pair[] {
  return Array.isArray(properties) ? [...(properties as Pair[])] : Object.entries(properties as Record<string, string>);
}

function encode<T>(schema: ValueCodec<T> | undefined, value: T | null): Uint8Array | string | null {
  try {
    if (value === undefined) throw new Error('it is undefined; send null for a message without a value');
    if (value === null) return null;
    if (schema) return schema.encode(value);
    return typeof value === 'string' ? value : encodeBytes(value);
  } catch (error) {
    if (error instanceof WeirError) throw error;
    throw new WeirError('INVALID_INPUT', `The value does not fit the schema: ${messageOf(error)}`, { cause: error });
  }
}

/** Checks and encodes a message, so that nothing about it can fail later and take its batch along. */
export function toPending<T>(
  message: OutgoingMessage<T>,
  schema: ValueCodec<T> | undefined,
  order: number,
  outcome: SendReceipt,
  dataKey?: DataKey,
): PendingMessage {
  const { orderingKey, deliverAfterMs, sequenceId, replicationClusters: clusters, transaction } = message;
  const key = message.key ?? undefined;
  const value = encode(schema, message.value);
  const properties = message.properties && pairsOf(message.properties);
  const valueSize = value === null ? 0 : Buffer.byteLength(value);
  let size = OVERHEAD_BYTES + valueSize;
  if (key !== undefined) size += sizeOf('A key', key);
  if (orderingKey !== undefined) size += sizeOf('An ordering key', orderingKey);
  if (properties)
    for (const pair of properties) size += sizeOf("A property's name", pair[0]) + sizeOf('A property', pair[1]);
  if (clusters) for (const cluster of clusters) size += sizeOf('A cluster', cluster);
  if (dataKey) for (const wrapped of dataKey.wrapped) size += wrapped.value.length;

  const keyIsBinary = typeof key === 'object';
  const wireKey = keyIsBinary ? Buffer.from(key).toString('base64') : key;
  // Java hashes a key as it is on the wire.
  const hash = wireKey === undefined ? 0 : hashOf(wireKey);
  return {
    order,
    admittedAt: 0,
    size,
    outcome,
    value,
    valueSize,
    key: wireKey,
    keyIsBinary,
    segmentHash: hash >>> 16,
    bucketHash: (orderingKey === undefined ? hash : hashOf(orderingKey)) & 0xffff,
    orderingKey,
    properties,
    eventTime: timeOf('eventTime', message.eventTime),
    deliverAt:
      deliverAfterMs === undefined
        ? timeOf('deliverAt', message.deliverAt)
        : Date.now() + wholeNumber('deliverAfterMs', deliverAfterMs, 0, 0),
    sequenceId: sequenceId === undefined ? undefined : wholeNumber('sequenceId', sequenceId, 0, 0),
    replicateTo: clusters?.length === 0 ? LOCAL_ONLY : clusters,
    transaction: transaction && OpenTransaction.of(transaction),
    dataKey,
  };
}
