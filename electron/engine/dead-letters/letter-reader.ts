import { isDeepStrictEqual } from 'node:util';
import type { QueueMark } from '../../../shared/model/dead-letter.ts';
import { WeirError } from '../../../shared/model/errors.ts';
import { rolesOf } from '../../../shared/model/queue-fields.ts';
import type { Topic } from '../../brokers/adapter.ts';
import type { ScanContext } from '../scan/context.ts';
import { PackedRecord } from '../scan/filter/packed.ts';
import type { PartRange } from '../scan/part-range.ts';
import { QueueReading } from './queue-reading.ts';
import type { ReadLetters, SavedReading } from './queue-reading.ts';
import type { Records } from './records.ts';
import { takeSample } from './sample.ts';

export type LetterRun = Records & ReadLetters;

function joined(records: PackedRecord[]): Pick<Records, 'bytes' | 'records'> {
  const bytes = Buffer.concat(records.map((record) => record.bytes));
  let at = 0;
  const slices = records.map(
    (record) => new PackedRecord(bytes.subarray(at, (at += record.bytes.length)), record.offset),
  );
  return { bytes, records: slices };
}

/** Turns the records of one queue, or of the topics that a search reads, into letters. */
export class LetterReader {
  readonly readings = new Map<Topic, QueueReading>();
  readonly #scanContext: ScanContext;
  readonly #isQueue: boolean;
  #saved: SavedReading[] = [];

  constructor(scanContext: ScanContext, isQueue: boolean) {
    this.#scanContext = scanContext;
    this.#isQueue = isQueue;
  }

  /** Whether a convention or a mark says that the failure added this header. */
  owns(header: string): boolean {
    return this.readings.values().some((reading) => reading.owns(header));
  }

  save(): SavedReading[] {
    return [...this.readings.values()].map((reading) => reading.save());
  }

  /** Call it before `read`, to read as an earlier reader did. `read` then refuses if a mark has changed since. */
  restore(saved: SavedReading[]): void {
    this.#saved = saved;
  }

  async *read(runs: AsyncGenerator<Records>, partRanges: PartRange[], signal: AbortSignal): AsyncGenerator<LetterRun> {
    try {
      for (const topic of new Set(partRanges.map((partRange) => partRange.topic))) {
        this.readings.set(topic, await this.#open(topic, signal));
      }
      const [queue] = this.readings.values();
      if (queue?.wantsProposal && this.#saved.length === 0) {
        const { letters, taken } = await takeSample(this.#scanContext, runs, partRanges, signal);
        await queue.propose(
          letters.splice(0).map(({ record }) => record),
          signal,
        );
        for (let run = taken.shift(); run; run = taken.shift()) yield await this.#toLetters(run, signal);
      }
      for await (const run of runs) yield await this.#toLetters(run, signal);
    } finally {
      await runs.return(undefined);
    }
  }

  async #open(topic: Topic, signal: AbortSignal): Promise<QueueReading> {
    const { connection } = this.#scanContext;
    const { name } = topic.summary;
    const mark = await connection.notes.get(name, 'queue');
    const saved = this.#saved.find((each) => each.topic === name);
    if (!saved) return QueueReading.open(connection, topic, { mark, isQueue: this.#isQueue }, signal);
    const meaning = (of: QueueMark | null): unknown => [of?.source, of?.fields && rolesOf(of.fields)];
    if (isDeepStrictEqual(meaning(mark), meaning(saved.mark))) {
      return QueueReading.restore(connection, topic, saved, this.#isQueue);
    }
    const cause = `${name} has been marked anew since the job began, so its letters may have another source or content.`;
    throw new WeirError('PLAN_STALE', cause, { hint: 'Nothing was changed. Plan the rest again.' });
  }

  async #toLetters(run: Records, signal: AbortSignal): Promise<LetterRun> {
    const { records, facts } = await this.readings.get(run.partRange.topic)!.read(run.records, signal);
    return { ...run, facts, ...(records !== run.records && joined(records)) };
  }
}
