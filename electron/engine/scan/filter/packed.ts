import type { Attempt, MessageState } from '../../../../shared/model/message.ts';
import type { Offset } from '../../../../shared/model/offset.ts';
import type { Batch, Block, RawRecord } from '../../../brokers/block.ts';

/** The block format of records that the engine has kept, and hands back to a worker to be filtered or decoded. */
export const PACKED_FORMAT = 'packed';

const ABSENT = -1;
const TIMES_BYTES = 16;
const SCRATCH_BYTES = 64 * 1024;
const scratch = Buffer.allocUnsafeSlow(SCRATCH_BYTES);

type PackedField = Buffer | string | null | undefined;
type RecordOrigin = [MessageState, producer: string | null, transaction: string | null, unreadable: string | null];
type Extras = Pick<RawRecord, 'subject' | 'rank' | 'attemptLog'>;
type JsonFields = [RecordOrigin, details: Record<string, string>, Extras];

/**
 * Serialises a record: its publish and event times, then length-prefixed fields. The result shares a buffer, and is
 * valid only until the next call.
 */
export function pack(record: RawRecord, schemaVersion: string | null, withValue: boolean): Buffer {
  const { state, producer, transactionId, unreadable, subject, rank, attemptLog } = record;
  const fields: PackedField[] = [record.key, schemaVersion, record.orderingKey];
  if (withValue)
    fields.push(
      record.value,
      JSON.stringify([[state, producer, transactionId, unreadable], record.details, { subject, rank, attemptLog }]),
    );
  else fields.push(null, null);
  for (const [name, value] of record.headers) fields.push(name, value);

  let maxSize = TIMES_BYTES;
  for (const field of fields) maxSize += 4 + (field?.length ?? 0) * (typeof field === 'string' ? 3 : 1);
  const bytes = maxSize <= SCRATCH_BYTES ? scratch : Buffer.allocUnsafe(maxSize);
  bytes.writeDoubleLE(record.publishedAt, 0);
  bytes.writeDoubleLE(record.eventAt ?? NaN, 8);
  let at = TIMES_BYTES;
  for (const field of fields) {
    let length = ABSENT;
    if (typeof field === 'string') length = bytes.write(field, at + 4);
    else if (field) {
      bytes.set(field, at + 4);
      length = field.length;
    }
    at = bytes.writeInt32LE(length, at) + Math.max(0, length);
  }
  return bytes.subarray(0, at);
}

const [KEY, SCHEMA_VERSION, ORDERING_KEY, VALUE, JSON_FIELDS, HEADERS] = [0, 1, 2, 3, 4, 5];

/** The header names last read, by their places. Neighbours have the same, and comparing costs less than decoding. */
const recentNames: string[] = [];
const MAX_RECENT_NAMES = 32;

/** Only ASCII can match. */
function spells(bytes: Buffer, start: number, length: number, text: string): boolean {
  if (length !== text.length) return false;
  for (let at = 0; at < length; at++)
    if (bytes[start + at] !== text.charCodeAt(at) || bytes[start + at]! > 0x7f) return false;
  return true;
}

/**
 * What was last parsed, since a record is asked several times in a row. If each record kept its own, the thousands that
 * are under way at once would have the collector copy them all.
 */
const parsed: { headersOf?: PackedRecord; headers?: RawRecord['headers']; jsonOf?: PackedRecord; json?: JsonFields } =
  {};

/** Reads what `pack` wrote, each field when it is asked for. */
export class PackedRecord implements RawRecord {
  readonly offset: Offset;
  readonly publishedAt: number;
  readonly reason: string | null;
  readonly bytes: Buffer;

  constructor(bytes: Buffer, offset: Offset, publishedAt = bytes.readDoubleLE(0), reason: string | null = null) {
    this.bytes = bytes;
    this.offset = offset;
    this.publishedAt = publishedAt;
    this.reason = reason;
  }

  get eventAt(): number | null {
    const time = this.bytes.readDoubleLE(8);
    return Number.isNaN(time) ? null : time;
  }

  get key(): Buffer | null {
    return this.#bytesAt(this.#startOf(KEY));
  }

  /** The key, or else the ordering key, as a string with one character for each byte. */
  get orderedBy(): string | null {
    return this.#textAt(this.#startOf(KEY), 'latin1') ?? this.#textAt(this.#startOf(ORDERING_KEY), 'latin1');
  }

  get schemaVersion(): string | null {
    return this.#textAt(this.#startOf(SCHEMA_VERSION), 'utf8');
  }

  get orderingKey(): Buffer | undefined {
    return this.#bytesAt(this.#startOf(ORDERING_KEY)) ?? undefined;
  }

  get value(): Buffer | null {
    return this.#bytesAt(this.#startOf(VALUE));
  }

