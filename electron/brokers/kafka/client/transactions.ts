import { isTransient } from '../../../../shared/model/errors.ts';
import type { WeirError } from '../../../../shared/model/errors.ts';
import { check, isError } from '../wire/errors.ts';
import { DescribeProducers, DescribeTransactions, InitProducerId, ListTransactions } from '../wire/transaction-apis.ts';
import { WriteTxnMarkers } from '../wire/transaction-apis.ts';
import type { ResponseOf } from '../wire/types.ts';
import type { Cluster } from './cluster.ts';
import type { Node, SendRequest } from './routing.ts';

/** A new cluster first has to create its topic for transactions. */
const COORDINATOR_WAIT_MS = 20_000;

/** A producer as one partition remembers it. */
export interface ProducerState {
  partition: number;
  producerId: number;
  epoch: number;
  coordinatorEpoch: number;
  /** The offset at which its open transaction begins there, or -1. */
  transactionStart: number;
  lastTime: number;
}

export type Coordinated = ResponseOf<typeof DescribeTransactions>['transactions'][number];

export interface Producers {
  producers: ProducerState[];
  /** By partition, why its leader did not answer. */
  failures: Map<number, WeirError>;
}

/** Only idempotent and transactional producers are remembered. */
export async function listProducers(cluster: Cluster, topic: string, signal: AbortSignal): Promise<Producers> {
  const ask = async (leader: Node, own: number[]): Promise<ProducerState[]> => {
    const answer = await cluster.askTogether(DescribeProducers, leader, { name: topic, partitions: own }, signal);
    return (answer.topics.find(({ name }) => name === topic)?.partitions ?? []).flatMap(
      ({ partition, producers, ...outcome }) => {
        check(outcome, `list the producers of partition ${partition} of ${topic}`);
        return producers.map((one) => ({ ...one, partition }));
      },
    );
  };
  const failures = new Map<number, WeirError>();
  const askLeaderOf = (partitions: number[]): Promise<ProducerState[][]> =>
    cluster.onLeaders(topic, partitions, ask, signal).catch((error: unknown) => {
      if (!isTransient(error) || signal.aborted) throw error;
      for (const partition of partitions) failures.set(partition, error);
      return [];
    });
  const led = (await cluster.topic(topic, signal, true)).partitions.filter(({ leader }) => leader >= 0);
  const byLeader = [...Map.groupBy(led, ({ leader }) => leader).values()];
  const answers = await Promise.all(byLeader.map((own) => askLeaderOf(own.map(({ partition }) => partition))));
  return { producers: answers.flat(2), failures };
}

/**
 * By producer id, what the coordinators know. They leave out transactional ids that no ACL lets Weir describe.
 * `failure` tells why one of them did not answer.
 */
export async function findCoordinated(
  cluster: Cluster,
  producerIds: number[],
  signal: AbortSignal,
): Promise<{ known: Map<number, Coordinated>; failure?: WeirError | undefined }> {
  const known = new Map<number, Coordinated>();
  if (producerIds.length === 0) return { known };
  const ask = async (send: SendRequest): Promise<void> => {
    const listed = await send(ListTransactions, { producerIds });
    check(listed, 'list transactions');
    if (listed.transactions.length === 0) return;
    const { transactions } = await send(DescribeTransactions, { ids: listed.transactions.map(({ id }) => id) });
    for (const transaction of transactions) {
      check(transaction, `describe the transaction ${transaction.id}`);
      known.set(transaction.producerId, transaction);
    }
  };
  const { brokers } = await cluster.retrying(() => cluster.metadata([], signal), signal);
  const failures = await Promise.all(
    brokers.map((node) =>
      cluster
        .retrying(() => ask(cluster.sender(node, signal)), signal)
        .catch((error: unknown) => (isTransient(error) && !signal.aborted ? error : Promise.reject(error))),
    ),
  );
  return { known, failure: failures.find(isTransient) };
}

/** Takes over a transactional id, which aborts its open transaction everywhere and fences its last producer. */
export function claimTransactionalId(
  cluster: Cluster,
  transactionalId: string,
  timeoutMs: number,
  signal: AbortSignal,
): Promise<{ producerId: number; epoch: number }> {
  const claim = async (send: SendRequest): Promise<{ producerId: number; epoch: number }> => {
    const { error, producerId, epoch } = await send(InitProducerId, { transactionalId, timeoutMs });
    check({ error }, `take the transactional id ${transactionalId}`);
    return { producerId, epoch };
  };
  return cluster.onCoordinator('transaction', transactionalId, claim, signal, COORDINATOR_WAIT_MS);
}

/**
 * Has the coordinator abort one transaction and fence its producer, and does nothing once that transaction has ended.
 * The broker aborts whichever transaction of the id is open, whatever epoch the request names. Under transaction
 * version 1 the epoch does not even change between them. So each attempt first compares the start time too.
 */
export function abortCoordinated(cluster: Cluster, transaction: Coordinated, signal: AbortSignal): Promise<void> {
  const { id, producerId, epoch, startedAt, timeoutMs } = transaction;
  const isRunning = async (send: SendRequest): Promise<boolean> => {
    const now = (await send(DescribeTransactions, { ids: [id] })).transactions[0]!;
    check(now, `describe the transaction ${id}`);
    return (
      now.state === 'Ongoing' && now.producerId === producerId && now.epoch === epoch && now.startedAt === startedAt
    );
  };
  const abort = async (send: SendRequest): Promise<void> => {
    if (!(await isRunning(send))) return;
    // With the epoch, a transaction of version 2 that commits at this moment leaves its producer unfenced.
    const { error } = await send(InitProducerId, { transactionalId: id, timeoutMs, producerId, epoch });
    // An abort that has begun answers CONCURRENT_TRANSACTIONS, and the next attempt finds that it is no longer running.
    if (!isError(error, 'PRODUCER_FENCED', 'INVALID_PRODUCER_EPOCH')) check({ error }, `abort the transaction ${id}`);
  };
  return cluster.onCoordinator('transaction', id, abort, signal, COORDINATOR_WAIT_MS);
}

/**
 * Only for a transaction that no coordinator runs: one that is still running would commit without this partition.
 * A marker ends whichever transaction its producer has open, so a second attempt first asks `isStillDue`.
 */
export async function writeAbortMarker(
  cluster: Cluster,
  topic: string,
  hold: ProducerState,
  isStillDue: () => Promise<boolean>,
  signal: AbortSignal,
): Promise<void> {
  let attempts = 0;
  const write = async (leader: Node, partitions: number[]): Promise<void> => {
    if (attempts++ > 0 && !(await isStillDue())) return;
    const coordinatorEpoch = Math.max(0, hold.coordinatorEpoch);
    const markers = [{ ...hold, coordinatorEpoch, commit: false, topics: [{ name: topic, partitions }] }];
    const answer = await cluster.sender(leader, signal)(WriteTxnMarkers, { markers });
    check(
      answer.markers[0]!.topics[0]!.partitions[0]!,
      `write an abort marker to partition ${hold.partition} of ${topic}`,
    );
  };
  await cluster.onLeaders(topic, [hold.partition], write, signal);
}
