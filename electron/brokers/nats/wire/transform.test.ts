import { expect, test } from 'vitest';
import { transformed, untransformed } from './transform.ts';

test.each([
  ['', 'all.>', 'a.b', 'all.a.b'],
  ['in.*', 'out.{{sliceFromLeft(1,2)}}.end', 'in.12345', 'out.12.34.5.end'],
  ['in.*.>', '{{right(1,1)}}.$1.>', 'in.ab.c.d', 'b.ab.c.d'],
  ['in', 'out', 'in', 'out'],
])('%s to %s stores %s as %s, and back', (src, dest, subject, stored) => {
  expect(transformed({ src, dest }, subject)).toBe(stored);
  expect(untransformed({ src, dest }, stored)).toBe(subject);
});

test('a random token is any token', () => {
  const transform = { src: 'in.*', dest: '{{random(4)}}.$1' };
  expect([transformed(transform, 'in.a'), untransformed(transform, '3.a')]).toEqual(['*.a', 'in.a']);
});

test.each([
  ['is of another form', 'out.$1', 'other.a'],
  ['keeps only a part of a token', 'out.{{left(1,1)}}', 'out.a'],
  ['is in the wrong partition', '{{partition(1,1)}}.$1', '1.a'],
])('no subject is made up for one that %s', (_, dest, stored) => {
  expect(untransformed({ src: 'in.*', dest }, stored)).toBeUndefined();
});
