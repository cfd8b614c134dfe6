import { afterAll, beforeEach, expect, test } from 'vitest';
import { createEngine } from '../../electron/engine/api/engine.ts';
import type { EngineClient } from '../../electron/engine/api/engine.ts';
import type { InputOf } from '../../shared/contract/api.ts';
import type { QueueMark } from '../../shared/model/dead-letter.ts';
import { applied } from '../support/changes.ts';
import { builtCli } from '../support/cli.ts';
import { connection, scratchFolder } from '../support/engine.ts';
import { watcherOf } from '../support/findings.ts';
import { headersOf } from '../witnesses/nats.ts';
import type { Publication } from '../witnesses/nats.ts';
import { natsStage } from './support.ts';

const [{ server, witness, api }, cli] = await Promise.all([natsStage(), builtCli(scratchFolder())]);
const weir = (...args: string[]) => cli(['-c', server.url, ...args]).ended;

beforeEach(async () => {
  for await (const name of witness.manager.streams.names()) await witness.manager.streams.delete(name);
});

async function queueOf(...letters: Omit<Publication, 'subject'>[]): Promise<string> {
  const queue = await witness.createStream();
  await witness.publish(letters.map((letter) => ({ subject: `${queue}.dead`, ...letter })));
  return queue;
}

function withHeaders(subject: string, value: string): Omit<Publication, 'subject'> {
  return { value, headers: Object.entries({ 'Original-Subject': subject, Error: 'No stock', trace: 't' }) };
}

async function planReplay(queue: string, options: Partial<InputOf<'letters.replay'>> = {}, client: EngineClient = api) {
  const { setId } = (await Array.fromAsync(client.stream('letters.open', { connection, from: { queue } }))).at(-1)!;
  return client.call('letters.replay', { setId: setId!, ...options });
}

const mark = (topic: string, rest: Omit<QueueMark, 'isQueue'>) =>
  api.call('queues.mark', { connection, topic, mark: { isQueue: true, ...rest } });
const contentOf = async (stream: string) => (await witness.read(stream)).map((one) => [one.subject, one.string()]);

test('an untidy queue: each letter goes to its own subject as the original was, and what cannot be sent is named', async () => {
  const [orders, refunds] = [await witness.createStream(), await witness.createStream()];
  const { kv, stream: bucket, name } = await witness.createBucket();
  await witness.publish([{ subject: `${orders}.kept`, value: 'from the source' }]);
  const exact = '{"id": 12345678901234567890,  "total": 1.50}';
  const trace = 'Traceback (most recent call last):\n  File "a.py", line 3\nKeyError: 17';
  const envelope = (rest: string) => ({ value: `{"error": ${JSON.stringify(trace)}, ${rest}}` });
  const queue = await queueOf(
    withHeaders(`${orders}.eu.1`, '{"error": "its own", "payload": 1}'),
    withHeaders(`$KV.${name}.limit`, '250'),
    envelope(`"subject": "${refunds}.us.2", "headers": {"a": ["1", "2"]}, "payload": ${exact}`),
    envelope(`"subject": "${orders}.kept", "sequence": 1, "payload": null`),
    envelope(`"subject": "${orders}.empty"`),
    { value: 'names nothing' },
  );
  const listed = await weir('dlq', 'list');
  expect(listed.stdout).toContain(`${orders} and 2 more (guessed from unconfirmed fields)`);
  expect(listed.stderr).toContain(`weir dlq mark ${queue} --preview`);

  const typo = await weir('dlq', 'mark', queue, '--accept', '--consumer-field', 'consumr');
  expect(typo.stderr).toMatch(
    /No sampled letter has header:consumr.*No origin is named by 1 of the 6.*would fail on 1/s,
  );
  expect((await weir('dlq', 'mark', queue, '--payload-field', 'payload')).stderr).toContain('as in value.payload');
  expect((await weir('dlq', 'replay', queue)).stderr).toContain('1 of the letters names no source');
  expect((await weir('dlq', 'groups', queue, '--json')).lines()).toMatchObject([
    { value: 'KeyError: #', count: 3 },
    { value: 'No stock', count: 2 },
    { value: null, count: 1 },
  ]);

  const replay = await weir('dlq', 'replay', queue, '--where', 'reason != null', '--yes', '--json');
  expect([replay.status, replay.lines().at(-1)]).toMatchObject([4, { sent: 4, failed: 1 }]);
  expect(replay.stdout).toContain('Its envelope has no payload.');
  expect((await contentOf(orders)).slice(1).toSorted((one, other) => one[0]!.localeCompare(other[0]!))).toEqual([
    [`${orders}.eu.1`, '{"error": "its own", "payload": 1}'],
    [`${orders}.kept`, 'from the source'],
  ]);
  expect(await contentOf(refunds)).toEqual([[`${refunds}.us.2`, exact]]);
  expect(headersOf((await witness.read(refunds))[0]!).slice(0, 2)).toEqual([
    ['a', '1'],
    ['a', '2'],
  ]);
  expect([(await kv.get('limit'))?.string(), (await witness.read(bucket)).length]).toEqual(['250', 1]);
});

