// An entry is what the broker stores: optional broker metadata, a checksum, MessageMetadata and a payload.
// Worker threads import this file, so it loads neither protobufjs nor sockets. Buffers returned are views of the input.

import type { Codec } from '../../codecs/compression.ts';
import { crc32c } from '../../codecs/crc32c.ts';
import { type EntryMetadata, type Property, readProperty } from './batch.ts';
import { corrupt, ProtoReader } from './proto-reader.ts';
import { BROKER_METADATA_MAGIC, CHECKSUM_MAGIC, CODECS, METADATA, PAIR } from './tags.ts';

export { type EntryItem, type EntryMetadata, isAcknowledged, type Property, splitBatch } from './batch.ts';
export type { Int64 } from './proto-reader.ts';

export interface Chunk {
  uuid: string;
  id: number;
  count: number;
  /** Of all chunks together, still compressed. */
  totalSize: number;
}

export interface EntrySummary {
  messageCount: number;
  isBatch: boolean;
  publishTime: number;
  /** Zero where the producer did not say. */
  uncompressedSize: number;
  schemaVersion?: Buffer | undefined;
  chunk?: Chunk | undefined;
  /** `parseMetadata(bytes, metadataStart, payloadStart)` reads the rest. */
  metadataStart: number;
  payloadStart: number;
}

const MAGIC_AND_WORD = 6;

function hasMagic(bytes: Buffer, at: number, magic: number): boolean {
  return at + MAGIC_AND_WORD <= bytes.length && bytes.readUInt16BE(at) === magic;
}

function skipBrokerMetadata(bytes: Buffer): number {
  return hasMagic(bytes, 0, BROKER_METADATA_MAGIC) ? MAGIC_AND_WORD + bytes.readUInt32BE(2) : 0;
}

/** True also for an entry that carries no checksum. */
export function verifyChecksum(bytes: Buffer): boolean {
  const at = skipBrokerMetadata(bytes);
  if (!hasMagic(bytes, at, CHECKSUM_MAGIC)) return true;
  return bytes.readUInt32BE(at + 2) === crc32c(bytes.subarray(at + MAGIC_AND_WORD));
}

function readMessageCount(reader: ProtoReader): number {
  const count = reader.int32();
  if (count < 0) throw corrupt(`a batch claims ${count} messages`);
  return count;
}

/** What flow control and planning need, without touching the payload or the checksum. */
export function peekEntry(bytes: Buffer): EntrySummary {
  let sizeAt = skipBrokerMetadata(bytes);
  if (hasMagic(bytes, sizeAt, CHECKSUM_MAGIC)) sizeAt += MAGIC_AND_WORD;
  const metadataStart = sizeAt + 4;
  if (metadataStart > bytes.length) throw corrupt('an entry ends before its metadata');
  const payloadStart = metadataStart + bytes.readUInt32BE(sizeAt);
  const reader = new ProtoReader(bytes, metadataStart, payloadStart);
  let batchSize: number | undefined;
  let publishTime = 0;
  let uncompressedSize = 0;
  let schemaVersion: Buffer | undefined;
  let uuid = '';
  let id = 0;
  let count = 0;
  let totalSize = 0;
  while (reader.at < payloadStart) {
    const tag = reader.int32();
    if (tag === METADATA.publishTime) publishTime = Number(reader.int64());
    else if (tag === METADATA.uncompressedSize) uncompressedSize = reader.int32();
    else if (tag === METADATA.messageCount) batchSize = readMessageCount(reader);
    else if (tag === METADATA.schemaVersion) schemaVersion = reader.bytes();
    else if (tag === METADATA.chunkUuid) uuid = reader.string();
    else if (tag === METADATA.chunkId) id = reader.int32();
    else if (tag === METADATA.chunkCount) count = reader.int32();
    else if (tag === METADATA.chunkTotalSize) totalSize = reader.int32();
    else reader.skip(tag);
  }
  return {
    messageCount: batchSize ?? 1,
    isBatch: batchSize !== undefined,
    publishTime,
    uncompressedSize,
    schemaVersion: schemaVersion?.length ? schemaVersion : undefined,
    chunk: count > 1 ? { uuid, id, count, totalSize } : undefined,
    metadataStart,
    payloadStart,
  };
}

