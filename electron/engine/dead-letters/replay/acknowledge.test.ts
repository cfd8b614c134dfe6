import { expect, test } from 'vitest';
import type { Letter } from '../letter.ts';
import type { MessageSet } from '../message-set.ts';
import { inSteps } from './acknowledge.ts';

test.each([
  [3, [5001, 5001, 1998]],
  [11_000, [11_000, 1000]],
])('the steps of an acknowledgement divide no batch of %i', (batchSize, sizes) => {
  const deadLetters = { batchOf: (offset: string) => Math.floor(Number(offset) / batchSize) };
  const messageSet = { topics: [{ capabilities: { deadLetters } }] } as unknown as MessageSet;
  const letters = Array.from({ length: 12_000 }, (_, row) => ({ part: '0', offset: String(row), size: 1 }) as Letter);
  const steps = [...inSteps(messageSet, letters)];
  expect(steps.map(({ length }) => length)).toEqual(sizes);
  expect(steps.flat()).toEqual(letters);
});
