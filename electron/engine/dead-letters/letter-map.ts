import type { Letter } from './letter.ts';

const PAGE_BITS = 10;
const IN_PAGE = (1 << PAGE_BITS) - 1;

/** A value for some letters of one set, in a fifth of the memory that a growing `Map` needs. */
export class LetterMap<Value extends NonNullable<unknown> | null> {
  readonly #pages: ((Value | undefined)[] | undefined)[] = [];

  get({ row }: Letter): Value | undefined {
    return this.#pages[row >> PAGE_BITS]?.[row & IN_PAGE];
  }

  has(letter: Letter): boolean {
    return this.get(letter) !== undefined;
  }

  set({ row }: Letter, value: Value): void {
    (this.#pages[row >> PAGE_BITS] ??= Array.from({ length: IN_PAGE + 1 }))[row & IN_PAGE] = value;
  }
}

/** For asking whether a letter is in any of these lists, which are of one set. */
export function setOfLetters(...lists: (readonly Letter[])[]): Pick<Set<Letter>, 'has'> {
  const members = new LetterMap<true>();
  for (const letters of lists) for (const letter of letters) members.set(letter, true);
  return members;
}
