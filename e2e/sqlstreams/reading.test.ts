import * as fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { Needle } from '../../electron/engine/scan/filter/text-search.ts';
import type { Cursor } from '../../shared/model/message.ts';
import { attachedEngine, connection, gather, read, textOf, valuesOf } from '../support/engine.ts';
import { Installation, openSql } from '../witnesses/sqlstreams.ts';
import { checkAgainstSample } from './sample.ts';
import { headsOf, historyOf, idOf, ownServer } from './support.ts';

const { server, sql } = await ownServer();
const api = await attachedEngine({ url: server.url });
const released = await Installation.create(sql, 'released', 'my "shop".eu');
const vulkan = await Installation.create(sql, 'vulkan', 'public');

const describeTopic = (topic: string) => api.call('topic.describe', { connection, topic });
const payloads = (...texts: string[]) => texts.map((payload) => ({ payload }));

describe.each([released, vulkan])('in the $layout layout', (home) => {
  test('a payload keeps every digit, and a filter tells neighbours apart', async () => {
    const stream = await home.stream();
    await stream.produce([
      { payload: '{"id":9007199254740993,"price":1.10}', routingKey: 'orders.eu' },
      ...payloads('null', '""', '"null"'),
    ]);
    const messages = await read(api, stream.name);
    expect(valuesOf(messages)).toEqual(['{"id": 9007199254740993, "price": 1.10}', 'null', '""', '"null"']);
    expect(messages[0]).toMatchObject({ subject: 'orders.eu', schemaVersion: '1', key: null });
    const matching = async (where: string) => (await read(api, stream.name, { criteria: { where } })).map(idOf);
    expect(await matching('value.id == 9007199254740993')).toEqual(['1']);
    expect(await matching('value.id == 9007199254740992')).toEqual([]);
    expect(await matching('subject == "orders.eu"')).toEqual(['1']);
  });

  test('rows of one millisecond with ids above 2^53 come once each, in pages of one', async () => {
    const stream = await home.stream();
    const [early] = await stream.produce(payloads('0'));
    await stream.addPartition(2n ** 53n, 2n ** 53n + 100n);
    await stream.skipTo(2n ** 53n + 1n);
    const ids = [early, ...(await stream.produce(payloads('1', '2', '3', '4')))];
    expect(ids[1]).toBe('9007199254740993');
    expect((await read(api, stream.name, { criteria: { contains: '4' } })).map(idOf)).toEqual(ids.slice(-1));
    for (const direction of ['newer', 'older'] as const) {
      const seen: string[] = [];
      let from: string | Cursor = direction === 'newer' ? 'earliest' : 'latest';
      for (let more = true; more;) {
        const page = await api.call('messages.page', { connection, topic: stream.name, from, direction, limit: 1 });
        seen.push(...page.rows.map(idOf));
        ({ next: from, more } = page);
      }
      expect(seen).toEqual(direction === 'newer' ? ids : ids.toReversed());
    }
    expect(valuesOf(await read(api, stream.name, { from: '9007199254740995', criteria: { contains: '3' } }))).toEqual([
      '3',
    ]);
  });

  test('the head is the greatest rank and not the newest, and a JSON null is a head too', async () => {
    const stream = await home.stream();
    await stream.produce([
      { key: 'a', rank: '9007199254740993', payload: '"wins"' },
      { key: 'a', rank: '9007199254740992', payload: '"newer"' },
      { key: '', rank: '-1', payload: 'null' },
      { key: "o'k%_", payload: '1' },
    ]);
    expect(
      (await headsOf(api, stream.name)).map((head) => [textOf(head.key), head.rank, textOf(head.value), head.deleted]),
    ).toEqual([
      ['', '-1', 'null', false],
      ['a', '9007199254740993', '"wins"', false],
      ["o'k%_", '0', '1', false],
    ]);
    const headOf = (key: string) => api.call('key.get', { connection, topic: stream.name, key });
    expect(await headOf('a')).toMatchObject({ position: '0/1', schemaVersion: '1' });
    const { messages, head } = await historyOf(api, stream.name, 'a');
    expect([messages.map(idOf), head]).toEqual([['2', '1'], '0/1']);
    // The server cannot be asked for a key that may be stored in several ways.
    expect(await headOf('hex 61')).toMatchObject({ position: '0/1' });
    expect((await historyOf(api, stream.name, 'hex 61')).messages).toEqual(messages);
    for (const key of ['b', 'nul\0'])
      await expect(headOf(key)).rejects.toMatchObject({ code: 'HEAD_NOT_FOUND', brokerCode: 'SQL0066' });
  });
});

