import { afterAll, expect, onTestFinished, test } from 'vitest';
import { brokerInventory, freshNamespace, rest, sharedPulsar } from '../servers/pulsar.ts';
import { applied } from '../support/changes.ts';
import { builtCli, sharedPulsarFlags } from '../support/cli.ts';
import { connection, numbered, scratchFolder, testEngine } from '../support/engine.ts';
import { createTopic, reshape, routeOf } from '../support/pulsar-topics.ts';
import { startWitness } from '../witnesses/pulsar.ts';

const cli = await builtCli(scratchFolder());
const api = await testEngine({ readOnly: false });
const witness = await startWitness();
const namespace = await freshNamespace();
afterAll(() => witness.close());

const weir = (...args: string[]) => cli([...sharedPulsarFlags(), ...args]).ended;
const exists = async (topic: string) => topic in (await brokerInventory(namespace));

test('a command prints its plan and changes nothing without --yes, and deleting also needs the name', async () => {
  const topic = `topic://${namespace}/a+b`;
  expect(await weir('topic', 'create', topic, '--parts', '2')).toMatchObject({
    status: 0,
    stdout: expect.stringMatching(/Segments +2/),
  });
  expect(await exists(topic)).toBe(false);
  const created = await weir('topic', 'create', topic, '--yes', '--json');
  expect(created.lines()).toMatchObject([{ type: 'plan' }, { type: 'result', state: 'done', topic }]);
  for (const more of [[], ['--confirm', 'other']]) {
    const { status, notices } = await weir('topic', 'delete', topic, '--yes', '--json', ...more);
    expect([status, notices()[0]?.error?.code]).toEqual([2, 'CONFIRMATION_REQUIRED']);
  }
  expect(await exists(topic)).toBe(true);
  expect(await weir('topic', 'delete', topic, '--yes', '--confirm', 'a+b')).toMatchObject({ status: 0 });
  expect(await exists(topic)).toBe(false);
  const log = (await weir('audit', 'a+b', '--json'))
    .lines()
    .map(({ action, event }) => `${String(action)} ${String(event)}`);
  expect(log).toEqual(['topic.create started', 'topic.create done', 'topic.delete started', 'topic.delete done']);
});

test('a saved read-only connection refuses, and so does every URL that reaches its cluster', async () => {
  const env = { WEIR_HOME: scratchFolder() };
  const { serviceUrl, adminUrl } = sharedPulsar();
  const byName = (url: string) => url.replace('127.0.0.1', 'localhost');
  const topic = `topic://${namespace}/guarded`;
  const create = (...target: string[]) => cli([...target, 'topic', 'create', topic, '--yes', '--json'], env).ended;
  await cli(['connection', 'add', 'prod', serviceUrl, '--admin', adminUrl, '--label', 'production'], env).ended;
  for (const target of [
    ['-c', 'prod'],
    ['-c', byName(serviceUrl), '--admin', byName(adminUrl)],
    ['-c', `${serviceUrl},${byName(serviceUrl).replace('pulsar://', '')}/`, '--admin', `${adminUrl}/`],
  ]) {
    const { status, notices } = await create(...target);
    expect([status, notices()[0]?.error]).toMatchObject([
      3,
      { code: 'READ_ONLY', message: expect.stringMatching(/"prod"/) },
    ]);
  }
  expect(await exists(topic)).toBe(false);
  await cli(['connection', 'add', 'operator', serviceUrl, '--admin', adminUrl, '--allow-writes'], env).ended;
  expect(await create('-c', 'operator')).toMatchObject({ status: 0 });
});

test("a split's preview gives each new segment the share of traffic that Java's producer then sends it", async () => {
  const topic = await createTopic(namespace, 'scalable', { parts: 2 });
  const messages = [...numbered(0, 220), ...Array.from({ length: 280 }, () => ({ key: 'hello', value: 'hot' }))];
  await witness.produce({ topic, messages, batching: { maxMessages: 50 } });
  const plan = await api.call('layout.change', { connection, topic, edit: { kind: 'split', part: '0' } });
  expect(plan.warnings).toEqual([expect.stringContaining('The key "hello"')]);
  await witness.produce({ topic, messages: [{ key: 'k0', value: 'new messages are no reason to refuse' }] });
  expect(await applied(api, plan)).toMatchObject({ state: 'done', result: { epoch: 1, parts: ['2', '3'] } });
  await witness.produce({ topic, messages, batching: { maxMessages: 50 } });
  const seen = await witness.read({ topic, count: 1001 });
  const shareOf = (id: string) => seen.filter(({ part }) => part.endsWith(`-${id}`)).length / messages.length;
  expect(plan.detail).toMatchObject({ sampled: 500, shares: { 2: shareOf('2'), 3: shareOf('3') } });
});

test('a layout change is refused once its segment is sealed, and a bad one names its cause', async () => {
  const topic = await createTopic(namespace, 'scalable', { parts: 3 });
  const plan = await api.call('layout.change', { connection, topic, edit: { kind: 'merge', parts: ['1', '0'] } });
  await reshape(topic, 'split/0');
  await expect(applied(api, plan)).rejects.toMatchObject({
    code: 'PLAN_STALE',
    message: expect.stringMatching(/Segment 0 is active/),
  });
  expect(await weir('segment', 'split', topic, '0')).toMatchObject({
    status: 2,
    stderr: expect.stringMatching(/Segment 0 is sealed/),
  });
  expect(await weir('segment', 'merge', topic, '3', '2')).toMatchObject({
    status: 2,
    stderr: expect.stringMatching(/not neighbours/),
  });
  expect(await weir('segment', 'merge', topic, '2', '1', '-y')).toMatchObject({
    status: 0,
    stdout: expect.stringMatching(/new segment 5/),
  });
});

