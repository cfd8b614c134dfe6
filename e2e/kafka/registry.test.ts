import avro from 'avsc';
import protobuf from 'protobufjs';
import { afterAll, describe, expect, test } from 'vitest';
import { loadSchema } from '../../electron/codecs/decoding/protobuf-schema.ts';
import type { EngineClient } from '../../electron/engine/api/engine.ts';
import { freePort } from '../../electron/sandbox/ports.ts';
import type { InputOf } from '../../shared/contract/api.ts';
import type { ReplayStep } from '../../shared/model/dead-letter.ts';
import type { DecodingOverride } from '../../shared/model/schema.ts';
import { eventually } from '../checks/support.ts';
import { confluentFrame, startApicurio } from '../servers/apicurio.ts';
import { sharedKafka } from '../servers/kafka.ts';
import { startRegistryMock } from '../servers/registry-mock.ts';
import { applied } from '../support/changes.ts';
import { builtCli } from '../support/cli.ts';
import { decodingMatrix } from '../support/decoding-matrix.ts';
import type { DecodingSource, PlannedRecord } from '../support/decoding-matrix.ts';
import { connection, read, scratchFolder } from '../support/engine.ts';
import { plantLetters } from '../support/kafka-letters.ts';
import { startApicurioWitness, startConfluentWitness } from '../witnesses/registry.ts';
import { freshName } from '../witnesses/kafka.ts';
import type { KafkaMessage } from '../witnesses/kafka.ts';
import type { ConfluentSchema, Serialised } from '../witnesses/registry.ts';
import { kafkaEngine, kafkaWitness } from './support.ts';

const password = 'pässword:1';
const [registry, mock, secured, confluent, apicurio, witness] = await Promise.all([
  startApicurio(),
  startRegistryMock(),
  startRegistryMock({ username: 'viewer', password }),
  startConfluentWitness(),
  startApicurioWitness(),
  kafkaWitness(),
]);
afterAll(async () => {
  await Promise.all([confluent.close(), apicurio.close()]);
  await Promise.all([registry, mock, secured].map((one) => one[Symbol.asyncDispose]()));
});
const closedPort = await freePort();
const engineOn = (url: string) => kafkaEngine({ schemaRegistry: { url } });
const [plain, api, mocked, inEurope, absent] = await Promise.all([
  kafkaEngine(),
  engineOn(registry.url),
  engineOn(mock.url),
  engineOn(`${mock.url}/contexts/.europe`),
  engineOn(`http://127.0.0.1:${closedPort}`),
]);
const home = scratchFolder();

const join = (...parts: (Uint8Array | number[] | string)[]) =>
  Buffer.concat(parts.map((part) => Buffer.from(part as string)));
const record = (name: string, fields: Record<string, unknown>) =>
  JSON.stringify({ type: 'record', name, fields: Object.entries(fields).map(([name, type]) => ({ name, type })) });
const shown = async (topic: string, engine = api) =>
  (await read(engine, topic)).map(({ decodedValue, decodeError }) => decodedValue ?? decodeError);
const asMessage = ({ bytes, headers }: Serialised) => ({ value: bytes, headers });
type Draft = Extract<InputOf<'messages.produce'>['source'], { message: unknown }>['message'];
const plan = (topic: string, message: Draft, engine = api) =>
  engine.call('messages.produce', { connection, topic, source: { message } });
async function produced(topic: string, message: Draft, engine: EngineClient = api): Promise<Serialised> {
  expect(await applied(engine, plan(topic, message, engine))).toMatchObject({ state: 'done' });
  const { value, headers } = (await witness.read(topic)).at(-1)!;
  return { bytes: value!, headers: headers as Serialised['headers'] };
}

const SHOP = `syntax = "proto3"; package shop;
  import "google/protobuf/any.proto"; import "google/type/money.proto";
  import "confluent/meta.proto"; import "confluent/type/decimal.proto";
  message Note { string text = 1; }
  message Order {
    message Line { int32 count = 1; }
    int64 id = 1 [(confluent.field_meta) = { doc: "Its number", tags: ["PII"] }];
    google.type.Money total = 2; confluent.type.Decimal rate = 3; google.protobuf.Any extra = 4;
  }`;
