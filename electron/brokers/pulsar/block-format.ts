// A block is entries one after another, each as: ledger, entry, the sizes of its note and bytes, the note, the bytes.

import type { MessageState } from '../../../shared/model/message.ts';
import type { Offset } from '../../../shared/model/offset.ts';
import type { EntryPosition } from '../../pulsar-client/core/entry-reader.ts';
import type { EntrySummary } from '../../pulsar-client/wire/entry.ts';
import { BLOCK_BYTES, returnBlockBuffer, takeBlockBuffer } from '../block.ts';
import type { Block } from '../block.ts';
import { versionText } from './offsets.ts';

const HEADER_BYTES = 24;

/** What the reader knows of a chunked or withheld message that its bytes no longer tell. */
export interface ChunkNote {
  chunks: number;
  unreadable?: string | undefined;
  state?: MessageState;
}

export interface StoredEntry extends EntryPosition {
  bytes: Buffer;
  note?: ChunkNote | undefined;
}

export class BlockBuilder {
  messages = 0;
  /** What the block will come to once decompressed. */
  inflatedBytes = 0;
  #buffer: Buffer<ArrayBuffer> | undefined;
  #size = 0;
  #entries = 0;
  #versions: Buffer[] = [];

  get size(): number {
    return this.#size;
  }

  hasRoomFor({ bytes, note }: StoredEntry): boolean {
    return !this.#buffer || (!note && this.#size + HEADER_BYTES + bytes.length <= this.#buffer.length);
  }

  add({ ledger, entry, bytes, note }: StoredEntry, summary: EntrySummary): void {
    const noteText = note ? JSON.stringify(note) : '';
    const noteSize = Buffer.byteLength(noteText);
    const buffer = (this.#buffer ??= takeBlockBuffer(Math.max(BLOCK_BYTES, HEADER_BYTES + noteSize + bytes.length)));
    let at = buffer.writeDoubleLE(ledger, this.#size);
    at = buffer.writeDoubleLE(entry, at);
    at = buffer.writeUInt32LE(noteSize, at);
    at = buffer.writeUInt32LE(bytes.length, at);
    if (note) at += buffer.write(noteText, at);
    buffer.set(bytes, at);
    this.#size = at + bytes.length;
    this.#entries += note?.chunks ?? 1;
    this.messages += summary.messageCount;
    this.inflatedBytes += Math.max(bytes.length, summary.uncompressedSize);
    const version = summary.schemaVersion;
    if (version && !this.#versions.some((known) => known.equals(version))) this.#versions.push(Buffer.from(version));
  }

  finish(from: Offset, to: Offset): Block {
    let bytes: Uint8Array<ArrayBuffer> = this.#buffer?.subarray(0, this.#size) ?? new Uint8Array(0);
    if (this.#size < BLOCK_BYTES / 4) {
      // A trickle must not tie up a large buffer for each few messages.
      const roomy = bytes.buffer;
      bytes = new Uint8Array(bytes);
      returnBlockBuffer(roomy);
    }
    const schemaVersions = this.#versions.map(versionText);
    return { bytes, from, to, messages: this.messages, units: this.#entries, schemaVersions };
  }
}

export function* entriesOf(block: Block): Generator<StoredEntry> {
  const buffer = Buffer.from(block.bytes.buffer, block.bytes.byteOffset, block.bytes.length);
  for (let at = 0; at < buffer.length;) {
    const start = at + HEADER_BYTES + buffer.readUInt32LE(at + 16);
    const end = start + buffer.readUInt32LE(at + 20);
    const hasNote = start > at + HEADER_BYTES;
    yield {
      ledger: buffer.readDoubleLE(at),
      entry: buffer.readDoubleLE(at + 8),
      note: hasNote ? (JSON.parse(buffer.toString('utf8', at + HEADER_BYTES, start)) as ChunkNote) : undefined,
      bytes: buffer.subarray(start, end),
    };
    at = end;
  }
}
