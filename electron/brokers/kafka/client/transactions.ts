import { check } from '../wire/errors.ts';
import { DescribeProducers, DescribeTransactions, InitProducerId, ListTransactions } from '../wire/transaction-apis.ts';
import { WriteTxnMarkers } from '../wire/transaction-apis.ts';
import type { ResponseOf } from '../wire/types.ts';
import type { Cluster, Node, Send } from './cluster.ts';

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

/** Only idempotent and transactional producers are remembered. */
export async function listProducers(cluster: Cluster, topic: string, signal: AbortSignal): Promise<ProducerState[]> {
  const ask = async (leader: Node, own: number[]): Promise<ProducerState[]> => {
    const answer = await cluster.askTogether(DescribeProducers, leader, { name: topic, partitions: own }, signal);
    return (answer.topics.find(({ name }) => name === topic)?.partitions ?? []).flatMap(
      ({ partition, producers, ...outcome }) => {
        check(outcome, `list the producers of partition ${partition} of ${topic}`);
        return producers.map((one) => ({ ...one, partition }));
      },
    );
  };
  return (await cluster.onLeaders(topic, await cluster.ledPartitions(topic, signal), ask, signal)).flat();
}

/** By producer id, what the coordinators know. They leave out transactional ids that no ACL lets Weir describe. */
export async function findCoordinated(
  cluster: Cluster,
  producerIds: number[],
  signal: AbortSignal,
): Promise<Map<number, Coordinated>> {
  if (producerIds.length === 0) return new Map();
  const known = await cluster.onEveryBroker(async (send) => {
    const listed = await send(ListTransactions, { producerIds });
    check(listed, 'list transactions');
    if (listed.transactions.length === 0) return [];
    const { transactions } = await send(DescribeTransactions, { ids: listed.transactions.map(({ id }) => id) });
    for (const transaction of transactions) check(transaction, `describe the transaction ${transaction.id}`);
    return transactions;
  }, signal);
  return new Map(known.map((transaction) => [transaction.producerId, transaction]));
}

/** Takes over a transactional id, which aborts its open transaction everywhere and fences its last producer. */
export function claimTransactionalId(
  cluster: Cluster,
  transactionalId: string,
  timeoutMs: number,
  signal: AbortSignal,
): Promise<{ producerId: number; epoch: number }> {
  const claim = async (send: Send): Promise<{ producerId: number; epoch: number }> => {
    const { error, producerId, epoch } = await send(InitProducerId, { transactionalId, timeoutMs });
    check({ error }, `take the transactional id ${transactionalId}`);
    return { producerId, epoch };
  };
  return cluster.onCoordinator('transaction', transactionalId, claim, signal, COORDINATOR_WAIT_MS);
}

/** Only for a transaction that no coordinator runs: one that is still running would commit without this partition. */
export async function writeAbortMarker(
  cluster: Cluster,
  topic: string,
  hold: ProducerState,
  signal: AbortSignal,
): Promise<void> {
  const write = async (leader: Node, partitions: number[]): Promise<void> => {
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
