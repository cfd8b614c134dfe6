import { randomUUID } from 'node:crypto';
import { expect, test } from 'vitest';
import { inProject } from '../build/project.ts';
import { offeredByCluster } from '../electron/brokers/adapter.ts';
import type { Adapter } from '../electron/brokers/adapter.ts';
import { brokerFor, brokerKinds } from '../electron/brokers/registry.ts';
import { createDialer } from '../electron/net/dialer.ts';
import { freePort } from '../electron/sandbox/ports.ts';
import { profileSchema } from '../shared/model/connection.ts';
import { provideSharedKafka, sharedKafka } from './servers/kafka.ts';
import { startNats } from './servers/nats.ts';
import { startPostgres } from './servers/postgres.ts';
import { freshNamespace, sharedPulsar } from './servers/pulsar.ts';
import { capabilityPage } from './support/capability-table.ts';
import type { Specimen } from './support/capability-table.ts';
import { createTopic } from './support/pulsar-topics.ts';
import { startNatsWitness } from './witnesses/nats.ts';
import { Installation, openSql } from './witnesses/sqlstreams.ts';
import { TEST_PERMIT } from './support/write-permit.ts';

const { signal } = new AbortController();

async function connect(cleanup: AsyncDisposableStack, url: string, settings: object = {}): Promise<Adapter> {
  const profile = profileSchema.parse({ name: 'capabilities', url, ...settings });
  const adapter = (await brokerFor(url)).open(profile, {
    dialer: createDialer({}),
    token: undefined,
    login: undefined,
  });
  return cleanup.adopt(adapter, () => adapter.close());
}

async function specimen(broker: string, kind: string, adapter: Adapter, name: string): Promise<Specimen> {
  return { broker, kind, topic: await adapter.openTopic(name, signal), cluster: await adapter.capabilities(signal) };
}

async function ofPulsar(cleanup: AsyncDisposableStack): Promise<Specimen[]> {
  const { serviceUrl, adminUrl } = sharedPulsar();
  const [adapter, namespace] = await Promise.all([connect(cleanup, serviceUrl, { adminUrl }), freshNamespace()]);
  const kinds = ['scalable', 'partitioned', 'plain'] as const;
  return Promise.all(kinds.map(async (kind) => specimen('Pulsar', kind, adapter, await createTopic(namespace, kind))));
}

async function ofKafka(cleanup: AsyncDisposableStack): Promise<Specimen[]> {
  cleanup.defer(await provideSharedKafka());
  // Naming a registry gives the capability, and nothing here asks it.
  const registry = { url: `http://127.0.0.1:${await freePort()}` };
  const adapter = await connect(cleanup, sharedKafka().url, { schemaRegistry: registry });
  const name = `capabilities-${randomUUID()}`;
  const creation = (await offeredByCluster(adapter, 'creation', signal))!;
  await creation.create(await creation.prepare({ name }, signal), signal, TEST_PERMIT);
  await expect.poll(() => adapter.openTopic(name, signal)).toBeDefined();
  return [await specimen('Kafka', 'topic', adapter, name)];
}

async function ofNats(cleanup: AsyncDisposableStack): Promise<Specimen[]> {
  const { url } = cleanup.use(await startNats());
  const witness = cleanup.use(await startNatsWitness(url));
  const adapter = await connect(cleanup, url);
  return [
    await specimen('NATS', 'stream', adapter, await witness.createStream({ name: 'orders', allow_atomic: true })),
    await specimen('NATS', 'bucket', adapter, (await witness.createBucket({}, 'settings')).stream),
  ];
}

async function ofSqlstreams(cleanup: AsyncDisposableStack): Promise<Specimen[]> {
  const { url } = cleanup.use(await startPostgres());
  const stream = await (await Installation.create(cleanup.use(await openSql(url)), 'released')).stream();
  await stream.group('billing');
  const adapter = await connect(cleanup, url);
  const queue = await adapter.openTopic(stream.queue('billing'), signal);
  return [{ ...(await specimen('sqlstreams', 'stream', adapter, stream.name)), queue }];
}

// That what is offered also works is for the conformance suites, which are chosen from the same capabilities.
test("the docs' table of capabilities is what every adapter reports on a real server", async () => {
  await using cleanup = new AsyncDisposableStack();
  const specimens: Specimen[] = [];
  for (const gather of [ofPulsar, ofKafka, ofNats, ofSqlstreams]) specimens.push(...(await gather(cleanup)));
  expect(new Set(specimens.map(({ broker }) => broker))).toEqual(new Set(brokerKinds().map(({ title }) => title)));
  await expect(capabilityPage(specimens)).toMatchFileSnapshot(inProject('docs', 'reference', 'capabilities.md'));
});
