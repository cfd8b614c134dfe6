import { once } from 'node:events';
import { connect } from 'node:net';
import type { StreamConfig } from '@nats-io/jetstream';
import { describe, expect, test } from 'vitest';
import { connection, gather, read, textOf, valuesOf } from '../support/engine.ts';
import { headsOf, natsStage, sequenced } from './support.ts';

const { server, witness, api } = await natsStage();
const values = (messages: { value: unknown }[]) => messages.map(({ value }) => value);

describe.each([true, false])('with allow_direct %s', (allow_direct) => {
  test.each(['limits', 'interest', 'workqueue'] as StreamConfig['retention'][])(
    'a %s stream with a worker attached shows all its messages, and all remain',
    async (retention) => {
      const topic = await witness.createStream({ retention, allow_direct });
      await witness.addConsumer(topic, 'worker', { ack_wait: 600e9 });
      const written = sequenced(topic, 700);
      await witness.publish(written);
      await witness.take(topic, 'worker', 3, () => undefined);
      const before = await witness.inventory();
      const created = witness.connection.subscribe('$JS.API.CONSUMER.CREATE.>');

      expect(valuesOf(await read(api, topic))).toEqual(values(written));
      expect(valuesOf(await read(api, topic, { last: 2 }))).toEqual(['v699', 'v700']);
      expect(valuesOf(await read(api, topic, { criteria: { contains: 'v70' } }))).toEqual(['v70', 'v700']);
      expect(valuesOf(await headsOf(api, topic))).toEqual(['v700', 'v699']);
      expect(await witness.inventory()).toEqual(before);

      await using tail = gather((signal) => api.stream('messages.tail', { connection, topic }, signal));
      await expect.poll(() => tail.items.length).toBeGreaterThan(0);
      await witness.publish(sequenced(topic, 2, 701));
      await expect.poll(() => valuesOf(tail.items.flatMap(({ rows }) => rows))).toEqual(['v701', 'v702']);
      expect((await witness.manager.streams.info(topic)).state).toMatchObject({ messages: 702, consumer_count: 1 });
      expect(created.getReceived()).toBe(0);
      created.unsubscribe();
    },
  );

  test('a subject filter runs on the server, in both directions and across long gaps', async () => {
    const topic = await witness.createStream({ allow_direct });
    const rare = (value: string) => ({ subject: `${topic}.eu.rare`, value });
    const burst = Array.from({ length: 300 }, (_, index) => rare(`b${index}`));
    const written = [rare('first'), ...sequenced(topic, 5000), ...burst, ...sequenced(topic, 3000), rare('last')];
    await witness.publish(written);
    const criteria = { subject: `${topic}.*.rare` };
    const updates = await Array.fromAsync(api.stream('messages.read', { connection, topics: [topic], criteria }));
    expect(valuesOf(updates.flatMap(({ messages }) => messages))).toEqual(['first', ...values(burst), 'last']);
    expect(updates.at(-1)?.progress.scanned).toBe(302);
    expect(valuesOf(await read(api, topic, { criteria, last: 2 }))).toEqual(['b299', 'last']);
    expect(valuesOf(await read(api, topic, { criteria, from: '6000' }))).toEqual(['last']);
    const page = { connection, topic, ...criteria, from: 'latest', direction: 'older', limit: 1000 } as const;
    expect((await api.call('messages.page', page)).rows).toHaveLength(302);
    await expect(read(api, topic, { criteria: { subject: 'a.>.b' } })).rejects.toMatchObject({ code: 'INVALID_INPUT' });
  });

  test("headers keep their order, repeats and bytes, even those named like a direct get's own", async () => {
    const topic = await witness.createStream({ allow_direct });
    // The official client can neither order repeated names nor send bytes that are not text.
    const block =
      'NATS/1.0\r\nh: 1\r\nx: 2\r\nh: 3\r\nraw: \xff\xfe\r\nempty: \r\npadded:  a \r\ntwo words: 4\r\nNats-Stream: other\r\n\r\n';
    const [host, port] = server.address.split(':');
    const socket = connect(Number(port), host!).resume();
    const frame = `HPUB ${topic}.a ${block.length} ${block.length + 2}\r\n${block}\x00\xff\r\n`;
    socket.end(`CONNECT {"headers":true}\r\n${frame}`, 'latin1');
    await once(socket, 'close');
    await expect.poll(() => witness.read(topic)).toHaveLength(1);
    const [message] = await read(api, topic);
    expect(message).toMatchObject({ subject: `${topic}.a`, position: '0/1', value: { base64: 'AP8=' } });
    expect(message?.headers).toEqual([
      ['h', { text: '1' }],
      ['x', { text: '2' }],
      ['h', { text: '3' }],
      ['raw', { base64: '//4=' }],
      ['empty', { text: '' }],
      ['padded', { text: ' a ' }],
      ['two words', { text: '4' }],
      ['Nats-Stream', { text: 'other' }],
    ]);
    const [stored] = await witness.read(topic);
    expect(message?.details?.storedAt?.replace(/\.?0*Z$/, 'Z')).toBe(stored?.timestamp);
  });

  test('heads come from the index for more subjects than one get takes, now and as they were', async () => {
    const topic = await witness.createStream({ allow_direct });
    const round = (name: string, count: number) =>
      Array.from({ length: count }, (_, key) => ({ subject: `${topic}.k${1000 + key}`, value: `${name}${key}` }));
    await witness.publish([...round('old', 1100), ...round('new', 50)]);
    const updates = await Array.fromAsync(api.stream('heads.read', { connection, topic, query: {} }));
    const heads = updates.flatMap((update) => update.heads);
    expect(valuesOf(heads)).toEqual(values([...round('new', 50), ...round('old', 1100).slice(50)]));
    expect(updates.at(-1)?.status.progress.scanned).toBe(1100);
    expect(valuesOf(await headsOf(api, topic, { at: '0/1102' })).slice(0, 3)).toEqual(['new0', 'new1', 'old2']);
    const key = `${topic}.k1003`;
    expect((await api.call('key.get', { connection, topic, key, at: '0/1102' })).value).toEqual({ text: 'old3' });
  });

  test('large messages cross blocks whole', async () => {
    const topic = await witness.createStream({ allow_direct });
    const written = ['a', 'b', 'c', 'd', 'e'].map((letter) => ({
      subject: `${topic}.${letter}`,
      value: letter.repeat(700_000),
    }));
    await witness.publish(written);
    expect(valuesOf(await read(api, topic))).toEqual(values(written));
    expect(valuesOf(await headsOf(api, topic))).toEqual(values(written));
  });
});

