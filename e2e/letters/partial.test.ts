import { expect, test } from 'vitest';
import type { Adapter, PartLog } from '../../electron/brokers/adapter.ts';
import { withLogs } from '../../electron/engine/scan/with-logs.ts';
import { WeirError } from '../../shared/model/errors.ts';
import { resultOf, spoiledEngines } from '../checks/support.ts';
import { rest, sharedPulsar } from '../servers/pulsar.ts';
import { connection, numbered } from '../support/engine.ts';
import { diagnosis } from '../support/findings.ts';
import { createTopic, routeOf } from '../support/pulsar-topics.ts';
import { namespace, witness } from './support.ts';

const spoiled = spoiledEngines({ url: sharedPulsar().serviceUrl, adminUrl: sharedPulsar().adminUrl });
const source = await createTopic(namespace, 'partitioned', { parts: 2 });
const queue = `${source}-billing-DLQ`;
await rest('PUT', `${routeOf(queue)}/partitions`, 2);
for (const part of [0, 1]) {
  const topic = `${source}-partition-${part}`;
  await witness.produce({ topic, messages: numbered(0, 3) });
  const messages = (await witness.read({ topic, count: 3 })).map(({ id }) => {
    return { value: 'failed', properties: { REAL_TOPIC: topic, ORIGIN_MESSAGE_ID: id } };
  });
  await witness.produce({ topic: `${queue}-partition-${part}`, messages });
}

/** One broker cannot lose one partition of a topic and keep the other, so the adapter refuses it. */
function withoutPartition(name: string): (adapter: Adapter) => Adapter {
  const refuse = (): never => {
    throw new WeirError('BROKER_REFUSED', 'Its ledger cannot be opened.');
  };
  const rejecting = async (): Promise<never> => refuse();
  const broken: PartLog = {
    extent: rejecting,
    end: rejecting,
    before: rejecting,
    offsetAt: rejecting,
    measure: rejecting,
    read: refuse,
  };
  return (adapter) => ({
    ...adapter,
    async openTopic(opened, signal) {
      const topic = await adapter.openTopic(opened, signal);
      return opened === name ? withLogs(topic, (part) => (part.id === '1' ? broken : topic.log(part))) : topic;
    },
  });
}

test('a partition of a queue that fails costs only its own letters, and no count passes for whole', async () => {
  const api = await spoiled(withoutPartition(queue));
  const coverage = { holes: [{ topic: queue, part: '1', reason: 'unreachable' }] };
  expect(await api.call('queues.get', { connection, topic: queue })).toMatchObject({ count: 3, coverage });
  expect(await api.call('fields.sample', { connection, topic: queue })).toMatchObject({ coverage });
  const opened = await Array.fromAsync(api.stream('letters.open', { connection, from: { queue } }));
  expect(opened.at(-1)).toMatchObject({ read: 3, coverage });
  expect(await resultOf(api, { check: 'dead-letters', queue, max: 3 })).toMatchObject({ passed: false });
  for (const read of [undefined, true]) {
    const { findings, unchecked } = await diagnosis(api, { topic: queue, read });
    expect(findings.find(({ code }) => code === 'dead-letters')?.message).toMatch(/^At least 3 dead letters/);
    expect(unchecked).toContainEqual(
      expect.objectContaining({ codes: ['dead-letters'], reason: expect.stringContaining('partition 1') }),
    );
  }
});

test('an original in a partition that fails is unknown and not gone, and its letter is not replayed blind', async () => {
  const api = await spoiled(withoutPartition(source));
  const setId = (await Array.fromAsync(api.stream('letters.open', { connection, from: { queue } }))).at(-1)!.setId!;
  const updates = await Array.fromAsync(api.stream('letters.read', { setId }));
  const originals = updates.flatMap(({ letters }) => letters.map(({ original }) => original));
  expect(originals).toEqual(['found', 'found', 'found', 'unknown', 'unknown', 'unknown']);
  const holes = [{ topic: source, part: '1', reason: 'unreachable' }];
  expect(updates.at(-1)!.sourceHoles).toMatchObject(holes);
  expect((await api.call('letters.contrast', { setId })).coverage?.holes[0]).toMatchObject(holes[0]!);
  await expect(api.call('letters.replay', { setId })).rejects.toMatchObject({ code: 'BROKER_UNAVAILABLE' });
  const plan = await api.call('letters.replay', { setId, choice: { where: 'part == "0"' } });
  expect([plan.detail.counts.toSend, plan.warnings]).toEqual([
    3,
    expect.arrayContaining([expect.stringContaining('Not every newer message')]),
  ]);
});
