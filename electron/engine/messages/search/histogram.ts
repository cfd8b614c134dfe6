import { NO_TIME } from '../../../../shared/model/message.ts';
import type { Histogram } from '../../../../shared/model/search.ts';

const MAX_BUCKETS = 120;
const SECOND = 1000;
const MINUTE = 60 * SECOND;
const HOUR = 60 * MINUTE;
/** Each width divides the next, so that buckets merge exactly. Past the last they double. */
const WIDTHS = [
  5,
  10,
  50,
  100,
  500,
  SECOND,
  5 * SECOND,
  10 * SECOND,
  30 * SECOND,
  MINUTE,
  5 * MINUTE,
  15 * MINUTE,
].concat([30 * MINUTE, HOUR, 3 * HOUR, 6 * HOUR, 12 * HOUR, 24 * HOUR]);

/** Counts times without knowing their range beforehand, by widening its buckets as the range grows. */
export class GrowingHistogram {
  #width = 1;
  #counts = new Map<number, number>();
  #earliest = Infinity;
  #latest = -Infinity;

  add(time: number): void {
    if (time === NO_TIME) return;
    this.#earliest = Math.min(this.#earliest, time);
    this.#latest = Math.max(this.#latest, time);
    while (this.#bucketOf(this.#latest) - this.#bucketOf(this.#earliest) >= MAX_BUCKETS) this.#widen();
    this.#count(time, 1);
  }

  snapshot(): Histogram | null {
    if (this.#counts.size === 0) return null;
    const first = this.#bucketOf(this.#earliest);
    const length = this.#bucketOf(this.#latest) - first + 1;
    const counts = Array.from({ length }, (_, index) => this.#counts.get(first + index) ?? 0);
    return { start: first * this.#width, bucketMs: this.#width, counts };
  }

  #bucketOf(time: number): number {
    return Math.floor(time / this.#width);
  }

  #count(time: number, count: number): void {
    const bucket = this.#bucketOf(time);
    this.#counts.set(bucket, (this.#counts.get(bucket) ?? 0) + count);
  }

  #widen(): void {
    const narrow = this.#counts;
    const narrowWidth = this.#width;
    this.#width = WIDTHS.find((width) => width > narrowWidth) ?? narrowWidth * 2;
    this.#counts = new Map();
    for (const [bucket, count] of narrow) this.#count(bucket * narrowWidth, count);
  }
}
