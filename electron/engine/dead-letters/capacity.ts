import { WeirError } from '../../../shared/model/errors.ts';
import { compareOffsets } from '../../../shared/model/offset.ts';
import { mapLimited } from '../../async/flow.ts';
import { Log } from '../../log/log.ts';
import { PARTS_AT_ONCE } from '../consumers/position.ts';
import { RangeReader } from '../scan/range-reader.ts';
import type { ReadOptions } from '../scan/range-reader.ts';
import type { ScanContext } from '../scan/context.ts';
import { isEmpty, SEALED_END } from '../scan/part-range.ts';
import type { PartRange } from '../scan/part-range.ts';
import type { Selection } from '../scan/task.ts';
import type { Records } from './records.ts';

const log = new Log('dead-letters');

const MAX_LETTERS = 1_000_000;
/** This many letters are read before the queue's size is estimated from its letters per log unit. */
const SAMPLED_LETTERS = 3000;
/** The estimate is rough, so a count is made well before it reaches the limit. */
const COUNT_FROM = 0.5 * MAX_LETTERS;
/** One reader mostly waits for the broker's storage, so several count a slice each. */
const COUNTERS = 4;

type Wanted = Omit<Selection, 'shape'>;

async function slicesOf(partRange: PartRange, signal: AbortSignal): Promise<PartRange[]> {
  const { topic, part, from } = partRange;
  const slices: PartRange[] = [];
  let { to } = partRange;
  while (slices.length < COUNTERS - 1 && to !== SEALED_END) {
    const cut = await topic.log(part).before(to, MAX_LETTERS / COUNTERS, signal);
    if (cut === null || compareOffsets(cut, from) <= 0) break;
    slices.push({ ...partRange, from: cut, to });
    to = cut;
  }
  return [...slices, { ...partRange, to }];
}

/** Refuses more letters than memory holds. Counting is many times cheaper than keeping, so a large queue is counted first. */
export class Capacity {
  readonly #scanContext: ScanContext;
  readonly #partRanges: PartRange[];
  readonly #wanted: Wanted;
  readonly #options: ReadOptions;
  readonly #sample = { records: 0, units: 0 };
  #size: Promise<number> | undefined;
  #isCounted = false;

  constructor(scanContext: ScanContext, partRanges: PartRange[], wanted: Wanted, options: ReadOptions) {
    this.#scanContext = scanContext;
    this.#partRanges = partRanges.filter((partRange) => !isEmpty(partRange) && partRange.failure === undefined);
    this.#wanted = wanted;
    this.#options = options;
  }

  /** Call it with each run, and the number of letters so far. Throws LIMIT_EXCEEDED. */
  async check({ records, units }: Records, letters: number, signal: AbortSignal): Promise<void> {
    const sample = this.#sample;
    sample.records += records.length;
    sample.units += units;
    let isTooMany = letters > MAX_LETTERS;
    // Where some messages are no letters, only reading tells how many are.
    const canEstimate = letters >= SAMPLED_LETTERS && letters === sample.records;
    // A queue's first batches are often its smallest, so the estimate is made again as the sample grows.
    if (!isTooMany && !this.#isCounted && canEstimate && (await this.#estimate(signal)) > COUNT_FROM) {
      this.#isCounted = true;
      isTooMany = await this.#countsPastLimit(signal).catch(
        log.fallBack('Could not count the letters, so their limit is checked as they are read', false),
      );
    }
    if (!isTooMany) return;
    throw new WeirError('LIMIT_EXCEEDED', `Weir takes at most ${MAX_LETTERS.toLocaleString('en')} messages at once.`, {
      hint: 'Search the topic with a range of time or a filter, and replay what that finds.',
    });
  }

  async #estimate(signal: AbortSignal): Promise<number> {
    const { records, units } = this.#sample;
    return ((await (this.#size ??= this.#measure(signal))) * records) / Math.max(1, units);
  }

  async #measure(signal: AbortSignal): Promise<number> {
    const sizes = await mapLimited(this.#partRanges, PARTS_AT_ONCE, ({ topic, part, from, to }) =>
      topic
        .log(part)
        .measure(from, to, signal)
        .catch(
          log.fallBack('Could not measure a part, so the limit on letters is checked as they are read', 0, {
            part: part.id,
          }),
        ),
    );
    return sizes.reduce((sum, size) => sum + size, 0);
  }

  async #countsPastLimit(signal: AbortSignal): Promise<boolean> {
    const takesAll = Object.values(this.#wanted.criteria).every((criterion) => criterion === undefined);
    const shape = takesAll ? 'count' : 'cell';
    const reader = new RangeReader(this.#scanContext, { ...this.#wanted, shape }, this.#options);
    let count = 0;
    const { length } = this.#partRanges;
    const slices =
      length < COUNTERS
        ? (await Promise.all(this.#partRanges.map((partRange) => slicesOf(partRange, signal)))).flat()
        : this.#partRanges;
    await mapLimited(slices, COUNTERS, async (slice) => {
      if (count > MAX_LETTERS) return;
      for await (const { scanned, hits } of reader.forward(slice, signal)) {
        count += takesAll ? scanned : hits.length;
        if (count > MAX_LETTERS) return;
      }
    });
    return count > MAX_LETTERS;
  }
}
