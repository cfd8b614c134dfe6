import { expect, test } from 'vitest';
import { sharedPulsar } from '../servers/pulsar.ts';
import { applied } from '../support/changes.ts';
import { deadLetter } from '../support/dead-letters.ts';
import { connection, numbered } from '../support/engine.ts';
import { createTopic } from '../support/pulsar-topics.ts';
import { openSet, statusesOf, testExactReplay } from './exact-replay.ts';
import { api, copiesIn, namespace, planReplay, witness } from './support.ts';

const { serviceUrl: url, adminUrl } = sharedPulsar();

testExactReplay({
  profile: { url, adminUrl },
  createTopic: () => createTopic(namespace, 'plain'),
  write: (topic, messages) => witness.produce({ topic, messages, batching: { maxMessages: 50 } }),
  read: async (topic, count) => (await witness.read({ topic, count })).map(({ text }) => text!),
});

test('only letters that reached their source or their final home are acknowledged', async () => {
  const [source, scratch] = [await createTopic(namespace, 'plain'), await createTopic(namespace, 'plain')];
  await witness.produce({ topic: source, messages: numbered(0, 4) });
  const queue = await deadLetter(witness, { topic: source });
  const subscription = 'weir-keep';
  await applied(api, api.call('queues.protect', { connection, topic: queue, subscription }));
  const held = async () =>
    (await witness.take({ topic: queue, subscription, shared: true, acknowledge: false })).map(String).toSorted();
  const acknowledge = { acknowledge: subscription };

  const rehearsal = await applied(api, planReplay(queue, { topic: scratch, ...acknowledge }));
  expect([rehearsal.counts, rehearsal.result]).toEqual([{ sent: 4 }, { acknowledged: 0 }]);
  const plan = await api.call('letters.acknowledge', { setId: await openSet(api, { queue }), subscription });
  expect([plan.total, plan.warnings.join()]).toEqual([0, expect.stringContaining(`4 went to ${scratch}`)]);

  // A copy that fails in the scratch topic has not come back from the source.
  await deadLetter(witness, { topic: scratch, on: 'v0', queue });
  expect(await statusesOf(api, queue)).toEqual({ rehearsed: 4, waiting: 1 });
  const final = { topic: scratch, final: true, choice: { where: 'value == "v3"' }, ...acknowledge };
  const settled = await applied(api, planReplay(queue, final));
  expect([settled.counts, settled.result]).toEqual([{ skipped: 1 }, { acknowledged: 1 }]);
  expect(await held()).toEqual(['v0', 'v0', 'v1', 'v2']);

  const choice = { group: { by: 'source', value: source } };
  expect((await applied(api, planReplay(queue, { choice, ...acknowledge }))).counts).toEqual({ sent: 3, skipped: 1 });
  expect((await copiesIn(source, 7)).map(({ text }) => String(text)).toSorted()).toEqual(['v0', 'v1', 'v2']);
  expect(await held()).toEqual(['v0']);
});
