import { spawnSync } from 'node:child_process';
import { join } from 'node:path';
import { DatabaseSync } from 'node:sqlite';
import { expect, test } from 'vitest';
import { inProject } from '../../build/project.ts';
import type { EngineClient } from '../../electron/engine/api/engine.ts';
import type { JournalEntry } from '../../electron/engine/dead-letters/journal.ts';
import type { LetterOutcome } from '../../electron/engine/dead-letters/journal-state.ts';
import { REPLAY_HEADER } from '../../shared/model/dead-letter.ts';
import { FaultyNetwork } from '../faults/faulty-network.ts';
import { loadReleasedStore } from '../fixtures/format-4/load.ts';
import { countIn } from '../fixtures/format-4/shop.ts';
import { killWithSendsHeld, openSet, orders, planQueue, resumed } from '../letters/exact-replay.ts';
import { runUntilSendsHeld, seqsByKey, statusesOf, testExactReplay, timesOver } from '../letters/exact-replay.ts';
import { startNats } from '../servers/nats.ts';
import { applied } from '../support/changes.ts';
import { builtCli } from '../support/cli.ts';
import { connection } from '../support/engine.ts';
import { diagnosis } from '../support/findings.ts';
import { newProcess, testHome } from '../support/identity.ts';
import { startNatsWitness } from '../witnesses/nats.ts';
import { natsStage } from './support.ts';

const { server, witness } = await natsStage();
const profile = { url: server.url };

function write(topic: string, messages: { key: string; value: string }[]): Promise<void> {
  return witness.publish(messages.map(({ key, value }) => ({ subject: `${topic}.${key}`, value })));
}

async function read(topic: string): Promise<string[]> {
  const count = await countIn(witness, topic);
  const messages = count === 0 ? [] : await (await witness.js.consumers.get(topic)).fetch({ max_messages: count });
  return Array.fromAsync(messages, (message) => message.string());
}

testExactReplay({ profile, createTopic: () => witness.createStream(), write, read, subjectIn: (to) => `${to}.copy` });

/** A queue whose letters name no source, and a stream for their copies. */
async function shop(count: number) {
  const [queue, topic, home] = [await witness.createStream(), await witness.createStream(), testHome()];
  await write(queue, orders(0, count));
  const api = await newProcess(home, profile);
  const markSource = (source: string) =>
    api.call('queues.mark', { connection, topic: queue, mark: { isQueue: true, source } });
  const to = { topic, subject: `${topic}.copy` };
  const command = ['-c', server.url, 'dlq', 'replay', queue, '--to', topic, '--to-subject', to.subject];
  return { queue, topic, home, api, to, command, markSource };
}

async function waitingIn(api: EngineClient, topic: string): Promise<string | undefined> {
  const { findings } = await diagnosis(api, { topic });
  return findings.find(({ code }) => code === 'dead-letters')?.message;
}

test('letters without a source are settled by a mark or a final home, and findings follow', async () => {
  const { queue, topic, api, to, markSource } = await shop(5);
  const plan = await planQueue(api, queue, to);
  expect(plan.warnings).toContainEqual(expect.stringMatching(/^The source of 5 letters is unknown/));
  await applied(api, plan);
  expect(await statusesOf(api, queue)).toEqual({ rehearsed: 5 });
  await markSource(topic);
  expect([await statusesOf(api, queue), await waitingIn(api, queue)]).toEqual([{ replayed: 5 }, undefined]);
  const source = await witness.createStream();
  await markSource(source);
  expect(await waitingIn(api, queue)).toMatch(/\b5 dead letters/);

  const final = await planQueue(api, queue, { ...to, final: true });
  expect(final.detail.counts).toMatchObject({ toSend: 0, madeFinal: 5 });
  await applied(api, final);
  expect([await statusesOf(api, queue), await waitingIn(api, queue)]).toEqual([{ replayed: 5 }, undefined]);
  expect((await applied(api, planQueue(api, queue, { subject: `${source}.a` }))).counts).toEqual({ skipped: 5 });
  expect([await countIn(witness, topic), await countIn(witness, source)]).toEqual([5, 0]);
});

test('another subject of the source is a rehearsal, and a scratch stream that is made again is a new target', async () => {
  const [source, scratch] = [await witness.createStream(), await witness.createStream()];
  const queue = await witness.createStream({ subjects: [`$JS.EVENT.ADVISORY.CONSUMER.MSG_TERMINATED.${source}.*`] });
  await write(source, orders(0, 2));
  await witness.addConsumer(source, 'billing');
  await witness.take(source, 'billing', 2, (message) => message.term());
  await expect.poll(() => countIn(witness, queue)).toBe(2);
  const api = await newProcess(testHome(), profile);
  const counts = async (input = {}) => (await applied(api, planQueue(api, queue, input))).counts;

  expect(await counts({ subject: `${source}.k0` })).toEqual({ sent: 2 });
  expect(await statusesOf(api, queue)).toEqual({ replayed: 1, rehearsed: 1 });
  expect(await counts()).toEqual({ sent: 1, skipped: 1 });
  const subjects = (await witness.read(source)).map(({ subject }) => subject.slice(-2));
  expect(subjects.toSorted()).toEqual(['k0', 'k0', 'k0', 'k1', 'k1']);

  const rehearsal = { topic: scratch, subject: `${scratch}.a` };
  expect([await counts(rehearsal), await counts(rehearsal)]).toEqual([{ sent: 2 }, { skipped: 2 }]);
  await witness.manager.streams.delete(scratch);
  await witness.createStream({ name: scratch });
  expect([await counts(rehearsal), await countIn(witness, scratch)]).toEqual([{ sent: 2 }, 2]);
});

