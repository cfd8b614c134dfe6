import type { RawEntry } from '../../pulsar-client/core/entry-reader.ts';
import { verifyChecksum } from '../../pulsar-client/wire/entry.ts';
import type { Chunk } from '../../pulsar-client/wire/entry.ts';
import { MAX_MESSAGE_BYTES, tooLarge } from '../block.ts';
import type { StoredEntry } from './block-format.ts';

const MAX_PENDING_BYTES = 2 * MAX_MESSAGE_BYTES;

interface PendingChunks {
  payloads: Buffer[];
  size: number;
  damaged: boolean;
}

/** Joins the chunks of messages, which producers can interleave. A message stands where its last chunk does. */
export class EntryChunkJoiner {
  readonly #pending = new Map<string, PendingChunks>();
  #pendingBytes = 0;

  /** Whether the chunks before this one were missed, so that reading from further back would help. */
  lacksStartOf({ uuid, id, totalSize }: Chunk): boolean {
    return id > 0 && totalSize <= MAX_MESSAGE_BYTES && !this.#pending.has(uuid);
  }

  /** Gives the whole message with its last chunk, or its metadata and the reason that it cannot be read. */
  add({ ledger, entry, bytes }: RawEntry, chunk: Chunk, payloadStart: number): StoredEntry | undefined {
    const { uuid, id, count, totalSize } = chunk;
    if (id === 0) {
      this.#drop(uuid);
      if (totalSize <= MAX_MESSAGE_BYTES) this.#pending.set(uuid, { payloads: [], size: 0, damaged: false });
    }
    const pending = this.#pending.get(uuid);
    // A producer that reconnects can send a chunk twice.
    if (pending?.payloads.length === id && pending.size + bytes.length - payloadStart <= totalSize) {
      pending.payloads.push(Buffer.from(bytes.subarray(payloadStart)));
      pending.size += bytes.length - payloadStart;
      pending.damaged ||= !verifyChecksum(bytes);
      this.#pendingBytes += bytes.length - payloadStart;
    }
    if (id < count - 1) {
      for (const oldest of this.#pending.keys()) if (this.#pendingBytes > MAX_PENDING_BYTES) this.#drop(oldest);
      return undefined;
    }
    this.#drop(uuid);
    const unreadable = this.#fault(pending, chunk);
    const payloads = unreadable === undefined ? (pending?.payloads ?? []) : [];
    return {
      ledger,
      entry,
      bytes: Buffer.concat([bytes.subarray(0, payloadStart), ...payloads]),
      note: { chunks: count, unreadable },
    };
  }

  #fault(pending: PendingChunks | undefined, { count, totalSize }: Chunk): string | undefined {
    if (totalSize > MAX_MESSAGE_BYTES) return tooLarge(totalSize);
    if (pending?.payloads.length !== count) return `Some of its ${count} chunks are no longer on the broker.`;
    return pending.damaged ? 'The checksum of one of its chunks does not match.' : undefined;
  }

  #drop(uuid: string): void {
    this.#pendingBytes -= this.#pending.get(uuid)?.size ?? 0;
    this.#pending.delete(uuid);
  }
}
