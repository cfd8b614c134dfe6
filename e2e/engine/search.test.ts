import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import * as fc from 'fast-check';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import type { InputOf } from '../../shared/contract/api.ts';
import type { MessageRow } from '../../shared/model/message.ts';
import type { SearchStatus } from '../../shared/model/search.ts';
import { brokerInventory, freshNamespace, rest } from '../servers/pulsar.ts';
import { connection, gather, read, scratchFolder, testEngine, textOf, valuesOf } from '../support/engine.ts';
import { createTopic, reshape, routeOf } from '../support/pulsar-topics.ts';
import { startWitness } from '../witnesses/pulsar.ts';

const api = await testEngine();
const witness = await startWitness();
const namespace = await freshNamespace();
const folder = scratchFolder();
afterAll(() => witness.close());

async function open(search: InputOf<'search.open'>['search'], on = connection) {
  const { searchId } = await api.call('search.open', { connection: on, search });
  return {
    searchId,
    /** Runs to the end, or until `stopWhen` holds. */
    async run(stopWhen: (status: SearchStatus) => boolean = () => false): Promise<SearchStatus> {
      for await (const status of api.stream('search.run', { searchId })) if (stopWhen(status)) break;
      return api.call('search.status', { searchId });
    },
    async rows(list: 'matches' | 'problems' = 'matches'): Promise<MessageRow[]> {
      const rows: MessageRow[] = [];
      for (
        let page;
        (page = await api.call('search.rows', { searchId, list, start: rows.length, count: 700 })).length > 0;
      )
        rows.push(...page);
      return rows;
    },
    async exported(format: 'jsonl' | 'csv'): Promise<string> {
      const file = join(folder, `${searchId}.${format}`);
      await Array.fromAsync(api.stream('search.export', { searchId, file: api.grantFile(file, 'write'), format }));
      return readFileSync(file, 'utf8');
    },
  };
}

const seqOf = (row: Pick<MessageRow, 'value'>): number => Number(/"seq":(\d+)/.exec(textOf(row.value)!)![1]);
const ascending = (numbers: number[]) => numbers.toSorted((one, other) => one - other);

