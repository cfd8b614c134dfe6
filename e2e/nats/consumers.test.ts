import type { StreamConfig } from '@nats-io/jetstream';
import { expect, test } from 'vitest';
import { offered } from '../../electron/brokers/adapter.ts';
import { broker } from '../../electron/brokers/nats/adapter.ts';
import { createDialer } from '../../electron/net/dialer.ts';
import type { Plan } from '../../shared/model/change.ts';
import { profileSchema } from '../../shared/model/connection.ts';
import { applied } from '../support/changes.ts';
import { connection } from '../support/engine.ts';
import { natsStage, sequenced } from './support.ts';

const { server, witness, api } = await natsStage();
const subscription = 'billing';

async function behind(stream: Partial<StreamConfig> = {}, consumer: (topic: string) => object = () => ({})) {
  const topic = await witness.createStream(stream);
  await witness.addConsumer(topic, subscription, { ack_wait: 600e9, ...consumer(topic) });
  await witness.publish(sequenced(topic, 10));
  return { connection, topic, subscription };
}

async function listed(topic: string) {
  const updates = await Array.fromAsync(api.stream('consumers.list', { connection, topic }));
  return updates.flatMap(({ subscriptions }) => subscriptions);
}

const storedIn = async (topic: string) => (await witness.manager.streams.info(topic)).state.messages;

test('the backlog counts what is in flight and what was never delivered', async () => {
  const input = await behind();
  await witness.take(input.topic, subscription, 6, (message) => message.seq === 3 || message.ackAck());
  expect(await listed(input.topic)).toMatchObject([{ backlog: 5, unit: 'messages', unacknowledged: 1, type: 'pull' }]);
  expect(await api.call('consumers.position', input)).toMatchObject({
    oldest: { 0: { position: '0/3' } },
    approximate: expect.stringContaining('does not tell which'),
  });
});

test.each([true, false])('a filtered consumer is reset as previewed, with allow_direct %s', async (allow_direct) => {
  const input = await behind({ allow_direct }, (topic) => ({ filter_subject: `${topic}.even` }));
  for (const [to, after] of [
    ['0/9', 1],
    ['3', 4],
  ] as const) {
    const plan = await api.call('consumers.reset', { ...input, to });
    expect(plan.detail.parts).toMatchObject([{ after }]);
    expect((await applied(api, plan)).result).toMatchObject({ verified: true, backlog: after });
  }
  expect((await api.call('consumers.position', input)).oldest[0]?.position).toBe('0/4');
  await applied(api, api.call('consumers.skip', input));
  expect(await witness.consume(input.topic, subscription, 1)).toEqual(['v6']);
  await applied(api, api.call('consumers.restore', input));
  expect(await witness.consume(input.topic, subscription, 1)).toEqual(['v4']);
});

test.each([
  ['limits', [], 10],
  ['interest', [expect.stringContaining('DELETES up to 6 messages')], 4],
  ['workqueue', [expect.stringContaining('strands 6 messages')], 10],
] as const)('a reset forward on a %s stream says what becomes of the rest', async (retention, warnings, left) => {
  const input = await behind({ retention });
  const plan = await api.call('consumers.reset', { ...input, to: '0/7' });
  expect([plan.warnings, await storedIn(input.topic)]).toEqual([warnings, 10]);
  const typed = retention === 'limits' ? null : input.topic;
  expect([plan.confirm, (await api.call('consumers.skip', input)).confirm]).toEqual([typed, typed]);
  expect((await api.call('consumers.reset', { ...input, to: 'earliest' })).confirm).toBeNull();
  await applied(api, plan);
  await expect.poll(() => storedIn(input.topic)).toBe(left);
  expect(await witness.consume(input.topic, subscription, 1)).toEqual(['v7']);
});

test('a reset never lands past the end or before the start, and is refused where the server would', async () => {
  const input = await behind({}, () => ({ deliver_policy: 'by_start_sequence', opt_start_seq: 1 }));
  await applied(api, api.call('consumers.reset', { ...input, to: '2999-01-01' }));
  await witness.publish(sequenced(input.topic, 1, 11));
  expect(await witness.consume(input.topic, subscription, 1)).toEqual(['v11']);

  const fifth = (await witness.read(input.topic))[4]!;
  await witness.addConsumer(input.topic, 'late', { deliver_policy: 'by_start_time', opt_start_time: fifth.timestamp });
  await applied(api, api.call('consumers.reset', { ...input, subscription: 'late', to: 'earliest' }));
  expect(await witness.consume(input.topic, 'late', 1)).toEqual(['v5']);

  await witness.addConsumer(input.topic, 'fresh', { deliver_policy: 'new' });
  const refused = api.call('consumers.reset', { ...input, subscription: 'fresh', to: 'earliest' });
  await expect(refused).rejects.toMatchObject({ code: 'UNSUPPORTED', message: expect.stringContaining('"new"') });
});

