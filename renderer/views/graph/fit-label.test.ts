import { expect, test } from 'vitest';
import { fitLabel } from './fit-label.ts';

test.each([
  ['23 entries behind, near 5/29:670:0', 40, '23 entries behind, near 5/29:670:0'],
  ['23 entries behind, near 5/29:670:0', 32, '23 entries behind…'],
  ['1,234,567 entries behind', 12, '1,234,567…'],
  ['1,234,567 entries behind', 8, ''],
])('%j in %i characters keeps its numbers whole', (text, room, shown) => {
  expect(fitLabel(text, room)).toBe(shown);
});
