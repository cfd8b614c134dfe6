import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import * as fc from 'fast-check';
import { afterAll, describe, expect, test } from 'vitest';
import type { Message } from '../../../shared/model/message.ts';
import type { FileReading } from '../../../shared/model/produce.ts';
import { exportHeader, exportLine } from '../scan/export/formats.ts';
import { DraftFile } from './draft-file.ts';
import { openFileSource } from './file-source.ts';
import { isOneArray, jsonValuesOf } from './formats/json-values.ts';

const folder = mkdtempSync(join(tmpdir(), 'weir-test-'));
afterAll(() => rmSync(folder, { recursive: true }));

async function read(content: string | Buffer, reading: FileReading, afterLine = 0) {
  const path = join(folder, crypto.randomUUID());
  writeFileSync(path, content);
  const file = await DraftFile.copyOf(path, 'f', new AbortController().signal);
  try {
    return (await Array.fromAsync((await openFileSource(file, reading)).drafts(afterLine))).flat();
  } finally {
    await file.close();
  }
}

const utf16 = (text: string) => Buffer.from(`\ufeff${text}`, 'utf16le');

test.each<[FileReading['format'], string]>([
  ['weir', '{"value":{"text":"é"}}\n{"value":null}\n'],
  ['text', 'é\n two \n'],
  ['json', '{"a":"é"}\n{"a":2}\n'],
  ['csv', 'a,b\né,1\nx,2\n'],
  ['kcat', '{"offset":1,"key":"é","payload":"v"}\n{"offset":2,"key":null,"payload":null}\n'],
])('%s is the same with a byte order mark, CRLF, UTF-16 and no last line end', async (format, text) => {
  const clean = await read(text, { format });
  expect(clean).toHaveLength(2);
  const windows = text.replaceAll('\n', '\r\n');
  for (const saved of [
    `\ufeff${windows}`,
    utf16(windows),
    utf16(text).swap16(),
    text.trimEnd().replace('two', 'two '),
    `${text}\n\n`,
  ]) {
    expect(await read(saved, { format })).toEqual(clean);
  }
  expect(await read(text, { format }, clean[0]!.line)).toEqual(clean.slice(1));
  await expect(read(gzipSync(text), { format })).rejects.toThrow('f is compressed with gzip');
});

test.each<[string, FileReading]>([
  ['first line, with a comma\nsecond line\n', { format: 'text' }],
  ['[2026-01-01] started\n', { format: 'text' }],
  ['[\n  {"id": 1}\n]', { format: 'json' }],
  ['{\n  "id": 1\n}', { format: 'json' }],
  ['{"key":"k","value":{"id":1}}', { format: 'json', keyField: 'key', valueField: 'value' }],
  ['id;amount\n1;2,50\n', { format: 'csv' }],
  ['{"topic":"t","partition":0,"offset":0,"key":"k","payload":"v"}', { format: 'kcat' }],
])("%j, read as Weir's own, names its format", async (text, reading) => {
  await expect(read(text, { format: 'weir' })).rejects.toMatchObject({ remedy: { kind: 'chooseFormat', reading } });
});

test('text keeps bytes that are not UTF-8, and says so', async () => {
  expect(await read(Buffer.from('caf\xe9\n', 'latin1'), { format: 'text' })).toMatchObject([
    { draft: { value: { base64: 'Y2Fm6Q==' } }, remarks: [expect.stringContaining('not UTF-8')] },
  ]);
  await expect(read('a\rb\rc', { format: 'text' })).rejects.toThrow('CR alone');
  await expect(read('a', { format: 'text', keyField: 'id' })).rejects.toThrow('needs the format json or csv');
});

describe('JSON', () => {
  const values = async (text: string) =>
    (await read(text, { format: 'json' })).map(({ line, value }) => [line, (value as { json: string }).json]);

  test('a value keeps its spelling, and loses only the indentation of several lines', async () => {
    const spelt = '{ "id": 9007199254740993, "n": 12.30, "s": "\\u00e9 ]" }';
    expect(await values(`${spelt}\n\n{\n  "n": 1.0,\n  "s": "a b"\n}\n"x"`)).toEqual([
      [1, spelt],
      [3, '{"n":1.0,"s":"a b"}'],
      [7, '"x"'],
    ]);
    expect(await values(`[${spelt}, 2]\n`)).toEqual([
      [1, spelt],
      [2, '2'],
    ]);
    expect(await values('[1,2]\n[3]')).toEqual([
      [1, '[1,2]'],
      [2, '[3]'],
    ]);
    expect(await values(' [ ] ')).toEqual([]);
  });

  test('an array is cut the same wherever its chunks end', async () => {
    const property = fc.asyncProperty(
      fc.array(fc.jsonValue()),
      fc.integer({ min: 1, max: 9 }),
      fc.constantFrom(0, 2),
      async (items, size, indent) => {
        const bytes = Buffer.from(JSON.stringify(items, null, indent));
        const chunks = async function* () {
          for (let at = 0; at < bytes.length; at += size) yield bytes.subarray(at, at + size);
        };
        expect(await isOneArray(chunks)).toBe(true);
        const cut = (await Array.fromAsync(jsonValuesOf(chunks, true))).flat();
        expect(cut.map((value) => JSON.stringify(JSON.parse(String(value.bytes))))).toEqual(
          items.map((item) => JSON.stringify(item)),
        );
      },
    );
    await fc.assert(property, { seed: 17, numRuns: 100 });
  });

  test.each([
    ['{"a":1}\n{"a":"x}\n{"a":3}', 'line 2: it is not one whole JSON value'],
    ['{"a":1}\n{"a":2\n{"a":3}', 'line 2: it is not one whole JSON value'],
    ['{"a":1} {"a":2}', 'line 1: it is not one whole JSON value'],
    ['[{"a":1},{"a":2', 'item 2: the file ends before its array does'],
    ['[1,,2]', 'item 2: it is empty'],
    ['[1 2]', 'item 1: it is not one whole JSON value'],
  ])('%j is refused', (text, cause) => expect(read(text, { format: 'json' })).rejects.toThrow(cause));

  test.each(['order.id', '.order.id', '$.order.id', 'value.order.id', '["order"].id'])('%s is a key', async (path) => {
    const text = '{"order":{"id":9007199254740993}}\n{"order":{"id":"a"}}';
    expect((await read(text, { format: 'json', keyField: path })).map(({ key }) => key)).toEqual([
      { json: '9007199254740993' },
      { cell: 'a' },
    ]);
  });

  test('a key that a record lacks is named, with the nearest field', () =>
    expect(read('{"ids":1}\n{"id":1}', { format: 'json', keyField: 'ids' })).rejects.toMatchObject({
      message: 'f, line 2: it has no field "ids".',
      hint: expect.stringContaining('Did you mean "id"?'),
    }));
});

