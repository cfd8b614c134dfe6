// A record batch (format 2): a header of 61 bytes, then its records, compressed together.

import { WeirError } from '../../../../shared/model/errors.ts';
import { crc32c } from '../../../codecs/crc32c.ts';
import { WireReader, WireWriter } from './bytes.ts';
import { readLong } from './types.ts';

const LENGTH_END = 12;
const MAGIC_AT = 16;
const CHECKSUM_AT = 17;
const CHECKED_FROM = 21;
const HEADER_BYTES = 61;
const CODEC_BITS = 0x07;
const APPEND_TIME = 0x08;
const TRANSACTIONAL = 0x10;
const CONTROL = 0x20;

/** Four bytes that the checksum leaves out and that no worker needs. */
export const LEADER_EPOCH_AT = 12;

export interface BatchHeader {
  /** The whole batch. */
  bytes: Buffer;
  baseOffset: number;
  /** Compaction removes records but keeps the range, so this may be past the last record. */
  nextOffset: number;
  count: number;
  codec: number;
  baseTime: number;
  /** The broker's time for the whole batch, where the topic asks for that. Records still carry the producer's. */
  appendTime: number | undefined;
  transactional: boolean;
  control: boolean;
  producerId: number;
  epoch: number;
  leaderEpoch: number;
}

export interface WireRecord {
  timeDelta: number;
  offsetDelta: number;
  key: Buffer | null;
  value: Buffer | null;
  headers: [name: string, value: Buffer | null][];
}

/** A fetch may end in part of a batch, which is left out. */
export function* batchesIn(records: Buffer): Generator<BatchHeader> {
  for (let at = 0; at + MAGIC_AT < records.length;) {
    const [baseOffset, end] = [readLong(records, at), at + LENGTH_END + records.readInt32BE(at + 8)];
    if (end > records.length) return;
    const format = records[at + MAGIC_AT]!;
    if (format < 2) {
      throw new WeirError(
        'UNSUPPORTED',
        `Offset ${baseOffset} is in message format ${format}, from before Kafka 0.11.`,
      );
    }
    if (end - at < HEADER_BYTES)
      throw new WeirError('CORRUPT_DATA', `The batch at offset ${baseOffset} has no header.`);
    const attributes = records.readInt16BE(at + CHECKED_FROM);
    yield {
      bytes: records.subarray(at, end),
      baseOffset,
      nextOffset: baseOffset + records.readInt32BE(at + 23) + 1,
      count: records.readInt32BE(at + 57),
      codec: attributes & CODEC_BITS,
      baseTime: readLong(records, at + 27),
      appendTime: attributes & APPEND_TIME ? readLong(records, at + 35) : undefined,
      transactional: (attributes & TRANSACTIONAL) !== 0,
      control: (attributes & CONTROL) !== 0,
      producerId: readLong(records, at + 43),
      epoch: records.readInt16BE(at + 51),
      leaderEpoch: records.readInt32BE(at + LEADER_EPOCH_AT),
    };
    at = end;
  }
}

/** The size of the whole batches that fit in `limit`, and of the first in any case. */
export function wholeBatchBytes(records: Buffer, limit: number): number {
  let size = 0;
  while (size + LENGTH_END <= records.length) {
    const end = size + LENGTH_END + Math.max(0, records.readInt32BE(size + 8));
    if (end > records.length || (size > 0 && end > limit)) break;
    size = end;
  }
  return size;
}

export function payloadOf({ bytes }: BatchHeader): Buffer {
  return bytes.subarray(HEADER_BYTES);
}

export function isIntact({ bytes }: BatchHeader): boolean {
  return crc32c(bytes.subarray(CHECKED_FROM)) === bytes.readUInt32BE(CHECKSUM_AT);
}

function readField(input: WireReader): Buffer | null {
  const size = input.zigzag();
  return size < 0 ? null : input.take(size);
}

export function readRecord(input: WireReader): WireRecord {
  const end = input.zigzag() + input.at;
  // The first byte holds attributes, of which none is defined.
  input.skip(1);
  const timeDelta = input.zigzag();
  const offsetDelta = input.zigzag();
  const key = readField(input);
  const value = readField(input);
  const headers: WireRecord['headers'] = [];
  for (let count = input.zigzag(); count > 0; count--) headers.push([String(readField(input) ?? ''), readField(input)]);
  // This fails if the fields ran past the record's end.
  input.skip(end - input.at);
  return { timeDelta, offsetDelta, key, value, headers };
}

/** How a control batch ends its producer's transaction. Compaction can leave one empty. */
export function markerOf(batch: BatchHeader): 'commit' | 'abort' | undefined {
  if (!batch.control || batch.count === 0) return undefined;
  if (!isIntact(batch)) {
    throw new WeirError(
      'CORRUPT_DATA',
      `The checksum of the transaction marker at offset ${batch.baseOffset} is wrong.`,
    );
  }
  const { key } = readRecord(new WireReader(payloadOf(batch)));
  return key && key.length >= 4 ? (['abort', 'commit'] as const)[key.readInt16BE(2)] : undefined;
}

export interface NewRecord extends Pick<WireRecord, 'key' | 'value' | 'headers'> {
  time: number;
}

export interface Authorship {
  producerId: number;
  epoch: number;
  sequence: number;
  transactional: boolean;
}

function writeField(output: WireWriter, bytes: Buffer | null): void {
  output.zigzag(bytes?.length ?? -1);
  if (bytes) output.bytes(bytes);
}

export function encodeBatch(records: NewRecord[], { producerId, epoch, sequence, transactional }: Authorship): Buffer {
  const baseTime = records[0]?.time ?? 0;
  const latest = records.reduce((time, record) => Math.max(time, record.time), baseTime);
  const output = new WireWriter().long(0).int(0, 4).int(-1, 4).int(2, 1).int(0, 4);
  output.int(transactional ? TRANSACTIONAL : 0, 2).int(records.length - 1, 4);
  output.long(baseTime).long(latest).long(producerId).int(epoch, 2).int(sequence, 4).int(records.length, 4);
  for (const [index, { time, key, value, headers }] of records.entries()) {
    const record = new WireWriter().int(0, 1).zigzag(time - baseTime);
    writeField(record.zigzag(index), key);
    writeField(record, value);
    record.zigzag(headers.length);
    for (const [name, bytes] of headers) {
      writeField(record, Buffer.from(name));
      writeField(record, bytes);
    }
    writeField(output, record.finish());
  }
  const batch = output.finish();
  batch.writeInt32BE(batch.length - LENGTH_END, 8);
  batch.writeUInt32BE(crc32c(batch.subarray(CHECKED_FROM)), CHECKSUM_AT);
  return batch;
}

function zigzagSize(value: number): number {
  return Math.ceil((32 - Math.clz32(2 * value + 1)) / 7);
}

function fieldSize(length = 0): number {
  return zigzagSize(length) + length;
}

/** The size of a batch of just this record, which is what the broker holds against its limit. */
export function sizeAlone({ key, value, headers }: Omit<NewRecord, 'time'>): number {
  // The attributes, the time and the offset take a byte each.
  let size = 3 + fieldSize(key?.length) + fieldSize(value?.length) + zigzagSize(headers.length);
  for (const [name, bytes] of headers) size += fieldSize(Buffer.byteLength(name)) + fieldSize(bytes?.length);
  return HEADER_BYTES + fieldSize(size);
}
