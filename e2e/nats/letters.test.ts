import { beforeEach, expect, test } from 'vitest';
import type { InputOf } from '../../shared/contract/api.ts';
import { applied } from '../support/changes.ts';
import { connection, textOf } from '../support/engine.ts';
import { headersOf } from '../witnesses/nats.ts';
import { natsStage, sequenced } from './support.ts';

const { witness, api } = await natsStage();

beforeEach(async () => {
  for await (const name of witness.manager.streams.names()) await witness.manager.streams.delete(name);
});

const inbox = () => Array.fromAsync(api.stream('queues.list', { connection }));
const capture = (subjects = ['$JS.EVENT.ADVISORY.CONSUMER.MSG_TERMINATED.>']) => witness.createStream({ subjects });

async function open(queue: string) {
  const setId = (await Array.fromAsync(api.stream('letters.open', { connection, from: { queue } }))).at(-1)!.setId!;
  const letters = (await Array.fromAsync(api.stream('letters.read', { setId }))).flatMap((update) => update.letters);
  const replay = (options: Partial<InputOf<'letters.replay'>> = {}) =>
    api.call('letters.replay', { setId, ...options });
  return { setId, letters, replay };
}

async function terminate(topic: string, count: number, queue: string): Promise<void> {
  const advisories = async () => (await witness.read(queue)).filter(({ subject }) => subject.includes('TERMINATED'));
  const before = (await advisories()).length;
  await witness.addConsumer(topic, 'billing');
  await witness.take(topic, 'billing', count, (message) => message.term('card declined'));
  await expect.poll(advisories).toHaveLength(before + count);
}

test('where nothing captures advisories the inbox says so, and the stream that it offers catches both kinds', async () => {
  expect(await inbox()).toEqual([{ uncaptured: expect.stringContaining('run out of deliveries or are terminated') }]);
  await applied(api, api.call('queues.capture', { connection }));
  expect(await inbox()).toMatchObject([{ queue: { name: 'DEAD_LETTERS', count: 0, recognisedBy: 'settings' } }]);
  await expect(api.call('queues.capture', { connection, queue: 'B' })).rejects.toMatchObject({
    code: 'ALREADY_EXISTS',
  });

  const [kept, queue] = [await witness.createStream(), await witness.createStream({ retention: 'workqueue' })];
  await witness.publish([...sequenced(kept, 1), ...sequenced(queue, 1)]);
  await witness.exhaust(kept, 'mailer', 1);
  await expect.poll(() => witness.read('DEAD_LETTERS')).toHaveLength(1);
  await terminate(queue, 1, 'DEAD_LETTERS');
  await expect.poll(() => witness.read(queue)).toEqual([]);
  const { letters, replay } = await open('DEAD_LETTERS');
  expect(letters).toMatchObject([
    {
      origin: { topic: kept, position: '0/1' },
      consumer: 'mailer',
      reason: 'Ran out of deliveries',
      value: { text: 'v1' },
    },
    { origin: { topic: queue }, consumer: 'billing', reason: 'card declined', original: 'gone' },
  ]);
  expect((await applied(api, replay())).counts).toEqual({ sent: 1, failed: 1 });
});

test('the offer adds only the kind that is missing, and other advisories are not letters', async () => {
  const queue = await capture([
    '$JS.EVENT.ADVISORY.CONSUMER.MSG_TERMINATED.>',
    '$JS.EVENT.ADVISORY.CONSUMER.CREATED.>',
  ]);
  const topic = await witness.createStream();
  await witness.publish(sequenced(topic, 2));
  await terminate(topic, 2, queue);
  await expect.poll(() => witness.read(queue)).toHaveLength(3);
  expect(await inbox()).toMatchObject([{ uncaptured: expect.any(String) }, { queue: { count: 2, source: topic } }]);
  expect((await open(queue)).letters.map(({ value }) => textOf(value))).toEqual(['v1', 'v2']);
  const { facts } = await api.call('queues.capture', { connection });
  expect(facts.filter(([label]) => label === 'Captures')).toEqual([['Captures', expect.stringContaining('MAX_DELIV')]]);
});

