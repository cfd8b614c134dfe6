import { expect, test } from 'vitest';
import { openSet, orders, pauseAndQuit, planQueue, resumed, testExactReplay } from '../letters/exact-replay.ts';
import { applied } from '../support/changes.ts';
import { newProcess, testHome } from '../support/identity.ts';
import { Installation } from '../witnesses/sqlstreams.ts';
import type { WitnessedStream } from '../witnesses/sqlstreams.ts';
import { ownServer } from './support.ts';

const { server, sql } = await ownServer();
const installation = await Installation.create(sql, 'released');
const profile = { url: server.url, allowUnsupportedWrites: true };
const streams = new Map<string, WitnessedStream>();

testExactReplay({
  profile,
  async createTopic() {
    const stream = await installation.stream();
    streams.set(stream.name, stream);
    return stream.name;
  },
  write: (topic, messages) => streams.get(topic)!.produce(messages.map(({ key, value }) => ({ key, payload: value }))),
  async read(topic) {
    const rows = await sql.run<{ payload: string }>(`SELECT payload FROM ${streams.get(topic)!.log} ORDER BY id`);
    return rows.map(({ payload }) => payload);
  },
});

async function streamWithLetters(count: number) {
  const stream = await installation.stream();
  for (const id of await stream.produce(orders(0, count).map(({ value }) => ({ payload: value }))))
    await stream.fail('billing', id, ['no']);
  const dead = `SELECT message_id FROM ${stream.table(stream.names.failures)} WHERE status = 'dead' ORDER BY 1`;
  const stillDead = async () => (await sql.run<{ message_id: string }>(dead)).map((row) => row.message_id);
  return { stream, queue: stream.queue('billing'), stillDead };
}

test('a redrive that is quit goes on with the same letters, and not with one that has died again', async () => {
  const { stream, queue, stillDead } = await streamWithLetters(40);
  const home = testHome();
  const jobId = await pauseAndQuit(home, profile, (api) => planQueue(api, queue, { rate: 20, limit: 38 }));
  await stream.fail('billing', '1', ['again']);
  const job = await resumed(await newProcess(home, profile), jobId);
  expect([job.state, job.counts]).toEqual(['done', { sent: 38 }]);
  expect(await stillDead()).toEqual(['1', '39', '40']);
});

test('a redrive takes rehearsed letters, and leaves one that was discarded after it was planned', async () => {
  const { queue, stillDead } = await streamWithLetters(3);
  const api = await newProcess(testHome(), profile);
  await applied(api, planQueue(api, queue, { topic: (await installation.stream()).name }));
  const redrive = await planQueue(api, queue, { again: true });
  const setId = await openSet(api, { queue });
  await applied(api, api.call('letters.discard', { setId, choice: { positions: ['0/2'] } }));
  expect((await applied(api, redrive)).counts).toEqual({ sent: 2, skipped: 1 });
  expect(await stillDead()).toEqual(['2']);
});

test('a copy that the server refuses holds back its own key, and no other', async () => {
  const [stream, target] = [await installation.stream(), await installation.stream()];
  const messages = ['a', 'b', 'a', 'b'].map((key, index) => ({ key, payload: String(index) }));
  for (const id of await stream.produce(messages)) await stream.fail('billing', id, ['no']);
  const api = await newProcess(testHome(), profile);
  const queue = stream.queue('billing');
  // It is JSON, and too large for PostgreSQL's numbers.
  await api.call('letters.keepEdit', { setId: await openSet(api, { queue }), position: '0/1', text: '1e999999' });
  const job = await applied(api, planQueue(api, queue, { topic: target.name }));
  expect(job.counts).toEqual({ sent: 2, failed: 2 });
  expect(await server.psql(`SELECT payload FROM ${target.log} ORDER BY id`)).toBe('1\n3\n');
});
