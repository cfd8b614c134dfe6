// Jobs on the command line: without a reader, beside a rival, suspended, stopped and resumed.

import { execFileSync } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { DatabaseSync } from 'node:sqlite';
import { expect, onTestFinished, test } from 'vitest';
import { MIGRATIONS } from '../../electron/engine/store/migrations.ts';
import type { AuditEntry, Job } from '../../shared/model/change.ts';
import { loadReleasedStore } from '../fixtures/format-4/load.ts';
import { countIn, PASSWORD, startNatsWithAccounts } from '../fixtures/format-4/shop.ts';
import { testDurableJobs } from '../letters/durable-jobs.ts';
import { builtCli } from '../support/cli.ts';
import type { RunningCli } from '../support/cli.ts';
import { scratchFolder } from '../support/engine.ts';
import { newProcess, testHome } from '../support/identity.ts';
import { startNatsWitness } from '../witnesses/nats.ts';
import { natsStage, sequenced } from './support.ts';

const { server, witness } = await natsStage();
const home = scratchFolder();
const cli = await builtCli(home);

function weir(...args: string[]): RunningCli {
  const run = cli(args);
  onTestFinished(() => void run.child.kill('SIGKILL'));
  return run;
}

function write(...args: string[]): RunningCli {
  return weir(...args, '-c', server.url, '--yes', '--json');
}

async function streamOf(count: number): Promise<string> {
  const stream = await witness.createStream();
  await witness.publish(sequenced(stream, count));
  return stream;
}

function replay(sources: string[], target: string, ...more: string[]): RunningCli {
  return write('replay', ...sources, '--target', target, '--to-subject', `${target}.new`, ...more);
}

function produce(target: string, count: number): RunningCli {
  const file = join(home, `${target}.jsonl`);
  const line = (index: number) => JSON.stringify({ subject: `${target}.new`, value: { text: `private ${index}` } });
  writeFileSync(file, Array.from({ length: count }, (_, index) => `${line(index)}\n`).join(''));
  return write('produce', target, file);
}

async function hasBegun(target: string): Promise<void> {
  await expect.poll(() => countIn(witness, target), { interval: 20, timeout: 60_000 }).toBeGreaterThan(0);
}

async function jobOn(topic: string): Promise<Job> {
  return (await (await newProcess(home)).call('jobs.list', {})).find((job) => job.topic === topic)!;
}

testDurableJobs({
  profile: { url: server.url },
  createTopic: () => witness.createStream(),
  write: (topic, messages) =>
    witness.publish(messages.map(({ key, value }) => ({ subject: `${topic}.${key}`, value }))),
  async read(topic) {
    const fetching = { max_messages: await countIn(witness, topic) };
    return Array.fromAsync(await (await witness.js.consumers.get(topic)).fetch(fetching), (message) =>
      message.string(),
    );
  },
  subjectIn: (topic) => `${topic}.new`,
});

test('a replay and a produce finish after their pipes have closed and their terminal has hung up', async () => {
  const [source, replayed, produced] = [await streamOf(2500), await streamOf(0), await streamOf(0)];
  const runs = [replay([source], replayed), produce(produced, 6000)];
  for (const { child } of runs) {
    child.stdout.once('data', () => {
      child.stdout.destroy();
      child.stderr.destroy();
      child.kill('SIGHUP');
    });
  }
  expect(await Promise.all(runs.map(({ ended }) => ended))).toMatchObject([{ status: 0 }, { status: 0 }]);
  expect([await countIn(witness, replayed), await countIn(witness, produced)]).toEqual([2500, 6000]);

  const entries = (await weir('audit', produced, '--json').ended).lines() as unknown as AuditEntry[];
  expect(entries).toMatchObject([
    { event: 'started', data: { input: { topic: produced, transaction: false } } },
    { event: 'done', data: { counts: { sent: 6000 } } },
  ]);
  expect(JSON.stringify(entries)).not.toContain('private');
});

