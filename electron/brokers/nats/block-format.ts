import type { Offset } from '../../../shared/model/offset.ts';
import { BLOCK_BYTES, takeBlockBuffer } from '../block.ts';
import type { Block, Omission } from '../block.ts';
import type { StoredRecord } from './wire/stored.ts';

// A block starts with how many bytes of a subject come before its key. Each entry has these fields, and then its
// subject, headers and body.
export const FIRST_ENTRY = 2;
export const [SEQUENCE, TIME, NANOS, SUBJECT_SIZE, HEADERS_SIZE, BODY_SIZE, CONTENT] = [0, 8, 16, 20, 24, 28, 32];

function sizeOf({ subject, headers, body }: StoredRecord): number {
  return CONTENT + subject.length + headers.length + body.length;
}

function pack(messages: StoredRecord[], size: number, keyPrefix: string): Buffer<ArrayBuffer> {
  const bytes = takeBlockBuffer(size > BLOCK_BYTES / 4 ? Math.max(size, BLOCK_BYTES) : size);
  const view = new DataView(bytes.buffer);
  view.setUint16(0, Buffer.byteLength(keyPrefix));
  let at = FIRST_ENTRY;
  for (const { sequence, time, nanos, subject, headers, body } of messages) {
    view.setFloat64(at + SEQUENCE, sequence);
    view.setFloat64(at + TIME, time);
    view.setUint32(at + NANOS, nanos);
    view.setUint32(at + SUBJECT_SIZE, subject.length);
    view.setUint32(at + HEADERS_SIZE, headers.length);
    view.setUint32(at + BODY_SIZE, body.length);
    bytes.set(subject, at + CONTENT);
    at += CONTENT + subject.length;
    if (headers.length > 0) bytes.set(headers, at);
    bytes.set(body, at + headers.length);
    at += headers.length + body.length;
  }
  return bytes.subarray(0, at);
}

/** Makes blocks that meet, out of rising runs of messages. A block's units are the sequences that it spans. */
export class BlockMaker {
  /** Where the next block starts. */
  from: number;
  readonly #firstSequence: number;
  readonly #keyPrefix: string;

  constructor(from: Offset, firstSequence: number, keyPrefix: string) {
    this.from = Number(from);
    this.#firstSequence = Math.max(1, firstSequence);
    this.#keyPrefix = keyPrefix;
  }

  /** `messages` are all that is wanted before `to`. The first block has the whole amount that they lack. */
  *upTo(to: number, messages: StoredRecord[], lacks?: Omission): Generator<Block> {
    const lacksFrom = (start: number): Omission | undefined =>
      lacks && (start === 0 ? lacks : { ...lacks, amount: lacks.amount && { ...lacks.amount, count: 0 } });
    let [start, size] = [0, FIRST_ENTRY];
    for (const [index, message] of messages.entries()) {
      const own = sizeOf(message);
      if (size + own > BLOCK_BYTES && index > start && message.sequence < to) {
        yield this.#block(messages.slice(start, index), size, message.sequence, lacksFrom(start));
        [start, size] = [index, FIRST_ENTRY];
      }
      size += own;
    }
    yield this.#block(messages.slice(start), size, to, lacksFrom(start));
  }

  #block(messages: StoredRecord[], size: number, to: number, lacks: Omission | undefined): Block {
    const { from } = this;
    this.from = to;
    return {
      bytes: pack(messages, size, this.#keyPrefix),
      from: String(from),
      to: String(to),
      messages: messages.length,
      units: Math.max(0, to - Math.max(from, this.#firstSequence)),
      schemaVersions: [],
      ...(lacks && { lacks }),
    };
  }
}