const DRAFT_7 = 'http://json-schema.org/draft-07/schema#';

const FORMATS = {
  avro: {
    schema: record('shop.Order', { id: 'long', note: ['null', 'string'] }),
    value: { id: 9007199254740993n, note: 'é' },
    json: '{"id":9007199254740993,"note":"é"}',
  },
  json: {
    schema: JSON.stringify({
      $schema: DRAFT_7,
      title: 'Order',
      type: 'object',
      properties: { id: { type: 'integer' } },
    }),
    value: { id: 9007199254740993n },
    json: '{"id":9007199254740993}',
  },
  protobuf: {
    schema: SHOP,
    message: 'shop.Order',
    value: {
      id: '9007199254740993',
      total: { currency_code: 'EUR', units: '12', nanos: 5 },
      rate: { value: '+zI=', precision: 4, scale: 2 },
      extra: { '@type': 'type.googleapis.com/shop.Note', text: 'late' },
    },
    json: '{"id":9007199254740993,"total":{"currency_code":"EUR","units":12,"nanos":5},"rate":"-12.30","extra":{"@type":"type.googleapis.com/shop.Note","text":"late"}}',
  },
};

// Ids in headers are GUIDs, which only the mock has.
describe.each([
  ['a frame', registry.url, api, false],
  ['a header', mock.url, mocked, true],
])("Confluent's serialisers, with the id in %s", (_, url, engine, inHeader) => {
  test.each(['avro', 'json', 'protobuf'] as const)('%s is read, and written back as the same bytes', async (type) => {
    const topic = await witness.createTopic();
    const { value, json, ...rest } = FORMATS[type];
    const schema = { url, topic, side: 'value', type, ...rest } as const;
    const [theirs] = await confluent.serialise({ ...schema, values: [value], inHeader });
    expect(theirs!.headers).toHaveLength(Number(inHeader));
    await witness.produce({ topic, messages: [asMessage(theirs!)], settings: { 'compression.type': 'zstd' } });

    const [seen] = await read(engine, topic, { criteria: { where: 'value.id == 9007199254740993' } });
    expect(seen).toMatchObject({ decodedValue: json });
    const ours = await produced(topic, { decodedValue: json, valueType: seen!.valueType }, engine);
    expect(ours).toEqual(theirs);
    expect(await confluent.deserialise({ ...schema, ...ours })).toMatchObject(
      type === 'protobuf' ? value : { id: Number(value.id) },
    );
  });
});

describe("Apicurio's serialisers", () => {
  const settingsWith = (own: object) => ({ url: registry.nativeUrl, 'auto-register': true, ...own });
  const FORMS = [
    ['a global id in a header', {}],
    ['a content id in a header', { 'use-id': 'contentId' }],
    ['its frame of nine bytes', { 'headers.enabled': false }],
  ] as const;

  test.each([...FORMS, ['Avro as JSON', { 'avro.encoding': 'JSON' }] as const])('Avro with %s', async (_, own) => {
    const topic = await witness.createTopic();
    const side = { topic, side: 'value', settings: settingsWith(own) } as const;
    const schema = record('shop.Sale', { id: 'int', at: JSON.parse(record('shop.Till', { name: 'string' })) });
    const theirs = await apicurio.serialise({ ...side, schema, value: '{"id":7,"at":{"name":"north"}}' });
    await witness.produce({ topic, messages: [asMessage(theirs)] });
    expect(await shown(topic)).toEqual(['{"id":7,"at":{"name":"north"}}']);
    const ours = await produced(topic, { decodedValue: '{"id":8,"at":{"name":"south"}}' });
    expect(JSON.parse(await apicurio.deserialise({ ...side, ...ours }))).toEqual({ id: 8, at: { name: 'south' } });
  });

  test.each([FORMS[0], FORMS[2]])('Protobuf with %s', async (_, own) => {
    const topic = await witness.createTopic();
    const schema = 'syntax = "proto3"; package shop; message Sale { int32 id = 1; } message Refund { bool full = 1; }';
    const request = { topic, side: 'value', settings: settingsWith(own), schema } as const;
    const theirs = await apicurio.serialise({ ...request, message: 'Refund', value: 'full: true' });
    await witness.produce({ topic, messages: [asMessage(theirs)] });
    expect(await read(api, topic)).toMatchObject([{ decodedValue: '{"full":true}', valueType: 'shop.Refund' }]);
    const ours = await produced(topic, { decodedValue: '{"full":true}', valueType: 'shop.Refund' });
    expect(ours.bytes).toEqual(theirs.bytes);
    expect(theirs.headers).toEqual(expect.arrayContaining(ours.headers));
    expect(await shown(topic)).toEqual(['{"full":true}', '{"full":true}']);
  });
});

