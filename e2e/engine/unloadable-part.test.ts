import { afterAll, afterEach, expect, test, vi } from 'vitest';
import { expecting } from '../checks/support.ts';
import { rest, startPrivatePulsar } from '../servers/pulsar.ts';
import { builtCli, sharedPulsarFlags } from '../support/cli.ts';
import { scratchFolder, testEngine } from '../support/engine.ts';
import { breakLoading, createTopic, routeOf, startNewLedgers } from '../support/pulsar-topics.ts';
import { retainingNamespace } from '../window/topics.ts';
import { startWitness } from '../witnesses/pulsar.ts';

// A transaction on a partition that cannot be loaded breaks its coordinator's list for everybody, so the server is this file's own.
const server = await startPrivatePulsar();
vi.stubEnv('WEIR_TEST_PULSAR', `${server.serviceUrl} ${server.adminUrl}`);
afterAll(() => server.stop());
const [api, cli, witness] = await Promise.all([testEngine(), builtCli(scratchFolder()), startWitness()]);
afterAll(() => witness.close());
afterEach(() => witness.endTransactions('abort'));

const weir = (...args: string[]) => cli([...sharedPulsarFlags(), ...args]).ended;
const keyed = Array.from({ length: 30 }, (_, index) => ({ key: `k${index}`, value: 'v' }));

test('a partition that cannot be loaded costs only its own transactions, positions and stats', async () => {
  const namespace = await retainingNamespace();
  const [topic, other] = [await createTopic(namespace, 'partitioned'), await createTopic(namespace, 'plain')];
  await rest('PUT', `${routeOf(topic)}/subscription/billing`);
  await witness.produce({ topic, messages: keyed });
  for (const target of [`${topic}-partition-0`, `${topic}-partition-1`, topic, other])
    await witness.produce({ topic: target, messages: keyed, transaction: 'open' });
  const before = (await weir('transactions', topic, '--json')).lines();
  await using _ = await breakLoading(namespace, () => rest('PUT', `${routeOf(topic)}-partition-1/unload`));

  const holds = (lines: Record<string, unknown>[]) =>
    lines.map(({ part, id, startPosition, heldBack }) => JSON.stringify([part, id, startPosition, heldBack])).sort();
  const one = await weir('transactions', topic, '--json');
  expect([one.status, holds(one.lines())]).toEqual([4, holds(before.filter(({ part }) => part !== '1'))]);
  // The coordinator does not describe the transaction that has also written to the broken partition.
  expect(one.lines().map(({ openedAt }) => openedAt)).toEqual([expect.any(Number), null, null]);
  const all = await weir('transactions', '--json');
  expect([all.status, all.lines().length]).toEqual([4, 4]);
  for (const { notices } of [one, all])
    expect(notices().filter(({ warning }) => warning?.code === 'INCOMPLETE')).toMatchObject([
      { warning: { message: expect.stringContaining(`Partition 1 of ${topic}`) } },
    ]);
  expect((await weir('transactions', other)).status).toBe(0);
  await expecting(api).fails({ check: 'transaction-age', topic, max: '1h' }, /Partition 1 of/);

  const next = await weir('consumers', 'next', topic, 'billing', '--json');
  expect([next.status, next.lines().map(({ part }) => part)]).toEqual([4, ['0', '2']]);
  expect(next.stderr).toContain('What waits in partition 1 could not be read.');

  const { status, stderr } = await weir('stats', topic);
  expect([status, stderr.match(/bookies/g)?.length, stderr]).toEqual([4, 1, expect.not.stringContaining('Exception')]);
});

test('a segment that cannot be loaded costs only its own transactions and position', async () => {
  const namespace = await retainingNamespace();
  const topic = await createTopic(namespace, 'scalable', { parts: 2 });
  await rest('PUT', `${routeOf(topic)}/subscriptions/billing?type=STREAM`);
  await witness.produce({ topic, messages: keyed });
  await witness.produce({ topic, messages: keyed, transaction: 'open' });
  await using _ = await breakLoading(namespace, async () => {
    await startNewLedgers(namespace);
    await rest('GET', `${routeOf(topic)}/segments/0/stats`);
  });

  const open = await weir('transactions', topic, '--json');
  expect([open.status, open.lines().map(({ part }) => part)]).toEqual([4, ['0']]);
  expect(open.stderr).toContain(`Segment 1 of ${topic}`);
  const next = await weir('consumers', 'next', topic, 'billing', '--json');
  expect([next.status, next.lines().map(({ part }) => part)]).toEqual([4, ['0']]);
  expect(next.stderr).toContain('What waits in segment 1 could not be read.');
});