test('a bucket tells empty, deleted, purged and expired keys apart, and keeps their history', async () => {
  const { name, stream: topic, kv } = await witness.createBucket({ history: 5 });
  // With history, the server keeps a key for as long as its marker.
  const brief = await witness.createBucket({ markerTTL: 600_000 });
  await brief.kv.create('expired', 'soon gone', '1s');
  for (const key of ['deleted', 'purged', 'app.limit']) await kv.put(key, '1');
  await kv.put('app.limit', '{"id":9007199254740993}');
  await kv.put('empty', '');
  await kv.delete('deleted');
  await kv.purge('purged');
  await expect.poll(async () => (await brief.kv.get('expired'))?.operation).toBe('PURGE');

  expect((await api.call('topics.list', { connection, text: name })).topics).toMatchObject([{ kind: 'bucket' }]);
  const heads = [...(await headsOf(api, name)), ...(await headsOf(api, brief.name))];
  expect(
    heads.map(({ key, value, deleted, details }) => [textOf(key), textOf(value), deleted, details?.marker]),
  ).toEqual([
    ['app.limit', '{"id":9007199254740993}', false, undefined],
    ['deleted', '', true, 'deleted'],
    ['empty', '', false, undefined],
    ['purged', '', true, 'purged'],
    ['expired', '', true, 'expired'],
  ]);
  for (const key of ['deleted', 'never', 'app.*', 'two words', '']) {
    await expect(api.call('key.get', { connection, topic, key })).rejects.toMatchObject({ code: 'HEAD_NOT_FOUND' });
  }
  const history = await Array.fromAsync(api.stream('key.messages', { connection, topic, key: 'deleted' }));
  expect(valuesOf(history.flatMap(({ messages }) => messages))).toEqual(['', '1']);
  const where = (id: string) => read(api, topic, { criteria: { subject: 'app.>', where: `value.id == ${id}` } });
  expect([(await where('9007199254740993')).length, (await where('9007199254740992')).length]).toEqual([1, 0]);
  expect((await witness.manager.streams.info(topic)).state.consumer_count).toBe(0);
});

