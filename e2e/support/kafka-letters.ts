import type { KafkaMessage, KafkaWitness } from '../witnesses/kafka.ts';

interface PlantedLetters {
  source: string;
  queue: string;
  /** The values that the source has gained since, as Java reads them. */
  copies: () => Promise<string[]>;
}

/** Writes messages to a new topic, and each to its queue as Kafka Connect would. */
export async function plantLetters(witness: KafkaWitness, messages: KafkaMessage[]): Promise<PlantedLetters> {
  const source = await witness.createTopic();
  const queue = await witness.createTopic({ name: `${source}-dlq` });
  await witness.produce({ topic: source, messages });
  const letters = messages.map((message, offset) => {
    const origin = Object.entries({ topic: source, partition: 0, offset, 'exception.message': 'Not a number' });
    const headers = origin.map(([name, fact]): [string, string] => [`__connect.errors.${name}`, String(fact)]);
    return { ...message, headers };
  });
  await witness.produce({ topic: queue, messages: letters });
  const copies = async (): Promise<string[]> =>
    (await witness.read(source)).slice(messages.length).map(({ value }) => String(value));
  return { source, queue, copies };
}
