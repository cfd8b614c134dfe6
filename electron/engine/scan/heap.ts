/** A binary heap whose top can be changed in place, as a merge does for every message. */
export class Heap<T> {
  readonly #items: T[] = [];
  readonly #precedes: (one: T, other: T) => boolean;

  constructor(precedes: (one: T, other: T) => boolean) {
    this.#precedes = precedes;
  }

  get top(): T | undefined {
    return this.#items[0];
  }

  push(item: T): void {
    const items = this.#items;
    let index = items.length;
    for (let parent; index > 0 && this.#precedes(item, items[(parent = (index - 1) >> 1)]!); index = parent) {
      items[index] = items[parent]!;
    }
    items[index] = item;
  }

  removeTop(): void {
    const last = this.#items.pop();
    if (last === undefined || this.#items.length === 0) return;
    this.#items[0] = last;
    this.reorderTop();
  }

  /** Call it after the top's rank has changed. */
  reorderTop(): void {
    const items = this.#items;
    const item = items[0]!;
    let index = 0;
    for (let child = 1; child < items.length; child = 2 * index + 1) {
      if (child + 1 < items.length && this.#precedes(items[child + 1]!, items[child]!)) child++;
      if (!this.#precedes(items[child]!, item)) break;
      items[index] = items[child]!;
      index = child;
    }
    items[index] = item;
  }
}
