import type { Offset } from '../../../shared/model/offset.ts';
import { looksBinary } from '../../codecs/binary.ts';
import { MAX_MESSAGE_BYTES, tooLarge } from '../block.ts';
import type { Batch, Block, RawRecord } from '../block.ts';
import { headerText } from '../dead-letters.ts';
import { BODY_SIZE, CONTENT, FIRST_ENTRY, HEADERS_SIZE, NANOS, SEQUENCE, SUBJECT_SIZE, TIME } from './block-format.ts';
import { parseHeaders } from './wire/headers.ts';
import type { Headers } from './wire/headers.ts';

/** NATS stores messages singly. Testing this many at a time lets a search pass over most without opening them. */
const MESSAGES_PER_BATCH = 64;
const MARKERS: Record<string, string> = { DEL: 'deleted', PURGE: 'purged' };

function entrySize(bytes: Buffer, at: number): number {
  const sizes = bytes.readUInt32BE(at + SUBJECT_SIZE) + bytes.readUInt32BE(at + HEADERS_SIZE);
  return CONTENT + sizes + bytes.readUInt32BE(at + BODY_SIZE);
}

class NatsRecord implements RawRecord {
  readonly offset: Offset;
  readonly publishedAt: number;
  readonly eventAt = null;
  readonly key: Buffer;
  readonly value: Buffer | null;
  readonly state = 'plain';
  readonly orderingKey = undefined;
  readonly producer = undefined;
  readonly unreadable: string | undefined;
  readonly #entry: Buffer;
  readonly #subjectEnd: number;
  readonly #headersEnd: number;
  #headers: Headers | undefined;

  constructor(entry: Buffer, keyStart: number) {
    this.#entry = entry;
    this.#subjectEnd = CONTENT + entry.readUInt32BE(SUBJECT_SIZE);
    this.#headersEnd = this.#subjectEnd + entry.readUInt32BE(HEADERS_SIZE);
    this.offset = String(entry.readDoubleBE(SEQUENCE));
    this.publishedAt = entry.readDoubleBE(TIME);
    this.key = entry.subarray(CONTENT + keyStart, this.#subjectEnd);
    const body = entry.subarray(this.#headersEnd);
    this.unreadable = body.length > MAX_MESSAGE_BYTES ? tooLarge(body.length) : undefined;
    this.value = this.unreadable === undefined ? body : null;
  }

  get subject(): string {
    return this.#entry.toString('utf8', CONTENT, this.#subjectEnd);
  }

  get headers(): Headers {
    return (this.#headers ??= parseHeaders(this.#entry.subarray(this.#subjectEnd, this.#headersEnd)));
  }

  get transactionId(): string | undefined {
    return headerText(this, 'Nats-Batch-Id') ?? undefined;
  }

  get deletesKey(): boolean {
    return this.#marker !== undefined;
  }

  get details(): Record<string, string> {
    const nanos = String(this.#entry.readUInt32BE(NANOS)).padStart(6, '0');
    const marker = this.#marker;
    return { storedAt: new Date(this.publishedAt).toISOString().replace('Z', `${nanos}Z`), ...(marker && { marker }) };
  }

  /** A client writes the first kind, and the server the second when it removes a subject's last message. */
  get #marker(): string | undefined {
    const operation = headerText(this, 'KV-Operation');
    if (operation !== null && Object.hasOwn(MARKERS, operation)) return MARKERS[operation];
    const reason = headerText(this, 'Nats-Marker-Reason');
    return reason === null ? undefined : reason === 'MaxAge' ? 'expired' : 'removed';
  }
}

function* recordsOf(entries: Buffer, keyStart: number): Generator<RawRecord> {
  for (let at = 0; at < entries.length;) {
    yield new NatsRecord(entries.subarray(at, (at += entrySize(entries, at))), keyStart);
  }
}

function holdsBinary(entries: Buffer): boolean {
  for (let at = 0; at < entries.length;) {
    const bodySize = entries.readUInt32BE(at + BODY_SIZE);
    at += entrySize(entries, at);
    if (looksBinary(entries, at - bodySize, at)) return true;
  }
  return false;
}

export function* unpack(block: Block): Generator<Batch> {
  if (block.omitted) return;
  const bytes = Buffer.from(block.bytes.buffer, block.bytes.byteOffset, block.bytes.length);
  const keyStart = bytes.readUInt16BE(0);
  for (let at = FIRST_ENTRY; at < bytes.length;) {
    const start = at;
    let [count, earliestTime, latestTime] = [0, Infinity, -Infinity];
    for (; at < bytes.length && count < MESSAGES_PER_BATCH; at += entrySize(bytes, at), count++) {
      const time = bytes.readDoubleBE(at + TIME);
      earliestTime = Math.min(earliestTime, time);
      latestTime = Math.max(latestTime, time);
    }
    const entries = bytes.subarray(start, at);
    yield {
      count,
      earliestTime,
      latestTime,
      schemaVersion: undefined,
      verbatim: () => [entries],
      holdsBinary: () => holdsBinary(entries),
      records: () => recordsOf(entries, keyStart),
    };
  }
}
