import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, expect, test, vi } from 'vitest';
import { createEngine } from '../../electron/engine/api/engine.ts';
import type { EngineClient } from '../../electron/engine/api/engine.ts';
import { Gate } from '../../electron/engine/writes/gate.ts';
import { PERMISSIONS } from '../../shared/model/access.ts';
import type { Grant, Permission } from '../../shared/model/access.ts';
import { applied } from '../support/changes.ts';
import { connection, read, scratchFolder } from '../support/engine.ts';
import { natsStage, sequenced } from './support.ts';

const { server, witness } = await natsStage();
const folder = scratchFolder();
const engine = createEngine({ home: folder });
afterAll(() => engine.close());
const local = engine.client();
for (const name of [connection, 'hidden']) {
  await local.call('connections.save', { profile: { name, url: server.url, readOnly: false } });
}

const NOT_ALLOWED = { code: 'NOT_ALLOWED' };
const NOT_FOUND = { code: 'NOT_FOUND' };

function grant(permissions: readonly Permission[], ...topics: string[]): Grant {
  return { permissions, connections: [connection], topics };
}

function sessionOf(name: string, ...grants: Grant[]): EngineClient {
  return engine.clientFor({ principal: { name }, policy: { grants, host: 'handles' } });
}

async function streamOf(count: number): Promise<string> {
  const topic = await witness.createStream();
  await witness.publish(sequenced(topic, count));
  return topic;
}

function planMessage(api: EngineClient, topic: string) {
  const message = { subject: `${topic}.new`, value: { text: 'new' } };
  return api.call('messages.produce', { connection, topic, source: { message } });
}

async function openLetters(api: EngineClient, from: { queue: string } | { search: { topics: string[] } }) {
  return (await Array.fromAsync(api.stream('letters.open', { connection, from }))).at(-1)!.setId!;
}

test('a session that is limited to one topic lists and reads that one, and hears of no other', async () => {
  const [own, other] = [await streamOf(2), await streamOf(2)];
  const ada = sessionOf('ada', grant(['inspect', 'read'], own));
  await local.call('settings.set', { lastConnection: 'hidden' });
  expect(await ada.call('settings.get', {})).toMatchObject({ lastConnection: null });
  expect(await ada.call('connections.list', {})).toMatchObject([{ name: connection }]);
  expect((await ada.call('topics.list', { connection })).topics).toMatchObject([{ name: own }]);
  for await (const event of ada.stream('topics.watch', { connection })) {
    if (!('topics' in event) || !event.topics) continue;
    expect(event.topics).toMatchObject([{ name: own }]);
    break;
  }
  expect(await read(ada, own)).toHaveLength(2);
  await expect(read(ada, own, { topics: [own, other] })).rejects.toMatchObject(NOT_ALLOWED);
  await expect(read(ada, own, { connection: 'hidden' })).rejects.toMatchObject(NOT_ALLOWED);
  await expect(Array.fromAsync(ada.stream('consumers.list', { connection }))).rejects.toMatchObject(NOT_ALLOWED);
});

test('a plan is applied only where its session may apply, and the audit log names the principal', async () => {
  const [own, other] = [await streamOf(0), await streamOf(0)];
  const ada = sessionOf('ada', grant(['plan'], '*'), grant(['apply', 'audit'], own));
  const proposal = await planMessage(ada, other);
  expect(proposal.refusal).toMatchObject(NOT_ALLOWED);
  await expect(applied(ada, proposal)).rejects.toMatchObject(NOT_ALLOWED);
  expect(await witness.read(other)).toEqual([]);

  const { id: job } = await applied(ada, planMessage(ada, own));
  expect(await witness.read(own)).toHaveLength(1);
  expect(await local.call('audit.list', { job })).toMatchObject([{ actor: 'ada' }, { actor: 'ada' }]);
  await applied(local, planMessage(local, other));
  expect(await ada.call('jobs.list', {})).toMatchObject([{ id: job }]);
  expect(await ada.call('jobs.list', { limit: 1 })).toMatchObject([{ id: job }]);
});

test('a job outlives its session, and is resumed only by one that may do all that its plan did', async () => {
  const [source, target] = [await streamOf(30), await streamOf(0)];
  const ada = sessionOf('ada', grant(PERMISSIONS, source, target));
  const setId = await openLetters(ada, { search: { topics: [source] } });
  const plan = await ada.call('letters.replay', { setId, topic: target, subject: `${target}.new`, rate: 10 });
  const { id: jobId } = await ada.call('jobs.start', { planId: plan.id });
  await ada.call('jobs.control', { jobId, request: 'pause' });
  await ada.close();
  expect(engine.runningJobs()).toMatchObject([{ id: jobId, state: 'paused' }]);

  const elsewhere = sessionOf('bob', grant(PERMISSIONS, source));
  await expect(elsewhere.call('jobs.control', { jobId, request: 'cancel' })).rejects.toMatchObject(NOT_ALLOWED);
  await expect(Array.fromAsync(elsewhere.stream('jobs.watch', { jobId }))).rejects.toMatchObject(NOT_ALLOWED);
  await local.call('jobs.control', { jobId, request: 'cancel' });
  await Array.fromAsync(local.stream('jobs.watch', { jobId }));
  const unreading = sessionOf('eve', grant(['inspect', 'plan', 'apply'], source, target));
  for (const api of [elsewhere, unreading]) {
    await expect(api.call('jobs.resume', { jobId })).rejects.toMatchObject(NOT_ALLOWED);
  }
  await expect(elsewhere.call('jobs.abandon', { jobId })).rejects.toMatchObject(NOT_ALLOWED);

  const cleo = sessionOf('cleo', grant(PERMISSIONS, source, target));
  await cleo.call('jobs.resume', { jobId });
  const updates = await Array.fromAsync(cleo.stream('jobs.watch', { jobId }));
  expect(updates.at(-1)!.job).toMatchObject({ state: 'done', actor: 'cleo', counts: { sent: 30 } });
  expect(await witness.read(target)).toHaveLength(30);
});

