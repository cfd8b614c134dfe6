import { distance, scaled, unknown } from '../../shared/model/figure.ts';
import type { Figure } from '../../shared/model/figure.ts';

/** A rate over less time than this is mostly noise, and over more it is no longer current. */
const SPAN_MS = { least: 1000, most: 60_000 };

/** Rates for a broker that tells only counters. */
export class RateMeter {
  readonly #readings = new Map<string, { at: number; count: number }[]>();

  /** Notes a counter's value, and gives its rise per second. */
  of(counter: string, count: number, now: number = Date.now()): Figure {
    const readings = (this.#readings.get(counter) ?? []).filter(({ at }) => now - at < SPAN_MS.most);
    const earlier = readings.findLast(({ at }) => now - at >= SPAN_MS.least);
    this.#readings.set(counter, [...readings.filter(({ at }) => at >= (earlier?.at ?? 0)), { at: now, count }]);
    if (!earlier) return unknown('A rate takes two samples.');
    return scaled(distance(earlier.count, count, 'The counter has started again.'), 1000 / (now - earlier.at));
  }
}
