/** Turns pushed events into an async iterable for one reader. The pusher bounds it, by `size` or by flow control. */
export class AsyncQueue<T> implements AsyncIterable<T> {
  #items: T[] = [];
  #head = 0;
  #ending: { error?: unknown } | undefined;
  #wake: (() => void) | undefined;

  get size(): number {
    return this.#items.length - this.#head;
  }

  push(item: T): void {
    if (this.#ending) return;
    this.#items.push(item);
    this.#wake?.();
  }

  /** Drops what has not been read, for events of which only the newest matters. */
  replace(item: T): void {
    if (this.#ending) return;
    this.#items.length = this.#head;
    this.push(item);
  }

  /** The reader gets what is queued, and then the end. */
  end(): void {
    this.#ending ??= {};
    this.#wake?.();
  }

  /** The reader gets what is queued, and then the error. */
  fail(error: unknown): void {
    this.#ending ??= { error };
    this.#wake?.();
  }

  async *[Symbol.asyncIterator](): AsyncGenerator<T, void> {
    for (;;) {
      if (this.size > 0) {
        yield this.#take();
      } else if (this.#ending) {
        if ('error' in this.#ending) throw this.#ending.error;
        return;
      } else {
        await new Promise<void>((resolve) => (this.#wake = resolve));
        this.#wake = undefined;
      }
    }
  }

  #take(): T {
    const item = this.#items[this.#head++] as T;
    if (this.#head * 2 >= this.#items.length) {
      this.#items = this.#items.slice(this.#head);
      this.#head = 0;
    }
    return item;
  }
}
