// What a job of the command line must do on every broker, counted by that broker's own client.

import { execFile } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { DatabaseSync } from 'node:sqlite';
import { promisify } from 'node:util';
import { expect, onTestFinished, test } from 'vitest';
import { inProject } from '../../build/project.ts';
import type { AuditEntry, Job } from '../../shared/model/change.ts';
import { builtCli } from '../support/cli.ts';
import type { Outcome, RunningCli } from '../support/cli.ts';
import { newProcess, testHome } from '../support/identity.ts';
import { orders, seqsByKey, timesOver } from './exact-replay.ts';
import type { ReplayBroker } from './exact-replay.ts';

const SOON = { timeout: 60_000, interval: 10 };

/** The command line, with a store of its own. */
async function terminal() {
  const home = testHome();
  const [cli, api] = await Promise.all([builtCli(home), newProcess(home)]);
  const weir = (...args: string[]): RunningCli => {
    const run = cli([...args, '--json']);
    onTestFinished(() => void run.child.kill('SIGKILL'));
    return run;
  };
  const latestJob = async (): Promise<Job> => (await api.call('jobs.list', {}))[0]!;
  /** Asks from this process, since a command could take longer to start than the job has left. */
  const pause = async (): Promise<Job> => {
    await api.call('jobs.control', { jobId: (await latestJob()).id, request: 'pause' });
    await expect.poll(latestJob, SOON).toMatchObject({ state: 'paused' });
    return latestJob();
  };
  return { home, weir, latestJob, pause };
}

async function hasSent(run: RunningCli): Promise<RunningCli> {
  await expect.poll(() => run.stdout + run.stderr, SOON).toContain('"outcome":"sent"');
  return run;
}

function endOf({ status, lines }: Outcome): unknown[] {
  return [status, lines().at(-1)];
}

