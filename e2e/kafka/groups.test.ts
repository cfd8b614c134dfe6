import { expect, test } from 'vitest';
import { applied } from '../support/changes.ts';
import { listConsumers } from '../support/consumers.ts';
import { connection, numbered } from '../support/engine.ts';
import { freshName } from '../witnesses/kafka.ts';
import { kafkaEngine, kafkaWitness } from './support.ts';

const [witness, api] = await Promise.all([kafkaWitness(), kafkaEngine()]);

const groupsOn = async (topic: string) => (await listConsumers(api, topic)).subscriptions;

test.each([
  ['classic', 'classic'],
  ['consumer', 'consumer (KIP-848)'],
  ['share', 'share'],
  ['streams', 'streams'],
] as const)('a %s group shows its member and lag, and moves only once it is empty', async (type, label) => {
  const [topic, group] = [await witness.createTopic(), `${freshName('billing')}/eu a+b`];
  await witness.produce({ topic, messages: numbered(0, 30) });
  await witness.join({ topic, group, type, count: 20 });
  await expect
    .poll(() => groupsOn(topic))
    .toMatchObject([
      {
        name: group,
        type: label,
        backlog: 10,
        unit: 'messages',
        caughtUp: false,
        members: [{ client: 'witness', address: '127.0.0.1', parts: ['0'] }],
      },
    ]);
  const reset = () => api.call('consumers.reset', { connection, topic, subscription: group, to: '0/5' });
  await expect(reset()).rejects.toMatchObject({ code: 'BROKER_REFUSED', message: expect.stringContaining('1 member') });
  const { warnings } = await api.call('topic.delete', { connection, topic });
  expect(warnings).toContainEqual(expect.stringContaining('1 consumer,'));

  await witness.leave(group);
  await expect.poll(async () => (await groupsOn(topic))[0]?.members).toEqual([]);
  const plan = await reset();
  expect(plan.detail).toMatchObject({
    unit: 'messages',
    parts: [{ id: '0', before: 10, after: 25, skipped: 0, readAgain: 15 }],
  });
  expect(await applied(api, plan)).toMatchObject({ state: 'done', result: { verified: true } });
  expect(await witness.join({ topic, group, type, count: 1 })).toEqual(['v5']);
  await witness.leave(group);
});

test('a group that has read a transactional topic to its last record is caught up', async () => {
  const [topic, group, id] = [await witness.createTopic(), freshName(), freshName()];
  await witness.produce({ topic, messages: numbered(0, 3), transaction: { id, end: 'commit' } });
  await witness.produce({ topic, messages: numbered(3, 4), transaction: { id, end: 'abort' } });
  await witness.commit(group, topic, { 0: 3 });
  expect(await groupsOn(topic)).toMatchObject([{ backlog: 0, caughtUp: true, unit: 'messages' }]);
  await witness.produce({ topic, messages: numbered(7, 2), transaction: { id, end: 'commit' } });
  expect(await groupsOn(topic)).toMatchObject([{ backlog: 2, caughtUp: false }]);
  await witness.generate({ topic, count: 3000, keys: 1 });
  expect(await groupsOn(topic)).toMatchObject([{ backlog: 3009, unit: 'offsets' }]);
  const job = await applied(
    api,
    api.call('consumers.reset', { connection, topic, subscription: group, to: 'earliest' }),
  );
  expect(job).toMatchObject({ state: 'done', result: { verified: true } });
});

test('a group that has committed on one partition of three shows what the others hold, and what decides its fate', async () => {
  const [topic, group] = [await witness.createTopic({ partitions: 3 }), freshName()];
  await witness.produce({
    topic,
    messages: numbered(0, 30).map((message, index) => ({ ...message, partition: index % 3 })),
  });
  await witness.commit(group, topic, { 0: 4 });
  const backlogEstimate = {
    bound: 'at most',
    reason: expect.stringMatching(/auto\.offset\.reset is earliest.*latest/),
  };
  const unread = { backlog: 10, missing: true, backlogEstimate };
  expect(await groupsOn(topic)).toMatchObject([
    { backlog: 26, backlogEstimate, parts: [{ backlog: 6 }, unread, unread] },
  ]);
  const plan = await api.call('consumers.reset', { connection, topic, subscription: group, to: 'latest' });
  expect(plan.facts).toContainEqual(['Skipped', '26 messages']);
  expect(await witness.join({ topic, group, type: 'classic', count: 26 })).toHaveLength(26);
  await witness.leave(group);
  expect(await groupsOn(topic)).toMatchObject([{ backlog: 0, caughtUp: true }]);
});

test('an offset past the end of the log is no sign of having caught up, and a reset mends it', async () => {
  const [topic, group] = [await witness.createTopic(), freshName()];
  await witness.produce({ topic, messages: numbered(0, 3) });
  await witness.commit(group, topic, { 0: 5000 });
  const [input, reason] = [{ connection, topic, subscription: group }, expect.stringContaining('past the end')];
  expect(await groupsOn(topic)).toMatchObject([{ backlog: null, backlogUnknown: reason, caughtUp: false }]);
  expect(await api.call('consumers.position', input)).toMatchObject({ approximate: reason });
  const plan = await api.call('consumers.reset', { ...input, to: 'earliest' });
  expect(plan.detail.parts).toEqual([{ id: '0', before: null, after: 3, skipped: null, readAgain: null }]);
  expect(await applied(api, plan)).toMatchObject({ state: 'done', result: { verified: true, backlog: 3 } });
});

