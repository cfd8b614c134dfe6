import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import type { Plan } from '../../shared/model/change.ts';
import { startNats } from '../servers/nats.ts';
import { applied, appliedAcross } from '../support/changes.ts';
import { attachedEngine, connection, scratchFolder } from '../support/engine.ts';
import { freshName, startNatsWitness } from '../witnesses/nats.ts';
import { natsStage, sequenced } from './support.ts';

const COUNT = 4000;
const folder = scratchFolder();
const { witness, api } = await natsStage();

function produce(topic: string, drafts: object[], through = api) {
  const file = join(folder, freshName());
  writeFileSync(file, drafts.map((draft) => `${JSON.stringify(draft)}\n`).join(''));
  return through.call('messages.produce', { connection, topic, source: { file: through.grantFile(file, 'read') } });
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
    const stored = (await after.read(target)).map((message) => message.string());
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
