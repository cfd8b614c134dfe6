// A partition refuses a producer's batches once it has seen a higher epoch of that producer. The one way to show it an
// epoch without storing a record is a transaction marker, which also works for a producer that uses no transactions.

import { randomUUID } from 'node:crypto';
import { Log } from '../../../log/log.ts';
import { check } from '../wire/errors.ts';
import { DescribeCluster } from '../wire/group-apis.ts';
import { AddPartitionsToTxn, InitProducerId, ListTransactions, WriteTxnMarkers } from '../wire/transaction-apis.ts';
import type { Cluster } from './cluster.ts';
import type { Node, SendRequest } from './routing.ts';

const log = new Log('kafka');

/** Above any that a producer reaches. The greatest number is kept for coordinators. */
const FENCED_EPOCH = 32_766;
/** Bits of the operations allowed on the cluster. */
const [ALTER, CLUSTER_ACTION] = [1 << 7, 1 << 9];
/** Kafka 3.8 first took Alter for writing markers. A broker tells no release, but this version came with that one. */
const SINCE_3_8: typeof ListTransactions = { ...ListTransactions, versions: [1, 1] };
const TRANSACTION_TIMEOUT_MS = 30_000;
/** A cluster that cannot create its topic for transactions never has a coordinator, and must not hold up a send. */
const OPTIONAL_COORDINATOR_MS = 5000;
const FENCE_MS = 30_000;

export interface ProducerEpoch {
  producerId: number;
  epoch: number;
}

export interface ProducerRegistration extends ProducerEpoch {
  /** Its coordinator then hands out the epochs. */
  transactionalId?: string | undefined;
}

async function initProducerId(
  send: SendRequest,
  request: Partial<ProducerRegistration>,
): Promise<ProducerRegistration> {
  const { transactionalId } = request;
  const { error, producerId, epoch } = await send(InitProducerId, { ...request, timeoutMs: TRANSACTION_TIMEOUT_MS });
  check({ error }, transactionalId ? `take the transactional id ${transactionalId}` : 'get a producer id');
  return { producerId, epoch, transactionalId };
}

function initOnCoordinator(
  cluster: Cluster,
  request: Partial<ProducerEpoch> & { transactionalId: string },
  signal: AbortSignal,
  limitMs: number,
): Promise<ProducerRegistration> {
  const init = (send: SendRequest): Promise<ProducerRegistration> => initProducerId(send, request);
  return cluster.onCoordinator('transaction', request.transactionalId, init, signal, limitMs);
}

async function mayWriteMarkers(cluster: Cluster): Promise<boolean> {
  const connection = await cluster.entry();
  if ([DescribeCluster, WriteTxnMarkers].some((api) => connection.versionOf(api) === undefined)) return false;
  const enough = CLUSTER_ACTION | (connection.versionOf(SINCE_3_8) === undefined ? 0 : ALTER);
  return ((await connection.request(DescribeCluster, { operations: true })).operations & enough) !== 0;
}

export function newProducerId(cluster: Cluster, signal: AbortSignal, limitMs: number): Promise<ProducerRegistration> {
  const ask = async (): Promise<ProducerRegistration> => {
    const connection = await cluster.entry();
    return initProducerId((api, request) => connection.request(api, request), {});
  };
  return cluster.retrying(ask, signal, limitMs);
}

/** A user who may not write markers takes a transactional id if it can, so that a coordinator will write them. */
export async function newFenceableId(
  cluster: Cluster,
  signal: AbortSignal,
  limitMs: number,
): Promise<ProducerRegistration> {
  if (await cluster.retrying(() => mayWriteMarkers(cluster), signal, limitMs))
    return newProducerId(cluster, signal, limitMs);
  const request = { transactionalId: `weir-${randomUUID()}` };
  const coordinated = await initOnCoordinator(cluster, request, signal, OPTIONAL_COORDINATOR_MS).catch(
    log.drop('Could not take a transactional id, so this producer cannot be fenced'),
  );
  return coordinated ?? newProducerId(cluster, signal, limitMs);
}

/** The coordinator refuses this to a producer that has been fenced. Without one, the partitions go on refusing it. */
export async function nextEpoch(
  cluster: Cluster,
  { transactionalId, producerId, epoch }: ProducerRegistration,
  signal: AbortSignal,
  limitMs: number,
): Promise<ProducerRegistration> {
  if (transactionalId === undefined) return { producerId, epoch: epoch + 1 };
  return initOnCoordinator(cluster, { transactionalId, producerId, epoch }, signal, limitMs);
}

async function fenceDirectly(
  cluster: Cluster,
  producerId: number,
  topic: { name: string; partitions: number[] },
  signal: AbortSignal,
): Promise<void> {
  const marker = { producerId, epoch: FENCED_EPOCH, coordinatorEpoch: 0, commit: false };
  const write = async (leader: Node, partitions: number[]): Promise<void> => {
    const markers = [{ ...marker, topics: [{ name: topic.name, partitions }] }];
    const answer = await cluster.sender(leader, signal)(WriteTxnMarkers, { markers });
    for (const outcome of answer.markers[0]!.topics[0]!.partitions)
      check(outcome, `write an abort marker to partition ${outcome.partition} of ${topic.name}`);
  };
  await cluster.onLeaders(topic.name, topic.partitions, write, signal, FENCE_MS);
}

/** Begins an empty transaction on every partition. Taking the id again aborts it, and waits for the markers. */
async function fenceByCoordinator(
  cluster: Cluster,
  transactionalId: string,
  topic: { name: string; partitions: number[] },
  signal: AbortSignal,
): Promise<void> {
  const { producerId, epoch } = await initOnCoordinator(cluster, { transactionalId }, signal, FENCE_MS);
  const enlist = async (send: SendRequest): Promise<void> => {
    const answer = await send(AddPartitionsToTxn, { transactionalId, producerId, epoch, topics: [topic] });
    for (const outcome of answer.topics[0]!.partitions) check(outcome, `add ${topic.name} to a transaction`);
  };
  await cluster.onCoordinator('transaction', transactionalId, enlist, signal, FENCE_MS);
  await initOnCoordinator(cluster, { transactionalId }, signal, FENCE_MS);
}

/** Leaves one marker on each partition. Consumers skip it, and it aborts nothing. */
export async function fenceProducer(
  cluster: Cluster,
  name: string,
  { producerId, transactionalId }: Omit<ProducerRegistration, 'epoch'>,
  signal: AbortSignal,
): Promise<void> {
  const { partitions } = await cluster.retrying(() => cluster.topic(name, signal, true), signal, FENCE_MS);
  const topic = { name, partitions: partitions.map(({ partition }) => partition) };
  if (transactionalId === undefined) await fenceDirectly(cluster, producerId, topic, signal);
  else await fenceByCoordinator(cluster, transactionalId, topic, signal);
}
