const watchers = new WeakMap<AbortSignal, Set<() => void>>();

function notify(this: AbortSignal): void {
  for (const watcher of watchers.get(this) ?? []) watcher();
}

/**
 * Calls `watcher` when the signal aborts, or at once if it has. Gives the function that stops watching.
 * A signal searches all its listeners to add or remove one, and a scan has thousands, so they share one.
 */
export function onAbort(signal: AbortSignal, watcher: () => void): () => void {
  if (signal.aborted) {
    watcher();
    return () => undefined;
  }
  const own = watchers.get(signal) ?? new Set();
  if (own.size === 0) {
    watchers.set(signal, own);
    signal.addEventListener('abort', notify, { once: true });
  }
  own.add(watcher);
  return () => {
    if (own.delete(watcher) && own.size === 0) signal.removeEventListener('abort', notify);
  };
}
