import { expect, test } from 'vitest';
import type { ReplayPreview } from '../../shared/model/dead-letter.ts';
import { resultOf } from '../checks/support.ts';
import { builtCli } from '../support/cli.ts';
import { attachedEngine, connection, scratchFolder } from '../support/engine.ts';
import { holesOf } from '../support/overtaken.ts';
import { natsStage } from './support.ts';

const { server, witness } = await natsStage();
const { streams } = witness.manager;
const cli = await builtCli(scratchFolder());
const start = (...args: string[]) => cli(['-c', server.url, '--json', ...args]);
/** At this rate, no test lasts long enough for a whole queue to be read. */
const [LETTERS, RATE] = [5000, 40];
const slow = await attachedEngine({ url: server.url, readOnly: false, maxMessagesPerSecond: RATE });

async function filledQueue(length = LETTERS): Promise<string> {
  const queue = await witness.createStream({ allow_direct: true });
  const headers: [string, string][] = [['x-ruststream-retry-count', '3']];
  await witness.publish(Array.from({ length }, (_, n) => ({ subject: `${queue}.dead`, value: `${n}`, headers })));
  return queue;
}

/** Purges the queue once a read of all of it has got past its first letters. */
async function purgedDuring<T>(queue: string, reading: () => Promise<T>): Promise<T> {
  const gets = witness.connection.subscribe(`$JS.API.DIRECT.GET.${queue}`);
  await witness.connection.flush();
  const result = reading();
  for await (const get of gets) if (get.json<{ seq: number }>().seq > 2 * RATE) break;
  await streams.purge(queue);
  return result;
}

test.each(['show', 'groups', 'list'])(
  'dlq %s names the letters that went meanwhile, with status 4',
  async (command) => {
    const queue = await filledQueue();
    const args = command === 'list' ? ['list'] : [command, queue];
    const run = await purgedDuring(queue, () => start('--max-rate', String(RATE), 'dlq', ...args).ended);
    expect([run.status, holesOf(run).at(-1)]).toMatchObject([
      4,
      { topic: queue, reason: 'removed', to: String(LETTERS + 1) },
    ]);
  },
);

test('a check does not pass on part of a queue, and a plan says what it lacks', async () => {
  const queue = await filledQueue();
  const result = await purgedDuring(queue, () => resultOf(slow, { check: 'dead-letters', queue, max: LETTERS }));
  expect(result).toMatchObject({ passed: false, detail: expect.stringMatching(/unknown\. Not read in/) });

  const [other, topic] = [await filledQueue(), await witness.createStream()];
  const opened = await purgedDuring(other, () =>
    Array.fromAsync(slow.stream('letters.open', { connection, from: { queue: other } })),
  );
  const { setId, read, coverage } = opened.at(-1)!;
  expect(read + coverage!.holes[0]!.amount!.count).toBe(LETTERS);
  const { warnings } = await slow.call('letters.replay', { setId: setId!, topic, subject: `${topic}.a` });
  expect(warnings).toContain(coverage!.holes[0]!.message);
});

/** A replay of 1,000 letters that was killed while some of its copies were stored, and not yet in the journal. */
async function killedReplay() {
  const queue = await filledQueue(1000);
  const topic = await witness.createStream({ duplicate_window: 3600e9 });
  await witness.publish([{ subject: `${topic}.other`, value: 'older than every copy' }]);
  const replay = (...flags: string[]) =>
    start('dlq', 'replay', queue, '--to', topic, '--to-subject', `${topic}.copy`, ...flags);
  let unconfirmed = 0;
  while (unconfirmed === 0) {
    const copies = witness.connection.subscribe(`${topic}.copy`, { max: 1 });
    const run = replay('--yes');
    await Array.fromAsync(copies);
    run.child.kill('SIGKILL');
    await run.ended;
    ({ unconfirmed } = ((await replay().ended).lines()[0]!.detail as ReplayPreview).counts);
  }
  return { topic, unconfirmed, replay };
}

const purge = (topic: string) => streams.purge(topic);
const purgeSubject = (topic: string) => streams.purge(topic, { filter: `${topic}.copy` });

async function purgeAndRestart(topic: string): Promise<void> {
  await purge(topic);
  const reconnected = (async () => {
    for await (const { type } of witness.connection.status()) if (type === 'reconnect') return;
  })();
  await Promise.all([server.restart(), reconnected]);
}

test('unconfirmed letters whose copies were purged are repeated while the stream still drops a repeat', async () => {
  const { topic, replay } = await killedReplay();
  await purge(topic);
  expect((await replay('--yes').ended).status).toBe(0);
  expect((await streams.info(topic)).state.last_seq).toBe(1001);
});

test.each([
  [
    'purged of their subject, after its duplicate window',
    (topic: string) => purgeSubject(topic).then(() => streams.update(topic, { duplicate_window: 100e6 })),
  ],
  ['purged, on a server that has restarted and so forgotten their ids', purgeAndRestart],
  ['made again', (name: string) => streams.delete(name).then(() => witness.createStream({ name }))],
])('unconfirmed letters are not sent again to a target that was %s', async (_, happen) => {
  const { topic, unconfirmed, replay } = await killedReplay();
  await happen(topic);
  const again = await replay('--yes').ended;
  expect([again.status, again.lines().at(-1)]).toMatchObject([4, { sent: 0, unknown: unconfirmed }]);
});
