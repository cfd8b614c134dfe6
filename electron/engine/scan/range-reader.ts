import { hasCode } from '../../../shared/model/errors.ts';
import { compareOffsets, earlierOffset, laterOffset, START } from '../../../shared/model/offset.ts';
import type { Offset } from '../../../shared/model/offset.ts';
import { mapAhead } from '../../async/flow.ts';
import { offered } from '../../brokers/adapter.ts';
import type { Extent, Prefilter, ReadAhead } from '../../brokers/adapter.ts';
import { omittedBlock } from '../../brokers/block.ts';
import type { Block, Omission } from '../../brokers/block.ts';
import { Decodings } from './schemas/decodings.ts';
import { withheldRanges } from './extents.ts';
import { SEALED_END } from './part-range.ts';
import type { PartRange } from './part-range.ts';
import { allHits } from './lines.ts';
import { FIRST_CONTACT_MS, RetryBudget } from './retry-budget.ts';
import { prefilterFor } from './prefilter.ts';
import { ProgressTracker } from './progress.ts';
import type { Run, Selection, HitShape } from './task.ts';
import type { ScanContext } from './context.ts';

// These budgets are for a whole scan, and are shared out among the parts that it has open.
const READ_AHEAD_BYTES = 16 * 1024 * 1024;
const READ_AHEAD_MESSAGES = 100_000;
/**
 * Where most messages match, small blocks let their results be garbage-collected early, which keeps the heaps small.
 */
const READ_AHEAD_WEIGHT = 3 * 1024 * 1024;
/** Among thousands of parts a share would be a message or two, and each block has its overhead. */
const LEAST_AHEAD_MESSAGES = 400;
const LEAST_AHEAD_WEIGHT = 96 * 1024;
const BLOCKS_IN_FLIGHT = 6;
/** A part whose run is over its share of this filters the next only when asked for it. */
const FILTER_AHEAD_WEIGHT = 32 * 1024 * 1024;
const BACKWARD_WINDOW_MESSAGES = 400_000;
const BACKWARD_WINDOW_WEIGHT = 24 * 1024 * 1024;

const FIRST_BACKWARD_WINDOW = 2000;
/**
 * This many messages of each part are always decoded and tested, so that a mistyped field or a wrong schema shows as
 * errors, and not as a search without matches.
 */
const THOROUGH_MESSAGES_PER_PART = 1000;

const UNEXPLAINED: Omission = { reason: 'unreachable', cause: 'The broker sent none of it, and gave no reason.' };
const START_MOVED: Omission = {
  reason: 'removed',
  cause: 'The start of the log has moved past it since the scan began.',
};

function omittedRun<S extends HitShape>(from: Offset, to: Offset, omitted: Omission | undefined): Run<S> {
  const nothing = { scanned: 0, ruledOut: 0, undecodable: 0, filterErrors: 0, units: 0, weight: 0 };
  return { from, to, ...nothing, hits: [], problems: [], times: null, ...(omitted && { omitted }) };
}

export interface ReadOptions {
  /** See `Search.fullSpeed`. */
  fullSpeed?: boolean;
  /** About how many messages the caller will take, if it is few. */
  expected?: number | undefined;
  /** Fetches at most this many messages ahead. With very few, an adapter does not wait to fill a block. */
  mostAhead?: number | undefined;
  /** The caller passes the coverage on, so a part that fails becomes a hole in it. Otherwise that fails the scan. */
  reportsHoles?: boolean;
  /** The one that planning already reported to. */
  progress?: ProgressTracker;
}

/** Turns ranges into runs of matching messages: fetches blocks, paces them, filters them in workers, outlasts outages. */
export class RangeReader<S extends HitShape> {
  readonly progress: ProgressTracker;
  readonly reportsHoles: boolean;
  readonly scanContext: ScanContext;
  readonly #selection: Selection<S>;
  readonly #options: ReadOptions;
  readonly #decodings: Decodings;
  readonly #filteredMessages = new Map<PartRange['part'], number>();
  #weightPerMessage = 0;
  #hasFiltered = false;
  /** For blocks that hide their schema versions, the best guess is those of the one before. */
  readonly #lastVersions = new Map<PartRange['part'], string[]>();
  #openRanges = 0;
  #hasWorked = false;

  constructor(scanContext: ScanContext, selection: Selection<S>, options: ReadOptions = {}) {
    this.progress = options.progress ?? new ProgressTracker();
    this.reportsHoles = options.reportsHoles ?? false;
    this.scanContext = scanContext;
    this.#selection = selection;
    this.#options = options;
    this.#decodings = new Decodings(scanContext.connection.notes);
    scanContext.pool.warm();
  }

  async *forward(partRange: PartRange, signal: AbortSignal): AsyncGenerator<Run<S>> {
    using _ = this.#open();
    const to = await this.#endOf(partRange, signal);
    if (compareOffsets(partRange.from, to) < 0) yield* this.#runs(partRange, partRange.from, to, signal);
  }