test('the files that Weir builds in define what protoc makes of the real ones', async () => {
  const { names, descriptorSet } = await confluent.describe();
  expect(names.length).toBeGreaterThan(15);
  const outline = (scope: protobuf.NamespaceBase): unknown[] =>
    scope.nestedArray.flatMap((one) => {
      if (one instanceof protobuf.Enum) return [[one.fullName, { ...one.values }]];
      if (!(one instanceof protobuf.Namespace) || one.fullName === '.google.protobuf') return [];
      const fields = (one instanceof protobuf.Type ? one.fieldsArray : []).filter(({ extend }) => !extend);
      const own = fields.map((field) => {
        const type = field.resolvedType?.fullName ?? field.type;
        return [field.fullName, [field.id, type, field.repeated, field.map, field.partOf?.name]];
      });
      return [...own, ...outline(one)];
    });
  const definitions = (files: Parameters<typeof loadSchema>[0]) =>
    Object.fromEntries(outline(loadSchema(files)) as [string, unknown][]);
  const source = `syntax = "proto3"; ${names.map((name) => `import "${name}";`).join(' ')}`;
  expect(definitions({ sources: { source } })).toEqual(
    definitions({ descriptorSet: descriptorSet.toString('base64') }),
  );
});

test('Avro decodes through a reference, and bytes that name no schema or do not fit say so', async () => {
  const topic = await witness.createTopic();
  const money = record('shop.Money', { amount: { type: 'bytes', logicalType: 'decimal', precision: 9, scale: 2 } });
  await registry.register('shop.money', { schema: money });
  const references = [{ name: 'shop.Money', subject: 'shop.money', version: 1 }];
  const schema = record('shop.Order', { total: 'shop.Money' });
  const frame = confluentFrame(await registry.register(`${topic}-value`, { schema, references }));
  const values = [join(frame, [4, 0xfb, 0x32]), join(frame, [9]), join(confluentFrame(2313), [1]), 'text'];
  const meta = await fetch(`${registry.nativeUrl}/groups/default/artifacts/${topic}-value/meta`);
  const globalId = join([0, 0, 0], confluentFrame(((await meta.json()) as { globalId: number }).globalId));
  const byHeader: KafkaMessage = { value: join([2, 5]), headers: [['apicurio.value.globalId', globalId]] };
  await witness.produce({ topic, messages: [...values.map((value) => ({ value })), byHeader] });

  expect(await shown(topic)).toEqual([
    '{"total":{"amount":"-12.30"}}',
    expect.stringContaining('Avro'),
    'The registry has no schema with the id 2313.',
    undefined,
    '{"total":{"amount":"0.05"}}',
  ]);
  expect(await read(api, topic, { criteria: { contains: '-12.30' } })).toMatchObject([{ position: '0/0' }]);
  expect(await api.call('schemas.list', { connection, topic })).toMatchObject([
    { type: 'AVRO', definition: expect.stringContaining('shop.Order'), properties: { subject: `${topic}-value` } },
  ]);
});

