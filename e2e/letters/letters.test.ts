import { describe, expect, test, vi } from 'vitest';
import { REPLAY_HEADER } from '../../shared/model/dead-letter.ts';
import { brokerInventory, freshNamespace, rest } from '../servers/pulsar.ts';
import { backlogOf, deadLetter, namespaceWithoutRetention } from '../support/dead-letters.ts';
import { connection, expectedByKey, numbered, read, textOf } from '../support/engine.ts';
import { createTopic, reshape, routeOf } from '../support/pulsar-topics.ts';
import type { WitnessMessage, WitnessSchema } from '../witnesses/pulsar.ts';
import { api, apply, copiesIn, lettersOf, namespace, open, planReplay, textsByKey, witness } from './support.ts';

const PATIENCE = { timeout: 30_000 };

async function failed(messages: WitnessMessage[], { on, within = namespace }: { on?: string; within?: string } = {}) {
  const source = await createTopic(within, 'scalable');
  await witness.produce({ topic: source, messages });
  return { source, queue: await deadLetter(witness, { topic: source, on }) };
}

/** Letters in an order and a state that a consumer leaves only by chance. */
async function planted(source: string, letters: (WitnessMessage & { origin: string })[]) {
  const queue = await createTopic(namespace, 'scalable');
  const messages = letters.map(({ origin, ...letter }) => ({
    ...letter,
    properties: { REAL_TOPIC: source, REAL_SUBSCRIPTION: 'billing', ORIGIN_MESSAGE_ID: origin },
  }));
  await witness.produce({ topic: queue, messages });
  return queue;
}

function avro(...names: string[]): WitnessSchema {
  const fields = names.map((name) => ({ name, type: 'string', default: '' }));
  return {
    type: 'AVRO',
    definition: { type: 'record', name: 'Order', fields: [{ name: 'id', type: 'long' }, ...fields] },
  };
}

