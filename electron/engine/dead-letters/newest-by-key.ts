import type { Letter, Newer } from './letter.ts';
import { LetterMap } from './letter-map.ts';
import { indexByKey } from './text-index.ts';
import type { TextIndex } from './text-index.ts';

/** The newest message seen so far for the key of each of some letters. */
export class NewestByKey {
  readonly #index: TextIndex;
  /** At the first letter of each key. A letter stands for its own original, which most keys that occur once end with. */
  readonly #newest: (Newer | Letter | undefined)[];
  /** Pointers, by their place among the letters, until their originals give them keys. */
  readonly #keyless = new LetterMap<number>();

  constructor(letters: Letter[]) {
    this.#index = indexByKey(letters);
    this.#newest = letters.map(() => undefined);
    for (const [row, letter] of letters.entries()) {
      if (letter.isPointer && letter.key === null) this.#keyless.set(letter, row);
    }
  }

  /** For a pointer whose original was found. */
  addKeyOf(letter: Letter): void {
    const row = this.#keyless.get(letter);
    if (row !== undefined) this.#index.add(row);
  }

  has(key: string): boolean {
    return this.#index.rowOf(key) !== undefined;
  }

  get(key: string): Newer | undefined {
    const row = this.#index.rowOf(key);
    return row === undefined ? undefined : this.#at(row);
  }

  /** Each part's messages must come in their order. `originalOf` is the letter that this one became, if any. */
  note(key: string, message: Newer, originalOf: Letter | undefined): void {
    const row = this.#index.rowOf(key);
    if (row === undefined) return;
    const known = this.#at(row);
    if (!known || known.part === message.part || known.time <= message.time) this.#newest[row] = originalOf ?? message;
  }

  #at(row: number): Newer | undefined {
    const known = this.#newest[row];
    if (!known || !('originOffset' in known)) return known;
    return { part: known.originPart!, offset: known.originOffset!, time: known.originTime! };
  }
}
