/**
 * A binary heap of small whole numbers, the lowest rank on top and then the lowest number. A merge reranks the top for
 * every message, so the ranks lie side by side in memory.
 */
export class Heap {
  readonly #ids: Int32Array;
  readonly #ranks: Float64Array;
  #size = 0;

  constructor(capacity: number) {
    this.#ids = new Int32Array(capacity);
    this.#ranks = new Float64Array(capacity);
  }

  get top(): number | undefined {
    return this.#size === 0 ? undefined : this.#ids[0];
  }

  push(id: number, rank: number): void {
    let index = this.#size++;
    while (index > 0) {
      const parent = (index - 1) >> 1;
      if (this.#precedes(parent, id, rank)) break;
      this.#move(parent, index);
      index = parent;
    }
    this.#ids[index] = id;
    this.#ranks[index] = rank;
  }

  removeTop(): void {
    this.#move(--this.#size, 0);
    this.rerankTop(this.#ranks[0]!);
  }

  rerankTop(rank: number): void {
    const id = this.#ids[0]!;
    let index = 0;
    for (let child = 1; child < this.#size; child = 2 * index + 1) {
      if (child + 1 < this.#size && this.#precedes(child + 1, this.#ids[child]!, this.#ranks[child]!)) child++;
      if (!this.#precedes(child, id, rank)) break;
      this.#move(child, index);
      index = child;
    }
    this.#ids[index] = id;
    this.#ranks[index] = rank;
  }

  #precedes(index: number, id: number, rank: number): boolean {
    const own = this.#ranks[index]!;
    return own < rank || (own === rank && this.#ids[index]! < id);
  }

  #move(from: number, to: number): void {
    this.#ids[to] = this.#ids[from]!;
    this.#ranks[to] = this.#ranks[from]!;
  }
}
