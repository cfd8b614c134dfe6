import { parseDuration } from '../../../shared/input/duration.ts';
import { WeirError } from '../../../shared/model/errors.ts';

/** A timer that is set for longer fires at once. */
const LONGEST_TIMER_MS = 2 ** 31 - 1;
const UNITS = [
  ['d', 86_400],
  ['h', 3600],
  ['m', 60],
  ['s', 1],
] as const;

/** Converts a duration that the check file's schema has already accepted. */
export function milliseconds(duration: string): number {
  return parseDuration(duration) ?? NaN;
}

/** In the notation of a check file, to two units. */
export function describeSpan(ms: number): string {
  if (ms < 999.5) return `${Math.max(0, ms < 10 ? Number(ms.toFixed(1)) : Math.round(ms))}ms`;
  if (ms < 60_000) return `${Number((ms / 1000).toFixed(1))}s`;
  const seconds = Math.floor(ms / 1000);
  const index = UNITS.findIndex(([, size]) => seconds >= size);
  const [[unit, size], [nextUnit, nextSize]] = [UNITS[index]!, UNITS[index + 1]!];
  const rest = Math.floor((seconds % size) / nextSize);
  return `${Math.floor(seconds / size)}${unit}${rest > 0 ? `${rest}${nextUnit}` : ''}`;
}

/** Why the age of a message that is stamped in the future is unknown. */
export function whyAgeUnknown(time: number): string {
  return `Its age is unknown: it is stamped ${describeSpan(time - Date.now())} in the future, so its producer's clock or this machine's is wrong.`;
}

/** A signal that aborts with its parent, with TIMEOUT after a time, and when its block ends. */
export function timeLimit(ms: number, message: string, parent?: AbortSignal): { signal: AbortSignal } & Disposable {
  const own = new AbortController();
  const timer = setTimeout(() => own.abort(new WeirError('TIMEOUT', message)), Math.min(ms, LONGEST_TIMER_MS));
  return {
    signal: parent ? AbortSignal.any([parent, own.signal]) : own.signal,
    [Symbol.dispose]() {
      clearTimeout(timer);
      own.abort();
    },
  };
}
