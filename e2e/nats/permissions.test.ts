import { afterAll, expect, test } from 'vitest';
import type { Plan } from '../../shared/model/change.ts';
import { startNats } from '../servers/nats.ts';
import { applied } from '../support/changes.ts';
import { builtCli } from '../support/cli.ts';
import { attachedEngine, read, scratchFolder, valuesOf } from '../support/engine.ts';
import { diagnosis } from '../support/findings.ts';
import { freshName, startNatsWitness } from '../witnesses/nats.ts';
import { ADMIN, AS_ADMIN, DOCUMENTED, urlFor, userWith } from './permissions.ts';
import { headsOf, sequenced } from './support.ts';

const READING = 'Read, search and see heads';
const topic = 'orders';
const subscription = 'billing';

async function apply(planning: Promise<Plan>): Promise<unknown> {
  const { failure, ...job } = await applied(api, planning);
  if (failure) throw new Error(failure.message);
  return job;
}

/** What a user does with each row of the manual's table. Each throws, or gives what it was told. */
const USES: Record<string, (connection: string) => Promise<unknown>> = {
  'List streams': (connection) => api.call('topics.list', { connection }),
  async [READING](connection) {
    return [await read(api, topic, { connection }), await headsOf(api, topic, { connection })];
  },
  async 'See consumers and findings'(connection) {
    const listing = await Array.fromAsync(api.stream('consumers.list', { connection, topic }));
    return [listing, await diagnosis(api, { connection, topic, forMs: 0 })];
  },
  'See what a consumer waits for': (connection) => api.call('consumers.position', { connection, topic, subscription }),
  Pause: (connection) => apply(api.call('consumers.pause', { connection, topic, subscription, until: '1h' })),
  'Reset and skip': (connection) =>
    apply(api.call('consumers.reset', { connection, topic, subscription, to: 'earliest' })),
  'List dead letters': (connection) => Array.fromAsync(api.stream('queues.list', { connection })),
  async 'Capture dead letters'(connection) {
    const queue = freshName();
    const job = await apply(api.call('queues.capture', { connection, queue }));
    await witness.manager.streams.delete(queue);
    return job;
  },
  'Run a probe': (connection) => apply(api.call('checks.probe', { connection, check: { check: 'probe' } })),
  'Produce, replay and request'(connection) {
    const message = { subject: 'plain', value: { text: 'a' } };
    return apply(api.call('messages.produce', { connection, topic: 'plain', source: { message } }));
  },
};

/** For each row a user who has it, and for each of its subjects one who lacks only that. */
const cases = Object.keys(USES).flatMap((use) => {
  const own = DOCUMENTED[use]!;
  const all = use === 'List streams' ? own : [...own, ...DOCUMENTED[READING]!, '*'];
  return [undefined, ...own].map((lacking) => {
    return { use, lacking, user: freshName(), allowed: all.filter((subject) => subject !== lacking) };
  });
});
const users = [
  ADMIN,
  ...cases.map(({ user, allowed }) => userWith(user, allowed)),
  userWith('getter', ['$JS.API.STREAM.INFO.KV_settings', '$JS.API.DIRECT.GET.KV_settings.>']),
  userWith('private', DOCUMENTED[READING]!, ['_INBOX_private.>']),
];
const server = await startNats({ authorization: { users } });
const witness = await startNatsWitness(server.url, AS_ADMIN);
afterAll(async () => {
  await witness[Symbol.asyncDispose]();
  await server[Symbol.asyncDispose]();
});
const api = await attachedEngine({ url: server.url });
await witness.createStream({ name: topic });
await witness.createStream({ name: 'plain', subjects: ['plain'] });
await witness.createStream({ subjects: [`$JS.EVENT.ADVISORY.CONSUMER.MSG_TERMINATED.${topic}.other`] });
await witness.addConsumer(topic, subscription);
await witness.publish(sequenced(topic, 3));

async function signIn(name: string, query = ''): Promise<string> {
  const profile = { name, url: urlFor(name, server.url) + query, readOnly: false };
  return (await api.call('connections.attach', { profile })).name;
}

test('every row of the manual is tried, but for the one that only makes reads faster', () => {
  expect(Object.keys(DOCUMENTED).filter((use) => !(use in USES))).toEqual(['Read in batches, which is faster']);
});

test.each(cases)('$use, lacking $lacking', async ({ use, lacking, user }) => {
  const told = await USES[use]!(await signIn(user)).then(JSON.stringify, (error: Error) => `Failed: ${error.message}`);
  if (lacking === undefined) expect(told).not.toMatch(/^Failed|lacks the permission/);
  else expect(told).toContain(`lacks the permission to publish to ${lacking.replace(/\*.*/, '')}`);
});

test("a user who may only get a bucket's keys can get one and see the heads, and is told what a history needs", async () => {
  const { kv } = await witness.createBucket({ history: 5 }, 'settings');
  await kv.put('limit', '100');
  await kv.put('limit', '250');
  await kv.put('banner', 'sale');
  await kv.delete('banner');
  const connection = await signIn('getter');
  const get = (key: string) => api.call('key.get', { connection, topic: 'settings', key });
  expect(await get('limit')).toMatchObject({ value: { text: '250' }, coverage: { holes: [] } });
  await expect(get('banner')).rejects.toThrow('was deleted');
  await expect(get('never')).rejects.toMatchObject({ code: 'HEAD_NOT_FOUND' });
  await expect(get('no such')).rejects.toMatchObject({ code: 'HEAD_NOT_FOUND' });
  expect(await headsOf(api, 'settings', { connection, query: { show: 'live' } })).toMatchObject([
    { key: { text: 'limit' }, value: { text: '250' } },
  ]);

  const weir = await builtCli(scratchFolder());
  const run = (verb: string) => weir(['-c', urlFor('getter', server.url), 'key', verb, 'settings', 'limit']).ended;
  const [got, history] = await Promise.all([run('get'), run('messages')]);
  expect(got).toMatchObject({ status: 0, stdout: expect.stringContaining('250') });
  expect(history.status).not.toBe(0);
  expect(history.stderr).toMatch(/publish to \$JS\.API\.\S+KV_settings\.\s+.*Add that subject/s);
});

test('a user with an inbox of their own is told to name it, and can then read', async () => {
  await expect(read(api, topic, { connection: await signIn('private') })).rejects.toMatchObject({
    code: 'NOT_ALLOWED',
    hint: expect.stringContaining('inbox_prefix'),
  });
  const connection = await signIn('private', '?inbox_prefix=_INBOX_private');
  expect(valuesOf(await read(api, topic, { connection }))).toEqual(['v1', 'v2', 'v3']);
});
