import { expect, test } from 'vitest';
import { REPLAY_HEADER } from '../../shared/model/dead-letter.ts';
import { connection, numbered } from '../support/engine.ts';
import { createTopic } from '../support/pulsar-topics.ts';
import { api, apply, copiesIn, lettersOf, namespace, open, planReplay, witness } from './support.ts';

test("letters that a client's policy wrote are grouped by a `reason` property, as the sandbox's are", async () => {
  const source = await createTopic(namespace, 'scalable');
  const queue = await createTopic(namespace, 'scalable');
  const reasons = [{}, { reason: 'Out of stock: 17' }, { reason: 'Out of stock: 4' }];
  const messages = reasons.map((reason) => ({ value: 'v', properties: { REAL_TOPIC: source, ...reason } }));
  await witness.produce({ topic: queue, messages });
  expect((await api.call('letters.overview', { setId: await open(queue) })).groups).toMatchObject([
    { value: 'Out of stock: #', count: 2 },
    { value: null, count: 1 },
  ]);
  expect(await api.call('queues.get', { connection, topic: queue })).toMatchObject({ source, sourceGuess: null });
});

test('envelopes that name a partition or a short name are opened, and their originals are traced and sent', async () => {
  const orders = await createTopic(namespace, 'partitioned', { name: 'orders' });
  const refunds = await createTopic(namespace, 'scalable', { name: 'refunds' });
  const queue = await createTopic(namespace, 'plain', { name: 'parked' });
  const bytes = Buffer.from([0, 255, 254, 10, 1]);
  const [id] = await witness.produce({ topic: `${orders}-partition-1`, messages: [{ key: 'o-1', value: bytes }] });
  const envelopes = [
    { topic: `${orders}-partition-1`, originalMessageId: id, key: 'o-1', properties: { trace: 't' } },
    { topic: 'refunds', key: 'r-1' },
  ].map((fields) => ({ value: JSON.stringify({ ...fields, error: 'No stock', payload: bytes.toString('base64') }) }));
  await witness.produce({ topic: queue, messages: envelopes, schema: { type: 'STRING' } });

  const summary = await api.call('queues.get', { connection, topic: queue });
  expect(summary).toMatchObject({ recognisedBy: 'messages', sourceGuess: 'fields', otherSources: 1 });
  await expect(planReplay(queue)).rejects.toMatchObject({ remedy: { kind: 'confirmFields' } });
  await api.call('queues.mark', { connection, topic: queue, mark: { isQueue: true, fields: summary!.proposed! } });
  expect(await lettersOf(queue)).toMatchObject([
    { origin: { topic: orders, part: '1' }, original: 'found', sourceGuess: null, key: { text: 'o-1' } },
    { origin: { topic: refunds }, reason: 'No stock' },
  ]);
  expect((await apply(planReplay(queue))).counts).toEqual({ sent: 2 });
  const copies = [...(await copiesIn(orders, 2)), ...(await copiesIn(refunds, 1))];
  expect(copies.map(({ key, value, properties }) => [String(key), Buffer.from(value!), properties])).toEqual([
    ['o-1', bytes, { trace: 't', [REPLAY_HEADER]: expect.any(String) }],
    ['r-1', bytes, { [REPLAY_HEADER]: expect.any(String) }],
  ]);
});

test('an envelope that only points to its original is acknowledged without the rest of its batch', async () => {
  const [source, queue] = [await createTopic(namespace, 'plain'), await createTopic(namespace, 'plain')];
  const ids = await witness.produce({ topic: source, messages: numbered(0, 3) });
  const envelopes = ids.map((id, index) => JSON.stringify({ topic: source, id, ...(index > 0 && { body: 'v' }) }));
  await witness.produce({
    topic: queue,
    messages: envelopes.map((value) => ({ value })),
    batching: { maxMessages: 3 },
  });
  const fields = { origin: ['value.topic'], offset: ['value.id'], payload: ['value.body'] };
  await api.call('queues.mark', { connection, topic: queue, mark: { isQueue: true, fields } });
  const subscription = 'weir-keep';
  await apply(api.call('queues.protect', { connection, topic: queue, subscription }));
  const [pointer] = await lettersOf(queue);
  expect(pointer).toMatchObject({ body: 'pointer', original: 'found' });

  const job = await apply(planReplay(queue, { choice: { positions: [pointer!.position] }, acknowledge: subscription }));
  expect([job.counts, job.result]).toEqual([{ sent: 1 }, { acknowledged: 1 }]);
  expect(await witness.take({ topic: queue, subscription, shared: true })).toEqual(envelopes.slice(1));
});
