import { setTimeout as sleep } from 'node:timers/promises';

export interface BackoffPolicy {
  initialMs: number;
  maxMs: number;
  /** What each wait is multiplied by. 2 by default. */
  multiplier?: number | undefined;
  /** Each wait is shortened at random by up to this much. */
  jitterPercent?: number | undefined;
}

/** Node runs a longer timer at once. */
const LONGEST_WAIT_MS = 2 ** 31 - 1;

/** The wait after so many earlier attempts. */
export function backoffMs(policy: BackoffPolicy, attempts: number, defaultJitterPercent = 0): number {
  const { initialMs, maxMs, multiplier = 2, jitterPercent = defaultJitterPercent } = policy;
  // Zero times an overflowed power is NaN.
  const ceiling = Math.min(maxMs, LONGEST_WAIT_MS, initialMs && initialMs * multiplier ** attempts);
  return ceiling * (1 - (Math.random() * jitterPercent) / 100);
}

export const DEFAULT_BACKOFF: BackoffPolicy = { initialMs: 100, maxMs: 3000 };
const JITTER_PERCENT = 25;

/** Doubling waits, with jitter so that clients of a restarted broker do not all return at once. */
export class Backoff {
  readonly #policy: BackoffPolicy;
  #attempts = 0;

  constructor(policy: BackoffPolicy = DEFAULT_BACKOFF) {
    this.#policy = policy;
  }

  reset(): void {
    this.#attempts = 0;
  }

  wait(signal?: AbortSignal): Promise<void> {
    return sleep(backoffMs(this.#policy, this.#attempts++, JITTER_PERCENT), undefined, { signal });
  }
}
