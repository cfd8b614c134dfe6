import { describe, expect, test } from 'vitest';
import { applied } from '../support/changes.ts';
import { connection, numbered } from '../support/engine.ts';
import { diagnosis, watcherOf } from '../support/findings.ts';
import { freshName } from '../witnesses/kafka.ts';
import { kafkaEngine, kafkaWitness } from './support.ts';

const HOUR_MS = 3_600_000;

const [api, witness] = await Promise.all([kafkaEngine(), kafkaWitness()]);

async function filled(count: number, options: Parameters<typeof witness.createTopic>[0] = {}) {
  const topic = await witness.createTopic(options);
  await witness.produce({ topic, messages: numbered(0, count) });
  return { topic, group: freshName('g'), watcher: watcherOf(api, topic) };
}

describe.concurrent('on Kafka', () => {
  test('a busy topic whose group commits in steps has no finding, and looking creates nothing', async () => {
    const prefix = freshName();
    const [topic, group] = [await witness.createTopic({ name: `${prefix}-topic` }), `${prefix}-group`];
    await witness.join({ topic, group, type: 'consumer', count: 0 });
    let isWatching = true;
    const watching = diagnosis(api, { topic, forMs: 3000, patienceMs: undefined, read: true }).finally(
      () => (isWatching = false),
    );
    let sent = 0;
    while (isWatching) {
      await witness.produce({ topic, messages: numbered(sent, 20) });
      await witness.advance(group, 20);
      sent += 20;
    }
    expect(await watching).toMatchObject({ findings: [], unchecked: [] });
    await witness.leave(group);
    expect(await witness.inventory(prefix)).toEqual({
      [topic]: 'topic',
      [`group ${group}`]: [expect.stringContaining(`offset=${sent},`)],
    });
  });

  test('a member that stops committing is stalled on its next record, and once it leaves nobody consumes', async () => {
    const { topic, group } = await filled(10);
    const watcher = watcherOf(api, topic, { read: true });
    await witness.join({ topic, group, type: 'classic', count: 3 });
    const stalled = await watcher.sees('consumer-stalled');
    expect(stalled).toMatchObject({ subject: group, position: '0/3' });
    await witness.leave(group);
    await watcher.seesClear('consumer-stalled');
    await watcher.fix(stalled);
    expect((await watcher.sees('no-consumers')).message).toContain('is 6 messages behind');
    await witness.commit(group, topic, { 0: 10 });
    await watcher.seesClear('no-consumers');
  });

  test('a backlog grows for as long as only the producer works', async () => {
    const { topic, group, watcher } = await filled(1);
    await witness.commit(group, topic, { 0: 0 });
    await watcher.sees('backlog-growing', { provoke: () => witness.produce({ topic, messages: numbered(0, 10) }) });
    await watcher.seesClear('backlog-growing');
  });

  test('a group rebalances for as long as a member does not come back to it', async () => {
    const { topic, group, watcher } = await filled(0, { partitions: 2 });
    await witness.join({ topic, group, type: 'classic', count: 0 });
    const joining = witness.join({ topic, group, member: `${group}-2`, type: 'classic', count: 0 });
    const { evidence } = await watcher.sees('group-rebalancing', { where: ({ severity }) => severity === 'warning' });
    expect(evidence[0]).toEqual(['State', 'PreparingRebalance']);
    await witness.leave(group);
    await joining;
    await watcher.seesClear('group-rebalancing');
    await witness.leave(`${group}-2`);
  });

  test('a position before the start of the log has expired, until its fix resets it', async () => {
    const { topic, group, watcher } = await filled(10);
    await witness.commit(group, topic, { 0: 2 });
    await witness.deleteRecords(topic, 0, 7);
    const finding = await watcher.sees('position-expired');
    expect(finding.message).toContain('dropped 5 offsets');
    await watcher.fix(finding);
    expect(await witness.committed(group, topic)).toEqual({ 0: 7 });
    await watcher.seesClear('position-expired');
  });

  test.for([
    ['retention.ms', String(10 * HOUR_MS), 8 * HOUR_MS],
    ['retention.bytes', '12000', 0],
  ] as const)('a backlog near %s will be dropped, until the group gets past it', async ([setting, limit, ageMs]) => {
    const { topic, group, watcher } = await filled(0, { configs: { [setting]: limit } });
    const old = Array.from({ length: 10 }, () => ({ value: 'x'.repeat(1000), timestamp: Date.now() - ageMs }));
    await witness.produce({ topic, messages: [...old, { value: 'young' }] });
    await witness.commit(group, topic, { 0: 0 });
    expect((await watcher.sees('retention-will-drop')).fix).toContain(setting);
    await witness.commit(group, topic, { 0: 10 });
    await watcher.seesClear('retention-will-drop');
  });

  test('an open transaction is found, and aborted by its fix', async () => {
    const { topic, group: id, watcher } = await filled(1);
    await witness.produce({ topic, messages: numbered(1, 2), transaction: { id, end: 'open' } });
    const finding = await watcher.sees('held-by-transaction');
    expect(finding.subject).toBe(id);
    await watcher.fix(finding);
    await watcher.seesClear('held-by-transaction');
  });

  test('the letters of a queue with a limited life are found until they are discarded', async () => {
    const configs = { 'retention.ms': String(HOUR_MS) };
    const { topic: queue, watcher } = await filled(3, { name: `${freshName()}-dlt`, configs });
    expect((await watcher.sees('dead-letters')).message).toMatch(/^About 3 dead letters/);
    await watcher.sees('dlq-unprotected', { where: ({ severity }) => severity === 'warning' });
    const { setId } = (await Array.fromAsync(api.stream('letters.open', { connection, from: { queue } }))).at(-1)!;
    await applied(api, api.call('letters.discard', { setId: setId! }));
    await watcher.seesClear('dead-letters');
    await watcher.seesClear('dlq-unprotected');
    await witness.deleteRecords(queue, 0, 3);
    await witness.produce({ topic: queue, messages: numbered(3, 1) });
    expect((await watcher.sees('dead-letters')).message).toMatch(/^About 1 dead letter has/);
  });

  test('a hot key is found among the partitions, until other keys outweigh it', async () => {
    const { topic } = await filled(50, { partitions: 3 });
    const watcher = watcherOf(api, topic, { read: true });
    await witness.produce({ topic, messages: Array.from({ length: 100 }, () => ({ key: 'big', value: 'v' })) });
    expect((await watcher.sees('hot-key')).keys).toEqual([{ text: 'big' }]);
    await witness.produce({ topic, messages: numbered(0, 400) });
    await watcherOf(api, topic, { read: true }).seesClear('hot-key');
  });
});
