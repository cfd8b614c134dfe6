import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import type { Plan } from '../../shared/model/change.ts';
import { startNats } from '../servers/nats.ts';
import { applied } from '../support/changes.ts';
import { builtCli } from '../support/cli.ts';
import { attachedEngine, connection, read, scratchFolder } from '../support/engine.ts';
import { freshName, startNatsWitness, toHeaders } from '../witnesses/nats.ts';
import { natsStage, sequenced } from './support.ts';
import { natsWriteExamples } from './write-examples.ts';
import type { NatsWriteName } from './write-examples.ts';

const { server, witness, api } = await natsStage();
const readOnly = await attachedEngine({ url: server.url });
const folder = scratchFolder();
const cli = await builtCli(folder);
const weir = (...args: string[]) => cli(['-c', server.url, '--json', ...args]).ended;

function produce(topic: string, drafts: object[], transaction = false) {
  const file = join(folder, freshName());
  writeFileSync(file, drafts.map((draft) => `${JSON.stringify(draft)}\n`).join(''));
  return api.call('messages.produce', {
    connection,
    topic,
    source: { file: api.grantFile(file, 'read') },
    transaction,
  });
}

const draft = (subject: string, text = 'a', headers: [string, string][] = []) => {
  return { subject, value: { text }, headers: headers.map(([name, own]) => [name, { text: own }]) };
};

test.each(Object.keys(natsWriteExamples) as NatsWriteName[])(
  '%s is refused on a read-only connection, and audited otherwise',
  async (name) => {
    const input = { connection, ...(await natsWriteExamples[name](witness)) };
    const before = await witness.inventory();
    const refused = readOnly.call(name, input as never) as Promise<Plan>;
    await expect(applied(readOnly, refused)).rejects.toMatchObject({ code: 'READ_ONLY' });
    const plan = (await api.call(name, input as never)) as Plan;
    expect(await witness.inventory()).toEqual(before);
    expect(await applied(api, plan)).toMatchObject({ state: 'done' });
    expect(await witness.inventory()).not.toEqual(before);
    expect(await api.call('audit.list', { job: plan.id })).toMatchObject([{ event: 'done' }, { event: 'started' }]);
  },
);

test('a bucket that is exported and produced to another has the same keys, deleted ones too', async () => {
  const [source, target] = [await witness.createBucket(), await witness.createBucket()];
  for (const key of ['a.b', 'gone']) await source.kv.put(key, '1.0');
  await source.kv.delete('gone');
  const more = [{ key: { text: 'null' }, value: null }];
  await applied(api, produce(target.name, [...(await read(api, source.stream)), ...more]));
  const entries = await Promise.all(['a.b', 'gone', 'null'].map((key) => target.kv.get(key)));
  expect(entries.map((entry) => `${entry?.operation} ${entry?.string()}`)).toEqual(['PUT 1.0', 'DEL ', 'DEL ']);
});

test('headers are stored in their order, with their repeats and bytes', async () => {
  const topic = await witness.createStream();
  const headers = [
    ['h', { text: '1' }],
    ['x', { base64: '//4=' }],
    ['h', { text: ' 3 ' }],
  ];
  await applied(api, produce(topic, [{ ...draft(`${topic}.a`), headers }]));
  // The server's own record is the witness, since the official client would change all three.
  const reply = await witness.connection.request(`$JS.API.STREAM.MSG.GET.${topic}`, '{"seq":1}', { timeout: 30_000 });
  const stored = Buffer.from(reply.json<{ message: { hdrs: string } }>().message.hdrs, 'base64');
  expect(stored.toString('latin1')).toBe('NATS/1.0\r\nh: 1\r\nx: \xff\xfe\r\nh:  3 \r\n\r\n');
});

test('what NATS cannot store is refused before anything is sent, and a header that commands is pointed out', async () => {
  const [topic, other] = [await witness.createStream({ max_msg_size: 1000 }), await witness.createStream()];
  const subject = `${topic}.a`;
  for (const [bad, cause] of [
    [draft(`${other}.a`), `takes ${topic}.>`],
    [draft(`${topic}.*`), 'Its subject has a wildcard'],
    [draft(`${topic}.a b`), 'white space'],
    [draft(subject, 'x'.repeat(1001)), 'limit is 1,000'],
    [draft(subject, 'a', [['h', '1\r\nNats-Rollup: all']]), 'line break'],
    [{ subject, value: null }, 'no null'],
    [{ value: { text: 'a' } }, 'needs a subject'],
  ] as const) {
    await expect(produce(topic, [draft(subject), bad])).rejects.toThrow(cause);
  }
  const { warnings } = await produce(topic, [draft(subject, 'a', [['Nats-Rollup', 'all']])]);
  expect(warnings).toEqual([expect.stringContaining('ERASES')]);
  expect([await witness.read(topic), await witness.read(other)]).toEqual([[], []]);
});

test("many messages are stored in order, and a subscriber's reply is not taken for the stream's", async () => {
  const topic = await witness.createStream({ allow_direct: true });
  const chatty = witness.connection.subscribe(`${topic}.odd`, { callback: (_, message) => void message.respond('{}') });
  await witness.connection.flush();
  const written = sequenced(topic, 5000);
  const { results } = await applied(
    api,
    produce(
      topic,
      written.map(({ subject, value }) => draft(subject, String(value))),
    ),
  );
  chatty.unsubscribe();
  expect(results.map(({ position }) => position)).toEqual(written.map((_, index) => `0/${index + 1}`));
});

