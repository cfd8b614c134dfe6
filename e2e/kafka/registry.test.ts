import avro from 'avsc';
import protobuf from 'protobufjs';
import { afterAll, expect, test } from 'vitest';
import { freePort } from '../../electron/sandbox/ports.ts';
import { startRegistry } from '../servers/kafka-registry.ts';
import { sharedKafka } from '../servers/kafka.ts';
import { applied } from '../support/changes.ts';
import { builtCli } from '../support/cli.ts';
import { connection, read, scratchFolder } from '../support/engine.ts';
import { kafkaEngine, kafkaWitness } from './support.ts';

const password = (process.env.WEIR_TEST_REGISTRY_PASSWORD = 'pässword:1');
const registry = await startRegistry({ username: 'viewer', password });
afterAll(() => registry[Symbol.asyncDispose]());
const schemaRegistry = {
  url: registry.url,
  username: 'viewer',
  password: { kind: 'env', name: 'WEIR_TEST_REGISTRY_PASSWORD' },
} as const;
const closedPort = await freePort();
const [witness, api, absent] = await Promise.all([
  kafkaWitness(),
  kafkaEngine({ schemaRegistry }),
  kafkaEngine({ schemaRegistry: { url: `http://127.0.0.1:${closedPort}` } }),
]);
const home = scratchFolder();
const settings = { 'compression.type': 'zstd' };
const join = (...parts: (Uint8Array | number[] | string)[]) =>
  Buffer.concat(parts.map((part) => Buffer.from(part as string)));

test('Avro keys and values decode by their own ids, through a reference, and can be filtered and written', async () => {
  const topic = await witness.createTopic();
  const money = {
    type: 'record',
    name: 'shop.Money',
    fields: [{ name: 'amount', type: ['null', { type: 'bytes', logicalType: 'decimal', precision: 9, scale: 2 }] }],
  };
  const order = (total: unknown) => ({ type: 'record', name: 'shop.Order', fields: [{ name: 'total', type: total }] });
  registry.register('shop/money', { schema: JSON.stringify(money) });
  const key = join(
    registry.register(`${topic}-key`, { schema: '"string"' }),
    avro.Type.forSchema('string').toBuffer('k1'),
  );
  const references = [{ name: 'shop.Money', subject: 'shop/money', version: 1 }];
  const prefix = registry.register(`${topic}-value`, { schema: JSON.stringify(order('Money')), references });
  const value = join(
    prefix,
    avro.Type.forSchema(order(money) as avro.Schema).toBuffer({ total: { amount: Buffer.from([0xfb, 0x32]) } }),
  );
  const longKey = join([0, 0, 1, 0x8c, 0, 0, 0, 1]);
  const messages = [
    { key, value },
    { value: join(prefix, [9]) },
    { value: join([0, 0, 0, 9, 9, 1]) },
    { key: longKey, value: 'text' },
    { key, value: null },
  ];
  await witness.produce({ topic, messages, settings });

  expect(
    (await read(api, topic)).map(({ decodedKey, decodedValue, decodeError }) => [
      decodedKey,
      decodedValue ?? decodeError,
    ]),
  ).toEqual([
    ['"k1"', '{"total":{"amount":"-12.30"}}'],
    [undefined, expect.stringContaining('Avro')],
    [undefined, 'The registry has no schema with the id 2313.'],
    [undefined, undefined],
    ['"k1"', undefined],
  ]);
  for (const criteria of [{ where: 'key == "k1" && value.total.amount == "-12.30"' }, { contains: '-12.30' }]) {
    expect(await read(api, topic, { criteria })).toMatchObject([{ position: '0/0' }]);
  }
  expect(await api.call('schemas.list', { connection, topic })).toMatchObject([
    { type: 'AVRO', properties: { subject: `${topic}-key` } },
    { type: 'AVRO', definition: expect.stringContaining('shop.Order') },
  ]);
  for (const source of [
    { message: { decodedValue: '{"total":{"amount":"-12.30"}}' } },
    { copyOf: { topic, position: '0/0' } },
  ]) {
    await applied(api, api.call('messages.produce', { connection, topic, source }));
  }
  expect((await witness.read(topic)).slice(-2)).toMatchObject([
    { key: null, value },
    { key, value },
  ]);
});

test('each Protobuf record decodes as its own type, of a schema with nested messages and an import', async () => {
  const topic = await witness.createTopic();
  const imported = 'syntax = "proto3"; package common; message Money { int64 cents = 1; }';
  const schema = `syntax = "proto3"; package shop.v1; import "common/money.proto";
    enum Kind { NONE = 0; }
    message Order { string id = 1; common.Money total = 2; }
    message Refund { enum Why { OTHER = 0; } message Note { string text = 1; } message Line { int32 count = 1; } bool full = 1; }`;
  registry.register('money.proto', { schemaType: 'PROTOBUF', schema: imported });
  const references = [{ name: 'common/money.proto', subject: 'money.proto', version: 1 }];
  const prefix = registry.register(`${topic}-value`, { schemaType: 'PROTOBUF', schema, references });
  registry.softDelete('money.proto');
  const { root } = protobuf.parse(schema, protobuf.parse(imported).root);
  const record = (indexes: number[], type: string, data: object) => ({
    value: join(prefix, indexes, root.lookupType(type).encode(data).finish()),
  });
  const messages = [
    record([0], 'Order', { id: 'o1', total: { cents: '9007199254740993' } }),
    record([2, 2], 'Refund', { full: true }),
    record([4, 2, 2], 'Refund.Line', { count: 3 }),
    record([2, 14], 'Refund', {}),
  ];
  await witness.produce({ topic, messages, settings });
  expect((await read(api, topic)).map(({ decodedValue, decodeError }) => decodedValue ?? decodeError)).toEqual([
    '{"id":"o1","total":{"cents":9007199254740993}}',
    '{"full":true}',
    '{"count":3}',
    expect.stringContaining('no message at the indexes 7'),
  ]);
});

test('JSON Schema decodes on the command line, and a registry that refuses or is away leaves the bytes', async () => {
  const topic = await witness.createTopic();
  const prefix = registry.register('another-subject', { schemaType: 'JSON', schema: '{"type":"object"}' });
  await witness.produce({
    topic,
    messages: ['{"id":9007199254740993}', '{"id":1}'].map((json) => ({ value: join(prefix, json) })),
  });
  const weir = await builtCli(home);
  const flags = [
    '-c',
    sharedKafka().url,
    '--registry',
    registry.url,
    '--registry-user',
    'viewer',
    '--registry-password-env',
    'PASSWORD',
    '--json',
  ];
  const found = await weir([...flags, 'read', topic, '--where', 'value.id == 9007199254740993'], { PASSWORD: password })
    .ended;
  expect(found.lines()).toHaveLength(1);
  expect(found.stdout).toContain('"decodedValue":{"id":9007199254740993}');
  const refused = await weir([...flags, 'read', topic, '--limit', '1'], { PASSWORD: 'wrong' }).ended;
  expect(refused.lines()).toMatchObject([{ decodeError: expect.stringContaining('401') }]);
  expect(await read(absent, topic, { limit: 1 })).toMatchObject([
    { decodeError: expect.stringContaining('registry is away') },
  ]);
});
