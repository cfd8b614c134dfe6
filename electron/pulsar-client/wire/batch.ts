import type { Codec } from '../../codecs/compression.ts';
import { corrupt, type Int64, ProtoReader } from './proto-reader.ts';
import { ITEM, PAIR } from './tags.ts';

export interface Property {
  key: Buffer;
  value: Buffer;
}

/** One message of an entry. */
export interface EntryItem {
  /** Absent when the entry is not a batch. */
  batchIndex: number | undefined;
  key: Buffer | null;
  /** The producer gave bytes and not text. `key` is already decoded from base64. */
  keyIsBinary: boolean;
  orderingKey: Buffer | undefined;
  /** In the producer's order, repeats included. */
  properties: readonly Property[];
  eventTime: Int64 | undefined;
  sequenceId: Int64;
  value: Buffer | null;
}

/** In a batch, the key, properties, event time and ordering key that count are those of each item. */
export interface EntryMetadata extends Omit<EntryItem, 'batchIndex' | 'value'> {
  producerName: string;
  publishTime: number;
  messageCount: number;
  isBatch: boolean;
  nullValue: boolean;
  compression: Codec;
  uncompressedSize: number;
  schemaVersion: Buffer | undefined;
  deliverAt: Int64 | undefined;
  replicatedFrom: string | undefined;
  transaction: { most: Int64; least: Int64 } | undefined;
  /** Not empty when the payload is encrypted. */
  encryptionKeys: string[];
  /** Present on the broker's own markers, which are not messages. */
  markerType: number | undefined;
  /** The items of a batch that survived compaction. */
  compactedBatchIndexes: number[] | undefined;
}

const EMPTY = Buffer.alloc(0);
const NO_PROPERTIES: readonly Property[] = Object.freeze([]);

export function readProperty(reader: ProtoReader): Property {
  const property: Property = { key: EMPTY, value: EMPTY };
  while (reader.at < reader.end) {
    const tag = reader.int32();
    if (tag === PAIR.key) property.key = reader.bytes();
    else if (tag === PAIR.value) property.value = reader.bytes();
    else reader.skip(tag);
  }
  return property;
}

/** An ack set has one bit for each item of a batch, which is cleared once that item is acknowledged. */
export function isAcknowledged(ackSet: readonly bigint[] | undefined, batchIndex: number): boolean {
  return ackSet !== undefined && (((ackSet[batchIndex >>> 6] ?? 0n) >> BigInt(batchIndex & 63)) & 1n) === 0n;
}

/** The messages of an entry, batch or not, less those that compaction removed. The payload is uncompressed. */
export function splitBatch(metadata: EntryMetadata, payload: Buffer): EntryItem[] {
  if (!metadata.isBatch) {
    const { key, keyIsBinary, orderingKey, properties, eventTime, sequenceId } = metadata;
    const value = metadata.nullValue ? null : payload;
    return [{ batchIndex: undefined, key, keyIsBinary, orderingKey, properties, eventTime, sequenceId, value }];
  }
  const { messageCount, compactedBatchIndexes: survivors } = metadata;
  const reader = new ProtoReader(payload, 0, 0);
  const items: EntryItem[] = [];
  let stored = 0;
  for (; stored < messageCount && reader.at < payload.length; stored++) {
    const item = readItem(reader, stored, metadata.sequenceId);
    if (item) items.push(item);
  }
  if (stored === messageCount) return survivors ? items.filter((item) => survivors.includes(item.batchIndex!)) : items;
  if (stored !== survivors?.length) throw corrupt(`a batch of ${messageCount} messages ends after ${stored}`);
  // This compactor left no placeholders, so only the list knows the original places.
  for (const item of items) item.batchIndex = survivors[item.batchIndex!];
  return items;
}

function readItem(reader: ProtoReader, batchIndex: number, firstSequenceId: Int64): EntryItem | undefined {
  const payload = reader.buffer;
  if (reader.at + 4 > payload.length) throw corrupt('a batch ends inside a size');
  const end = reader.at + 4 + payload.readUInt32BE(reader.at);
  if (end > payload.length) throw corrupt("a batch ends inside a message's metadata");
  reader.at += 4;
  reader.end = end;

  let key: Buffer | null = null;
  let orderingKey: Buffer | undefined;
  let properties: Property[] | undefined;
  let eventTime: Int64 | undefined;
  let sequenceId = firstSequenceId;
  let size = -1;
  let isBase64 = false;
  let nullKey = false;
  let nullValue = false;
  let compactedOut = false;
  while (reader.at < end) {
    const tag = reader.int32();
    if (tag === ITEM.payloadSize) size = reader.int32();
    else if (tag === ITEM.key) key = reader.bytes();
    else if (tag === ITEM.sequenceId) sequenceId = reader.int64();
    else if (tag === ITEM.keyIsBase64) isBase64 = reader.bool();
    else if (tag === ITEM.property) (properties ??= []).push(readProperty(reader.nested()));
    else if (tag === ITEM.eventTime) eventTime = reader.int64();
    else if (tag === ITEM.orderingKey) orderingKey = reader.bytes();
    else if (tag === ITEM.nullValue) nullValue = reader.bool();
    else if (tag === ITEM.nullKey) nullKey = reader.bool();
    else if (tag === ITEM.compactedOut) compactedOut = reader.bool();
    else reader.skip(tag);
  }
  if (size < 0 || end + size > payload.length) throw corrupt("a batch ends inside a message's value");
  reader.at = end + size;
  if (compactedOut) return undefined;

  if (nullKey) key = null;
  if (key && isBase64) key = Buffer.from(key.toString('latin1'), 'base64');
  return {
    batchIndex,
    key,
    keyIsBinary: isBase64 && key !== null,
    orderingKey,
    properties: properties ?? NO_PROPERTIES,
    eventTime,
    sequenceId,
    value: nullValue ? null : payload.subarray(end, end + size),
  };
}

/**
 * Whether a batch is whole, has lost nothing to compaction, and holds no key in base64: that is, whether its
 * messages can be searched in its bytes without splitting it. `visit` is told where each value lies.
 */
export function hasPlainItems(
  { messageCount, compactedBatchIndexes }: EntryMetadata,
  payload: Buffer,
  visit: (start: number, end: number) => void,
): boolean {
  const reader = new ProtoReader(payload, 0, 0);
  try {
    for (let index = 0; index < messageCount; index++) {
      reader.end = reader.at + 4 + payload.readUInt32BE(reader.at);
      reader.at += 4;
      if (reader.end > payload.length) return false;
      let size = -1;
      while (reader.at < reader.end) {
        const tag = reader.int32();
        if (tag === ITEM.payloadSize) size = reader.int32();
        else if (tag !== ITEM.keyIsBase64 && tag !== ITEM.compactedOut) reader.skip(tag);
        else if (reader.bool()) return false;
      }
      if (size < 0) return false;
      reader.at = reader.end + size;
      visit(reader.end, reader.at);
    }
  } catch {
    // Unpacking the batch then meets the same damage, and reports it.
    return false;
  }
  return reader.at <= payload.length && !compactedBatchIndexes;
}
