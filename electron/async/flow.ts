import { setMaxListeners } from 'node:events';
import { setTimeout } from 'node:timers/promises';
import { onAbort } from './on-abort.ts';

/** What `abort()` would make anew each time, with a stack trace that nobody reads. */
const SCOPE_ENDED = new DOMException('This operation was aborted', 'AbortError');

export function sleep(ms: number, signal: AbortSignal): Promise<void> {
  return setTimeout(ms, undefined, { signal });
}

/** A signal that aborts with its parent, and when its block ends, so that no background work outlives the block. */
export function scope(parent: AbortSignal): { signal: AbortSignal; abort(): void } & Disposable {
  const controller = new AbortController();
  const stopWatching = onAbort(parent, () => controller.abort(parent.reason));
  const abort = (): void => {
    stopWatching();
    controller.abort(SCOPE_ENDED);
  };
  setMaxListeners(0, controller.signal);
  return { signal: controller.signal, abort, [Symbol.dispose]: abort };
}

/** `Promise.all` over `items`, with at most `limit` running at once. */
export async function mapLimited<T, R>(items: readonly T[], limit: number, map: (item: T) => Promise<R>): Promise<R[]> {
  const results: R[] = [];
  const pending = items.entries();
  const work = async (): Promise<void> => {
    for (const [index, item] of pending) results[index] = await map(item);
  };
  await Promise.all(Array.from({ length: Math.min(limit, items.length) }, work));
  return results;
}

/** Lets tasks wait until another one says that something has changed. */
export class Notifier {
  #ringing: PromiseWithResolvers<void> | undefined;

  wait(): Promise<void> {
    this.#ringing ??= Promise.withResolvers();
    return this.#ringing.promise;
  }

  /** Returns after `ms` at the latest. */
  async waitAtMost(ms: number, signal: AbortSignal): Promise<void> {
    using waiting = scope(signal);
    await Promise.race([this.wait(), sleep(ms, waiting.signal)]);
  }

  readonly notify = (): void => {
    this.#ringing?.resolve();
    this.#ringing = undefined;
  };
}

/** Starts `map` on items ahead of the reader, up to `depth()` of them, which may be none. Yields the results in order. */
export async function* mapAhead<T, R>(
  source: (signal: AbortSignal) => AsyncIterable<T>,
  map: (item: T, signal: AbortSignal) => Promise<R>,
  depth: () => number,
  signal: AbortSignal,
): AsyncGenerator<R> {
  using running = scope(signal);
  const started: Promise<R>[] = [];
  const changed = new Notifier();
  let ending: { error?: unknown } | undefined;
  let isAsked = false;
  running.signal.addEventListener('abort', changed.notify);

  const feed = async (): Promise<void> => {
    for await (const item of source(running.signal)) {
      const result = map(item, running.signal);
      // The reader meets a failure in its turn, unless it has left by then.
      result.catch(() => undefined);
      started.push(result);
      isAsked = false;
      changed.notify();
      while (!isAsked && started.length >= depth() && !running.signal.aborted) await changed.wait();
      running.signal.throwIfAborted();
    }
  };
  feed()
    .then(
      () => (ending = {}),
      (error: unknown) => (ending = { error }),
    )
    .finally(changed.notify);

  for (;;) {
    signal.throwIfAborted();
    if (started[0]) {
      const result = await started[0];
      void started.shift();
      changed.notify();
      yield result;
    } else if (ending) {
      if ('error' in ending) throw ending.error;
      return;
    } else {
      isAsked = true;
      changed.notify();
      await changed.wait();
    }
  }
}

/** The items of `source`, and `undefined` whenever it has been quiet for `ms`. */
export async function* withTicks<T>(
  source: (signal: AbortSignal) => AsyncIterator<T>,
  ms: number,
  signal: AbortSignal,
): AsyncGenerator<T | undefined> {
  using running = scope(signal);
  const items = source(running.signal);
  const wake = new Notifier();
  const timer = setInterval(wake.notify, ms);
  try {
    for (;;) {
      const next = items.next();
      const waiting = { settled: false };
      const settle = (): void => {
        waiting.settled = true;
        wake.notify();
      };
      // The failure is thrown below, where `next` is awaited.
      next.then(settle, settle);
      while (!waiting.settled) {
        await wake.wait();
        if (!waiting.settled) yield undefined;
      }
      const result = await next;
      if (result.done) return;
      timer.refresh();
      yield result.value;
    }
  } finally {
    clearInterval(timer);
    running.abort();
    await items.return?.();
  }
}
