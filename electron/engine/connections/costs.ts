import { AsyncQueue } from '../../async/queue.ts';

/** Tells whoever listens what a look is about to cost a broker's other clients. */
export class Costs {
  readonly #listeners = new Set<(message: string) => void>();

  constructor(onCost?: (message: string) => void) {
    if (onCost) this.#listeners.add(onCost);
  }

  readonly announce = (message: string): void => {
    for (const listener of this.#listeners) listener(message);
  };

  async *watch(signal: AbortSignal): AsyncGenerator<string> {
    signal.throwIfAborted();
    const messages = new AsyncQueue<string>();
    const listener = (message: string): void => messages.push(message);
    signal.addEventListener('abort', () => messages.end(), { once: true });
    this.#listeners.add(listener);
    try {
      yield* messages;
    } finally {
      this.#listeners.delete(listener);
    }
  }
}
