import { expect, test } from 'vitest';
import { connection, read, textOf, valuesOf } from '../support/engine.ts';
import { diagnosis } from '../support/findings.ts';
import { freshName } from '../witnesses/nats.ts';
import { SETTLED } from './cluster-support.ts';
import { headsOf, natsStage, sequenced } from './support.ts';

const { api, witness } = await natsStage();

/** Makes a stream without subjects of its own, and waits until it has copied this many messages. */
async function copy(config: object, count: number, name = freshName()): Promise<string> {
  await witness.manager.streams.add({ name, ...config });
  await expect.poll(() => witness.read(name), SETTLED).toHaveLength(count);
  return name;
}

const factsOf = async (topic: string) =>
  Object.fromEntries((await api.call('layout.get', { connection, topic })).parts[0]!.facts!);
const findingsOf = async (topic: string) => (await diagnosis(api, { topic, forMs: 0 })).findings;
const keysOf = async (topic: string) => (await headsOf(api, topic)).map(({ key }) => textOf(key));
const produceTo = (topic: string) =>
  api.call('messages.produce', { connection, topic, source: { message: { value: { text: 'a' } } } });

test("a mirror has its origin's sequences and gaps, tells its lag, and sends a write to the origin", async () => {
  const origin = await witness.createStream();
  await witness.publish(sequenced(origin, 7));
  await witness.manager.streams.deleteMessage(origin, 3);
  const mirror = await copy({ mirror: { name: origin, filter_subject: `${origin}.odd` } }, 3);
  const updates = await Array.fromAsync(api.stream('messages.read', { connection, topics: [mirror] }));
  expect(updates.flatMap(({ messages }) => messages.map(({ position }) => position))).toEqual(['0/1', '0/5', '0/7']);
  expect(updates.at(-1)!.progress.coverage.holes).toEqual([]);
  expect((await factsOf(mirror))['Mirror of']).toBe(`${origin} (${origin}.odd): up to date`);
  expect(await findingsOf(mirror)).toEqual([]);
  await expect(produceTo(mirror)).rejects.toThrow(`The stream is a mirror. Publish to ${origin}.`);
});

test('a mirror whose origin is deleted, or made again, is stalled, and its heads say so', async () => {
  const origin = await witness.createStream();
  await witness.publish(sequenced(origin, 3));
  const mirror = await copy({ mirror: { name: origin } }, 3);
  await witness.manager.streams.delete(origin);
  expect(await findingsOf(mirror)).toMatchObject([{ code: 'source-stalled', severity: 'critical' }]);
  await witness.createStream({ name: origin });
  expect(await findingsOf(mirror)).toMatchObject([{ message: expect.stringContaining('has been made again') }]);
  expect((await factsOf(mirror))['Mirror of']).toContain('stalled');
  await expect(api.call('key.get', { connection, topic: mirror, key: 'other' })).rejects.toMatchObject({
    hint: expect.stringContaining(`Its copy of ${origin} may lack newer values`),
  });
});

test('of several sources the one that fails is named, and the others are read', async () => {
  const origin = await witness.createStream();
  await witness.publish(sequenced(origin, 2));
  const all = await copy({ sources: [{ name: origin }, { name: 'absent' }] }, 2);
  expect(valuesOf(await read(api, all))).toEqual(['v1', 'v2']);
  expect((await factsOf(all)).Sources!.split('; ').sort()).toEqual([
    expect.stringMatching(/^absent: stalled/),
    `${origin}: up to date`,
  ]);
  expect(await findingsOf(all)).toMatchObject([{ message: expect.stringContaining('gets nothing from absent, ') }]);
  await expect(produceTo(all)).rejects.toThrow(`Publish to ${origin} or absent.`);
});

test("a bucket's keys are its own in a mirror, a mirror of that, a renaming mirror and a bucket that sources it", async () => {
  const { name, stream, kv } = await witness.createBucket({}, 'a');
  await kv.put('limit', '250');
  const renamed = (to: string) => ({
    name: stream,
    subject_transforms: [{ src: `$KV.${name}.>`, dest: `$KV.${to}.>` }],
  });
  const copies = [
    await copy({ mirror: { name: stream } }, 1, 'KV_first'),
    await copy({ mirror: { name: 'KV_first' } }, 1, 'KV_second'),
    await copy({ mirror: renamed('renamed') }, 1, 'KV_renamed'),
    await copy({ subjects: ['$KV.merged.>'], sources: [renamed('merged')] }, 1, 'KV_merged'),
  ];
  for (const topic of copies) {
    expect(await keysOf(topic), topic).toEqual(['limit']);
    expect((await api.call('key.get', { connection, topic, key: 'limit' })).value).toEqual({ text: '250' });
  }
  const mixed = await copy({ subjects: ['$KV.mixed.>'], sources: [{ name: stream }] }, 1, 'KV_mixed');
  expect(await keysOf(mixed)).toEqual(['$KV.a.limit']);
});