  /** From `partRange.from` on, for as long as the signal allows. */
  async *live(partRange: PartRange, signal: AbortSignal): AsyncGenerator<Run<S>> {
    using _ = this.#open();
    yield* this.#runs(partRange, partRange.from, null, signal);
  }

  /**
   * Brokers read only forwards. So this reads a window at the end, yields it reversed, and then reads the window before
   * it.
   */
  async *backward(partRange: PartRange, signal: AbortSignal): AsyncGenerator<Run<S>> {
    using _ = this.#open();
    const log = partRange.topic.log(partRange.part);
    let to = await this.#endOf(partRange, signal);
    let size = Math.min(this.#options.expected ?? Infinity, FIRST_BACKWARD_WINDOW);
    while (compareOffsets(partRange.from, to) < 0) {
      // Nothing of a window shows until all of it is read, so under a rate cap it is at most half a second's worth.
      size = Math.min(size, this.#share((this.scanContext.connection.profile.maxMessagesPerSecond ?? Infinity) / 2));
      const earlier = await this.#retryBudget(partRange).persist(() => log.before(to, size, signal), signal);
      if (earlier === null) return yield* this.#removedBefore(partRange, to, signal);
      const budget = this.#share(BACKWARD_WINDOW_WEIGHT);
      const kept: Run<S>[] = [];
      let weight = 0;
      let keptWeight = 0;
      for await (const run of this.#runs(partRange, laterOffset(earlier, partRange.from), to, signal)) {
        kept.push(run);
        weight += run.weight;
        keptWeight += run.weight;
        // More matches than fit: the oldest are let go, and the next window reads them again.
        while (keptWeight > budget && kept.length > 1) keptWeight -= kept.shift()?.weight ?? 0;
      }
      to = kept[0]?.from ?? earlier;
      const growth = Math.min(4, (0.7 * budget) / Math.max(1, weight));
      size = Math.ceil(Math.min(size * growth, this.#share(BACKWARD_WINDOW_MESSAGES)));
      for (let run = kept.pop(); run; run = kept.pop())
        yield { ...run, lines: undefined, hits: allHits(run).reverse() };
    }
  }

  /**
   * Nothing is stored before `to` any more. If the part had messages there when the range was planned, this yields a
   * hole for them.
   */
  async *#removedBefore(partRange: PartRange, to: Offset, signal: AbortSignal): AsyncGenerator<Run<S>> {
    if (!partRange.fixed) return;
    const { start, end } = await this.extentOf(partRange, signal);
    const gone = end === START ? to : earlierOffset(start, to);
    if (compareOffsets(partRange.from, gone) < 0) yield omittedRun(partRange.from, gone, START_MOVED);
  }

  #runs(partRange: PartRange, from: Offset, to: Offset | null, signal: AbortSignal): AsyncGenerator<Run<S>> {
    let lastWeight = 0;
    const depth = (): number => (lastWeight > this.#share(FILTER_AHEAD_WEIGHT) ? 0 : this.#share(BLOCKS_IN_FLIGHT));
    const blocks = (fetching: AbortSignal): AsyncIterable<Block> => this.#blocks(partRange, from, to, fetching);
    const filterBlock = async (block: Block, filtering: AbortSignal): Promise<Run<S>> => {
      const run = await this.#filterBlock(partRange, block, filtering);
      lastWeight = run.weight;
      return run;
    };
    return mapAhead(blocks, filterBlock, depth, signal);
  }

  async *#blocks(partRange: PartRange, start: Offset, to: Offset | null, signal: AbortSignal): AsyncGenerator<Block> {
    const progress = this.progress.of(partRange);
    const log = partRange.topic.log(partRange.part);
    const retryBudget = this.#retryBudget(partRange);
    const meter = this.scanContext.connection.limiter.meter(partRange, this.#options.fullSpeed ?? false, (reason) => {
      progress.throttled = reason;
    });
    const prefilter = await this.#prefilter(partRange, signal);
    // A filter's mistakes show on the first messages, so the server must not leave those out.
    const unfiltered = this.#selection.criteria.where === undefined ? 0 : THOROUGH_MESSAGES_PER_PART;
    let fetched = 0;
    const readAhead = (): ReadAhead => {
      // A caller that wants few gets little ahead at first, and more the longer it goes on asking.
      const wanted = Math.max(this.#options.expected ?? Infinity, fetched + progress.scanned);
      const affordable = Math.min(READ_AHEAD_MESSAGES, READ_AHEAD_WEIGHT / this.#weightPerMessage);
      const least = this.#hasFiltered
        ? Math.min(LEAST_AHEAD_MESSAGES, Math.floor(LEAST_AHEAD_WEIGHT / this.#weightPerMessage))
        : 0;
      const messages = Math.min(
        wanted,
        Math.max(least, this.#share(affordable)),
        meter.readAhead(),
        this.#options.mostAhead ?? Infinity,
      );
      const isFiltered = fetched + progress.scanned >= unfiltered;
      return { bytes: this.#share(READ_AHEAD_BYTES), messages, prefilter: isFiltered ? prefilter : undefined };
    };
    for (let from = start; to === null || compareOffsets(from, to) < 0;) {
      try {
        for await (const block of log.read(from, to, readAhead, signal)) {
          this.#hasWorked = true;
          retryBudget.recovered();
          fetched += block.messages;
          await meter.spend(block, signal);
          progress.throttled = block.throttled ?? null;
          // No adapter can skip a range in silence: what its blocks leave uncovered is a hole.
          if (compareOffsets(from, block.from) < 0) yield omittedBlock(from, block.from, UNEXPLAINED);
          from = block.to;
          yield block;
        }
        if (to !== null && compareOffsets(from, to) < 0) yield omittedBlock(from, to, UNEXPLAINED);
        return retryBudget.recovered();
      } catch (error) {
        // Only a connection that worked can be lost.
        this.#hasWorked ||= hasCode(error, 'CONNECTION_LOST');
        await retryBudget.backOff(error, signal);
        // A quiet part sends no block to show that the broker is back, so ask it something.
        if (to === null) await retryBudget.persist(() => log.end(signal), signal);
      }
    }
  }

  async #filterBlock(partRange: PartRange, block: Block, signal: AbortSignal): Promise<Run<S>> {
    const { topic, part } = partRange;
    if (block.omitted) {
      // A range that simply starts at the beginning of the log has no hole before the log's first message.
      const isBeforeLog = block.omitted.reason === 'removed' && block.from === START && !partRange.fixed;
      return omittedRun(block.from, block.to, isBeforeLog ? undefined : block.omitted);
    }
    const fetched = { messages: block.messages, bytes: block.bytes.length };
    const filtered = this.#filteredMessages.get(part) ?? 0;
    this.#filteredMessages.set(part, filtered + block.messages);
    const versions = block.hidesSchemas ? (this.#lastVersions.get(part) ?? []) : block.schemaVersions;
    // The bytes are transferred to the worker. A copy is kept in case the block needs other schemas and must be
    // filtered again.
    const copy = block.hidesSchemas && block.bytes.slice();
    const decodings = await this.#retryBudget(partRange).persist(() => this.#decodings.for(topic, versions), signal);
    const task = {
      blockFormat: topic.blockFormat,
      block,
      topic: topic.summary.name,
      part: part.id,
      selection: this.#selection,
      ...decodings,
      thoroughMessages: THOROUGH_MESSAGES_PER_PART - filtered,
      problemsWanted: this.progress.problemsWanted,
    };
    const run = await this.scanContext.pool.filterBlock(task, signal);
    const { schemaVersions = [] } = run;
    if (copy && schemaVersions.some((version) => !(version in decodings.decodings))) {
      this.#lastVersions.set(part, schemaVersions);
      this.#filteredMessages.set(part, filtered);
      return this.#filterBlock(partRange, { ...block, bytes: copy, schemaVersions, hidesSchemas: false }, signal);
    }
    const weight = run.weight / Math.max(1, run.scanned);
    this.#weightPerMessage = this.#hasFiltered ? (this.#weightPerMessage + weight) / 2 : weight;
    this.#hasFiltered = true;
    return Object.assign(run as Run<S>, { fetched }, block.lacks && { omitted: block.lacks });
  }

  async #prefilter({ topic }: PartRange, signal: AbortSignal): Promise<Prefilter | undefined> {
    const textual = !offered(topic, 'schemas') && (await this.#decodings.for(topic, [])).override === null;
    const { key, ...criteria } = this.#selection.criteria;
    const isStored = key !== undefined && (await this.#decodings.isStoredAsTyped(key, topic, signal));
    return prefilterFor({ ...criteria, key: isStored ? key : undefined }, textual);
  }

  extentOf(partRange: PartRange, signal: AbortSignal): Promise<Extent> {
    return this.#retryBudget(partRange).persist(() => partRange.topic.log(partRange.part).extent(signal), signal);
  }

  async #endOf(partRange: PartRange, signal: AbortSignal): Promise<Offset> {
    if (partRange.failure !== undefined) throw partRange.failure;
    if (partRange.to !== SEALED_END) return partRange.to;
    const extent = await this.extentOf(partRange, signal);
    for (const range of withheldRanges(partRange, extent)) this.progress.holes.add(range);
    return extent.end;
  }

  #retryBudget(partRange: PartRange): RetryBudget {
    const limitMs = (): number => {
      if (partRange.followed) return Infinity;
      const hasWorked = this.#hasWorked || (this.#options.progress !== undefined && partRange.fixed);
      return Math.min(
        this.progress.retryForMs,
        hasWorked && partRange.part.offline === undefined ? Infinity : FIRST_CONTACT_MS,
      );
    };
    return new RetryBudget(limitMs, (failure) => this.progress.waitFor(partRange, failure));
  }

  #share(budget: number): number {
    return Math.ceil(budget / Math.max(1, this.#openRanges));
  }

  #open(): Disposable {
    this.#openRanges++;
    return { [Symbol.dispose]: () => this.#openRanges-- };
  }
}
