import { once } from 'node:events';
import type { StreamConfig } from '@nats-io/jetstream';
import { afterAll, describe, expect, test } from 'vitest';
import { offered } from '../../electron/brokers/adapter.ts';
import type { PartLog } from '../../electron/brokers/adapter.ts';
import type { Block } from '../../electron/brokers/block.ts';
import { PLENTY } from '../conformance/subject.ts';
import { startNats } from '../servers/nats.ts';
import { builtCli } from '../support/cli.ts';
import type { Outcome } from '../support/cli.ts';
import { attachedEngine, connection, gather, read, scratchFolder, valuesOf } from '../support/engine.ts';
import { never, openAdapter, readAfter, tally } from '../support/omissions.ts';
import { holesOf, LARGE, testOvertakenReads } from '../support/overtaken.ts';
import { freshName, startNatsWitness } from '../witnesses/nats.ts';
import { headsOf, natsStage, sequenced } from './support.ts';

const { server, witness, api } = await natsStage();
const adapter = await openAdapter(server.url);
const cli = await builtCli(scratchFolder());
const start = (args: string[]) => cli(['-c', server.url, ...args]);
const { streams } = witness.manager;

async function filled(count: number, config: Partial<StreamConfig> = {}): Promise<string> {
  const topic = await witness.createStream(config);
  await witness.publish(sequenced(topic, count));
  return topic;
}

async function logOf(name: string, subject?: string): Promise<PartLog> {
  const topic = await adapter.openTopic(name, never);
  const [part] = (await topic.layout(never)).parts;
  return subject === undefined ? topic.log(part!) : offered(topic, 'subjects')!.matching(part!, subject);
}

describe.each([true, false])('with allow_direct %s', (allow_direct) => {
  test('what a purge takes from the start is omitted, and counted without the old gaps', async () => {
    const topic = await filled(20, { allow_direct });
    await streams.deleteMessage(topic, 3);
    const seen = await readAfter(await logOf(topic), () => streams.purge(topic, { seq: 11 }));
    expect(seen).toEqual({ messages: 10, missing: ['1-11: 9'] });
    expect(await readAfter(await logOf(topic), () => streams.purge(topic))).toEqual({
      messages: 0,
      missing: ['11-21: 10'],
    });
  });

  test('an old gap is no hole, and a message that is deleted from within is', async () => {
    const topic = await filled(12, { allow_direct });
    await streams.deleteMessage(topic, 3);
    expect(await readAfter(await logOf(topic), () => witness.publish(sequenced(topic, 2, 13)))).toEqual({
      messages: 11,
      missing: [],
    });
    const seen = await readAfter(await logOf(topic), () => streams.purge(topic, { filter: `${topic}.even` }));
    expect(seen).toEqual({ messages: 6, missing: [expect.stringMatching(/^~1-1\d: \d$/), ...seen.missing.slice(1)] });
    expect(seen.missing.reduce((sum, one) => sum + Number(one.split(' ')[1]), 0)).toBe(7);
  });

  test('a filtered read minds the loss of its own subject, and of no other', async () => {
    const topic = await filled(12, { allow_direct });
    const odd = (): Promise<PartLog> => logOf(topic, `${topic}.odd`);
    expect(await readAfter(await odd(), () => streams.deleteMessage(topic, 4))).toEqual({ messages: 6, missing: [] });
    const { messages, missing } = await readAfter(await odd(), () => streams.deleteMessage(topic, 5));
    expect([messages, missing[0]]).toEqual([5, expect.stringMatching(/^~1-\d+: some$/)]);
  });

  test('a stream that is made again and grows past the read is not taken for the old one', async () => {
    const topic = await filled(40, { allow_direct });
    const log = await logOf(topic);
    const { start, end } = await log.extent(never);
    const blocks = log.read(start, end, () => ({ bytes: 1 << 20, messages: 5 }), never)[Symbol.asyncIterator]();
    await blocks.next();
    await streams.delete(topic);
    await filled(80, { name: topic, allow_direct });
    await expect(blocks.next()).rejects.toMatchObject({ code: 'TOPIC_NOT_FOUND' });
    await expect(Array.fromAsync(log.read(start, end, PLENTY, never))).rejects.toMatchObject({
      code: 'TOPIC_NOT_FOUND',
    });
  });
});

test.each(['workqueue', 'interest'] as StreamConfig['retention'][])(
  'a tail of a %s stream tells of the messages that were consumed between its polls',
  async (retention) => {
    const topic = await witness.createStream({ retention });
    await witness.addConsumer(topic, 'worker');
    await witness.publish(sequenced(topic, 1));
    const blocks = (await logOf(topic)).read('1', null, PLENTY, never)[Symbol.asyncIterator]();
    await blocks.next();
    await witness.publish(sequenced(topic, 3, 2));
    await witness.consume(topic, 'worker', 4);
    await expect.poll(async () => (await streams.info(topic)).state.messages).toBe(0);
    expect(tally([(await blocks.next()).value])).toEqual({ messages: 0, missing: ['2-5: 3'] });
    await blocks.return?.();
  },
);

