import { BlockBuilder } from '../brokers/pulsar/block-format.ts';
import { EntryChunkJoiner } from '../brokers/pulsar/chunks.ts';
import { parseMessageId } from '../brokers/pulsar/offsets.ts';
import { pulsarCheckpoints } from '../brokers/pulsar/positions/checkpoints.ts';
import { unpack } from '../brokers/pulsar/unpack.ts';
import { compress } from '../codecs/compression.ts';
import { crc32c } from '../codecs/crc32c.ts';
import { toLayout } from '../pulsar-client/core/layout.ts';
import { Checkpoint, MessageId } from '../pulsar-client/index.ts';
import { int32Bytes, sizedBytes } from '../pulsar-client/position.ts';
import type { Push } from '../pulsar-client/wire/commands.ts';
import { peekEntry } from '../pulsar-client/wire/entry.ts';
import { FrameDecoder, readDelivery } from '../pulsar-client/wire/frames.ts';
import { decodeCommand, encodeCommand, protocolType } from '../pulsar-client/wire/protocol.ts';
import { CODECS } from '../pulsar-client/wire/tags.ts';
import { fuzz, inPieces } from './fuzzer.ts';
import { readEverything } from './records.ts';

function sized(typeName: string, fields: object): Buffer {
  const type = protocolType(typeName);
  return sizedBytes(type.encode(type.fromObject(fields)).finish());
}

/** Without a checksum, which would turn all damage away at the door. */
function entryOf(metadata: object, payload: Buffer): Buffer {
  const common = { producerName: 'p', sequenceId: 7, publishTime: 1_700_000_000_000 };
  return Buffer.concat([sized('MessageMetadata', { ...common, ...metadata }), payload]);
}

function withChecksums(entry: Buffer): Buffer {
  const broker = [Buffer.of(0x0e, 0x02), sized('BrokerEntryMetadata', { index: 9 })];
  return Buffer.concat([...broker, Buffer.of(0x0e, 0x01), int32Bytes(crc32c(entry) | 0), entry]);
}

const value = Buffer.from('{"status":"paid","status":"paid","status":"paid"}');
const properties = [{ key: 'h', value: '1' }];
const items = Buffer.concat(
  [{ partitionKey: 'k', properties }, { partitionKey: 'AP8=', partitionKeyB64Encoded: true }, { eventTime: 5 }].flatMap(
    (item) => [sized('SingleMessageMetadata', { ...item, payloadSize: value.length }), value],
  ),
);
const batches = CODECS.map((codec, compression) =>
  entryOf({ numMessagesInBatch: 3, compression, uncompressedSize: items.length }, compress(codec, items)),
);
const rare = { deliverAtTime: 9, txnidMostBits: 1, txnidLeastBits: 2, schemaVersion: Buffer.alloc(8) };
const entries = [
  ...batches,
  withChecksums(batches[0]!),
  entryOf({ partitionKey: 'k', properties, ...rare }, value),
  entryOf({ numMessagesInBatch: 5, compactedBatchIndexes: [0, 2, 4] }, items),
  entryOf({ numMessagesInBatch: 2, encryptionKeys: [{ key: 'k', value }] }, value),
];

/** As the reader does, from the wire to the records. */
function readEntries(received: Buffer[]): void {
  const [joiner, builder] = [new EntryChunkJoiner(), new BlockBuilder()];
  for (const [entry, bytes] of received.entries()) {
    const raw = { ledger: 1, entry, bytes, ackSet: undefined };
    const summary = peekEntry(bytes);
    const whole = summary.chunk ? joiner.add(raw, summary.chunk, summary.payloadStart) : raw;
    if (whole) builder.add(whole, summary);
  }
  readEverything(unpack(builder.finish('1:0:0', '2:0:0')));
}