test("a dead letter decodes, whether it is a copy or has its original's bytes in an envelope", async () => {
  const schema = record('shop.Sale', { id: 'int' });
  const bytes = join(confluentFrame(await registry.register(freshName(), { schema })), [14]);
  const { source, queue } = await plantLetters(witness, [{ key: bytes, value: bytes }]);
  const envelopes = await witness.createTopic();
  const value = JSON.stringify({ topic: source, error: 'No stock', payload: bytes.toString('base64') });
  await witness.produce({ topic: envelopes, messages: [{ value }] });
  const fields = { origin: ['value.topic'], payload: ['base64:value.payload'] };
  await api.call('queues.mark', { connection, topic: envelopes, mark: { isQueue: true, fields } });
  const lettersOf = async (name: string) => {
    const opened = await Array.fromAsync(api.stream('letters.open', { connection, from: { queue: name } }));
    return api.call('letters.rows', { setId: opened.at(-1)!.setId!, start: 0, count: 9 });
  };
  expect(await lettersOf(queue)).toMatchObject([{ decodedKey: '{"id":7}', decodedValue: '{"id":7}' }]);
  expect(await lettersOf(envelopes)).toMatchObject([{ decodedValue: '{"id":7}' }]);
});

test('a number as a key stays bytes though it begins like a frame, and its value shows', async () => {
  const topic = await witness.createTopic();
  const [keyId, valueId] = [`other-key`, `${topic}-value`].map((subject) =>
    mock.register(subject, { schema: '"string"' }),
  );
  const value = join(confluentFrame(valueId!), [4], 'ok');
  // The first is 20,000,000 where the id is 1. The second would decode, as the text AB.
  const keys = [
    [0x31, 0x2d, 0],
    [4, 0x41, 0x42],
  ].map((rest) => join(confluentFrame(keyId!), rest));
  const copied = join(confluentFrame(keyId!), [2], 'k');
  await witness.produce({ topic, messages: [...keys, copied].map((key) => ({ key, value })) });
  expect((await read(mocked, topic)).map((one) => [one.decodedKey, one.decodedValue, one.decodeError])).toEqual([
    [undefined, '"ok"', undefined],
    [undefined, '"ok"', undefined],
    ['"k"', '"ok"', undefined],
  ]);
  await applied(
    mocked,
    mocked.call('messages.produce', { connection, topic, source: { copyOf: { topic, position: '0/0' } } }),
  );
  expect((await witness.read(topic)).at(-1)).toMatchObject({ key: keys[0], value });
});

test('each Protobuf record decodes as its own message, through an import whose subject was deleted', async () => {
  const topic = await witness.createTopic();
  const imported = 'syntax = "proto3"; package common; message Money { int64 cents = 1; }';
  const schema = `syntax = "proto3"; package shop.v1; import "common/money.proto"; import "google/type/date.proto";
    enum Kind { NONE = 0; }
    message Order { common.Money total = 1; google.type.Date due = 2; }
    message Refund { enum Why { OTHER = 0; } message Note { string text = 1; } message Line { int32 count = 1; } }`;
  mock.register('money.proto', { schemaType: 'PROTOBUF', schema: imported });
  const references = [{ name: 'common/money.proto', subject: 'money.proto', version: 1 }];
  const frame = confluentFrame(mock.register(`${topic}-value`, { schemaType: 'PROTOBUF', schema, references }));
  mock.softDelete('money.proto');
  const values = [
    [0, 10, 2, 8, 5, 18, 2, 24, 9],
    [4, 2, 2, 8, 3],
    [2, 14],
  ].map((rest) => join(frame, rest));
  await witness.produce({ topic, messages: values.map((value) => ({ value })) });
  expect(await shown(topic, mocked)).toEqual([
    '{"total":{"cents":5},"due":{"year":0,"month":0,"day":9}}',
    '{"count":3}',
    expect.stringContaining('names no message'),
  ]);
});

