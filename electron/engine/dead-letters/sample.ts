import { PackedRecord } from '../scan/filter/packed.ts';
import type { ScanContext } from '../scan/context.ts';
import { reasonFor } from '../scan/holes.ts';
import { isEmpty } from '../scan/part-range.ts';
import type { PartRange } from '../scan/part-range.ts';
import { RangeReader } from '../scan/range-reader.ts';
import { conventionsOf, isUnrelated, readLetter } from './records.ts';
import type { Records } from './records.ts';

export const OLDEST_SAMPLED = 1000;
const MAX_HELD_BYTES = 8 * 1024 * 1024;
const NEWEST_SAMPLED = 50;
const PARTS_SAMPLED = 8;

export interface QueueSample {
  letters: { part: string; record: PackedRecord }[];
  isWhole: boolean;
  /** The runs that were taken to get it, for a caller that reads on. */
  taken: Records[];
}

async function newestIn(scanContext: ScanContext, partRange: PartRange, signal: AbortSignal): Promise<PackedRecord[]> {
  const reader = new RangeReader(scanContext, { criteria: {}, shape: 'packed' }, { expected: NEWEST_SAMPLED });
  try {
    for await (const { hits } of reader.backward(partRange, signal)) {
      if (hits.length === 0) continue;
      const newest = hits.slice(0, NEWEST_SAMPLED).reverse();
      return newest.map(({ offset, message: { bytes, start, end } }) => {
        return new PackedRecord(Buffer.from(bytes.subarray(start, end)), offset);
      });
    }
  } catch (error) {
    // A sample can do without one part, and the scan that reads it reports the hole.
    if (signal.aborted || !reasonFor(error)) throw error;
  }
  return [];
}

/**
 * Takes the first letters from a scan of a queue, and leaves the scan open. Of a longer queue that no convention
 * explains it also reads the newest, since writers change their habits.
 */
export async function takeSample(
  scanContext: ScanContext,
  runs: AsyncIterator<Records>,
  partRanges: PartRange[],
  signal: AbortSignal,
): Promise<QueueSample> {
  const taken: Records[] = [];
  let [count, bytes, hasEnded] = [0, 0, false];
  while (!hasEnded && count <= OLDEST_SAMPLED && bytes < MAX_HELD_BYTES) {
    const next = await runs.next();
    hasEnded = next.done === true;
    if (next.done) continue;
    taken.push(next.value);
    count += next.value.records.length;
    bytes += next.value.bytes.length;
  }
  const located = ({ topic, part }: PartRange, records: PackedRecord[]): QueueSample['letters'] =>
    records.filter((record) => !isUnrelated(topic, record)).map((record) => ({ part: part.id, record }));
  const oldest = taken.flatMap(({ partRange, records }) => located(partRange, records.slice(0, OLDEST_SAMPLED)));
  const letters = oldest.slice(0, OLDEST_SAMPLED);
  const conventions = partRanges[0] ? conventionsOf(partRanges[0].topic) : [];
  if (hasEnded || letters.every(({ record }) => readLetter(conventions, record)?.facts.origin)) {
    return { letters, isWhole: hasEnded, taken };
  }
  const readable = partRanges.filter((partRange) => !isEmpty(partRange) && partRange.failure === undefined);
  const seen = new Set(letters.map(({ part, record }) => `${part}/${record.offset}`));
  for (const partRange of readable.slice(-PARTS_SAMPLED)) {
    const newest = located(partRange, await newestIn(scanContext, partRange, signal));
    letters.push(...newest.filter(({ part, record }) => !seen.has(`${part}/${record.offset}`)));
  }
  return { letters, isWhole: false, taken };
}