  get headers(): RawRecord['headers'] {
    if (parsed.headersOf === this) return parsed.headers!;
    const headers: RawRecord['headers'] = [];
    for (let at = this.#startOf(HEADERS); at < this.bytes.length; at = this.#after(this.#after(at))) {
      headers.push([this.#nameAt(at, headers.length), this.#bytesAt(this.#after(at))]);
    }
    parsed.headersOf = this;
    return (parsed.headers = headers);
  }

  /** Far cheaper than `headers`. */
  get headerNames(): string[] {
    const names: string[] = [];
    for (let at = this.#startOf(HEADERS); at < this.bytes.length; at = this.#after(this.#after(at))) {
      names.push(this.#nameAt(at, names.length));
    }
    return names;
  }

  get state(): MessageState {
    return this.#jsonFields()[0][0];
  }

  get producer(): string | undefined {
    return this.#jsonFields()[0][1] ?? undefined;
  }

  get transactionId(): string | undefined {
    return this.#jsonFields()[0][2] ?? undefined;
  }

  get unreadable(): string | undefined {
    return this.#jsonFields()[0][3] ?? undefined;
  }

  get details(): Record<string, string> {
    return this.#jsonFields()[1];
  }

  get subject(): string | undefined {
    return this.#jsonFields()[2].subject;
  }

  get rank(): string | undefined {
    return this.#jsonFields()[2].rank;
  }

  get attemptLog(): Attempt[] | undefined {
    return this.#jsonFields()[2].attemptLog;
  }

  #nameAt(at: number, place: number): string {
    const recent = recentNames[place];
    if (recent !== undefined && spells(this.bytes, at + 4, this.bytes.readInt32LE(at), recent)) return recent;
    const name = this.#textAt(at, 'utf8') ?? '';
    if (place < MAX_RECENT_NAMES) recentNames[place] = name;
    return name;
  }

  #jsonFields(): JsonFields {
    if (parsed.jsonOf !== this) {
      parsed.json = JSON.parse(this.#textAt(this.#startOf(JSON_FIELDS), 'utf8') ?? '[["plain"],{},{}]') as JsonFields;
      parsed.jsonOf = this;
    }
    return parsed.json!;
  }

  #startOf(field: number): number {
    let at = TIMES_BYTES;
    for (let passed = 0; passed < field; passed++) at = this.#after(at);
    return at;
  }

  #after(at: number): number {
    return at + 4 + Math.max(0, this.bytes.readInt32LE(at));
  }

  #bytesAt(at: number): Buffer | null {
    const length = this.bytes.readInt32LE(at);
    return length === ABSENT ? null : this.bytes.subarray(at + 4, at + 4 + length);
  }

  #textAt(at: number, encoding: 'utf8' | 'latin1'): string | null {
    const length = this.bytes.readInt32LE(at);
    return length === ABSENT ? null : this.bytes.toString(encoding, at + 4, at + 4 + length);
  }
}

/** The record with another value and other headers. Its fields are named one by one, because they may be getters. */
export function withContent(record: RawRecord, { value, headers }: Pick<RawRecord, 'value' | 'headers'>): RawRecord {
  const { offset, publishedAt, eventAt, key, state, orderingKey, producer, transactionId } = record;
  const { details, unreadable, subject, rank, reason } = record;
  const stored = { offset, publishedAt, state, producer, transactionId, details, unreadable };
  return { ...stored, subject, rank, reason, eventAt, key, orderingKey, value, headers };
}

export interface PackedEntry {
  bytes: Buffer;
  offset: Offset;
  time: number;
  reason: string | null;
  schemaVersion: string | null;
}

type ListedRecord = [size: number, Offset, time: number, reason: string | null, schemaVersion: string | null];

/** A line that lists the records, and then the records. */
export function toPackedBlock(entries: PackedEntry[]): Block {
  const list = entries.map((each): ListedRecord => [
    each.bytes.length,
    each.offset,
    each.time,
    each.reason,
    each.schemaVersion,
  ]);
  const pieces = [Buffer.from(`${JSON.stringify(list)}\n`), ...entries.map(({ bytes }) => bytes)];
  const bytes = Buffer.allocUnsafeSlow(pieces.reduce((sum, { length }) => sum + length, 0));
  let at = 0;
  for (const piece of pieces) at += piece.copy(bytes, at);
  const schemaVersions = [...new Set(entries.flatMap(({ schemaVersion }) => schemaVersion ?? []))];
  return { bytes, from: '0', to: '0', messages: entries.length, units: entries.length, schemaVersions };
}

export function* unpackPacked(block: Block): Generator<Batch> {
  const bytes = Buffer.from(block.bytes.buffer, block.bytes.byteOffset, block.bytes.length);
  let at = bytes.indexOf('\n') + 1;
  for (const [size, offset, time, reason, version] of JSON.parse(bytes.toString('utf8', 0, at)) as ListedRecord[]) {
    const record = new PackedRecord(bytes.subarray(at, at + size), offset, time, reason);
    at += size;
    const times = { earliestTime: time, latestTime: time };
    yield { count: 1, ...times, schemaVersion: version ?? undefined, verbatim: () => null, records: () => [record] };
  }
}