test.runIf(process.platform === 'linux')('a produce whose disk fills stops with true counts', async () => {
  const target = await streamOf(0);
  const run = produce(target, 40_000);
  // While nothing reads its results, the job waits.
  run.child.stdout.pause();
  await hasBegun(target);
  execFileSync('prlimit', ['--pid', String(run.child.pid), '--fsize=1']);
  const fullAt = Date.now();
  await expect.poll(() => Date.now() - fullAt).toBeGreaterThan(3000);
  run.child.stdout.resume();
  const { status, stderr, lines } = await run.ended;
  expect([status, stderr]).toEqual([4, expect.stringMatching(/not in the audit log.*\n.*disk is full/)]);
  const sent = lines().filter(({ outcome }) => outcome === 'sent').length;
  expect([sent < 40_000, await countIn(witness, target)]).toEqual([true, sent]);
});

test('a job is resumed only on its own account, with the password given again, and not once it is abandoned', async () => {
  await using shared = await startNatsWithAccounts();
  await using inA = await startNatsWitness(shared.url, { user: 'a', pass: PASSWORD });
  await using inB = await startNatsWitness(shared.url, { user: 'b', pass: PASSWORD });
  for (const account of [inA, inB]) {
    for (const name of ['source', 'copies']) await account.createStream({ name });
    await account.publish(sequenced('source', 100));
  }
  const as = (user: string) => ['-c', shared.url.replace('://', `://${user}:${PASSWORD}@`)];
  const args = ['replay', 'source', '--target', 'copies', '--to-subject', 'copies.new', '--rate', '1', '--yes'];
  const first = weir(...args, ...as('a'));
  await expect.poll(() => countIn(inA, 'copies'), { timeout: 60_000 }).toBeGreaterThan(0);
  first.child.kill('SIGTERM');
  await first.ended;
  const { id } = await jobOn('copies');
  const refusalOf = async (...flags: string[]) =>
    (await weir('jobs', 'resume', id, '--json', ...flags).ended).notices().at(-1)!.error!.code;

  expect(await Promise.all([refusalOf(), refusalOf(...as('b')), refusalOf('--to-connection', server.url)])).toEqual([
    'SECRET_UNAVAILABLE',
    'PLAN_STALE',
    'INVALID_INPUT',
  ]);
  // Flags describe the connection that -c names, so alone they are refused and not ignored.
  expect(await refusalOf('--max-rate', '5')).toBe('INVALID_INPUT');
  expect(await countIn(inB, 'copies')).toBe(0);

  const api = await newProcess(home);
  await api.call('jobs.abandon', { jobId: id });
  await expect(api.call('jobs.resume', { jobId: id })).rejects.toThrow(/was abandoned/);
});

test.each([4, 5])('a store of format %i keeps its jobs, audit log, connections and journal', async (format) => {
  const oldHome = testHome();
  await using _servers = await loadReleasedStore(oldHome);
  const contents = () => {
    using db = new DatabaseSync(join(oldHome, 'weir.db'));
    const queries = ['profile FROM connections', 'entry FROM audit', 'entry FROM replay_journal', 'code FROM mutes'];
    return queries.map((query) => db.prepare(`SELECT ${query} ORDER BY rowid`).all());
  };
  let jobs: Job[];
  {
    using db = new DatabaseSync(join(oldHome, 'weir.db'));
    db.exec(`${MIGRATIONS.slice(4, format).join('\n')} PRAGMA user_version = ${format}`);
    const rows = db.prepare('SELECT job FROM jobs ORDER BY rowid DESC').all();
    jobs = rows.map(({ job }) => JSON.parse(String(job)) as Job);
  }
  const before = contents();

  const upgraded = await builtCli(oldHome);
  const listed = (await upgraded(['jobs', '--json']).ended).lines();
  expect([listed.length, listed]).toEqual([4, jobs.map((job) => ({ ...job, run: 1, resumable: false }))]);
  expect(contents()).toEqual(before);
  const { status, stderr } = await upgraded(['jobs', 'resume', jobs[0]!.id]).ended;
  expect([status, stderr]).toEqual([1, expect.stringContaining('has run to its end')]);
});
