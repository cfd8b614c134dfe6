import { expect, test } from 'vitest';
import { byRelevance } from './palette-order.ts';

test('what matches by its label comes before topics that match only by their full names', () => {
  const labels = ['orders', 'payments', 'Create a topic…', 'Topic'].map((label) => ({ label }));
  expect(byRelevance(labels, 'topic').map(({ label }) => label)).toEqual([
    'Topic',
    'Create a topic…',
    'orders',
    'payments',
  ]);
});
