import { expect, test } from 'vitest';
import { Schema } from '../../electron/pulsar-client/index.ts';
import { startWitness, type WitnessSchema } from '../witnesses/pulsar.ts';
import { receiveSome } from './peers.ts';
import { backlogOf, newTopic, openClient, perFile } from './support.ts';

const java = perFile(startWitness);

const ORDER = {
  type: 'record',
  name: 'Order',
  fields: [
    { name: 'id', type: 'long' },
    { name: 'parent', type: ['null', 'long'], default: null },
  ],
};
const PROTO = 'syntax = "proto3"; package shop; message Order { int64 id = 1; string city_name = 2; }';
const PROTO_FILE = {
  name: 'shop.proto',
  package: 'shop',
  syntax: 'proto3',
  messageType: [
    {
      name: 'Order',
      field: [
        { name: 'id', number: 1, type: 'TYPE_INT64' },
        { name: 'city_name', number: 2, type: 'TYPE_STRING' },
      ],
    },
  ],
};
const BIG = 2n ** 53n + 1n;

test.each<[string, Schema<unknown>, WitnessSchema, unknown]>([
  ['string', Schema.string(), { type: 'STRING' }, 'grüß'],
  ['boolean', Schema.boolean(), { type: 'BOOLEAN' }, true],
  ['int8', Schema.int8(), { type: 'INT8' }, -3],
  ['int16', Schema.int16(), { type: 'INT16' }, -300],
  ['int32', Schema.int32(), { type: 'INT32' }, -70_000],
  ['int64', Schema.int64(), { type: 'INT64' }, BIG],
  ['float', Schema.float(), { type: 'FLOAT' }, 1.5],
  ['double', Schema.double(), { type: 'DOUBLE' }, 0.1],
  ['JSON', Schema.json(ORDER), { type: 'JSON', definition: ORDER }, { id: 1, parent: null }],
  ['Avro', Schema.avro(ORDER), { type: 'AVRO', definition: ORDER }, { id: BIG, parent: 7 }],
  [
    'Protobuf',
    Schema.protobuf(PROTO, 'shop.Order'),
    { type: 'PROTOBUF_NATIVE', definition: { files: [PROTO_FILE], messageType: 'shop.Order' } },
    { id: BIG, city_name: 'Pune' },
  ],
  [
    'KeyValue',
    Schema.keyValue(Schema.boolean(), Schema.avro(ORDER)),
    { type: 'KEY_VALUE', key: { type: 'BOOLEAN' }, value: { type: 'AVRO', definition: ORDER }, encoding: 'INLINE' },
    { key: false, value: { id: BIG, parent: null } },
  ],
])(
  'a %s value has the same bytes as in Java, on one topic with one kind of schema',
  async (_name, schema, javaSchema, value) => {
    const topic = await newTopic();
    const client = openClient();
    await (await client.createProducer({ topic, schema })).send({ key: 'k', value });
    await java().produce({ topic, schema: javaSchema, messages: [{ key: 'k', data: value }] });
    const [ours, theirs] = await receiveSome(await client.createCheckpointConsumer({ topic, schema }), 2);
    expect(ours!.data).toEqual(theirs!.data);
    expect(theirs!.value).toEqual(value);
    const generic = await client.createCheckpointConsumer({ topic, schema: Schema.autoConsume() });
    expect((await receiveSome(generic, 2)).map((message) => message.value)).toEqual([value, value]);
  },
);

test('Avro that was written with an older version is read as the newer one, and a clashing schema is refused', async () => {
  const topic = await newTopic();
  await java().produce({
    topic,
    schema: { type: 'AVRO', definition: ORDER },
    messages: [{ data: { id: 1, parent: null } }],
  });
  const client = openClient();
  const schema = Schema.avro({
    ...ORDER,
    fields: [{ name: 'city', type: 'string', default: 'Osaka' }, ...ORDER.fields],
  });
  const { value } = await (await client.createCheckpointConsumer({ topic, schema })).receive();
  expect(value).toEqual({ city: 'Osaka', id: 1, parent: null });
  await expect(client.createProducer({ topic, schema: Schema.string() })).rejects.toMatchObject({
    code: 'BROKER_REFUSED',
  });
});

test('a value that does not fit is refused before it is sent', async () => {
  const producer = await openClient().createProducer({ topic: await newTopic(), schema: Schema.avro(ORDER) });
  await expect(producer.send({ value: { id: 'seven' } })).rejects.toMatchObject({ code: 'INVALID_INPUT' });
});

test('undecodable and encrypted messages are handed over with their reason, and stay unacknowledged', async () => {
  const topic = await newTopic();
  await java().produce({ topic, messages: [{ value: '1' }, { value: '{oops' }] });
  await java().produce({ topic, messages: [{ value: '2' }], encrypt: true });
  await java().produce({ topic, messages: [{ value: '3' }] });
  const consumer = await openClient().createQueueConsumer({ topic, subscription: 's', schema: Schema.json() });
  const messages = await receiveSome(consumer, 4);
  expect(messages.map((message) => message.error?.code ?? message.value)).toEqual([
    1,
    'CORRUPT_DATA',
    'UNSUPPORTED',
    3,
  ]);
  expect(() => messages[1]!.value).toThrow('cannot be decoded');
  expect(messages[1]!.data?.toString()).toBe('{oops');
  for (const message of messages) if (!message.error) consumer.acknowledge(message);
  await consumer.close();
  expect(await backlogOf(topic, 's')).toBe(2);
});

test("autoConsume decodes each of Java's versions by its own schema, and autoProduceBytes takes only what fits the latest", async () => {
  const topic = await newTopic();
  const later = { ...ORDER, fields: [...ORDER.fields, { name: 'city', type: 'string', default: '' }] };
  const values = [
    { id: 1, parent: null },
    { id: BIG, parent: 1, city: 'Pune' },
  ];
  await java().produce({ topic, schema: { type: 'AVRO', definition: ORDER }, messages: [{ data: values[0] }] });
  await java().produce({ topic, schema: { type: 'AVRO', definition: later }, messages: [{ data: values[1] }] });
  const client = openClient();
  const consumer = await client.createCheckpointConsumer({ topic, schema: Schema.autoConsume() });
  const [older, newer] = await receiveSome(consumer, 2);
  expect([older!.value, newer!.value]).toEqual(values);

  const producer = await client.createProducer({ topic, schema: Schema.autoProduceBytes() });
  await expect(producer.send({ value: older!.data })).rejects.toMatchObject({ code: 'INVALID_INPUT' });
  await producer.send({ value: newer!.data });
  expect((await java().read({ topic, count: 3 })).map(({ schemaVersion }) => schemaVersion)).toEqual([0, 1, 1]);
});