test('unconfirmed headers give a target that says it is a guess, and they stay on the copy', async () => {
  const orders = await witness.createStream();
  // The only letter that names its origin is far past the oldest thousand.
  const bare = Array.from({ length: 1500 }, () => ({ value: 'bare' }));
  const queue = await queueOf(...bare, withHeaders(`${orders}.eu`, 'v'));
  const plan = await planReplay(queue, { choice: { group: { by: 'source', value: orders } } });
  expect(plan.detail).toMatchObject({ targets: [{ topic: orders, count: 1, guess: 'fields' }], headersRemoved: [] });
  expect(plan.title).toBe(`Replay 1 letter to ${orders} (guessed)`);
  expect(plan.warnings).toContainEqual(expect.stringContaining('header:Original-Subject, which nobody has confirmed'));
  const named = await planReplay(queue, { choice: { group: { by: 'source', value: orders } }, topic: orders });
  expect(named.warnings).toContainEqual(expect.stringContaining("The copies' subjects are a guess."));
  const groups = await weir('dlq', 'groups', queue, '--by', 'source');
  expect(groups.stdout).toContain(`${orders} (guessed from unconfirmed fields)`);
  await applied(api, plan);
  expect(await contentOf(orders)).toEqual([[`${orders}.eu`, 'v']]);
});

test('a mark with only a source, as earlier versions stored it, wins over headers, and the plan says that they differ', async () => {
  const [orders, payments] = [await witness.createStream(), await witness.createStream()];
  const queue = await queueOf(withHeaders(`${orders}.eu`, 'v'));
  await mark(queue, { source: payments });
  const plan = await planReplay(queue, { subject: `${payments}.new` });
  expect(plan.detail.targets).toMatchObject([{ topic: payments, guess: null }]);
  expect(plan.warnings).toContainEqual(expect.stringContaining('header:Original-Subject says otherwise'));
});

test('a resumed replay reads its letters as its plan did, and is refused once the mark says otherwise', async () => {
  const orders = await witness.createStream();
  const values = Array.from({ length: 30 }, (_, index) => `v${index}`);
  // Only the first letter, which the job leaves out, shows that `Where` is about a failure.
  const where = ['Where', `${orders}.eu`] as [string, string];
  const queue = await queueOf(
    { value: 'first', headers: [where, ['Error', 'No stock']] },
    ...values.map((value) => ({ value, headers: [where] })),
  );
  const { id: jobId } = await planReplay(queue, { choice: { where: 'reason == null' }, rate: 10 });
  const ending = async () => (await Array.fromAsync(api.stream('jobs.watch', { jobId }))).at(-1)!.job;
  await api.call('jobs.start', { planId: jobId });
  await expect.poll(() => witness.read(orders), { interval: 20 }).not.toEqual([]);
  await api.call('jobs.control', { jobId, request: 'cancel' });
  expect(await ending()).toMatchObject({ state: 'cancelled' });

  await mark(queue, { fields: { origin: ['Where'], payload: ['value.data'] } });
  await expect(api.call('jobs.resume', { jobId })).rejects.toThrow(/marked anew/);
  await api.call('queues.mark', { connection, topic: queue, mark: null });
  await api.call('jobs.resume', { jobId });
  expect(await ending()).toMatchObject({ state: 'done', counts: { sent: 30 } });
  expect(await contentOf(orders)).toEqual(values.map((value) => [`${orders}.eu`, value]));
});

