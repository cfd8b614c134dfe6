/** A rate over less time than this is mostly noise, and over more it is no longer current. */
const SPAN_MS = { least: 1000, most: 60_000 };

/** Rates for a broker that tells only counters. */
export class RateMeter {
  readonly #readings = new Map<string, { at: number; count: number }[]>();

  /** Notes a counter's value, and gives its rise per second, or null until there is an earlier reading. */
  of(counter: string, count: number, now: number = Date.now()): number | null {
    const readings = (this.#readings.get(counter) ?? []).filter(({ at }) => now - at < SPAN_MS.most);
    const earlier = readings.findLast(({ at }) => now - at >= SPAN_MS.least);
    this.#readings.set(counter, [...readings.filter(({ at }) => at >= (earlier?.at ?? 0)), { at: now, count }]);
    return earlier ? (Math.max(0, count - earlier.count) * 1000) / (now - earlier.at) : null;
  }
}
