import { onTestFinished } from 'vitest';
import { Cluster } from '../../electron/brokers/kafka/client/cluster.ts';
import type { SendRequest } from '../../electron/brokers/kafka/client/routing.ts';
import { claimTransactionalId } from '../../electron/brokers/kafka/client/transactions.ts';
import { parseBootstrapUrl } from '../../electron/brokers/kafka/client/url.ts';
import { encodeBatch } from '../../electron/brokers/kafka/wire/batch.ts';
import { check } from '../../electron/brokers/kafka/wire/errors.ts';
import { Produce } from '../../electron/brokers/kafka/wire/log-apis.ts';
import { AddPartitionsToTxn, EndTxn } from '../../electron/brokers/kafka/wire/transaction-apis.ts';
import { createDialer } from '../../electron/net/dialer.ts';
import { freshName } from '../witnesses/kafka.ts';

/**
 * A producer on partition 0, for what Java's cannot be made to do: use transaction version 1 on a new broker, where
 * the epoch stays the same, or write without telling the coordinator.
 */
export async function rawProducer(url: string, topic: string, transactionalId = freshName()) {
  const cluster = new Cluster(parseBootstrapUrl(url), createDialer());
  onTestFinished(() => cluster.close());
  const { signal } = cluster;
  const identity = await claimTransactionalId(cluster, transactionalId, 300_000, signal);
  const onCoordinator = (work: (send: SendRequest) => Promise<void>) =>
    cluster.onCoordinator('transaction', transactionalId, work, signal, 20_000);
  let sequence = 0;
  return {
    producerId: identity.producerId,
    begin: () =>
      onCoordinator(async (send) => {
        const request = { transactionalId, ...identity, topics: [{ name: topic, partitions: [0] }] };
        check((await send(AddPartitionsToTxn, request)).topics[0]!.partitions[0]!, 'add a partition');
      }),
    write: async (value: string): Promise<void> => {
      const record = { key: null, value: Buffer.from(value), headers: [], time: Date.now() };
      const records = encodeBatch([record], { ...identity, sequence: sequence++, transactional: true });
      const topics = [{ name: topic, partitions: [{ records }] }];
      await (await cluster.entry()).request(Produce, { transactionalId, acks: -1, timeoutMs: 5000, topics });
    },
    commit: () =>
      onCoordinator(async (send) =>
        check(await send(EndTxn, { transactionalId, ...identity, commit: true }), 'commit'),
      ),
  };
}