function readCodec(reader: ProtoReader): Codec {
  const number = reader.int32();
  const codec = CODECS[number];
  if (!codec) throw corrupt(`an entry names the unknown compression ${number}`);
  return codec;
}

function readKeyName(reader: ProtoReader): string {
  while (reader.at < reader.end) {
    const tag = reader.int32();
    if (tag === PAIR.key) return reader.string();
    reader.skip(tag);
  }
  return '';
}

export function parseMetadata(bytes: Buffer, start: number, end: number): EntryMetadata {
  const reader = new ProtoReader(bytes, start, end);
  const properties: Property[] = [];
  const metadata: EntryMetadata = {
    producerName: '',
    sequenceId: 0,
    publishTime: 0,
    messageCount: 1,
    isBatch: false,
    key: null,
    keyIsBinary: false,
    orderingKey: undefined,
    properties,
    eventTime: undefined,
    nullValue: false,
    compression: 'none',
    uncompressedSize: 0,
    schemaVersion: undefined,
    deliverAt: undefined,
    replicatedFrom: undefined,
    transaction: undefined,
    encryptionKeys: [],
    markerType: undefined,
    compactedBatchIndexes: undefined,
  };
  let nullKey = false;
  while (reader.at < end) {
    const tag = reader.int32();
    if (tag === METADATA.producerName) metadata.producerName = reader.string();
    else if (tag === METADATA.sequenceId) metadata.sequenceId = reader.int64();
    else if (tag === METADATA.publishTime) metadata.publishTime = Number(reader.int64());
    else if (tag === METADATA.property) properties.push(readProperty(reader.nested()));
    else if (tag === METADATA.key) metadata.key = reader.bytes();
    else if (tag === METADATA.compression) metadata.compression = readCodec(reader);
    else if (tag === METADATA.uncompressedSize) metadata.uncompressedSize = reader.int32();
    else if (tag === METADATA.eventTime) metadata.eventTime = reader.int64();
    else if (tag === METADATA.schemaVersion) metadata.schemaVersion = reader.bytes();
    else if (tag === METADATA.keyIsBase64) metadata.keyIsBinary = reader.bool();
    else if (tag === METADATA.orderingKey) metadata.orderingKey = reader.bytes();
    else if (tag === METADATA.nullValue) metadata.nullValue = reader.bool();
    else if (tag === METADATA.nullKey) nullKey = reader.bool();
    else if (tag === METADATA.messageCount) {
      metadata.messageCount = readMessageCount(reader);
      metadata.isBatch = true;
    } else readRareField(reader, tag, metadata);
  }
  if (nullKey) metadata.key = null;
  if (!metadata.key) metadata.keyIsBinary = false;
  else if (metadata.keyIsBinary) metadata.key = Buffer.from(metadata.key.toString('latin1'), 'base64');
  if (metadata.schemaVersion?.length === 0) metadata.schemaVersion = undefined;
  return metadata;
}

function readRareField(reader: ProtoReader, tag: number, metadata: EntryMetadata): void {
  if (tag === METADATA.deliverAt) metadata.deliverAt = reader.int64();
  else if (tag === METADATA.replicatedFrom) metadata.replicatedFrom = reader.string();
  else if (tag === METADATA.markerType) metadata.markerType = reader.int32();
  else if (tag === METADATA.encryptionKey) metadata.encryptionKeys.push(readKeyName(reader.nested()));
  else if (tag === METADATA.transactionMost) (metadata.transaction ??= { most: 0, least: 0 }).most = reader.int64();
  else if (tag === METADATA.transactionLeast) (metadata.transaction ??= { most: 0, least: 0 }).least = reader.int64();
  else if (tag === METADATA.compactedIndex) (metadata.compactedBatchIndexes ??= []).push(reader.int32());
  else if (tag === METADATA.compactedIndexesPacked) {
    const packed = reader.nested();
    while (packed.at < packed.end) (metadata.compactedBatchIndexes ??= []).push(packed.int32());
  } else reader.skip(tag);
}