fuzz('Pulsar frames', () => {
  const delivery = { consumerId: 1, messageId: { ledgerId: 3, entryId: 4 }, redeliveryCount: 1, ackSet: [5] };
  const segment = { segmentId: 0, hashStart: 0, hashEnd: 0xffff, state: 'ACTIVE', createdAtEpoch: 0, createdAtMs: 1 };
  const frames = [
    Buffer.concat([encodeCommand('message', delivery, entries[5]!.length), entries[5]!]),
    encodeCommand('connected', { serverVersion: '5', featureFlags: { supportsScalableTopics: true } }),
    encodeCommand('getTopicsOfNamespaceResponse', { requestId: 1, topics: ['a', 'b'] }),
    encodeCommand('scalableTopicUpdate', { sessionId: 1, dag: { epoch: 1, segments: [segment] } }),
    encodeCommand('error', { requestId: 1, error: 'TopicNotFound', message: 'no' }),
  ];
  return {
    valid: [...frames, Buffer.concat(frames)],
    parse(bytes, random) {
      const decoder = new FrameDecoder(64 * 2 ** 20, (buffer, start, commandEnd, end) => {
        const delivered = end > commandEnd && readDelivery(buffer, start, commandEnd, end);
        if (delivered) return void peekEntry(delivered.bytes);
        const { dag } = (decodeCommand(buffer, start, commandEnd)?.body ?? {}) as Partial<
          Push['scalableTopicUpdate'] & object
        >;
        if (dag) toLayout('topic://a/b/c', dag);
      });
      for (const piece of inPieces(bytes, random)) {
        for (let at = 0, count; at < piece.length; at += count)
          decoder.commit((count = piece.copy(decoder.space(), 0, at)));
      }
    },
  };
});

fuzz('Pulsar entries and batches', () => ({ valid: entries, parse: (bytes) => readEntries([bytes]) }));

fuzz('Pulsar chunks', () => {
  const SEPARATOR = '<next>';
  const whole = compress('lz4-block', items);
  const sizes = { compression: 'LZ4', uncompressedSize: items.length, totalChunkMsgSize: whole.length };
  const chunk = (uuid: string, chunkId: number): Buffer =>
    entryOf(
      { uuid, chunkId, numChunksFromMsg: 3, ...sizes },
      whole.subarray(chunkId * 20, chunkId === 2 ? undefined : chunkId * 20 + 20),
    );
  const interleaved = [0, 1, 2].flatMap((id) => [chunk('a', id), chunk('b', id)]);
  return {
    valid: [Buffer.from(interleaved.map((bytes) => bytes.toString('latin1')).join(SEPARATOR), 'latin1')],
    parse: (bytes) =>
      readEntries(
        bytes
          .toString('latin1')
          .split(SEPARATOR)
          .map((text) => Buffer.from(text, 'latin1')),
      ),
  };
});

const positions = new Map([
  [0, { ledger: 11, entry: 6 }],
  [3, { ledger: 12, entry: 900, batchIndex: 2, batchSize: 10 }],
]);
const checkpoints = [new Checkpoint(positions), Checkpoint.earliest, Checkpoint.latest].map((each) => each.toBytes());
const messageIds = [undefined, { topic: 'topic://a/b/c', positions: new Map([['topic://a/b/c', positions]]) }].map(
  (context) => new MessageId(1, { ledger: 11, entry: 6 }, 2, 10, context).toBytes(),
);

fuzz('Checkpoints', () => ({ valid: checkpoints, parse: (bytes) => Checkpoint.fromBytes(bytes).toBytes() }));

fuzz('Message ids', () => ({ valid: messageIds, parse: (bytes) => MessageId.fromBytes(bytes).toBytes() }));

fuzz('Pasted checkpoints and ids', () => ({
  valid: [...checkpoints, ...messageIds],
  parse(bytes) {
    const parsed = pulsarCheckpoints.parse(bytes);
    const offsets = 'message' in parsed ? [parsed.message.offset] : Object.values(parsed.last);
    const odd = offsets.find((offset) => !/^\d+:\d+:\d+$/.test(offset));
    if (odd) throw new Error(`the offset ${odd}`);
  },
}));

fuzz('Printed message ids', () => ({
  valid: ['11:6:-1:2', '(11,6,0,2)', '1:2:0;1:4:0', 'MessageIdV5{segment=1, id=11:6:-1}'].map((id) => Buffer.from(id)),
  parse: (bytes) => parseMessageId(bytes.toString(), true),
}));
