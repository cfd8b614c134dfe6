import { encode } from '@msgpack/msgpack';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { compileDecoder, parseExactJson, splitKeyValue, toExactJson } from '../electron/codecs/decoding/decoder.ts';
import { compileEncoder } from '../electron/codecs/encoding/encoder.ts';
import type { DecoderSpec, PrimitiveType } from '../shared/model/schema.ts';
import { freshNamespace, rest } from './servers/pulsar.ts';
import { decodingMatrix, type DecodingSource } from './support/decoding-matrix.ts';
import { connection, read, testEngine } from './support/engine.ts';
import { createTopic } from './support/pulsar-topics.ts';
import { startWitness, type Witness, type WitnessSchema } from './witnesses/pulsar.ts';

let witness: Witness;
let namespace: string;
let topics = 0;

beforeAll(async () => {
  [witness, namespace] = await Promise.all([startWitness(), freshNamespace()]);
});
afterAll(() => witness.close());

/** What the broker holds once Java has encoded the data: the message, and the schema's definition. */
async function store(schema: WitnessSchema, data: unknown) {
  const path = `${namespace}/decoding-${topics++}`;
  const topic = `persistent://${path}`;
  await witness.produce({ topic, schema, messages: [{ data }] });
  const [message] = await witness.read({ topic, count: 1 });
  const registered = await rest<{ data: string }>('GET', `/admin/v2/schemas/${path}/schema`);
  return { key: message?.key as Buffer, value: message?.value as Buffer, definition: registered.data };
}

/** It also encodes the result again, from its JSON, to hold the encoder against Java's bytes. */
async function decode(spec: DecoderSpec, bytes: Buffer | null) {
  const decoder = await compileDecoder(spec);
  const decoded = decoder.decode(bytes as Buffer);
  const encoded = (await compileEncoder(spec))(parseExactJson(toExactJson(decoded)));
  // Protobuf may order fields and write defaults in more than one way.
  if (spec.format === 'protobuf') expect(decoder.decode(encoded)).toEqual(decoded);
  else expect(encoded.toString('hex')).toBe(bytes?.toString('hex'));
  return decoded;
}

test.each<[PrimitiveType, unknown, unknown?]>([
  ['string', 'naïve 🌊'],
  ['boolean', true],
  ['int8', -128],
  ['int16', -32768],
  ['int32', -2147483648],
  ['int64', 9007199254740993n],
  ['float', 0.1],
  ['double', 0.1 + 0.2],
  ['date', '2026-02-03T04:05:06.789Z'],
  ['time', '04:05:06.789', '1970-01-01T04:05:06.789Z'],
  ['timestamp', '1969-12-31T23:59:59.999Z'],
  ['instant', '1960-02-03T04:05:06.123456789Z'],
  ['local-date', '1969-07-20'],
  ['local-time', '23:59:59.000000001'],
  ['local-date-time', '1969-07-20T20:17:40.000000001'],
])("Java's %s decodes exactly", async (type, data, expected = data) => {
  const { value } = await store({ type: type.toUpperCase().replaceAll('-', '_') } as WitnessSchema, data);
  expect(await decode({ format: 'primitive', type }, value)).toBe(expected);
});

