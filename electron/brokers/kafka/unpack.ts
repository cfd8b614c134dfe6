import { messageOf } from '../../../shared/model/errors.ts';
import { NO_TIME } from '../../../shared/model/message.ts';
import type { MessageState } from '../../../shared/model/message.ts';
import { looksBinary } from '../../codecs/binary.ts';
import { MAX_MESSAGE_BYTES, tooLarge } from '../block.ts';
import type { Batch, Block, RawRecord, RecordCursor } from '../block.ts';
import { FieldCursor } from './field-cursor.ts';
import { readLabel } from './labels.ts';
import { framedIdAt, HEADER_MARKS, schemaVersionOf } from './registry/schema-ids.ts';
import type { RegistryKind } from './registry/schema-ids.ts';
import { batchesIn, isIntact, payloadOf, readRecord } from './wire/batch.ts';
import type { BatchHeader, WireRecord } from './wire/batch.ts';
import { WireReader } from './wire/bytes.ts';
import { CODEC_NAMES, decompress } from './wire/decompress.ts';

/** A damaged batch gets one row per message it claims, and the claim is not to be trusted. */
const MAX_UNREADABLE_ROWS = 10_000;
const MAX_KNOWN_DETAILS = 256;

/** Decompression reuses its memory, so only the batch that was expanded last is at hand. */
let expanded: { header: BatchHeader; payload: Buffer } | undefined;

function expand(header: BatchHeader): Buffer {
  if (expanded?.header === header) return expanded.payload;
  expanded = undefined;
  const payload = decompress(header.codec, payloadOf(header), MAX_MESSAGE_BYTES);
  if (payload.length > MAX_MESSAGE_BYTES) throw new Error(tooLarge(payload.length).slice(0, -1));
  expanded = { header, payload };
  return payload;
}

/** What the records of a batch have in common. */
type Shared = Pick<BatchHeader, 'baseOffset' | 'baseTime' | 'appendTime'> &
  Pick<RawRecord, 'state' | 'producer' | 'details'>;

/** Batches that are alike share their details, so that whoever writes those out can tell that by identity. */
const knownDetails = new Map<string, RawRecord['details']>();

function detailsOf({ appendTime, count, codec, producerId, epoch }: BatchHeader): RawRecord['details'] {
  const key = `${appendTime === undefined} ${count} ${codec} ${producerId >= 0 && epoch}`;
  let details = knownDetails.get(key);
  if (details) return details;
  details = {
    timestampType: appendTime === undefined ? 'CreateTime' : 'LogAppendTime',
    batchSize: String(count),
    ...(codec > 0 && { compression: CODEC_NAMES[codec] ?? String(codec) }),
    ...(producerId >= 0 && { producerEpoch: String(epoch) }),
  };
  if (knownDetails.size >= MAX_KNOWN_DETAILS) knownDetails.clear();
  knownDetails.set(key, details);
  return details;
}

function sharedBy(header: BatchHeader, state: MessageState): Shared {
  const { baseOffset, baseTime, appendTime, producerId } = header;
  const producer = producerId < 0 ? undefined : String(producerId);
  return { baseOffset, baseTime, appendTime, state, producer, details: detailsOf(header) };
}

function toRecord(shared: Shared, record: WireRecord, unreadable?: string): RawRecord {
  return {
    offset: String(shared.baseOffset + record.offsetDelta),
    publishedAt: shared.appendTime ?? shared.baseTime + record.timeDelta,
    eventAt: null,
    key: record.key,
    value: record.value,
    headers: record.headers,
    state: shared.state,
    orderingKey: undefined,
    producer: shared.producer,
    transactionId: undefined,
    details: shared.details,
    unreadable,
  };
}

/** Neighbours in one batch, within the block's range and of the same schemas. All have a time, or none has. */
class RecordRun implements Batch {
  count = 0;
  earliestTime = Infinity;
  latestTime = -Infinity;
  hasBinaryValue = false;
  /** Where its records are in the expanded batch. */
  readonly start: number;
  end: number;
  readonly schemaVersion: string | undefined;
  readonly #header: BatchHeader;
  readonly #state: MessageState;

  constructor(header: BatchHeader, state: MessageState, start: number, schemaVersion: string | undefined) {
    this.#header = header;
    this.#state = state;
    this.start = this.end = start;
    this.schemaVersion = schemaVersion;
  }