test('health tells a consumer at its limit, a filling stream and messages lost to retention', async () => {
  const { topic } = await behind({ max_msgs: 10 }, () => ({ max_ack_pending: 2 }));
  await witness.take(topic, subscription, 2, () => undefined);
  const signal = AbortSignal.timeout(60_000);
  const network = { dialer: createDialer({}), token: undefined, login: undefined };
  const adapter = broker.open(profileSchema.parse({ name: 'health', url: server.url }), network);
  await using _ = { [Symbol.asyncDispose]: () => adapter.close() };
  const health = offered(await adapter.openTopic(topic, signal), 'health')!;
  expect(await health.blocked!(signal)).toMatchObject([{ subscription, unacknowledged: 2 }]);
  expect((await health.retention!(signal)).sizes).toMatchObject([
    { used: { value: 10 }, limit: 10, setting: 'max_msgs' },
  ]);
  await witness.publish(sequenced(topic, 5, 11));
  expect(await health.expired!(signal)).toMatchObject([{ subscription, lost: 3 }]);
});

test('a consumer is attended while a pull request waits, though its members are unknown', async () => {
  const topic = await witness.createStream();
  await witness.addConsumer(topic, subscription);
  expect(await listed(topic)).toMatchObject([{ attended: false, membersUnknown: expect.any(String) }]);
  const waiting = witness.consume(topic, subscription, 1);
  await expect.poll(() => listed(topic)).toMatchObject([{ attended: true }]);
  await witness.publish(sequenced(topic, 1));
  await waiting;
});

test('the transactions of the whole server say that JetStream has none', async () => {
  await witness.createStream();
  const watch = api.stream('transactions.watch', { connection })[Symbol.asyncIterator]();
  const { value: event } = await watch.next();
  await watch.return?.(undefined);
  expect(event).toMatchObject({ current: { open: [], off: expect.stringContaining('JetStream has no open') } });
});

test('a consumer is paused until a time to come, and resumed', async () => {
  const input = await behind();
  const info = () => witness.manager.consumers.info(input.topic, subscription);
  for (const until of ['2020-01-01', 'soon', '99999w']) {
    await expect(api.call('consumers.pause', { ...input, until })).rejects.toMatchObject({ code: 'INVALID_INPUT' });
  }
  const { result } = await applied(api, api.call('consumers.pause', { ...input, until: '2h' }));
  const { paused, config } = await info();
  expect([paused, Date.parse(config.pause_until!)]).toEqual([true, Date.parse(String(result.pausedUntil))]);
  expect(Math.round((Date.parse(config.pause_until!) - Date.now()) / 3_600_000)).toBe(2);
  await applied(api, api.call('consumers.resume', input));
  expect(await witness.consume(input.topic, subscription, 1)).toEqual(['v1']);
});

test('a plan is stale for a consumer that was made again, took other subjects, or was paused by somebody else', async () => {
  const input = await behind();
  const { topic } = input;
  const isStale = (plan: Plan) => expect(applied(api, plan)).rejects.toMatchObject({ code: 'PLAN_STALE' });
  const reset = () => api.call('consumers.reset', { ...input, to: 'latest' });
  const pause = () => api.call('consumers.pause', { ...input, until: '1h' });
  const plans = [await reset(), await pause(), await api.call('consumers.skip', input)];
  await witness.manager.consumers.delete(topic, subscription);
  await witness.addConsumer(topic, subscription);
  for (const plan of plans) await isStale(plan);

  const unfiltered = await reset();
  await witness.manager.consumers.update(topic, subscription, { filter_subject: `${topic}.even` });
  await isStale(unfiltered);

  const running = await pause();
  await witness.manager.consumers.pause(topic, subscription, new Date(Date.now() + 86_400_000));
  await isStale(running);
  expect(await witness.manager.consumers.info(topic, subscription)).toMatchObject({ num_pending: 5 });
});

test('a reset is stale once the stream would delete what it skips', async () => {
  const input = await behind();
  const plan = await api.call('consumers.reset', { ...input, to: 'latest' });
  await witness.manager.streams.update(input.topic, { retention: 'interest' } as never);
  await expect(applied(api, plan)).rejects.toMatchObject({ code: 'PLAN_STALE' });
  expect(await storedIn(input.topic)).toBe(10);
});

test('a reset of a consumer that reads on reports what it really skipped, and never takes it back', async () => {
  const input = await behind();
  const reset = (to: string) => api.call('consumers.reset', { ...input, to });
  const [overtaken, approached] = [await reset('0/3'), await reset('latest')];
  await witness.consume(input.topic, subscription, 4);
  expect(await applied(api, overtaken)).toMatchObject({ state: 'done', results: [{ outcome: 'skipped' }] });
  await witness.publish(sequenced(input.topic, 2, 11));
  expect(await applied(api, approached)).toMatchObject({
    note: 'Moved billing: 6 messages skipped. The preview had 10 messages skipped. Its backlog is now 2 messages.',
    result: { messages: { skipped: { kind: 'known', value: 6 } } },
  });
  expect(await witness.consume(input.topic, subscription, 2)).toEqual(['v11', 'v12']);
});

test('a reset does not report as skipped what was deleted after its preview', async () => {
  const input = await behind();
  const plan = await api.call('consumers.reset', { ...input, to: 'latest' });
  await witness.manager.streams.deleteMessage(input.topic, 5);
  expect(await applied(api, plan)).toMatchObject({ state: 'done', result: { messages: { skipped: { value: 9 } } } });
});
