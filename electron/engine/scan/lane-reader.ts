import { hasCode } from '../../../shared/model/errors.ts';
import { compareOffsets, earlierOffset, laterOffset, START } from '../../../shared/model/offset.ts';
import type { Offset } from '../../../shared/model/offset.ts';
import { mapAhead } from '../../async/flow.ts';
import { offered } from '../../brokers/adapter.ts';
import type { Extent, Prefilter, ReadAhead } from '../../brokers/adapter.ts';
import { omittedBlock } from '../../brokers/block.ts';
import type { Block, Omission } from '../../brokers/block.ts';
import type { Connection } from '../connections/connection.ts';
import { Decodings } from '../schemas/decodings.ts';
import { withheldRanges } from './extents.ts';
import { SEALED_END } from './lane.ts';
import type { Lane } from './lane.ts';
import { allHits } from './lines.ts';
import { FIRST_CONTACT_MS, Patience } from './patience.ts';
import { prefilterFor } from './prefilter.ts';
import { Progress } from './progress.ts';
import type { Run, Selection, Shape } from './task.ts';
import type { WorkerPool } from './worker-pool.ts';

// These budgets are for a whole scan, and are shared out among the parts that it has open.
const READ_AHEAD_BYTES = 16 * 1024 * 1024;
const READ_AHEAD_MESSAGES = 100_000;
/** Where most messages match, small blocks let their results die young, which keeps the heaps small. */
const READ_AHEAD_WEIGHT = 3 * 1024 * 1024;
/** Among thousands of parts a share would be a message or two, and each block has its overhead. */
const LEAST_AHEAD_MESSAGES = 400;
const LEAST_AHEAD_WEIGHT = 48 * 1024;
const BLOCKS_IN_FLIGHT = 6;
/** A part whose run is over its share of this sifts the next only when asked for it. */
const SIFT_AHEAD_WEIGHT = 32 * 1024 * 1024;
const BACKWARD_WINDOW_MESSAGES = 400_000;
const BACKWARD_WINDOW_WEIGHT = 24 * 1024 * 1024;

const FIRST_BACKWARD_WINDOW = 2000;
/** So that a mistyped field or a wrong schema shows as errors, and not as a search without matches. */
const THOROUGH_MESSAGES_PER_PART = 1000;

const UNEXPLAINED: Omission = { reason: 'unreachable', cause: 'The broker sent none of it, and gave no reason.' };
const START_MOVED: Omission = {
  reason: 'removed',
  cause: 'The start of the log has moved past it since the scan began.',
};

function omittedRun<S extends Shape>(from: Offset, to: Offset, omitted: Omission | undefined): Run<S> {
  const nothing = { scanned: 0, ruledOut: 0, undecodable: 0, filterErrors: 0, units: 0, weight: 0 };
  return { from, to, ...nothing, hits: [], problems: [], times: null, ...(omitted && { omitted }) };
}

export interface Workbench {
  connection: Connection;
  pool: WorkerPool;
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
  progress?: Progress;
}

/** Turns lanes into runs of matching messages: fetches blocks, paces them, sifts them in workers, outlasts outages. */
export class LaneReader<S extends Shape> {
  readonly progress: Progress;
  readonly reportsHoles: boolean;
  readonly #bench: Workbench;
  readonly #selection: Selection<S>;
  readonly #options: ReadOptions;
  readonly #decodings: Decodings;
  readonly #siftedMessages = new Map<Lane['part'], number>();
  #weightPerMessage = 0;
  #hasSifted = false;
  /** For blocks that hide their schema versions, the best guess is those of the one before. */
  readonly #lastVersions = new Map<Lane['part'], string[]>();
  #openLanes = 0;
  #hasWorked = false;

  constructor(bench: Workbench, selection: Selection<S>, options: ReadOptions = {}) {
    this.progress = options.progress ?? new Progress();
    this.reportsHoles = options.reportsHoles ?? false;
    this.#bench = bench;
    this.#selection = selection;
    this.#options = options;
    this.#decodings = new Decodings(bench.connection.notes);
    bench.pool.warm();
  }

