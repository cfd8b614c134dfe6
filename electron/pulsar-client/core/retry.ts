import { isTransient } from '../../../shared/model/errors.ts';
import { Backoff, type BackoffPolicy } from '../../async/backoff.ts';
import { cancelled } from '../../net/abort.ts';

export interface RetryOptions {
  signal: AbortSignal;
  backoff: BackoffPolicy | undefined;
  /** Without it, only the signal ends the attempts. */
  forMs?: number | undefined;
  /** Failures besides the transient ones that are worth another attempt. */
  alsoWhen?: ((error: unknown) => boolean) | undefined;
}

/** Repeats an attempt while waiting can help. When time runs out it throws the last failure. */
export async function retry<T>(attempt: () => Promise<T>, options: RetryOptions): Promise<T> {
  const { signal, forMs = Infinity, alsoWhen } = options;
  const backoff = new Backoff(options.backoff);
  const deadline = Date.now() + forMs;
  while (!signal.aborted) {
    try {
      return await attempt();
    } catch (error) {
      if (!(isTransient(error) || alsoWhen?.(error)) || Date.now() >= deadline) throw error;
    }
    await backoff.wait(signal).catch(() => undefined);
  }
  throw cancelled(signal);
}
