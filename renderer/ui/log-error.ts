import type { WindowFault } from '../../shared/contract/bridge.ts';
import { traceError } from '../../shared/model/error-trace.ts';

/** A fault in a render loop would otherwise push everything else out of the log. */
const MAX_FAULTS_LOGGED = 100;

let logged = 0;

/** Writes a fault of the page to the app's log, without its text. */
export function logError(kind: WindowFault['kind'], error: unknown): void {
  if (++logged > MAX_FAULTS_LOGGED) return;
  // A failure to log would come back here as an unhandled rejection.
  window.weir.request('logFault', { kind, error: traceError(error) }).catch(() => undefined);
}

/** For an error that the page shows. The engine has logged its own failures, and a cancellation is no fault. */
export function logIfFault(error: unknown): void {
  if (!(error instanceof Error) || !['WeirError', 'AbortError'].includes(error.name)) logError('shown', error);
}

export function logUncaughtErrors(): void {
  window.addEventListener('error', ({ error }) => {
    // The browser also sends this event without an error, for a resize that it has put off to the next frame.
    if (error !== null) logError('uncaught', error);
  });
  window.addEventListener('unhandledrejection', ({ reason }) => logError('unhandled-rejection', reason));
}
