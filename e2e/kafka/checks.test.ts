import { describe, expect, test } from 'vitest';
import { KAFKA_VOCABULARY } from '../../electron/brokers/kafka/vocabulary.ts';
import { describeUnchecked } from '../../shared/model/finding-report.ts';
import { commonChecks } from '../checks/common-checks.ts';
import { eventually, expecting, outcomesOf, probed } from '../checks/support.ts';
import { builtCli } from '../support/cli.ts';
import { expectLoss } from '../support/consumers.ts';
import { numbered, scratchFolder } from '../support/engine.ts';
import { diagnosis } from '../support/findings.ts';
import { freshName } from '../witnesses/kafka.ts';
import { kafkaEngine, kafkaWitness } from './support.ts';

const HOUR_MS = 3_600_000;
const home = scratchFolder();
const [api, witness] = await Promise.all([kafkaEngine(), kafkaWitness()]);
const { passes, fails } = expecting(api);

describe.concurrent('on Kafka', () => {
  commonChecks({
    api,
    createTopic: () => witness.createTopic(),
    keyOf: (_, key) => key,
    write: (topic, messages) => witness.produce({ topic, messages }),
    consume: (topic, group, count) => witness.commit(group, topic, { 0: count }),
    async deadLetter(topic) {
      const queue = await witness.createTopic();
      await witness.fail({ writer: 'connect', topic, group: freshName('sink'), queue });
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

  test('a message that is stamped in the future has no age', async () => {
    const [topic, group] = [await witness.createTopic(), freshName()];
    const messages = [0.9, -5].map((hours) => ({ key: 'k', value: 'a', timestamp: Date.now() + hours * HOUR_MS }));
    await witness.produce({ topic, messages });
    await witness.commit(group, topic, { 0: 0 });
    const unknown = /age is unknown: it is stamped 5\dm.* in the future/;
    await fails({ check: 'backlog-age', topic, max: '1s' }, unknown);
    await fails({ check: 'message-age', topic, max: '1s' }, unknown);
    await fails({ check: 'message-age', topic, key: 'k', max: '1s' }, unknown);
  });

  test('a fresh message counts, however many late ones follow it', async () => {
    const topic = await witness.createTopic();
    const late = Array.from({ length: 300 }, () => ({ value: 'late', timestamp: Date.now() - HOUR_MS }));
    await witness.produce({ topic, messages: [{ value: 'fresh' }, ...late] });
    await passes({ check: 'message-age', topic, max: '5m' }, /^The newest message, 0\/0, /);
  });

  test('a group that lost its backlog is not caught up, and one past the end is the only one not checked', async () => {
    const [topic, group, ahead] = [await witness.createTopic(), freshName(), freshName()];
    await witness.produce({ topic, messages: numbered(0, 100) });
    await witness.commit(group, topic, { 0: 10 });
    await witness.deleteRecords(topic, 0, 100);
    await expectLoss(api, topic, group, { backlog: 0, lost: 90, unit: 'offsets' });
    await passes({ check: 'backlog-age', topic, max: '1s' }, /^Nothing waits.* has expired/);
    const weir = await builtCli(home);
    const flags = ['-c', process.env.WEIR_TEST_KAFKA!];
    expect((await weir([...flags, 'consumers', topic]).ended).stdout).toMatch(
      /committed offset expired, 90 offsets lost\n/,
    );

    await witness.commit(ahead, topic, { 0: 500 });
    const { findings, unchecked } = await diagnosis(api, { topic, forMs: 0 });
    expect(findings).toMatchObject([{ code: 'position-expired', subject: group }]);
    expect(describeUnchecked(unchecked, KAFKA_VOCABULARY)).toEqual([
      expect.stringContaining(` left out ${ahead} on ${topic}: `),
    ]);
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
