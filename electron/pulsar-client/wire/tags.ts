// Protobuf tags of the messages that are read and written by hand. pulsar.proto is the reference.

const varint = (field: number): number => field << 3;
const delimited = (field: number): number => (field << 3) | 2;

export const CHECKSUM_MAGIC = 0x0e01;
export const BROKER_METADATA_MAGIC = 0x0e02;

/** In the order of `CompressionType`. */
export const CODECS = ['none', 'lz4-block', 'zlib', 'zstd', 'snappy'] as const;

export const PAIR = { key: delimited(1), value: delimited(2) } as const;

export const METADATA = {
  producerName: delimited(1),
  sequenceId: varint(2),
  publishTime: varint(3),
  property: delimited(4),
  replicatedFrom: delimited(5),
  key: delimited(6),
  replicateTo: delimited(7),
  compression: varint(8),
  uncompressedSize: varint(9),
  messageCount: varint(11),
  eventTime: varint(12),
  encryptionKey: delimited(13),
  encryptionParam: delimited(15),
  schemaVersion: delimited(16),
  keyIsBase64: varint(17),
  orderingKey: delimited(18),
  deliverAt: varint(19),
  markerType: varint(20),
  transactionLeast: varint(22),
  transactionMost: varint(23),
  highestSequenceId: varint(24),
  nullValue: varint(25),
  chunkUuid: delimited(26),
  chunkCount: varint(27),
  chunkTotalSize: varint(28),
  chunkId: varint(29),
  nullKey: varint(30),
  compactedIndex: varint(31),
  compactedIndexesPacked: delimited(31),
  entryHashMin: varint(33),
  entryHashMax: varint(34),
} as const;

/** `EncryptionKeys`. */
export const WRAPPED_KEY = { name: delimited(1), value: delimited(2), metadata: delimited(3) } as const;

/** `SingleMessageMetadata`. */
export const ITEM = {
  property: delimited(1),
  key: delimited(2),
  payloadSize: varint(3),
  compactedOut: varint(4),
  eventTime: varint(5),
  keyIsBase64: varint(6),
  orderingKey: delimited(7),
  sequenceId: varint(8),
  nullValue: varint(9),
  nullKey: varint(10),
} as const;

export const MESSAGE_ID = {
  ledger: varint(1),
  entry: varint(2),
  partition: varint(3),
  batchIndex: varint(4),
  batchSize: varint(6),
  firstChunk: delimited(7),
} as const;

/** `CommandMessage`, and its field in `BaseCommand`. */
export const DELIVERY = {
  command: delimited(9),
  consumerId: varint(1),
  messageId: delimited(2),
  redeliveryCount: varint(3),
  ackSet: varint(4),
  ackSetPacked: delimited(4),
} as const;
