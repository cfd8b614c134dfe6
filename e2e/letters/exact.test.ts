import { expect, test, vi } from 'vitest';
import { BodyFile } from '../../electron/engine/dead-letters/body-file.ts';
import { WeirError } from '../../shared/model/errors.ts';
import { sharedPulsar } from '../servers/pulsar.ts';
import { applied } from '../support/changes.ts';
import { deadLetter } from '../support/dead-letters.ts';
import { connection, numbered } from '../support/engine.ts';
import { newProcess, testHome } from '../support/identity.ts';
import { createTopic } from '../support/pulsar-topics.ts';
import { openSet, pauseAndQuit, planQueue, resumed, statusesOf, testExactReplay } from './exact-replay.ts';
import { api, copiesIn, namespace, planReplay, witness } from './support.ts';

const { serviceUrl: url, adminUrl } = sharedPulsar();

testExactReplay({
  profile: { url, adminUrl },
  createTopic: () => createTopic(namespace, 'plain'),
  write: (topic, messages) => witness.produce({ topic, messages, batching: { maxMessages: 50 } }),
  read: async (topic, count) => (await witness.read({ topic, count })).map(({ text }) => text!),
});

/** A queue of four letters, which a subscription holds. */
async function heldQueue() {
  const source = await createTopic(namespace, 'plain');
  await witness.produce({ topic: source, messages: numbered(0, 4) });
  const queue = await deadLetter(witness, { topic: source });
  const subscription = 'weir-keep';
  await applied(api, api.call('queues.protect', { connection, topic: queue, subscription }));
  const held = async () =>
    (await witness.take({ topic: queue, subscription, shared: true, acknowledge: false })).map(String).toSorted();
  return { source, queue, subscription, held };
}

test('only letters that reached their source or their final home are acknowledged', async () => {
  const { source, queue, subscription, held } = await heldQueue();
  const scratch = await createTopic(namespace, 'plain');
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

test('a replay that is quit acknowledges, once resumed, what both of its runs sent', async () => {
  const { source, queue, subscription, held } = await heldQueue();
  const [home, choice] = [testHome(), { where: 'value != "v3"' }];
  const input = { choice, rate: 1, acknowledge: subscription };
  const jobId = await pauseAndQuit(home, { url, adminUrl }, (own) => planQueue(own, queue, input));
  const job = await resumed(await newProcess(home, { url, adminUrl }), jobId);
  expect([job.run, job.counts, job.result]).toEqual([2, { sent: 3 }, { acknowledged: 3 }]);
  expect((await copiesIn(source, 7)).map(({ text }) => String(text)).toSorted()).toEqual(['v0', 'v1', 'v2']);
  expect(await held()).toEqual(['v3']);
});

test.each(['letters.acknowledge', 'letters.discard'] as const)(
  '%s goes on after a failure with the letters that its plan showed, and with no later one',
  async (operation) => {
    const { queue, subscription, held } = await heldQueue();
    const home = testHome();
    const first = await newProcess(home, { url, adminUrl });
    const choice = { where: 'value != "v3"' };
    await applied(first, planQueue(first, queue, { choice }));
    const plan = await first.call(operation, { setId: await openSet(first, { queue }), choice, subscription });
    {
      using reading = vi.spyOn(BodyFile.prototype, 'read');
      reading.mockRejectedValueOnce(new WeirError('CORRUPT_DATA', 'The disk failed.'));
      expect(await applied(first, plan)).toMatchObject({ state: 'failed', resumable: true });
    }
    await witness.produce({ topic: queue, messages: numbered(4, 1) });

    const job = await resumed(await newProcess(home, { url, adminUrl }), plan.id);
    expect([job.state, job.counts]).toEqual(['done', { done: 3 }]);
    expect(await held()).toEqual(['v3', 'v4']);
  },
);
