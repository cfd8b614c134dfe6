import avsc from 'avsc';
import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { WeirError } from '../../../shared/model/errors.ts';
import { avroDecoder } from './avro.ts';
import { toExactJson } from './decoded.ts';

const decode = (schema: unknown, hex: string) =>
  avroDecoder(JSON.stringify(schema)).decode(Buffer.from(hex.replaceAll(' ', ''), 'hex'));
const decimal = (scale: number) => ({ type: 'bytes', logicalType: 'decimal', precision: 9, scale });
const chain = {
  type: 'record',
  name: 'Link',
  namespace: 'a.b',
  fields: [{ name: 'next', type: ['null', 'a.b.Link'] }],
};

const MIXED = JSON.stringify({
  type: 'record',
  name: 'Mixed',
  fields: [
    { name: 'count', type: 'int' },
    { name: 'total', type: 'long' },
    { name: 'flag', type: 'boolean' },
    { name: 'ratio', type: 'double' },
    { name: 'notes', type: { type: 'array', items: ['null', 'string'] } },
    { name: 'colours', type: { type: 'map', values: { type: 'enum', name: 'Colour', symbols: ['RED', 'BLUE'] } } },
  ],
});

test.each([
  ['long', 'ff ff ff ff ff ff ff ff ff 01', '-9223372036854775808'],
  [['null', decimal(2)], '02 04 fb32', '"-12.30"'],
  [decimal(3), '02 ff', '"-0.001"'],
  [decimal(0), '04 00ff', '"255"'],
  [{ type: 'long', logicalType: 'timestamp-micros' }, '01', '"1969-12-31T23:59:59.999999Z"'],
  [{ type: 'string', logicalType: 'date' }, '02 61', '"a"'],
  [
    { type: 'fixed', name: 'D', size: 12, logicalType: 'duration' },
    '01000000 02000000 03000000',
    '{"months":1,"days":2,"milliseconds":3}',
  ],
  [{ type: 'array', items: 'int' }, '03 04 02 04 02 06 00', '[1,2,3]'],
  [{ type: 'map', values: 'int' }, '02 12 5f5f70726f746f5f5f 02 00', '{"__proto__":1}'],
  [chain, '02 00', '{"next":{"next":null}}'],
  [{ type: 'record', name: 'Outer$Inner', fields: [{ name: 'a', type: 'int', default: null }] }, '02', '{"a":1}'],
])('decodes %j from %s', (schema, hex, json) => {
  expect(toExactJson(decode(schema, hex))).toBe(json);
});

test.each([
  ['int', '02 00', 'left over'],
  ['string', '06 61', 'ends too early'],
  ['string', '01', 'negative'],
  ['string', '02 ff', 'not UTF-8'],
  ['boolean', '02', 'a boolean is 2'],
  ['int', 'ff ff ff ff 7f', '32 bits'],
  ['long', 'ff ff ff ff ff ff ff ff ff 7f', '64 bits'],
  [['null', 'int'], '04', 'no union branch 2'],
  [{ type: 'array', items: 'null' }, 'fe ff ff ff 0f 00', 'limit of 1,000,000'],
  [decimal(1e9), '02 01', 'limit of 10,000 digits'],
  [chain, '02'.repeat(10_000), 'limit of 500 levels'],
])('refuses bad data for %j (case %#)', (schema, hex, reason) => {
  expect(() => decode(schema, hex)).toThrow(reason);
});

test.each(['{', '"Missing"', '{"type":"record","name":"R"}', '{"type":"array"}', 'null'])(
  'refuses the schema %s',
  (schema) => {
    expect(() => avroDecoder(schema)).toThrow(expect.objectContaining({ code: 'INVALID_INPUT' }));
  },
);

test('reads what another Avro library writes, and refuses every shorter prefix of it', async () => {
  const writer = avsc.Type.forSchema(JSON.parse(MIXED));
  const decoder = avroDecoder(MIXED);
  const data = fc.record({
    count: fc.integer(),
    total: fc.integer({ min: -(2 ** 51), max: 2 ** 51 }),
    flag: fc.boolean(),
    ratio: fc.double(),
    notes: fc.array(fc.option(fc.string({ unit: 'grapheme' }))),
    colours: fc.dictionary(fc.stringMatching(/^[a-f]*$/), fc.constantFrom('RED', 'BLUE')),
  });
  const property = fc.property(data, fc.nat(), (value, cut) => {
    const bytes = writer.toBuffer(value);
    expect(decoder.decode(bytes)).toEqual(value);
    expect(() => decoder.decode(bytes.subarray(0, cut % bytes.length))).toThrow(WeirError);
  });
  await fc.assert(property, { seed: 3, numRuns: 500 });
});
