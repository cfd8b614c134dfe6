import { afterAll, expect, test } from 'vitest';
import { freePort } from '../../electron/sandbox/ports.ts';
import { freshNamespace, rest } from '../servers/pulsar.ts';
import { applied } from '../support/changes.ts';
import { connection, numbered, read, testEngine } from '../support/engine.ts';
import { testNewTopic } from '../support/new-topic.ts';
import { createTopic, recreateTopic, routeOf } from '../support/pulsar-topics.ts';
import { startWitness } from '../witnesses/pulsar.ts';

const [witness, api, namespace] = await Promise.all([
  startWitness(),
  testEngine({ readOnly: false }),
  freshNamespace(),
]);
afterAll(() => witness.close());

for (const kind of ['scalable', 'partitioned', 'plain'] as const) {
  testNewTopic(`a ${kind} Pulsar topic`, {
    api,
    create: () => createTopic(namespace, kind),
    write: (topic, prefix, count) =>
      witness.produce({
        topic,
        messages: numbered(0, count).map(({ key, value }) => ({ key, value: prefix + value })),
      }),
    recreate: (topic) => recreateTopic(topic, kind),
  });
}

test('without the admin API a classic topic has no known identity, and is still not taken for another kind', async () => {
  const binary = await testEngine({ adminUrl: `http://127.0.0.1:${await freePort()}` });
  const on = { connection, topic: await createTopic(namespace, 'plain', { name: 'regrown' }) };
  const page = await binary.call('messages.page', { ...on, from: 'latest', direction: 'older', limit: 1 });
  expect(page.instance).toBeNull();
  await rest('DELETE', `${routeOf(on.topic)}?force=true`);
  await createTopic(namespace, 'partitioned', { name: 'regrown' });
  await witness.produce({ topic: on.topic, messages: numbered(0, 9) });
  expect(await binary.call('topic.describe', on)).toMatchObject({ kind: 'partitioned' });
  expect(await read(binary, on.topic)).toHaveLength(9);
});

test('letters stay replayed when the idle partitions that their queue was known by are deleted and come back', async () => {
  const [queue, target] = [await createTopic(namespace, 'partitioned'), await createTopic(namespace, 'plain')];
  await witness.produce({ topic: `${queue}-partition-2`, messages: numbered(0, 3) });
  const replay = async () => {
    const opened = await Array.fromAsync(api.stream('letters.open', { connection, from: { queue } }));
    return (await applied(api, api.call('letters.replay', { setId: opened.at(-1)!.setId!, topic: target }))).counts;
  };
  expect(await replay()).toEqual({ sent: 3 });
  for (const idle of [0, 1]) await rest('DELETE', `${routeOf(queue)}-partition-${idle}?force=true`);
  await rest('POST', `${routeOf(queue)}/createMissedPartitions`);
  expect(await replay()).toEqual({ skipped: 3 });
});
