import { expect, test } from 'vitest';
import { sharedKafka } from '../servers/kafka.ts';
import { builtCli } from '../support/cli.ts';
import { scratchFolder } from '../support/engine.ts';
import { kafkaWitness } from './support.ts';

const cli = await builtCli(scratchFolder());
const witness = await kafkaWitness();
const weir = (...args: string[]) => cli(['-c', sharedKafka().url, '--json', ...args]).ended;

const MINUTE = 60_000;
const start = Math.floor(Date.now() / MINUTE) * MINUTE - 180 * MINUTE;
const iso = (minute: number) => new Date(start + minute * MINUTE).toISOString();
const clock = (minute: number) => iso(minute).slice(11, 19);

/** Offset N of each of these partitions is stamped at minute N. */
async function topicWith(partitions: number, filled: number[]): Promise<string> {
  const topic = await witness.createTopic({ partitions });
  const messages = filled.flatMap((partition) =>
    Array.from({ length: 40 }, (_, n) => ({ partition, key: 'k', value: `v${n}`, timestamp: start + n * MINUTE })),
  );
  await witness.produce({ topic, messages });
  return topic;
}
const [single, wide] = await Promise.all([topicWith(1, [0]), topicWith(12, [1, 10])]);

test('a time of day and a number since 1970 are those times, and stderr says so', async () => {
  const read = await weir('read', single, '--from', String(start + 5 * MINUTE), '--to', clock(7));
  expect(read.lines().map(({ position }) => position)).toEqual(['0/5', '0/6', '0/7']);
  expect(read.notices()).toMatchObject([
    { warning: { code: 'READ_AS', place: iso(5), message: expect.stringContaining('UTC, milliseconds since 1970') } },
    { warning: { code: 'READ_AS', input: clock(7), place: iso(7) } },
  ]);
  for (const command of [
    ['heads', single],
    ['key', 'get', single, 'k'],
  ]) {
    const outcome = await weir(...command, '--at', String((start + 9 * MINUTE) / 1000));
    expect(outcome.lines()).toMatchObject([{ value: { text: 'v9' } }]);
    expect(outcome.notices()[0]).toMatchObject({ warning: { code: 'READ_AS', place: iso(9) } });
  }
  expect(await weir('read', single, '--from', iso(5), '--to', '0/6')).toMatchObject({ status: 0, stderr: '' });
});

test('text that is both a time and the id of a message is a question, and only then', async () => {
  const both = await weir('read', wide, '--from', '10:30');
  expect(both).toMatchObject({ status: 2, stdout: '' });
  expect(both.notices()).toMatchObject([
    { error: { hint: expect.stringMatching(/write \S+T10:30:00.000Z.*write 10\/30/) } },
  ]);
  for (const time of ['10:45', '11:30']) {
    const { notices } = await weir('read', wide, '--from', time, '--limit', '1');
    expect(notices()[0]).toMatchObject({ warning: { kind: 'time', place: expect.stringContaining(`T${time}:00`) } });
  }
});

test("the ids of Kafka's tools are still ids", async () => {
  for (const [topic, id, position] of [
    [wide, '1:30', '1/30'],
    [wide, '10@30', '10/30'],
    [single, '30', '0/30'],
  ] as const) {
    const { lines, notices } = await weir('read', topic, '--from', id, '--limit', '1');
    expect(lines()).toMatchObject([{ position }]);
    expect(notices()).toMatchObject([{ warning: { kind: 'message', message: expect.stringContaining(position) } }]);
  }
});

test('a reset to a time of day names its reading in the plan, and goes there', async () => {
  const group = `${single}-group`;
  await witness.commit(group, single, { 0: 40 });
  const reset = await weir('consumers', 'reset', single, group, '--to', clock(20), '--yes');
  expect(reset.stdout).toContain(`${iso(20).slice(0, 10)} ${clock(20)} UTC`);
  expect(reset.notices()[0]).toMatchObject({ warning: { code: 'READ_AS', place: iso(20) } });
  expect(await witness.committed(group, single)).toEqual({ 0: 20 });
});
