import { appendFileSync, globSync, mkdirSync, statSync, truncateSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import type { Job, Plan } from '../../shared/model/change.ts';
import { startNats } from '../servers/nats.ts';
import { applied, appliedAcross } from '../support/changes.ts';
import { builtCli } from '../support/cli.ts';
import { killAndResumeProduce } from '../support/killed-produce.ts';
import { attachedEngine, connection, scratchFolder } from '../support/engine.ts';
import { freshName, startNatsWitness } from '../witnesses/nats.ts';
import { natsStage, sequenced } from './support.ts';

const COUNT = 4000;
const folder = scratchFolder();
const { server: shared, witness, api } = await natsStage();

function produce(topic: string, drafts: object[], through = api) {
  const file = join(folder, freshName());
  writeFileSync(file, drafts.map((draft) => `${JSON.stringify(draft)}\n`).join(''));
  return through.call('messages.produce', { connection, topic, source: { file: through.grantFile(file, 'read') } });
}

/** Much faster than a get for each message. */
async function valuesIn(stream: string, client = witness): Promise<string[]> {
  await client.addConsumer(stream, 'counting', { ack_policy: 'none', max_ack_pending: -1 });
  const { messages } = (await client.manager.streams.info(stream)).state;
  return (await client.take(stream, 'counting', messages, () => undefined)).map(String);
}

test.each(['produce', 'replay'])(
  'a %s waits for a server that restarts, and stores each message once',
  async (kind) => {
    await using server = await startNats();
    const own = await attachedEngine({ url: server.url, readOnly: false });
    const [source, target] = [freshName(), freshName()];
    const messages = sequenced(source, COUNT).map(({ value }, index) => ({
      subject: `${source}.k${index % 500}`,
      value,
    }));
    {
      await using before = await startNatsWitness(server.url);
      await before.createStream({ name: source });
      await before.createStream({ name: target, subjects: [target] });
      await before.publish(messages);
    }
    let plan: Plan;
    if (kind === 'produce') {
      plan = await produce(
        target,
        messages.map(({ value }) => ({ value: { text: value } })),
        own,
      );
    } else {
      const { setId } = (await Array.fromAsync(own.stream('letters.open', { connection, from: { queue: source } }))).at(
        -1,
      )!;
      plan = await own.call('letters.replay', { setId: setId!, topic: target });
    }
    const job = await appliedAcross(own, plan, () => server.restart());
    expect(job).toMatchObject({ state: 'done', counts: { sent: COUNT } });

    await using after = await startNatsWitness(server.url);
    const stored = await valuesIn(target, after);
    const byKey = (values: string[]) => Object.groupBy(values, (value) => Number(value.slice(1)) % 500);
    expect(byKey(stored)).toEqual(byKey(messages.map(({ value }) => String(value))));
  },
);

test("a plan is held to the stream's present max_msg_size, with the headers counted", async () => {
  const topic = await witness.createStream();
  const draft = (text: string) => ({ subject: `${topic}.a`, value: { text }, headers: [['h', { text: '1234' }]] });
  await produce(topic, [draft('x'.repeat(2000))]);
  await witness.manager.streams.update(topic, { max_msg_size: 1024 });
  const fitting = 'x'.repeat(1024 - 'NATS/1.0\r\nh: 1234\r\n\r\n'.length);
  await expect(produce(topic, [draft(fitting), draft(`${fitting}x`)])).rejects.toThrow(/line 2: .* 1,025 bytes/);
  expect(await applied(api, produce(topic, [draft(fitting)]))).toMatchObject({ state: 'done' });
  expect(await witness.read(topic)).toHaveLength(1);
});

test("a bucket key that the server's own client refuses gets a warning", async () => {
  const { stream, kv } = await witness.createBucket();
  const put = (key: string) => produce(stream, [{ key: { text: key }, value: { text: 'v' } }]);
  await expect(kv.get('user:42')).rejects.toThrow(/invalid key/);
  expect((await put('user:42')).warnings).toEqual([expect.stringContaining('cannot get or delete its key')]);
  expect((await put('user/4_2=a.b-c')).warnings).toEqual([]);
});

test('a killed produce goes on with the previewed file, and names the lines that it cannot vouch for', async () => {
  const topic = await witness.createStream();
  const trial = { home: join(folder, topic), flags: ['-c', shared.url], topic, key: `${topic}.a`, count: 20_000 };
  mkdirSync(trial.home);
  expect(await killAndResumeProduce({ ...trial, values: () => valuesIn(topic) })).toBeLessThanOrEqual(1000);
});

test('a produce from stdin that was stopped resumes exactly, and only with its copy unchanged', async () => {
  const topic = await witness.createStream();
  const home = join(folder, topic);
  const cli = await builtCli(home);
  const values = Array.from({ length: 20_000 }, (_, seq) => `v${seq}`);
  const first = cli(['produce', topic, '-c', shared.url, '--yes', '--json']);
  first.child.stdin.end(values.map((text) => JSON.stringify({ subject: `${topic}.a`, value: { text } })).join('\n'));
  first.child.stdout.once('data', () => first.child.kill('SIGINT'));
  expect((await first.ended).status).toBe(4);
  const [{ id }] = (await cli(['jobs', '--json']).ended).lines() as unknown as [Job];
  const resume = () => cli(['jobs', 'resume', id, '--json']).ended;

  const [copy = ''] = globSync(join(home, '**', 'messages'));
  const { size } = statSync(copy);
  appendFileSync(copy, '\n');
  expect((await resume()).notices().at(-1)).toMatchObject({ error: { code: 'PLAN_STALE' } });
  truncateSync(copy, size);
  const { status, lines } = await resume();
  expect([status, lines().at(-1)]).toMatchObject([0, { state: 'done', sent: values.length, skipped: 0 }]);
  expect(await valuesIn(topic)).toEqual(values);
  expect(globSync(join(home, '**', 'messages'))).toEqual([]);
});

test('lines of text go to the subject that is named, which a bucket refuses', async () => {
  const [topic, bucket] = await Promise.all([witness.createStream(), witness.createBucket()]);
  const file = join(folder, freshName());
  writeFileSync(file, 'one\ntwo\n');
  const source = { file: api.grantFile(file, 'read'), format: 'text', subject: `${topic}.new` } as const;
  await applied(api, await api.call('messages.produce', { connection, topic, source }));
  expect(await valuesIn(topic)).toEqual(['one', 'two']);
  expect((await witness.manager.streams.getMessage(topic, { seq: 2 }))!.subject).toBe(`${topic}.new`);
  await expect(api.call('messages.produce', { connection, topic: bucket.stream, source })).rejects.toThrow(
    'take no subject',
  );
});
