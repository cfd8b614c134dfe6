import { expect, test } from 'vitest';
import { median, timeProcess } from './harness.ts';
import { formatTable } from './table.ts';

test('the median of an even number of runs lies between the middle two', () => {
  expect([median([10, 9, 100]), median([4, 1, 2, 3])]).toEqual([10, 2.5]);
});

test('a process that fails is never reported as a fast run', async () => {
  await expect(timeProcess(process.execPath, ['-e', 'throw new Error("broken")'])).rejects.toThrow('broken');
});

test('the table says which aims were missed, and counts an unknown figure as missed', () => {
  const table = formatTable([
    { measure: 'search', unit: 'ms', ours: 300, peer: { name: 'Java', value: 1200 }, aim: { ratioAtMost: 0.33 } },
    { measure: 'memory', unit: 'MB', ours: NaN, aim: { atMost: 300 } },
  ]);
  expect(table).toMatch(/search .* 1,200 ms \(Java\) \| 0\.25 .*: met/);
  expect(table).toMatch(/memory .*: MISSED/);
});
