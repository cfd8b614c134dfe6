import { spawnSync } from 'node:child_process';
import { readlinkSync } from 'node:fs';
import { join } from 'node:path';
import { DatabaseSync } from 'node:sqlite';
import { expect, onTestFinished, test, vi } from 'vitest';
import { WeirError } from '../../../shared/model/errors.ts';
import type { Change, ChangeResource } from './change.ts';
import { caller, endless, identification, openGate, orders, profile } from './sample-gate.ts';

test('a plan applies once, even to two callers at a time, and the log has the state before it runs', async () => {
  const { plan, apply, audit } = await openGate();
  const dispose = vi.fn(async () => undefined);
  const id = await plan({
    dispose,
    before: async () => ({ positions: { 0: '15:2' } }),
    apply: async () => ({ note: 'Did it.', result: { logged: (await audit()).length } }),
  });
  const outcomes = await Promise.allSettled([apply(id), apply(id)]);
  expect(outcomes).toMatchObject([{ value: { state: 'done' } }, { reason: { code: 'PLAN_STALE' } }]);
  expect(await audit()).toMatchObject([
    { event: 'started', data: { before: { positions: { 0: '15:2' } } } },
    { event: 'done', data: { result: { logged: 1 } } },
  ]);
  expect(dispose).toHaveBeenCalledOnce();
});

test('a plan that fails or is cancelled while the gate checks it keeps nothing', async () => {
  const { connections, plan } = await openGate();
  const dispose = vi.fn(async () => undefined);
  vi.spyOn(connections, 'savedProfiles').mockRejectedValue(new WeirError('CANCELLED', 'Cancelled.'));
  await expect(plan({ dispose })).rejects.toMatchObject({ code: 'CANCELLED' });
  expect(dispose).toHaveBeenCalledOnce();
});

test('a wrong name is refused and leaves the plan; the short name confirms', async () => {
  const { plan, apply } = await openGate();
  const id = await plan({ confirm: 'ns/orders' });
  for (const typed of [undefined, '', 'ders', 'Orders']) {
    await expect(apply(id, typed)).rejects.toMatchObject({ code: 'CONFIRMATION_REQUIRED' });
  }
  expect(await apply(id, 'orders')).toMatchObject({ state: 'done' });
});

test('a precondition that no longer holds, or a connection that another process made read-only, refuses', async () => {
  const { home, plan, apply, audit } = await openGate();
  const never = vi.fn<Change['apply']>();
  const stale = await plan({
    apply: never,
    preconditions: [
      { resource: orders, fact: 'state', expected: 'active', text: 'It is active.', observe: async () => 'sealed' },
    ],
  });
  await expect(apply(stale)).rejects.toMatchObject({
    code: 'PLAN_STALE',
    message: expect.stringMatching(/It is active/),
  });
  const late = await plan({ apply: never });
  await (await openGate(home)).connections.save({ profile: { ...profile, readOnly: true }, replaces: 'shop' });
  await expect(apply(late)).rejects.toMatchObject({ code: 'READ_ONLY' });
  expect(never).not.toHaveBeenCalled();
  expect((await audit()).map(({ event }) => event)).toEqual(['refused', 'refused']);
});

test('nothing is applied when the audit log cannot be written', async () => {
  const { home, plan, apply } = await openGate();
  const never = vi.fn<Change['apply']>();
  const id = await plan({ apply: never });
  using db = new DatabaseSync(join(home, 'weir.db'));
  db.exec('DROP TABLE audit');
  await expect(apply(id)).rejects.toMatchObject({ code: 'STORE_FAILED' });
  expect(never).not.toHaveBeenCalled();
});

test('a failure ends the job as failed, and failed items as partial', async () => {
  const { plan, apply, audit } = await openGate();
  await apply(await plan({ apply: () => Promise.reject(new WeirError('BROKER_REFUSED', 'No.')) }));
  const some: Change['apply'] = async (job) => {
    await job.report((['sent', 'failed', 'sent'] as const).map((outcome) => ({ item: outcome, outcome })));
    return { note: 'Ended.' };
  };
  expect(await apply(await plan({ apply: some }))).toMatchObject({ problems: [{ item: 'failed' }] });
  expect((await audit()).filter(({ event }) => event !== 'started')).toMatchObject([
    { event: 'failed', error: { code: 'BROKER_REFUSED' } },
    { event: 'partial', data: { counts: { sent: 2, failed: 1 } } },
  ]);
});