test('a reset makes no group and stores no offset outside the log, and can be undone', async () => {
  const [topic, group] = [await witness.createTopic({ partitions: 2 }), freshName()];
  const messages = [0, 1].flatMap((partition) =>
    Array.from({ length: 10 }, (_, day) => ({ partition, value: 'v', timestamp: Date.UTC(2025, 0, 1 + day) })),
  );
  await witness.produce({ topic, messages });
  await witness.deleteRecords(topic, 0, 2);
  await witness.commit(group, topic, { 0: 9 });
  const reset = (to: string, subscription = group) =>
    api.call('consumers.reset', { connection, topic, subscription, to });
  await expect(reset('earliest', `${group}-mistyped`)).rejects.toMatchObject({ code: 'NOT_FOUND' });
  await expect(reset('0/5000')).rejects.toMatchObject({ code: 'MESSAGE_NOT_FOUND' });
  expect(Object.keys(await witness.inventory(group))).toEqual([`group ${group}`]);

  for (const [to, offsets] of [
    ['earliest', { 0: 2, 1: 0 }],
    ['latest', { 0: 10, 1: 10 }],
    ['2025-01-05T05:30:00+05:30', { 0: 4, 1: 4 }],
  ] as const) {
    expect((await applied(api, reset(to))).state).toBe('done');
    expect(await witness.committed(group, topic)).toEqual(offsets);
  }
  await applied(api, api.call('consumers.skip', { connection, topic, subscription: group, position: '1/4' }));
  expect(await witness.committed(group, topic)).toEqual({ 0: 4, 1: 5 });
  await applied(api, api.call('consumers.restore', { connection, topic, subscription: group }));
  expect(await witness.committed(group, topic)).toEqual({ 0: 4, 1: 4 });
});

async function positionedOnOneOfThree(type: 'classic' | 'share') {
  const [topic, group] = [await witness.createTopic(), freshName()];
  await witness.produce({ topic, messages: numbered(0, 10) });
  await witness.join({ topic, group, type, count: 4 });
  await witness.leave(group);
  await expect.poll(async () => (await groupsOn(topic))[0]?.members).toEqual([]);
  // A share group's start offset is stored some time after its records are settled.
  await applied(api, api.call('consumers.reset', { connection, topic, subscription: group, to: '0/4' }));
  await witness.growTo(topic, 3);
  await witness.produce({ topic, messages: [{ partition: 1, value: 'unread' }] });
  return { connection, topic, subscription: group };
}

test.each(['classic', 'share'] as const)('a restore leaves a %s group no position where it had none', async (type) => {
  const input = await positionedOnOneOfThree(type);
  const cursor = async () => (await api.call('consumers.position', input)).cursor;
  expect(await applied(api, api.call('consumers.reset', { ...input, to: 'latest' }))).toMatchObject({ state: 'done' });
  expect(await cursor()).toEqual({ 0: '10', 1: '1', 2: '0' });
  const plan = await api.call('consumers.restore', input);
  expect(plan.facts).toContainEqual([expect.stringMatching(/^No .* in$/), 'partitions 1, 2, as then']);
  expect(await applied(api, plan)).toMatchObject({ state: 'done', result: { verified: true } });
  expect(await cursor()).toEqual({ 0: '4' });
  if (type === 'classic') expect(await witness.committed(input.subscription, input.topic)).toEqual({ 0: 4 });
  else expect(await witness.join({ ...input, group: input.subscription, type, count: 2 })).toContain('v4');
  if (type === 'share') await witness.leave(input.subscription);
});

test('a reset is stale once the group has moved or gained a member, and a deletion once a message has come', async () => {
  const [topic, group] = [await witness.createTopic(), freshName()];
  await witness.produce({ topic, messages: numbered(0, 10), settings: { 'enable.idempotence': 'false' } });
  await witness.commit(group, topic, { 0: 7 });
  const reset = () => api.call('consumers.reset', { connection, topic, subscription: group, to: 'latest' });
  const [moved, deletion] = [await reset(), await api.call('topic.delete', { connection, topic })];
  await witness.commit(group, topic, { 0: 2 });
  await expect(applied(api, moved)).rejects.toMatchObject({
    code: 'PLAN_STALE',
    message: expect.stringContaining('not moved'),
  });
  expect(await witness.committed(group, topic)).toEqual({ 0: 2 });

  const joined = await reset();
  await witness.join({ topic, group, type: 'classic', count: 1 });
  await expect(applied(api, joined)).rejects.toMatchObject({
    code: 'PLAN_STALE',
    message: expect.stringContaining('joined'),
  });
  await witness.leave(group);

  await witness.produce({ topic, messages: numbered(10, 1), settings: { 'enable.idempotence': 'false' } });
  await expect(applied(api, deletion)).rejects.toMatchObject({
    code: 'PLAN_STALE',
    message: expect.stringContaining('No message'),
  });
  expect(await witness.read(topic)).toHaveLength(11);
});

test.each([
  { to: 'latest', committed: 7, moved: { skipped: { kind: 'known', value: 3 } }, after: 10 },
  { to: 'earliest', committed: 10, moved: { readAgain: { kind: 'known', value: 6 } }, after: 4 },
])(
  'a reset to $to counts neither what came nor what went after its preview',
  async ({ to, committed, moved, after }) => {
    const [topic, group] = [await witness.createTopic(), freshName()];
    await witness.produce({ topic, messages: numbered(0, 10) });
    await witness.commit(group, topic, { 0: committed });
    const plan = await api.call('consumers.reset', { connection, topic, subscription: group, to });
    await witness.produce({ topic, messages: numbered(10, 25) });
    await witness.deleteRecords(topic, 0, 4);
    expect(await applied(api, plan)).toMatchObject({ state: 'done', result: { messages: moved } });
    expect(await witness.committed(group, topic)).toEqual({ 0: after });
  },
);