test('a later schema version outranks any rank, and neither an uncompacted key nor a lock row is a head', async () => {
  const stream = await released.stream();
  await stream.produce([
    { key: 'user', version: 2, rank: '0', payload: '"v2"' },
    { key: 'user', version: 1, rank: '99', payload: '"v1"' },
    { key: 'plain', rank: null, payload: '1' },
  ]);
  await sql.run(`INSERT INTO ${stream.table('compaction_head')} (compaction_key) VALUES ('locked')`);
  expect(await headsOf(api, stream.name)).toMatchObject([{ key: { text: 'user' }, schemaVersion: '2', rank: '0' }]);
  for (const [key, why] of [
    ['plain', 'has messages, and no head'],
    ['locked', 'not in the retained data'],
  ] as const) {
    await expect(api.call('key.get', { connection, topic: stream.name, key })).rejects.toMatchObject({
      brokerCode: 'SQL0066',
      message: expect.stringContaining(why),
    });
  }
  expect(await historyOf(api, stream.name, 'plain')).toMatchObject({ head: null, messages: [{ position: '0/3' }] });
});

test('heads are whole beyond one statement of keys, and following them ignores a message that is no head', async () => {
  const stream = await released.stream();
  await stream.produce(Array.from({ length: 20_050 }, (_, seq) => ({ key: `k${seq}`, rank: '5', payload: '0' })));
  await using following = gather((signal) =>
    api.stream('heads.read', { connection, topic: stream.name, query: {}, follow: true }, signal),
  );
  const heads = () => following.items.flatMap((update) => update.heads);
  await expect.poll(() => heads().length).toBe(20_050);
  await stream.produce([
    { key: 'k1', rank: '4', payload: '"lower"' },
    { key: 'k2', rank: '6', payload: '"higher"' },
  ]);
  await expect.poll(() => valuesOf(heads().slice(20_050))).toEqual(['"higher"']);
});

test('streams are named by schema, Vulkan versions apart, and a short name must be unambiguous', async () => {
  for (const home of [released, vulkan]) await home.stream({ name: 'orders.eu' });
  await vulkan.stream({ name: 'orders.eu', version: 2 });
  await vulkan.stream({ name: '__system.metrics' });
  const { topics } = await api.call('topics.list', { connection, namespaces: [released.schema, vulkan.schema] });
  expect(topics.map(({ name }) => name).filter((name) => !/stream\d+$/.test(name))).toEqual([
    'my "shop".eu.orders.eu',
    'public.orders.eu',
    'public.orders.eu@v2',
  ]);
  expect(await describeTopic('orders.eu@v2')).toMatchObject({
    name: 'public.orders.eu@v2',
    absent: { reset: expect.stringContaining('cannot move a cursor') },
  });
  expect((await describeTopic('public.__system.metrics')).absent.publish).toContain('for itself');
  await expect(describeTopic('orders.eu')).rejects.toMatchObject({ code: 'AMBIGUOUS_TOPIC' });
  await expect(describeTopic("x'; DROP SCHEMA public; --")).rejects.toMatchObject({ code: 'TOPIC_NOT_FOUND' });
});

test.each([
  ['late', 'ALTER TABLE late.stream_config RENAME TO topic_config', 'late Vulkan'],
  ['column', 'ALTER TABLE "column".message_log_1 RENAME payload TO body', 'message_log_1 lacks payload'],
  ['partial', 'DROP TABLE partial.worker_config', 'worker_config is missing'],
  ['future', "INSERT INTO future.migration_log (version, status) VALUES (2, 'success')", 'migration 2'],
])('an unknown layout is refused by name: %s', async (schema, change, cause) => {
  const stream = await (await Installation.create(sql, 'released', schema)).stream();
  await sql.run(change);
  await expect(describeTopic(stream.name)).rejects.toMatchObject({
    code: 'UNSUPPORTED',
    message: expect.stringMatching(`"${schema}".*${cause}`),
  });
  await sql.run(`DROP SCHEMA "${schema}" CASCADE`);
});

