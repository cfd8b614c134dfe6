const UNITS: [spelling: RegExp, ms: number][] = [
  [/^(ms|milliseconds?)$/, 1],
  [/^(s|secs?|seconds?)$/, 1000],
  [/^(m|mins?|minutes?)$/, 60_000],
  [/^(h|hrs?|hours?)$/, 3_600_000],
  [/^(d|days?)$/, 86_400_000],
  [/^(w|weeks?)$/, 604_800_000],
];
const STEP = /(\d+(?:\.\d+)?)(?: (?=[a-z]{2}))?([a-z]+) ?/g;

/** The milliseconds in `2h`, `1h30m` or `90 minutes`. Capitals are refused, since `1M` can be a month. */
export function parseDuration(text: string): number | undefined {
  if (text === '' || text.replace(STEP, '') !== '') return undefined;
  let total = 0;
  for (const [, count, unit = ''] of text.matchAll(STEP)) {
    const size = UNITS.find(([spelling]) => spelling.test(unit))?.[1];
    if (size === undefined) return undefined;
    total += Number(count) * size;
  }
  return Math.round(total);
}
