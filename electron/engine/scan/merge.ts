import { setImmediate as nextTurn } from 'node:timers/promises';
import { offsetAfter } from '../../../shared/model/offset.ts';
import { mapLimited, scope, sleep } from '../../async/flow.ts';
import { Log } from '../../log/log.ts';
import { Heap } from './heap.ts';
import { failedRange, reasonFor } from './holes.ts';
import type { RangeReader } from './range-reader.ts';
import { isEmpty, partKey, SEALED_END } from './part-range.ts';
import type { Direction, OmittedRange, PartRange } from './part-range.ts';
import { hitAt, hitTimes } from './lines.ts';
import type { Hit, Run, HitShape } from './task.ts';

const log = new Log('scan');

/** A scan that ends sooner than this needs no estimate of its length. */
const MEASURE_AFTER_MS = 300;
const MEASURES_AT_ONCE = 4;
/** With this share of a run left, the next is asked for. Asking sooner would hold two runs for every part. */
const LOW_SHARE = 1 / 4;
/** Among thousands of parts, a batch of this size takes several hits from each while it is in the processor's cache. */
const MAX_BATCH_HITS = 16_384;
const NO_TIMES = new Float64Array(0);

/** The merge's progress through one part's range. */
interface Track<S extends HitShape> {
  planned: PartRange;
  /** The range that was still to be yielded when the current run arrived. */
  left: PartRange;
  /** Its index in the order that breaks ties. */
  order: number;
  /** The tracks that wait for this one: children going forward, parents going backward. */
  successors: Track<S>[];
  unfinishedPredecessors: number;
  run: Run<S> | undefined;
  /** The times of the current run's hits. Ranking by these touches far less memory than ranking by the hits does. */
  times: Float64Array;
  taken: number;
  /** Its next run, if that has been asked for early. */
  prefetched: Promise<IteratorResult<Run<S>>> | undefined;
  /** That run, once it is there. */
  arrived: Run<S> | undefined;
  done: boolean;
  /** It could not be read to its end, and the others went on without it. */
  hole: OmittedRange | undefined;
}

type Sources<S extends HitShape> = Map<Track<S>, AsyncGenerator<Run<S>>>;

/**
 * Merges ranges by publish time, but never against the order within a part or between parent and child.
 * It can be stopped and run again: each message comes out once.
 */
export class Merge<S extends HitShape> {
  readonly #reader: RangeReader<S>;
  readonly #forward: boolean;
  readonly #tracks: Track<S>[];
  readonly #byOrder: Track<S>[];
  /** The tracks that have a run, and those that need their next before anything can be handed on. */
  readonly #running: Heap;
  readonly #awaitingRun = new Set<Track<S>>();
  #isExhausted = false;