test('a key that is typed as it decodes is found, though the server knows only its subject', async () => {
  const { stream: topic, kv } = await witness.createBucket({ history: 5 });
  for (const [key, value] of [
    ['1e3', 'old'],
    ['1e3', 'new'],
    ['7', 'other'],
  ] as const)
    await kv.put(key, value);
  await api.call('decoding.set', { connection, topic, override: { key: { format: 'json' } } });
  const key = '1000';
  expect(await api.call('key.get', { connection, topic, key })).toMatchObject({ value: { text: 'new' } });
  const history = await Array.fromAsync(api.stream('key.messages', { connection, topic, key }));
  expect(valuesOf(history.flatMap(({ messages }) => messages))).toEqual(['new', 'old']);
  expect(valuesOf(await read(api, topic, { criteria: { key } }))).toEqual(['old', 'new']);
});

test('a key that is rewritten all the time, without history, is never missing', async () => {
  const { stream: topic, kv } = await witness.createBucket();
  await Promise.all([kv.put('hot', '0'), kv.put('cold', '0')]);
  const state = { writing: true };
  const writer = (async () => {
    while (state.writing) await kv.put('hot', 'again');
  })();
  try {
    for (let round = 0; round < 5; round++) {
      expect(await api.call('key.get', { connection, topic, key: 'hot' })).toMatchObject({ key: { text: 'hot' } });
      expect((await headsOf(api, topic)).map(({ key }) => textOf(key))).toEqual(['cold', 'hot']);
    }
  } finally {
    state.writing = false;
    await writer;
  }
});

test('the newest three of three keys, one of them rewritten many times, fill a page', async () => {
  const topic = await witness.createStream({ max_msgs_per_subject: 1, storage: 'memory' });
  const hot = Array.from({ length: 10_000 }, () => ({ subject: `${topic}.hot`, value: 'hot' }));
  await witness.publish([...sequenced(topic, 2), ...hot]);
  expect(valuesOf(await read(api, topic, { last: 3 }))).toEqual(['v1', 'v2', 'hot']);
});

test('odd names reach exactly that stream, and a mistyped one creates nothing', async () => {
  for (const name of ['a:b', 'a+b', 'a%20b']) {
    await witness.createStream({ name });
    await witness.publish([{ subject: `${name}.x`, value: name }]);
  }
  const before = await witness.inventory();
  for (const name of ['a:b', 'a+b', 'a%20b']) expect(valuesOf(await read(api, name))).toEqual([name]);
  for (const name of ['mistyped', 'a b', 'a.b', '*', 'a\r\nPING']) {
    await expect(read(api, name)).rejects.toMatchObject({ code: 'TOPIC_NOT_FOUND' });
  }
  expect(await witness.inventory()).toEqual(before);
});

test('a read that follows goes on after the server is killed, with no gap or repeat', async () => {
  const topic = await witness.createStream({ allow_direct: true });
  await witness.publish(sequenced(topic, 3));
  await using following = gather((signal) =>
    api.stream('messages.read', { connection, topics: [topic], follow: true }, signal),
  );
  const seen = () => valuesOf(following.items.flatMap(({ messages }) => messages));
  await expect.poll(seen).toHaveLength(3);
  const reconnected = (async () => {
    for await (const { type } of witness.connection.status()) if (type === 'reconnect') return;
  })();
  await Promise.all([server.restart(), reconnected]);
  await witness.publish(sequenced(topic, 3, 4));
  await expect.poll(seen).toEqual(values(sequenced(topic, 6)));
});