describe('a million messages across a split', () => {
  const COUNT = 1_000_000;
  const needles = Array.from({ length: 500 }, (_, index) => (index + 1) * 2000 - 1);
  let topic: string;
  let home: string;

  beforeAll(async () => {
    home = await freshNamespace();
    topic = await createTopic(home, 'scalable');
    const half = { topic, count: COUNT / 2, keys: 2000, needleEvery: 2000, compression: 'ZSTD' } as const;
    await witness.generate(half);
    await reshape(topic, 'split/0');
    await witness.generate({ ...half, firstSeq: COUNT / 2 });
  });

  test('a key in 500 of them, the very last among them, gives the same 500 twice', async () => {
    for (const order of ['newest', 'oldest'] as const) {
      const search = await open({ topics: [topic], criteria: { key: 'k1999' }, order });
      expect(await search.run()).toMatchObject({ state: 'complete', matched: 500, fraction: 1 });
      expect((await search.rows()).map(seqOf)).toEqual(order === 'oldest' ? needles : needles.toReversed());
    }
  });

  test('a filter finds every match, most of it without decoding, and its histogram counts them all', async () => {
    const search = await open({
      topics: [topic],
      criteria: { where: 'value.status == "needle"' },
      columns: ['value.seq', 'value.absent'],
    });
    const status = await search.run();
    expect(status).toMatchObject({ state: 'complete', scanned: COUNT, matched: 500, filterErrors: 0 });
    expect(status.ruledOut).toBeGreaterThan(COUNT * 0.9);
    expect(status.histogram?.counts.reduce((sum, count) => sum + count)).toBe(500);
    expect((await search.rows()).map(({ cells }) => cells)).toEqual(
      needles.toReversed().map((seq) => [String(seq), null]),
    );
  });

  test.each(['newest', 'oldest'] as const)(
    'stopped, %s first, it frees the broker, exports what it has, and goes on exactly',
    async (order) => {
      const search = await open({ topics: [topic], criteria: { contains: 'needle' }, order });
      const stopped = await search.run(({ matched }) => matched > 0);
      expect(stopped.state).toBe('stopped');
      expect(stopped.scanned).toBeLessThan(COUNT);
      expect(stopped.parts.some(({ coveredFrom, done }) => coveredFrom !== null && !done)).toBe(true);
      await expect.poll(() => brokerInventory(home)).toEqual({ [topic]: {} });
      const lines = (await search.exported('jsonl')).trimEnd().split('\n');
      expect(ascending(lines.map((line) => seqOf(JSON.parse(line))))).toEqual(
        ascending((await search.rows()).map(seqOf)),
      );

      await search.run(({ matched }) => matched > 250);
      expect(await search.run()).toMatchObject({ state: 'complete', scanned: COUNT });
      expect(ascending((await search.rows()).map(seqOf))).toEqual(needles);
    },
  );

  test("a connection's cap slows a search, which says so", async () => {
    const [profile] = await api.call('connections.list', {});
    await api.call('connections.attach', { profile: { ...profile!, name: 'capped', maxMessagesPerSecond: 500 } });
    const search = await open({ topics: [topic], criteria: { contains: 'needle' }, order: 'oldest' }, 'capped');
    let reason: string | null = null;
    const { scanned } = await search.run(
      ({ throttled, fraction }) => (reason = throttled) !== null && fraction !== null,
    );
    expect(reason).toContain('500 messages a second');
    expect(scanned).toBeLessThan(20_000);
  });

  test('an active segment is read no faster than auto-scaling bears, unless told otherwise', async () => {
    await rest('POST', `${routeOf(topic)}/autoScalePolicy`, {
      enabled: true,
      maxSegments: 2,
      minSegments: 2,
      splitMsgRateOutThreshold: 1000,
      mergeMsgRateOutThreshold: 10,
    });
    const [profile] = await api.call('connections.list', {});
    await api.call('connections.attach', { profile: { ...profile!, name: 'careful' } });
    const wanted = { topics: [topic], criteria: { contains: 'needle' } };
    const careful = await (await open(wanted, 'careful')).run(({ throttled }) => throttled?.includes('split') ?? false);
    expect(careful.state).toBe('stopped');
    for (const { scanned } of careful.parts) expect(scanned).toBeLessThan(1000 * 60);
    expect(await (await open({ ...wanted, fullSpeed: true }, 'careful')).run()).toMatchObject({
      state: 'complete',
      matched: 500,
    });
  });
});

