import { afterAll, describe, expect, test } from 'vitest';
import { commonChecks } from '../checks/common-checks.ts';
import { probed, resultOf } from '../checks/support.ts';
import { startPostgres } from '../servers/postgres.ts';
import { attachedEngine, connection } from '../support/engine.ts';
import { Installation, openSql } from '../witnesses/sqlstreams.ts';
import type { WitnessedStream } from '../witnesses/sqlstreams.ts';

const server = await startPostgres();
const sql = await openSql(server.url);
const [home, api] = await Promise.all([Installation.create(sql, 'released'), attachedEngine({ url: server.url })]);
afterAll(async () => {
  await sql[Symbol.asyncDispose]();
  await server[Symbol.asyncDispose]();
});

const streams = new Map<string, WitnessedStream>();

describe('on sqlstreams', () => {
  commonChecks({
    api,
    async createTopic() {
      const stream = await home.stream();
      streams.set(stream.name, stream);
      return stream.name;
    },
    keyOf: (_, key) => key,
    write: (name, messages) => streams.get(name)!.produce(messages.map(({ key, value }) => ({ key, payload: value }))),
    consume: (name, group, count) => streams.get(name)!.consume(group, count),
    async deadLetter(name, count) {
      const stream = streams.get(name)!;
      await stream.consume('failing', count);
      for (let id = 1; id <= count; id++) await stream.fail('failing', String(id), ['No.']);
      return stream.queue('failing');
    },
  });

  test('without a topic, a transaction that holds every stream back is named once, by the one it wrote to', async () => {
    const [, written] = [await home.stream(), await home.stream()];
    await using writer = await openSql(server.url);
    await writer.run('BEGIN');
    await writer.run(`INSERT INTO ${written.table('message_log')} (schema_version, payload) VALUES (1, '1')`);
    const result = await resultOf(api, { check: 'transaction-age', max: '1h' });
    await writer.run('ROLLBACK');
    expect(result.detail.match(/on \S+ has been open/g)).toEqual([`on ${written.name} has been open`]);
  });

  test('a probe says that it cannot make its scratch topic', async () => {
    await expect(probed(api)).rejects.toMatchObject({
      code: 'UNSUPPORTED',
      message: expect.stringContaining('Weir creates none'),
    });
  });

  test('an operation that the cluster lacks a capability for is refused with the reason that describes the cluster', async () => {
    const { absent } = await api.call('cluster.describe', { connection });
    expect(absent).toMatchObject({ separateQueues: null, requests: 'sqlstreams has no request-reply.' });
    const attempts = [
      ['creation', () => api.call('topic.kinds', { connection })],
      ['creation', () => api.call('topic.create', { connection, topic: 'orders' })],
      ['letterCapture', () => api.call('queues.capture', { connection })],
      ['requests', () => api.call('request.send', { connection, subject: 'ping' })],
    ] as const;
    for (const [capability, attempt] of attempts) {
      await expect(attempt()).rejects.toMatchObject({ code: 'UNSUPPORTED', message: absent[capability] });
    }
  });
});
