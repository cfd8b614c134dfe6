import * as fc from 'fast-check';
import { expect, test, vi } from 'vitest';
import { grouped, joined, kept } from './lists.ts';

test('lists are sifted, grouped and joined as by the language, and each item is tested once', async () => {
  await fc.assert(
    fc.property(fc.array(fc.array(fc.nat(3), { maxLength: 4 }), { maxLength: 3 }), (lists) => {
      const items = joined(lists);
      const isSmall = vi.fn((item: number) => item < 3);
      expect(items).toEqual(lists.flat());
      expect(kept(items, isSmall)).toEqual(items.filter((item) => item < 3));
      expect(isSmall).toHaveBeenCalledTimes(items.length);
      expect(grouped(items, isSmall)).toEqual(Map.groupBy(items, isSmall));
    }),
    { seed: 16 },
  );
});

test('a list that stays whole is not copied', () => {
  const items = [1, 2];
  expect(kept(items, Boolean)).toBe(items);
  expect(grouped(items, Boolean).get(true)).toBe(items);
  expect(joined([[], items])).toBe(items);
});
