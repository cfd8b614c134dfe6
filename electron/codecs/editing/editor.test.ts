import { describe, expect, test } from 'vitest';
import { compileEditor } from './editor.ts';
import { parseFieldPath as field } from './field-path.ts';

const text = await compileEditor(undefined, false);
const set = (json: string, path: string, value: string) => String(text.set(Buffer.from(json), field(path), value));
const hex = (spaced: string) => Buffer.from(spaced.replaceAll(' ', ''), 'hex');

test.each([
  ['{ "a" : 1.0, "b": [ 1, {"c":"}\\""} ] }', 'value.b[1].c', '7', '{ "a" : 1.0, "b": [ 1, {"c":7} ] }'],
  ['{"a":9007199254740993 }', 'value["x y"]', 'null', '{"a":9007199254740993,"x y":null }'],
  ['{ }', 'value.a', '[]', '{"a":[] }'],
  ['{"a":1,"a":2}', 'value.a', '3', '{"a":3,"a":3}'],
  [' 5 ', 'value', '6', ' 6 '],
])('in %s, setting %s changes nothing else', (json, path, value, expected) => {
  expect(set(json, path, value)).toBe(expected);
});

test.each([
  ['{ "a": 1, "b": 2.50 }', 'value.a', '{ "b": 2.50 }'],
  ['{ "a": 1, "b": 2.50 }', 'value.b', '{ "a": 1 }'],
  ['{"a":1,"a":2}', 'value.a', '{}'],
  ['{"a":[1, 2, 3]}', 'value.a[1]', '{"a":[1, 3]}'],
  ['{"a":1}', 'value.b.c', '{"a":1}'],
])('from %s, removing %s changes nothing else', (json, path, expected) => {
  expect(String(text.remove(Buffer.from(json), field(path)))).toBe(expected);
});

test.each([
  ['{"a":[]}', 'value.a[0]', /no place for/],
  ['{"a":1}', 'value.b.c', /no place for/],
  ['{"a":', 'value.a', /Not valid JSON/],
  ['{}', 'key.a', /not a field of the value/],
])('in %s, setting %s is refused', (json, path, cause) => {
  expect(() => set(json, path, '1')).toThrow(cause);
});

test('a key that is stored inside the value keeps its bytes, and a binary value must fit its schema', async () => {
  const editor = await compileEditor({ format: 'primitive', type: 'int16' }, true);
  const stored = Buffer.from('00000001ff000000020001', 'hex');
  expect(editor.replace(stored, '258')?.toString('hex')).toBe('00000001ff000000020102');
  expect(() => editor.replace(stored, '"x"')).toThrow(/integer of 16 bits/);
});

test("JSON behind a registry's prefix keeps its spacing and its digits", async () => {
  const editor = await compileEditor({ format: 'registry', id: 7, type: 'json', schema: '{}', references: [] }, false);
  const framed = (json: string) => Buffer.concat([hex('00 00000007'), Buffer.from(json)]);
  expect(editor.set(framed('{ "a": 1.50, "b": 1 }'), field('value.b'), '2')).toEqual(framed('{ "a": 1.50, "b": 2 }'));
});

describe('Avro', async () => {
  const event = (name: string) => ({ type: 'record', name, fields: [{ name: 'id', type: 'long' }] });
  const fields = [
    { name: 'event', type: [event('Created'), event('Deleted')] },
    { name: 'count', type: ['int', 'long'] },
    { name: 'tags', type: { type: 'map', values: 'int' } },
    { name: 'note', type: ['null', 'string'] },
  ];
  const editor = await compileEditor(
    { format: 'avro', schema: JSON.stringify({ type: 'record', name: 'R', fields }) },
    false,
  );
  // Deleted{1}, the long 2, {"2": 1, "1": 2}, and "x".
  const stored = hex('02 02  02 04  04 0232 02 0231 04 00  02 0278');

  test.each([
    ['value.event.id', '9007199254740993', '02 8280808080808020  02 04  04 0232 02 0231 04 00  02 0278'],
    ['value.count', '3', '02 02  02 06  04 0232 02 0231 04 00  02 0278'],
    ['value.tags.a', '3', '02 02  02 04  06 0232 02 0231 04 0261 06 00  02 0278'],
    ['value.note', 'null', '02 02  02 04  04 0232 02 0231 04 00  00'],
  ])("setting %s keeps every union's branch and the order of a map", (path, json, expected) => {
    expect(editor.set(stored, field(path), json)).toEqual(hex(expected));
  });

  test('a hand edit changes only the bytes of what differs', () => {
    const edit = '{"event": {"id": 1}, "count": 2, "tags": {"1": 2, "2": 1}, "note": "y"}';
    expect(editor.replace(stored, edit)).toEqual(hex('02 02  02 04  04 0232 02 0231 04 00  02 0279'));
  });

  test('a field is removed only where the schema has something to put there', () => {
    expect(editor.remove(stored, field('value.note'))).toEqual(hex('02 02  02 04  04 0232 02 0231 04 00  00'));
    expect(() => editor.remove(stored, field('value.count'))).toThrow('value.count cannot be removed');
    expect(() => editor.set(stored, field('value.nite'), '1')).toThrow('value.nite is not a field of the schema');
    expect(() => editor.set(stored, field('value.event.id'), '"1"')).toThrow('value.event.id must be an integer');
  });
});

describe('Protobuf', async () => {
  const schema = `syntax = "proto3";
    message Other { bool flag = 1; }
    message Order { int64 id = 1; repeated int32 codes = 2; repeated Line lines = 3; string note = 4; int32 zero = 5; }
    message Line { int32 count = 1; string sku = 2; }`;
  const editor = await compileEditor({ format: 'registry', id: 7, type: 'protobuf', schema, references: [] }, false);
  // The file's second message, with its fields out of order, an unknown one, a list that is not packed and a zero.
  const order = (note: string, id: string, line: string) =>
    hex(`00 00000007 0202  ${note}  7801  ${id}  1001 1002  1a05 120161 0801  ${line}  2800`);
  const stored = order('220178', '0801', '1a05 120162 0802');

  test.each([
    ['value.id', '9007199254740993', order('220178', '08 8180808080808010', '1a05 120162 0802')],
    ['value.lines[1].sku', '"bc"', order('220178', '0801', '1a06 12026263 0802')],
    ['value.note', '""', order('', '0801', '1a05 120162 0802')],
  ])('setting %s leaves the bytes of all other fields', (path, json, expected) => {
    expect(editor.set(stored, field(path), json)).toEqual(expected);
  });

  test('a field can be removed, and one that the schema lacks is refused', () => {
    expect(editor.remove(stored, field('value.note'))).toEqual(order('', '0801', '1a05 120162 0802'));
    expect(() => editor.set(stored, field('value.nite'), '1')).toThrow('value.nite is not a field of Order');
  });
});
