import { expect, test } from 'vitest';
import { distinguish } from './distinguish.ts';

function sample(value: (index: number) => object, header = 'other') {
  return Array.from({ length: 100 }, (_, index) => ({
    key: null,
    value: { text: JSON.stringify(value(index)) },
    headers: [['added', { text: header }]] as [string, { text: string }][],
  }));
}

function found(letters: (index: number) => object, others: (index: number) => object): string[] {
  return distinguish(sample(letters, 'letter'), sample(others), (name) => name === 'added').map(({ where }) => where);
}

test('a range, a missing field and an empty list set letters apart', () => {
  expect(
    found(
      (index) => ({ total: 5000 + index }),
      (index) => ({ total: index * 40 }),
    ),
  ).toEqual(['value.total >= 5000']);
  expect(
    found(
      () => ({}),
      (index) => ({ zip: `z${index}` }),
    ),
  ).toEqual(['!has(value.zip)']);
  expect(
    found(
      () => ({ items: [] }),
      () => ({ items: [1] }),
    ),
  ).toEqual(['size(value.items) == 0']);
});

test("samples that are alike have no distinction, whatever a convention's own headers say", () => {
  const alike = (shift: number) => (index: number) => ({ id: index * 2 + shift, tier: (index + shift) % 3 });
  expect(found(alike(0), alike(1))).toEqual([]);
});
