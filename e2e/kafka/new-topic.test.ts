import { expect, test } from 'vitest';
import { offered } from '../../electron/brokers/adapter.ts';
import { applied } from '../support/changes.ts';
import { connection, gather, numbered, valuesOf } from '../support/engine.ts';
import { IS_NEW, testNewTopic } from '../support/new-topic.ts';
import { TEST_PERMIT } from '../support/write-permit.ts';
import { freshName } from '../witnesses/kafka.ts';
import type { KafkaMessage } from '../witnesses/kafka.ts';
import { directAdapter, first, kafkaEngine, kafkaWitness } from './support.ts';

const [witness, api] = await Promise.all([kafkaWitness(), kafkaEngine()]);

async function recreate(name: string, messages: KafkaMessage[] = [], partitions = 1): Promise<void> {
  await witness.deleteTopic(name);
  await witness.createTopic({ name, partitions });
  await witness.produce({ topic: name, messages });
}

testNewTopic('Kafka', {
  api,
  create: () => witness.createTopic(),
  write: (topic, prefix, count) =>
    witness.produce({ topic, messages: numbered(0, count).map(({ key, value }) => ({ key, value: prefix + value })) }),
  // A partition that the old topic lacked has no position to give it away.
  recreate: (topic) => recreate(topic, [], 3),
});

test('a suspended tail says that the topic is new, and does not take its last 3 of 8 for what came next', async () => {
  const on = { connection, topic: await witness.createTopic() };
  const tail = gather((signal) => api.stream('messages.tail', on, signal));
  await expect.poll(() => tail.items.length).toBeGreaterThan(0);
  await witness.produce({ topic: on.topic, messages: numbered(0, 5) });
  await expect.poll(() => tail.items.flatMap(({ rows }) => rows)).toHaveLength(5);
  await tail[Symbol.asyncDispose]();
  const { next: from, instance, rows } = tail.items.at(-1)!;

  await recreate(on.topic, numbered(100, 8));
  await expect(first(api.stream('messages.tail', { ...on, from, instance }))).rejects.toMatchObject({
    code: 'TOPIC_NOT_FOUND',
    message: IS_NEW,
  });
  const { position, publishedAt } = rows[0]!;
  await expect(api.call('messages.get', { ...on, position, publishedAt })).rejects.toMatchObject({ hint: IS_NEW });
  const afresh = await api.call('messages.page', { ...on, from: 'earliest', direction: 'newer', limit: 20 });
  expect(valuesOf(afresh.rows)).toEqual(numbered(100, 8).map(({ value }) => value));
});

test("a group's restore point and backlog history stay with the old topic", async () => {
  const on = { connection, topic: await witness.createTopic(), subscription: freshName('g') };
  await witness.produce({ topic: on.topic, messages: numbered(0, 10) });
  await witness.commit(on.subscription, on.topic, { 0: 7 });
  await applied(api, api.call('consumers.reset', { ...on, to: 'earliest' }));
  expect((await api.call('consumers.restore', on)).warnings.join()).not.toContain('earlier topic');
  expect(await first(api.stream('consumers.watch', on))).toMatchObject({ current: { isNewTopic: false } });

  await recreate(on.topic, numbered(100, 20));
  // The broker forgets a deleted topic's offsets in its own time.
  await expect.poll(() => witness.committed(on.subscription, on.topic)).toEqual({});
  await witness.commit(on.subscription, on.topic, { 0: 2 });
  await expect(api.call('consumers.restore', on)).rejects.toMatchObject({ code: 'NOT_FOUND', message: IS_NEW });
  expect(await first(api.stream('consumers.watch', on))).toMatchObject({
    current: { isNewTopic: true, history: { [on.subscription]: [{ backlog: 18 }] } },
  });
});

test('the replay journal knows a new queue and a new target from the old ones', async () => {
  const [queue, target] = await Promise.all([witness.createTopic(), witness.createTopic()]);
  // With their own times, as when a topic is filled again from a copy, the letters match in position and time.
  const stampedAt = Date.now();
  const letters = numbered(0, 4).map((message) => ({ ...message, timestamp: stampedAt }));
  const openQueue = async (): Promise<string> =>
    (await Array.fromAsync(api.stream('letters.open', { connection, from: { queue } }))).at(-1)!.setId!;
  const planReplay = async (setId: string) => api.call('letters.replay', { setId, topic: target });
  await witness.produce({ topic: queue, messages: letters });
  const oldSet = await openQueue();
  expect((await applied(api, planReplay(oldSet))).counts).toEqual({ sent: 4 });

  await recreate(target);
  const toNewTarget = await planReplay(oldSet);
  expect(toNewTarget.detail.counts.toSend).toBe(0);
  expect(toNewTarget.warnings[0]).toMatch(new RegExp(`^${target} is new.*4 letters.*send them again`));

  await recreate(queue, letters);
  await expect(applied(api, toNewTarget)).rejects.toMatchObject({ code: 'PLAN_STALE', message: IS_NEW });
  const fromNewQueue = await planReplay(await openQueue());
  expect(fromNewQueue.warnings[0]).toContain(`${queue} is new`);
  expect((await applied(api, fromNewQueue)).counts).toEqual({ sent: 4 });
  const repeated = await planReplay(await openQueue());
  expect([repeated.detail.counts.toSend, repeated.warnings.join()]).toEqual([
    0,
    expect.not.stringContaining(' is new'),
  ]);
  expect(await witness.read(target)).toHaveLength(4);
});

test('a deletion spares a new topic of the same name, also when that is made after the last check', async () => {
  const [topic, signal] = [await witness.createTopic(), AbortSignal.timeout(60_000)];
  const plan = await api.call('topic.delete', { connection, topic, force: true });
  const old = await directAdapter().openTopic(topic, signal);
  const layout = await old.layout(signal);
  await recreate(topic, numbered(0, 2));
  await expect(applied(api, plan)).rejects.toMatchObject({ code: 'PLAN_STALE', message: IS_NEW });
  await expect(offered(old, 'deletion')!.remove(signal, TEST_PERMIT, layout)).rejects.toMatchObject({
    code: 'PLAN_STALE',
  });
  expect(await witness.read(topic)).toHaveLength(2);
});
