import { once } from 'node:events';
import { expect, test } from 'vitest';
import { sharedKafka } from '../servers/kafka.ts';
import { builtCli } from '../support/cli.ts';
import type { RunningCli } from '../support/cli.ts';
import { connection, gather, numbered, read, scratchFolder, valuesOf } from '../support/engine.ts';
import { produceStamped } from '../support/kafka-records.ts';
import { freshName } from '../witnesses/kafka.ts';
import { holesOf, kafkaEngine, kafkaWitness, printedValues } from './support.ts';

const MESSAGES = 150_000;
const HOUR_MS = 3_600_000;
const [witness, api, start] = await Promise.all([kafkaWitness(), kafkaEngine(), builtCli(scratchFolder())]);
const weir = (...args: string[]): RunningCli => start(['-c', sharedKafka().url, ...args]);
const fill = (topic: string, count = MESSAGES): Promise<void> =>
  witness.generate({ topic, count, keys: 10, settings: { 'compression.type': 'lz4' } });

/** It has printed its first lines, and waits for them to be taken. */
async function stalledRead(): Promise<{ topic: string; run: RunningCli }> {
  const topic = await witness.createTopic();
  await fill(topic);
  const run = weir('--json', 'read', topic);
  await once(run.child.stdout, 'data');
  run.child.stdout.pause();
  return { topic, run };
}

async function stoppedRead(): Promise<{ topic: string; printed: number; token: string }> {
  const { topic, run } = await stalledRead();
  run.child.kill('SIGINT');
  run.child.stdout.resume();
  const { lines, notices } = await run.ended;
  return { topic, printed: lines().length, token: String(notices().at(-1)?.warning?.resume) };
}

/** With more records than before, so that every old offset is valid again. */
async function recreate(name: string): Promise<void> {
  await witness.deleteTopic(name);
  await witness.createTopic({ name });
  await witness.generate({
    topic: name,
    count: MESSAGES + 1000,
    keys: 1,
    needleEvery: 1,
    settings: { 'compression.type': 'lz4' },
  });
}

test('a purge that gets ahead of a slow read is named, and every other message is printed', async () => {
  const { topic, run } = await stalledRead();
  await witness.deleteRecords(topic, 0, MESSAGES - 500);
  run.child.stdout.resume();
  const outcome = await run.ended;
  const positions = outcome.lines().map(({ position }) => position);
  const reached = positions.length - 500;
  expect(positions.slice(reached - 1, reached + 1)).toEqual([`0/${reached - 1}`, `0/${MESSAGES - 500}`]);
  const amount = { count: MESSAGES - 500 - reached, unit: 'offsets' };
  expect(holesOf(outcome)).toMatchObject([{ reason: 'removed', from: `${reached}`, to: `${MESSAGES - 500}`, amount }]);
  expect(outcome.status).toBe(4);
});

test('a slow read prints nothing of a new topic of the same name, and says what it lost', async () => {
  const { topic, run } = await stalledRead();
  await recreate(topic);
  run.child.stdout.resume();
  const outcome = await run.ended;
  expect(outcome.stdout.includes('needle')).toBe(false);
  expect(holesOf(outcome)).toMatchObject([{ reason: 'removed', from: `${outcome.lines().length}`, to: `${MESSAGES}` }]);
  expect(outcome.status).toBe(4);
});

test('a resumed read names what a purge took meanwhile, and then what a new topic of the name did', async () => {
  const { topic, printed, token } = await stoppedRead();
  await witness.deleteRecords(topic, 0, MESSAGES - 2);
  const purged = await weir('--json', 'read', topic, '--resume', token).ended;
  expect([purged.status, purged.lines().length]).toEqual([4, 2]);
  expect(holesOf(purged)).toMatchObject([{ reason: 'removed', from: `${printed}`, to: `${MESSAGES - 2}` }]);

  await recreate(topic);
  const replaced = await weir('--json', 'read', topic, '--resume', token).ended;
  expect([replaced.status, replaced.lines().length]).toEqual([4, 0]);
  expect(holesOf(replaced)).toMatchObject([{ reason: 'removed', from: `${printed}`, to: `${MESSAGES}` }]);
});

test('a tail ends when its topic is made again', async () => {
  const name = await witness.createTopic();
  await using tail = gather((tailing) =>
    api.stream('messages.read', { connection, topics: [name], follow: true }, tailing),
  );
  await witness.produce({ topic: name, messages: [{ value: 'old' }] });
  const seen = () => valuesOf(tail.items.flatMap(({ messages }) => messages));
  await expect.poll(() => tail.items.length).toBeGreaterThan(0);
  await witness.deleteTopic(name);
  await witness.createTopic({ name });
  await witness.produce({ topic: name, messages: numbered(0, 5) });
  await expect.poll(() => tail.error).toMatchObject({ code: 'TOPIC_NOT_FOUND' });
  expect(seen().filter((value) => value !== 'old')).toEqual([]);
});

test('a range of time finds its records, in whatever order they were stamped', async () => {
  const topic = await witness.createTopic();
  const messages = [5, 1, 4, 3, 0].map((hours) => ({ value: `${hours}h`, timestamp: Date.now() - hours * HOUR_MS }));
  await witness.produce({ topic, messages });
  const outcome = await weir('--json', 'read', topic, '--from', '270m', '--to', '150m').ended;
  expect([outcome.status, printedValues(outcome), holesOf(outcome)]).toEqual([0, ['4h', '3h'], []]);
});