test("an id is looked up in the context that has the topic's subjects, or in the one that the URL names", async () => {
  const topic = await witness.createTopic();
  mock.register('unrelated-value', { schema: '"int"' });
  const inContext = (context: string, field: string) => {
    mock.register(`:${context}:till`, { schema: record('Till', { [field]: 'int' }) });
    const references = [{ name: 'Till', subject: 'till', version: 1 }];
    return mock.register(`:${context}:${topic}-value`, { schema: record('Sale', { at: 'Till' }), references });
  };
  const id = inContext('.asia', 'east');
  await witness.produce({ topic, messages: [{ value: join(confluentFrame(id), [2]) }] });
  expect(await shown(topic, mocked)).toEqual(['{"at":{"east":1}}']);
  expect((await produced(topic, { decodedValue: '{"at":{"east":2}}' }, mocked)).bytes).toEqual(
    join(confluentFrame(id), [4]),
  );

  expect(inContext('.europe', 'west')).toBe(id);
  expect(await shown(topic, inEurope)).toEqual(['{"at":{"west":1}}', '{"at":{"west":2}}']);
  const other = await witness.createTopic();
  for (const context of ['.asia', '.europe']) mock.register(`:${context}:${other}-value`, { schema: '"int"' });
  await witness.produce({ topic: other, messages: [{ value: join(confluentFrame(id + 1), [2]) }] });
  expect(await shown(other, mocked)).toEqual([expect.stringContaining('in the contexts .asia and .europe')]);
});

test('JSON is held against its schema and that of a reference, when it is produced and when it is mended', async () => {
  const topic = await witness.createTopic();
  const line = { $schema: DRAFT_7, type: 'object', properties: { price: { type: 'number', multipleOf: 0.01 } } };
  await registry.register('line', { schemaType: 'JSON', schema: JSON.stringify(line) });
  const schema = `{"$schema":"${DRAFT_7}","type":"object","required":["id"],"properties":{
    "id":{"type":"integer","maximum":9223372036854775807},"lines":{"type":"array","items":{"$ref":"line.json"}}}}`;
  const references = [{ name: 'line.json', subject: 'line', version: 1 }];
  const frame = confluentFrame(await registry.register(`${topic}-value`, { schemaType: 'JSON', schema, references }));

  const json = '{"id":9223372036854775807,"lines":[{"price":19.90}]}';
  expect((await produced(topic, { decodedValue: json })).bytes).toEqual(join(frame, json));
  for (const [decodedValue, cause] of [
    ['{}', 'value.id is missing'],
    ['{"id":9223372036854775808}', 'value.id must be at most 9223372036854775807, not 9223372036854775808'],
    ['{"id":1,"lines":[{"price":"9"}]}', 'value.lines[0].price must be number, not "9"'],
  ] as const) {
    await expect(plan(topic, { decodedValue })).rejects.toMatchObject({
      code: 'SCHEMA_MISMATCH',
      message: expect.stringContaining(cause),
    });
  }
  const opening = api.stream('letters.open', { connection, from: { search: { topics: [topic] } } });
  const setId = (await Array.fromAsync(opening)).at(-1)!.setId!;
  const replay = (...steps: ReplayStep[]) => api.call('letters.replay', { setId, topic, steps });
  const removal = { kind: 'removeField', path: 'value.id' } as const;
  await expect(replay(removal)).rejects.toThrow('value.id is missing');
  await applied(api, replay(removal, { kind: 'setField', path: 'value.id', value: '1' }));
  expect((await witness.read(topic)).at(-1)!.value).toEqual(join(frame, '{"lines":[{"price":19.90}],"id":1}'));
});

test('on the command line a key is deleted as it is shown, and JSON that does not fit is refused', async () => {
  const topic = await witness.createTopic();
  const schema = '{"$schema":"http://json-schema.org/draft-04/schema#","type":"object","required":["id"]}';
  const value = join(
    confluentFrame(await registry.register(`${topic}-value`, { schemaType: 'JSON', schema })),
    '{"id":1}',
  );
  const key = join([0, 0, 0, 0, 0, 0, 0, 42]);
  await witness.produce({ topic, messages: [{ key, value }] });
  const weir = await builtCli(home);
  const run = (args: string[], input = '') => {
    const running = weir(['-c', sharedKafka().url, '--registry', registry.url, ...args]);
    running.child.stdin.end(input);
    return running.ended;
  };
  await run(['decoding', topic, '--key', 'int64']);
  expect((await run(['key', 'get', topic, '42'])).stdout).toContain('{"id":1}');
  const produce = ['produce', topic, '--yes'];
  expect((await run(produce, '{"decodedKey":42,"decodedValue":{}}')).stderr).toContain('value.id is missing');
  expect((await run(produce, '{"decodedKey":42,"value":null}')).stdout).toContain(
    '42 as (hex) 000000000000002a → (null)',
  );
  expect(await witness.read(topic)).toMatchObject([
    { key, value },
    { key, value: null },
  ]);
});