describe('CSV', () => {
  const rows = async (text: string) =>
    (await read(text, { format: 'csv' })).map(({ value }) =>
      Object.fromEntries(
        (value as { row: { name: string; cell: string }[] }).row.map(({ name, cell }) => [name, cell]),
      ),
    );

  test.each([
    'id,note\n007,"a, ""b"""',
    'id;note\r007;"a, ""b"""\r;\r',
    'sep=;\r\nid;note\r\n007;"a, ""b"""',
    '\n"id"\t"note"\n\n"007"\t"a, ""b"""',
    'id, note\n007, "a, ""b"""',
    'id,note,,\n007,"a, ""b""",,',
  ])('%j is one row', async (text) => expect(await rows(text)).toEqual([{ id: '007', note: 'a, "b"' }]));

  test('a row is numbered by the line where it begins', async () => {
    const drafts = await read('a,b\r\n"x\r\ny",1\r\n\r\nz,2\r\n', { format: 'csv' });
    expect(drafts.map(({ line }) => line)).toEqual([2, 5]);
  });

  test.each<[string | Buffer, string]>([
    ['Orders of May\nid,note\n1,a', 'line 2: it has 2 cells, and line 1 names 1 column'],
    ['Orders of May,\nid,note\n1,a', 'line 2: its column 2 has no name'],
    ['id,note\n1,a\n2', 'line 3: it has 1 cell'],
    ['id,id\n1,2', 'line 1: two columns are named "id"'],
    ['1,paid\n2,void', 'line 1: the first row must name the columns'],
    ['id,note\n1,a\nid,note\n2,b', 'line 3: it repeats the names'],
    ['id,note\n1,a\n2,"b\n3,c', 'line 3: one of its cells opens a quote'],
    [Buffer.from('id,note\n1,a\n2,caf\xe9', 'latin1'), 'line 3: it is not UTF-8'],
  ])('%j is refused', (text, cause) => expect(read(text, { format: 'csv' })).rejects.toThrow(cause));

  test('a number that a spreadsheet has rounded is remarked on, and one with separators is not JSON', async () => {
    expect((await read('id\n9.0072E+15', { format: 'csv' }))[0]!.remarks).toEqual([expect.stringContaining('rounded')]);
    await expect(read('n;m\n1,5;x', { format: 'csv', jsonColumns: ['n'] })).rejects.toThrow('its n is not JSON: 1,5');
  });

  test("Weir's own export gives its messages, or refuses one whose bytes it cannot tell", async () => {
    const message = { key: null, value: { base64: '+/8=' }, headers: [['h', { text: 'a,"b' }]], eventAt: null };
    const exported = (more: object) =>
      exportHeader('csv', []) +
      exportLine('csv', {
        topic: 't',
        part: '0',
        position: '0',
        publishedAt: '',
        state: 'committed',
        ...message,
        ...more,
      } as Message);
    expect(await read(exported({}), { format: 'csv' })).toMatchObject([{ draft: message }]);
    await expect(read(exported({ key: { text: '=1' } }), { format: 'csv' })).rejects.toThrow('apostrophe');
  });
});

test('kcat: what it decoded keeps its digits, and what it could not is refused', async () => {
  const line = '{"headers":{"h":["1",null]},"key":"k","payload":{"id": 9007199254740993},"value_schema_id":1}';
  expect(await read(line, { format: 'kcat' })).toMatchObject([
    {
      draft: {
        key: { text: 'k' },
        decodedValue: '{"id": 9007199254740993}',
        headers: [
          ['h', { text: '1' }],
          ['h', null],
        ],
      },
    },
  ]);
  await expect(read('{"payload":null,"payload_error":"no schema"}', { format: 'kcat' })).rejects.toThrow('no schema');
});
