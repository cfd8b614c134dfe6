import { setTimeout as sleep } from 'node:timers/promises';

export interface BackoffPolicy {
  initialMs: number;
  maxMs: number;
}

export const DEFAULT_BACKOFF: BackoffPolicy = { initialMs: 100, maxMs: 3000 };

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
    const ceiling = Math.min(this.#policy.maxMs, this.#policy.initialMs * 2 ** this.#attempts++);
    return sleep(ceiling * (0.75 + Math.random() / 4), undefined, { signal });
  }
}
