import { offsetAfter } from '../../../shared/model/offset.ts';
import { mapLimited, scope, sleep } from '../../async/flow.ts';
import type { LaneReader } from './lane-reader.ts';
import { isEmpty, laneKey, SEALED_END } from './lane.ts';
import type { Direction, Lane } from './lane.ts';
import type { Hit, Run, Shape } from './task.ts';

/** A scan that ends sooner than this needs no estimate of its length. */
const MEASURE_AFTER_MS = 300;
const MEASURES_AT_ONCE = 4;

interface Track<S extends Shape> {
  planned: Lane;
  /** What has not been handed on yet. */
  left: Lane;
  /** The tracks that must finish first: parents going forward, children going backward. */
  after: Track<S>[];
  run: Run<S> | undefined;
  taken: number;
  done: boolean;
}

/**
 * Merges lanes by publish time, but never against the order within a part or between parent and child.
 * It can be stopped and run again: each message comes out once.
 */
export class Merge<S extends Shape> {
  readonly #reader: LaneReader<S>;
  readonly #forward: boolean;
  /** In the order that breaks ties. */
  readonly #tracks: Track<S>[];

  constructor(reader: LaneReader<S>, lanes: Lane[], direction: Direction) {
    this.#reader = reader;
    this.#forward = direction === 'forward';
    const byKey = new Map<string, Track<S>>();
    for (const planned of lanes) {
      const track = { planned, left: { ...planned }, after: [], run: undefined, taken: 0, done: false };
      byKey.set(laneKey(planned.topic, planned.part.id), track);
      if (!isEmpty(planned)) reader.progress.of(planned);
    }
    for (const track of byKey.values()) {
      const { topic, part } = track.planned;
      track.after = (this.#forward ? part.parents : part.children).flatMap((id) => byKey.get(laneKey(topic, id)) ?? []);
    }
    this.#tracks = this.#forward ? [...byKey.values()] : [...byKey.values()].reverse();
  }

  /** One for each planned lane, empty where it is finished. */
  remaining(): Lane[] {
    return this.#inPlanOrder().map(({ left }) => ({ ...left }));
  }

  covered(): Lane[] {
    return this.#inPlanOrder().map(({ planned, left }) =>
      this.#forward ? { ...planned, to: left.from } : { ...planned, from: left.to },
    );
  }

  /** A batch counts as handed on once it is yielded. With `estimate`, progress gets a fraction and a time left. */
  async *hits(signal: AbortSignal, { limit = Infinity, estimate = false } = {}): AsyncGenerator<Hit<S>[]> {
    using running = scope(signal);
    const sources = new Map<Track<S>, AsyncGenerator<Run<S>>>();
    this.#reader.progress.restartClock();
    if (estimate) this.#measure(running.signal).catch(() => undefined);
    try {
      for (let wanted = limit; wanted > 0;) {
        signal.throwIfAborted();
        const ready = this.#ready();
        if (ready.length === 0) return;
        const hungry = ready.filter(({ run }) => !run);
        if (hungry.length > 0) {
          await Promise.all(hungry.map((track) => this.#refill(track, sources, running.signal)));
          continue;
        }
        const batch = this.#take(ready, wanted);
        wanted -= batch.length;
        this.#reader.progress.matched += batch.length;
        yield batch;
      }
    } finally {
      running.abort();
      await Promise.allSettled(sources.values().map((source) => source.return(undefined)));
    }
  }

  #inPlanOrder(): Track<S>[] {
    return this.#forward ? this.#tracks : this.#tracks.toReversed();
  }

  #ready(): Track<S>[] {
    const ready: Track<S>[] = [];
    // A track's predecessors come before it, so one pass finishes whole chains of empty ones.
    for (const track of this.#tracks) {
      if (track.done || !track.after.every(({ done }) => done)) continue;
      if (track.run || !isEmpty(track.left)) ready.push(track);
      else this.#finish(track);
    }
    return ready;
  }

  async #refill(track: Track<S>, sources: Map<Track<S>, AsyncGenerator<Run<S>>>, signal: AbortSignal): Promise<void> {
    const lane = { ...track.left };
    const source =
      sources.get(track) ?? (this.#forward ? this.#reader.forward(lane, signal) : this.#reader.backward(lane, signal));
    sources.set(track, source);
    const next = await source.next();
    if (next.done) return this.#finish(track);
    track.run = next.value;
    track.taken = 0;
    this.#reader.progress.count(lane, next.value);
  }

  #finish(track: Track<S>): void {
    track.done = true;
    if (isEmpty(track.planned)) return;
    if (this.#forward) track.left.from = track.left.to;
    else track.left.to = track.left.from;
    this.#reader.progress.of(track.planned).done = true;
  }

  /** Lower goes first. A run's end ranks too: until a part has been read past a time, no other may go beyond it. */
  #rank({ run, taken }: Track<S>): number {
    const time = run?.hits[taken]?.time ?? (this.#forward ? run?.times?.latest : run?.times?.earliest);
    if (time === undefined) return -Infinity;
    return this.#forward ? time : -time;
  }

  /** Takes hits in order until some track needs its next run. */
  #take(ready: Track<S>[], wanted: number): Hit<S>[] {
    const batch: Hit<S>[] = [];
    for (;;) {
      const track = ready.reduce((best, other) => (this.#rank(other) < this.#rank(best) ? other : best));
      const { run, left } = track;
      const hit = run?.hits[track.taken];
      if (run && !hit) {
        if (this.#forward) left.from = run.to;
        else left.to = run.from;
        track.run = undefined;
      }
      if (!hit || batch.length >= wanted) return batch;
      batch.push(hit);
      track.taken++;
      if (this.#forward) left.from = offsetAfter(hit.offset);
      else left.to = hit.offset;
    }
  }

  async #measure(signal: AbortSignal): Promise<void> {
    await sleep(MEASURE_AFTER_MS, signal);
    await mapLimited(this.#tracks, MEASURES_AT_ONCE, async ({ planned, done }) => {
      if (done || isEmpty(planned)) return;
      const log = planned.topic.log(planned.part);
      const progress = this.#reader.progress.of(planned);
      if (progress.units !== null) return;
      progress.units = await log.measure(
        planned.from,
        planned.to === SEALED_END ? await log.end(signal) : planned.to,
        signal,
      );
    });
  }
}
