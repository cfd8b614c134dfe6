import { expect, test } from 'vitest';
import { compileMessageCodec } from './message-codec.ts';

const avro = (type: unknown) =>
  compileMessageCodec({
    value: { format: 'avro', schema: JSON.stringify({ type: 'record', name: 'R', fields: [{ name: 'f', type }] }) },
  });
const decimal = { type: 'bytes', logicalType: 'decimal', precision: 4, scale: 2 };
const millis = { type: 'long', logicalType: 'timestamp-millis' };

test.each<[unknown, string]>([
  ['long', '-9223372036854775808'],
  [['null', 'float', 'double'], '0.1234567890123'],
  [['null', decimal], '"-12.30"'],
  [decimal, '"-1.28"'],
  [decimal, '"1.28"'],
  [decimal, '"0.00"'],
  [millis, '"1969-12-31T23:59:59.999Z"'],
  [{ type: 'map', values: ['null', 'R'] }, '{"__proto__":{"f":{}},"b":null}'],
])('an Avro %j gives back %s', async (type, json) => {
  const codec = await avro(type);
  expect(codec.check(null, codec.encodeValue(`{"f":${json}}`, undefined))).toBe(`{"f":${json}}`);
});

test.each<[unknown, string, string]>([
  ['int', '2147483648', 'value.f must be an integer of 32 bits'],
  ['long', '1.5', 'must be an integer'],
  [decimal, '"1.234"', 'at most 2 places'],
  [decimal, '"123.4"', 'at most 4 digits'],
  [millis, '"2026-02-30T00:00:00Z"', 'written like'],
  [millis, '"2026-02-03T00:00:00.0001Z"', 'at most 3 decimals'],
  [{ type: 'array', items: ['null', 'R'] }, '[null,{"g":1}]', 'value.f[1].g is not a field'],
])('an Avro %j refuses %s instead of rounding or dropping it', async (type, json, cause) => {
  const codec = await avro(type);
  expect(() => codec.encodeValue(`{"f":${json}}`, undefined)).toThrow(cause);
});

test('Protobuf refuses what its library would coerce', async () => {
  const source = 'syntax = "proto3"; message M { uint32 n = 1; oneof o { string a = 2; string b = 3; } }';
  const codec = await compileMessageCodec({
    value: { format: 'protobuf', messageType: 'M', sources: { 'm.proto': source } },
  });
  expect(() => codec.encodeValue('{"n":-1}', undefined)).toThrow('value.n must be an unsigned integer');
  expect(() => codec.encodeValue('{"a":"","b":""}', undefined)).toThrow('together with a');
});

test('an inline key is stored inside the value', async () => {
  const [key, value] = [
    { format: 'primitive', type: 'int8' },
    { format: 'primitive', type: 'string' },
  ] as const;
  const codec = await compileMessageCodec({ key, value, inlineKey: true });
  expect(codec.encodeValue('"a"', '-1')?.toString('hex')).toBe('00000001ff0000000161');
});
