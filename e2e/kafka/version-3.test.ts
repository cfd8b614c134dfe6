import { afterAll } from 'vitest';
import { conform } from '../conformance/harness.ts';
import { kafkaSubject } from '../conformance/kafka-subject.ts';
import { KAFKA_3, startKafka } from '../servers/kafka.ts';
import type { KafkaWitness } from '../witnesses/kafka.ts';

const server = await startKafka(1, {}, KAFKA_3);
afterAll(() => server.stop());

/** Kafka 3 has no share groups, so these letters carry Kafka Connect's headers. */
async function failInConnect(witness: KafkaWitness, topic: string, connector: string): Promise<string> {
  const queue = await witness.createTopic({ name: `${topic}-dlq` });
  const messages = (await witness.read(topic)).map(({ key, value, headers, partition, offset }) => {
    const origin = Object.entries({ topic, partition, offset, 'connector.name': connector });
    const errors = origin.map(([name, fact]): [string, string] => [`__connect.errors.${name}`, String(fact)]);
    return { key, value, headers: [...headers, ...errors] };
  });
  await witness.produce({ topic: queue, messages });
  return queue;
}

await conform(`a topic on Kafka ${KAFKA_3.version}`, await kafkaSubject(server.url, failInConnect));
