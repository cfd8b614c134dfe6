import { encode as toMsgpack, ExtData } from '@msgpack/msgpack';
import { encode as toCbor } from 'cborg';
import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { compileEditor } from '../editing/editor.ts';
import { parseFieldPath } from '../editing/field-path.ts';
import { compileEncoder } from '../encoding/encoder.ts';
import { compileDecoder, parseExactJson, toExactJson } from './decoder.ts';

const hex = (text: string) => Buffer.from(text.replaceAll(' ', ''), 'hex');
const show = async (format, stored: Uint8Array) =>
  toExactJson((await compileDecoder({ format })).decode(Buffer.from(stored)));
const write = async (format, json: string) => (await compileEncoder({ format }))(parseExactJson(json));

test.each([
  ['msgpack', 'cf ffffffffffffffff', '18446744073709551615'],
  ['msgpack', 'd3 8000000000000000', '-9223372036854775808'],
  ['msgpack', 'cf 0000000100000000', '4294967296'],
  ['msgpack', '92 c4 02 00ff a4 41503820', '[{"@bytes":"AP8="},"AP8 "]'],
  ['msgpack', 'd7 ff 1d6f3454 6553f100', '{"@time":"2023-11-14T22:13:20.123456789Z"}'],
  ['msgpack', 'c7 0c ff 00000001 ffffffffffffffff', '{"@time":"1969-12-31T23:59:59.000000001Z"}'],
  ['msgpack', Buffer.from(toMsgpack(new ExtData(5, Buffer.of(1, 2, 3)))).toString('hex'), '{"@ext":5,"@bytes":"AQID"}'],
  ['msgpack', '81 01 a161', '{"@map":[[1,"a"]]}'],
  ['msgpack', '82 a161 01 a161 02', '{"@map":[["a",1],["a",2]]}'],
  ['msgpack', '81 a6 406279746573 a0', '{"@map":[["@bytes",""]]}'],
  ['msgpack', '81 a9 5f5f70726f746f5f5f 01', '{"__proto__":1}'],
  ['cbor', '1b ffffffffffffffff', '18446744073709551615'],
  ['cbor', '3b ffffffffffffffff', '-18446744073709551616'],
  ['cbor', 'c2 49 010000000000000000', '18446744073709551616'],
  ['cbor', 'c3 49 010000000000000000', '-18446744073709551617'],
  ['cbor', 'c1 1a 514b67b0', '{"@tag":1,"@value":1363896240}'],
  ['cbor', '44 01020304', '{"@bytes":"AQIDBA=="}'],
  ['cbor', '83 f7 f8ff f93e00', '[{"@simple":23},{"@simple":255},1.5]'],
  ['cbor', 'a2 6162 01 6161 f6', '{"b":1,"a":null}'],
])('%s %s shows as %s, which is written as the same bytes', async (format, stored, json) => {
  expect(await show(format, hex(stored))).toBe(json);
  expect(await write(format, json)).toEqual(hex(stored));
});

test.each([
  [
    'cbor',
    'd9d9f7 bf 6161 9f 01 ff 6162 7f 6178 6179 ff 6163 5f 4101 4102 ff ff',
    '{"a":[1],"b":"xy","c":{"@bytes":"AQI="}}',
  ],
  ['cbor', '83 fa3dcccccd f97c00 f90001', '[0.1,"Infinity",5.960464477539063e-8]'],
  ['msgpack', 'a2 00ff', '{"@bytes":"AP8="}'],
])('%s %s shows as %s', async (format, stored, json) => {
  expect(await show(format, hex(stored))).toBe(json);
});

test.each([
  ['msgpack', toMsgpack],
  ['cbor', toCbor],
])("%s from another library's writer reads as the JSON that it was", async (format, encode) => {
  const data = fc.jsonValue().map((value) => JSON.parse(JSON.stringify(value)));
  const decoder = await compileDecoder({ format });
  const property = fc.asyncProperty(data, async (value) => {
    // A float of 32 bits shows with the digits that it has.
    const stored = encode(value, { float64: true });
    expect(JSON.parse(toExactJson(decoder.decode(Buffer.from(stored))))).toEqual(value);
  });
  await fc.assert(property);
});

test.each([
  ['msgpack', 'dd ffffffff 01', 'the data ends too early'],
  ['msgpack', '01 01', 'bytes are left over'],
  ['msgpack', '91'.repeat(600), 'nested deeper'],
  ['cbor', 'c1'.repeat(600), 'nested deeper'],
  ['cbor', '9f 01', 'the data ends too early'],
  ['cbor', '61 ff', 'not UTF-8'],
])('bad %s is refused (%#)', async (format, stored, reason) => {
  await expect(show(format, hex(stored))).rejects.toThrow(reason);
});

test('what a format cannot hold is refused by its path', async () => {
  await expect(write('msgpack', '{"a":[18446744073709551616]}')).rejects.toMatchObject({ path: ['a', 0] });
  await expect(write('cbor', '0.12345678901234567890123')).rejects.toThrow('without rounding');
  await expect(write('msgpack', '{"@tag":1,"@value":2}')).rejects.toThrow('MessagePack has no type for');
});

test.each([
  // Each holds {"f":1.0,"n":[1,2]}, in a form that Weir would not write.
  [
    'msgpack',
    '82 a166 ca3f800000 a16e 92 d001 02',
    ['82 a166 ca3f800000 a16e 92 d001 03', '83 a166 ca3f800000 a16e 92 d001 02 a178 c3', '81 a16e 92 d001 02'],
  ],
  [
    'cbor',
    'bf 6166 fa3f800000 616e 82 1801 02 ff',
    ['bf 6166 fa3f800000 616e 82 1801 03 ff', 'bf 6166 fa3f800000 616e 82 1801 02 6178 f5 ff', 'bf 616e 82 1801 02 ff'],
  ],
])('an edit of %s leaves the bytes of the other fields', async (format, stored, expected) => {
  const editor = await compileEditor({ format }, false);
  expect([
    editor.set(hex(stored), parseFieldPath('value.n[1]'), '3'),
    editor.set(hex(stored), parseFieldPath('value.x'), 'true'),
    editor.remove(hex(stored), parseFieldPath('value.f')),
  ]).toEqual(expected.map(hex));
  expect(editor.replace(hex(stored), '{"f":1,"n":[1,3]}')).toEqual(hex(expected[0]));
});
