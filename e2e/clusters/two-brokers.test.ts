// The last test kills a broker.

import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { createDialer, type Dialer, formatAddress } from '../../electron/net/dialer.ts';
import { fetchLayout } from '../../electron/pulsar-client/core/watches.ts';
import { PulsarClient } from '../../electron/pulsar-client/index.ts';
import { pulsarTarget } from '../faults/pulsar-target.ts';
import { expectToOutlast, startObserver } from '../faults/scenarios.ts';
import { openSession } from '../pulsar-client/support.ts';
import { type PulsarServer, rest } from '../servers/pulsar.ts';
import { applied } from '../support/changes.ts';
import { builtCli } from '../support/cli.ts';
import { expectedByKey, gather, numbered, read, scratchFolder, valuesByKey } from '../support/engine.ts';
import { createTopic, reshape } from '../support/pulsar-topics.ts';
import { startWitness } from '../witnesses/pulsar.ts';
import { LISTENER, startPulsarCluster } from './pulsar-cluster.ts';
import { type PulsarProxy, startProxy } from './pulsar-proxy.ts';

const cluster = await startPulsarCluster();
afterAll(() => cluster.stop());
const { survivor, victim } = cluster;
const witness = await startWitness(survivor);
afterAll(() => witness.close());
const observer = startObserver();
const { api } = observer;
const home = scratchFolder();

const hostsOf = (...urls: string[]): string[] => urls.map((url) => new URL(url).host).sort();
const addressesOf = (...servers: PulsarServer[]): string[] =>
  hostsOf(...servers.flatMap(({ serviceUrl, adminUrl }) => [serviceUrl, adminUrl]));

async function newNamespace(name: string, numBundles = 16): Promise<string> {
  await rest('PUT', `/admin/v2/namespaces/public/${name}`, { bundles: { numBundles } }, survivor);
  await rest('POST', `/admin/v2/namespaces/public/${name}/scalableTopicAutoScalePolicy`, { enabled: false }, survivor);
  return `public/${name}`;
}

const namespace = await newNamespace('spread');

/** One with segments on both brokers, and its controller on the victim. */
async function spreadTopic(): Promise<string> {
  // The first broker that is asked for a topic's stats becomes its controller.
  const session = openSession({}, victim);
  const ownerOf = async (name: string) => `pulsar://${formatAddress((await session.ownerConnection(name)).address)}`;
  for (let tries = 0; tries < 20; tries++) {
    const topic = await createTopic(namespace, 'scalable', { parts: 4, server: victim });
    await session.admin.scalableStats(topic);
    const { controller, segments } = await fetchLayout(session, topic);
    const owners = await Promise.all(segments.map((segment) => ownerOf(segment.topic)));
    if (controller === victim.serviceUrl && new Set(owners).size === 2) return topic;
  }
  throw new Error('The brokers do not share the segments of a topic.');
}

function recordingDialer(): Dialer & { dialled: () => string[] } {
  const direct = createDialer();
  const addresses = new Set<string>();
  return {
    ...direct,
    dial: (address, ...rest) => (addresses.add(formatAddress(address)), direct.dial(address, ...rest)),
    dialled: () => [...addresses].sort(),
  };
}

