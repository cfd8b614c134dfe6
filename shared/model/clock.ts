/** How far the clock of a producer or a broker may ordinarily run ahead of this machine's. */
export const MAX_SKEW_MS = 30_000;

/** No age can be taken from such a time. */
export function isAhead(time: number, now: number = Date.now()): boolean {
  return time - now > MAX_SKEW_MS;
}
