import { expect, test } from 'vitest';
import { compileEditor } from '../editing/editor.ts';
import { parseFieldPath } from '../editing/field-path.ts';
import { compileEncoder } from '../encoding/encoder.ts';
import { compileDecoder, parseExactJson, toExactJson } from './decoder.ts';

const source = `syntax = "proto3"; package shop;
  import "google/protobuf/any.proto"; import "google/protobuf/duration.proto"; import "confluent/type/decimal.proto";
  message Box { google.protobuf.Any held = 1; confluent.type.Decimal price = 2; }
  message Note { string text = 1; }`;
const spec = { format: 'protobuf', messageType: 'shop.Box', sources: { source } } as const;
const [decoder, encoder] = await Promise.all([compileDecoder(spec), compileEncoder(spec)]);
const encoded = (json: string) => encoder(parseExactJson(json));
const shown = (bytes: Buffer | null) => toExactJson(decoder.decode(bytes!));

test.each([
  '{"held":{"@type":"x/shop.Note","text":"a"}}',
  '{"held":{"@type":"x/shop.Box","held":{"@type":"x/google.protobuf.Duration","value":"1.5s"}}}',
  '{"held":{"type_url":"x/other.Thing","value":"CAE="}}',
  '{"held":{"type_url":"x/shop.Note","value":"CgU="}}',
  '{"price":"-0.050"}',
  '{"price":{"value":"AQ==","precision":1,"scale":-3}}',
])('%s is shown as it is written', (json) => {
  expect(shown(encoded(json))).toBe(json);
});

test('an Any is packed only as a type of the schema, and can be mended inside', async () => {
  expect(() => encoded('{"held":{"@type":"x/other.Thing"}}')).toThrow('which the schema lacks');
  const editor = await compileEditor(spec, false);
  const stored = encoded('{"held":{"@type":"x/shop.Note","text":"a"},"price":"1.0"}');
  const mended = editor.set(
    editor.set(stored, parseFieldPath('value.held.text'), '"b"'),
    parseFieldPath('value.price'),
    '"2.50"',
  );
  expect(shown(mended)).toBe('{"held":{"@type":"x/shop.Note","text":"b"},"price":"2.50"}');
});
