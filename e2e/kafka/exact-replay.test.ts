import { testExactReplay } from '../letters/exact-replay.ts';
import { sharedKafka } from '../servers/kafka.ts';
import { kafkaWitness } from './support.ts';

const witness = await kafkaWitness();

testExactReplay({
  profile: { url: sharedKafka().url },
  createTopic: () => witness.createTopic({ partitions: 2 }),
  write: (topic, messages) => witness.produce({ topic, messages }),
  read: async (topic) => (await witness.read(topic)).map(({ value }) => String(value)),
});