/** Lists, reads, watches, writes and reshapes, then consumes and transacts as a library. Gives all that was dialled. */
async function useEverything({ serviceUrl: url, adminUrl }: PulsarServer, listenerName?: string): Promise<string[]> {
  const topic = await spreadTopic();
  const messages = numbered(0, 60);
  await witness.produce({ topic, messages });
  const dialer = recordingDialer();
  const connection = await observer.attach({ url, adminUrl, listenerName, readOnly: false }, dialer);
  const on = { connection, topic };

  const { topics } = await api.call('topics.list', { connection, namespaces: [namespace] });
  expect(topics.map(({ name }) => name)).toContain(topic);
  expect(valuesByKey(await read(api, topic, { connection }))).toEqual(expectedByKey(messages));
  await using layouts = gather((signal) => api.stream('layout.watch', on, signal));
  await using stats = gather((signal) => api.stream('stats.watch', on, signal));
  await expect.poll(() => stats.error ?? stats.items[0]).toHaveProperty('current');
  const split = await applied(api, api.call('layout.change', { ...on, edit: { kind: 'split', part: '0' } }));
  expect(split.state).toBe('done');
  await expect.poll(() => layouts.error ?? layouts.items.at(-1)).toMatchObject({ current: { epoch: 1 } });
  const source = { message: { key: { text: 'k0' }, value: { text: 'by Weir' } } };
  expect((await applied(api, api.call('messages.produce', { ...on, source }))).state).toBe('done');
  expect((await api.call('topic.overview', on)).producers).toBeDefined();

  // Each on a new session, which has yet to look anything up.
  const newClient = (): PulsarClient => {
    const client = new PulsarClient({ session: openSession({ serviceUrl: url, adminUrl, listenerName, dialer }) });
    onTestFinished(() => client.close());
    return client;
  };
  const transacting = newClient();
  const transaction = await transacting.beginTransaction();
  await (await transacting.createProducer({ topic })).send({ key: 'k0', value: 'committed', transaction });
  await transaction.commit();
  const consumer = await newClient().createStreamConsumer({ topic, subscription: 's', initialPosition: 'earliest' });
  expect(String((await consumer.receive())?.value)).toMatch(/^v\d+$/);
  const written = (await witness.read({ topic, count: 62 })).filter(({ key }) => key === 'k0');
  expect(written.slice(-2).map(({ text }) => text)).toEqual(['by Weir', 'committed']);
  return dialer.dialled();
}

test('a lookup follows the redirect of a broker that is not the leader', async () => {
  const { brokerId } = await rest<{ brokerId: string }>('GET', '/admin/v2/brokers/leaderBroker', undefined, survivor);
  const follower = survivor.adminUrl.endsWith(brokerId) ? victim : survivor;
  const session = openSession({}, follower);
  // Only the leader gives out a bundle that has no owner yet.
  const [first, second] = [await newNamespace('first', 1), await newNamespace('second', 1)];
  const asked = await (
    await session.serviceConnection()
  ).request('lookupTopic', { topic: `persistent://${first}/t`, authoritative: false });
  expect(asked.response).toBe('Redirect');
  const { address } = await session.ownerConnection(`persistent://${second}/t`);
  const route = `/lookup/v2/topic/persistent/${second}/t`;
  const { brokerUrl } = await rest<{ brokerUrl: string }>('GET', route, undefined, survivor);
  expect(`pulsar://${formatAddress(address)}`).toBe(brokerUrl);
});

test('given one broker, Weir follows lookups and HTTP redirects to the other', async () => {
  expect(await useEverything(survivor)).toEqual(addressesOf(survivor, victim));
});

test("with a listener name, no socket goes to an internal address but the URL's own", async () => {
  // Like a load balancer's, this port belongs to no listener of its own, so only the name can choose one.
  const entrance = { serviceUrl: survivor.serviceUrl, adminUrl: survivor.outside.adminUrl };
  const allowed = [...addressesOf(survivor.outside, victim.outside), ...hostsOf(entrance.serviceUrl)];
  expect(await useEverything(entrance, LISTENER)).toEqual(allowed.sort());
});

test('on the command line, a listener that the brokers lack is named as a mistake', async () => {
  const topic = await createTopic(namespace, 'plain', { server: survivor });
  const weir = await builtCli(home);
  const { status, stderr } = await weir([
    '-c',
    survivor.serviceUrl,
    '--admin',
    survivor.adminUrl,
    '--listener',
    'mistyped',
    'read',
    topic,
  ]).ended;
  expect([status, stderr]).toEqual([2, expect.stringContaining("'mistyped' listener")]);
});

