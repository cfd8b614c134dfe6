import { mkdir, mkdtemp, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import descriptor from 'protobufjs/ext/descriptor.js';
import { expect, onTestFinished, test } from 'vitest';
import { compileDecoder } from '../../../codecs/decoding/decoder.ts';
import { loadProtobufFile } from './protobuf-file.ts';

const ORDER = `syntax = "proto3";
package shop;
import "common/money.proto";
import "google/protobuf/timestamp.proto";
import "google/protobuf/descriptor.proto";
extend google.protobuf.FieldOptions { bool secret = 50000; }
message Order {
  common.Money total = 1 [(secret) = true];
  google.protobuf.Timestamp placed_at = 2;
  message Line {}
}`;
const MONEY = 'syntax = "proto3"; package common; import "../shop/order.proto"; message Money { int64 cents = 1; }';

/** Writes the files, loads the first, and removes them all. */
async function load(files: Record<string, string | Uint8Array>) {
  const folder = await mkdtemp(join(tmpdir(), 'weir-proto-'));
  onTestFinished(() => rm(folder, { recursive: true }));
  for (const [name, content] of Object.entries(files)) {
    await mkdir(dirname(join(folder, name)), { recursive: true });
    await writeFile(join(folder, name), content);
  }
  return loadProtobufFile(join(folder, Object.keys(files)[0] ?? 'absent.proto'));
}

test.each([
  ['plain', ORDER],
  ['as Windows saves it', `\ufeff${ORDER.replaceAll('\n', '\r\n')}`],
  ['after a blank line', `\n${ORDER}`],
])('follows imports from folders above, in circles too, for a file %s', async (_, source) => {
  const { spec, messageTypes } = await load({ 'shop/order.proto': source, 'common/money.proto': MONEY });
  expect(messageTypes).toEqual(['shop.Order', 'shop.Order.Line', 'common.Money']);
  expect((await compileDecoder(spec)).decode(Buffer.from('0a02080512020801', 'hex'))).toEqual({
    total: { cents: 5 },
    placed_at: '1970-01-01T00:00:01.000000000Z',
  });
});

test('reads a descriptor set that was written without its well-known imports', async () => {
  const field = [{ name: 'placed_at', number: 1, label: 1, type: 11, typeName: '.google.protobuf.Timestamp' }];
  const file = {
    name: 'a.proto',
    syntax: 'proto3',
    dependency: ['google/protobuf/timestamp.proto'],
    messageType: [{ name: 'A', field }],
  };
  const { spec, messageTypes } = await load({
    'a.desc': descriptor.FileDescriptorSet.encode({ file: [file] }).finish(),
  });
  expect(messageTypes).toEqual(['A']);
  expect((await compileDecoder(spec)).decode(Buffer.from('0a00', 'hex'))).toEqual({
    placed_at: '1970-01-01T00:00:00.000000000Z',
  });
});

test.each<[Record<string, string | Uint8Array>, RegExp]>([
  [{}, /absent\.proto: there is no such file/],
  [{ 'order.proto': ORDER }, /not found: common\/money\.proto/],
  [{ 'a.proto': 'message A {\n  int32 = 1;\n}' }, /a\.proto: .*line 2/],
  [{ 'a.proto': '' }, /defines no message/],
  [{ 'a.proto': Buffer.from(`\ufeff${ORDER}`, 'utf16le') }, /neither \.proto text in UTF-8/],
  [{ 'a.desc': Buffer.from('0a7f01', 'hex') }, /not a FileDescriptorSet/],
])('names the cause of a bad file (case %#)', async (files, cause) => {
  await expect(load(files)).rejects.toMatchObject({ code: 'INVALID_INPUT', message: expect.stringMatching(cause) });
});