test("a queue knows its unfinished replay to another cluster, and that cluster's queue of the same name does not", async () => {
  await using other = await startNats();
  await using far = await startNatsWitness(other.url);
  const { api, queue } = await shop(3);
  const topic = await far.createStream({ name: queue });
  await api.call('connections.attach', { profile: { name: 'far', url: other.url, readOnly: false } });
  const plan = await planQueue(api, queue, { topic, targetConnection: 'far', rate: 0.01 });
  const { id } = await api.call('jobs.start', { planId: plan.id });
  expect(await api.call('queues.replays', { connection, topic: queue })).toEqual([id]);
  expect(await api.call('queues.replays', { connection: 'far', topic: queue })).toEqual([]);
  await api.call('jobs.control', { jobId: id, request: 'cancel' });
});

test('sending again leaves out discarded letters and the trial, unless it is asked for them', async () => {
  const { queue, topic, api, to, markSource } = await shop(4);
  await markSource(topic);
  await applied(api, planQueue(api, queue, { ...to, limit: 3 }));
  const choice = { where: 'value.seq >= 2' };
  await applied(api, api.call('letters.discard', { setId: await openSet(api, { queue }), choice }));
  expect(await statusesOf(api, queue)).toEqual({ replayed: 3, discarded: 1 });

  const trial = await applied(api, planQueue(api, queue, { ...to, again: true, limit: 1 }));
  const rest = await planQueue(api, queue, { ...to, again: true, after: [trial.id] });
  expect(Object.fromEntries(rest.detail.skipped)).toEqual({ 'Sent by the job before': 1, Discarded: 2 });
  await applied(api, rest);
  expect(seqsByKey(await read(topic))).toEqual({ k0: [0, 0], k1: [1, 1], k2: [2] });
  expect((await applied(api, planQueue(api, queue, { ...to, discarded: true }))).counts).toEqual({
    sent: 1,
    skipped: 3,
  });
  expect(await statusesOf(api, queue)).toEqual({ replayed: 4 });
});

test('unconfirmed letters that are discarded stay discarded, though recovery finds their copies', async () => {
  const { queue, topic, home, api, to, command, markSource } = await shop(600);
  await markSource(topic);
  await using network = new FaultyNetwork();
  await killWithSendsHeld(network, home, command);
  await network.deliverHeld();
  const { unconfirmed = 0, waiting = 0 } = await statusesOf(api, queue);
  expect(unconfirmed).toBeGreaterThan(0);
  const choice = { group: { by: 'status', value: 'unconfirmed' } };
  await applied(api, api.call('letters.discard', { setId: await openSet(api, { queue }), choice }));
  const stored = await countIn(witness, topic);
  await applied(api, planQueue(api, queue, to));
  expect(await statusesOf(api, queue)).toEqual({ replayed: 600 - unconfirmed, discarded: unconfirmed });
  expect(new Set(await read(topic)).size).toBe(stored + waiting);
  expect(await countIn(witness, topic)).toBe(stored + waiting);
});

test('the plan and the result say so when an old journal leaves nothing to fence', async () => {
  const { queue, topic, home, api, to, command } = await shop(600);
  await using network = new FaultyNetwork();
  await killWithSendsHeld(network, home, command);
  using db = new DatabaseSync(join(home, 'weir.db'));
  const since = ['source', 'subject', 'job', 'sendKey', 'token', 'target.isOtherCluster'];
  db.exec(`UPDATE replay_journal SET entry = json_remove(entry, ${since.map((field) => `'$.fact.${field}'`).join()})`);

  const plan = await planQueue(api, queue, { ...to, final: true });
  const risk = expect.stringMatching(/cannot be fenced.*can arrive twice/);
  expect(plan.warnings).toContainEqual(risk);
  expect((await applied(api, plan)).note).toEqual(risk);
  // What format 5 recorded of letters without a source still counts as their replay.
  expect(await statusesOf(api, queue)).toEqual({ replayed: 600 });
  expect(seqsByKey(await read(topic))).toEqual(timesOver(1, 600));
});

