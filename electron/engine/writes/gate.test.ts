import { spawnSync } from 'node:child_process';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { DatabaseSync } from 'node:sqlite';
import { expect, onTestFinished, test, vi } from 'vitest';
import { profileSchema } from '../../../shared/model/connection.ts';
import { WeirError } from '../../../shared/model/errors.ts';
import { sleep } from '../../async/flow.ts';
import type { Adapter, Broker } from '../../brokers/adapter.ts';
import type { Identification } from '../../brokers/identity.ts';
import { Connections } from '../connections/connections.ts';
import { Store } from '../store/store.ts';
import type { Change } from './change.ts';
import { Gate } from './gate.ts';

const { signal } = new AbortController();
const identification: Identification = {
  describe: async () => ({ traits: {}, marks: ['shop'] }),
  fingerprint: async () => ({ origin: null, marks: [], createdAt: null }),
};
const broker: Broker = {
  addressOf: ({ url }) => url,
  endpointsOf: () => [],
  open: () =>
    ({
      connect: async () => ({ lost: new Promise(() => undefined) }),
      identification,
      close: async () => undefined,
    }) as Adapter,
};
const profile = profileSchema.parse({ name: 'shop', url: 'made-up://shop', readOnly: false });

function newHome() {
  const home = mkdtempSync(join(tmpdir(), 'weir-gate-'));
  onTestFinished(() => rmSync(home, { recursive: true }));
  return home;
}

/** Two of these on one home are what two processes have. */
async function openGate(home = newHome()) {
  const store = new Store(home);
  const connections = new Connections(store, async () => broker);
  const gate = new Gate(store, connections);
  onTestFinished(() => gate.close().then(() => store.close()));
  if ((await connections.list()).length === 0) await connections.save({ profile });
  const plan = async (more: Partial<Change> = {}) => {
    const basis = {
      title: 'Do it',
      topic: 'ns/orders',
      facts: [],
      detail: null,
      apply: async () => ({ note: 'Did it.' }),
    };
    return (await gate.hold('test.write', { ...basis, connection: await connections.open('shop'), ...more }, signal))
      .id;
  };
  const apply = async (id: string, typed?: string) =>
    (await Array.fromAsync(gate.apply(id, typed, 'tester', signal))).at(-1)!.job;
  const audit = async () => (await store.audit.list({ limit: 100 })).reverse();
  return { home, store, connections, gate, plan, apply, audit };
}

const endless: Change['apply'] = async (job) => {
  for (;;) {
    await job.report([{ item: 'one', outcome: 'done' }]);
    await sleep(5, job.signal);
  }
};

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
  const stale = await plan({ apply: never, preconditions: [{ text: 'It is active.', holds: async () => false }] });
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
  await second.gate.control(id, 'pause');
  await expect.poll(async () => (await seen())?.state, { timeout: 10_000 }).toBe('paused');
  await second.gate.control(id, 'cancel');
  expect(await running).toMatchObject({ state: 'cancelled' });
  expect(await second.apply(await second.plan())).toMatchObject({ state: 'done' });
}, 30_000);

test('leaving the stream cancels the job, and a job whose process is gone frees its lease at once', async () => {
  const { home, gate, plan, apply, audit } = await openGate();
  for await (const { results } of gate.apply(await plan({ apply: endless }), undefined, 'tester', signal))
    if (results[0]) break;
  const revive = `UPDATE jobs SET lease = 'test.write ns/orders', pid = ?, job = json_set(job, '$.state', 'running')`;
  using db = new DatabaseSync(join(home, 'weir.db'));
  db.prepare(revive).run(spawnSync(process.execPath, ['--version']).pid);
  await apply(await plan());
  expect((await audit()).map(({ event }) => event)).toEqual(['started', 'cancelled', 'interrupted', 'started', 'done']);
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