test('a registry that refuses or is away leaves the bytes, and no key is called missing', async () => {
  const topic = await witness.createTopic();
  const frame = confluentFrame(secured.register('any-subject', { schema: '"long"' }));
  const bytes = join(frame, avro.Type.forSchema('long').toBuffer(42));
  await witness.produce({ topic, messages: [{ key: bytes, value: bytes }] });
  const weir = await builtCli(home);
  const flags = ['-c', sharedKafka().url, '--registry', secured.url, '--registry-user', 'viewer'];
  const run = (PASSWORD: string) =>
    weir([...flags, '--registry-password-env', 'PASSWORD', '--json', 'read', topic], { PASSWORD }).ended;
  expect((await run(password)).lines()).toMatchObject([{ decodedKey: 42, decodedValue: 42 }]);
  expect((await run('wrong')).lines()).toMatchObject([{ decodeError: expect.stringContaining('401') }]);
  expect(await shown(topic, absent)).toEqual([expect.stringContaining('registry is away')]);
  await expect(absent.call('key.get', { connection, topic, key: '42' })).rejects.toMatchObject({
    code: 'PARTLY_DONE',
    message: expect.stringContaining('could not look into 1 message'),
  });
});

describe('every view and write', () => {
  const KEYED = 'syntax = "proto3"; package shop; message Note { string note = 1; } message Key { int64 id = 1; }';
  const NOTE = record('shop.Note', { note: 'string' });
  const jsonOf = (title: string) => JSON.stringify({ $schema: DRAFT_7, title, type: 'object' });

  async function plantMessages(topic: string, messages: KafkaMessage[]): Promise<string> {
    await witness.produce({ topic, messages, transaction: { id: freshName(), end: 'commit' } });
    await eventually(async () => expect(await witness.read(topic)).toHaveLength(messages.length));
    return topic;
  }
  const sourceOf = (
    engine: EngineClient,
    keys: DecodingSource['keys'],
    messagesOf: (topic: string, records: PlannedRecord[]) => Promise<KafkaMessage[]>,
  ): DecodingSource => ({
    api: engine,
    keys,
    async plant(records) {
      const topic = await witness.createTopic({ partitions: 3 });
      return plantMessages(topic, await messagesOf(topic, records));
    },
    stored: async (topic) => (await witness.read(topic)).map((one) => ({ ...one, part: one.partition })),
  });
  type Schema = Pick<ConfluentSchema, 'type' | 'schema' | 'message'>;
  const byConfluent =
    (url: string, key: Schema, value: Schema, keyOf: (index: number) => unknown, inHeader = false) =>
    async (topic: string, records: PlannedRecord[]) => {
      const common = { url, topic, inHeader };
      const keys = await confluent.serialise({
        ...common,
        ...key,
        side: 'key',
        values: records.map((one) => keyOf(one.key)),
      });
      const values = await confluent.serialise({
        ...common,
        ...value,
        side: 'value',
        values: records.map(({ note }) => ({ note })),
      });
      return values.map(({ bytes, headers }, index) => ({
        key: keys[index]!.bytes,
        value: bytes,
        headers: [...keys[index]!.headers, ...headers],
      }));
    };
  const bySaved =
    (override: DecodingOverride, keys: (Buffer | string)[], valueOf: (value: object) => Buffer | string) =>
    async (topic: string, records: PlannedRecord[]) => {
      await plain.call('decoding.set', { connection, topic, override });
      return records.map(({ key, note }) => ({ key: keys[key]!, value: valueOf({ note }) }));
    };
  const avroNote = { type: 'avro', schema: NOTE } as const;
  const withId = (index: number) => ({ id: 42 + index });

  decodingMatrix({
    'Avro, under a key schema that is no longer the latest': sourceOf(
      api,
      ['{"id":42,"shop":"a"}', '{ "shop": "a", "id": 42 }'],
      async (topic, records) => {
        const key = { type: 'avro', schema: record('shop.Key', { id: 'long', shop: 'string' }) } as const;
        const messages = await byConfluent(registry.url, key, avroNote, (index) => ({ ...withId(index), shop: 'a' }))(
          topic,
          records,
        );
        await registry.register(`${topic}-key`, { schema: record('shop.NewKey', { id: 'long', shop: 'string' }) });
        return messages;
      },
    ),
    "Protobuf, where the key is the file's second message": sourceOf(
      api,
      ['{"id":42}'],
      byConfluent(
        registry.url,
        { type: 'protobuf', schema: KEYED, message: 'shop.Key' },
        { type: 'protobuf', schema: KEYED, message: 'shop.Note' },
        withId,
      ),
    ),
    'JSON Schema': sourceOf(
      api,
      ['{"id":42}'],
      byConfluent(
        registry.url,
        { type: 'json', schema: jsonOf('Key') },
        { type: 'json', schema: jsonOf('Note') },
        withId,
      ),
    ),
    'ids in headers': sourceOf(
      mocked,
      ['"k0"', 'k0'],
      byConfluent(mock.url, { type: 'avro', schema: '"string"' }, avroNote, (index) => `k${index}`, true),
    ),
    'a saved decoding with a schema file': sourceOf(
      plain,
      ['42', '(hex) 000000000000002a', `${'\\u0000'.repeat(7)}*`],
      bySaved(
        { key: { format: 'primitive', type: 'int64' }, value: { format: 'avro', schema: NOTE } },
        [join([0, 0, 0, 0, 0, 0, 0, 42]), join([0, 0, 0, 0, 0, 0, 0, 43])],
        (value) => avro.Type.forSchema(JSON.parse(NOTE) as avro.Schema).toBuffer(value),
      ),
    ),
    'JSON keys that are stored with spaces': {
      hasOwnSpelling: true,
      ...sourceOf(
        plain,
        ['{"id":42}'],
        bySaved({ key: { format: 'json' }, value: { format: 'json' } }, ['{"id": 42}', '{"id": 43}'], (value) =>
          JSON.stringify(value),
        ),
      ),
    },
  });
});

