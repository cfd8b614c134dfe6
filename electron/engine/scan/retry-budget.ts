import { hasCode, isTransient, toFailure } from '../../../shared/model/errors.ts';
import type { Failure } from '../../../shared/model/errors.ts';
import { Backoff } from '../../async/backoff.ts';
import { Log } from '../../log/log.ts';

const log = new Log('scan');

/** Until something has worked, a fault is more likely a mistake than an outage, and should be told soon. */
export const FIRST_CONTACT_MS = 4000;
/** A broker that is killed stays the owner of its topics for about half a minute. */
export const OUTAGE_MS = 60_000;

/**
 * For a scan's first questions. They go over a kept connection, which may have died unnoticed, as when a laptop slept.
 * A broker that cannot be reached at all is still reported at once.
 */
export async function onceMoreIfLost<T>(ask: () => Promise<T>): Promise<T> {
  try {
    return await ask();
  } catch (error) {
    if (!hasCode(error, 'CONNECTION_LOST', 'TIMEOUT')) throw error;
    return ask();
  }
}

/** Decides for how long faults that may pass are waited out. */
export class RetryBudget {
  readonly #limitMs: () => number;
  readonly #onStale: (failure: Failure | null) => void;
  readonly #backoff = new Backoff();
  #failingSince: number | undefined;

  constructor(limitMs: () => number, onStale: (failure: Failure | null) => void = () => undefined) {
    this.#limitMs = limitMs;
    this.#onStale = onStale;
  }

  /** Returns when it is time to try again, or throws the error. */
  async backOff(error: unknown, signal: AbortSignal, triedSince: number = Date.now()): Promise<void> {
    signal.throwIfAborted();
    this.#failingSince ??= triedSince;
    if (!isTransient(error) || Date.now() - this.#failingSince > this.#limitMs()) {
      this.recovered();
      throw error;
    }
    log.dropped('Trying again', error, { ms: Date.now() - this.#failingSince });
    this.#onStale(toFailure(error));
    await this.#backoff.wait(signal);
  }

  recovered(): void {
    if (this.#failingSince === undefined) return;
    this.#failingSince = undefined;
    this.#backoff.reset();
    this.#onStale(null);
  }

  async persist<T>(attempt: () => Promise<T>, signal: AbortSignal): Promise<T> {
    for (;;) {
      const began = Date.now();
      try {
        const result = await attempt();
        this.recovered();
        return result;
      } catch (error) {
        await this.backOff(error, signal, began);
      }
    }
  }
}
