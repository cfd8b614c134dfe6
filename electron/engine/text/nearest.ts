/** Longer than any valid word, so that a pasted paragraph costs nothing to compare. */
const COMPARED_LENGTH = 40;

/** Edits between two words, where swapping neighbours counts as one. */
function distance(one: string, other: string): number {
  const rows = [Array.from({ length: other.length + 1 }, (_, index) => index)];
  for (let i = 1; i <= one.length; i++) {
    const [above, row] = [rows[i - 1]!, [i]];
    for (let j = 1; j <= other.length; j++) {
      const swapped = i > 1 && j > 1 && one[i - 1] === other[j - 2] && one[i - 2] === other[j - 1];
      const replaced = above[j - 1]! + Number(one[i - 1] !== other[j - 1]);
      row[j] = Math.min(above[j]! + 1, row[j - 1]! + 1, replaced, swapped ? rows[i - 2]![j - 2]! + 1 : Infinity);
    }
    rows.push(row);
  }
  return rows[one.length]![other.length]!;
}

function normalised(word: string): string {
  return word
    .slice(0, COMPARED_LENGTH)
    .toLowerCase()
    .replaceAll(/[-_\s]/g, '');
}

/** From 0 for the same word to 1 for nothing in common. A word that begins the other is always near. */
function dissimilarity(typed: string, valid: string): number {
  const share = distance(typed, valid) / Math.max(typed.length, valid.length);
  return typed.length > 1 && (valid.startsWith(typed) || typed.startsWith(valid)) ? Math.min(share, 0.4) : share;
}

/** The nearest of the valid words, and whether it is near enough to be what was meant. */
export function nearest(typed: string, valid: readonly string[]): { word: string; isLikely: boolean } {
  const scores = valid.map((word) => dissimilarity(normalised(typed), normalised(word)));
  const best = Math.min(...scores);
  return { word: valid[scores.indexOf(best)]!, isLikely: best <= 0.4 };
}
