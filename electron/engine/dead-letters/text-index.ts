/** FNV-1a. */
function hashOf(text: string): number {
  let hash = 0x811c9dc5;
  for (let at = 0; at < text.length; at++) hash = Math.imul(hash ^ text.charCodeAt(at), 0x01000193);
  return hash >>> 1;
}

/** Finds rows by a text that can be had from them. A `Map` would keep each text, which takes ten times the memory. */
export class TextIndex {
  readonly #textAt: (row: number) => string | null;
  /** Open addressing. A slot holds its row plus one. */
  readonly #slots: Uint32Array;

  /** It indexes the rows below `rows`, except those without a text. */
  constructor(rows: number, textAt: (row: number) => string | null) {
    this.#textAt = textAt;
    this.#slots = new Uint32Array(rows * 3 + 1);
    for (let row = 0; row < rows; row++) this.add(row);
  }

  /** For a row that has got its text since. */
  add(row: number): void {
    const text = this.#textAt(row);
    if (text !== null) this.#slots[this.#slotOf(text)] ||= row + 1;
  }

  /** The first row that was indexed with this text. */
  rowOf(text: string): number | undefined {
    const held = this.#slots[this.#slotOf(text)]!;
    return held === 0 ? undefined : held - 1;
  }

  #slotOf(text: string): number {
    const slots = this.#slots;
    let slot = hashOf(text) % slots.length;
    while (slots[slot] !== 0 && this.#textAt(slots[slot]! - 1) !== text) slot = (slot + 1) % slots.length;
    return slot;
  }
}

export function indexByKey(items: readonly { key: string | null }[]): TextIndex {
  return new TextIndex(items.length, (row) => items[row]!.key);
}
