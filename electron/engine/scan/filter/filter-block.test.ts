import { gzipSync } from 'node:zlib';
import { expect, test } from 'vitest';
import { looksBinary } from '../../../codecs/binary.ts';
import { compileFilter } from '../../../codecs/filter/filter.ts';
import { filterBlock } from './filter-block.ts';

/** One batch, past the first messages of its part, where a search takes every short cut. */
async function search(
  values: (Buffer | string)[],
  criteria: object,
  value?: object,
  key = Buffer.from('k'),
  decoding?: object,
) {
  const stored = values.map((each) => Buffer.from(each));
  const common = { publishedAt: 0, eventAt: null, key, headers: [], state: 'plain', details: {} };
  const batch = {
    count: stored.length,
    schemaVersion: decoding && '1',
    earliestTime: 0,
    latestTime: 0,
    verbatim: () => [key, ...stored],
    holdsBinaryKey: () => looksBinary(key),
    holdsBinary: () => stored.some((bytes) => looksBinary(bytes)),
    records: () => stored.map((bytes, index) => ({ ...common, offset: String(index), value: bytes })),
  };
  const block = { bytes: new Uint8Array(0), from: '0', to: '9', messages: 0, units: 0, schemaVersions: [] };
  const task = {
    block,
    topic: 't',
    part: '0',
    decodings: decoding ? { 1: decoding } : {},
    thoroughMessages: 0,
    problemsWanted: 0,
  };
  const selection = { criteria, shape: 'row' };
  const run = await filterBlock({ ...task, override: value ? { value } : null, selection }, () => [batch]);
  return { ...run.unsearched, matches: run.hits.map(({ message }) => message.decodedValue), ruledOut: run.ruledOut };
}

const ZIPPED = gzipSync(`{"padding":"${'needl'.repeat(20)}","note":"needle"}`);
const NONE = { undecodable: 0, opaque: 0, filterErrors: 0, matches: [] };

test.each([
  [{ contains: 'needle' }, undefined, { ...NONE, opaque: 1, ruledOut: 2 }],
  [{ where: 'value.note == "needle"' }, undefined, { ...NONE, opaque: 1, ruledOut: 2 }],
  [{ contains: 'needle' }, { format: 'json' }, { ...NONE, undecodable: 1, ruledOut: 2 }],
  [{ contains: 'needle', key: 'other' }, undefined, { matches: [], ruledOut: 3 }],
  [{ where: 'key == "other"' }, undefined, { matches: [], ruledOut: 2 }],
])('%j under %j counts a compressed value only if the answer hangs on it', async (criteria, spec, expected) => {
  expect(await search(['{"note":"a"}', 'plain tëxt\n', ZIPPED], criteria, spec)).toEqual(expected);
});

test.each([{ contains: 'PAID' }, { where: 'value.status == "PAID"' }])(
  '%j counts a value whose schema is out of reach, though its bytes look like text',
  async (criteria) => {
    const away = { unsupported: 'The registry does not answer.' };
    expect(await search(['Order'], criteria, undefined, undefined, away)).toEqual({
      ...NONE,
      undecodable: 1,
      ruledOut: 0,
    });
  },
);

const LONG_KEY = Buffer.from('000000000000002a', 'hex');

test.each([
  [{ key: '42' }, LONG_KEY, 1],
  [{ key: '{"id":42}' }, LONG_KEY, 1],
  [{ key: 'eu' }, Buffer.from('\0\0\0\0\x07\x04eu'), 1],
  [{ contains: '42' }, LONG_KEY, 1],
  [{ where: 'key == 42' }, LONG_KEY, 1],
  [{ where: 'key.id == 42' }, LONG_KEY, 1],
  [{ key: 'order-7' }, LONG_KEY, undefined],
  [{ key: '(hex) 000000000000002b' }, LONG_KEY, undefined],
  [{ contains: 'needle' }, LONG_KEY, undefined],
  [{ where: 'value.note == "b"' }, LONG_KEY, undefined],
  [{ key: '42' }, Buffer.from('43'), undefined],
])('%j counts the key %j only if it can hide the answer', async (criteria, key, opaque) => {
  expect((await search(['{"note":"a"}'], criteria, undefined, key)).opaque).toBe(opaque);
});

test('a filter skips the fields that it does not name, yet a match is whole and damage is counted', async () => {
  const fields = [
    { name: 'n', type: 'int' },
    { name: 'note', type: 'string' },
  ];
  const spec = { format: 'avro', schema: JSON.stringify({ type: 'record', name: 'R', fields }) };
  const values = ['020261', '040262', '0202ff'].map((hex) => Buffer.from(hex, 'hex'));
  const expected = { ...NONE, undecodable: 1, matches: ['{"n":2,"note":"b"}'], ruledOut: 1 };
  expect(await search(values, { where: 'value.n == 2' }, spec)).toEqual(expected);
});

test.each([
  ['value.a.b > 1 && has(value.c.d)', { a: { b: null }, c: { d: null } }],
  ['value.a.b > 1 && value.a.size() > 1', { a: null }],
  ['value.list[0].x == value["odd name"]', { list: null, 'odd name': null }],
  ['value.map[value.name] == 1', { map: null, name: null }],
  ['value.items.exists(item, item.n > value.least)', { items: null, least: null }],
  ['value.?a.orValue(0) > 1', null],
  ['"a" in value', null],
  ['[value][0].a == 1', null],
  ['key == "k"', {}],
])('%s reads %j', async (where, expected) => {
  const plain = (wanted) => wanted && Object.fromEntries([...wanted].map(([name, inner]) => [name, plain(inner)]));
  expect(plain((await compileFilter(where)).projection)).toEqual(expected);
});
