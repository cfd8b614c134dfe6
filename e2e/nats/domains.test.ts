import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, expect, test, vi } from 'vitest';
import { freePort, LOOPBACK } from '../../electron/sandbox/ports.ts';
import { startNats } from '../servers/nats.ts';
import { applied } from '../support/changes.ts';
import { builtCli } from '../support/cli.ts';
import { attachedEngine, read, scratchFolder, valuesOf } from '../support/engine.ts';
import { diagnosis } from '../support/findings.ts';
import { startNatsWitness } from '../witnesses/nats.ts';
import { ask, SETTLED } from './cluster-support.ts';
import { ADMIN, AS_ADMIN, PASSWORD, urlFor, userWith } from './permissions.ts';
import { sequenced } from './support.ts';

const leafPort = `${LOOPBACK}:${await freePort()}`;
const imported = (subject: string, to: string) => ({ service: { account: 'SHOP', subject }, to });
const hub = await startNats({
  domain: 'hub',
  leafnodes: { listen: leafPort },
  accounts: {
    SHOP: {
      jetstream: true,
      users: [ADMIN, userWith('lister', ['$JS.API.STREAM.NAMES'])],
      exports: [{ service: '$JS.API.>', response_type: 'Stream' }, { service: '$KV.>' }],
    },
    GUEST: {
      users: [{ user: 'guest', password: PASSWORD }],
      imports: [imported('$JS.API.>', 'JS.shop.API.>'), imported('$KV.>', 'JS.shop.API.$KV.>')],
    },
  },
});
const leaf = await startNats({
  domain: 'edge',
  leafnodes: { remotes: [{ url: urlFor('admin', `nats://${leafPort}`) }] },
});
const [atHub, atEdge] = [await startNatsWitness(hub.url, AS_ADMIN), await startNatsWitness(leaf.url)];
afterAll(async () => {
  await Promise.all([atHub, atEdge].map((witness) => witness[Symbol.asyncDispose]()));
  await Promise.all([hub, leaf].map((server) => server[Symbol.asyncDispose]()));
});
await vi.waitFor(() => atEdge.connection.request('$JS.hub.API.INFO'), SETTLED);

/** Its own connection is to the leaf node's JetStream, and `hub` is to the hub's through the same leaf node. */
const api = await attachedEngine({ url: leaf.url, readOnly: false });
const attach = (name: string, url: string) =>
  api.call('connections.attach', { profile: { name, url, readOnly: false } });
await attach('hub', `${leaf.url}?domain=hub`);

const produce = (connection: string, topic: string, message: object) =>
  api.call('messages.produce', { connection, topic, source: { message: { value: { text: 'new' }, ...message } } });

/** A subject takes a moment to become known across the leaf node, and a request goes the same way. */
const untilKnown = () =>
  atHub.connection.request('$JS.edge.API.INFO').then(() => atEdge.connection.request('$JS.hub.API.INFO'));

test('streams and buckets of one name are read and written in the domain that the URL or a context names', async () => {
  const [ofHub, ofEdge] = [await atHub.createBucket({}, 'settings'), await atEdge.createBucket({}, 'settings')];
  await Promise.all([ofHub.kv.put('where', 'hub'), ofEdge.kv.put('where', 'edge')]);
  expect(valuesOf(await read(api, 'settings'))).toEqual(['edge']);
  expect(valuesOf(await read(api, 'settings', { connection: 'hub' }))).toEqual(['hub']);
  expect(await applied(api, produce('hub', 'settings', { key: { text: 'where' } }))).toMatchObject({ state: 'done' });
  expect([(await ofHub.kv.get('where'))!.string(), (await ofEdge.kv.get('where'))!.string()]).toEqual(['new', 'edge']);

  const folder = scratchFolder();
  const weir = await builtCli(folder);
  const context = join(folder, 'central.json');
  writeFileSync(context, JSON.stringify({ url: leaf.url, jetstream_domain: 'hub', jetstream_api_prefix: '' }));
  expect(await weir(['connection', 'import', context]).ended).toMatchObject({ status: 0 });
  expect((await weir(['-c', 'central', 'key', 'get', 'settings', 'where']).ended).stdout).toContain('new');
});