  constructor(reader: RangeReader<S>, partRanges: PartRange[], direction: Direction) {
    this.#reader = reader;
    this.#forward = direction === 'forward';
    this.#tracks = partRanges.map((planned, index) => ({
      planned,
      left: { ...planned },
      order: this.#forward ? index : partRanges.length - 1 - index,
      successors: [],
      unfinishedPredecessors: 0,
      run: undefined,
      times: NO_TIMES,
      taken: 0,
      prefetched: undefined,
      arrived: undefined,
      done: false,
      hole: undefined,
    }));
    this.#byOrder = this.#forward ? this.#tracks : this.#tracks.toReversed();
    this.#running = new Heap(partRanges.length);
    const byKey = new Map(this.#tracks.map((track) => [partKey(track.planned.topic, track.planned.part.id), track]));
    for (const track of this.#tracks) {
      const { topic, part } = track.planned;
      reader.progress.admit(track.planned);
      for (const id of this.#forward ? part.parents : part.children) {
        const predecessor = byKey.get(partKey(topic, id));
        predecessor?.successors.push(track);
        if (predecessor) track.unfinishedPredecessors++;
      }
    }
    for (const track of this.#tracks) if (track.unfinishedPredecessors === 0) this.#awaitingRun.add(track);
  }

  /** One for each planned range, empty where it is finished. A range that failed keeps what it has left. */
  remaining(): PartRange[] {
    return this.#tracks.map((track) => this.#leftOf(track));
  }

  /** Whether a range that has not failed has anything left. */
  get hasMore(): boolean {
    return this.#tracks.some((track) => !track.hole && !isEmpty(this.#leftOf(track)));
  }

  covered(): PartRange[] {
    return this.#tracks.map((track) => {
      const [{ topic, part, fixed, from, to }, left] = [track.planned, this.#leftOf(track)];
      return { topic, part, fixed, ...(this.#forward ? { from, to: left.from } : { from: left.to, to }) };
    });
  }

  /** A batch counts as handed on once it is yielded. With `estimate`, progress gets a fraction and a time left. */
  async *hits(signal: AbortSignal, { limit = Infinity, estimate = false } = {}): AsyncGenerator<Hit<S>[]> {
    using running = scope(signal);
    const { progress } = this.#reader;
    const sources: Sources<S> = new Map();
    progress.restartClock();
    progress.finished = false;
    if (this.#isExhausted) this.#retryFailed();
    if (estimate)
      this.#measure(running.signal).catch(log.drop('Could not measure the ranges, so progress has no fraction'));
    try {
      for (let wanted = limit; wanted > 0;) {
        signal.throwIfAborted();
        if (this.#awaitingRun.size > 0) {
          await Promise.all([...this.#awaitingRun].map((track) => this.#refill(track, sources, running.signal)));
          continue;
        }
        this.#isExhausted = this.#running.top === undefined;
        if (this.#isExhausted) break;
        const batch = this.#take(Math.min(wanted, MAX_BATCH_HITS), sources);
        wanted -= batch.length;
        progress.matched += batch.length;
        progress.finished = wanted === 0;
        yield batch;
        // Prefetched runs arrive only between turns of the event loop.
        if (batch.length === MAX_BATCH_HITS) await nextTurn();
      }
      progress.finished = true;
    } finally {
      running.abort();
      for (const track of sources.keys()) Object.assign(track, { prefetched: undefined, arrived: undefined });
      // The reads were just aborted, so their failures say nothing new.
      await Promise.allSettled(sources.values().map((source) => source.return(undefined)));
    }
  }

  #leftOf({ left, run, taken }: Track<S>): PartRange {
    if (!run || taken === 0) return { ...left };
    const last = hitAt(run, taken - 1).offset;
    return this.#forward ? { ...left, from: offsetAfter(last) } : { ...left, to: last };
  }

  async #refill(track: Track<S>, sources: Sources<S>, signal: AbortSignal): Promise<void> {
    const partRange = { ...track.left };
    if (isEmpty(partRange)) return this.#finish(track);
    const source =
      sources.get(track) ??
      (this.#forward ? this.#reader.forward(partRange, signal) : this.#reader.backward(partRange, signal));
    sources.set(track, source);
    let next: IteratorResult<Run<S>>;
    const { prefetched } = track;
    Object.assign(track, { prefetched: undefined, arrived: undefined });
    try {
      next = await (prefetched ?? source.next());
    } catch (error) {
      return this.#giveUp(track, error, signal);
    }
    if (next.done) return this.#finish(track);
    this.#startRun(track, next.value);
  }

  #startRun(track: Track<S>, run: Run<S>): void {
    Object.assign(track, { run, times: hitTimes(run), taken: 0, prefetched: undefined, arrived: undefined });
    this.#awaitingRun.delete(track);
    this.#running.push(track.order, this.#rank(track));
    this.#reader.progress.count(track.left, run);
  }

  #prefetch(track: Track<S>, sources: Sources<S>): void {
    const prefetched = sources.get(track)?.next();
    track.prefetched = prefetched;
    prefetched?.then(
      (next) => {
        if (track.prefetched === prefetched && !next.done) track.arrived = next.value;
      },
      // `#refill` handles a failure when it awaits this, unless the merge has stopped by then.
      () => undefined,
    );
  }

  /**
   * Turns a part's failure into a hole. The scan itself fails only if no other part is left, or the broker is
   * unreachable.
   */
  async #giveUp(track: Track<S>, error: unknown, signal: AbortSignal): Promise<void> {
    const { left } = track;
    // What failed while planning gets a new try when the scan is continued.
    if (!left.isUncut) left.failure = undefined;
    const reason = reasonFor(error);
    if (signal.aborted || !this.#reader.reportsHoles || reason === undefined) throw error;
    if (reason === 'removed') {
      if (!left.fixed) throw error;
      this.#reader.progress.holes.add(failedRange(left, reason, error));
      return this.#finish(track);
    }
    // If the whole topic is out of reach, the part's failure fails the scan instead of becoming a hole.
    await left.topic.layout(signal).catch(() => Promise.reject(error));
    if (!this.#tracks.some((other) => other !== track && !other.hole && !other.planned.excluded && !other.left.failure))
      throw error;
    track.hole = failedRange(left, reason, error);
    this.#reader.progress.holes.add(track.hole);
    this.#release(track);
  }

  #retryFailed(): void {
    const failed = this.#tracks.filter(({ hole }) => hole);
    const holes = new Set(failed.map(({ hole }) => hole));
    this.#reader.progress.holes.remove((hole) => holes.has(hole));
    for (const track of failed) {
      track.hole = undefined;
      this.#awaitingRun.add(track);
    }
    this.#isExhausted = false;
  }

  #finish(track: Track<S>): void {
    this.#release(track);
    if (isEmpty(track.planned)) return;
    if (this.#forward) track.left.from = track.left.to;
    else track.left.to = track.left.from;
    this.#reader.progress.of(track.planned).done = true;
  }

  #release(track: Track<S>): void {
    this.#awaitingRun.delete(track);
    if (track.done) return;
    track.done = true;
    for (const successor of track.successors)
      if (--successor.unfinishedPredecessors === 0) this.#awaitingRun.add(successor);
  }

  /** Lower goes first. A run's end ranks too: until a part has been read past a time, no other may go beyond it. */
  #rank({ run, times, taken }: Track<S>): number {
    if (taken < times.length) return this.#forward ? times[taken]! : -times[taken]!;
    const time = this.#forward ? run?.times?.latest : run?.times?.earliest;
    if (time === undefined) return -Infinity;
    return this.#forward ? time : -time;
  }

  /** Takes hits in order until some track needs its next run. */
  #take(wanted: number, sources: Sources<S>): Hit<S>[] {
    const batch: Hit<S>[] = [];
    for (;;) {
      const track = this.#byOrder[this.#running.top!]!;
      const run = track.run!;
      const isSpent = track.taken === track.times.length;
      if (isSpent) {
        if (this.#forward) track.left.from = run.to;
        else track.left.to = run.from;
        track.run = undefined;
        this.#running.removeTop();
        this.#awaitingRun.add(track);
      }
      if (batch.length >= wanted) return batch;
      if (isSpent) {
        if (isEmpty(track.left)) this.#finish(track);
        else if (track.arrived) this.#startRun(track, track.arrived);
        if (this.#awaitingRun.size > 0 || this.#running.top === undefined) return batch;
        continue;
      }
      batch.push(hitAt(run, track.taken++));
      if (this.#forward && !track.prefetched && track.taken >= (1 - LOW_SHARE) * track.times.length) {
        this.#prefetch(track, sources);
      }
      this.#running.rerankTop(this.#rank(track));
    }
  }

  async #measure(signal: AbortSignal): Promise<void> {
    await sleep(MEASURE_AFTER_MS, signal);
    await mapLimited(this.#tracks, MEASURES_AT_ONCE, async ({ planned, done }) => {
      if (done || isEmpty(planned) || planned.failure) return;
      const partLog = planned.topic.log(planned.part);
      const progress = this.#reader.progress.of(planned);
      if (progress.units !== null) return;
      progress.units = await partLog.measure(
        planned.from,
        planned.to === SEALED_END ? await partLog.end(signal) : planned.to,
        signal,
      );
    });
  }
}
