import { connect } from '@nats-io/transport-node';
import { afterAll, expect, test, vi } from 'vitest';
import { freePort, LOOPBACK } from '../../electron/sandbox/ports.ts';
import { resultOf } from '../checks/support.ts';
import { startNats } from '../servers/nats.ts';
import { builtCli } from '../support/cli.ts';
import { listConsumers } from '../support/consumers.ts';
import { attachedEngine, scratchFolder } from '../support/engine.ts';
import { diagnosis } from '../support/findings.ts';
import { startNatsWitness } from '../witnesses/nats.ts';
import { sequenced } from './support.ts';

const SETTLED = { timeout: 60_000, interval: 200 };

const addresses = [await freePort(), await freePort(), await freePort()].map((port) => `${LOOPBACK}:${port}`);
const routes = addresses.map((address) => `nats://${address}`);
const servers = await Promise.all(
  addresses.map((listen, index) =>
    startNats({ server_name: String(index), cluster: { name: 'three', listen, routes } }),
  ),
);
afterAll(() => Promise.all(servers.map((server) => server[Symbol.asyncDispose]())));

/** A cluster leaves requests unanswered until it has elected a leader. */
async function untilLed(url: string): Promise<void> {
  const client = await connect({ servers: url });
  const ask = async () => (await client.request('$JS.API.STREAM.NAMES', '', { timeout: 500 })).json();
  await expect.poll(ask, SETTLED).toHaveProperty('total');
  await client.close();
}

test('a consumer whose only server is down is named and offline, and costs only itself', async () => {
  await untilLed(servers[0]!.url);
  await using witness = await startNatsWitness(servers[0]!.url);
  const topic = await vi.waitFor(() => witness.createStream({ num_replicas: 3 }), SETTLED);
  await witness.addConsumer(topic, 'lone', { num_replicas: 1 });
  await witness.addConsumer(topic, 'replicated');
  await witness.publish(sequenced(topic, 5));
  const host = Number((await witness.manager.consumers.info(topic, 'lone')).cluster?.leader);
  const { url } = servers[(host + 1) % servers.length]!;
  await servers[host]![Symbol.asyncDispose]();

  const api = await attachedEngine({ url });
  const reason = expect.stringContaining('The consumer is offline');
  await expect
    .poll(() => listConsumers(api, topic), SETTLED)
    .toMatchObject({
      subscriptions: [
        { name: 'replicated', backlog: 5 },
        { name: 'lone', offline: true, backlog: null, backlogUnknown: reason, caughtUp: false },
      ],
      incomplete: [reason],
    });
  const weir = await builtCli(scratchFolder());
  const [check, { unchecked, backlogs }, { status, stdout }] = await Promise.all([
    resultOf(api, { check: 'backlog', topic, subscription: 'lone', max: 100 }),
    diagnosis(api, { topic, forMs: 0 }),
    weir(['-c', url, 'consumers', topic]).ended,
  ]);
  expect(check).toMatchObject({ passed: false, detail: reason });
  expect(unchecked).toContainEqual(
    expect.objectContaining({ reason, codes: expect.arrayContaining(['no-consumers']) }),
  );
  expect(backlogs).toMatchObject([{ subscription: 'lone', backlog: null }, { backlog: 5 }]);
  expect([status, stdout]).toEqual([4, expect.stringMatching(/^lone .* unknown +offline$/m)]);
});
