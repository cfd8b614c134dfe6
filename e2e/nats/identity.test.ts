import { expect, onTestFinished, test, vi } from 'vitest';
import { JetStreamApi } from '../../electron/brokers/nats/client/stream.ts';
import type { EngineClient } from '../../electron/engine/api/engine.ts';
import { loadReleasedStore } from '../fixtures/format-4/load.ts';
import { billingBacklog, countIn, PASSWORD, seedShop, startNatsWithAccounts } from '../fixtures/format-4/shop.ts';
import { startNats } from '../servers/nats.ts';
import { applied } from '../support/changes.ts';
import { builtCli } from '../support/cli.ts';
import { connection } from '../support/engine.ts';
import { newProcess, reconnected, testHome } from '../support/identity.ts';
import { forwardPort } from '../support/port-forward.ts';
import { startNatsWitness } from '../witnesses/nats.ts';

vi.stubEnv('NATS_PASSWORD', PASSWORD);

const billing = { connection, topic: 'orders', subscription: 'billing' };
const login = (username: string) =>
  ({ kind: 'password', username, password: { kind: 'env', name: 'NATS_PASSWORD' } }) as const;
const reset = (api: EngineClient) => api.call('consumers.reset', { ...billing, to: 'latest' });
const restore = (api: EngineClient, name = connection) =>
  api.call('consumers.restore', { ...billing, connection: name });

async function openLetters(api: EngineClient, name: string) {
  const updates = await Array.fromAsync(api.stream('letters.open', { connection: name, from: { queue: 'dead' } }));
  return updates.at(-1)!.setId!;
}

async function replay(api: EngineClient, name = connection, more = {}) {
  return api.call('letters.replay', {
    setId: await openLetters(api, name),
    topic: 'copies',
    subject: 'copies.new',
    ...more,
  });
}

async function startShop(acknowledged: number) {
  const server = await startNats();
  const witness = await startNatsWitness(server.url);
  await seedShop(witness, acknowledged);
  const dispose = async () => witness[Symbol.asyncDispose]().then(() => server[Symbol.asyncDispose]());
  return { server, witness, [Symbol.asyncDispose]: dispose };
}

test('two accounts on one server share no restore point, audit log, mute or read-only mark', async () => {
  await using server = await startNatsWithAccounts();
  await using inA = await startNatsWitness(server.url, { user: 'a', pass: PASSWORD });
  await using inB = await startNatsWitness(server.url, { user: 'b', pass: PASSWORD });
  await Promise.all([seedShop(inA, 80), seedShop(inB, 0)]);
  const home = testHome();
  const [a, b] = [
    await newProcess(home, { url: server.url, login: login('a') }),
    await newProcess(home, { url: server.url, login: login('b') }),
  ];
  await applied(a, reset(a));
  await a.call('findings.mute', { connection, topic: 'orders', code: 'no-consumers' });

  await expect(restore(b)).rejects.toMatchObject({ code: 'NOT_FOUND' });
  expect(await b.call('audit.list', { connection })).toEqual([]);
  expect(await b.call('findings.mutes', { connection })).toEqual([]);
  // These users may not ask which account they are in.
  const limitedB = await newProcess(home, { url: server.url, login: login('b-js') });
  await expect(restore(limitedB)).rejects.toMatchObject({ code: 'NOT_FOUND' });
  const limitedA = await newProcess(home, { url: server.url, login: login('a-js') });
  await applied(limitedA, restore(limitedA));
  expect([await billingBacklog(inA), await billingBacklog(inB)]).toEqual([10, 90]);

  using otherAddress = await forwardPort(server.url);
  await a.call('connections.save', { profile: { name: 'guard', url: server.url, login: login('a') } });
  expect((await reset(b)).refusal).toBeNull();
  const roundabout = await newProcess(home, { url: otherAddress.url, login: login('a') });
  expect((await reset(roundabout)).refusal).toMatchObject({
    code: 'READ_ONLY',
    message: expect.stringContaining('"guard"'),
  });
});

