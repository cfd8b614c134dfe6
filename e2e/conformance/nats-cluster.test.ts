import { afterAll, beforeAll, expect, vi } from 'vitest';
import { ask, leaderOf, SETTLED } from '../nats/cluster-support.ts';
import { AS_ADMIN } from '../nats/permissions.ts';
import { startNatsCluster, untilFormed } from '../servers/nats.ts';
import { startNatsWitness } from '../witnesses/nats.ts';
import { conform } from './harness.ts';
import { LEAST_PERMISSIONS, natsSubject, openAsOperator } from './nats-subject.ts';

const cluster = await startNatsCluster(LEAST_PERMISSIONS);
await untilFormed(cluster, AS_ADMIN);
const [lost, ...left] = cluster.servers;
const witness = await startNatsWitness(left[0]!.url, AS_ADMIN);
// It is given only the server that will be lost, so every rule runs on one that was advertised.
const adapter = await openAsOperator(lost!.url);
afterAll(async () => {
  await Promise.all([adapter.close(), witness[Symbol.asyncDispose]()]);
  await cluster[Symbol.asyncDispose]();
});

const createTopic = () => witness.createStream({ num_replicas: 3, allow_direct: true, allow_atomic: true });
await conform('a NATS stream of three replicas, on a cluster that has lost a server', {
  ...natsSubject(witness, adapter, left[1]!.url, createTopic),
  advertisedPorts: left.map(({ url }) => Number(new URL(url).port)),
  lostReplicas: 1,
});

beforeAll(async () => {
  const [sample] = await Array.fromAsync(witness.manager.streams.names());
  await lost!.shutDown();
  await leaderOf(witness, sample!, 'n0');
  await vi.waitFor(async () => expect(await ask(witness, 'STREAM.NAMES')).toHaveProperty('total'), SETTLED);
});
