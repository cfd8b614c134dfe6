import type { Amount, HoleReason } from '../../shared/model/coverage.ts';
import type { Attempt, MessageState } from '../../shared/model/message.ts';
import type { Offset } from '../../shared/model/offset.ts';
import { MAX_MESSAGE_BYTES } from '../codecs/limits.ts';

export { MAX_MESSAGE_BYTES };

export function tooLarge(size: number): string {
  return `Its ${size.toLocaleString('en')} bytes are over the limit of ${MAX_MESSAGE_BYTES / 2 ** 20} MiB for one message or batch.`;
}

/** A run of one part as it came off the wire. It needs no other block to be unpacked, so any worker can take it. */
export interface Block {
  /** Owns its whole ArrayBuffer, which is moved to a worker. */
  bytes: Uint8Array<ArrayBuffer>;
  from: Offset;
  to: Offset;
  /** About how many messages it holds. */
  messages: number;
  /** Its size in the units of `PartLog.measure`. */
  units: number;
  schemaVersions: string[];
  /** Its schema versions are inside compressed data, so only unpacking tells them. */
  hidesSchemas?: boolean;
  /** The messages of its range that the server left out, because they fail the prefilter. */
  passedOver?: Pick<Batch, 'count' | 'earliestTime' | 'latestTime'>;
  /** A sentence, while the broker is slowing the read down. */
  throttled?: string | undefined;
  /** Its range was not read. */
  omitted?: Omission;
  /** Messages are missing here and there in its range, between those that it has. */
  lacks?: Omission;
}

/** Why an adapter could not read a range. The engine makes a hole of it, and names the place. */
export interface Omission {
  reason: HoleReason;
  /** One or more sentences, such as `Retention or a purge has moved the start of the log.` */
  cause: string;
  amount?: Amount | undefined;
}

export function omittedBlock(from: Offset, to: Offset, omitted: Omission): Block {
  return { bytes: new Uint8Array(0), from, to, messages: 0, units: 0, schemaVersions: [], omitted };
}

/** Runs in a worker. It yields only messages within the block's range. */
export type Unpacker = (block: Block) => Iterable<Batch>;

/** Messages that were stored together. */
export interface Batch {
  readonly count: number;
  /** Messages without a time are in batches of their own, where both are NO_TIME. */
  readonly earliestTime: number;
  readonly latestTime: number;
  readonly schemaVersion: string | undefined;
  /** Buffers that hold every key, value and header verbatim, or null. The next batch may overwrite them. */
  verbatim(): Buffer[] | null;
  /** Whether any value `looksBinary`, so that text in it may be missing from `verbatim`. Ask after calling that. */
  holdsBinary?(): boolean;
  /** Whether any key `looksBinary`. Absent where `verbatim` is null for such a batch, or keys are always text. */
  holdsBinaryKey?(): boolean;
  /** Damage gives records that are `unreadable`; it never throws. */
  records(): Iterable<RawRecord>;
  /** The same messages without an object for each. Undefined if one is damaged. The next batch may overwrite it. */
  cursor?(): RecordCursor | undefined;
}

export const NULL_FIELD = -1;

/** Steps through messages that have plain numbers as offsets, and no event time. */
export interface RecordCursor {
  /** Has what is the same for all of them: everything but the offset, time, key, value and headers. */
  readonly common: RawRecord;
  readonly source: DataView;
  /** Where in `source` the key starts and ends, then the value, then each header's name and value. Or NULL_FIELD. */
  readonly fields: readonly number[];
  readonly offset: number;
  readonly publishedAt: number;
  /** Moves to the next message, and gives how many of `fields` are its. Zero after the last. */
  next(): number;
}

export interface RawRecord {
  readonly offset: Offset;
  /** NO_TIME where its producer gave none. */
  readonly publishedAt: number;
  readonly eventAt: number | null;
  readonly key: Buffer | null;
  readonly value: Buffer | null;
  readonly headers: [name: string, value: Buffer | null][];
  readonly state: MessageState;
  readonly orderingKey: Buffer | undefined;
  readonly producer: string | undefined;
  readonly transactionId: string | undefined;
  readonly subject?: string | undefined;
  readonly rank?: string | undefined;
  readonly attemptLog?: Attempt[] | undefined;
  readonly details: Record<string, string>;
  readonly unreadable: string | undefined;
  /** Why a dead letter failed. The engine adds it, not an unpacker. */
  readonly reason?: string | null;
  /** Whether it is a tombstone. Where this is not given, a null value is. */
  readonly deletesKey?: boolean;
}

export const BLOCK_BYTES = 1024 * 1024;
const MAX_SPARE_BUFFERS = 24;
const spareBuffers: ArrayBuffer[] = [];

/** Block buffers go round between the reader and the workers, because a fresh one costs a page fault every 4 KB. */
export function takeBlockBuffer(size: number): Buffer<ArrayBuffer> {
  const spare = size === BLOCK_BYTES ? spareBuffers.pop() : undefined;
  return spare ? Buffer.from(spare) : Buffer.allocUnsafeSlow(size);
}

export function returnBlockBuffer(buffer: ArrayBuffer): void {
  if (buffer.byteLength === BLOCK_BYTES && spareBuffers.length < MAX_SPARE_BUFFERS) spareBuffers.push(buffer);
}