test('a second seed, a restart and a wholly new address change nothing: 20 letters make 20 copies', async () => {
  await using shop = await startShop(10);
  using second = await forwardPort(shop.server.url);
  const home = testHome();
  const first = await newProcess(home, { url: shop.server.url });
  expect((await applied(first, replay(first))).counts).toEqual({ sent: 20 });

  const seeded = await newProcess(home, { url: `${shop.server.url},${second.url}` });
  expect((await applied(seeded, replay(seeded))).counts).toEqual({ skipped: 20 });
  await shop.server.restart();
  using third = await forwardPort(shop.server.url);
  const moved = await newProcess(home, { url: third.url });
  expect((await applied(moved, replay(moved))).counts).toEqual({ skipped: 20 });
  await using witness = await startNatsWitness(shop.server.url);
  expect(await countIn(witness, 'copies')).toBe(20);
  expect(await moved.call('audit.list', { connection })).toHaveLength(6);
});

test('streams whose creation times change at a restart keep their journal and their restore points', async () => {
  await using shop = await startShop(80);
  const home = testHome();
  const before = await newProcess(home, { url: shop.server.url });
  await applied(before, replay(before));
  await applied(before, reset(before));

  // Older servers do this, and the one that the tests run does not.
  await shop.server.restart();
  const created = new Date().toISOString();
  const info = Reflect.get(JetStreamApi.prototype, 'info');
  const redating = vi.spyOn(JetStreamApi.prototype, 'info').mockImplementation(async function (
    this: JetStreamApi,
    ...input
  ) {
    return { ...(await info.apply(this, input)), created };
  });
  onTestFinished(() => redating.mockRestore());

  const after = await newProcess(home, { url: shop.server.url });
  expect((await applied(after, replay(after))).counts).toEqual({ skipped: 20 });
  const { code, remedy } = await restore(after).catch((error) => error);
  expect(code).toBe('CLUSTER_UNCERTAIN');
  await after.call('clusters.answer', { ...remedy.question, relation: 'same' });
  await applied(after, restore(after));
  await using witness = await startNatsWitness(shop.server.url);
  expect([await countIn(witness, 'copies'), await billingBacklog(witness)]).toEqual([20, 10]);
});

test('two servers behind one port-forward stay apart, even when they are swapped under an open connection', async () => {
  await using one = await startShop(80);
  await using two = await startShop(0);
  using forward = await forwardPort(one.server.url);
  const home = testHome();
  const api = await newProcess(home, { url: forward.url });
  await applied(api, reset(api));
  const planned = await restore(api);

  forward.switchTo(two.server.url);
  await reconnected(api);
  await expect(applied(api, planned)).rejects.toMatchObject({ code: 'PLAN_STALE' });
  await expect(restore(api)).rejects.toMatchObject({ code: 'NOT_FOUND' });
  expect(await api.call('audit.list', { connection })).toEqual([]);
  expect(await billingBacklog(two.witness)).toBe(90);

  forward.switchTo(one.server.url);
  await reconnected(api);
  await applied(api, restore(api));
  expect(await billingBacklog(one.witness)).toBe(10);

  forward.switchTo(null);
  const offline = await newProcess(home, { url: forward.url });
  const events = (await offline.call('audit.list', { connection })).map(({ event }) => event);
  expect(events).toEqual(['done', 'started', 'refused', 'done', 'started']);
});

test('a replay excludes one through another address, and stops when its connection comes back on another server', async () => {
  await using one = await startShop(0);
  await using two = await startShop(0);
  using forward = await forwardPort(one.server.url);
  const home = testHome();
  const [api, direct] = [await newProcess(home, { url: forward.url }), await newProcess(home, { url: one.server.url })];
  const second = await replay(direct);
  const slow = await replay(api, connection, { rate: 1 });
  const running = applied(api, slow);
  await expect.poll(() => countIn(one.witness, 'copies'), { timeout: 30_000 }).toBeGreaterThan(0);
  await expect(applied(direct, second)).rejects.toMatchObject({ code: 'JOB_RUNNING' });

  forward.switchTo(two.server.url);
  expect(await running).toMatchObject({
    state: 'failed',
    failure: { message: expect.stringContaining('another cluster') },
  });
  expect(await countIn(two.witness, 'copies')).toBe(0);
});