test('letters need the right to read their source, and a replay the right to change it', async () => {
  const queue = await witness.createStream({ subjects: ['$JS.EVENT.ADVISORY.CONSUMER.MSG_TERMINATED.>'] });
  const source = await streamOf(1);
  await witness.addConsumer(source, 'billing');
  await witness.take(source, 'billing', 1, (message) => message.term('card declined'));
  await expect.poll(() => witness.read(queue)).toHaveLength(1);
  const onQueue = grant(PERMISSIONS, queue);
  await expect(openLetters(sessionOf('ada', onQueue), { queue })).rejects.toMatchObject(NOT_ALLOWED);

  const replay = async (...onSource: Permission[]) => {
    const api = sessionOf('ada', onQueue, grant(onSource, source));
    return applied(api, api.call('letters.replay', { setId: await openLetters(api, { queue }) }));
  };
  await expect(replay('read')).rejects.toMatchObject({ message: expect.stringContaining(`"plan" on ${source}`) });
  await expect(replay('read', 'plan')).rejects.toMatchObject({
    message: expect.stringContaining(`"apply" on ${source}`),
  });
  expect(await witness.read(source)).toHaveLength(1);
  await replay('read', 'plan', 'apply');
  expect(await witness.read(source)).toHaveLength(2);
});

test('a plan, a search, a message set and a table are of no use to another session, and end with their own', async () => {
  const topic = await streamOf(2);
  const owner = engine.client();
  const plan = await planMessage(owner, topic);
  const { searchId } = await owner.call('search.open', { connection, search: { topics: [topic] } });
  const setId = await openLetters(owner, { search: { topics: [topic] } });
  const filling = owner.stream('heads.watch', { connection, topic })[Symbol.asyncIterator]();
  const { tableId } = (await filling.next()).value;
  const uses = (api: EngineClient) => [
    () => api.call('search.status', { searchId }),
    () => api.call('letters.overview', { setId }),
    () => api.call('heads.rows', { tableId, query: {}, start: 0, count: 1 }),
  ];

  for (const use of uses(local)) await expect(use()).rejects.toMatchObject(NOT_FOUND);
  await expect(applied(local, plan)).rejects.toMatchObject({ code: 'PLAN_STALE' });
  await local.call('plan.discard', { planId: plan.id });
  await local.call('search.close', { searchId });
  await local.call('letters.close', { setId });
  for (const use of uses(owner)) await use();
  expect(await applied(owner, plan)).toMatchObject({ state: 'done' });

  const left = await planMessage(owner, topic);
  using discard = vi.spyOn(Gate.prototype, 'discard');
  await owner.close();
  expect(discard.mock.calls).toEqual([[left.id]]);
  await Array.fromAsync({ [Symbol.asyncIterator]: () => filling });
  for (const use of uses(owner)) await expect(use()).rejects.toMatchObject({ code: 'CANCELLED' });
  expect(await witness.read(topic)).toHaveLength(3);
});

test('a file is used only through a handle of that session, for the use that it was granted for', async () => {
  const topic = await streamOf(1);
  const [path, kept] = [join(folder, 'export.jsonl'), join(folder, 'kept.jsonl')];
  writeFileSync(kept, 'kept');
  const { searchId } = await local.call('search.open', { connection, search: { topics: [topic] } });
  await Array.fromAsync(local.stream('search.run', { searchId }));
  const exportTo = (file: unknown) =>
    Array.fromAsync(local.stream('search.export', { searchId, file: file as never, format: 'jsonl' }));

  await expect(exportTo(path)).rejects.toMatchObject({ code: 'INVALID_INPUT' });
  await expect(exportTo({ handle: path })).rejects.toMatchObject(NOT_ALLOWED);
  await expect(exportTo(engine.client().grantFile(path, 'write'))).rejects.toMatchObject(NOT_ALLOWED);
  await expect(exportTo(local.grantFile(kept, 'read'))).rejects.toMatchObject(NOT_ALLOWED);
  expect(existsSync(path)).toBe(false);
  await exportTo({ ...local.grantFile(path, 'write'), label: kept });
  expect(readFileSync(path, 'utf8')).toContain('v1');
  expect(readFileSync(kept, 'utf8')).toBe('kept');
});
