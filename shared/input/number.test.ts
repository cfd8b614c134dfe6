import { expect, test } from 'vitest';
import { parseCount, parseNumber } from './number.ts';

test('a number keeps its fraction, and may group its thousands', () => {
  expect(['0.5', ' 1,500 ', '2 000', '10_000.25'].map(parseNumber)).toEqual([0.5, 1500, 2000, 10_000.25]);
});

test.each(['0,5', '0,500', '1,5', '-5', '1e3', '5k', '1 5', ''])('"%s" is no number', (text) => {
  expect(parseNumber(text)).toBeUndefined();
});

test.each(['0', '2.5', '1.000', '9007199254740993'])('%s is no count', (text) => {
  expect(parseCount(text)).toBeUndefined();
});
