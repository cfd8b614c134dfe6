import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { hasCode } from '../../../shared/model/errors.ts';
import { crc32c } from '../../codecs/crc32c.ts';
import { isAcknowledged, parseMetadata, peekEntry, splitBatch, verifyChecksum } from './entry.ts';
import { protocolType } from './protocol.ts';

const RUNS = { seed: 11, numRuns: 300 };
const BASE = { producerName: 'p', sequenceId: 0, publishTime: 5 };

function sized(typeName: string, fields: object): Buffer {
  const type = protocolType(typeName);
  const bytes = type.encode(type.fromObject(fields)).finish();
  const size = Buffer.alloc(4);
  size.writeUInt32BE(bytes.length);
  return Buffer.concat([size, bytes]);
}

function entryOf(metadata: object, payload: Uint8Array, withBrokerMetadata = false): Buffer {
  const rest = Buffer.concat([sized('MessageMetadata', { ...BASE, ...metadata }), payload]);
  const checksum = Buffer.from([0x0e, 0x01, 0, 0, 0, 0]);
  checksum.writeUInt32BE(crc32c(rest), 2);
  const broker = withBrokerMetadata ? [Buffer.from([0x0e, 0x02]), sized('BrokerEntryMetadata', { index: 9 })] : [];
  return Buffer.concat([...broker, checksum, rest]);
}

function open(entry: Buffer) {
  const { metadataStart, payloadStart } = peekEntry(entry);
  const metadata = parseMetadata(entry, metadataStart, payloadStart);
  return { metadata, items: splitBatch(metadata, entry.subarray(payloadStart)) };
}

const text = fc.string({ unit: 'grapheme' });
const bytes = fc.uint8Array().map((array) => Buffer.from(array));
const int64 = fc.oneof(fc.bigInt(-(2n ** 63n), 2n ** 63n - 1n), fc.bigInt(0n, 2n ** 54n));
const message = fc.record({
  key: fc.oneof(fc.constant(null), text, bytes),
  value: fc.option(bytes),
  properties: fc.array(fc.record({ key: fc.constantFrom('h', 'x', ''), value: text }), { maxLength: 4 }),
  eventTime: fc.option(int64, { nil: undefined }),
  orderingKey: fc.option(bytes, { nil: undefined }),
  sequenceId: int64,
});
type Sample = typeof message extends fc.Arbitrary<infer T> ? T : never;

const exact = (value: bigint | undefined) => (Number.isSafeInteger(Number(value)) ? Number(value) : value);

function fieldsOf({ key, value, eventTime, sequenceId, ...rest }: Sample) {
  return {
    ...rest,
    partitionKey: Buffer.isBuffer(key) ? key.toString('base64') : key,
    partitionKeyB64Encoded: Buffer.isBuffer(key),
    nullValue: value === null,
    eventTime: eventTime?.toString(),
    sequenceId: sequenceId.toString(),
  };
}

function itemOf(sample: Sample, batchIndex?: number) {
  return {
    ...sample,
    batchIndex,
    key: sample.key === null ? null : Buffer.from(sample.key),
    keyIsBinary: Buffer.isBuffer(sample.key),
    properties: sample.properties.map(({ key, value }) => ({ key: Buffer.from(key), value: Buffer.from(value) })),
    eventTime: exact(sample.eventTime),
    sequenceId: exact(sample.sequenceId),
  };
}

function stored(fields: object, value: Uint8Array): Buffer {
  return Buffer.concat([sized('SingleMessageMetadata', { ...fields, payloadSize: value.length }), value]);
}

function batchOf(samples: Sample[]): Buffer {
  const payload = Buffer.concat(samples.map((sample) => stored(fieldsOf(sample), sample.value ?? Buffer.alloc(0))));
  return entryOf({ numMessagesInBatch: samples.length, partitionKey: 'of the batch' }, payload);
}

