import { expect, test } from 'vitest';
import { causeOf, shortenReason } from './cause.ts';

test.each([
  ['Order 17 timed out after 30.5s', 'Order 90210 timed out after 2s'],
  ['No user 3f2a1b7c-0d4e-4a5b-8c6d-7e8f9a0b1c2d', 'No user 00000000-aaaa-4bbb-8ccc-dddddddddddd'],
  ['Refused by 10.0.0.7:5432 at 2026-01-31T09:30:00.120Z', 'Refused by 10.1.2.3:6432 at 2025-12-01T00:00:00Z'],
  ['Balance is -12 for cus_x7k2m9q', 'Balance is 40 for cus_a1b2c3z'],
  ['Boom@1f3a9c\n\tat A.java:1', 'Boom@77aa01\n\tat B.java:2'],
])('%j falls together with %j', (one, other) => {
  expect(causeOf(one)).toBe(causeOf(other));
});

test('causes that differ in their words stay apart', () => {
  const causes = ['Card 1 declined', 'Card 1 expired', 'Bad facade', 'Bad decade'].map(causeOf);
  expect(causes).toEqual(['Card # declined', 'Card # expired', 'Bad facade', 'Bad decade']);
});

test('a stack trace is grouped by its error, wherever its language prints that, and a long one loses its frames', () => {
  const python = 'Traceback (most recent call last):\n  File "a.py", line 3, in run\n    pay()\nKeyError: 17';
  expect(causeOf(shortenReason(python))).toBe('KeyError: #');
  const java = `java.io.IOException: Closed${'\n\tat a.B.c(B.java:1)'.repeat(100)}\nCaused by: Reset`;
  expect(shortenReason(java)).toMatch(/^java.io.IOException: Closed\nCaused by: Reset\n\(Shortened/);
});