test('what the released version sent elsewhere is not sent there twice, and is still owed to its source', async () => {
  const home = testHome();
  await using released = await loadReleasedStore(home);
  const api = await newProcess(home, { url: released.plainUrl });
  expect(await statusesOf(api, 'dead')).toEqual({ rehearsed: 20 });
  const again = await applied(api, planQueue(api, 'dead', { topic: 'copies', subject: 'copies.new' }));
  expect(again.counts).toEqual({ skipped: 20 });
  expect((await applied(api, planQueue(api, 'dead'))).counts).toEqual({ sent: 20 });
  expect(await countIn(released.witnesses.shop, 'orders')).toBe(110);
});

test('a replay that the released version left half done is finished, and its discards stand', async () => {
  const home = testHome();
  await using released = await loadReleasedStore(home);
  const client = released.witnesses.shop;
  {
    // The released store's one row becomes three, in the shapes that the release wrote.
    using db = new DatabaseSync(join(home, 'weir.db'));
    const row = db.prepare(
      "DELETE FROM replay_journal WHERE entry ->> '$.fact.target.connection' = 'shop' RETURNING *",
    );
    const { cluster, entry } = row.get() as { cluster: string; entry: string };
    const { fact, letters } = JSON.parse(entry) as JournalEntry<LetterOutcome>;
    const [at, target] = [fact.at, { ...fact.target, topic: 'orders' }];
    const watermark = { at, ends: { 0: '91' }, floors: { 0: null } };
    for (const each of [
      { fact: { state: 'sent', at, target }, letters: letters.slice(0, 2), positions: ['0/91', '0/92'] },
      { fact: { state: 'sending', at, target, watermark }, letters: letters.slice(2, 10) },
      { fact: { state: 'discarded', at }, letters: letters.slice(17) },
    ]) {
      const insert = db.prepare("INSERT INTO replay_journal (cluster, topic, state, entry) VALUES (?, 'dead', ?, ?)");
      insert.run(cluster, each.fact.state, JSON.stringify(each));
    }
  }
  const values = Array.from({ length: 17 }, (_, index) => `v${index}`);
  await client.publish(
    values.slice(0, 5).map((value, index) => {
      return { subject: 'orders.new', value, headers: [[REPLAY_HEADER, `dead#0/${index + 1}`]] };
    }),
  );

  const api = await newProcess(home, { url: released.plainUrl });
  expect(await statusesOf(api, 'dead')).toEqual({ replayed: 2, unconfirmed: 8, waiting: 7, discarded: 3 });
  const job = await applied(api, planQueue(api, 'dead'));
  expect([job.counts, job.note]).toEqual([{ sent: 12, skipped: 8 }, expect.stringContaining('cannot be fenced')]);
  expect((await client.read('orders')).slice(90).map((message) => message.string())).toEqual(values);
  expect(await statusesOf(api, 'dead')).toEqual({ replayed: 17, discarded: 3 });
});

test("when the store's disk fills, the counts are what the target has, and the job can be finished", async () => {
  const { topic, home, api, command } = await shop(3000);
  await builtCli(home);
  const weir = [process.execPath, inProject('bin', 'weir.js'), ...command, '--rate', '1000', '--yes', '--json'];
  // A limit on file size fills the disk for one process, without root.
  const { status, stdout, stderr } = spawnSync('sh', ['-c', 'ulimit -f 2400 && exec "$@"', 'sh', ...weir], {
    env: { ...process.env, WEIR_HOME: home },
    encoding: 'utf8',
  });
  expect([status, stderr]).toEqual([4, expect.stringContaining('its disk is full')]);
  const stored = await countIn(witness, topic);
  expect([stored > 0, stored < 3000]).toEqual([true, true]);
  expect(JSON.parse(stdout.trimEnd().split('\n').at(-1)!)).toMatchObject({ sent: stored, failed: 0, unknown: 0 });

  const [stopped] = await api.call('jobs.list', {});
  expect((await resumed(api, stopped!.id)).counts).toEqual({ sent: 3000 });
  expect(seqsByKey(await read(topic))).toEqual(timesOver(1, 3000));
});

test("a sender that wakes with its receipts after it has lost its lease leaves its successor's journal alone", async () => {
  const { queue, topic, home, api, to, command } = await shop(600);
  await using network = new FaultyNetwork();
  const sleeper = await runUntilSendsHeld(network, home, command);
  sleeper.child.kill('SIGSTOP');
  await network.deliverHeld();
  using db = new DatabaseSync(join(home, 'weir.db'), { timeout: 30_000 });
  db.exec('UPDATE lease_holders SET expires = 0');
  expect((await applied(api, planQueue(api, queue, to))).state).toBe('done');
  const journal = () => db.prepare('SELECT id, entry FROM replay_journal').all();
  const before = journal();

  sleeper.child.kill('SIGCONT');
  expect((await sleeper.ended).status).toBe(4);
  expect(journal()).toEqual(before);
  expect(seqsByKey(await read(topic))).toEqual(timesOver(1, 600));
});
