import { expect, test } from 'vitest';
import { applied } from '../support/changes.ts';
import { attachedEngine, connection } from '../support/engine.ts';
import { Installation } from '../witnesses/sqlstreams.ts';
import { lettersOf, messageSetOf, ownServer } from './support.ts';

const { server, sql } = await ownServer();
const home = await Installation.create(sql, 'released');
const api = await attachedEngine({ url: server.url, readOnly: false, allowUnsupportedWrites: true });

test('a stream of envelopes is listed as a queue, and a replay stores their payloads with every digit', async () => {
  const [orders, queue] = [await home.stream({ name: 'orders' }), await home.stream({ name: 'parked' })];
  const original = { payload: '{"id": 12345678901234567890, "total": 1.50}', routingKey: 'eu.paid' };
  const [id] = await orders.produce([original]);
  const fields = `"source_stream": "orders", "original_message_id": ${id}, "original_routing_key": "eu.paid"`;
  await queue.produce([{ payload: `{${fields}, "last_error": "No stock", "payload": ${original.payload}}` }]);

  expect(await Array.fromAsync(api.stream('queues.list', { connection }))).toMatchObject([
    { queue: { name: queue.name, source: orders.name, sourceGuess: 'fields', convention: 'Home-made' } },
  ]);
  const { proposed } = await api.call('queues.preview', { connection, topic: queue.name });
  await api.call('queues.mark', { connection, topic: queue.name, mark: { isQueue: true, fields: proposed } });
  expect(await lettersOf(api, queue.name)).toMatchObject([{ original: 'found', reason: 'No stock' }]);
  const job = await applied(api, api.call('letters.replay', { setId: await messageSetOf(api, queue.name) }));
  expect(job.counts).toEqual({ sent: 1 });
  const stored = await sql.run(`SELECT payload::text, routing_key AS "routingKey" FROM ${orders.log} ORDER BY id`);
  expect(stored).toEqual([original, original]);
});

test('a payload that is not JSON is named by its position, and the audit log has nothing of it', async () => {
  const [orders, queue] = [await home.stream(), await home.stream()];
  await queue.produce([{ payload: '{"payload": "ann@example.org"}' }]);
  const mark = { isQueue: true, source: orders.name, fields: { payload: ['value.payload'] } };
  await api.call('queues.mark', { connection, topic: queue.name, mark });
  const job = await applied(api, api.call('letters.replay', { setId: await messageSetOf(api, queue.name) }));
  expect(job.counts).toEqual({ failed: 1 });
  const log = JSON.stringify(await api.call('audit.list', {}));
  expect(log).toContain('0/1 cannot be sent. Its value is not JSON');
  expect(log).not.toContain('ann@');
});
