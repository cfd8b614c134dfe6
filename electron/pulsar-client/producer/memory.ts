export interface MemoryPolicy {
  /** For the messages of all producers that await their receipts. 64 MiB by default. */
  limitBytes?: number | undefined;
  /** Whether a send waits for room, which is the default, or fails with LIMIT_EXCEEDED. */
  whenFull?: 'block' | 'fail' | undefined;
}

export class MemoryBudget {
  readonly limitBytes: number;
  readonly blocks: boolean;
  readonly #waiting = new Set<() => void>();
  #used = 0;

  constructor(limitBytes: number, blocks: boolean) {
    this.limitBytes = limitBytes;
    this.blocks = blocks;
  }

  /** A message larger than the whole budget is let through alone. */
  tryTake(size: number): boolean {
    if (this.#used > 0 && this.#used + size > this.limitBytes) return false;
    this.#used += size;
    return true;
  }

  release(size: number): void {
    this.#used -= size;
    if (this.#waiting.size === 0) return;
    for (const wake of this.#waiting) queueMicrotask(wake);
    this.#waiting.clear();
  }

  onceReleased(wake: () => void): void {
    this.#waiting.add(wake);
  }
}
