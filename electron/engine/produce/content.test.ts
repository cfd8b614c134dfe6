import { gunzipSync } from 'node:zlib';
import { expect, test } from 'vitest';
import { everyCapability } from '../../brokers/adapter.ts';
import type { Topic } from '../../brokers/adapter.ts';
import { Composer } from './composer.ts';
import { ContentFitter } from './content.ts';
import { draftWith } from './formats/reader.ts';
import type { Content } from './formats/reader.ts';

const { signal } = new AbortController();
const topic = { capabilities: { ...everyCapability('No.'), publish: {} } } as unknown as Topic;

/** The stored values, and what they decode to. */
async function produced(spec: object, values: Content[]) {
  const composer = Composer.restored(topic, [], { choice: 'none', override: { value: spec }, forms: undefined });
  const fitter = new ContentFitter(composer);
  const binding = await composer.bind({ draft: draftWith() }, signal);
  return values.map((value) => {
    const message = composer.compose(fitter.fit({ draft: draftWith(), value, remarks: [] }, binding), binding);
    return { bytes: message.value!, decoded: binding.codec.check(null, message.value) };
  });
}

const avro = (type: unknown) => ({
  format: 'avro',
  schema: JSON.stringify({ type: 'record', name: 'R', fields: [{ name: 'a', type }] }),
});
const zip = '{"properties":{"a":{"type":["string","null"],"minLength":5}}}';

test.each([
  [{ format: 'registry', id: 1, type: 'json', schema: zip, references: [] }, ['', '12345'], [null, '12345']],
  [
    avro(['null', { type: 'enum', name: 'E', symbols: ['NULL', 'TRUE'] }]),
    ['', 'NULL', 'TRUE'],
    [null, 'NULL', 'TRUE'],
  ],
  [avro(['null', 'boolean']), ['TRUE', '', 'false'], [true, null, false]],
])(
  'an empty cell does not change how later cells are read, as a resumed job would not see it: %#',
  async (spec, cells, fields) => {
    const rows = cells.map((cell) => ({ row: [{ name: 'a', cell, json: undefined }] }));
    expect((await produced(spec, rows)).map(({ decoded }) => JSON.parse(decoded!).a)).toEqual(fields);
  },
);

test('JSON within gzip keeps its spelling, also from a cell', async () => {
  const text = '{"price":12.30,"rate":1.0}';
  const spec = { format: 'chain', compression: 'gzip', data: { format: 'json' } };
  const stored = await produced(spec, [{ json: text }, { cell: text }]);
  expect(stored.map(({ bytes }) => gunzipSync(bytes).toString())).toEqual([text, text]);
});

const jsonSchema = (schema: object) => ({
  format: 'registry',
  id: 1,
  type: 'json',
  schema: JSON.stringify(schema),
  references: [],
});
const rowOf = (cells: Record<string, string>, keyColumn?: string) => ({
  row: Object.entries(cells).map(([name, cell]) => ({ name, cell, json: undefined })),
  keyColumn,
});

test('an empty cell is no field where the schema takes no null, unless the field is required', async () => {
  const properties = { a: { type: 'integer' }, mail: { type: 'string', format: 'email' } };
  const rows = [rowOf({ a: '', mail: '' }), rowOf({ a: '1', mail: 'a@b.co' })];
  const stored = await produced(jsonSchema({ properties }), rows);
  expect(stored.map(({ decoded }) => decoded)).toEqual(['{}', '{"a":1,"mail":"a@b.co"}']);
  await expect(produced(jsonSchema({ properties, required: ['a'] }), rows)).rejects.toThrow('value.a is missing');
  await expect(produced(avro('int'), [rowOf({ a: '' })])).rejects.toThrow('value.a is missing');
});

test.each([avro('int'), jsonSchema({ properties: { a: { type: 'integer' } }, additionalProperties: false })])(
  "the key's column, and no other, is left out of a value whose schema lacks it: $format",
  async (spec) => {
    expect(await produced(spec, [rowOf({ id: 'k', a: '1' }, 'id')])).toMatchObject([{ decoded: '{"a":1}' }]);
    expect(await produced(spec, [rowOf({ a: '1' }, 'a')])).toMatchObject([{ decoded: '{"a":1}' }]);
    await expect(produced(spec, [rowOf({ id: 'k', a: '1', b: '' }, 'id')])).rejects.toThrow('value.b is not a field');
  },
);
