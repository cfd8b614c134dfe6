import { deflateSync, gunzipSync, gzipSync, inflateSync, zstdCompressSync } from 'node:zlib';
import protobuf from 'protobufjs';
import descriptor from 'protobufjs/ext/descriptor.js';
import { expect, test } from 'vitest';
import { COMPRESSIONS, decodingOverrideSchema } from '../../../shared/model/schema.ts';
import { compressValue } from '../encoding/chain.ts';
import { compileEditor } from '../editing/editor.ts';
import { parseFieldPath } from '../editing/field-path.ts';
import { compileEncoder } from '../encoding/encoder.ts';
import { MAX_MESSAGE_BYTES } from '../limits.ts';
import { compileDecoder } from './decoder.ts';
import { suggestChain } from './suggest.ts';

const bytes = (...parts: (string | Uint8Array)[]) =>
  Buffer.concat(parts.map((part) => (typeof part === 'string' ? Buffer.from(part, 'hex') : part)));
const chain = (data, more) => ({ format: 'chain', data, ...more });
const decode = async (spec, stored: Buffer) => (await compileDecoder(spec)).decode(stored);

const UUID = 'b7b4a7f0-9c96-4e4a-a687-fb5de9ef0c63';
const GLUE_ID = UUID.replaceAll('-', '');
const json = { format: 'json' };
const avro = { format: 'avro', schema: '{"type":"record","name":"R","fields":[{"name":"id","type":"long"}]}' };
const BIG = { id: 9007199254740993n };
const BIG_AVRO = '8280808080808020';
const source =
  'syntax = "proto3"; package p; message Z { int32 z = 1; message A { int32 a = 1; } } message M { int32 m = 1; }';
const proto = (messageType: string) => ({ format: 'protobuf', messageType, sources: { 'p.proto': source } });

test.each([
  ['confluent', '7', '0000000007'],
  ['apicurio', '9007199254740993', '000020000000000001'],
  ['glue', UUID, `0300${GLUE_ID}`],
])("%s's frame is read and written, and a wrong one is named", async (type, id, frame) => {
  const spec = chain(avro, { frame: { type, id } });
  expect(await decode(spec, bytes(frame, BIG_AVRO))).toEqual(BIG);
  expect((await compileEncoder(spec))(BIG)).toEqual(bytes(frame, BIG_AVRO));
  await expect(decode(spec, bytes('7b', frame, BIG_AVRO))).rejects.toThrow('its first byte is 123');
  await expect(decode(spec, bytes(frame).subarray(0, -1))).rejects.toThrow('the frame takes');
  await expect(decode(spec, bytes(frame.slice(0, -2), 'ff', BIG_AVRO))).rejects.toThrow(`the schema file is for ${id}`);
  await expect(decode(chain(avro, { frame: { type } }), bytes(frame, BIG_AVRO))).rejects.toThrow(
    `written with schema ${id}, and the decoding does not say which id`,
  );
  const unnamed = await compileEncoder(chain(avro, { frame: { type } }));
  expect(() => unnamed(BIG)).toThrow("without the schema's id");
});

test("Glue's compression byte is obeyed, and kept by an edit", async () => {
  const spec = chain(avro, { frame: { type: 'glue', id: UUID } });
  const stored = bytes('0305', GLUE_ID, deflateSync(bytes(BIG_AVRO)));
  expect(await decode(spec, stored)).toEqual(BIG);
  const edited = (await compileEditor(spec, false)).set(stored, parseFieldPath('value.id'), '1');
  expect([edited.subarray(0, 18), inflateSync(edited.subarray(18))]).toEqual([stored.subarray(0, 18), bytes('02')]);
  await expect(decode(spec, bytes('0309', GLUE_ID, '02'))).rejects.toThrow('its compression byte is 9');
});

test.each([
  ['confluent', '0000000001', { Z: '00', 'Z.A': '040000', M: '0202' }],
  ['apicurio', '000000000000000001', { Z: '030a015a', 'Z.A': '030a0141', M: '030a014d' }],
  ['glue', `0300${GLUE_ID}`, { M: '00', Z: '01', 'Z.A': '02' }],
])("behind %s's frame, Protobuf data names its own message", async (type, head, prefixes) => {
  const frame = { type, id: type === 'glue' ? UUID : '1' };
  const set = protobuf.parse(source).root.toDescriptor('proto3');
  const descriptorSet = Buffer.from(descriptor.FileDescriptorSet.encode(set).finish()).toString('base64');
  for (const [name, prefix] of Object.entries(prefixes)) {
    const field = name.at(-1).toLowerCase();
    const stored = bytes(head, prefix, '0805');
    for (const data of [proto('p.Z'), { format: 'protobuf', messageType: 'p.Z', descriptorSet }]) {
      expect(await decode(chain(data, { frame }), stored)).toEqual({ [field]: 5 });
    }
    expect((await compileEncoder(chain(proto(`p.${name}`), { frame })))({ [field]: 5 })).toEqual(stored);
    const editor = await compileEditor(chain(proto('p.Z'), { frame }), false);
    expect(editor.set(stored, parseFieldPath(`value.${field}`), '6')).toEqual(bytes(head, prefix, '0806'));
  }
  await expect(decode(chain(proto('p.Z'), { frame }), bytes(head, '0e0805'))).rejects.toThrow('names no message');
});