describe("through Pulsar 3.0's proxy", () => {
  let proxy: PulsarProxy;
  beforeAll(async () => void (proxy = await startProxy([survivor, victim])));
  afterAll(() => proxy[Symbol.asyncDispose]());

  test('a classic topic on both brokers is read, watched and written, and no socket goes to either', async () => {
    const topic = await createTopic(namespace, 'partitioned', { parts: 16, server: survivor });
    const messages = numbered(0, 60);
    await witness.produce({ topic, messages });
    const session = openSession({}, survivor);
    const lookups = Array.from({ length: 16 }, (_, index) => session.ownerConnection(`${topic}-partition-${index}`));
    expect(new Set((await Promise.all(lookups)).map(({ address }) => address.port)).size).toBe(2);
    const dialer = recordingDialer();
    const profile = { url: proxy.serviceUrl, adminUrl: proxy.adminUrl, readOnly: false };
    const on = { connection: await observer.attach(profile, dialer), topic };

    expect(valuesByKey(await read(api, topic, on))).toEqual(expectedByKey(messages));
    await using stats = gather((signal) => api.stream('stats.watch', on, signal));
    await expect.poll(() => stats.error ?? stats.items[0]).toHaveProperty('current');
    const source = { message: { key: { text: 'k0' }, value: { text: 'by Weir' } } };
    expect((await applied(api, api.call('messages.produce', { ...on, source }))).state).toBe('done');
    expect((await witness.read({ topic, count: 61 })).map(({ text }) => text)).toContain('by Weir');
    expect(dialer.dialled()).toEqual(addressesOf(proxy));
  });

  test("a scalable topic is listed, and the proxy's age is why it cannot be opened", async () => {
    const topic = await createTopic(namespace, 'scalable', { server: survivor });
    const weir = await builtCli(home);
    const flags = ['-c', proxy.serviceUrl, '--admin', proxy.adminUrl];
    expect((await weir([...flags, '--json', 'topics']).ended).stdout).toContain(`"${topic}"`);
    const { stderr } = await weir([...flags, 'read', topic.replace('topic://', '')]).ended;
    expect(stderr).toMatch(/This proxy \(3\.0\.0\) is older than Pulsar 5[^]*Upgrade the proxy/);
    const connection = await observer.attach({ url: proxy.serviceUrl, adminUrl: proxy.adminUrl }, createDialer());
    await using status = gather((signal) => api.stream('connections.watch', { connection }, signal));
    await expect.poll(() => status.items.at(-1)).toMatchObject({ server: { product: 'Pulsar proxy' } });
  });
});

test('when a broker is killed, a search ends exact, a new read waits, and a tail, a producer and the layout watch go on', async () => {
  // The victim comes first in the URL, so that the watches are on it.
  const url = `${victim.serviceUrl},${new URL(survivor.serviceUrl).host}`;
  const profile = { url, adminUrl: survivor.adminUrl, readOnly: false };
  const target = { ...pulsarTarget(survivor, witness, namespace, 'scalable'), profile, createTopic: spreadTopic };
  const topic = await spreadTopic();
  const on = { connection: await observer.attach(profile, createDialer()), topic };
  await using layouts = gather((signal) => api.stream('layout.watch', on, signal));
  await expect.poll(() => layouts.items.length).toBeGreaterThan(0);
  await using client = new PulsarClient({ serviceUrl: url });
  const producer = await client.createProducer({ topic, sendTimeoutMs: 120_000 });
  const messages = numbered(0, 100);
  await Promise.all(messages.slice(0, 50).map((message) => producer.send(message)));

  const resting = await spreadTopic();
  await witness.produce({ topic: resting, messages });
  const late = { connection: await observer.attach(profile, createDialer()), topics: [resting] };

  await expectToOutlast(observer, target, async () => {
    await victim.kill();
    const [updates] = await Promise.all([
      Array.fromAsync(api.stream('messages.read', late)),
      Promise.all(messages.slice(50).map((message) => producer.send(message))),
    ]);
    // This read began while the dead broker still owned its segments.
    expect(updates[0]!.progress.stale).not.toBeNull();
    expect([updates.flatMap((update) => update.messages).length, updates.at(-1)!.progress.coverage.holes]).toEqual([
      100,
      [],
    ]);
  });

  const stored = await witness.read({ topic, count: 100 });
  expect(expectedByKey(stored.map(({ key, text }) => ({ key: String(key), value: text! })))).toEqual(
    expectedByKey(messages),
  );
  await reshape(topic, 'split/0', survivor);
  const owners = () => {
    const last = layouts.items.at(-1)!;
    return 'current' in last && last.current.parts.filter(({ state }) => state === 'active').map(({ owner }) => owner);
  };
  await expect.poll(owners).toEqual(Array(5).fill(new URL(survivor.serviceUrl).host));
  expect(layouts.items.some((event) => 'stale' in event)).toBe(true);
  const source = { message: { value: { text: 'afterwards' } } };
  expect((await applied(api, api.call('messages.produce', { ...on, source }))).state).toBe('done');
}, 240_000);