test("a capture of one stream's advisories leaves the other streams uncaptured, and the offer is for those", async () => {
  const [kept, other] = [await witness.createStream(), await witness.createStream()];
  await capture([`$JS.EVENT.ADVISORY.CONSUMER.*.${kept}.*`]);
  const [{ uncaptured }] = (await inbox()) as [{ uncaptured: string }];
  expect([uncaptured.includes(other), uncaptured.includes(kept)]).toEqual([true, false]);
  await applied(api, api.call('queues.capture', { connection }));
  await witness.publish(sequenced(other, 1));
  await terminate(other, 1, 'DEAD_LETTERS');
  expect(await inbox()).not.toContainEqual({ uncaptured: expect.anything() });
});

test.each([
  ['in.>', 'in.>', 'out.>', 'in.eu.7'],
  ['in.>', 'in.>', 'in.v2.>', 'in.eu.7'],
  ['in.*.*', 'in.*.*', 'out.{{partition(10,1,2)}}.$2.{{wildcard(1)}}', 'in.zürich.7'],
  ['in.*.*', 'in.*.*', 'out.{{split(1,-)}}.x.{{SliceFromRight(2,2)}}', 'in.a-b.12345'],
  ['in.*.*', 'in.*.*', '{{splitFromLeft(1,2)}}.{{splitFromRight(2,1)}}.{{left(1,1)}}', 'in.abcde.12345'],
])('a stream of %s that stores %s as %s gets a replay as it got the original', async (taken, src, dest, subject) => {
  const queue = await capture();
  const topic = await witness.createStream({ subjects: [taken], subject_transform: { src, dest } });
  await witness.publish([{ subject, value: 'v1' }]);
  await terminate(topic, 1, queue);
  const heard = witness.connection.subscribe(taken, { max: 1 });
  await witness.connection.flush();
  expect((await applied(api, (await open(queue)).replay())).counts).toEqual({ sent: 1 });
  const [original, copy] = await witness.read(topic);
  expect([original!.subject === subject, copy!.subject]).toEqual([false, original!.subject]);
  expect((await Array.fromAsync(heard)).map((message) => message.subject)).toEqual([subject]);
});

test('where a transform drops a token the plan says so, and a replay to a named subject works', async () => {
  const queue = await capture();
  const topic = await witness.createStream({
    subjects: ['in.*.*'],
    subject_transform: { src: 'in.*.*', dest: 'out.$1' },
  });
  await witness.publish([{ subject: 'in.eu.7', value: 'v1' }]);
  await terminate(topic, 1, queue);
  const { replay } = await open(queue);
  expect((await replay()).warnings).toContainEqual(expect.stringContaining('its subject transform cannot be undone'));
  expect((await applied(api, replay({ subject: 'in.eu.7' }))).counts).toEqual({ sent: 1 });
  expect((await witness.read(topic)).map(({ subject }) => subject)).toEqual(['out.eu', 'out.eu']);
});

test('a stream that is made again at once does not lend its messages to old letters', async () => {
  const queue = await capture();
  const topic = await witness.createStream();
  await witness.publish(sequenced(topic, 1));
  await terminate(topic, 1, queue);
  const { config } = await witness.manager.streams.info(topic);
  await witness.manager.streams.delete(topic);
  // Times are compared in whole milliseconds.
  const deletedAt = Date.now();
  await expect.poll(() => Date.now()).toBeGreaterThan(deletedAt);
  await witness.manager.streams.add(config);
  await witness.publish(sequenced(topic, 1));
  expect((await open(queue)).letters).toMatchObject([{ original: 'gone' }]);
});

