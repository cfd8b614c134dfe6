import { expect, test } from 'vitest';
import { javaHashOfBytes } from './key-load.ts';

test('bytes that are not UTF-8 are hashed as Java decodes them', () => {
  expect(['\xff\xfe', '\xed\xa0\x80', 'h\xc3\xa9llo'].map(javaHashOfBytes)).toEqual([2097056, 65533, 103094734]);
});
