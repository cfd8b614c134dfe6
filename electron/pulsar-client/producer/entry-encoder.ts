import { randomUUID } from 'node:crypto';
import { WeirError } from '../../../shared/model/errors.ts';
import { type Codec, compress } from '../../codecs/compression.ts';
import { crc32c } from '../../codecs/crc32c.ts';
import { type DataKey, ENCRYPTION_OVERHEAD, encryptPayload } from '../encryption/ciphers.ts';
import { encodeBytes } from '../schema/simple.ts';
import { writeWrappedKey } from '../wire/encryption-fields.ts';
import { ProtoWriter, varintSize } from '../wire/proto-writer.ts';
import { CHECKSUM_MAGIC, CODECS, ITEM, METADATA, PAIR } from '../wire/tags.ts';
import type { PendingMessage } from './pending.ts';

export interface EntrySettings {
  producerName: string;
  schemaVersion: Buffer | undefined;
  codec: Codec;
  /** Scalable segments dispatch by bucket, for which each entry states its range of hashes. */
  bucketed: boolean;
  maxMessageSize: number;
  /** Absent when chunking is off. */
  chunkSize: number | undefined;
}

export interface EncodedEntry {
  /** More than one for a chunked message. */
  parts: Buffer[];
  sequenceId: number;
  highestSequenceId: number;
}

/** The checksum's magic and value, and the metadata's size. */
const ENTRY_HEAD = 10;
const CHUNK_FIELDS_SIZE = 64;
const items = new ProtoWriter();
const metadata = new ProtoWriter();

function writeContent(writer: ProtoWriter, tags: typeof ITEM | typeof METADATA, message: PendingMessage): void {
  if (message.properties) {
    for (const [name, value] of message.properties) {
      const [nameSize, valueSize] = [Buffer.byteLength(name), Buffer.byteLength(value)];
      writer.number(tags.property, 2 + varintSize(nameSize) + nameSize + varintSize(valueSize) + valueSize);
      writer.bytes(PAIR.key, name);
      writer.bytes(PAIR.value, value);
    }
  }
  if (message.key !== undefined) writer.bytes(tags.key, message.key);
  if (message.keyIsBinary) writer.number(tags.keyIsBase64, 1);
  if (message.orderingKey !== undefined) writer.bytes(tags.orderingKey, message.orderingKey);
  if (message.eventTime !== undefined) writer.number(tags.eventTime, message.eventTime);
  if (message.value === null) writer.number(tags.nullValue, 1);
}

function writeItem(message: PendingMessage, sequenceId: number): void {
  const sizeAt = items.skip(4);
  writeContent(items, ITEM, message);
  items.number(ITEM.payloadSize, message.valueSize);
  items.number(ITEM.sequenceId, sequenceId);
  items.buffer.writeUInt32BE(items.at - sizeAt - 4, sizeAt);
  if (message.value) items.raw(message.value, message.valueSize);
}

function writeEnvelope(messages: PendingMessage[], sequenceId: number, size: number, settings: EntrySettings): void {
  const { transaction, deliverAt, replicateTo = [] } = messages[0]!;
  metadata.reset().bytes(METADATA.producerName, settings.producerName);
  metadata.number(METADATA.sequenceId, sequenceId);
  metadata.number(METADATA.publishTime, Date.now());
  if (settings.codec !== 'none') metadata.number(METADATA.compression, CODECS.indexOf(settings.codec));
  metadata.number(METADATA.uncompressedSize, size);
  if (settings.schemaVersion) metadata.bytes(METADATA.schemaVersion, settings.schemaVersion);
  if (deliverAt !== undefined) metadata.number(METADATA.deliverAt, deliverAt);
  for (const cluster of replicateTo) metadata.bytes(METADATA.replicateTo, cluster);
  if (transaction) {
    metadata.number(METADATA.transactionLeast, transaction.bits.txnidLeastBits);
    metadata.number(METADATA.transactionMost, transaction.bits.txnidMostBits);
  }
  if (!settings.bucketed) return;
  let [least, most] = [0xffff, 0];
  for (const { bucketHash } of messages) {
    least = Math.min(least, bucketHash);
    most = Math.max(most, bucketHash);
  }
  metadata.number(METADATA.entryHashMin, least);
  metadata.number(METADATA.entryHashMax, most);
}

