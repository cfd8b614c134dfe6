import { expect, test } from 'vitest';
import { type ClientOptions, PulsarClient } from '../../electron/pulsar-client/index.ts';
import { freshNamespace, sharedPulsar } from '../servers/pulsar.ts';
import { numberOf, receiveSome } from './peers.ts';
import {
  expectAllInKeyOrder,
  newClassicTopic,
  newTopic,
  numbered,
  onTopic,
  openClient,
  openSession,
} from './support.ts';

test('partitions are spread over the connections to their broker, which shows the description', async () => {
  const topic = await newClassicTopic(6);
  const connection = { connectionsPerBroker: 3, maxConcurrentLookups: 1, tcpNoDelay: false };
  const client = openClient({ connection, description: 'billing' });
  const consumer = await client.createStreamConsumer({ topic, subscription: 's' });
  await (await client.createProducer({ topic })).sendAll(numbered(0, 200));
  expectAllInKeyOrder((await receiveSome(consumer, 200)).map(numberOf), 200);
  type Stats = { partitions: Record<string, { publishers: { address: string; clientVersion: string }[] }> };
  const { partitions } = await onTopic<Stats>('GET', topic, 'partitioned-stats');
  const publishers = Object.values(partitions).flatMap((partition) => partition.publishers);
  expect(new Set(publishers.map(({ address }) => address)).size).toBe(3);
  expect(publishers[0]!.clientVersion).toBe('Weir-billing');
});

test('an idle connection is closed and opened again when needed, and one with a consumer stays', async () => {
  const topic = await newClassicTopic();
  const session = openSession({ maxIdleMs: 100 });
  const client = new PulsarClient({ session });
  const consumer = await client.createCheckpointConsumer({ topic });
  const [idle, busy] = [await session.serviceConnection(), await session.ownerConnection(topic)];
  await idle.closed;
  expect(busy.isOpen).toBe(true);
  await consumer.close();
  await busy.closed;
  await using producer = await client.createProducer({ topic });
  expect(await producer.send({ value: 'again' })).toMatchObject({ entry: 0 });
});

test('shutdown ends a close that waits for a send, and the receives too', async () => {
  const topic = await newClassicTopic();
  const client = openClient();
  const producer = await client.createProducer({ topic, sendTimeoutMs: 0 });
  const consumer = await client.createQueueConsumer({ topic: await newTopic(), subscription: 's' });
  await onTopic('POST', topic, 'terminate');
  const outcomes = Promise.allSettled([producer.send({ value: 'never stored' }), consumer.receive(), client.close()]);
  await client.shutdown();
  const closed = { reason: { code: 'CLOSED' } };
  expect(await outcomes).toMatchObject([closed, closed, { status: 'fulfilled' }]);
});

test("a producer's own whenFull overrides the client's, and a consumer of a namespace names it", async () => {
  const client = openClient({ memory: { limitBytes: 100 } });
  const producer = await client.createProducer({ topic: await newTopic(), whenFull: 'fail' });
  const sends = await Promise.allSettled(numbered(0, 2).map((message) => producer.send(message)));
  expect(sends).toMatchObject([{ status: 'fulfilled' }, { reason: { code: 'LIMIT_EXCEEDED' } }]);
  const namespace = await freshNamespace();
  expect((await client.createQueueConsumer({ namespace, subscription: 's' })).topic).toBe(`namespace://${namespace}`);
});

test.each<[Partial<ClientOptions>, string]>([
  [{ token: 't', authentication: { method: 'm', data: () => '' } }, 'token or authentication, not both'],
  [{ connection: { connectionsPerBroker: 0 } }, 'connectionsPerBroker must be'],
  [{ connection: { sniProxyUrl: sharedPulsar().serviceUrl } }, 'needs a pulsar+ssl:// serviceUrl'],
  [{ backoff: { initialMs: 1, maxMs: 2, multiplier: 0.5 } }, 'multiplier must be'],
  [{ description: 'x'.repeat(65) }, 'at most 64'],
])('a bad option is refused by its name: %#', (options, words) => {
  expect(() => openClient(options)).toThrow(words);
});
