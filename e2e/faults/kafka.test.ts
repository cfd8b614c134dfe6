import { afterAll, test } from 'vitest';
import { startKafka } from '../servers/kafka.ts';
import { startKafkaWitness } from '../witnesses/kafka.ts';
import { expectToOutlast, startObserver, type Target, testNetworkFaults } from './scenarios.ts';

const cluster = await startKafka();
afterAll(() => cluster.stop());
const witness = await startKafkaWitness(cluster);
afterAll(() => witness.close());
const observer = startObserver();
const target: Target = {
  profile: { url: cluster.url },
  createTopic: () => witness.createTopic({ partitions: 2 }),
  async write(topic, messages) {
    await witness.produce({ topic, messages });
  },
};

testNetworkFaults('A Kafka topic', observer, target);

test('a search and a tail outlast a restart of the Kafka broker', async () => {
  const [node] = cluster.nodes;
  await expectToOutlast(observer, target, () => node!.kill('SIGTERM').then(() => node!.start()));
}, 240_000);
