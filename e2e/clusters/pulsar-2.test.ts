import { afterAll, expect, test } from 'vitest';
import { freePort, LOOPBACK } from '../../electron/sandbox/ports.ts';
import { startStandalone } from '../../electron/sandbox/standalone.ts';
import { rest } from '../servers/pulsar.ts';
import { applied } from '../support/changes.ts';
import { attachedEngine, connection, expectedByKey, numbered, read, valuesByKey } from '../support/engine.ts';
import { createTopic } from '../support/pulsar-topics.ts';
import { startWitness } from '../witnesses/pulsar.ts';
import { PULSAR_2 } from './older-pulsars.ts';

// With these, asking for a missing topic's partitions on the binary port creates it.
const settings = {
  allowAutoTopicCreationType: 'partitioned',
  loadBalancerOverrideBrokerNicSpeedGbps: 1,
  transactionCoordinatorEnabled: false,
};
const server = await startStandalone({ release: PULSAR_2, settings, onProgress: (text) => console.error(text) });
afterAll(() => server.stop());
const witness = await startWitness(server);
afterAll(() => witness.close());
const closedPort = `http://${LOOPBACK}:${await freePort()}`;
const api = await attachedEngine({ url: server.serviceUrl, adminUrl: closedPort, readOnly: false });

test.each(['plain', 'partitioned'] as const)(
  'on Pulsar 2.10 a %s topic is read and written without the admin port',
  async (kind) => {
    const topic = await createTopic('public/default', kind, { server });
    const messages = numbered(0, 30);
    await witness.produce({ topic, messages, batching: { maxMessages: 5 } });
    expect(await api.call('topic.describe', { connection, topic })).toMatchObject({ kind });
    expect(valuesByKey(await read(api, topic.replace('persistent://', '')))).toEqual(expectedByKey(messages));
    expect(await read(api, topic, { last: 7 })).toHaveLength(7);
    expect(await read(api, topic, { from: '1h' })).toHaveLength(30);
    const source = { message: { value: { text: 'by Weir' } } };
    expect((await applied(api, api.call('messages.produce', { connection, topic, source }))).state).toBe('done');
    expect((await witness.read({ topic, count: 31 })).map(({ text }) => text)).toContain('by Weir');
  },
);

test('a mistyped name creates nothing, with or without the admin port', async () => {
  await api.call('connections.attach', {
    profile: { name: 'whole', url: server.serviceUrl, adminUrl: server.adminUrl },
  });
  for (const name of [connection, 'whole']) {
    await expect(read(api, 'persistent://public/default/typo', { connection: name })).rejects.toMatchObject({
      code: 'TOPIC_NOT_FOUND',
    });
  }
  const list = (route: string) =>
    rest<string[]>('GET', `/admin/v2/persistent/public/default${route}`, undefined, server);
  expect([...(await list('')), ...(await list('/partitioned'))].join()).not.toContain('typo');
});
