import { expect, test } from 'vitest';
import { compileMessageCodec } from './message-codec.ts';

const DRAFTS = {
  4: 'http://json-schema.org/draft-04/schema#',
  6: 'http://json-schema.org/draft-06/schema#',
  7: 'https://json-schema.org/draft-07/schema',
  2019: 'https://json-schema.org/draft/2019-09/schema',
  2020: 'https://json-schema.org/draft/2020-12/schema',
};
const inDraft = (draft: keyof typeof DRAFTS, rest: string) => `{"$schema":"${DRAFTS[draft]}",${rest}}`;
const codecOf = (schema: string, references: [string, string][] = []) =>
  compileMessageCodec({ value: { format: 'registry', id: 1, type: 'json', schema, references } });

test.each([
  ['{"maximum":9007199254740992}', '9007199254740992', '9007199254740993', 'value must be at most 9007199254740992'],
  [
    '{"items":{"const":9007199254740993}}',
    '[9007199254740993]',
    '[9007199254740992]',
    'value[0] must be 9007199254740993',
  ],
  ['{"enum":[{"a":1,"b":2},null]}', '{"b":2,"a":1}', '{"a":1}', 'value must be one of {"a":1,"b":2}, null'],
  ['{"uniqueItems":true}', '[9007199254740992,9007199254740993]', '[1,1.0]', 'without repeats'],
  ['{"type":"integer"}', '18446744073709551616', '9007199254740993.5', 'value must be integer'],
  ['{"maxItems":9223372036854775807,"minItems":2}', '[1,2]', '[1]', 'fewer than 2'],
  ['{"multipleOf":0.01}', '-19.99', '19.995', 'a multiple of 0.01'],
  ['{"multipleOf":20}', '100', '110', 'a multiple of 20'],
  ['{"additionalProperties":false}', '{}', '{"a/b":1}', 'value.a/b is not a field'],
  ['{"required":["toString"]}', '{"toString":1}', '{}', 'value.toString is missing'],
  ['{"propertyNames":{"enum":["a"]}}', '{"a":1}', '{"b":1}', 'one of "a"'],
  ['{"format":"date"}', '"2026-02-28"', '"2026-02-30"', 'must match format "date"'],
  ['{"pattern":"^\\\\p{L}$"}', '"é"', '"1"', 'must match pattern'],
  ['{"id":"urn:x","pattern":"^a\\\\-b$"}', '"a-b"', '"ab"', 'must match pattern'],
  [
    '{"oneOf":[{"type":"null"},{"properties":{"n":{"minimum":1}}, "type":"object"}]}',
    '{"n":1}',
    '{"n":0}',
    'value.n must be at least 1',
  ],
  [inDraft(4, '"id":"urn:jsonschema:Order","minimum":1,"exclusiveMinimum":true'), '2', '1', 'must be over 1'],
  [inDraft(6, '"exclusiveMaximum":1'), '0', '1', 'must be under 1'],
  [inDraft(7, '"if":{"required":["a"]},"then":{"required":["b"]}'), '{}', '{"a":1}', 'value.b is missing'],
  [
    inDraft(2019, '"properties":{"a":{}},"unevaluatedProperties":false'),
    '{"a":1}',
    '{"b":1}',
    'value.b is not a field',
  ],
  [
    inDraft(2020, '"prefixItems":[{"$ref":"#/$defs/n"}],"$defs":{"n":{"maximum":3}}'),
    '[3,4]',
    '[4]',
    'value[0] must be at most 3',
  ],
])('%s takes %s, and refuses %s', async (schema, good, bad, cause) => {
  const codec = await codecOf(schema);
  const check = (json: string) => codec.check(null, codec.encodeValue(json, undefined));
  expect(codec.unchecked).toBeUndefined();
  expect(() => check(good)).not.toThrow();
  expect(() => check(bad)).toThrow(cause);
});

test('a reference is found by its name, also beside an $id, and one that is absent leaves a message unchecked', async () => {
  const schema =
    '{"$id":"https://example.com/shop/order.json","properties":{"n":{"$ref":"parts.json#/definitions/n"}}}';
  const codec = await codecOf(schema, [['parts.json', inDraft(7, '"definitions":{"n":{"minimum":9007199254740993}}')]]);
  expect(() => codec.check(null, codec.encodeValue('{"n":9007199254740992}', undefined))).toThrow(
    'value.n must be at least',
  );
  expect((await codecOf(schema)).unchecked).toContain('refers to https://example.com/shop/parts.json');
});

test("a Pulsar topic's JSON Schema counts too", async () => {
  const codec = await compileMessageCodec({ value: { format: 'json' } }, '{"properties":{"n":{"type":"string"}}}');
  expect(() => codec.check(null, Buffer.from('{"n":1}'))).toThrow('value.n must be string, not 1');
});
