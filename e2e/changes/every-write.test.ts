import { afterAll, expect, test } from 'vitest';
import { createEngine } from '../../electron/engine/api/engine.ts';
import type { WriteName } from '../../shared/contract/api.ts';
import { operations } from '../../shared/contract/operations.ts';
import type { Plan } from '../../shared/model/change.ts';
import { natsWriteExamples } from '../nats/write-examples.ts';
import { brokerInventory, freshNamespace, sharedPulsar } from '../servers/pulsar.ts';
import { applied } from '../support/changes.ts';
import { scratchFolder } from '../support/engine.ts';
import { startRecordingProxy } from './recording-proxy.ts';
import { startWitness } from '../witnesses/pulsar.ts';
import { writeExamples } from './write-examples.ts';
import type { PulsarWriteName } from './write-examples.ts';

const engine = createEngine({ home: scratchFolder() });
const api = engine.client();
const witness = await startWitness();
const admin = await startRecordingProxy(sharedPulsar().adminUrl);
afterAll(() => Promise.all([engine.close(), witness.close(), admin.close()]));

const connection = 'production';
const profile = { name: connection, url: sharedPulsar().serviceUrl, adminUrl: admin.url };
await api.call('connections.save', { profile });
const allowWrites = (allowed: boolean) =>
  api.call('connections.save', { profile: { ...profile, readOnly: !allowed }, replaces: connection });

const planning = Object.entries(operations).filter(([, { access }]) => access.needs === 'plan');
const writes = planning.map(([name]) => name).filter((name) => name !== 'plan.discard') as WriteName[];

test('each kind of write has an example', () => {
  expect(Object.keys({ ...writeExamples, ...natsWriteExamples }).sort()).toEqual(writes.toSorted());
});

test.each(Object.keys(writeExamples) as PulsarWriteName[])(
  '%s is refused on a read-only connection, and audited otherwise',
  async (name) => {
    const namespace = await freshNamespace();
    await allowWrites(true);
    const input = { connection, ...(await writeExamples[name]({ namespace, witness, api, connection })) };
    const plan = () => api.call(name, input as never) as Promise<Plan>;
    const eventsOf = async ({ id }: Plan) => (await api.call('audit.list', { job: id })).reverse();
    const countMessages = async () => {
      const { topics } = await api.call('topics.list', { connection, namespaces: [namespace] });
      if (topics.length === 0) return 0;
      const reading = api.stream('messages.read', { connection, topics: topics.map((topic) => topic.name) });
      return (await Array.fromAsync(reading)).flatMap(({ messages }) => messages).length;
    };
    const before = [await brokerInventory(namespace), await countMessages()];

    await allowWrites(false);
    admin.requests.length = 0;
    const refused = await plan();
    expect(refused).toMatchObject({ action: name, refusal: { code: 'READ_ONLY' } });
    await expect(applied(api, refused)).rejects.toMatchObject({ code: 'READ_ONLY' });
    expect(await eventsOf(refused)).toMatchObject([{ event: 'refused', action: name, error: { code: 'READ_ONLY' } }]);

    await allowWrites(true);
    const allowed = await plan();
    expect(admin.requests.filter((request) => !request.startsWith('GET '))).toEqual([]);
    expect([await brokerInventory(namespace), await countMessages()]).toEqual(before);
    expect(await applied(api, allowed)).toMatchObject({ state: 'done' });
    expect(await eventsOf(allowed)).toMatchObject([
      { event: 'started', action: name, connection, topic: allowed.topic, data: { facts: allowed.facts } },
      { event: 'done', action: name },
    ]);
  },
);
