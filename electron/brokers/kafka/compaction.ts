import { PartitionReader } from './partition-reader.ts';
import type { FetchPosition, PartitionSource } from './partition-reader.ts';

/** Whether a range lacks any offset. Markers and aborted records take offsets too, so it goes by the batches' headers. */
export async function hasGaps(
  source: PartitionSource,
  partition: number,
  { from, to }: { from: number; to: number },
  signal: AbortSignal,
): Promise<boolean> {
  const reader = new PartitionReader(
    source,
    { topic: source.topic, partition },
    { offset: to, epoch: undefined },
    signal,
  );
  for (let position: FetchPosition = { offset: from, epoch: undefined }; position.offset < to;) {
    const step = await reader.step(position, Infinity);
    if ('omitted' in step) return true;
    let expected = position.offset;
    for (const { baseOffset, nextOffset, count } of step.batches) {
      if (expected < to && (baseOffset > expected || count < nextOffset - baseOffset)) return true;
      expected = nextOffset;
    }
    position = step.next;
  }
  return false;
}