describe.concurrent('finding', () => {
  test('the inbox knows queues by name, by their messages and by a mark, and looking changes nothing', async () => {
    const own = await freshNamespace();
    const orders = await createTopic(own, 'scalable', { name: 'orders' });
    const mail = await createTopic(own, 'partitioned', { name: 'mail-out' });
    const audit = await createTopic(own, 'plain', { name: 'audit' });
    const parked = await createTopic(own, 'plain', { name: 'parked' });
    for (const topic of [orders, mail, audit, parked]) await witness.produce({ topic, messages: numbered(0, 6) });
    await Promise.all([
      deadLetter(witness, { topic: orders, on: 'v[12]' }),
      deadLetter(witness, { topic: mail, subscription: 'send-eu', on: 'v[345]', retry: true }),
      deadLetter(witness, { topic: audit, on: 'v0', queue: `persistent://${own}/graveyard` }),
    ]);
    await api.call('queues.mark', { connection, topic: parked, mark: { isQueue: true, source: audit } });
    const before = await brokerInventory(own);

    const events = await Array.fromAsync(api.stream('queues.list', { connection, namespaces: [own] }));
    const rows = events.map((event) => {
      if (!('queue' in event)) return event;
      const { name, role, recognisedBy, source, count, notReplayed } = event.queue;
      return [name.split('/').at(-1), role, recognisedBy, source, count, notReplayed];
    });
    expect(rows).toEqual([
      ['mail-out-send-eu-DLQ', 'dead', 'name', mail, 3, 3],
      ['mail-out-send-eu-RETRY', 'retry', 'name', mail, 3, 3],
      ['orders-DLQ', 'dead', 'name', orders, 2, 2],
      ['parked', 'dead', 'operator', audit, 6, 6],
      ['graveyard', 'dead', 'messages', audit, 1, 1],
    ]);
    const originals = new Map((await read(api, mail)).map(({ position, value }) => [position, value]));
    for (const letter of await lettersOf(`${mail}-send-eu-DLQ`)) {
      expect(letter).toMatchObject({
        consumer: 'send-eu',
        attempts: 2,
        value: originals.get(letter.origin!.position!),
      });
    }
    expect(await brokerInventory(own)).toEqual(before);
  });

  test("letters are traced to their segments, decoded with their originals' schemas, and sent under the target's", async () => {
    const [source, target] = [await createTopic(namespace, 'scalable'), await createTopic(namespace, 'scalable')];
    const [first, second] = [avro('note'), avro('note', 'city')];
    await witness.produce({ topic: source, schema: first, messages: [{ key: 'a', data: { id: 1, note: 'x' } }] });
    await reshape(source, 'split/0');
    const data = { id: 9007199254740993n, note: 'y', city: 'Pune' };
    await witness.produce({ topic: source, schema: second, messages: [{ key: 'a', data }] });
    await rest('PUT', `${routeOf(source)}/subscriptions/other?type=QUEUE`);
    const queue = await deadLetter(witness, { topic: source });

    const originals = await read(api, source);
    const letters = (await lettersOf(queue)).toSorted((one, other) =>
      one.origin!.part!.localeCompare(other.origin!.part!),
    );
    expect(letters.map(({ origin, decodedValue }) => [origin?.position, decodedValue])).toEqual(
      originals.map(({ position, decodedValue }) => [position, decodedValue]),
    );
    expect(await lettersOf(queue, { where: 'value.city == "Pune"' })).toHaveLength(1);

    await witness.produce({ topic: target, schema: second, messages: [{ data }] });
    await expect(planReplay(queue, { topic: target })).rejects.toMatchObject({ code: 'SCHEMA_MISMATCH' });
    await witness.produce({ topic: target, schema: first, messages: [{ data: { id: 0, note: '' } }] });
    const steps = [{ kind: 'setField' as const, path: 'value.note', value: '"mended"' }];
    await apply(planReplay(queue, { topic: target, steps }));
    expect((await copiesIn(target, 4)).map(({ schemaVersion }) => schemaVersion)).toEqual([1, 0]);
    expect((await read(api, target)).slice(2).map(({ decodedValue }) => decodedValue)).toEqual([
      '{"id":1,"note":"mended"}',
      '{"id":9007199254740993,"note":"mended","city":"Pune"}',
    ]);
    expect((await planReplay(queue, { again: true })).warnings).toContainEqual(
      expect.stringMatching(/every other subscription .* among them other/),
    );

    const orphan = await planted(source, [{ value: Buffer.from([2, 0]), origin: '1:0:-1' }]);
    expect(await lettersOf(orphan)).toMatchObject([{ original: 'gone', schemaAssumed: true }]);
    await expect(planReplay(orphan)).rejects.toMatchObject({ remedy: { kind: 'assumeSchema', versions: ['0', '1'] } });
    const [sample] = (await planReplay(orphan, { assumeSchema: '0' })).detail.samples;
    expect(sample?.after.decodedValue).toBe('{"id":1,"note":""}');
  });

  test('letters group by any field, and what sets them apart from the other messages is found', async () => {
    const messages = Array.from({ length: 300 }, (_, id) => ({
      key: `k${id % 7}`,
      value: JSON.stringify({ id, country: id % 5 === 0 ? 'BR' : 'PT', tier: ['gold', 'plain', 'plain'][id % 3] }),
    }));
    const setId = await open((await failed(messages, { on: 'BR' })).queue);
    const { groups, histogram } = await api.call('letters.overview', { setId, groupBy: 'value.tier' });
    expect(groups.map(({ value, count }) => [value, count])).toEqual([
      ['plain', 40],
      ['gold', 20],
    ]);
    expect(histogram?.counts.reduce((sum, count) => sum + count)).toBe(60);
    const choice = { group: { by: 'value.tier', value: 'gold' }, where: 'value.id < 100' };
    expect(await api.call('letters.rows', { setId, choice, start: 0, count: 100 })).toHaveLength(7);
    expect((await api.call('letters.contrast', { setId })).distinctions).toEqual([
      { where: 'value.country == "BR"', shareOfLetters: 1, shareOfOthers: 0 },
    ]);
  });

  test('an unprotected queue gets a subscription, on which only replayed or discarded letters are acknowledged', async () => {
    const { source, queue } = await failed(numbered(0, 5), { within: await namespaceWithoutRetention() });
    const protection = async () => (await api.call('queues.get', { connection, topic: queue }))?.protection;
    expect((await protection())?.risk).toMatch(/^No subscription holds this queue/);
    await expect(planReplay(queue, { acknowledge: 'weir-keep' })).rejects.toMatchObject({ code: 'NOT_FOUND' });
    await apply(api.call('queues.protect', { connection, topic: queue }));
    expect(await protection()).toMatchObject({ risk: null, subscriptions: ['weir-keep'] });

    const backlog = await backlogOf(queue, 'weir-keep');
    await apply(planReplay(queue, { choice: { where: 'value == "v0"' } }));
    expect(await backlogOf(queue, 'weir-keep')).toBe(backlog);
    const settling = { setId: await open(queue), subscription: 'weir-keep' };
    expect((await apply(api.call('letters.acknowledge', settling))).counts).toEqual({ done: 1 });
    await apply(planReplay(queue, { choice: { where: 'value == "v1"' }, acknowledge: 'weir-keep' }));
    const discarding = await api.call('letters.discard', { ...settling, choice: { where: 'value == "v2"' } });
    await expect(apply(discarding)).rejects.toMatchObject({ code: 'CONFIRMATION_REQUIRED' });
    await apply(discarding, queue);
    const left = await witness.take({ topic: queue, subscription: 'weir-keep', shared: true, acknowledge: false });
    expect(left.map(String).toSorted()).toEqual(['v3', 'v4']);
    expect((await apply(planReplay(queue))).counts).toEqual({ sent: 2, skipped: 3 });
    expect((await copiesIn(source, 9)).map(({ text }) => String(text)).toSorted()).toEqual(['v0', 'v1', 'v3', 'v4']);
  });
});

