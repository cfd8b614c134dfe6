import { expect, test } from 'vitest';
import { spellingsOfKey } from './typed-key.ts';

const spellings = (typed: string) => spellingsOfKey(typed).map((bytes) => String.fromCharCode(...bytes));

test.each([
  ['(empty)', ''],
  ['(hex) ff01', '\xff\x01'],
  ['hex ff 01', '\xff\x01'],
  ['" a\\n"', ' a\n'],
  ['"(null)"', '(null)'],
  ['a\\tb', 'a\tb'],
  ['\\u0000\\x01*', '\0\x01*'],
  ['\\u{200b}', '\xe2\x80\x8b'],
])('%s is itself, or what Weir shows so', (typed, bytes) => {
  expect(spellings(typed)).toEqual([typed, bytes]);
});

test.each(['k1', '', '"k1"', '"open', 'hex f', 'hexagon', '\\x41', '\\q', '(null)'])('%s is only itself', (typed) => {
  expect(spellings(typed)).toEqual([typed]);
});