test('an atomic batch is stored whole or not at all, and its export can be produced again', async () => {
  const topic = await witness.createStream({ allow_atomic: true });
  const subject = `${topic}.a`;
  const repeated = draft(subject, 'a', [['Nats-Msg-Id', 'same']]);
  const refused = await applied(api, produce(topic, [repeated, repeated], true));
  expect(refused.failure?.message).toMatch(/^Nothing was committed.*duplicate/);
  const tooMany = Array.from({ length: 1001 }, () => draft(subject));
  await expect(produce(topic, tooMany, true)).rejects.toMatchObject({ code: 'LIMIT_EXCEEDED' });
  await expect(produce(await witness.createStream(), [], true)).rejects.toThrow('allow_atomic');
  expect(await witness.read(topic)).toEqual([]);

  const { result } = await applied(api, produce(topic, [draft(subject, 'one'), draft(subject, 'two')], true));
  const exported = await read(api, topic);
  expect(exported.map(({ transactionId }) => transactionId)).toEqual([result.transactionId, result.transactionId]);
  await applied(api, produce(topic, exported));
  expect((await witness.read(topic)).map((message) => message.string())).toEqual(['one', 'two', 'one', 'two']);
});

test('weir request sends only with --yes, prints the reply, and tells no responders from a timeout', async () => {
  const service = witness.connection.subscribe('price.get', {
    callback(_, message) {
      message.respond(`quote ${message.string()}`, {
        headers: toHeaders([['for', message.headers?.get('user') ?? '']]),
      });
    },
  });
  witness.connection.subscribe('price.silent');
  await witness.connection.flush();
  const [planned, answered, nobody, silent] = await Promise.all([
    weir('request', 'price.get', 'tea'),
    weir('request', 'price.get', 'tea', '-H', 'user=ann', '--yes', '--timeout', '60s'),
    weir('request', 'price.nobody', '--yes', '--timeout', '60s'),
    weir('request', 'price.silent', '--yes', '--timeout', '100ms'),
  ]);
  expect([planned.lines()[0]?.type, service.getReceived()]).toEqual(['plan', 1]);
  expect(answered.lines()).toMatchObject([
    { reply: { value: { text: 'quote tea' }, headers: [['for', { text: 'ann' }]] } },
  ]);
  expect([nobody, silent].map((run) => [run.status, run.notices()[0]?.error?.code])).toEqual([
    [1, 'NO_RESPONDERS'],
    [3, 'TIMEOUT'],
  ]);
  const audit = await weir('audit');
  expect([audit.stdout.includes('price.get'), audit.stdout.includes('quote')]).toEqual([true, false]);
});

test('the plan of a request names the stream that would store it, and one to the server must be confirmed', async () => {
  const topic = await witness.createStream();
  const plan = (subject: string) => api.call('request.send', { connection, subject });
  expect(await plan(`${topic}.a`)).toMatchObject({ confirm: null, warnings: [expect.stringContaining(topic)] });
  const subject = `$JS.API.STREAM.DELETE.${topic}`;
  expect((await plan(subject)).confirm).toBe(subject);
  await expect(plan('a\r\nPING')).rejects.toMatchObject({ code: 'INVALID_INPUT' });
});

test("a plan is held to the account's limit on size, which the server tells only after sign-in", async () => {
  const account = { jetstream: 'enabled', users: [{ user: 'ada', password: 'pw' }], limits: { max_payload: 2000 } };
  await using limited = await startNats({ accounts: { small: account } });
  await using own = await startNatsWitness(limited.url, { user: 'ada', pass: 'pw' });
  const topic = await own.createStream();
  const [file, large] = [join(folder, freshName()), 'x'.repeat(2001)];
  writeFileSync(file, ['a', large, 'b'].map((text) => `${JSON.stringify(draft(`${topic}.a`, text))}\n`).join(''));
  const run = (...args: string[]) => cli(['-c', `nats://ada:pw@${limited.address}`, '--json', ...args]).ended;
  for (const refused of await Promise.all([run('produce', topic, file, '--yes'), run('request', 'ask', large)])) {
    const error = { code: 'INVALID_INPUT', message: expect.stringContaining('the limit is 2,000') };
    expect(refused.notices()).toMatchObject([{ error }]);
  }
  expect(await own.read(topic)).toEqual([]);
});

test("a produce's plan names every field that it leaves out, and no subject", async () => {
  const topic = await witness.createStream();
  const { warnings } = await produce(topic, [{ ...draft(`${topic}.ann`), key: { text: 'k' }, header: [], Rank: 1 }]);
  expect(warnings.join(' ')).toMatch(/its key is not stored.*"header".*"Rank"/);
  expect(warnings.join(' ')).not.toContain('.ann');
});

test('weir read takes a subject filter', async () => {
  const topic = await witness.createStream();
  await witness.publish(sequenced(topic, 3));
  const { lines } = await weir('read', topic, '--subject', '*.even');
  expect(lines()).toMatchObject([{ subject: `${topic}.even`, position: '0/2', value: { text: 'v2' } }]);
});