test("Java's Avro decodes exactly, with logical types and without union branches", async () => {
  const logical = (type: string, logicalType: string, more = {}) => ({ type, logicalType, ...more });
  const cases: Record<string, [type: unknown, data: unknown]> = {
    id: ['long', 9007199254740993n],
    lowest: ['long', -(2n ** 63n)],
    ratio: ['float', 0.1],
    total: [['null', logical('bytes', 'decimal', { precision: 9, scale: 2 })], '-12.30'],
    absent: [['null', 'string'], null],
    wide: [
      logical('fixed', 'decimal', { name: 'Wide', size: 16, precision: 38, scale: 9 }),
      '-12345678901234567890.000000001',
    ],
    free: [logical('bytes', 'big-decimal'), '0.0500'],
    uuid: [logical('fixed', 'uuid', { name: 'Id', size: 16 }), '123e4567-e89b-12d3-a456-426614174000'],
    day: [logical('int', 'date'), '1969-07-20'],
    opens: [logical('int', 'time-millis'), '08:30:00.250'],
    closes: [logical('long', 'time-micros'), '17:00:00.000001'],
    millis: [logical('long', 'timestamp-millis'), '1969-12-31T23:59:59.999Z'],
    micros: [logical('long', 'timestamp-micros'), '2026-02-03T04:05:06.123456Z'],
    nanos: [logical('long', 'timestamp-nanos'), '2026-02-03T04:05:06.123456789Z'],
    local: [logical('long', 'local-timestamp-millis'), '2026-02-03T04:05:06.007'],
    raw: ['bytes', Buffer.from([0xff, 0])],
    state: [{ type: 'enum', name: 'State', symbols: ['NEW', 'PAID'] }, 'PAID'],
    history: [{ type: 'map', values: { type: 'array', items: 'State' } }, { monday: ['NEW', 'PAID'] }],
  };
  const fields = Object.entries(cases).map(([name, [type]]) => ({ name, type }));
  const data = Object.fromEntries(Object.entries(cases).map(([name, [, datum]]) => [name, datum]));
  const schema = { type: 'record', name: 'Order', namespace: 'shop', fields };
  const { value, definition } = await store({ type: 'AVRO', definition: schema }, data);
  expect(await decode({ format: 'avro', schema: definition }, value)).toEqual(data);
});

test("Java's JSON keeps its digits", async () => {
  const definition = { type: 'record', name: 'Order', fields: [{ name: 'id', type: 'long' }] };
  const { value } = await store({ type: 'JSON', definition }, { id: 9007199254740993n });
  expect(toExactJson(await decode({ format: 'json' }, value))).toBe('{"id":9007199254740993}');
});

test("Java's Protobuf decodes exactly by the registered descriptors, with imports and nested messages", async () => {
  const fieldsOf = (...fields: [name: string, type: string, more?: object][]) =>
    fields.map(([name, type, more], index) => ({
      name,
      number: index + 1,
      ...(type.startsWith('.') ? { typeName: type } : { type: `TYPE_${type}` }),
      ...more,
    }));
  const repeated = { label: 'LABEL_REPEATED' };
  const money = { name: 'Money', field: fieldsOf(['minor_units', 'SINT64']) };
  const order = {
    name: 'Order',
    field: fieldsOf(
      ['order_id', 'INT64'],
      ['serial', 'UINT64'],
      ['weight', 'FLOAT'],
      ['state', '.shop.Order.State', { type: 'TYPE_ENUM' }],
      ['prices', '.common.Money', { type: 'TYPE_MESSAGE', ...repeated }],
      ['stock', '.shop.Order.StockEntry', { type: 'TYPE_MESSAGE', ...repeated }],
      ['placed_at', '.google.protobuf.Timestamp', { type: 'TYPE_MESSAGE' }],
      ['extra', '.google.protobuf.Struct', { type: 'TYPE_MESSAGE' }],
      ['limit', '.google.protobuf.Int64Value', { type: 'TYPE_MESSAGE' }],
      ['unset', 'INT32'],
    ),
    nestedType: [
      { name: 'StockEntry', options: { mapEntry: true }, field: fieldsOf(['key', 'INT64'], ['value', 'STRING']) },
    ],
    enumType: [{ name: 'State', value: ['NEW', 'PAID'].map((name, number) => ({ name, number })) }],
  };
  const dependency = [
    'money.proto',
    ...['timestamp', 'struct', 'wrappers'].map((name) => `google/protobuf/${name}.proto`),
  ];
  const files = [
    { name: 'money.proto', package: 'common', syntax: 'proto3', messageType: [money] },
    { name: 'order.proto', package: 'shop', syntax: 'proto3', dependency, messageType: [{ name: 'Other' }, order] },
  ];
  const data = {
    order_id: 9007199254740993n,
    serial: 2n ** 64n - 1n,
    weight: 0.1,
    state: 'PAID',
    prices: [{ minor_units: -1230 }],
    stock: { '-9007199254740993': 'low' },
    placed_at: '2026-02-03T04:05:06.123456789Z',
    extra: { list: [1.5, null, 'a'], nested: { flag: false } },
    limit: 0,
    unset: 0,
  };
  const { value, definition } = await store(
    { type: 'PROTOBUF_NATIVE', definition: { files, messageType: 'shop.Order' } },
    data,
  );
  const registered = JSON.parse(definition) as { fileDescriptorSet: string; rootMessageTypeName: string };
  const spec = { messageType: registered.rootMessageTypeName, descriptorSet: registered.fileDescriptorSet };
  expect(await decode({ format: 'protobuf', ...spec }, value)).toEqual(data);
});