export function testDurableJobs(broker: ReplayBroker): void {
  const { url, adminUrl } = broker.profile;
  const applying = ['-c', url, ...(adminUrl ? ['--admin', adminUrl] : []), '--yes'];
  const subjectFlags = (topic: string): string[] => (broker.subjectIn ? ['--to-subject', broker.subjectIn(topic)] : []);
  const replay = (sources: string[], target: string): string[] => {
    return ['replay', ...sources, '--target', target, ...subjectFlags(target), ...applying];
  };
  const replayQueue = (queue: string, target: string): string[] => {
    return ['dlq', 'replay', queue, '--to', target, ...subjectFlags(target), ...applying];
  };
  async function topicWith(count: number, first = 0): Promise<string> {
    const topic = await broker.createTopic();
    await broker.write(topic, orders(first, count));
    return topic;
  }
  async function expectEachOnce(topic: string, count: number): Promise<string[]> {
    const values = await broker.read(topic, count);
    expect(seqsByKey(values)).toEqual(timesOver(1, count));
    return values;
  }

  test('a replay and a produce finish behind `head -5`', async () => {
    // More results than a job holds for its reader.
    const count = 12_000;
    const [queue, replayed, produced] = await Promise.all([
      topicWith(count),
      broker.createTopic(),
      broker.createTopic(),
    ]);
    const { home, latestJob } = await terminal();
    const file = join(home, 'orders.jsonl');
    const lines = orders(0, count).map(({ key, value }) => {
      const address = broker.subjectIn ? { subject: broker.subjectIn(produced) } : { key: { text: key } };
      return `${JSON.stringify({ ...address, value: { text: value } })}\n`;
    });
    writeFileSync(file, lines.join(''));

    for (const args of [replayQueue(queue, replayed), ['produce', produced, file, ...applying]]) {
      const command = [process.execPath, inProject('bin', 'weir.js'), ...args, '--json'];
      // It rejects unless the status of both is 0.
      const { stdout } = await promisify(execFile)(
        'bash',
        ['-o', 'pipefail', '-c', '"$@" | head -5', '-', ...command],
        {
          env: { ...process.env, WEIR_HOME: home },
        },
      );
      expect(stdout.trimEnd().split('\n')).toHaveLength(5);
      expect(await latestJob()).toMatchObject({ state: 'done', counts: { sent: count } });
    }
    for (const topic of [replayed, produced]) await expectEachOnce(topic, count);
  });

  test('a replay of a and b is refused while one of a runs, and afterwards sends only b', async () => {
    const [a, b, target] = await Promise.all([topicWith(200), topicWith(1, 200), broker.createTopic()]);
    const { weir, pause } = await terminal();
    const first = await hasSent(weir(...replay([a], target), '--rate', '50'));
    const { id } = await pause();
    const rival = await weir(...replay([a, b], target)).ended;
    expect([rival.status, rival.notices().at(-1)]).toMatchObject([
      3,
      { error: { code: 'JOB_RUNNING', message: expect.stringContaining(id) } },
    ]);

    expect(endOf(await weir('jobs', 'resume', id).ended)).toEqual([0, { job: id, request: 'resume' }]);
    expect(endOf(await first.ended)).toMatchObject([0, { sent: 200 }]);
    expect(endOf(await weir(...replay([a, b], target)).ended)).toMatchObject([0, { sent: 1, skipped: 200 }]);
    await expectEachOnce(target, 201);
  });

  test('a replay that is suspended past its lease, run again and then woken sends no more', async () => {
    const [source, target] = await Promise.all([topicWith(3000), broker.createTopic()]);
    const { home, weir } = await terminal();
    const first = await hasSent(weir(...replay([source], target), '--rate', '500'));
    using db = new DatabaseSync(join(home, 'weir.db'), { timeout: 30_000 });
    // Holding the store's lock keeps the process from being suspended with it.
    db.exec('BEGIN IMMEDIATE');
    first.child.kill('SIGSTOP');
    const suspendedAt = Date.now();
    db.exec('UPDATE lease_holders SET expires = expires - 60000; COMMIT');
    const second = await weir(...replay([source], target)).ended;
    expect(endOf(second)).toMatchObject([0, { failed: 0, unknown: 0 }]);

    // The store says that the lease has expired. The process trusts its last renewal for three seconds.
    await expect.poll(() => Date.now() - suspendedAt).toBeGreaterThan(3000);
    first.child.kill('SIGCONT');
    const { status, stderr } = await first.ended;
    expect([status, stderr]).toEqual([4, expect.stringContaining('lost its lease')]);
    await expectEachOnce(target, 3000);
  });

  test('after a pause, a quit and a kill, a replay keeps its letters, step, rate and target, as the log tells', async () => {
    const [queue, target] = await Promise.all([topicWith(3100), broker.createTopic()]);
    const { weir, latestJob, pause } = await terminal();
    const rate = 600;
    const input = ['--where', 'value.seq < 3000', '--set-field', 'value.status="mended"', '--rate', `${rate}`];
    const first = await hasSent(weir(...replayQueue(queue, target), ...input, '--again'));
    const { id } = await pause();
    first.child.kill('SIGTERM');
    expect(endOf(await first.ended)).toMatchObject([4, { state: 'cancelled', resumable: true }]);
    expect(first.notices().at(-1)!.error!.hint).toContain(`weir jobs resume ${id}`);
    const sentAtFirst = (await broker.read(target, first.lines().at(-1)!.sent as number)).length;
    // These match the filter, but were not in the plan.
    await broker.write(queue, orders(0, 50));

    const second = await hasSent(weir('jobs', 'resume', id));
    second.child.kill('SIGKILL');
    await second.ended;
    expect(await latestJob()).toMatchObject({ state: 'interrupted', resumable: true });

    const third = await weir('jobs', 'resume', id).ended;
    expect(endOf(third)).toMatchObject([0, { job: id, state: 'done', sent: 3000, skipped: 0, unknown: 0 }]);
    const values = await expectEachOnce(target, 3000);
    expect(values.filter((value) => !value.includes('mended'))).toEqual([]);

    const entries = (await weir('audit', '--job', id).ended).lines() as unknown as AuditEntry[];
    const asked = { queue, topic: target, choice: { where: 'value.seq < …' }, steps: ['set value.status'], rate };
    expect(entries).toMatchObject([
      { event: 'started', data: { input: { ...asked, again: true } } },
      { event: 'cancelled', data: { counts: { sent: sentAtFirst } } },
      { event: 'resumed', data: { run: 2 } },
      { event: 'interrupted' },
      { event: 'resumed', data: { run: 3 } },
      { event: 'done', data: { counts: { sent: 3000 } } },
    ]);
    expect(JSON.stringify(entries)).not.toContain('mended');
    // The first tenth of a second's letters go at once.
    const [resumedAt, doneAt] = entries.slice(-2).map(({ at }) => Date.parse(at));
    expect(doneAt! - resumedAt!).toBeGreaterThanOrEqual(((third.lines().length - 1) / rate) * 1000 - 300);
  });
}
