export interface DiffLine {
  change: 'same' | 'added' | 'removed';
  text: string;
}

/** Beyond this many pairs of lines, the changed stretch is shown as replaced whole. */
const MAX_PAIRS = 4_000_000;

function marked(change: DiffLine['change'], lines: string[]): DiffLine[] {
  return lines.map((text) => ({ change, text }));
}

/** By longest common subsequence. */
function align(before: string[], after: string[]): DiffLine[] {
  if (before.length * after.length > MAX_PAIRS) return [...marked('removed', before), ...marked('added', after)];
  const width = after.length + 1;
  const table = new Uint16Array((before.length + 1) * width);
  const common = (row: number, column: number): number => table[row * width + column] ?? 0;
  for (let row = before.length - 1; row >= 0; row--) {
    for (let column = after.length - 1; column >= 0; column--) {
      table[row * width + column] =
        before[row] === after[column]
          ? common(row + 1, column + 1) + 1
          : Math.max(common(row + 1, column), common(row, column + 1));
    }
  }
  const lines: DiffLine[] = [];
  let [row, column] = [0, 0];
  while (row < before.length && column < after.length) {
    const same = before[row] === after[column];
    const change = same ? 'same' : common(row + 1, column) >= common(row, column + 1) ? 'removed' : 'added';
    lines.push({ change, text: (change === 'added' ? after[column] : before[row]) ?? '' });
    if (change !== 'added') row++;
    if (change !== 'removed') column++;
  }
  return [...lines, ...marked('removed', before.slice(row)), ...marked('added', after.slice(column))];
}

export function diffLines(beforeText: string, afterText: string): DiffLine[] {
  const [before, after] = [beforeText.split('\n'), afterText.split('\n')];
  const shortest = Math.min(before.length, after.length);
  let head = 0;
  while (head < shortest && before[head] === after[head]) head++;
  let tail = 0;
  while (tail < shortest - head && before.at(-1 - tail) === after.at(-1 - tail)) tail++;
  return [
    ...marked('same', after.slice(0, head)),
    ...align(before.slice(head, before.length - tail), after.slice(head, after.length - tail)),
    ...marked('same', after.slice(after.length - tail)),
  ];
}