test('a replay inside the duplicate window stores the same bytes anew, and sends no command to the server', async () => {
  const queue = await capture();
  const topic = await witness.createStream({ allow_rollup_hdrs: true, allow_msg_ttl: true, allow_direct: true });
  const value = Uint8Array.from({ length: 256 }, (_, byte) => byte);
  const control = { 'Nats-Expected-Last-Sequence': '0', 'Nats-Msg-Id': 'one', 'Nats-Rollup': 'all', 'Nats-TTL': '1h' };
  const own: [string, string][] = [['nats-partition-key', 'eu']];
  await witness.publish([{ subject: `${topic}.paid`, value, headers: [...Object.entries(control), ...own] }]);
  await terminate(topic, 1, queue);

  const plan = await (await open(queue)).replay();
  expect(plan.detail.headersRemoved.toSorted()).toEqual(Object.keys(control));
  expect((await applied(api, plan)).results).toMatchObject([{ outcome: 'sent', position: '0/2' }]);
  const [original, copy] = await witness.read(topic);
  expect([original?.seq, copy?.subject, Uint8Array.from(copy!.data)]).toEqual([1, `${topic}.paid`, value]);
  expect(plan.detail.headersAdded).toEqual(['weir-replay-of', 'Nats-Msg-Id']);
  expect(headersOf(copy!)).toEqual([
    ...own,
    ['weir-replay-of', `${queue}#0/1`],
    ['Nats-Msg-Id', expect.stringMatching(/^weir/)],
  ]);

  const steps = [{ kind: 'setHeader', name: 'Nats-Msg-Id', value: 'one' } as const];
  const duplicate = await applied(api, (await open(queue)).replay({ again: true, steps }));
  expect(duplicate.results).toMatchObject([
    { outcome: 'failed', error: { message: expect.stringContaining('duplicate') } },
  ]);
  expect(await witness.read(topic)).toHaveLength(2);
});

test("an edit kept for an advisory mends its original, in its subject's order", async () => {
  const queue = await capture();
  const topic = await witness.createStream();
  await witness.publish(['1', '2', 'three'].map((n) => ({ subject: `${topic}.paid`, value: `{"n":"${n}"}` })));
  await terminate(topic, 3, queue);
  const { setId, replay } = await open(queue);
  const alone = await replay({ choice: { positions: ['0/3'] }, edit: '{"n":"3"}' });
  expect(alone.detail.overtaking.first).toEqual([{ position: '0/3', key: `${topic}.paid`, earlier: '0/1' }]);

  await api.call('letters.keepEdit', { setId, position: '0/3', text: '{"n":"3"}' });
  await applied(api, replay({ steps: [{ kind: 'computeField', path: 'value.n', expression: 'int(value.n)' }] }));
  const copies = (await witness.read(topic)).slice(3);
  expect(copies.map((copy) => copy.string())).toEqual(['{"n":1}', '{"n":2}', '{"n":3}']);
});

test("ruststream's copies go to a named subject; when the target fills up, resuming sends only the rest", async () => {
  const queue = await witness.createStream();
  const topic = await witness.createStream({ max_msgs: 5, discard: 'new' });
  const headers: [string, string][] = [['x-ruststream-retry-count', '3']];
  const copies = Array.from({ length: 10 }, (_, seq) => ({
    subject: `${queue}.dead`,
    value: `{"n": ${seq}.0}`,
    headers,
  }));
  await witness.publish(copies);
  expect((await inbox()).at(-1)).toMatchObject({ queue: { name: queue, convention: 'ruststream', source: null } });
  const { letters, replay } = await open(queue);
  expect(letters[0]).toMatchObject({ origin: null, reason: null, attempts: 3 });
  expect((await replay({ topic })).detail.counts.unsendable).toBe(10);

  const target = { topic, subject: `${topic}.new` };
  const plan = await replay(target);
  expect(plan.detail.headersRemoved).toEqual(['x-ruststream-retry-count']);
  expect((await applied(api, plan)).counts).toEqual({ sent: 5, failed: 5 });
  await witness.manager.streams.update(topic, { max_msgs: -1 });
  expect((await applied(api, (await open(queue)).replay(target))).counts).toEqual({ sent: 5, skipped: 5 });
  expect((await witness.read(topic)).map((message) => [message.subject, message.string()])).toEqual(
    copies.map(({ value }) => [target.subject, value]),
  );
});

test("an advisory about a replay's copy keeps the place of the first message in its subject", async () => {
  const queue = await capture();
  const topic = await witness.createStream();
  await witness.publish(['placed', 'paid'].map((value) => ({ subject: `${topic}.o-1`, value })));
  await terminate(topic, 2, queue);
  await applied(api, (await open(queue)).replay({ limit: 1 }));
  await terminate(topic, 1, queue);
  await applied(api, (await open(queue)).replay());
  expect((await witness.read(topic)).slice(3).map((copy) => copy.string())).toEqual(['placed', 'paid']);
});