test.each(['INLINE', 'SEPARATED'] as const)("Java's %s KeyValue gives both sides", async (encoding) => {
  const schema = { type: 'KEY_VALUE', key: { type: 'INT32' }, value: { type: 'STRING' }, encoding } as const;
  const stored = await store(schema, { key: -7, value: 'seven' });
  const { key, value } = encoding === 'INLINE' ? splitKeyValue(stored.value) : stored;
  expect(await decode({ format: 'primitive', type: 'int32' }, key)).toBe(-7);
  expect(await decode({ format: 'primitive', type: 'string' }, value)).toBe('seven');
});

const api = await testEngine({ readOnly: false });
const NOTE = { type: 'record', name: 'Note', fields: [{ name: 'note', type: 'string' }] };
const stored: DecodingSource['stored'] = (topic, count) => witness.read({ topic, count });

decodingMatrix({
  "Pulsar's KeyValue schema": {
    api,
    keys: ['42'],
    stored,
    async plant(records) {
      const topic = await createTopic(namespace, 'plain');
      const value = { type: 'AVRO', definition: NOTE } as const;
      const schema = { type: 'KEY_VALUE', key: { type: 'INT64' }, value, encoding: 'SEPARATED' } as const;
      const messages = records.map(({ key, note }) => ({ data: { key: 42 + key, value: { note } } }));
      await witness.produce({ topic, schema, messages });
      return topic;
    },
  },
  'a saved decoding on a scalable topic': {
    api,
    keys: ['"k0"', 'k0'],
    stored,
    async plant(records) {
      const topic = await createTopic(namespace, 'scalable', { parts: 4 });
      const override = { key: { format: 'json' }, value: { format: 'msgpack' } } as const;
      await api.call('decoding.set', { connection, topic, override });
      const messages = records.map(({ key, note }) => ({ key: `"k${key}"`, value: encode({ note }) }));
      await witness.produce({ topic, messages });
      return topic;
    },
  },
});

test('a key inside the value is found as it is shown, and a binary key by its hex', async () => {
  const topic = await createTopic(namespace, 'scalable', { parts: 4 });
  const schema = { type: 'KEY_VALUE', key: { type: 'INT32' }, value: { type: 'STRING' }, encoding: 'INLINE' } as const;
  const inline = await createTopic(namespace, 'plain');
  await witness.produce({
    topic: inline,
    schema,
    messages: [7, 8].map((key) => ({ data: { key, value: `v${key}` } })),
  });
  expect(await read(api, inline, { criteria: { key: '7' } })).toMatchObject([{ decodedValue: '"v7"' }]);

  await witness.produce({ topic, messages: [{ key: Uint8Array.of(0xff, 1), value: 'binary' }] });
  const { part } = await api.call('key.get', { connection, topic, key: '(hex) ff01' });
  expect(await api.call('key.locate', { connection, topic, key: 'hex ff 01' })).toMatchObject({ parts: [part] });
});
