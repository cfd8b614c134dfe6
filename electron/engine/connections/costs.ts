import { AsyncQueue } from '../../async/queue.ts';

/** A cost stays listed for this long after its read ends, so that the operator has time to see it. */
const LINGER_MS = 8000;

/** Publishes what the reads under way cost a broker's other clients. */
export class Costs {
  readonly #onCost: ((message: string) => void) | undefined;
  /** By message, how many reads have that cost. */
  readonly #current = new Map<string, number>();
  readonly #watchers = new Set<AsyncQueue<string[]>>();

  constructor(onCost?: (message: string) => void) {
    this.#onCost = onCost;
  }

  readonly announce = (message: string, until: Promise<unknown> = Promise.resolve()): void => {
    this.#onCost?.(message);
    this.#count(message, 1);
    const linger = (): void => void setTimeout(() => this.#count(message, -1), LINGER_MS).unref();
    // The work reports its own failure. Its cost ends either way.
    until.then(linger, linger);
  };

  /** The costs as they are, and again whenever one begins or has ended. */
  async *watch(signal: AbortSignal): AsyncGenerator<string[]> {
    signal.throwIfAborted();
    const updates = new AsyncQueue<string[]>();
    updates.push([...this.#current.keys()]);
    signal.addEventListener('abort', () => updates.end(), { once: true });
    this.#watchers.add(updates);
    try {
      yield* updates;
    } finally {
      this.#watchers.delete(updates);
    }
  }

  #count(message: string, change: number): void {
    const before = this.#current.get(message) ?? 0;
    if (before + change > 0) this.#current.set(message, before + change);
    else this.#current.delete(message);
    if (before > 0 && this.#current.has(message)) return;
    for (const updates of this.#watchers) updates.replace([...this.#current.keys()]);
  }
}
