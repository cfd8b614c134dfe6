import { expect, test } from 'vitest';
import { Holes } from './holes.ts';
import type { OmittedRange } from './part-range.ts';

const topic = { summary: { name: 'orders', shortName: 'orders' }, onePart: true } as OmittedRange['topic'];

test.each([
  [{ reason: 'assumed', to: '2' }, 'Not verified in orders: the range before 0/2. Why.'],
  [{ reason: 'assumed', to: null }, 'Not verified: orders. Why.'],
  [{ reason: 'assumed', to: '2', remedy: 'exact' }, 'Not read in orders: the range before 0/2. Why.'],
  [{ reason: 'unreachable', to: null }, 'Not read: orders. Why.'],
] as const)('a range is called unread only if it was: %o', (range, message) => {
  const holes = new Holes();
  holes.add({ topic, part: { id: '0' }, from: null, cause: 'Why.', ...range });
  expect(holes.list()).toMatchObject([{ message }]);
});
