import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { diffLines } from './diff.ts';

test('only the lines that changed are marked', () => {
  expect(diffLines('a\nb\nc\nd', 'a\nx\nc\nd\ne').map(({ change, text }) => `${change} ${text}`)).toEqual([
    'same a',
    'removed b',
    'added x',
    'same c',
    'same d',
    'added e',
  ]);
});

test('both versions can be read back from their differences', async () => {
  const text = fc.array(fc.constantFrom('a', 'b', 'c', ''), { minLength: 1 }).map((lines) => lines.join('\n'));
  await fc.assert(
    fc.property(text, text, (before, after) => {
      const without = (left: string) =>
        diffLines(before, after)
          .filter(({ change }) => change !== left)
          .map((line) => line.text)
          .join('\n');
      return without('added') === before && without('removed') === after;
    }),
    { seed: 1 },
  );
});
