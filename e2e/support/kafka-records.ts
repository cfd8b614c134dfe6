import { Cluster } from '../../electron/brokers/kafka/client/cluster.ts';
import { parseBootstrapUrl } from '../../electron/brokers/kafka/client/url.ts';
import { encodeBatch } from '../../electron/brokers/kafka/wire/batch.ts';
import { Produce } from '../../electron/brokers/kafka/wire/log-apis.ts';
import { createDialer } from '../../electron/net/dialer.ts';
import { sharedKafka } from '../servers/kafka.ts';

/** One record for each timestamp, which is its value too. Java's producer refuses -1, which older clients write. */
export async function produceStamped(topic: string, times: number[]): Promise<void> {
  const cluster = new Cluster(parseBootstrapUrl(sharedKafka().url), createDialer());
  const stamped = times.map((time) => ({ time, key: null, value: Buffer.from(`${time}`), headers: [] }));
  const records = encodeBatch(stamped, { producerId: -1, epoch: -1, sequence: -1, transactional: false });
  const request = { acks: -1, timeoutMs: 10_000, topics: [{ name: topic, partitions: [{ partition: 0, records }] }] };
  await (await cluster.entry()).request(Produce, request);
  await cluster.close();
}
