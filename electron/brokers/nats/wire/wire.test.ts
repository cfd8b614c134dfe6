import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { encodeHeaders, headerObjection, parseHeaders } from './headers.ts';
import { fromGetReply } from './stored.ts';
import { covers } from './subjects.ts';

test('a header value keeps its bytes', async () => {
  const value = fc.uint8Array({ maxLength: 60 }).map((array) => Buffer.from(array));
  await fc.assert(
    fc.asyncProperty(fc.array(fc.tuple(fc.constantFrom('a', 'b'), value)), async (headers) => {
      fc.pre(headerObjection(headers) === undefined);
      expect(parseHeaders(encodeHeaders(headers))).toEqual(headers);
    }),
    { seed: 4222 },
  );
});

test.each([
  ['2026-01-31T09:30:00Z', 0, 0],
  ['2026-01-31T09:30:00.5Z', 500, 0],
  ['2026-01-31T09:30:00.999999999Z', 999, 999_999],
])('the time %s keeps every digit', (time, milliseconds, nanos) => {
  const stored = fromGetReply({ message: { subject: 'a', seq: 1, time } });
  expect(stored).toMatchObject({ time: Date.UTC(2026, 0, 31, 9, 30, 0, milliseconds), nanos });
});

test.each([
  ['a.>', 'a.b.c', true],
  ['a.>', 'a', false],
  ['a.*', 'a.b', true],
  ['a.*', 'a.b.c', false],
  ['a.*', 'a.>', false],
  ['a.b', 'a.*', false],
])('whether %s takes %s is %s', (filter, subject, expected) => {
  expect(covers(filter, subject)).toBe(expected);
});
