import { START } from '../../../shared/model/offset.ts';
import type { PartLog } from '../adapter.ts';
import type { Block, Omission } from '../block.ts';
import { batchesIn } from './wire/batch.ts';

const COMPACTED: Omission = {
  reason: 'removed',
  cause:
    'Compaction may have removed versions there that were replaced later, so Weir cannot know each value as it was then.',
};

/** Between its batches, or within one. */
function hasGap({ omitted, messages, units, bytes }: Block): boolean {
  if (omitted) return false;
  const batches = batchesIn(Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length));
  return messages < units || [...batches].some(({ count, baseOffset, nextOffset }) => count < nextOffset - baseOffset);
}

/**
 * A partition as the source of past values, which a later write or retention can have taken. It starts at offset 0, so
 * that a read reports what retention took, and a gap in its offsets counts as a loss where the topic is compacted.
 */
export function pastLog(log: PartLog, mayBeCompacted: (signal: AbortSignal) => Promise<boolean>): PartLog {
  return {
    timeOrder: log.timeOrder,
    extent: async (signal) => ({ ...(await log.extent(signal)), start: START }),
    end: (signal) => log.end(signal),
    async before(offset, count, signal) {
      return (await log.before(offset, count, signal)) ?? (offset === START ? null : START);
    },
    offsetAt: (time, signal) => log.offsetAt(time, signal),
    measure: (from, to, signal) => log.measure(from, to, signal),
    async *read(from, to, readAhead, signal) {
      for await (const block of log.read(from, to, readAhead, signal)) {
        yield hasGap(block) && (await mayBeCompacted(signal)) ? { ...block, lacks: COMPACTED } : block;
      }
    },
  };
}