/** What a tail gives for one `change`, which comes whole between two of its polls. It starts at the last message. */
async function tailAcross(topic: string, subject: string | undefined, change: () => Promise<unknown>) {
  const lastOf = async () => (await streams.info(topic)).state.last_seq;
  const log = await logOf(topic, subject);
  const blocks = log.read(String(await lastOf()), null, PLENTY, never)[Symbol.asyncIterator]();
  await blocks.next();
  await change();
  const [end, seen] = [String((await lastOf()) + 1), [] as Block[]];
  while (seen.at(-1)?.to !== end) seen.push((await blocks.next()).value);
  await blocks.return?.();
  return { ...tally(seen), reasons: seen.flatMap(({ omitted, lacks }) => (omitted ?? lacks)?.reason ?? []) };
}

test('a filtered tail tells of matches that came and were purged between two polls', async () => {
  const topic = await filled(3);
  const seen = await tailAcross(topic, `${topic}.want`, async () => {
    await witness.publish(['want', 'want', 'other'].map((name) => ({ subject: `${topic}.${name}`, value: 'v' })));
    await streams.purge(topic, { filter: `${topic}.want` });
  });
  expect(seen).toMatchObject({ messages: 0, reasons: ['removed'] });
});

test('where newer versions replace those of other subjects, a filtered tail says what it assumes', async () => {
  const topic = await witness.createStream({ max_msgs_per_subject: 1 });
  await witness.publish([{ subject: `${topic}.want`, value: 'v' }, ...sequenced(topic, 1, 2)]);
  const seen = await tailAcross(topic, `${topic}.want`, () => witness.publish(sequenced(topic, 6, 3)));
  expect(seen).toMatchObject({ messages: 0, reasons: ['assumed'] });
});

describe('a mirror with a filter', () => {
  async function mirrorOf(origin: string, config: Partial<StreamConfig> = {}) {
    const name = freshName();
    await streams.add({ name, mirror: { name: origin, filter_subject: `${origin}.odd` }, ...config });
    const reaches = (last: number) => expect.poll(async () => (await streams.info(name)).state.last_seq).toBe(last);
    const grow = (count: number, first: number) =>
      witness.publish(sequenced(origin, count, first)).then(() => reaches(first + count - 1));
    return { name, reaches, grow };
  }

  test('loses nothing by the sequences that it skips, and still tells of a delete', async () => {
    const { name, reaches, grow } = await mirrorOf(await filled(3));
    await reaches(3);
    expect(await tailAcross(name, undefined, () => grow(10, 4))).toMatchObject({ messages: 5, reasons: [] });
    const { missing } = await readAfter(await logOf(name), () => streams.deleteMessage(name, 5));
    expect(missing).toEqual([expect.stringMatching(/: 1$/)]);
  });

  test('loses nothing by what it skips before its first message', async () => {
    const origin = await witness.createStream();
    const { name, grow } = await mirrorOf(origin);
    const log = await logOf(name);
    const blocks = log.read((await log.extent(never)).end, null, PLENTY, never)[Symbol.asyncIterator]();
    await witness.publish([{ subject: `${origin}.even`, value: 'v' }]);
    await grow(2, 2);
    expect(tally([(await blocks.next()).value])).toEqual({ messages: 1, missing: [] });
    await blocks.return?.();
  });

  test('tells when its limit overtakes a tail', async () => {
    const { name, reaches, grow } = await mirrorOf(await filled(3), { max_msgs: 1 });
    await reaches(3);
    expect(await tailAcross(name, undefined, () => grow(10, 4))).toMatchObject({ messages: 1, reasons: ['removed'] });
  });
});

test('an idle tail causes no API error, and does not feed a stream that captures advisories', async () => {
  const capture = await witness.createStream({ subjects: ['$JS.EVENT.ADVISORY.API'] });
  const quiet = await filled(1);
  const polls = witness.connection.subscribe(`$JS.API.STREAM.MSG.GET.${capture}`);
  const { errors } = (await witness.manager.getAccountInfo()).api;
  {
    await using _ = gather((signal) =>
      api.stream('messages.read', { connection, topics: [quiet], follow: true }, signal),
    );
    await using tail = gather((signal) =>
      api.stream('messages.read', { connection, topics: [capture], follow: true }, signal),
    );
    await expect.poll(() => polls.getReceived(), { timeout: 20_000 }).toBeGreaterThan(40);
    expect(tail.error).toBeUndefined();
  }
  polls.unsubscribe();
  expect((await witness.manager.getAccountInfo()).api.errors).toBe(errors);
  expect((await streams.info(capture)).state.messages).toBeLessThan(30);
  await streams.delete(capture);
});

