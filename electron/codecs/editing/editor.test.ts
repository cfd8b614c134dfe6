import { expect, test } from 'vitest';
import { compileEditor, parseAssignment } from './editor.ts';

const text = await compileEditor(undefined, false);
const set = (json: string, path: string, value: string) =>
  String(text.set(Buffer.from(json), parseAssignment(path, value)));

test.each([
  ['{ "a" : 1.0, "b": [ 1, {"c":"}\\""} ] }', 'value.b[1].c', '7', '{ "a" : 1.0, "b": [ 1, {"c":7} ] }'],
  ['{"a":9007199254740993 }', 'value["x y"]', 'null', '{"a":9007199254740993,"x y":null }'],
  ['{ }', 'value.a', '[]', '{"a":[] }'],
  ['{"a":1,"a":2}', 'value.a', '3', '{"a":1,"a":3}'],
  [' 5 ', 'value', '6', ' 6 '],
])('in %s, setting %s changes nothing else', (json, path, value, expected) => {
  expect(set(json, path, value)).toBe(expected);
});

test.each([
  ['{"a":[]}', 'value.a[0]', '1', /no place for/],
  ['{"a":1}', 'value.b.c', '1', /no place for/],
  ['{"a":', 'value.a', '1', /Not valid JSON/],
  ['{}', 'key.a', '1', /not a field of the value/],
  ['{}', 'value.a', 'paid', /is not JSON/],
])('in %s, setting %s to %s is refused', (json, path, value, cause) => {
  expect(() => set(json, path, value)).toThrow(cause);
});

test('a key that is stored inside the value keeps its bytes, and a binary value must fit its schema', async () => {
  const editor = await compileEditor({ format: 'primitive', type: 'int16' }, true);
  const stored = Buffer.from('00000001ff000000020001', 'hex');
  expect(editor.replace(stored, '258')?.toString('hex')).toBe('00000001ff000000020102');
  expect(() => editor.replace(stored, '"x"')).toThrow(/integer of 16 bits/);
});