test("a search and a source's findings obey the mark", async () => {
  const orders = await witness.createStream();
  const queue = await queueOf({ value: `{"wo": "${orders}.eu", "was": "djE="}` });
  await mark(queue, { fields: { origin: ['value.wo'], payload: ['base64:value.was'] } });
  const finding = await watcherOf(api, orders).sees('dead-letters');
  expect([finding.topic, finding.evidence[0]]).toEqual([queue, ['Source', "as each letter's value.wo says"]]);
  const opening = api.stream('letters.open', { connection, from: { search: { topics: [queue] } } });
  await applied(api, api.call('letters.replay', { setId: (await Array.fromAsync(opening)).at(-1)!.setId! }));
  expect(await contentOf(orders)).toEqual([[`${orders}.eu`, 'v1']]);
});

const engine = createEngine({ home: scratchFolder() });
afterAll(() => engine.close());

test('a header cannot send a replay to a stream that the session may not write', async () => {
  await engine.client().call('connections.save', { profile: { name: connection, url: server.url, readOnly: false } });
  const [orders, payroll] = [await witness.createStream(), await witness.createStream()];
  const queue = await queueOf(withHeaders(`${orders}.eu`, 'own'), withHeaders(`${payroll}.raise`, 'foreign'));
  const grants = [
    {
      permissions: ['inspect', 'read', 'annotate', 'plan', 'apply'] as const,
      connections: [connection],
      topics: [queue, orders],
    },
    { permissions: ['read'] as const, connections: [connection], topics: [payroll] },
  ];
  const ada = engine.clientFor({ principal: { name: 'ada' }, policy: { grants, host: 'none' } });
  const refusal = { code: 'NOT_ALLOWED', message: expect.stringContaining(payroll) };
  await expect(planReplay(queue, {}, ada)).rejects.toMatchObject(refusal);
  const fields = { subject: ['Original-Subject'] };
  await ada.call('queues.mark', { connection, topic: queue, mark: { isQueue: true, fields } });
  await expect(planReplay(queue, {}, ada)).rejects.toMatchObject(refusal);
  // With a named target the subject still comes from the header, and the target's stream must take it.
  expect((await applied(ada, planReplay(queue, { topic: orders }, ada))).counts).toEqual({ sent: 1, failed: 1 });
  expect(await contentOf(payroll)).toEqual([]);
});

test("capturing one stream's or one consumer's advisories leaves a gap for the others, which the offer closes", async () => {
  const [orders, refunds, mail] = [
    await witness.createStream(),
    await witness.createStream(),
    await witness.createStream(),
  ];
  const advisories = '$JS.EVENT.ADVISORY.CONSUMER.*';
  const own = await witness.createStream({ subjects: [`${advisories}.${orders}.>`, `${advisories}.${mail}.eu`] });
  await witness.addConsumer(refunds, 'billing');
  await witness.addConsumer(mail, 'us');
  const gaps = async () =>
    (await Array.fromAsync(api.stream('queues.list', { connection }))).flatMap((one) =>
      'uncaptured' in one ? one.uncaptured : [],
    );
  const [gap] = await gaps();
  for (const missed of [refunds, `${mail} (consumer us)`]) expect(gap).toContain(missed);
  expect(gap).not.toContain(orders);

  const plan = await api.call('queues.capture', { connection });
  expect(plan.warnings).toContainEqual(expect.stringContaining(`Some of these advisories go to ${own}`));
  expect((await applied(api, plan)).state).toBe('done');
  expect(await gaps()).toEqual([]);
  await witness.publish([refunds, mail].map((stream) => ({ subject: `${stream}.a`, value: 'v' })));
  await witness.take(refunds, 'billing', 1, (message) => message.term());
  await witness.take(mail, 'us', 1, (message) => message.term());
  await expect.poll(() => witness.read('DEAD_LETTERS')).toHaveLength(2);
});

test('a subject that the target refuses is not quoted, since it is a key and the audit log keeps the cause', async () => {
  const [orders, scratch] = [await witness.createStream(), await witness.createStream()];
  const queue = await queueOf(withHeaders(`${orders}.ann-smith`, '1'));
  await mark(queue, { fields: { subject: ['Original-Subject'] } });
  const job = await applied(api, planReplay(queue, { topic: scratch }));
  expect(job.problems.map(({ error }) => error?.message)).toEqual([
    `Its subject does not fit: ${scratch} takes ${scratch}.>.`,
  ]);
  const log = JSON.stringify(await api.call('audit.list', { job: job.id }));
  expect([log.includes('will fail'), log.includes('smith')]).toEqual([true, false]);
});
