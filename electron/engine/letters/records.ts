import { offered } from '../../brokers/adapter.ts';
import type { Topic } from '../../brokers/adapter.ts';
import type { Convention, LetterFacts } from '../../brokers/dead-letters.ts';
import { failedRange, reasonFor } from '../scan/holes.ts';
import type { LaneReader } from '../scan/lane-reader.ts';
import { isEmpty } from '../scan/lane.ts';
import type { Lane } from '../scan/lane.ts';
import type { Hit } from '../scan/task.ts';
import { PackedRecord } from '../sift/packed.ts';

export interface Records {
  lane: Lane;
  /** The records' bytes, one after another. */
  bytes: Buffer;
  records: PackedRecord[];
  /** The size of the range that they came from, as `PartLog.measure` gives it. */
  units: number;
}

export function toRecords(hits: Hit<'packed' | 'envelope'>[]): Pick<Records, 'bytes' | 'records'> {
  const bytes = Buffer.allocUnsafe(hits.reduce((sum, { message }) => sum + message.length, 0));
  let at = 0;
  const records = hits.map(({ offset, message }) => {
    const start = at;
    at += bytes.write(message, at, 'latin1');
    return new PackedRecord(bytes.subarray(start, at), offset);
  });
  return { bytes, records };
}

/**
 * One part after another, parents first, for readers that need no order by time. What it leaves out is in the reader's
 * coverage. If the reader reports holes, a part that fails is one, unless every part fails.
 */
export async function* readRecords(
  reader: LaneReader<'packed' | 'envelope'>,
  lanes: Lane[],
  signal: AbortSignal,
): AsyncGenerator<Records> {
  const { progress } = reader;
  let unfailed = lanes.filter(({ excluded }) => !excluded).length;
  for (const lane of lanes) progress.admit(lane);
  for (const lane of lanes.filter((each) => !isEmpty(each))) {
    let { from } = lane;
    try {
      for await (const run of reader.forward(lane, signal)) {
        progress.count(lane, run);
        from = run.to;
        yield { lane, units: run.units, ...toRecords(run.hits) };
      }
    } catch (error) {
      const reason = reasonFor(error);
      if (signal.aborted || !reader.reportsHoles || !reason || (reason !== 'removed' && --unfailed === 0)) throw error;
      progress.holes.add(failedRange({ ...lane, from }, reason, error));
    }
  }
  progress.finished = true;
}

export function conventionsOf(topic: Topic): readonly Convention[] {
  return offered(topic, 'deadLetters')?.conventions ?? [];
}

export function isBystander(topic: Topic, record: PackedRecord): boolean {
  return offered(topic, 'deadLetters')?.isBystander?.(record) ?? false;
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
