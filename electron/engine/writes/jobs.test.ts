import { existsSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { DatabaseSync } from 'node:sqlite';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import type { ItemResult } from '../../../shared/model/change.ts';
import { WeirError } from '../../../shared/model/errors.ts';
import { sleep } from '../../async/flow.ts';
import { MIGRATIONS } from '../store/migrations.ts';
import { StoreThread } from '../store/store-thread.ts';
import { leaseGuard } from '../store/tables/leases.ts';
import type { Change, JobControl } from './change.ts';
import type { StoppedJob } from './planner.ts';
import { caller, endless, identification, openGate, orders, profile } from './sample-gate.ts';
import type { SampleGate } from './sample-gate.ts';

const VALUE = 'a message value that must not stay';
const DISK_FULL = new WeirError('STORE_FAILED', 'Cannot use the store: its disk is full.');

function sent(count: number): ItemResult[] {
  return Array.from({ length: count }, (_, index) => ({ item: `line ${index}`, outcome: 'sent' }));
}

/** Starts a resumable job that sends three items and then waits, and gives its controls. */
async function startThree({ gate, plan }: SampleGate, more: Partial<Change> = {}): Promise<JobControl> {
  const started = Promise.withResolvers<JobControl>();
  const id = await plan({
    total: 5,
    async saveInput(folder) {
      mkdirSync(folder, { recursive: true });
      writeFileSync(join(folder, 'messages'), VALUE);
      return { value: VALUE };
    },
    async apply(job) {
      await job.report(sent(3), { line: 3 });
      started.resolve(job);
      await sleep(60_000, job.signal);
      return { note: 'Waited.' };
    },
    ...more,
  });
  await gate.start(id, undefined, caller);
  return started.promise;
}

/** A job that a process left by quitting, and another process. */
async function leftByQuitting(more?: Partial<Change>): Promise<SampleGate & { id: string }> {
  const first = await openGate();
  const { id } = await startThree(first, more);
  await first.gate.close();
  return { ...(await openGate(first.home)), id };
}

async function resume({ gate, change, ended }: SampleGate, id: string, more: Partial<Change> = {}) {
  let given: StoppedJob | undefined;
  const rebuild = (stopped: StoppedJob) => {
    given = stopped;
    return change({ apply: (job) => job.report(sent(2)).then(() => ({ note: 'Sent the rest.' })), ...more });
  };
  await gate.resume(id, { rebuild, authoriseRun: () => undefined, authoriseProfiles: () => undefined }, caller);
  return { job: await ended(id), given };
}

function filesHoldingValue(home: string): string[] {
  return readdirSync(home, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile() && readFileSync(join(entry.parentPath, entry.name)).includes(VALUE))
    .map(({ name }) => name);
}

function execute(home: string, sql: string): void {
  using db = new DatabaseSync(join(home, 'weir.db'), { timeout: 5000 });
  db.exec(sql);
}

/** Gives the function that makes room again. */
function fillDisk(): () => void {
  const write = vi.spyOn(StoreThread.prototype, 'write').mockRejectedValue(DISK_FULL);
  onTestFinished(() => write.mockRestore());
  return () => write.mockRestore();
}

/** Moves one clock on, as a suspension does. */
function advance(clock: { now(): number }, ms: number): void {
  const now = clock.now.bind(clock);
  const spy = vi.spyOn(clock, 'now').mockImplementation(() => now() + ms);
  onTestFinished(() => spy.mockRestore());
}

test('a job goes on after its watcher has left and its session has ended, though its results were held', async () => {
  const { gate, plan, ended } = await openGate();
  const apply: Change['apply'] = async (job) => {
    for (let batch = 0; batch < 5; batch++) await job.report(sent(10_000));
    return { note: 'Sent them.' };
  };
  const session = new AbortController();
  const [watched, unwatched] = [await plan({ apply, resources: [] }), await plan({ apply, resources: [] })];
  for (const id of [watched, unwatched]) await gate.start(id, undefined, { ...caller, holdResultsFor: session.signal });
  for await (const { results } of gate.watch(watched, session.signal, caller.signal)) if (results[0]) break;
  expect(await ended(watched)).toMatchObject({ state: 'done', counts: { sent: 50_000 } });
  expect((await gate.jobs.find(unwatched)).job.state).toBe('running');
  session.abort();
  expect(await ended(unwatched)).toMatchObject({ state: 'done', counts: { sent: 50_000 } });
});

describe('resuming', () => {
  test('after a quit gives the input and the checkpoint, adds up the counts and then removes the values', async () => {
    const next = await leftByQuitting();
    const { id, gate, home, audit } = next;
    expect(await gate.jobs.list(9, true)).toMatchObject([
      { state: 'interrupted', resumable: true, counts: { sent: 3 } },
    ]);
    expect(filesHoldingValue(home)).toContain('messages');

    const { job, given } = await resume(next, id);
    expect(given).toMatchObject({ input: { value: VALUE }, checkpoint: { line: 3 } });
    expect(job).toMatchObject({ id, state: 'done', run: 2, total: 5, counts: { sent: 5 }, resumable: false });
    expect((await audit()).map(({ event }) => event)).toEqual(['started', 'interrupted', 'resumed', 'done']);
    expect(filesHoldingValue(home)).toEqual([]);
    await expect(resume(next, id)).rejects.toThrow(/has run to its end/);
  });

  test('starts from the counts that the resumer knows better', async () => {
    const next = await leftByQuitting();
    const { job } = await resume(next, next.id, { earlierCounts: { sent: 2, unknown: 1 } });
    expect(job).toMatchObject({ state: 'partial', counts: { sent: 4, unknown: 1 } });
  });

  test('in two processes at once runs the rest once', async () => {
    const one = await leftByQuitting();
    const other = await openGate(one.home);
    const apply = vi.fn<Change['apply']>(async () => ({ note: 'Sent the rest.' }));
    await Promise.allSettled([one, other].map((process) => resume(process, one.id, { apply, resources: [] })));
    expect(apply).toHaveBeenCalledOnce();
  });

  test('only wakes a job that is paused in another process', async () => {
    const first = await openGate();
    const second = await openGate(first.home);
    const { id } = await first.gate.start(await first.plan({ apply: endless }), undefined, caller);
    const seen = async () => (await second.gate.jobs.find(id)).job.state;
    await first.gate.control(id, 'pause', caller.signal);
    await expect.poll(seen, { timeout: 10_000 }).toBe('paused');
    const steps = { rebuild: vi.fn(), authoriseRun: vi.fn(), authoriseProfiles: vi.fn() };
    await second.gate.resume(id, steps, caller);
    await expect.poll(seen, { timeout: 10_000 }).toBe('running');
    expect(steps.rebuild).not.toHaveBeenCalled();
  });

  test('is refused as a plan is, by what the first plan expected, and can be tried again', async () => {
    const isIn = (state: string): Partial<Change> => ({
      preconditions: [
        { resource: orders, fact: 'state', expected: state, text: `It is ${state}.`, observe: async () => state },
      ],
    });
    const next = await leftByQuitting(isIn('active'));
    const { id, connections, home } = next;
    await expect(resume(next, id, isIn('sealed'))).rejects.toThrow('This is no longer true: It is active.');

    await connections.save({ profile: { ...profile, readOnly: true }, replaces: 'shop' });
    await expect(resume(next, id)).rejects.toMatchObject({ code: 'READ_ONLY' });
    await connections.save({ profile, replaces: 'shop' });

    {
      using _ = vi.spyOn(identification, 'describe').mockResolvedValue({ traits: { id: 'other' }, marks: ['other'] });
      await expect(resume(await openGate(home), id)).rejects.toMatchObject({ code: 'CLUSTER_UNCERTAIN' });
    }
    expect((await resume(await openGate(home), id, isIn('active'))).job.counts).toEqual({ sent: 5 });
    const events = (await next.audit()).map(({ event }) => event);
    expect(events).toEqual(['started', 'interrupted', 'refused', 'refused', 'refused', 'resumed', 'done']);
  });
});

test('abandoning waits for a job to stop, and then removes its values for good', async () => {
  const first = await openGate();
  const { gate, home, ended, audit } = first;
  const { id } = await startThree(first);
  const abandon = async () => gate.abandon(await gate.jobs.find(id), 'ada');
  await expect(abandon()).rejects.toMatchObject({ code: 'JOB_RUNNING' });
  await gate.control(id, 'cancel', caller.signal);
  expect(await ended(id)).toMatchObject({ state: 'cancelled', resumable: true });
  await abandon();
  expect(filesHoldingValue(home)).toEqual([]);
  expect((await audit()).at(-1)).toMatchObject({ event: 'abandoned', actor: 'ada', data: { counts: { sent: 3 } } });
  await expect(resume(first, id)).rejects.toThrow(/was abandoned/);
});

test('a job that nobody resumes for a month is abandoned, and files that belong to no job are removed', async () => {
  const { gate, home } = await leftByQuitting();
  mkdirSync(gate.jobs.folderOf('killed while it started'));
  advance(Date, 31 * 86_400_000);
  expect(await gate.jobs.list(9)).toMatchObject([{ resumable: false }]);
  expect(readdirSync(join(home, 'jobs'))).toEqual([]);
  expect(filesHoldingValue(home)).toEqual([]);
});

describe('a process that was suspended', () => {
  test.each([
    ['wall', Date],
    ['monotonic', performance],
  ])('doubts its lease when only the %s clock has moved, and goes on if nobody took it', async (_, clock) => {
    const first = await openGate();
    const job = await startThree(first);
    await job.confirmLease();
    advance(clock, 60_000);
    expect(job.holdsLease()).toBe(false);
    expect(await first.gate.jobs.list(1)).toMatchObject([{ state: 'running' }]);
    while (!job.holdsLease()) await job.confirmLease();
    expect(job.signal.aborted).toBe(false);
  });

  test('has its job taken over by a resume that it never answers', async () => {
    const first = await openGate();
    const { id } = await startThree(first);
    using _ = vi.spyOn(first.store.leases, 'renew').mockResolvedValue({ request: null });
    await first.store.leases.holders();
    const second = await openGate(first.home);
    const ask = vi.spyOn(second.store.leases, 'ask');
    const resuming = resume(second, id);
    await expect.poll(() => ask).toHaveResolved();
    advance(Date, 60_000);
    expect((await resuming).job).toMatchObject({ state: 'done', run: 2 });
  });

  test('stops, and writes nothing more to the store, once another has resumed its job', async () => {
    const first = await openGate();
    const job = await startThree(first);
    await job.confirmLease();
    const suspension = vi.spyOn(first.store.leases, 'renew').mockResolvedValue({ request: null });
    await first.store.leases.holders();
    execute(first.home, 'UPDATE lease_holders SET expires = expires - 60000');
    const second = await openGate(first.home);
    expect((await resume(second, job.id)).job).toMatchObject({ state: 'done', counts: { sent: 5 } });

    const thread = new StoreThread(first.home);
    onTestFinished(() => thread.close());
    await expect(thread.write(leaseGuard(job.leaseToken))).rejects.toThrow(/lost its lease/);
    const watching = first.ended(job.id);
    suspension.mockRestore();
    await expect(job.confirmLease()).rejects.toThrow(/lost its lease/);
    expect(await watching).toMatchObject({
      state: 'interrupted',
      run: 1,
      resumable: false,
      failure: { hint: 'Another process has finished the job since.' },
    });
    expect(await first.gate.jobs.list(1)).toMatchObject([{ state: 'done', counts: { sent: 5 } }]);
    expect((await second.audit()).map(({ event }) => event)).toEqual(['started', 'interrupted', 'resumed', 'done']);
  });
});

describe('a full disk', () => {
  test('lets a plan be shown with its refusal, and stops one that was made earlier before it changes anything', async () => {
    const { gate, change, plan, apply } = await openGate();
    const never = vi.fn<Change['apply']>();
    const earlier = await plan({ apply: never });
    const makeRoom = fillDisk();
    const origin = { action: 'test.write', owner: caller.actor, access: [] };
    const { id, refusal } = await gate.hold(origin, await change({ apply: never }), caller.signal);
    expect(refusal?.message).toMatch(/disk is full/);
    await expect(apply(earlier)).rejects.toThrow(/disk is full/);
    makeRoom();
    await expect(apply(id)).rejects.toThrow(/disk is full/);
    expect(never).not.toHaveBeenCalled();
  });

  test("that has no room for a job's files refuses it, and leaves none of them", async () => {
    const { gate, plan, apply } = await openGate();
    const id = await plan({
      async saveInput(folder) {
        mkdirSync(folder, { recursive: true });
        throw Object.assign(new Error('ENOSPC: no space left on device, write'), { syscall: 'write' });
      },
    });
    await expect(apply(id)).rejects.toMatchObject({ code: 'STORE_FAILED', message: expect.stringMatching(/no space/) });
    expect(existsSync(gate.jobs.folderOf(id))).toBe(false);
  });

  test('stops a job at its next send with true counts, which are stored once there is room', async () => {
    const first = await openGate();
    const job = await startThree(first);
    const makeRoom = fillDisk();
    await expect(job.confirmLease()).rejects.toThrow(/disk is full/);
    const stopped = { state: 'failed', counts: { sent: 3 }, failure: { hint: expect.stringMatching(/stays done/) } };
    expect(await first.ended(job.id)).toMatchObject({ ...stopped, recordFailure: { code: 'STORE_FAILED' } });
    expect(await first.gate.jobs.list(1)).toMatchObject([stopped]);
    makeRoom();
    expect((await resume(first, job.id)).job).toMatchObject({ state: 'done', counts: { sent: 5 } });
    expect((await first.audit())[1]).toMatchObject({ event: 'failed', data: { counts: { sent: 3 } } });
  });
});

test('the jobs of format 5 keep their order, and those that were live are recorded as interrupted', async () => {
  const home = join((await openGate()).home, 'older');
  mkdirSync(home);
  const row = (id: string, state: string, lease: string) =>
    `('${id}', 'c', ${lease}, 'laptop', 1, 30000, NULL, '${JSON.stringify({ id, action: 'a', title: id, connection: 'shop', topic: 't', state, counts: { sent: 2 }, problems: [] })}')`;
  execute(
    home,
    `${MIGRATIONS.slice(0, 5).join('\n')} PRAGMA user_version = 5;
     INSERT INTO jobs VALUES ${row('z', 'done', 'NULL')}, ${row('a', 'running', "'letters t'")}, ${row('m', 'paused', 'NULL')};
     INSERT INTO audit (job, action, cluster, topic, entry)
       SELECT id, 'a', 'c', 't', '{"event":"started"}' FROM jobs WHERE id != 'z'`,
  );
  const { gate, audit } = await openGate(home);
  expect(await gate.jobs.list(9)).toMatchObject([
    { id: 'm', state: 'interrupted' },
    { id: 'a', state: 'interrupted', counts: { sent: 2 }, resumable: false, run: 1 },
    { id: 'z', state: 'done', resumable: false, run: 1 },
  ]);
  expect((await audit()).map(({ event }) => event)).toEqual(['started', 'started', 'interrupted', 'interrupted']);
});
