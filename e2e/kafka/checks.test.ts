import { describe, expect, test } from 'vitest';
import { commonChecks } from '../checks/common-checks.ts';
import { eventually, expecting, outcomesOf, probed } from '../checks/support.ts';
import { freshName } from '../witnesses/kafka.ts';
import { kafkaEngine, kafkaWitness } from './support.ts';

const [api, witness] = await Promise.all([kafkaEngine(), kafkaWitness()]);
const { passes, fails } = expecting(api);

describe.concurrent('on Kafka', () => {
  commonChecks({
    api,
    createTopic: () => witness.createTopic(),
    keyOf: (_, key) => key,
    write: (topic, messages) => witness.produce({ topic, messages }),
    consume: (topic, group, count) => witness.commit(group, topic, { 0: count }),
    async deadLetter(topic, count) {
      const queue = await witness.createTopic();
      const messages = Array.from({ length: count }, (_, offset) => {
        const origin = Object.entries({ topic, partition: '0', offset: String(offset) });
        return {
          value: 'x',
          headers: origin.map(([name, text]): [string, string] => [`__connect.errors.${name}`, text]),
        };
      });
      await witness.produce({ topic: queue, messages });
      return queue;
    },
  });

  test('an open transaction is judged by its age', async () => {
    const [topic, id] = [await witness.createTopic(), freshName()];
    await witness.produce({ topic, messages: [{ value: 'a' }], transaction: { id, end: 'open' } });
    await fails({ check: 'transaction-age', topic, max: '1ms' }, /over the limit of 1ms/);
    await passes({ check: 'transaction-age', topic, max: '1h' }, /has been open for/);
    await witness.endTransaction(id, 'commit');
    await passes({ check: 'transaction-age', topic, max: '1ms' }, /^No transaction is open/);
  });

  test('a group that retention has passed is a finding', async () => {
    const [topic, group] = [await witness.createTopic(), freshName()];
    await witness.produce({ topic, messages: [{ value: 'a' }, { value: 'b' }, { value: 'c' }] });
    await passes({ check: 'findings', topic, for: '0s', max: 'none' }, /^No findings/);
    await witness.commit(group, topic, { 0: 1 });
    await witness.deleteRecords(topic, 0, 2);
    await fails({ check: 'findings', topic, for: '0s', max: 'info' }, /position-expired/);
  });

  test('a probe times round trips and leaves nothing, whether it passes or fails', async () => {
    const prefix = freshName('probe');
    const result = await probed(api, { prefix });
    expect(result).toMatchObject({ passed: true, leftBehind: [], latency: { medianMs: expect.any(Number) } });
    expect(Object.keys(outcomesOf(result))).toEqual(['create', 'publish', 'read back', 'remove']);
    const slow = await probed(api, { prefix, maxLatency: '0ms' });
    expect(outcomesOf(slow)).toMatchObject({ 'read back': 'failed', remove: 'passed' });
    await eventually(async () => expect(JSON.stringify(await witness.inventory(prefix))).not.toContain(prefix));
  });
});
