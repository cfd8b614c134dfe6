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

test.each([
  ['purged', (topic: string) => streams.purge(topic)],
  ['purged of their subject', (topic: string) => streams.purge(topic, { filter: `${topic}.copy` })],
  ['made again', (name: string) => streams.delete(name).then(() => witness.createStream({ name }))],
])('unconfirmed letters are not sent again to a target that was %s', async (_, happen) => {
  const [queue, topic] = [await filledQueue(1000), await witness.createStream()];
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
  await happen(topic);
  const again = await replay('--yes').ended;
  expect([again.status, again.lines().at(-1)]).toMatchObject([4, { sent: 0, unknown: unconfirmed }]);
});
