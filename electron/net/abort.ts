import { WeirError } from '../../shared/model/errors.ts';
import { onAbort } from '../async/on-abort.ts';

/** The error for an aborted signal. A reason that is already one of ours is kept. */
export function cancelled(signal: AbortSignal | undefined): WeirError {
  const reason: unknown = signal?.reason;
  if (reason instanceof WeirError) return reason;
  if (reason instanceof Error && reason.name === 'TimeoutError') {
    return new WeirError('TIMEOUT', 'The operation timed out', { cause: reason });
  }
  return new WeirError('CANCELLED', 'The operation was cancelled', { cause: reason });
}

/** Stops waiting when the signal aborts. The work itself goes on, since others may share it. */
export function abortable<T>(work: Promise<T>, signal: AbortSignal | undefined): Promise<T> {
  if (!signal) return work;
  return new Promise((resolve, reject) => {
    const stopWatching = onAbort(signal, () => reject(cancelled(signal)));
    work.finally(stopWatching).then(resolve, reject);
  });
}
