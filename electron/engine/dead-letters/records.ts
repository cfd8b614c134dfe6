import { offered } from '../../brokers/adapter.ts';
import type { Topic } from '../../brokers/adapter.ts';
import type { Convention, LetterFacts } from '../../brokers/dead-letters.ts';
import { failedRange, reasonFor } from '../scan/holes.ts';
import { offsetsOf } from '../scan/lines.ts';
import type { RangeReader } from '../scan/range-reader.ts';
import { isEmpty } from '../scan/part-range.ts';
import type { PartRange } from '../scan/part-range.ts';
import type { Run } from '../scan/task.ts';
import { PackedRecord } from '../scan/filter/packed.ts';

export interface Records {
  partRange: PartRange;
  /** The records' bytes, one after another. */
  bytes: Buffer;
  records: PackedRecord[];
  /** The size of the range that they came from, as `PartLog.measure` gives it. */
  units: number;
}

type PackedRun = Run<'packed' | 'envelope'>;

function bytesOf({ lines }: PackedRun): Buffer {
  return lines ? Buffer.from(lines.bytes.buffer, 0, lines.bytes.length) : Buffer.alloc(0);
}

export function* recordsIn(run: PackedRun): Generator<PackedRecord> {
  if (!run.lines) return;
  const { ends } = run.lines;
  const bytes = bytesOf(run);
  for (const [index, offset] of offsetsOf(run.lines).entries()) {
    yield new PackedRecord(bytes.subarray(index === 0 ? 0 : ends[index - 1], ends[index]), offset);
  }
}

/**
 * One part after another, parents first, for readers that need no order by time. What it leaves out is in the reader's
 * coverage. If the reader reports holes, a part that fails is one, unless every part fails.
 */
export async function* readRecords(
  reader: RangeReader<'packed' | 'envelope'>,
  partRanges: PartRange[],
  signal: AbortSignal,
): AsyncGenerator<Records> {
  const { progress } = reader;
  let unfailed = partRanges.filter(({ excluded }) => !excluded).length;
  for (const partRange of partRanges) progress.admit(partRange);
  for (const partRange of partRanges.filter((each) => !isEmpty(each))) {
    let { from } = partRange;
    try {
      for await (const run of reader.forward(partRange, signal)) {
        progress.count(partRange, run);
        from = run.to;
        yield { partRange, units: run.units, bytes: bytesOf(run), records: [...recordsIn(run)] };
      }
    } catch (error) {
      const reason = reasonFor(error);
      if (signal.aborted || !reader.reportsHoles || !reason) throw error;
      if (reason !== 'removed') {
        unfailed--;
        if (unfailed === 0) throw error;
      }
      progress.holes.add(failedRange({ ...partRange, from }, reason, error));
    }
  }
  progress.finished = true;
}

export function conventionsOf(topic: Topic): readonly Convention[] {
  return offered(topic, 'deadLetters')?.conventions ?? [];
}

export function isUnrelated(topic: Topic, record: PackedRecord): boolean {
  return offered(topic, 'deadLetters')?.isUnrelated?.(record) ?? false;
}

export function readLetter(
  conventions: readonly Convention[],
  record: PackedRecord,
): { convention: Convention; facts: LetterFacts } | undefined {
  for (const convention of conventions) {
    const facts = convention.read(record);
    if (facts) return { convention, facts };
  }
  return undefined;
}
