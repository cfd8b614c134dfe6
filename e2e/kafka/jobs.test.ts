import { testDurableJobs } from '../letters/durable-jobs.ts';
import { sharedKafka } from '../servers/kafka.ts';
import { kafkaWitness } from './support.ts';

const witness = await kafkaWitness();

testDurableJobs({
  profile: { url: sharedKafka().url },
  createTopic: () => witness.createTopic({ partitions: 3 }),
  write: (topic, messages) => witness.produce({ topic, messages }),
  read: async (topic) => (await witness.read(topic)).map(({ value }) => String(value)),
});