function assemble(payload: Buffer): Buffer {
  const entry = Buffer.allocUnsafe(ENTRY_HEAD + metadata.at + payload.length);
  entry.writeUInt16BE(CHECKSUM_MAGIC, 0);
  entry.writeUInt32BE(metadata.at, 6);
  entry.set(metadata.view(), ENTRY_HEAD);
  entry.set(payload, ENTRY_HEAD + metadata.at);
  entry.writeUInt32BE(crc32c(entry.subarray(6)), 2);
  return entry;
}

/** Each chunk is encrypted by itself. */
function assembleWith(dataKey: DataKey | undefined, payload: Buffer): Buffer {
  if (!dataKey) return assemble(payload);
  const { iv, encrypted } = encryptPayload(dataKey.secret, payload);
  metadata.bytes(METADATA.encryptionParam, iv);
  return assemble(encrypted);
}

function assembleChunks(payload: Buffer, chunkSize: number, dataKey: DataKey | undefined): Buffer[] {
  const count = Math.ceil(payload.length / chunkSize);
  metadata.bytes(METADATA.chunkUuid, randomUUID());
  metadata.number(METADATA.chunkCount, count);
  metadata.number(METADATA.chunkTotalSize, payload.length);
  const shared = metadata.at;
  return Array.from({ length: count }, (_, id) => {
    metadata.at = shared;
    metadata.number(METADATA.chunkId, id);
    return assembleWith(dataKey, payload.subarray(id * chunkSize, (id + 1) * chunkSize));
  });
}

function tooLarge(size: number, limit: number): WeirError {
  return new WeirError('LIMIT_EXCEEDED', `The message takes ${size} bytes, over the broker's limit of ${limit}`, {
    hint: 'Turn on chunking or compression.',
  });
}

function encodeSingle(message: PendingMessage, sequenceId: number, settings: EntrySettings): Buffer[] {
  const { buffer, byteOffset, length } = encodeBytes(message.value ?? '');
  const payload = compress(settings.codec, Buffer.from(buffer, byteOffset, length));
  writeEnvelope([message], sequenceId, length, settings);
  writeContent(metadata, METADATA, message);
  const { maxMessageSize, chunkSize } = settings;
  const { dataKey } = message;
  if (dataKey) for (const wrapped of dataKey.wrapped) writeWrappedKey(metadata, wrapped);
  const overhead = metadata.at + (dataKey ? ENCRYPTION_OVERHEAD : 0);
  const room = maxMessageSize - overhead;
  if (payload.length <= Math.min(room, chunkSize ?? room)) return [assembleWith(dataKey, payload)];
  if (chunkSize === undefined || room <= CHUNK_FIELDS_SIZE) throw tooLarge(overhead + payload.length, maxMessageSize);
  return assembleChunks(payload, Math.min(chunkSize, room - CHUNK_FIELDS_SIZE), dataKey);
}

/** `number` gives each message its sequence id. A lone message is not wrapped as a batch. */
export function encodeEntry(
  messages: PendingMessage[],
  number: (message: PendingMessage) => number,
  settings: EntrySettings,
): EncodedEntry {
  const first = messages[0]!;
  const sequenceId = number(first);
  if (messages.length === 1) {
    return { parts: encodeSingle(first, sequenceId, settings), sequenceId, highestSequenceId: sequenceId };
  }
  let highestSequenceId = sequenceId;
  items.reset();
  for (const message of messages)
    writeItem(message, message === first ? sequenceId : (highestSequenceId = number(message)));
  const payload = compress(settings.codec, items.view());
  writeEnvelope(messages, sequenceId, items.at, settings);
  metadata.number(METADATA.messageCount, messages.length);
  metadata.number(METADATA.highestSequenceId, highestSequenceId);
  // Key_Shared subscriptions place a batch by its first key, as they do with Java's.
  if (first.key !== undefined) metadata.bytes(METADATA.key, first.key);
  if (first.keyIsBinary) metadata.number(METADATA.keyIsBase64, 1);
  if (first.orderingKey !== undefined) metadata.bytes(METADATA.orderingKey, first.orderingKey);
  if (metadata.at + payload.length > settings.maxMessageSize)
    throw tooLarge(metadata.at + payload.length, settings.maxMessageSize);
  return { parts: [assemble(payload)], sequenceId, highestSequenceId };
}