test('a time is found beyond a segment whose only record that late was purged', async () => {
  const topic = await witness.createTopic({ configs: { 'segment.ms': '1000' } });
  const now = Date.now();
  // A record that is later than its segment's first by more than segment.ms begins the next.
  for (const hours of [[3, 1, 5], [0.5]]) {
    await witness.produce({
      topic,
      messages: hours.map((ago) => ({ value: `${ago}h`, timestamp: now - ago * HOUR_MS })),
    });
  }
  await witness.deleteRecords(topic, 0, 2);
  expect(valuesOf(await read(api, topic, { from: '2h' }))).toEqual(['0.5h']);
});

test('a record with the timestamp -1 has no time, and lies in no range of time', async () => {
  const topic = await witness.createTopic();
  const time = Date.now() - HOUR_MS;
  await produceStamped(topic, [-1, time, -1]);
  expect((await witness.read(topic)).map(({ timestamp }) => timestamp)).toEqual([-1, time, -1]);

  const [json, table] = await Promise.all([weir('--json', 'read', topic).ended, weir('read', topic).ended]);
  expect(json.lines().map(({ publishedAt }) => publishedAt)).toEqual([null, new Date(time).toISOString(), null]);
  expect(table.stdout.match(/^No time/gm)).toHaveLength(2);
  for (const range of [{ to: '1m' }, { from: '1960-01-01T00:00:00Z' }]) {
    expect(valuesOf(await read(api, topic, range))).toEqual([`${time}`]);
  }
  const { searchId } = await api.call('search.open', { connection, search: { topics: [topic] } });
  const status = (await Array.fromAsync(api.stream('search.run', { searchId }))).at(-1);
  expect(status).toMatchObject({ matched: 3, histogram: { start: time, counts: [1] }, parts: [{ coveredFrom: time }] });
});

test('a read behind an open transaction says what is held, and how to include it', async () => {
  const [topic, id] = [await witness.createTopic(), freshName()];
  await witness.produce({ topic, messages: numbered(0, 1) });
  await witness.produce({ topic, messages: numbered(1, 2), transaction: { id, end: 'open' } });
  await witness.produce({ topic, messages: numbered(3, 4) });
  const [held, all] = await Promise.all([
    weir('--json', 'read', topic).ended,
    weir('--json', 'read', topic, '--uncommitted').ended,
  ]);
  await witness.endTransaction(id, 'abort');
  expect([held.status, printedValues(held)]).toEqual([0, ['v0']]);
  expect(holesOf(held)).toMatchObject([{ reason: 'held', from: '1', to: '7', amount: { count: 6, unit: 'offsets' } }]);
  expect(held.stderr).toContain('Add --uncommitted');
  expect([all.lines().length, holesOf(all)]).toEqual([7, []]);
});

test('records that arrive while a read is planned do not look held back', async () => {
  const topic = await witness.createTopic();
  const writing = { done: false };
  const written = witness
    .generate({ topic, count: 2000, keys: 1, settings: { 'batch.size': 1000 } })
    .finally(() => (writing.done = true));
  const holes = [];
  while (!writing.done) {
    const updates = await Array.fromAsync(api.stream('messages.read', { connection, topics: [topic], limit: 0 }));
    holes.push(...updates.at(-1)!.progress.coverage.holes);
  }
  await written;
  expect(holes).toEqual([]);
});

test('past heads say that they cannot be known once compaction or retention has taken older versions', async () => {
  const hoursAgo = (hours: number) => Date.now() - hours * HOUR_MS;
  const versions = [
    { key: 'other', value: '1', timestamp: hoursAgo(4) },
    { key: 'limit', value: '10', timestamp: hoursAgo(3) },
    { key: 'limit', value: '20', timestamp: hoursAgo(1) },
  ];
  const configs = { 'cleanup.policy': 'compact', 'segment.ms': '86400000', 'min.cleanable.dirty.ratio': '0' };
  const [compacted, trimmed] = await Promise.all([
    witness.createTopic({ configs: { ...configs, 'message.timestamp.after.max.ms': String(48 * HOUR_MS) } }),
    witness.createTopic(),
  ]);
  const then = (...command: string[]) => weir('--json', ...command, '--at', new Date(hoursAgo(2)).toISOString()).ended;
  for (const topic of [compacted, trimmed]) {
    await witness.produce({ topic, messages: versions });
    const whole = await then('heads', topic);
    expect([whole.status, printedValues(whole), holesOf(whole)]).toEqual([0, ['10', '1'], []]);
  }
  await witness.deleteRecords(trimmed, 0, 2);
  // A later timestamp rolls the segment, and only a rolled one is compacted.
  await witness.produce({ topic: compacted, messages: [{ key: 'z', value: 'z', timestamp: hoursAgo(-25) }] });
  await expect.poll(async () => (await witness.read(compacted)).length, { timeout: 60_000 }).toBe(3);
  for (const topic of [compacted, trimmed]) {
    const heads = await then('heads', topic);
    expect([heads.status, holesOf(heads)]).toMatchObject([4, [{ reason: 'removed' }]]);
    const key = await then('key', 'get', topic, 'limit');
    expect([key.status, key.notices().at(-1)]).toMatchObject([4, { error: { code: 'PARTLY_DONE' } }]);
    expect((await weir('--json', 'heads', topic).ended).status).toBe(0);
  }
});

test('an offset past the end is not blamed on retention', async () => {
  const topic = await witness.createTopic();
  await witness.produce({ topic, messages: numbered(0, 5) });
  const { status, stderr } = await weir('read', topic, '--from', '0/99').ended;
  expect([status, stderr]).toEqual([1, expect.stringContaining('past its newest message')]);
});