test('a single message that protobufjs wrote is read field for field', async () => {
  const property = fc.property(message, fc.boolean(), (sample, withBrokerMetadata) => {
    const entry = entryOf(fieldsOf(sample), sample.value ?? Buffer.alloc(0), withBrokerMetadata);
    expect(peekEntry(entry)).toMatchObject({ messageCount: 1, isBatch: false, publishTime: 5 });
    expect(verifyChecksum(entry)).toBe(true);
    expect(open(entry).items).toEqual([itemOf(sample)]);
  });
  await fc.assert(property, RUNS);
});

test('each message of a batch has its own key and properties, even in a batch of one', async () => {
  const property = fc.property(fc.array(message, { minLength: 1, maxLength: 5 }), (samples) => {
    expect(peekEntry(batchOf(samples))).toMatchObject({ messageCount: samples.length, isBatch: true });
    expect(open(batchOf(samples)).items).toEqual(samples.map(itemOf));
  });
  await fc.assert(property, RUNS);
});

test('chunks, transactions, encryption and replication are reported', () => {
  const entry = entryOf(
    {
      uuid: 'u',
      chunkId: 1,
      numChunksFromMsg: 3,
      totalChunkMsgSize: 30,
      schemaVersion: Buffer.from([0, 2]),
      txnidMostBits: 4,
      txnidLeastBits: 8,
      deliverAtTime: 99,
      replicatedFrom: 'west',
      encryptionKeys: [{ key: 'app', value: Buffer.from('x') }],
      compression: 'ZSTD',
      uncompressedSize: 70,
      markerType: 21,
    },
    Buffer.alloc(0),
  );
  expect(peekEntry(entry).chunk).toEqual({ uuid: 'u', id: 1, count: 3, totalSize: 30 });
  expect(open(entry).metadata).toMatchObject({
    schemaVersion: Buffer.from([0, 2]),
    transaction: { most: 4, least: 8 },
    deliverAt: 99,
    replicatedFrom: 'west',
    encryptionKeys: ['app'],
    compression: 'zstd',
    uncompressedSize: 70,
    markerType: 21,
  });
});

test('the survivors of compaction keep their places, with placeholders or without', () => {
  const [a, c] = [stored({}, Buffer.from('a')), stored({}, Buffer.from('c'))];
  const gone = stored({ compactedOut: true }, Buffer.alloc(0));
  for (const [metadata, parts] of [
    [{}, [a, gone, c]],
    [{ compactedBatchIndexes: [0, 2] }, [a, gone, c]],
    [{ compactedBatchIndexes: [0, 2] }, [a, c]],
  ] as const) {
    const { items } = open(entryOf({ numMessagesInBatch: 3, ...metadata }, Buffer.concat(parts)));
    expect(items.map((item) => `${item.batchIndex}${item.value?.toString()}`)).toEqual(['0a', '2c']);
  }
});

test('a damaged entry fails its checksum, and parsing it can only throw CORRUPT_DATA', async () => {
  const samples = fc.array(message, { minLength: 1, maxLength: 3 });
  const property = fc.property(samples, fc.nat(), fc.integer({ min: 1, max: 255 }), (batch, place, flip) => {
    const entry = batchOf(batch);
    const at = 2 + (place % (entry.length - 2));
    entry[at]! ^= flip;
    expect(verifyChecksum(entry)).toBe(false);
    return [entry, entry.subarray(0, at)].every((damaged) => {
      try {
        return open(damaged).items.length <= damaged.length;
      } catch (error) {
        return hasCode(error, 'CORRUPT_DATA');
      }
    });
  });
  await fc.assert(property, RUNS);
});

test('an ack set marks the messages that are still due', () => {
  const ackSet = [-(2n ** 63n) | 2n, 1n];
  expect([0, 1, 2, 63, 64, 65, 200].filter((index) => !isAcknowledged(ackSet, index))).toEqual([1, 63, 64]);
  expect(isAcknowledged(undefined, 0)).toBe(false);
});
