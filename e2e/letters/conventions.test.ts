import { expect, test } from 'vitest';
import { offered } from '../../electron/brokers/adapter.ts';
import type { Adapter } from '../../electron/brokers/adapter.ts';
import { headerText } from '../../electron/brokers/dead-letters.ts';
import type { Convention } from '../../electron/brokers/dead-letters.ts';
import { brokerFor } from '../../electron/brokers/registry.ts';
import { createEngine } from '../../electron/engine/api/engine.ts';
import { sharedPulsar } from '../servers/pulsar.ts';
import { connection, numbered, read, scratchFolder } from '../support/engine.ts';
import { createTopic } from '../support/pulsar-topics.ts';
import { copiesIn, namespace, witness } from './support.ts';

/** As other brokers have them: a letter that gives a reason, and only points to its original. */
const pointers: Convention = {
  name: 'Pointers',
  read(message) {
    const [topic, part, offset] = headerText(message, 'failed')?.split(' ') ?? [];
    if (!topic || !part || !offset) return undefined;
    const reason = message.value?.toString() ?? null;
    return { body: 'pointer', origin: { topic, part, offset }, consumer: null, reason, attempts: null };
  },
  owns: (header) => header === 'failed',
};

function withPointers(adapter: Adapter): Adapter {
  return {
    ...adapter,
    async openTopic(name, signal) {
      const topic = await adapter.openTopic(name, signal);
      const isControlHeader = (header: string) => header === 'dedup-id';
      topic.capabilities.deadLetters = { ...offered(topic, 'deadLetters')!, conventions: [pointers], isControlHeader };
      return topic;
    },
  };
}

const home = scratchFolder();

test("a convention of an adapter's own gives causes to group by, and pointers that are replayed from their originals", async ({
  onTestFinished,
}) => {
  const { serviceUrl: url, adminUrl } = sharedPulsar();
  const real = await brokerFor(url);
  const findBroker = async () => ({
    ...real,
    open: (...args: Parameters<typeof real.open>) => withPointers(real.open(...args)),
  });
  const engine = createEngine({ home, findBroker });
  onTestFinished(() => engine.close());
  const api = engine.client();
  await api.call('connections.attach', { profile: { name: connection, url, adminUrl, readOnly: false } });

  const [source, queue] = [await createTopic(namespace, 'plain'), await createTopic(namespace, 'plain')];
  const marked = numbered(0, 2).map((message) => ({ ...message, properties: { 'dedup-id': 'x', trace: 't' } }));
  await witness.produce({ topic: source, messages: marked.slice(0, 1) });
  await witness.generate({ topic: source, count: 30_000, keys: 1, batching: { maxMessages: 500 } });
  await witness.produce({ topic: source, messages: marked.slice(1) });
  const [[first], [last]] = await Promise.all([read(api, source, { limit: 1 }), read(api, source, { last: 1 })]);
  const pointer = (position: string, value: string) => ({
    value,
    properties: { failed: `${source} ${position.replace('/', ' ')}` },
  });
  const messages = [
    pointer(last!.position, 'Order 17 timed out'),
    pointer(first!.position, 'Order 9 timed out'),
    pointer('0/1:0:0', 'Out of stock'),
  ];
  await witness.produce({ topic: queue, messages });

  const setId = (await Array.fromAsync(api.stream('letters.open', { connection, from: { queue } }))).at(-1)!.setId!;
  expect((await api.call('letters.overview', { setId })).groups).toMatchObject([
    { value: 'Order # timed out', count: 2 },
    { value: 'Out of stock', count: 1 },
  ]);
  const choice = { where: 'reason.contains("stock") || key == "k1"' };
  expect(await api.call('letters.rows', { setId, choice, start: 0, count: 9 })).toMatchObject([
    { original: 'found', value: { text: 'v1' } },
    { original: 'gone', body: 'pointer' },
  ]);

  const target = await createTopic(namespace, 'plain');
  const plan = await api.call('letters.replay', { setId, topic: target });
  expect(plan.detail).toMatchObject({ counts: { unsendable: 1, superseded: 1 }, headersRemoved: ['dedup-id'] });
  const { job } = (await Array.fromAsync(api.stream('plan.apply', { planId: plan.id }))).at(-1)!;
  expect(job).toMatchObject({ counts: { sent: 2, failed: 1 }, problems: [{ error: { code: 'MESSAGE_NOT_FOUND' } }] });
  const copies = await copiesIn(target, 2);
  expect(
    copies.map(({ text, properties }) => `${text} ${properties.trace} ${properties['dedup-id']}`).toSorted(),
  ).toEqual(['v0 t undefined', 'v1 t undefined']);
});
