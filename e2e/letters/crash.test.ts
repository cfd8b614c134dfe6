import { setTimeout as sleep } from 'node:timers/promises';
import * as fc from 'fast-check';
import { afterAll, expect, test } from 'vitest';
import { REPLAY_HEADER } from '../../shared/model/dead-letter.ts';
import { freshNamespace, rest, startPrivatePulsar } from '../servers/pulsar.ts';
import { builtCli } from '../support/cli.ts';
import type { RunningCli } from '../support/cli.ts';
import { deadLetter, namespaceWithoutRetention } from '../support/dead-letters.ts';
import { scratchFolder } from '../support/engine.ts';
import { createTopic, reshape, routeOf } from '../support/pulsar-topics.ts';
import { startWitness } from '../witnesses/pulsar.ts';
import type { SeenMessage } from '../witnesses/pulsar.ts';

const LETTERS = 10_000;
const KEYS = 25;
const KILLS = 6;
const SLOW = 300_000;

const server = await startPrivatePulsar();
afterAll(() => server.stop());
const [cli, witness, namespace] = await Promise.all([
  builtCli(scratchFolder()),
  startWitness(server),
  freshNamespace(server),
]);
afterAll(() => witness.close());
const source = await createTopic(namespace, 'scalable', { server });
await witness.generate({ topic: source, count: LETTERS, keys: KEYS });
const queue = await deadLetter(witness, { topic: source }, server);

function weir(...args: string[]): RunningCli {
  return cli(['-c', server.serviceUrl, '--admin', server.adminUrl, '--json', ...args]);
}

async function untilSent(run: RunningCli, count: number): Promise<void> {
  while (run.stdout.split('"outcome":"sent"').length <= count) {
    if (run.status !== null) throw new Error(`The replay ended early. ${run.stderr} ${run.stdout.slice(-500)}`);
    await sleep(2);
  }
}

function sequencesByKey(messages: SeenMessage[]): Map<string, number[]> {
  const groups = [...Map.groupBy(messages, ({ key }) => String(key))];
  return new Map(groups.map(([key, all]) => [key, all.map(({ text }) => (JSON.parse(text!) as { seq: number }).seq)]));
}

async function kill(run: RunningCli): Promise<void> {
  run.child.kill('SIGKILL');
  await run.ended;
}

test(
  'killed at random points, across a split and a restart of the broker, each letter arrives once and in order',
  async () => {
    const target = await createTopic(namespace, 'scalable', { server });
    const replay = () => weir('dlq', 'replay', queue, '--to', target, '--superseded', 'unchecked', '--yes');
    const points = await fc.sample(fc.record({ sent: fc.nat(400), ms: fc.nat(40) }), { numRuns: KILLS, seed: 7 });
    for (const { sent, ms } of points) {
      const run = replay();
      await untilSent(run, sent + 1);
      await sleep(ms);
      await kill(run);
    }

    // Stopped during the split, so that it cannot finish first, and meets it with sends under way.
    const run = replay();
    await untilSent(run, 1);
    run.child.kill('SIGSTOP');
    await reshape(target, 'split/0', server);
    run.child.kill('SIGCONT');
    await untilSent(run, 1000);
    await server.restart();
    await run.ended;
    const last = await replay().ended;
    expect([last.status, last.lines().at(-1)]).toMatchObject([0, { failed: 0, unknown: 0 }]);

    // Java's consumer dead-letters a few messages twice, so its queue says what must arrive.
    const letters = await witness.read({ topic: queue, count: LETTERS });
    const seen = await witness.read({ topic: target, count: letters.length });
    expect(new Set(seen.map(({ properties }) => properties[REPLAY_HEADER])).size).toBe(letters.length);
    expect(new Set(seen.map(({ part }) => part)).size).toBe(3);
    const expected = sequencesByKey(letters);
    for (const sequence of expected.values()) sequence.sort((one, other) => one - other);
    expect(sequencesByKey(seen)).toEqual(expected);
  },
  SLOW,
);

test(
  'where the target no longer holds the range, unconfirmed letters are unknown until the operator decides',
  async () => {
    const unretained = await namespaceWithoutRetention(server);
    const target = await createTopic(unretained, 'plain', { server });
    const replay = (...flags: string[]) =>
      weir('replay', source, '--key', 'k3', '--target', target, '--superseded', 'unchecked', ...flags);
    const unconfirmed = async () => {
      const [plan] = (await replay().ended).lines() as [{ detail: { counts: { unconfirmed: number } } }];
      return plan.detail.counts.unconfirmed;
    };
    let doubtful = 0;
    while (doubtful === 0) {
      const run = replay('--yes');
      await untilSent(run, 1);
      await sleep(20);
      await kill(run);
      doubtful = await unconfirmed();
    }
    // Only a closed ledger is removed.
    await rest('PUT', `${routeOf(target)}/unload`, undefined, server);
    await rest('DELETE', `${routeOf(target)}/truncate`, undefined, server);

    const asked = await replay('--yes').ended;
    expect([asked.status, asked.lines().at(-1)]).toMatchObject([4, { sent: 0, unknown: doubtful }]);
    const decided = await replay('--yes', '--unknown', 'skip').ended;
    expect([decided.status, decided.lines().at(-1)]).toMatchObject([0, { failed: 0, unknown: 0 }]);
    expect(decided.lines().filter(({ reason }) => reason === 'May have been sent before')).toHaveLength(doubtful);
  },
  SLOW,
);