test('for seeded data and searches, the scan finds exactly what testing each message as Java reads it finds', async () => {
  const word = fc.constantFrom(
    'alpha',
    'ALPHA',
    'é',
    'É',
    'a"b',
    'a/b',
    'a\\b',
    'line\nbreak',
    '😀',
    'K',
    '\u212a',
    'x',
  );
  const rare = fc.oneof({ arbitrary: fc.constant('common'), weight: 60 }, { arbitrary: word, weight: 1 });
  const escapeAll = (text: string) =>
    text.replace(/[^]/g, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`);
  const spellings = [
    JSON.stringify,
    (text: string) => `"${escapeAll(text)}"`,
    (text: string) => JSON.stringify(text).replaceAll('/', '\\/'),
  ];
  const message = fc
    .tuple(rare, fc.constantFrom(...spellings), rare, fc.boolean(), rare)
    .map(([status, spell, key, binary, tag]) => ({
      value: `{"status":${status === 'common' ? '"common"' : spell(status)}}`,
      key: binary && key !== 'common' ? Buffer.from(key) : key,
      properties: { tag },
    }));
  const topic = await createTopic(namespace, 'plain');
  const [messages] = await fc.sample(fc.array(message, { minLength: 6000, maxLength: 6000 }), { seed: 7, numRuns: 1 });
  await witness.produce({
    topic,
    messages: messages!.slice(0, 4000),
    batching: { maxMessages: 8 },
    compression: 'LZ4',
  });
  await witness.produce({ topic, messages: messages!.slice(4000) });
  const truth = (await witness.read({ topic, count: 6000 })).map(({ key, text, properties }) => ({
    key: String(key),
    text: text!,
    status: JSON.parse(text!).status as string,
    tag: properties.tag!,
  }));
  const everyPosition = (await read(api, topic)).map(({ position }) => position);

  type Truth = (typeof truth)[number];
  const query = fc.oneof(
    fc.tuple(word, fc.boolean()).map(([contains, ignoreCase]) => {
      const pattern = new RegExp(RegExp.escape(contains), ignoreCase ? 'i' : '');
      return {
        criteria: { contains, ignoreCase },
        holds: (one: Truth) => [one.key, one.text, one.status, one.tag].some((text) => pattern.test(text)),
      };
    }),
    word.map((key) => ({ criteria: { key }, holds: (one: Truth) => one.key === key })),
    word.map((value) => ({ criteria: { header: { name: 'tag', value } }, holds: (one: Truth) => one.tag === value })),
    fc.tuple(word, word).map(([status, key]) => ({
      criteria: { where: `value.status == ${JSON.stringify(status)} || key == ${JSON.stringify(key)}` },
      holds: (one: Truth) => one.status === status || one.key === key,
    })),
  );
  const property = fc.asyncProperty(query, async ({ criteria, holds }) => {
    const expected = everyPosition.filter((_, index) => holds(truth[index]!));
    expect(expected.length).toBeGreaterThan(0);
    expect((await read(api, topic, { criteria })).map(({ position }) => position)).toEqual(expected);
  });
  await fc.assert(property, { seed: 11, numRuns: 50, endOnFailure: true });
});

test('a large integer keeps every digit in rows, filters and both exports', async () => {
  const topic = await createTopic(namespace, 'scalable');
  const definition = { type: 'record', name: 'Order', fields: [{ name: 'id', type: 'long' }] };
  await witness.produce({
    topic,
    schema: { type: 'JSON', definition },
    messages: [{ value: '{"id":9007199254740993}' }],
  });
  expect(await read(api, topic, { criteria: { where: 'value.id == 9007199254740992' } })).toEqual([]);
  const search = await open({
    topics: [topic],
    criteria: { where: 'value.id == 9007199254740993' },
    columns: ['value.id'],
  });
  await search.run();
  expect(await search.rows()).toMatchObject([{ decodedValue: '{"id":9007199254740993}', cells: ['9007199254740993'] }]);
  expect(await search.exported('jsonl')).toContain('"decodedValue":{"id":9007199254740993}');
  expect(await search.exported('csv')).toContain('"{""id"":9007199254740993}","decoded"');
});

describe('an Avro topic with two versions and a bad record', () => {
  const amount = {
    name: 'amount',
    type: ['null', { type: 'bytes', logicalType: 'decimal', precision: 9, scale: 2 }],
    default: null,
  };
  const day = { name: 'day', type: { type: 'int', logicalType: 'date' }, default: 0 };
  const schema = (...fields: object[]) =>
    ({ type: 'AVRO', definition: { type: 'record', name: 'Payment', fields } }) as const;
  let topic: string;

  beforeAll(async () => {
    topic = await createTopic(namespace, 'scalable');
    await witness.produce({
      topic,
      schema: schema(amount),
      messages: [{ data: { amount: '-12.30' } }, { value: Buffer.from([9, 0xff]) }],
    });
    await witness.produce({
      topic,
      schema: schema(amount, day),
      messages: [{ data: { amount: null, day: '2026-02-03' } }],
    });
  });

  test('gives three rows, each by its own version, the middle one with its bytes and the reason', async () => {
    expect(await read(api, topic)).toMatchObject([
      { schemaVersion: '0', decodedValue: '{"amount":"-12.30"}' },
      { value: { base64: 'Cf8=' }, decodeError: expect.stringContaining('Avro') },
      { schemaVersion: '1', decodedValue: '{"amount":null,"day":"2026-02-03"}' },
    ]);
  });

  test.each([{ where: 'value.amount == "-12.30"' }, { contains: '-12.30' }])(
    '%j finds the decimal, and counts the bad record',
    async (criteria) => {
      const search = await open({ topics: [topic], criteria });
      expect(await search.run()).toMatchObject({ scanned: 3, matched: 1, undecodable: 1, filterErrors: 0 });
      expect(await search.rows('problems')).toMatchObject([{ value: { base64: 'Cf8=' } }]);
    },
  );

  test('a filter on a field that one version lacks counts that as an error, with its cause', async () => {
    const search = await open({ topics: [topic], criteria: { where: 'value.day == "2026-02-03"' } });
    expect(await search.run()).toMatchObject({ matched: 1, undecodable: 1, filterErrors: 1 });
    const causes = (await search.rows('problems')).flatMap(({ filterError }) => filterError ?? []);
    expect(causes).toEqual([expect.stringContaining('day')]);
  });

  test('lists its versions and its fields', async () => {
    const versions = await api.call('schemas.list', { connection, topic });
    expect(versions.map(({ version, type, definition }) => [version, type, definition.includes('"day"')])).toEqual([
      ['0', 'AVRO', false],
      ['1', 'AVRO', true],
    ]);
    expect((await api.call('fields.sample', { connection, topic })).fields).toEqual(
      expect.arrayContaining([
        expect.objectContaining({ path: 'value.amount', type: 'string' }),
        expect.objectContaining({ path: 'value.day', type: 'string' }),
      ]),
    );
  });
});

test.each(['INLINE', 'SEPARATED'] as const)(
  'a KeyValue schema in the %s encoding decodes both sides',
  async (encoding) => {
    const topic = await createTopic(namespace, 'plain');
    const value = {
      type: 'AVRO',
      definition: { type: 'record', name: 'Stock', fields: [{ name: 'left', type: 'int' }] },
    } as const;
    const messages = [1, 2].map((key) => ({ data: { key, value: { left: key * 10 } } }));
    await witness.produce({ topic, schema: { type: 'KEY_VALUE', encoding, key: { type: 'INT64' }, value }, messages });
    expect(await read(api, topic, { criteria: { where: 'key == 2' } })).toMatchObject([
      { decodedKey: '2', decodedValue: '{"left":20}' },
    ]);
  },
);

test('native Protobuf decodes by its schema, and bare bytes by a .proto file until the override is cleared', async () => {
  const [native, bare] = [await createTopic(namespace, 'plain'), await createTopic(namespace, 'plain')];
  const field = [{ name: 'id', number: 1, type: 'TYPE_INT64', label: 'LABEL_OPTIONAL' }];
  const files = [{ name: 'order.proto', package: 'shop', syntax: 'proto3', messageType: [{ name: 'Order', field }] }];
  const schema = { type: 'PROTOBUF_NATIVE', definition: { files, messageType: 'shop.Order' } } as const;
  await witness.produce({ topic: native, schema, messages: [{ data: { id: '9007199254740993' } }] });
  const decoded = [{ decodedValue: '{"id":9007199254740993}' }];
  expect(await read(api, native)).toMatchObject(decoded);
  expect((await api.call('schemas.list', { connection, topic: native }))[0]?.definition).toContain('int64 id = 1;');

  await witness.produce({
    topic: bare,
    messages: [{ value: (await witness.read({ topic: native, count: 1 }))[0]!.value }],
  });
  const file = join(folder, 'order.proto');
  writeFileSync(file, 'syntax = "proto3"; message Order { int64 id = 1; }');
  const { spec } = await api.call('decoding.load', { format: 'protobuf', file: api.grantFile(file, 'read') });
  await api.call('decoding.set', { connection, topic: bare, override: { value: spec } });
  expect(await read(api, bare)).toMatchObject(decoded);
  await api.call('decoding.set', { connection, topic: bare, override: null });
  expect((await read(api, bare))[0]).not.toHaveProperty('decodedValue');
});

test('a live search covers several topics, and after a stop goes on without a gap', async () => {
  const topics = [await createTopic(namespace, 'scalable'), await createTopic(namespace, 'partitioned')];
  const write = (value: string) =>
    Promise.all(topics.map((topic) => witness.produce({ topic, messages: [{ value }, { value: 'other' }] })));
  await write('hit 0');
  const search = await open({ topics, criteria: { contains: 'hit' }, order: 'live' });
  {
    await using running = gather((signal) => api.stream('search.run', { searchId: search.searchId }, signal));
    await expect.poll(() => running.items.at(-1)?.parts.length).toBe(4);
    await write('hit 1');
    await expect.poll(() => running.items.at(-1)?.matched).toBe(2);
  }
  await write('hit 2');
  await search.run(({ matched }) => matched >= 4);
  expect(valuesOf(await search.rows())).toEqual(['hit 1', 'hit 1', 'hit 2', 'hit 2']);
  expect((await search.exported('jsonl')).trimEnd().split('\n')).toHaveLength(4);
});

test('a sampled field of several types has them all', async () => {
  const topic = await createTopic(namespace, 'plain');
  const amounts = [1, 2, '3', 4, 5, '6'];
  await witness.produce({ topic, messages: amounts.map((amount) => ({ value: JSON.stringify({ amount, n: 1 }) })) });
  expect((await api.call('fields.sample', { connection, topic })).fields).toEqual(
    expect.arrayContaining([
      { path: 'value.amount', type: 'number', types: ['number', 'string'] },
      { path: 'value.n', type: 'number' },
    ]),
  );
});

describe('bad input costs a record or a search, and names the limit', () => {
  const around = (bad: object) => [{ value: '{"n":1}' }, bad, { value: '{"n":3}' }];

  test('a runaway pattern', async () => {
    const topic = await createTopic(namespace, 'plain');
    await witness.produce({ topic, messages: [{ value: `${'a'.repeat(80)}!` }] });
    const status = await (await open({ topics: [topic], criteria: { where: 'value.matches("^(a+)+$")' } })).run();
    expect(status).toMatchObject({
      state: 'failed',
      failure: { code: 'LIMIT_EXCEEDED', message: expect.stringContaining('5 seconds') },
    });
    expect(await read(api, topic)).toHaveLength(1);
  });

  test.each([
    ['a 100 MB message', { chunking: true }],
    ['a small entry that inflates to 100 MB', { compression: 'ZSTD', chunking: true }],
  ] as const)('%s', async (_, options) => {
    const topic = await createTopic(namespace, 'plain');
    await witness.produce({ topic, ...options, messages: around({ key: 'big', value: 'x'.repeat(100_000_000) }) });
    for (const seen of [await read(api, topic), await read(api, topic, { last: 3 })]) {
      expect(valuesOf(seen)).toEqual(['{"n":1}', undefined, '{"n":3}']);
      expect(seen[1]).toMatchObject({ key: { text: 'big' }, unreadable: expect.stringContaining('limit of 32 MiB') });
    }
  });

  test('JSON nested 10,000 deep', async () => {
    const topic = await createTopic(namespace, 'plain');
    await witness.produce({ topic, messages: around({ value: '['.repeat(10_000) + ']'.repeat(10_000) }) });
    const search = await open({ topics: [topic], criteria: { where: 'value.n > 0' } });
    expect(await search.run()).toMatchObject({ state: 'complete', matched: 2, filterErrors: 1 });
    expect((await search.rows('problems'))[0]).toMatchObject({
      truncated: true,
      filterError: expect.stringContaining('500 levels'),
    });
    expect((await api.call('fields.sample', { connection, topic })).fields).toContainEqual({
      path: 'value.n',
      type: 'number',
    });
  });

  test('an export that cannot be written leaves nothing behind', async () => {
    const search = await open({ topics: [await createTopic(namespace, 'plain')] });
    const exporting = api.stream('search.export', {
      searchId: search.searchId,
      file: api.grantFile(folder, 'write'),
      format: 'csv',
    });
    await expect(Array.fromAsync(exporting)).rejects.toMatchObject({
      message: expect.stringContaining(`Cannot write ${folder}`),
    });
    expect(readdirSync(join(folder, '..')).filter((name) => name.endsWith('.partial'))).toEqual([]);
  });
});