test('a key that is stored in two ways is two keys, and neither a tombstone nor stray text hides the other', async () => {
  const topic = await witness.createTopic();
  await plain.call('decoding.set', { connection, topic, override: { key: { format: 'json' } } });
  await witness.produce({ topic, messages: ['[1, 2]', '[1,2 ]'].map((key) => ({ key, value: key })) });
  const get = (key: string) => plain.call('key.get', { connection, topic, key });
  const deletion = await plan(topic, { decodedKey: '[1,2]', value: null }, plain);
  expect(deletion.warnings).toContainEqual(expect.stringContaining('stored in several ways'));
  await applied(plain, deletion);
  expect(await get('[1,2]')).toMatchObject({ position: '0/0' });
  await applied(plain, plan(topic, { decodedKey: '[1,2]', value: null }, plain));
  await expect(get('[1,2]')).rejects.toThrow('was deleted');

  await plain.call('decoding.set', { connection, topic, override: { key: { format: 'primitive', type: 'int16' } } });
  await witness.produce({
    topic,
    messages: [
      { key: join([0, 7]), value: 'number' },
      { key: '7', value: 'text' },
    ],
  });
  expect(await get('7')).toMatchObject({ value: { text: 'number' } });
});

test('a key that is further back than the sample is still written as it is stored', async () => {
  const topic = await witness.createTopic();
  await plain.call('decoding.set', { connection, topic, override: { key: { format: 'json' } } });
  const messages = Array.from({ length: 1500 }, (_, id) => ({ key: `{"id": ${id}}`, value: 'v' }));
  await witness.produce({ topic, messages });
  const { detail } = await plan(topic, { decodedKey: '{"id":0}', value: null }, plain);
  expect(detail.samples).toMatchObject([{ key: '{"id": 0}' }]);
});
