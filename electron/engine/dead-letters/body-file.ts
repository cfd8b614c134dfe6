import type { FileHandle } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { messageOf, WeirError } from '../../../shared/model/errors.ts';
import { mapLimited } from '../../async/flow.ts';
import { openUnlinked } from '../messages/search/disk-list.ts';

/** Spans that lie closer than this are fetched in one read. */
const GAP_BYTES = 2048;
const READS_AT_ONCE = 4;

export interface Span {
  at: number;
  size: number;
}

/** The content of a set's letters, on disk, because a replay takes them in another order than the queue's. */
export class BodyFile {
  #file: Promise<FileHandle> | undefined;
  #size = 0;

  /** Gives where the bytes start. */
  async append(bytes: Buffer): Promise<number> {
    const at = this.#size;
    this.#size += bytes.length;
    try {
      const { bytesWritten } = await (await (this.#file ??= openUnlinked())).write(bytes, 0, bytes.length, at);
      if (bytesWritten < bytes.length) throw new Error('the disk is full');
    } catch (cause) {
      throw new WeirError('STORE_FAILED', `Cannot keep the messages in ${tmpdir()}: ${messageOf(cause)}`, { cause });
    }
    return at;
  }

  async read(spans: readonly Span[]): Promise<Buffer[]> {
    const ranges: { from: number; to: number; members: (Span & { index: number })[] }[] = [];
    const sorted = spans.map(({ at, size }, index) => ({ at, size, index })).sort((one, other) => one.at - other.at);
    for (const span of sorted) {
      if (span.at > (ranges.at(-1)?.to ?? -Infinity) + GAP_BYTES) ranges.push({ from: span.at, to: 0, members: [] });
      const range = ranges.at(-1)!;
      range.to = Math.max(range.to, span.at + span.size);
      range.members.push(span);
    }
    const bodies = Array.from<Buffer>({ length: spans.length });
    await mapLimited(ranges, READS_AT_ONCE, async ({ from, to, members }) => {
      const bytes = Buffer.allocUnsafe(to - from);
      const read = await (await this.#file)?.read(bytes, 0, bytes.length, from);
      if (read?.bytesRead !== bytes.length)
        throw new WeirError('STORE_FAILED', 'The kept messages cannot be read back.');
      for (const { at, size, index } of members) bodies[index] = bytes.subarray(at - from, at - from + size);
    });
    return bodies;
  }

  async close(): Promise<void> {
    // A file that failed to open has failed its first write, and needs no closing.
    await (await this.#file?.catch(() => undefined))?.close();
  }
}

/** Runs of at most `count` spans, each ending once it holds a megabyte. */
export function* inChunks<T extends Span>(spans: Iterable<T>, count = 1000): Generator<T[]> {
  let chunk: T[] = [];
  let bytes = 0;
  for (const span of spans) {
    chunk.push(span);
    bytes += span.size;
    if (chunk.length < count && bytes < 1024 * 1024) continue;
    yield chunk;
    chunk = [];
    bytes = 0;
  }
  if (chunk.length > 0) yield chunk;
}