test("the server's prefilter loses no match, whatever the text and its case", async () => {
  const piece = fc.constantFrom(...Array.from('aAbkKn/u%_ "\\\n\t\x01éÉßİıſK東😀\ufffd'), '\\u00e9', '\\n');
  const text = fc.array(piece, { minLength: 1, maxLength: 6 }).map((pieces) => pieces.join(''));
  const stream = await released.stream();
  const rows = await fc.sample(fc.tuple(text, text), { numRuns: 300, seed: 9 });
  await stream.produce(rows.map(([key, value]) => ({ key, rank: null, payload: JSON.stringify({ value }) })));
  const stored = await read(api, stream.name);
  const needles = fc.array(piece, { minLength: 1, maxLength: 2 }).map((pieces) => pieces.join(''));
  const holds = fc.asyncProperty(needles, fc.boolean(), async (contains, ignoreCase) => {
    const needle = new Needle(contains, ignoreCase);
    const expected = stored.filter(({ key, value }) =>
      [key, value].some((bytes) => needle.isIn(Buffer.from(textOf(bytes)!))),
    );
    expect((await read(api, stream.name, { criteria: { contains, ignoreCase } })).map(idOf)).toEqual(
      expected.map(idOf),
    );
  });
  await fc.assert(holds, { numRuns: 80, seed: 9 });
});

describe('a search of many messages', async () => {
  const COUNT = 60_000;
  const stream = await released.stream({ partitionSize: COUNT + 1 });
  await stream.generate(COUNT, 6000);
  const wanted = Array.from({ length: 10 }, (_, index) => String((index + 1) * 6000));

  test.each([{ contains: 'needle' }, { contains: 'NEEDLE', ignoreCase: true }, { where: 'value.note == "a needle"' }])(
    'finds the very last too, and counts all that the server left out: %o',
    async (criteria) => {
      const updates = await Array.fromAsync(
        api.stream('messages.read', { connection, topics: [stream.name], criteria }),
      );
      expect(updates.flatMap(({ messages }) => messages.map(idOf))).toEqual(wanted);
      expect(updates.at(-1)!.progress).toMatchObject({ scanned: COUNT, matched: 10 });
    },
  );

  test('finds the newest first, and finds a time without an index', async () => {
    expect((await read(api, stream.name, { criteria: { contains: 'needle' }, last: 3 })).map(idOf)).toEqual(
      wanted.slice(-3),
    );
    await sql.run(
      `UPDATE ${stream.log} SET created_at = created_at - interval '3 hours' WHERE id <= 41000 OR id = 45000`,
    );
    expect((await read(api, stream.name, { criteria: { contains: 'needle' }, from: '2h' })).map(idOf)).toEqual(
      wanted.slice(6),
    );
  });

  test.each([{}, { contains: 'e' }])(
    'blocks no partition creation, running or waiting for its reader: %o',
    async (criteria) => {
      await using producer = await openSql(server.url);
      // The library's own limit.
      await producer.run("SET lock_timeout = '2s'");
      const [{ next } = {}] = await sql.run(`SELECT 1000000 * count(*) AS next FROM pg_partition_tree($1)`, stream.log);
      let [from, seen, created] = [Number(next), 0, 0];
      for await (const { messages } of api.stream('messages.read', {
        connection,
        topics: [stream.name],
        criteria,
        limit: 30_000,
      })) {
        seen += messages.length;
        if (seen <= created * 5000) continue;
        await stream.addPartition(from, (from += 1000), producer);
        created++;
        const idle =
          "SELECT FROM pg_stat_activity WHERE application_name = 'weir' AND (state LIKE 'idle in%' OR backend_xid IS NOT NULL)";
        expect(await sql.run(idle)).toEqual([]);
      }
      expect([seen, created > 1]).toEqual([30_000, true]);
    },
  );
});

test('a tail shows a lower id that commits later, once, also across a lost connection', async () => {
  const stream = await released.stream();
  await using early = await openSql(server.url);
  await using late = await openSql(server.url);
  await early.run('BEGIN');
  await stream.produce(payloads('"begun before the tail"'), early);
  await stream.produce(payloads('"old"'));
  await using tail = gather((signal) =>
    api.stream('messages.read', { connection, topics: [stream.name], follow: true }, signal),
  );
  const seen = () => tail.items.flatMap(({ messages }) => messages.map(idOf));
  await expect.poll(seen).toEqual(['2']);
  await late.run('BEGIN');
  await stream.produce(payloads('"slow"'), late);
  await stream.produce(payloads('"quick"'));
  await expect.poll(seen).toEqual(['2', '4']);
  await sql.run("SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE application_name = 'weir'");
  await late.run('COMMIT');
  await expect.poll(seen).toEqual(['2', '4', '3']);
  await early.run('COMMIT');
  await stream.produce(payloads('"sentinel"'));
  await expect.poll(seen).toEqual(['2', '4', '3', '1', '5']);
});

await checkAgainstSample();
