import { expect, test } from 'vitest';
import { javaHash, simulateWorkers, usefulWorkers, workerOf } from './workers.ts';

test.each([
  ['', 0, 0, 0],
  ['order-42', 1234255197, 97, 5],
  ['BB', 2112, 12, 0],
  ['héllo', 103094734, 34, 6],
  ['\u{1F600}', 1772899, 99, 3],
  ['polygenelubricants', -2147483648, -48, 0],
])('the key "%s" goes to the worker that Java chooses', (key, hash, ofHundred, ofEight) => {
  expect([javaHash(key), workerOf(hash, 100), workerOf(hash, 8)]).toEqual([hash, ofHundred, ofEight]);
});

test('the busiest worker of each poll sets the pace, even where the totals are even', () => {
  expect(simulateWorkers([0, 1, 0, 1], 2, 2)).toMatchObject({ loads: [2, 2], imbalance: 1, speedUp: 2 });
  expect(simulateWorkers([0, 0, 1, 1], 2, 2)).toMatchObject({ loads: [2, 2], imbalance: 1, speedUp: 1 });
});

test('a key with a quarter of the messages stops any gain beyond four workers', () => {
  const hashes = Array.from({ length: 400 }, (_, index) => (index % 4 === 0 ? 0 : index));
  expect([usefulWorkers(400, 100), simulateWorkers(hashes, 1000).speedUp]).toEqual([4, 4]);
});