describe('on the command line', () => {
  async function fill(name = freshName()): Promise<string> {
    await witness.createStream({ name, allow_direct: true, storage: 'memory' });
    await witness.publish(Array.from({ length: LARGE.count }, () => ({ subject: `${name}.a`, value: LARGE.value })));
    return name;
  }

  testOvertakenReads({
    start,
    fill,
    ways: [
      ['a limit', 10, (topic) => streams.update(topic, { max_msgs: 10 })],
      ['a purge', 0, (topic) => streams.purge(topic)],
      ['a new stream of that name', 0, (topic) => streams.delete(topic).then(() => fill(topic))],
    ],
  });

  test('a purge by subject during a read is counted, though no range can name it', async () => {
    const topic = await witness.createStream({ allow_direct: true, storage: 'memory' });
    await witness.publish(sequenced(topic, LARGE.count).map(({ subject }) => ({ subject, value: LARGE.value })));
    const run = start(['read', topic, '--json']);
    await once(run.child.stdout, 'data');
    run.child.stdout.pause();
    await streams.purge(topic, { filter: `${topic}.even` });
    run.child.stdout.resume();
    const lost = holesOf(await run.ended).reduce((sum, { amount }) => sum + amount!.count, 0);
    expect([run.status, run.lines().length + lost]).toEqual([4, LARGE.count]);
  });

  /** `limit` is 10 at the time that it gives, and 20 later. `late` is first written after that time. */
  async function rewritten(history: number): Promise<{ topic: string; at: string }> {
    const { stream: topic, kv } = await witness.createBucket({ history });
    await kv.put('steady', '1');
    await kv.put('limit', '10');
    const at = Date.now() + 1;
    await expect.poll(Date.now, { interval: 1 }).toBeGreaterThan(at);
    await kv.put('limit', '20');
    if (history > 1) await kv.put('late', '1');
    return { topic, at: new Date(at).toISOString() };
  }
  const entries = ({ lines }: Outcome) => lines().map(({ key, value }) => [key, value]);

  test('heads at a time have the value of that time', async () => {
    const { topic, at } = await rewritten(5);
    const [heads, one] = await Promise.all(
      [
        ['heads', topic],
        ['key', 'get', topic, 'limit'],
      ].map((args) => start([...args, '--at', at, '--json']).ended),
    );
    const limit = [{ text: 'limit' }, { text: '10' }];
    expect([heads!.status, entries(heads!)]).toEqual([0, [limit, [{ text: 'steady' }, { text: '1' }]]]);
    expect([one!.status, entries(one!)]).toEqual([0, [limit]]);
  });

  test('where that value is no longer kept, they say that they cannot know', async () => {
    const { topic, at } = await rewritten(1);
    for (const args of [
      ['heads', topic],
      ['key', 'get', topic, 'limit'],
    ]) {
      const { status, stderr } = await start([...args, '--at', at]).ended;
      expect([status, stderr]).toEqual([
        4,
        expect.stringContaining('only later versions of "limit", so Weir cannot know'),
      ]);
    }
  });
});

describe('beside a mirror that answers direct gets', async () => {
  const permissions = { publish: ['$JS.API.STREAM.INFO.*', '$JS.API.DIRECT.GET.>'] };
  const users = [
    { user: 'admin', password: 'secret' },
    { user: 'direct', password: 'secret', permissions },
  ];
  const own = await startNats({ authorization: { users } });
  const admin = await startNatsWitness(own.url, { user: 'admin', pass: 'secret' });
  afterAll(async () => {
    await admin[Symbol.asyncDispose]();
    await own[Symbol.asyncDispose]();
  });
  const engines = await Promise.all(
    users.map(({ user }) => attachedEngine({ url: own.url.replace('//', `//${user}:secret@`) })),
  );

  async function mirrored(count: number, config: Partial<StreamConfig>): Promise<string> {
    const topic = await admin.createStream({ allow_direct: true });
    await admin.publish(sequenced(topic, count));
    const name = freshName();
    await admin.manager.streams.add({ name, mirror: { name: topic }, mirror_direct: true, ...config });
    const answerer = async () =>
      (await admin.connection.request(`$JS.API.DIRECT.GET.${topic}`, `{"seq":${count}}`)).headers?.get('Nats-Stream');
    await expect.poll(answerer, { interval: 5, timeout: 20_000 }).toBe(name);
    return topic;
  }

  test.each([0, 1])('user %i gets all of the origin, though the mirror keeps less', async (user) => {
    const topic = await mirrored(300, { max_msgs: 30 });
    for (let round = 0; round < 6; round++) expect(await read(engines[user]!, topic)).toHaveLength(300);
  });

  test.each([0, 1])('user %i gets nothing that was purged from the origin alone', async (user) => {
    const topic = await mirrored(6, {});
    await admin.manager.streams.purge(topic, { filter: `${topic}.even`, seq: 6 });
    await admin.manager.streams.deleteMessage(topic, 5);
    for (let round = 0; round < 6; round++) {
      expect(valuesOf(await read(engines[user]!, topic))).toEqual(['v1', 'v3', 'v6']);
      expect(valuesOf(await headsOf(engines[user]!, topic))).toEqual(['v6', 'v3']);
    }
  });
});
