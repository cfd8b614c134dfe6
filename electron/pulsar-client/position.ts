import { ProtoReader } from './wire/proto-reader.ts';
import { ProtoWriter } from './wire/proto-writer.ts';
import { MESSAGE_ID } from './wire/tags.ts';

/** A message's place within one segment or partition. */
export interface MessagePosition {
  readonly ledger: number;
  readonly entry: number;
  /** Absent when the entry is not a batch. */
  readonly batchIndex?: number | undefined;
  readonly batchSize?: number | undefined;
}

/** A position for each segment, by its id. */
export type SegmentPositions = ReadonlyMap<number, MessagePosition>;

/** Java's "latest" is the largest int64, of which this is the nearest number. */
const LARGEST = 2 ** 63;
export const LATEST: MessagePosition = { ledger: LARGEST, entry: LARGEST };
export const EARLIEST: MessagePosition = { ledger: -1, entry: -1 };

export function compareEntries(a: MessagePosition, b: MessagePosition): number {
  return a.ledger - b.ledger || a.entry - b.entry;
}

/** A position without a batch index stands for its whole entry. */
export function comparePositions(a: MessagePosition, b: MessagePosition): number {
  return compareEntries(a, b) || (a.batchIndex ?? LARGEST) - (b.batchIndex ?? LARGEST);
}

export function formatPosition(segment: number, { ledger, entry, batchIndex }: MessagePosition): string {
  if (ledger >= LARGEST) return `${segment}:latest`;
  return `${segment}:${ledger}:${entry}${batchIndex === undefined ? '' : `:${batchIndex}`}`;
}

export function int32Bytes(value: number): Buffer {
  const bytes = Buffer.alloc(4);
  bytes.writeInt32BE(value);
  return bytes;
}

export function int64Bytes(value: number): Buffer {
  const bytes = Buffer.alloc(8);
  bytes.writeBigInt64BE(BigInt(value));
  return bytes;
}

export function sizedBytes(bytes: Uint8Array): Buffer {
  return Buffer.concat([int32Bytes(bytes.length), bytes]);
}

export function positionBytes({ ledger, entry, batchIndex, batchSize }: MessagePosition): Buffer {
  const exact = (value: number): number | bigint => (value >= LARGEST ? 2n ** 63n - 1n : value);
  const writer = new ProtoWriter();
  writer.number(MESSAGE_ID.ledger, exact(ledger));
  writer.number(MESSAGE_ID.entry, exact(entry));
  if (batchIndex !== undefined) writer.number(MESSAGE_ID.batchIndex, batchIndex);
  writer.number(MESSAGE_ID.batchSize, batchSize ?? 0);
  return sizedBytes(writer.view());
}

export function segmentPositionsBytes(positions: SegmentPositions): Buffer {
  const pairs = [...positions].flatMap(([segment, position]) => [int64Bytes(segment), positionBytes(position)]);
  return Buffer.concat([int32Bytes(positions.size), ...pairs]);
}

/** Reads the big-endian layout that Java's message ids and checkpoints share. It throws on data that is cut short. */
export class PositionReader {
  readonly #bytes: Buffer;
  #at = 0;

  constructor(bytes: Uint8Array) {
    this.#bytes = Buffer.from(bytes);
  }

  get done(): boolean {
    return this.#at === this.#bytes.length;
  }

  take(length: number): Buffer {
    if (length < 0 || this.#at + length > this.#bytes.length) throw new Error('the data is cut short');
    return this.#bytes.subarray(this.#at, (this.#at += length));
  }

  int32(): number {
    return this.take(4).readInt32BE();
  }

  int64(): number {
    const value = Number(this.take(8).readBigInt64BE());
    if (!Number.isSafeInteger(value)) throw new Error('a segment id is out of range');
    return value;
  }

  position(): MessagePosition {
    const bytes = this.take(this.int32());
    const reader = new ProtoReader(bytes, 0, bytes.length);
    const fields = new Map<number, number>();
    while (reader.at < reader.end) {
      const tag = reader.int32();
      if ((tag & 7) === 0) fields.set(tag, Number(reader.int64()));
      else reader.skip(tag);
    }
    const [ledger, entry] = [fields.get(MESSAGE_ID.ledger), fields.get(MESSAGE_ID.entry)];
    if (ledger === undefined || entry === undefined) throw new Error('a position has no ledger or entry');
    const batchIndex = fields.get(MESSAGE_ID.batchIndex) ?? -1;
    if (batchIndex < 0) return { ledger, entry };
    return { ledger, entry, batchIndex, batchSize: fields.get(MESSAGE_ID.batchSize) || undefined };
  }

  segmentPositions(): SegmentPositions {
    const positions = new Map<number, MessagePosition>();
    for (let left = this.int32(); left > 0; left--) positions.set(this.int64(), this.position());
    return positions;
  }
}