describe.concurrent('replaying', () => {
  test('bytes, null and empty are kept, and a second run skips what was sent', async () => {
    const values = [Buffer.from(Array.from({ length: 256 }, (_, byte) => byte)), '{ "a" :  1.0 }', '', 'null'];
    const { source, queue } = await failed(values.map((value, index) => ({ key: [null, '', 'null'][index], value })));
    expect((await apply(planReplay(queue))).counts).toEqual({ sent: 4 });
    const seen = await witness.read({ topic: source, count: 8 });
    const contents = seen.map(({ key, value }) => JSON.stringify([key || null, value]));
    expect(contents.slice(4).toSorted()).toEqual(contents.slice(0, 4).toSorted());
    expect((await apply(planReplay(queue))).counts).toEqual({ skipped: 4 });
    expect((await lettersOf(queue)).map(({ replayed }) => replayed)).toEqual([true, true, true, true]);
    expect((await apply(planReplay(queue, { again: true, limit: 1 }))).counts).toEqual({ sent: 1 });
  });

  test('key, ordering key, event time and user properties survive, and the plan lists the headers that change', async () => {
    const source = await createTopic(namespace, 'plain');
    const message = { key: Buffer.from([0xff, 0xfe]), value: 'v', orderingKey: 'o', properties: { trace: 't' } };
    await witness.produce({ topic: source, messages: [{ ...message, eventTime: 1234 }] });
    const queue = await deadLetter(witness, { topic: source, retry: true });
    const plan = await planReplay(queue);
    expect(plan.detail.headersRemoved).toEqual(expect.arrayContaining(['ORIGIN_MESSAGE_ID', 'RECONSUMETIMES']));
    expect(plan.detail.headersAdded).toEqual([REPLAY_HEADER]);
    const { results } = await apply(plan);
    const [copy] = await copiesIn(source, 2);
    expect(copy).toMatchObject({ key: message.key, text: 'v', orderingKey: Buffer.from('o'), eventTime: 1234 });
    expect(copy?.properties).toEqual({ trace: 't', [REPLAY_HEADER]: `${queue}#${results[0]?.item}` });
  });

  test("each key goes out in its original order and not the queue's, and superseded letters can be left out", async () => {
    const source = await createTopic(namespace, 'scalable');
    const messages = numbered(0, 44);
    const ids = await witness.produce({ topic: source, messages: messages.slice(0, 22), batching: { maxMessages: 5 } });
    await reshape(source, 'split/0');
    ids.push(...(await witness.produce({ topic: source, messages: messages.slice(22) })));
    const letters = messages.map((letter, index) => ({ ...letter, origin: /id=([-\d:]+)/.exec(ids[index]!)![1]! }));
    const queue = await planted(source, letters.toReversed());
    await witness.produce({ topic: source, messages: [{ key: 'k0', value: 'newer' }] });

    expect((await planReplay(queue)).detail.counts).toMatchObject({ toSend: 44, superseded: 34 });
    const target = await createTopic(namespace, 'partitioned');
    await apply(planReplay(queue, { topic: target }));
    expect(textsByKey(await copiesIn(target, 44))).toEqual(expectedByKey(messages));
    await apply(planReplay(queue, { again: true, superseded: 'skip' }));
    expect(textsByKey(await copiesIn(source, 55))).toEqual(expectedByKey(messages.slice(34)));
    expect((await planReplay(queue, { again: true })).detail.counts.superseded).toBe(34);
  });

  test('a message that became two letters is sent once if asked, also by a later run', async () => {
    const { source, queue } = await failed(numbered(0, 2));
    await deadLetter(witness, { topic: source, subscription: 'mail', on: 'v1' });
    expect((await planReplay(queue)).detail.counts).toMatchObject({ toSend: 3, repeated: 1 });
    expect((await apply(planReplay(queue, { once: true }))).counts).toEqual({ sent: 2, skipped: 1 });
    expect((await apply(planReplay(queue, { once: true }))).counts).toEqual({ skipped: 3 });
  });

  test('steps compose in order, and a letter that fails holds back its own key only', async () => {
    const values = ['{"n": 1.0}', 'not JSON', '{"n":3}', '{"n":4}', '{"n":5}'];
    const { source, queue } = await failed(
      values.map((value, index) => ({ key: 'aaabb'[index], value, properties: { old: 'x' } })),
    );
    const plan = await planReplay(queue, {
      steps: [
        { kind: 'setField', path: 'value.retry', value: 'true' },
        { kind: 'filter', where: 'value.retry && value.n != 4' },
        { kind: 'removeHeader', name: 'old' },
        { kind: 'setHeader', name: 'new', value: 'y' },
      ],
    });
    expect(plan.detail.counts).toMatchObject({ toSend: 4, unsendable: 1 });
    const { state, counts, problems } = await apply(plan);
    expect([state, counts]).toEqual(['partial', { sent: 2, skipped: 1, failed: 2 }]);
    expect(problems).toMatchObject([{ error: { code: 'CORRUPT_DATA' } }, { heldBack: true }]);
    const copies = await copiesIn(source, 7);
    expect(textsByKey(copies)).toEqual({ a: ['{"n": 1.0,"retry":true}'], b: ['{"n":5,"retry":true}'] });
    expect(Object.keys(copies[0]!.properties).toSorted()).toEqual(['new', REPLAY_HEADER]);

    await apply(planReplay(queue, { choice: { positions: [problems[0]!.item] }, edit: '{"n":2}' }));
    expect((await copiesIn(source, 8)).at(-1)?.text).toBe('{"n":2}');
  });

  test('an Avro letter takes a computed field and a kept edit, and refuses what its schema would', async () => {
    const source = await createTopic(namespace, 'scalable');
    const schema = avro('note');
    const messages = ['7', 'eight'].map((note) => ({ key: 'a', data: { id: 0, note } }));
    await witness.produce({ topic: source, schema, messages });
    const queue = await deadLetter(witness, { topic: source });
    const { position } = (await lettersOf(queue, { where: 'value.note == "eight"' }))[0]!;
    const setId = await open(queue);
    const keep = (text: string) => api.call('letters.keepEdit', { setId, position, text });
    const computing = (expression: string) =>
      planReplay(queue, { steps: [{ kind: 'computeField', path: 'value.id', expression }] });

    await expect(keep('{"id":"secret","note":"8"}')).rejects.toThrow(
      /cannot be sent.* must be an integer of 64 bits\.$/,
    );
    await expect(computing('value.note + "!"')).rejects.toThrow(/^Step 1 \(value.id\) fails on all 2 letters/);
    await keep('{"id":0,"note":"8"}');
    await apply(computing('int(value.note)'));
    // Avro writes 7 as 0x0e, and a string as its doubled length and its bytes.
    expect((await copiesIn(source, 4)).map(({ value }) => value?.toString('hex'))).toEqual(['0e0237', '100238']);
  });

  test('when the target refuses writes after the fifth of ten, each has an outcome, and resuming sends the rest', async () => {
    const messages = numbered(0, 10).map(({ value }, index) => ({
      key: 'one',
      value: index < 5 ? value : value.repeat(900),
    }));
    const { queue } = await failed(messages);
    const target = await createTopic(namespace, 'plain');
    const limit = `${routeOf(target)}/maxMessageSize`;
    await rest('POST', limit, 1000);
    await vi.waitFor(async () => expect(await rest('GET', limit)).toBe(1000), PATIENCE);
    const { results } = await apply(planReplay(queue, { topic: target }));
    expect(results.map(({ outcome }) => outcome).join()).toBe('sent,'.repeat(5) + 'failed,'.repeat(4) + 'failed');
    expect((await lettersOf(queue)).filter(({ status }) => status === 'rehearsed')).toHaveLength(5);

    await rest('DELETE', limit);
    await vi.waitFor(async () => expect(await rest('GET', limit)).not.toBe(1000), PATIENCE);
    expect((await apply(planReplay(queue, { topic: target }))).counts).toEqual({ sent: 5, skipped: 5 });
    expect(textsByKey(await copiesIn(target, 10))).toEqual(expectedByKey(messages));
  });

  test('a letter whose copy fails again is shown as having come back', async () => {
    const { source, queue } = await failed(numbered(0, 2));
    await apply(planReplay(queue, { limit: 1 }));
    await deadLetter(witness, { topic: source });
    const letters = await lettersOf(queue, { where: 'value == "v0"' });
    expect(letters).toMatchObject([
      { status: 'came-back' },
      { status: 'waiting', returnOf: `${queue}#${letters[0]?.position}` },
    ]);
    await apply(planReplay(queue, { choice: { where: 'value == "v0"' } }));
    const marks = (await read(api, source)).at(-1)!.headers.map(([, value]) => textOf(value));
    expect(marks).toEqual([`${queue}#${letters[1]?.position}`]);
  });

  test("a mark from another cluster's queue of the name settles no letter that only has its position", async () => {
    const source = await createTopic(namespace, 'scalable');
    await witness.produce({ topic: source, messages: numbered(0, 2) });
    const originals = await read(api, source);
    const queue = await planted(source, [{ key: 'mine', value: 'v0', origin: originals[0]!.position }]);
    const [{ position }] = await lettersOf(queue);
    const properties = { REAL_TOPIC: source, [REPLAY_HEADER]: `${queue}#${position}` };
    await witness.produce({ topic: queue, messages: [{ key: 'theirs', value: 'v1', properties }] });
    expect(await lettersOf(queue)).toMatchObject([{ status: 'waiting' }, { status: 'waiting' }]);
    expect((await apply(planReplay(queue))).counts).toEqual({ sent: 2 });
  });

  test('a letter that came back keeps its place in its key, and is superseded as it was before', async () => {
    const { source, queue } = await failed(['placed', 'paid'].map((value) => ({ key: 'o-1', value })));
    await apply(planReplay(queue, { limit: 1 }));
    await deadLetter(witness, { topic: source });
    const plan = await planReplay(queue);
    expect((await apply(plan)).counts).toEqual({ sent: 2, skipped: 1 });
    expect(textsByKey(await copiesIn(source, 5))).toEqual({ 'o-1': ['placed', 'placed', 'paid'] });
    expect(plan.detail.counts.superseded).toBe(1);
  });

  test('a search result is replayed alone, though its entry holds three messages', async () => {
    const topic = await createTopic(namespace, 'plain');
    await witness.produce({
      topic,
      messages: [...numbered(0, 2), { key: 'k1', value: null }],
      batching: { maxMessages: 3 },
    });
    const setId = await open({ search: { topics: [topic], criteria: { key: 'k1' } } });
    await apply(api.call('letters.replay', { setId, limit: 1 }));
    expect(await copiesIn(topic, 4)).toMatchObject([{ key: 'k1', text: 'v1' }]);
    await apply(api.call('letters.replay', { setId }));
    expect((await copiesIn(topic, 5))[1]).toMatchObject({ key: 'k1', value: null });
  });

  test('a paused replay sends no more, a cancelled one is resumed, and two cannot run at once', async () => {
    const messages = numbered(0, 60);
    const { source, queue } = await failed(messages);
    const plan = await planReplay(queue, { rate: 10 });
    const rival = await planReplay(queue);
    const running = apply(plan);
    const job = async () => (await api.call('jobs.list', {})).find(({ id }) => id === plan.id);
    await vi.waitFor(async () => expect((await job())?.counts.sent).toBeGreaterThan(0), PATIENCE);
    await api.call('jobs.control', { jobId: plan.id, request: 'pause' });
    await expect(apply(rival)).rejects.toMatchObject({ code: 'JOB_RUNNING' });
    await vi.waitFor(async () => expect((await job())?.state).toBe('paused'), PATIENCE);
    await api.call('jobs.control', { jobId: plan.id, request: 'cancel' });
    const { state, counts } = await running;
    expect(state).toBe('cancelled');
    expect((await apply(planReplay(queue))).counts).toEqual({ skipped: counts.sent, sent: 60 - counts.sent! });
    expect(textsByKey(await copiesIn(source, 120))).toEqual(expectedByKey(messages));
  });
});