test('what the released version stored follows its cluster, though the URL gains a seed after the upgrade', async () => {
  const home = testHome();
  await using released = await loadReleasedStore(home);
  const api = await newProcess(home);
  const shop = { connection: 'shop' };
  using seed = await forwardPort(released.plainUrl);
  const profile = { name: 'shop', url: `${seed.url},${released.plainUrl}`, readOnly: false };
  await api.call('connections.save', { profile, replaces: 'shop' });

  expect(await api.call('audit.list', {})).toHaveLength(8);
  expect(await api.call('audit.list', shop)).toMatchObject(
    Array(4).fill({ connection: 'shop', cluster: released.plainUrl }),
  );
  expect(await api.call('findings.mutes', shop)).toMatchObject([{ topic: 'orders', code: 'no-consumers' }]);
  expect(await api.call('queues.get', { ...shop, topic: 'copies' })).toMatchObject({
    recognisedBy: 'operator',
    source: 'orders',
    sourceGuess: null,
  });
  await applied(api, restore(api, 'shop'));
  expect(await billingBacklog(released.witnesses.shop)).toBe(80);

  const withoutOldSeed = await newProcess(home, { url: seed.url });
  expect((await applied(withoutOldSeed, replay(withoutOldSeed))).counts).toEqual({ skipped: 20 });
  expect(await countIn(released.witnesses.shop, 'copies')).toBe(0);
});

test('an old key that two accounts shared is used only once the operator has assigned it', async () => {
  const home = testHome();
  await using released = await loadReleasedStore(home);
  const { a: inA, b: inB } = released.witnesses;
  const api = await newProcess(home);
  const doubt = { code: 'CLUSTER_UNCERTAIN' };
  await expect(restore(api, 'a')).rejects.toMatchObject(doubt);
  await expect(restore(api, 'b')).rejects.toMatchObject(doubt);
  await expect(replay(api, 'a')).rejects.toMatchObject(doubt);
  await expect(api.call('letters.discard', { setId: await openLetters(api, 'a') })).rejects.toMatchObject(doubt);
  expect(await api.call('findings.mutes', { connection: 'b' })).toEqual([]);

  const weir = await builtCli(home);
  expect((await weir(['-c', 'b', 'doctor', 'mutes']).ended).stderr).toContain('Left out: what was recorded');
  const refused = await weir(['-c', 'a', 'consumers', 'restore', 'orders', 'billing', '--yes']).ended;
  expect(refused.status).toBe(3);
  expect([await billingBacklog(inA), await billingBacklog(inB), await countIn(inA, 'copies')]).toEqual([0, 90, 0]);
  const assign = /`weir (cluster assign [^`]+)`/.exec(refused.stderr)![1]!;
  expect(refused.stderr).toContain('through "a"');
  expect(await weir(['-c', 'a', ...assign.split(' ')]).ended).toMatchObject({ status: 0 });

  await applied(api, restore(api, 'a'));
  expect((await applied(api, replay(api, 'a'))).counts).toEqual({ skipped: 20 });
  // No connection has yet shown where the other server's restore point belongs, so `b` is asked about that one.
  const { remedy } = await restore(api, 'b').catch((error) => error);
  await api.call('clusters.answer', { ...remedy.question, relation: 'other' });
  await expect(restore(api, 'b')).rejects.toMatchObject({ code: 'NOT_FOUND' });
  expect([await billingBacklog(inA), await billingBacklog(inB), await countIn(inA, 'copies')]).toEqual([10, 90, 0]);
});
