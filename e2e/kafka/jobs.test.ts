import { testDurableJobs } from '../letters/durable-jobs.ts';
import { sharedKafka } from '../servers/kafka.ts';
import { kafkaWitness } from './support.ts';

const { createTopic, produce, read } = await kafkaWitness();

testDurableJobs({
  profile: { url: sharedKafka().url },
  createTopic: () => createTopic({ partitions: 3 }),
  write: (topic, messages) => produce({ topic, messages }),
  read: async (topic) => (await read(topic)).map(({ value }) => String(value)),
});
