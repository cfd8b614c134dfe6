import { expect, test } from 'vitest';
import { murmur3 } from './murmur3.ts';

test.each([
  ['', 0, 0],
  ['a', 15397, 27058],
  ['key', 58012, 27204],
  ['hello', 9355, 64071],
  ['user-1', 63650, 34659],
  ['order:42', 65058, 27472],
])('the key %j hashes as it does in Java', (key, high, low) => {
  expect(murmur3(Buffer.from(key))).toBe(high * 0x10000 + low);
});
