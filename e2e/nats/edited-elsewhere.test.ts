// One process keeps a saved connection open, as the window does, while the command line edits it.

import { afterAll, expect, test } from 'vitest';
import { createEngine } from '../../electron/engine/api/engine.ts';
import type { ConnectionSummary } from '../../shared/model/connection.ts';
import { applied } from '../support/changes.ts';
import { builtCli } from '../support/cli.ts';
import { gather, read, scratchFolder, valuesOf } from '../support/engine.ts';
import { freshName } from '../witnesses/nats.ts';
import { natsStage, sequenced } from './support.ts';

const home = scratchFolder();
const [old, moved, start] = await Promise.all([natsStage(), natsStage(), builtCli(home)]);
const engine = createEngine({ home });
afterAll(() => engine.close());
const api = engine.client();

async function weir(...args: string[]): Promise<void> {
  expect(await start(args).ended).toMatchObject({ status: 0, stderr: '' });
}

/** A writable connection to the old server, and a stream that both servers have. */
async function saved(): Promise<{ connection: string; topic: string; profile: ConnectionSummary }> {
  const [connection, topic] = [freshName(), freshName()];
  await Promise.all([old, moved].map(({ witness }) => witness.createStream({ name: topic })));
  const profile = await api.call('connections.save', {
    profile: { name: connection, url: old.server.url, readOnly: false },
  });
  return { connection, topic, profile };
}

function planMessage(on: { connection: string; topic: string }) {
  const message = { subject: `${on.topic}.one`, value: { text: 'from Weir' } };
  return api.call('messages.produce', { ...on, source: { message } });
}

test('a new URL and read-only hold for the very next operation, and an older plan or form is refused', async () => {
  const { profile, ...on } = await saved();
  await moved.witness.publish(sequenced(on.topic, 1));
  const earlier = await planMessage(on);
  await weir('connection', 'edit', on.connection, '--url', moved.server.url, '--read-only');

  await expect(applied(api, earlier)).rejects.toMatchObject({ code: 'PLAN_STALE' });
  expect(valuesOf(await read(api, on.topic, { connection: on.connection }))).toEqual(['v1']);
  await expect(applied(api, planMessage(on))).rejects.toMatchObject({ code: 'READ_ONLY' });
  const form = { profile: { ...profile, label: 'typed' }, replaces: on.connection, basedOn: profile };
  await expect(api.call('connections.save', form)).rejects.toMatchObject({
    code: 'CONNECTION_CHANGED',
    message: expect.stringContaining('Its URL and read-only setting changed'),
  });
  expect(await api.call('connections.list', {})).toContainEqual({ ...profile, url: moved.server.url, readOnly: true });
  expect(await old.witness.read(on.topic)).toEqual([]);
  expect(await moved.witness.read(on.topic)).toHaveLength(1);
});

test('a running replay sends no further letter once its connection is read-only', async () => {
  const { connection, topic } = await saved();
  const queue = await old.witness.createStream();
  await old.witness.publish(sequenced(queue, 600));
  const { setId } = (await Array.fromAsync(api.stream('letters.open', { connection, from: { queue } }))).at(-1)!;
  const replay = { setId: setId!, topic, subject: `${topic}.replayed`, rate: 5 };
  const job = applied(api, api.call('letters.replay', replay));
  const stored = async (): Promise<number> => (await old.witness.manager.streams.info(topic)).state.messages;
  await expect.poll(stored).toBeGreaterThan(0);
  await weir('connection', 'edit', connection, '--read-only');
  const storedAtEdit = await stored();

  const { state, failure, counts } = await job;
  expect([state, failure?.code, counts.sent]).toEqual(['failed', 'READ_ONLY', await stored()]);
  // Each of the two keys can have one letter that passed its check just before the edit.
  expect(counts.sent).toBeLessThanOrEqual(storedAtEdit + 2);
});

test('a command that has begun does not write to an address that its connection has lost', async () => {
  const { profile, connection, topic } = await saved();
  const command = start(['-c', connection, '--json', 'produce', topic, '--yes']);
  const line = `${JSON.stringify({ subject: `${topic}.one`, value: { text: 'x'.repeat(1000) } })}\n`;
  // More than a pipe holds, so once it is written the command has read its connection and is reading its input.
  await new Promise((resolve) => command.child.stdin.write(line.repeat(1000), resolve));
  const edited = { ...profile, url: moved.server.url, readOnly: true };
  await api.call('connections.save', { profile: edited, replaces: connection, basedOn: profile });
  command.child.stdin.end();
  expect((await command.ended).status).toBe(3);
  expect([await old.witness.read(topic), await moved.witness.read(topic)]).toEqual([[], []]);
});

test('the list of connections follows additions, edits and removals by another process', async () => {
  await using listings = gather((signal) => api.stream('connections.watchList', {}, signal));
  const listed = () => listings.items.at(-1)?.connections.find(({ name }) => name === 'added');
  await weir('connection', 'add', 'added', old.server.url);
  await expect.poll(listed).toMatchObject({ url: old.server.url });
  await weir('connection', 'edit', 'added', '--url', moved.server.url);
  await expect.poll(listed).toMatchObject({ url: moved.server.url });
  expect(listings.items.at(-1)?.editsElsewhere.added).toBe(1);
  await api.call('topics.list', { connection: 'added' });
  await weir('connection', 'remove', 'added');
  await expect(api.call('topics.list', { connection: 'added' })).rejects.toMatchObject({
    code: 'CONNECTION_NOT_FOUND',
  });
  await expect.poll(listed).toBeUndefined();
});