test("a topic or subscription that Java's consumer uses is deleted only by force, under a name with slashes too", async () => {
  onTestFinished(() => witness.leave());
  const subscription = 'team/billing';
  for (const kind of ['scalable', 'partitioned'] as const) {
    const topic = await createTopic(namespace, kind);
    await witness.produce({ topic, messages: numbered(0, 2) });
    await witness.take({ topic, subscription, shared: true, count: 2, stay: true });
    expect(await applied(api, api.call('topic.delete', { connection, topic }))).toMatchObject({
      failure: { code: 'IN_USE' },
    });
    const remove = () => applied(api, api.call('subscription.delete', { connection, topic, subscription }));
    expect(await remove()).toMatchObject({ failure: { code: 'IN_USE' } });
    await witness.leave();
    await expect.poll(async () => (await remove()).state).toBe('done');
    expect(JSON.stringify(await brokerInventory(namespace))).not.toContain('billing');

    await witness.take({ topic, subscription: 'other', shared: true, count: 2, stay: true });
    const forced = await applied(
      api,
      api.call('subscription.delete', { connection, topic, subscription: 'other', force: true }),
    );
    expect(forced).toMatchObject({ state: 'done' });
    await witness.leave();
  }
});

test('a Queue subscription made by Weir outlasts a split, and Java takes all from it', async () => {
  const topic = await createTopic(namespace, 'scalable');
  expect(await weir('subscription', 'create', topic, 'packers', '--type', 'queue', '-y')).toMatchObject({ status: 0 });
  expect(await weir('subscription', 'create', topic, 'packers')).toMatchObject({
    status: 2,
    stderr: expect.stringMatching(/already/),
  });
  expect(await weir('subscription', 'create', topic, 'a/b')).toMatchObject({
    status: 2,
    stderr: expect.stringMatching(/garbles/),
  });
  await reshape(topic, 'split/0');
  await witness.produce({ topic, messages: numbered(0, 5) });
  expect((await brokerInventory(namespace))[topic]).toEqual({ packers: { msgBacklog: 5 } });
  expect(await witness.take({ topic, subscription: 'packers', shared: true, count: 5 })).toHaveLength(5);
});

test('Java reads on through a migration, and deleting the result frees the name', async () => {
  const classic = await createTopic(namespace, 'partitioned', { name: 'legacy' });
  await witness.produce({ topic: classic, messages: numbered(0, 20) });
  expect(await applied(api, api.call('topic.compact', { connection, topic: classic }))).toMatchObject({
    counts: { done: 3 },
  });
  const { result } = await applied(api, api.call('topic.migrate', { connection, topic: classic }));
  const topic = String(result.topic);
  await witness.produce({ topic, messages: numbered(20, 5) });
  expect(await witness.read({ topic, count: 25 })).toHaveLength(25);
  await applied(api, api.call('topic.delete', { connection, topic: `${namespace}/legacy` }));
  expect(Object.keys(await brokerInventory(namespace)).filter((name) => name.includes('legacy'))).toEqual([]);
});

test('a topic is not created under a name that is taken, unmanageable or in no namespace', async () => {
  await createTopic(namespace, 'plain', { name: 'taken' });
  const refusal = (topic: string) =>
    api.call('topic.create', { connection, topic }).catch(({ code }) => code as string);
  expect(await refusal(`${namespace}/taken`)).toBe('ALREADY_EXISTS');
  expect(await refusal(`${namespace}/a b`)).toBe('UNSUPPORTED');
  expect(await refusal(`${namespace}-mistyped/orders`)).toBe('NAMESPACE_NOT_FOUND');
});

test('the auto-scale policy is edited setting by setting, and a contradiction is refused', async () => {
  const topic = await createTopic(namespace, 'scalable');
  const set = (...settings: string[]) =>
    weir('topic', 'auto-scale', topic, '-y', ...settings.flatMap((one) => ['--set', one]));
  expect(await set('maxSegments=4', 'splitCooldownSeconds=30')).toMatchObject({
    status: 0,
    stdout: expect.stringMatching(/64 segments → 4/),
  });
  expect(await set('minSegments=5')).toMatchObject({ status: 2, stderr: expect.stringMatching(/more than the most/) });
  expect((await set('maxSegments=99999999999')).stderr).toContain('Most segments must be at most 2,147,483,647.');
  await set('splitCooldownSeconds=inherit', 'minSegments=1');
  const own = Object.entries(await rest<object>('GET', `${routeOf(topic)}/autoScalePolicy`));
  expect(Object.fromEntries(own.filter(([, value]) => value !== null))).toEqual({ maxSegments: 4, minSegments: 1 });
});

test('the policies in force and the earliest retained time are shown for both kinds of topic', async () => {
  const own = await freshNamespace();
  const path = `/admin/v2/namespaces/${own}`;
  await rest('POST', `${path}/retention`, { retentionTimeInMinutes: 4320, retentionSizeInMB: 2048 });
  await rest('POST', `${path}/messageTTL`, 3600);
  await rest('POST', `${path}/backlogQuota`, { limitSize: 2 ** 30, limitTime: -1, policy: 'producer_exception' });
  for (const kind of ['scalable', 'plain'] as const) {
    const topic = await createTopic(own, kind);
    await witness.produce({ topic, messages: numbered(0, 3) });
    const { policies, earliestRetained } = await api.call('topic.overview', { connection, topic });
    expect(policies.map(({ value }) => value)).toEqual([
      'Up to 3 days and 2 GiB',
      'Unacknowledged messages expire after 1 hour',
      '1 GiB, then producers are refused',
    ]);
    expect(Date.parse(earliestRetained!)).toBe((await witness.read({ topic, count: 3 }))[0]?.publishTime);
  }
});
