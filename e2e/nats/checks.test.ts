import { describe, expect, test } from 'vitest';
import { commonChecks } from '../checks/common-checks.ts';
import { eventually, expecting, outcomesOf, probed } from '../checks/support.ts';
import { natsStage } from './support.ts';

const { api, witness } = await natsStage();
const { fails, cannotRun } = expecting(api);

test('dead letters are unknown while nothing captures them, and a check that needs a missing capability says so', async () => {
  const topic = await witness.createStream();
  await fails({ check: 'dead-letters', topic, max: 0 }, /^The number of dead letters is unknown/);
  await cannotRun({ check: 'transaction-age', topic, max: '1m' }, 'UNSUPPORTED');
});

test('a probe times round trips and leaves nothing, whether it passes or fails', async () => {
  const before = await witness.inventory();
  const result = await probed(api);
  expect(result).toMatchObject({ passed: true, leftBehind: [], latency: { medianMs: expect.any(Number) } });
  expect(outcomesOf(await probed(api, { maxLatency: '0ms' }))).toMatchObject({
    'read back': 'failed',
    remove: 'passed',
  });
  expect(await witness.inventory()).toEqual(before);
});

describe.concurrent('on NATS', () => {
  commonChecks({
    api,
    createTopic: () => witness.createStream(),
    keyOf: (stream, key) => `${stream}.${key}`,
    write: (stream, messages) =>
      witness.publish(messages.map(({ key, value }) => ({ subject: `${stream}.${key}`, value }))),
    async consume(stream, name, count) {
      await witness.addConsumer(stream, name);
      await witness.consume(stream, name, count);
    },
    async deadLetter(stream, count) {
      const queue = await witness.createStream({
        subjects: [`$JS.EVENT.ADVISORY.CONSUMER.MSG_TERMINATED.${stream}.>`],
      });
      await witness.addConsumer(stream, 'failing');
      await witness.take(stream, 'failing', count, (message) => message.term());
      await eventually(async () => expect(await witness.read(queue)).toHaveLength(count));
      return queue;
    },
  });
});
