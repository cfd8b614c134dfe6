import protobuf from 'protobufjs';
import { expect, test } from 'vitest';
import { toExactJson } from './decoded.ts';
import { protobufDecoder } from './protobuf.ts';

function decode(fields: string, hex: string, syntax = 'proto3') {
  const source = `syntax = "${syntax}"; package p;
    import "google/protobuf/duration.proto"; import "google/protobuf/struct.proto"; import "options/absent.proto";
    message M { ${fields} }`;
  const decoder = protobufDecoder({ format: 'protobuf', messageType: 'p.M', sources: { 'm.proto': source } });
  return toExactJson(decoder.decode(Buffer.from(hex.replaceAll(' ', ''), 'hex')));
}

test.each([
  ['uint64 big_id = 1;', '08 ffffffffffffffffff01', '{"big_id":18446744073709551615}'],
  ['map<int64, bool> m = 1;', '0a0d 08ffffffffffffffffff01 1001 0a02 1001', '{"m":{"0":true,"-1":true}}'],
  ['int64 a = 1; string b = 2; bytes c = 3; repeated int32 d = 4;', '', '{"a":0,"b":"","c":"","d":[]}'],
  ['optional int32 a = 1; M b = 2; oneof o { int32 c = 3; int32 d = 4; }', '1801 2000', '{"d":0}'],
  ['enum E { A = 0; } E a = 1; E b = 2;', '1007', '{"a":"A","b":7}'],
  ['string constructor = 1;', '', '{"constructor":""}'],
  ['int32 a = 1;', '0801 1002', '{"a":1,"@unknown":"EAI="}'],
  ['google.protobuf.Duration d = 1;', '0a02 080a', '{"d":"10s"}'],
  ['google.protobuf.Struct s = 1;', '0a09 0a07 0a0161 1202 0800', '{"s":{"a":null}}'],
])('decodes { %s } from %j', (fields, hex, json) => {
  expect(decode(fields, hex)).toBe(json);
});

test.each([
  ['string a = 1;', '0a05 61', 'ends too early'],
  ['int32 a = 1;', '0801 ff', 'Not valid Protobuf for p.M'],
  ['int32 a = 1;', '0801 0000', 'Not valid Protobuf for p.M'],
  ['options.Absent a = 1;', '', 'imports were not found: options/absent.proto'],
  ['int32 a = ;', '', 'm.proto: illegal'],
])('refuses { %s } with %j', (fields, hex, reason) => {
  expect(() => decode(fields, hex)).toThrow(reason);
});

test('refuses proto2 data with bad text or without a required field', () => {
  expect(() => decode('optional string a = 1;', '0a01 ff', 'proto2')).toThrow('Not valid Protobuf');
  expect(() => decode('required int32 a = 1;', '', 'proto2')).toThrow("missing required 'a'");
});

test('names the limit on nesting', () => {
  let bytes: Uint8Array = Buffer.alloc(0);
  for (let depth = 0; depth < 1000; depth++) bytes = protobuf.Writer.create().uint32(0x0a).bytes(bytes).finish();
  expect(() => decode('M next = 1;', Buffer.from(bytes).toString('hex'))).toThrow('limit of 100 levels');
});

test('lists the messages when the chosen one is not among them', () => {
  const sources = { 'm.proto': 'message A { message B {} }' };
  expect(() => protobufDecoder({ format: 'protobuf', messageType: 'B', sources })).toThrow(
    expect.objectContaining({ code: 'INVALID_INPUT', hint: 'It has: A, A.B.' }),
  );
});