test('another process cannot run the same job, but can watch, pause and cancel it', async () => {
  const first = await openGate();
  const second = await openGate(first.home);
  const id = await first.plan({ apply: endless });
  const running = first.apply(id);
  const seen = async () => (await second.gate.jobs.list(1))[0];
  await expect.poll(async () => (await seen())?.counts.done, { timeout: 10_000 }).toBeGreaterThan(0);
  await expect(second.apply(await second.plan())).rejects.toMatchObject({ code: 'JOB_RUNNING' });
  await second.gate.control(id, 'pause', caller.signal);
  await expect.poll(async () => (await seen())?.state, { timeout: 10_000 }).toBe('paused');
  await second.gate.control(id, 'cancel', caller.signal);
  expect(await running).toMatchObject({ state: 'cancelled' });
  expect(await second.apply(await second.plan())).toMatchObject({ state: 'done' });
}, 30_000);

test('a job whose process is gone frees its leases at once', async () => {
  const first = await openGate();
  await first.gate.start(await first.plan({ apply: endless }), undefined, caller);
  using db = new DatabaseSync(join(first.home, 'weir.db'), { timeout: 5000 });
  db.prepare('UPDATE lease_holders SET pid = ?').run(spawnSync(process.execPath, ['--version']).pid);
  // A renewal between the look and the takeover would rightly keep the leases.
  vi.spyOn(first.store.leases, 'renew').mockResolvedValue({ request: null });
  const { plan, apply, audit } = await openGate(first.home);
  await apply(await plan());
  expect((await audit()).map(({ event }) => event)).toEqual(['started', 'interrupted', 'started', 'done']);
});

test.runIf(process.platform === 'linux')('a job in another container of this host name keeps its leases', async () => {
  const first = await openGate();
  await first.gate.start(await first.plan({ apply: endless }), undefined, caller);
  using db = new DatabaseSync(join(first.home, 'weir.db'), { timeout: 5000 });
  db.prepare("UPDATE lease_holders SET pid = ?, host = replace(host, ?, 'pid:[1]')").run(
    spawnSync(process.execPath, ['--version']).pid,
    readlinkSync('/proc/self/ns/pid'),
  );
  vi.spyOn(first.store.leases, 'renew').mockResolvedValue({ request: null });
  const { plan, apply } = await openGate(first.home);
  await expect(apply(await plan())).rejects.toMatchObject({ code: 'JOB_RUNNING' });
});

test('a topic that gives no fingerprint is not asked about again before each batch or each look at the store', async () => {
  const fingerprint = vi.spyOn(identification, 'fingerprint').mockRejectedValue(new WeirError('NOT_ALLOWED', 'No.'));
  onTestFinished(() => fingerprint.mockRestore());
  const { connections, plan, apply } = await openGate();
  const id = await plan({
    async apply(job) {
      fingerprint.mockClear();
      await job.checkConnections();
      await (await connections.open('shop')).identity.probable('ns/orders');
      return { note: 'Did it.' };
    },
  });
  expect(await apply(id)).toMatchObject({ state: 'done' });
  expect(fingerprint).not.toHaveBeenCalled();
});

test('a job whose connection is made read-only stops, and says how to allow writes again', async () => {
  const { connections, plan, apply } = await openGate();
  const id = await plan({
    async apply(job) {
      await connections.save({ profile: { ...profile, readOnly: true }, replaces: 'shop' });
      return endless(job);
    },
  });
  expect((await apply(id)).failure).toMatchObject({
    code: 'READ_ONLY',
    remedy: { kind: 'allowWrites', connection: 'shop' },
  });
});

test('a plan is applied from its stored record, by its owner, and not once that has expired', async () => {
  const { home, gate, plan, apply } = await openGate();
  const isActive = { resource: orders, fact: 'state', expected: 'active', text: 'It is active.' };
  const planned = () => plan({ preconditions: [{ ...isActive, observe: async () => 'active' }] });
  const [altered, expired] = [await planned(), await planned()];
  using db = new DatabaseSync(join(home, 'weir.db'), { timeout: 5000 });
  db.exec(`UPDATE plans SET plan = json_set(plan, '$.conditions[0].expected', 'sealed')`);
  db.prepare('UPDATE plans SET expires = 0 WHERE id = ?').run(expired);

  await expect(gate.start(altered, undefined, { ...caller, actor: 'another' })).rejects.toThrow(/discarded/);
  await expect(apply(altered)).rejects.toThrow(/no longer true/);
  await expect(apply(expired)).rejects.toThrow(/kept too long/);
  await gate.discard(await plan());
  expect(db.prepare('SELECT * FROM plans').all()).toEqual([]);
});

