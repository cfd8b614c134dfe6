const FEWEST_CHARACTERS = 6;

/** Shortens a label by whole words, since a count or a position that has lost its last digits reads as another. */
export function fitLabel(text: string, characters: number): string {
  if (text.length <= characters) return text;
  if (characters < FEWEST_CHARACTERS) return '';
  const cut = text.slice(0, characters);
  // A whole clause reads better than the start of the next.
  const end = cut.includes(', ') ? cut.lastIndexOf(', ') : cut.lastIndexOf(' ');
  return end > 0 ? `${text.slice(0, end)}…` : '';
}
