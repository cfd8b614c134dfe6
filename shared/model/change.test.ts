import { expect, test } from 'vitest';
import { hasOnlyFailures, problemsToAdvise } from './change.ts';
import type { ItemResult } from './change.ts';

const failed = (hint?: string): ItemResult => ({
  item: '0/1',
  outcome: 'failed',
  error: { code: 'NOT_ALLOWED', message: 'No.', ...(hint && { hint }) },
});

test("each next step of a job's failed items is given once, unless the job's own failure gives one", () => {
  const problems = [failed('Grant it.'), failed(), failed('Grant it.'), failed('Shorten it.')];
  expect(problemsToAdvise({ problems, failure: null }).map(({ hint }) => hint)).toEqual(['Grant it.', 'Shorten it.']);
  expect(problemsToAdvise({ problems, failure: problems[0]!.error! })).toEqual([]);
});

test.each([
  [{ failed: 5 }, true],
  [{ failed: 5, sent: 1 }, false],
  [{ failed: 5, unknown: 1 }, false],
  [{}, false],
])('whether every item of %o failed', (counts, expected) => {
  expect(hasOnlyFailures({ counts })).toBe(expected);
});