test('a change that is about no topic is applied and audited with its input, effects and conditions', async () => {
  const { plan, apply, audit } = await openGate();
  const resource = { kind: 'namespace', name: 'ns', instance: '7' } as const;
  const effects = [{ resource, fact: 'retention', before: 60, after: 30, unit: 'minute' }];
  const conditions = [{ resource, fact: 'retention', expected: 60, text: 'It keeps an hour.' }];
  const id = await plan({
    topic: null,
    auditInput: { namespace: 'ns', minutes: 30 },
    resources: [{ ...resource, lease: 'exclusive' }],
    effects,
    preconditions: conditions.map((condition) => ({ ...condition, observe: async () => 60 })),
  });
  expect(await apply(id)).toMatchObject({ state: 'done', topic: null });
  const [started] = await audit();
  expect(started).toMatchObject({ topic: null, data: { input: { minutes: 30 }, effects, conditions } });
  expect(started!.data.resources).toEqual([{ ...resource, connection: 'shop', lease: 'exclusive' }]);
});

const journal = (name: string): ChangeResource => ({ kind: 'journal', name, instance: null, lease: 'exclusive' });
const group = (name: string, topic?: string): ChangeResource => ({
  kind: 'group',
  name,
  ...(topic !== undefined && { topic }),
  instance: null,
  lease: 'exclusive',
});
const deletion = (name: string): Partial<Change> => ({
  topic: name,
  resources: [{ ...orders, name, lease: 'exclusive' }],
});
const produce: Partial<Change> = { resources: [] };

test.each<[string, Partial<Change>, Partial<Change>, string]>([
  [
    'a replay of a, and one of a and b',
    { resources: [journal('a')] },
    { resources: [journal('b'), journal('a')] },
    'JOB_RUNNING',
  ],
  ['replays of two queues to one target', { resources: [journal('a')] }, { resources: [journal('b')] }, 'done'],
  ['a replay, and deleting its queue', { resources: [journal('a')] }, deletion('a'), 'JOB_RUNNING'],
  ['a replay, and deleting its target', { resources: [journal('a')] }, deletion(orders.name), 'JOB_RUNNING'],
  ['a deletion, and producing there', deletion(orders.name), produce, 'JOB_RUNNING'],
  ['two produces', produce, produce, 'done'],
  ['two changes of one group', { resources: [group('g', 'a')] }, { resources: [group('g', 'a')] }, 'JOB_RUNNING'],
  ['a group on one topic, and all of it', { resources: [group('g', 'a')] }, { resources: [group('g')] }, 'JOB_RUNNING'],
  ['groups of one name on two topics', { resources: [group('g', 'a')] }, { resources: [group('g', 'b')] }, 'done'],
])('at once, from two processes: %s', async (_, running, rival, outcome) => {
  const first = await openGate();
  const second = await openGate(first.home);
  await first.gate.start(await first.plan({ ...running, apply: endless }), undefined, caller);
  const ending = second.apply(await second.plan(rival));
  expect(
    await ending.then(
      ({ state }) => state,
      (error: WeirError) => error.code,
    ),
  ).toBe(outcome);
});

test('leases are held while conditions are checked, and a refused job keeps none', async () => {
  const first = await openGate();
  const second = await openGate(first.home);
  const both = { resources: [journal('b'), journal('a')] };
  const observe = async () => {
    await expect(second.apply(await second.plan(both))).rejects.toThrow(/the journal of a: "Do it"/);
    return (await second.apply(await second.plan({ resources: [journal('b')] }))).state;
  };
  const preconditions = [{ resource: orders, fact: 'state', expected: 'other', text: 'It is so.', observe }];
  await expect(first.apply(await first.plan({ resources: [journal('a')], preconditions }))).rejects.toThrow(/It is so/);
  expect(await second.apply(await second.plan(both))).toMatchObject({ state: 'done' });
});
