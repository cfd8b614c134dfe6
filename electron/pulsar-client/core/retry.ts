import { isTransient } from '../../../shared/model/errors.ts';
import { Backoff, type BackoffPolicy } from '../../async/backoff.ts';
import { Log } from '../../log/log.ts';
import { cancelled } from '../../net/abort.ts';

const log = new Log('pulsar');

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
  for (let attempts = 1; !signal.aborted; attempts++) {
    try {
      return await attempt();
    } catch (error) {
      if (!(isTransient(error) || alsoWhen?.(error)) || Date.now() >= deadline) throw error;
      log.dropped('Trying again', error, { attempt: attempts });
    }
    // The wait fails only when the signal aborts, which ends the loop.
    await backoff.wait(signal).catch(() => undefined);
  }
  throw cancelled(signal);
}
