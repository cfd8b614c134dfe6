import { expect, test } from 'vitest';
import type { Letter } from '../letter.ts';
import type { MessageSet } from '../message-set.ts';
import { inOriginalOrder } from './order.ts';

/** The letters have one key and name no original. Each part lists its parents, and then its letters' times. */
async function timesInOrder(queue: Record<string, [parents: string[], times: number[]]>): Promise<number[]> {
  const parts = Object.entries(queue).map(([id, [parents]]) => ({ id, parents }));
  const storedIn = { layout: () => Promise.resolve({ parts }) };
  const common = { storedIn, key: 'k', source: null, originOffset: null, returnOf: null };
  const letters = Object.entries(queue)
    .flatMap(([part, [, times]]) => times.map((time) => ({ part, time })))
    .map((letter, row) => ({ ...common, ...letter, row }) as unknown as Letter);
  const ordered = await inOriginalOrder({ letters } as MessageSet, letters, new AbortController().signal);
  return ordered.map(({ time }) => time);
}

test("a wrong clock does not undo a part's own order", async () => {
  expect(await timesInOrder({ a: [[], [2, 90, 6]], b: [[], [1, 4, 8]] })).toEqual([1, 2, 4, 90, 6, 8]);
});

test('nor does it put a child before its ancestors', async () => {
  expect(await timesInOrder({ a: [[], [50]], b: [['a'], []], c: [['b'], [9]], d: [['b'], [7]] })).toEqual([50, 7, 9]);
});
