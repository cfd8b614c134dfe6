import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { decodeJson, ExactNumber, parseExactJson, toExactJson } from './decoder.ts';

const nested = (depth: number) => '['.repeat(depth) + ']'.repeat(depth);

test.each([
  '{"id":9007199254740993,"low":-9007199254740993,"safe":9007199254740991}',
  '[3.14159265358979323846,123456789.123456789,0.30000000000000004,1e400,-1E-400,-0]',
  '{"text":"12345678901234567890 \\" 12345678901234567890 \\\\","n":12345678901234567890}',
  '{"__proto__":{"__proto__":12345678901234567890},"constructor":1}',
  '1e+0400',
  '9'.repeat(5000),
])('keeps every digit and field of %s', (text) => {
  expect(toExactJson(parseExactJson(text))).toBe(text);
});

test('uses the narrowest type that is exact', () => {
  expect(parseExactJson('[9007199254740991, 9007199254740992, 1.5000000000000000000, 1.0000000000000000001]')).toEqual([
    9007199254740991,
    9007199254740992n,
    1.5,
    new ExactNumber('1.0000000000000000001'),
  ]);
});

test.each(['', '{"a":1} x', '{12345678901234567890:1}', '[012345678901234567890]', '[12345678901234567890.]', '["a'])(
  'refuses %j',
  (text) => {
    expect(() => parseExactJson(text)).toThrow(expect.objectContaining({ code: 'CORRUPT_DATA' }));
  },
);

test('refuses bytes that are not UTF-8, but not a replacement character that was written', () => {
  expect(() => decodeJson(Buffer.from([0x22, 0xff, 0x22]))).toThrow('not UTF-8');
  expect(decodeJson(Buffer.from('"\ufffd"'))).toBe('\ufffd');
});

test('allows 500 levels of nesting and no more, not counting brackets in strings', () => {
  expect(toExactJson(parseExactJson(nested(500)))).toBe(nested(500));
  expect(parseExactJson(`"${nested(600)}"`)).toBe(nested(600));
  for (const depth of [501, 10_000]) {
    expect(() => parseExactJson(nested(depth))).toThrow(expect.objectContaining({ code: 'LIMIT_EXCEEDED' }));
  }
});

test('reads any document beside a large integer as JSON.parse does', async () => {
  const property = fc.property(fc.json(), fc.bigInt({ min: 2n ** 53n, max: 2n ** 80n }), (text, large) => {
    const parsed = toExactJson(parseExactJson(`[${text}, ${large}]`));
    expect(parsed).toBe(`[${JSON.stringify(JSON.parse(text))},${large}]`);
  });
  await fc.assert(property, { seed: 11, numRuns: 1000 });
});

test('writes bytes as base64, and what JSON has no number for as a string', () => {
  expect(toExactJson([Buffer.from([0xff, 0]), NaN, -Infinity])).toBe('["/wA=","NaN","-Infinity"]');
});