  async *forward(lane: Lane, signal: AbortSignal): AsyncGenerator<Run<S>> {
    using _ = this.#open();
    const to = await this.#endOf(lane, signal);
    if (compareOffsets(lane.from, to) < 0) yield* this.#runs(lane, lane.from, to, signal);
  }

  /** From `lane.from` on, for as long as the signal allows. */
  async *live(lane: Lane, signal: AbortSignal): AsyncGenerator<Run<S>> {
    using _ = this.#open();
    yield* this.#runs(lane, lane.from, null, signal);
  }

  /** Logs read only forwards, so this reads one window after another, each before the last, and turns it round. */
  async *backward(lane: Lane, signal: AbortSignal): AsyncGenerator<Run<S>> {
    using _ = this.#open();
    const log = lane.topic.log(lane.part);
    let to = await this.#endOf(lane, signal);
    let size = Math.min(this.#options.expected ?? Infinity, FIRST_BACKWARD_WINDOW);
    while (compareOffsets(lane.from, to) < 0) {
      // Nothing of a window shows until all of it is read, so under a rate cap it is at most half a second's worth.
      size = Math.min(size, this.#share((this.#bench.connection.profile.maxMessagesPerSecond ?? Infinity) / 2));
      const earlier = await this.#patience(lane).persist(() => log.before(to, size, signal), signal);
      if (earlier === null) return yield* this.#removedBefore(lane, to, signal);
      const budget = this.#share(BACKWARD_WINDOW_WEIGHT);
      const kept: Run<S>[] = [];
      let weight = 0;
      let keptWeight = 0;
      for await (const run of this.#runs(lane, laterOffset(earlier, lane.from), to, signal)) {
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

  /** Nothing lies before `to` now, which may not have been so when the lane was planned. */
  async *#removedBefore(lane: Lane, to: Offset, signal: AbortSignal): AsyncGenerator<Run<S>> {
    if (!lane.fixed) return;
    const { start, end } = await this.extentOf(lane, signal);
    const gone = end === START ? to : earlierOffset(start, to);
    if (compareOffsets(lane.from, gone) < 0) yield omittedRun(lane.from, gone, START_MOVED);
  }

  #runs(lane: Lane, from: Offset, to: Offset | null, signal: AbortSignal): AsyncGenerator<Run<S>> {
    let lastWeight = 0;
    const depth = (): number => (lastWeight > this.#share(SIFT_AHEAD_WEIGHT) ? 0 : this.#share(BLOCKS_IN_FLIGHT));
    const blocks = (fetching: AbortSignal): AsyncIterable<Block> => this.#blocks(lane, from, to, fetching);
    const sift = async (block: Block, sifting: AbortSignal): Promise<Run<S>> => {
      const run = await this.#sift(lane, block, sifting);
      lastWeight = run.weight;
      return run;
    };
    return mapAhead(blocks, sift, depth, signal);
  }

  async *#blocks(lane: Lane, start: Offset, to: Offset | null, signal: AbortSignal): AsyncGenerator<Block> {
    const progress = this.progress.of(lane);
    const log = lane.topic.log(lane.part);
    const patience = this.#patience(lane);
    const meter = this.#bench.connection.limiter.meter(lane, this.#options.fullSpeed ?? false, (reason) => {
      progress.throttled = reason;
    });
    const prefilter = await this.#prefilter(lane);
    // A filter's mistakes show on the first messages, so the server must not leave those out.
    const unfiltered = this.#selection.criteria.where === undefined ? 0 : THOROUGH_MESSAGES_PER_PART;
    let fetched = 0;
    const readAhead = (): ReadAhead => {
      // A caller that wants few gets little ahead at first, and more the longer it goes on asking.
      const wanted = Math.max(this.#options.expected ?? Infinity, fetched + progress.scanned);
      const affordable = Math.min(READ_AHEAD_MESSAGES, READ_AHEAD_WEIGHT / this.#weightPerMessage);
      const least = this.#hasSifted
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
          patience.recovered();
          fetched += block.messages;
          await meter.spend(block, signal);
          progress.throttled = block.throttled ?? null;
          // No adapter can skip a range in silence: what its blocks leave uncovered is a hole.
          if (compareOffsets(from, block.from) < 0) yield omittedBlock(from, block.from, UNEXPLAINED);
          from = block.to;
          yield block;
        }
        if (to !== null && compareOffsets(from, to) < 0) yield omittedBlock(from, to, UNEXPLAINED);
        return patience.recovered();
      } catch (error) {
        // Only a connection that worked can be lost.
        this.#hasWorked ||= hasCode(error, 'CONNECTION_LOST');
        await patience.endure(error, signal);
        // A quiet part sends no block to show that the broker is back, so ask it something.
        if (to === null) await patience.persist(() => log.end(signal), signal);
      }
    }
  }

  async #sift(lane: Lane, block: Block, signal: AbortSignal): Promise<Run<S>> {
    const { topic, part } = lane;
    if (block.omitted) {
      // A lane that starts wherever the log does has lost nothing before that.
      const isBeforeLog = block.omitted.reason === 'removed' && block.from === START && !lane.fixed;
      return omittedRun(block.from, block.to, isBeforeLog ? undefined : block.omitted);
    }
    const fetched = { messages: block.messages, bytes: block.bytes.length };
    const sifted = this.#siftedMessages.get(part) ?? 0;
    this.#siftedMessages.set(part, sifted + block.messages);
    const versions = block.hidesSchemas ? (this.#lastVersions.get(part) ?? []) : block.schemaVersions;
    // The bytes are moved to the worker, which may yet ask for other schemas.
    const copy = block.hidesSchemas && block.bytes.slice();
    const decodings = await this.#patience(lane).persist(() => this.#decodings.for(topic, versions), signal);
    const task = {
      blockFormat: topic.blockFormat,
      block,
      topic: topic.summary.name,
      part: part.id,
      selection: this.#selection,
      ...decodings,
      thoroughMessages: THOROUGH_MESSAGES_PER_PART - sifted,
      problemsWanted: this.progress.problemsWanted,
    };
    const run = await this.#bench.pool.sift(task, signal);
    const { schemaVersions = [] } = run;
    if (copy && schemaVersions.some((version) => !(version in decodings.decodings))) {
      this.#lastVersions.set(part, schemaVersions);
      this.#siftedMessages.set(part, sifted);
      return this.#sift(lane, { ...block, bytes: copy, schemaVersions, hidesSchemas: false }, signal);
    }
    const weight = run.weight / Math.max(1, run.scanned);
    this.#weightPerMessage = this.#hasSifted ? (this.#weightPerMessage + weight) / 2 : weight;
    this.#hasSifted = true;
    return Object.assign(run as Run<S>, { fetched }, block.lacks && { omitted: block.lacks });
  }

  async #prefilter({ topic }: Lane): Promise<Prefilter | undefined> {
    const textual = !offered(topic, 'schemas') && (await this.#decodings.for(topic, [])).override === null;
    return prefilterFor(this.#selection.criteria, textual);
  }

  extentOf(lane: Lane, signal: AbortSignal): Promise<Extent> {
    return this.#patience(lane).persist(() => lane.topic.log(lane.part).extent(signal), signal);
  }

  async #endOf(lane: Lane, signal: AbortSignal): Promise<Offset> {
    if (lane.failure !== undefined) throw lane.failure;
    if (lane.to !== SEALED_END) return lane.to;
    const extent = await this.extentOf(lane, signal);
    for (const range of withheldRanges(lane, extent)) this.progress.holes.add(range);
    return extent.end;
  }

  #patience(lane: Lane): Patience {
    const limitMs = (): number => {
      if (lane.followed) return Infinity;
      const hasWorked = this.#hasWorked || (this.#options.progress !== undefined && lane.fixed);
      return Math.min(
        this.progress.patienceMs,
        hasWorked && lane.part.offline === undefined ? Infinity : FIRST_CONTACT_MS,
      );
    };
    return new Patience(limitMs, (failure) => this.progress.waitFor(lane, failure));
  }

  #share(budget: number): number {
    return Math.ceil(budget / Math.max(1, this.#openLanes));
  }

  #open(): Disposable {
    this.#openLanes++;
    return { [Symbol.dispose]: () => this.#openLanes-- };
  }
}