test("the entry type of a map counts among a compiled file's messages", async () => {
  const text = `syntax = "proto3"; package p;
    message A { map<string, int32> rates_by_day = 1; message RatesByE { int32 e = 1; } }
    message B { int32 b = 1; }
    message C { int32 c = 1; }`;
  const sourced = { format: 'protobuf', messageType: 'p.B', sources: { 'p.proto': text } };
  // As from protoc, which has the entry where the field is.
  const set = protobuf.parse(text).root.toDescriptor('proto3');
  expect(set.file[0].messageType[0].nestedType.map(({ options }) => options?.mapEntry ?? false)).toEqual([true, false]);
  const descriptorSet = Buffer.from(descriptor.FileDescriptorSet.encode(set).finish()).toString('base64');
  const described = { format: 'protobuf', messageType: 'p.B', descriptorSet };
  for (const data of [sourced, described]) {
    const spec = chain(data, { frame: { type: 'glue', id: UUID } });
    expect(await decode(spec, bytes('0300', GLUE_ID, '02', '0805'))).toEqual({ e: 5 });
    expect((await compileEncoder(spec))({ b: 5 })).toEqual(bytes('0300', GLUE_ID, '03', '0805'));
  }
  const confluent = chain(described, { frame: { type: 'confluent' } });
  expect(await decode(confluent, bytes('0000000001', '040002', '0805'))).toEqual({ e: 5 });
});

test('what follows zlib data is not dropped in silence', async () => {
  const stored = bytes(deflateSync('1'), deflateSync('2'));
  await expect(decode(chain(json, { compression: 'zlib' }), stored)).rejects.toThrow('bytes are left over');
});

test.each(COMPRESSIONS)('a %s value has its inverse, and the limit of a batch', async (compression) => {
  const spec = chain(json, { compression });
  const stored = (await compileEncoder(spec))(BIG);
  expect(await decode(spec, stored)).toEqual(BIG);
  await expect(decode(spec, stored.subarray(0, -5))).rejects.toThrow(`The ${compression} data is damaged`);
  const bomb = compressValue(compression, Buffer.alloc(MAX_MESSAGE_BYTES + 1));
  await expect(decode(spec, bomb)).rejects.toThrow('expands past the limit of 32 MiB');
});

test('every frame of zstd data is read', async () => {
  const stored = bytes(zstdCompressSync('[1,'), zstdCompressSync('2]'));
  expect(await decode(chain(json, { compression: 'zstd' }), stored)).toEqual([1, 2]);
});

test('an edit within gzip keeps the spelling of the other fields', async () => {
  const editor = await compileEditor(chain(json, { compression: 'gzip' }), false);
  const edited = editor.set(gzipSync('{"a": 12.30, "b": 1}'), parseFieldPath('value.b'), '2');
  expect(gunzipSync(edited).toString()).toBe('{"a": 12.30, "b": 2}');
});

test('a value is replaced by what Weir shows, also where it did not fit its chain', async () => {
  const editor = await compileEditor(chain({ format: 'primitive', type: 'string' }, { compression: 'gzip' }), false);
  for (const stored of [gzipSync('old'), Buffer.from('not gzip')]) {
    expect(gunzipSync(editor.replace(stored, '"new\\n"')).toString()).toBe('new\n');
  }
});

test('decodings that the first release stored are still whole', () => {
  const stored = [
    { key: { format: 'primitive', type: 'int64' }, value: { format: 'bytes' } },
    { key: json, value: avro },
    { value: proto('p.Z') },
  ];
  expect(stored.map((override) => decodingOverrideSchema.parse(override))).toEqual(stored);
});

const TEXT = Buffer.from('{"id":1,"note":"some text, some text"}');
const confluent = { type: 'confluent', id: '7' };

test.each([
  ...COMPRESSIONS.map((compression) => [compressValue(compression, TEXT), { compression, format: 'json' }]),
  [gzipSync('a line of a log'), { compression: 'gzip', format: 'string' }],
  [bytes('82a2696401a16ea178'), { format: 'msgpack' }],
  [bytes('a262696401616e6178'), { format: 'cbor' }],
  [bytes('08960112036162631801'), { format: 'protobuf' }],
  [bytes('0000000007', TEXT), { frame: confluent, format: 'json' }],
  [bytes('0000000007', '00089601'), { frame: confluent, format: 'protobuf' }],
  [bytes('0000000007', BIG_AVRO), { frame: confluent, format: 'avro' }],
  [bytes('000000000000000009', BIG_AVRO), { frame: { type: 'apicurio', id: '9' }, format: 'avro' }],
  [bytes('0305', GLUE_ID, deflateSync(TEXT)), { frame: { type: 'glue', id: UUID }, format: 'json' }],
  [bytes('0000000001312d00'), { format: 'int64' }],
  [bytes('4028999999999999'), { format: 'double' }],
  [bytes('0000002a'), { format: 'int32' }],
])('sample %# suggests its chain', (stored, steps) => {
  expect(suggestChain([stored, stored])).toEqual({ verdict: 'chain', sampled: 2, fits: 2, steps });
});

test('text needs no chain, and what is not recognised gets none', () => {
  const texts = ['12345678', 'order-17', 'é', TEXT].map((text) => Buffer.from(text));
  expect(suggestChain(texts)).toEqual({ verdict: 'readable', sampled: 4 });
  const unknown = { verdict: 'unknown', sampled: 2, fits: 1, steps: { compression: 'gzip' } };
  expect(suggestChain([TEXT, gzipSync(bytes('ffff00'))])).toEqual(unknown);
});