test("only the domain's own stream gives a receipt, though a nearer one of the same name answers first", async () => {
  await atHub.createStream({ name: 'shared', first_seq: 100 });
  await atEdge.createStream({ name: 'shared' });
  await untilKnown();
  const plan = await produce('hub', 'shared', { subject: 'shared.a' });
  expect(plan.warnings).toContainEqual(expect.stringContaining('either side of a leaf node'));
  expect(JSON.stringify(await applied(api, plan))).toContain('0/100');
});

test("another account's JetStream is read and written under the prefix that imports it", async () => {
  const { stream, kv } = await atHub.createBucket();
  await kv.put('a', 'old');
  await attach('guest', `${urlFor('guest', hub.url)}?api_prefix=JS.shop.API`);
  expect(await applied(api, produce('guest', stream, { key: { text: 'b' } }))).toMatchObject({ state: 'done' });
  expect(valuesOf(await read(api, stream, { connection: 'guest' }))).toEqual(['old', 'new']);
});

test('a domain that does not answer is named, and so is the permission that its own server checks', async () => {
  await attach('typo', `${leaf.url}?domain=hbu`);
  await expect(read(api, 'settings', { connection: 'typo' })).rejects.toThrow('does not answer in the domain hbu');
  await attach('lister', `${urlFor('lister', hub.url)}?domain=hub`);
  await expect(read(api, 'orders', { connection: 'lister' })).rejects.toThrow('publish to $JS.API.STREAM.INFO.orders');
});

test("a letter from another domain does not get the content of this domain's stream of that name", async () => {
  await atHub.createStream({ name: 'orders', subjects: ['hub.orders'] });
  await atEdge.createStream({ name: 'orders', subjects: ['edge.orders'] });
  const queue = await atHub.createStream({ subjects: ['$JS.EVENT.ADVISORY.CONSUMER.MSG_TERMINATED.>'] });
  await untilKnown();
  for (const [witness, value] of [
    [atHub, 'hub'],
    [atEdge, 'edge'],
  ] as const) {
    await witness.publish([{ subject: `${value}.orders`, value }]);
    await witness.addConsumer('orders', value);
    await witness.take('orders', value, 1, (message) => message.term());
    await expect.poll(() => atHub.read(queue)).toHaveLength(value === 'hub' ? 1 : 2);
  }
  const { setId } = (await Array.fromAsync(api.stream('letters.open', { connection: 'hub', from: { queue } }))).at(-1)!;
  const letters = (await Array.fromAsync(api.stream('letters.read', { setId: setId! }))).flatMap((one) => one.letters);
  expect(letters).toMatchObject([
    { origin: { topic: 'orders' }, value: { text: 'hub' } },
    { origin: { topic: 'edge/orders' }, original: expect.not.stringMatching(/found|gone/) },
  ]);
});

test('a mirror of another domain names it, and is a finding once the hub is gone', async () => {
  const origin = await atHub.createStream();
  await atHub.publish(sequenced(origin, 2));
  const mirror = { name: origin, external: { api: '$JS.hub.API' } };
  await ask(atEdge, 'STREAM.CREATE.copy', { name: 'copy', mirror });
  await expect.poll(() => atEdge.read('copy'), SETTLED).toHaveLength(2);
  await expect(produce('test', 'copy', {})).rejects.toThrow(`Publish to ${origin} in the domain hub`);
  expect(await diagnosis(api, { topic: 'copy', forMs: 0 })).toMatchObject({ findings: [], unchecked: [] });

  await hub.kill();
  const silence = async () => (await atEdge.manager.streams.info('copy')).mirror!.active;
  await expect.poll(silence, { ...SETTLED, interval: 250 }).toBeGreaterThan(10e9);
  expect((await diagnosis(api, { topic: 'copy', forMs: 0 })).findings).toMatchObject([
    { code: 'source-stalled', message: expect.stringContaining(`gets nothing from ${origin} in the domain hub`) },
  ]);
});