  verbatim(): Buffer[] {
    return [expand(this.#header).subarray(this.start, this.end)];
  }

  holdsBinary(): boolean {
    return this.hasBinaryValue;
  }

  holdsBinaryKey(): boolean {
    const input = new WireReader(this.verbatim()[0]!);
    for (let index = 0; index < this.count; index++) {
      const end = input.zigzag() + input.at;
      // Its attributes, time and offset.
      input.skip(1);
      input.zigzag();
      input.zigzag();
      if (isFieldBinary(input)) return true;
      input.at = end;
    }
    return false;
  }

  cursor(): RecordCursor | undefined {
    const shared = sharedBy(this.#header, this.#state);
    const common = toRecord(shared, { timeDelta: 0, offsetDelta: 0, key: null, value: null, headers: [] });
    return FieldCursor.over(this.verbatim()[0]!, shared, common);
  }

  records(): RawRecord[] {
    const input = new WireReader(Buffer.from(this.verbatim()[0]!));
    const shared = sharedBy(this.#header, this.#state);
    try {
      const records: RawRecord[] = [];
      while (records.length < this.count) records.push(toRecord(shared, readRecord(input)));
      return records;
    } catch (error) {
      const heads = new WireReader(input.buffer);
      return Array.from({ length: this.count }, () => {
        const head = new WireReader(heads.take(heads.zigzag()), 1);
        return unreadableRecord(shared, error, head.zigzag(), head.zigzag());
      });
    }
  }
}

function unreadableRecord(shared: Shared, cause: unknown, timeDelta: number, offsetDelta: number): RawRecord {
  const empty = { timeDelta, offsetDelta, key: null, value: null, headers: [] };
  return toRecord(shared, empty, `${messageOf(cause)}.`);
}

/** `input` is at a record's key. Its headers count only if `recordStart` is given. */
function readSchemaVersion(
  input: WireReader,
  registry: RegistryKind,
  recordStart: number | undefined,
): string | undefined {
  const keySize = Math.max(0, input.zigzag());
  const key = framedIdAt(input.buffer, input.skip(keySize), keySize, registry);
  const valueSize = input.zigzag();
  const value = framedIdAt(input.buffer, input.skip(Math.max(0, valueSize)), valueSize, registry);
  const headers = recordStart === undefined ? undefined : readRecord(new WireReader(input.buffer, recordStart)).headers;
  return schemaVersionOf(key, value, valueSize < 0, headers);
}

/** From the start of a record's key or value. */
function isFieldBinary(input: WireReader): boolean {
  const size = input.zigzag();
  return size > 0 && looksBinary(input.buffer, input.skip(size), input.at);
}

/** Reads just the head of each record: the batch's own header tells neither its earliest time nor its gaps. */
function outline(
  header: BatchHeader,
  state: MessageState,
  framed: RegistryKind | undefined,
  from: number,
  to: number,
): RecordRun[] {
  if (!isIntact(header)) throw new Error('Its checksum does not match');
  const { baseOffset, baseTime, appendTime, count } = header;
  const input = new WireReader(expand(header));
  const hasHeaderIds = framed !== undefined && HEADER_MARKS.some((mark) => input.buffer.includes(mark));
  const runs: RecordRun[] = [];
  let run: RecordRun | undefined;
  for (let index = 0; index < count; index++) {
    const start = input.at;
    const end = input.zigzag() + input.at;
    input.skip(1);
    const delta = input.zigzag();
    const offset = baseOffset + input.zigzag();
    const keyAt = input.at;
    const schemaVersion = framed && readSchemaVersion(input, framed, hasHeaderIds ? start : undefined);
    input.at = keyAt;
    input.skip(Math.max(0, input.zigzag()));
    const isBinary = isFieldBinary(input);
    input.skip(end - input.at);
    if (offset < from || offset >= to) {
      run = undefined;
      continue;
    }
    const time = appendTime ?? baseTime + delta;
    if (!run || run.schemaVersion !== schemaVersion || (time === NO_TIME) !== (run.latestTime === NO_TIME))
      runs.push((run = new RecordRun(header, state, start, schemaVersion)));
    if (time < run.earliestTime) run.earliestTime = time;
    if (time > run.latestTime) run.latestTime = time;
    if (isBinary) run.hasBinaryValue = true;
    run.end = end;
    run.count++;
  }
  return runs;
}

function damaged(header: BatchHeader, state: MessageState, cause: unknown, from: number, to: number): Batch {
  const { baseOffset, nextOffset } = header;
  const first = Math.max(from, baseOffset);
  const end = Math.min(to, nextOffset, baseOffset + Math.min(Math.max(1, header.count), MAX_UNREADABLE_ROWS));
  const count = Math.max(0, end - first);
  const time = header.appendTime ?? header.baseTime;
  const records = (): RawRecord[] =>
    Array.from({ length: count }, (_, index) =>
      unreadableRecord(sharedBy(header, state), cause, 0, first - baseOffset + index),
    );
  return { count, earliestTime: time, latestTime: time, schemaVersion: undefined, verbatim: () => null, records };
}

export function* unpack({ bytes, ...range }: Block): Generator<Batch> {
  const [from, to] = [Number.parseInt(range.from), Number(range.to)];
  for (const header of batchesIn(Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length))) {
    const { state, framed } = readLabel(header);
    if (state === null || header.baseOffset >= to) continue;
    let batches: Batch[];
    try {
      batches = header.count === 0 && isIntact(header) ? [] : outline(header, state, framed, from, to);
    } catch (error) {
      batches = [damaged(header, state, error, from, to)];
    }
    yield* batches;
  }
}
