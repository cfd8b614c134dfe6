import { freshName } from '../witnesses/kafka.ts';
import type { KafkaMessage, KafkaWitness } from '../witnesses/kafka.ts';

interface PlantedLetters {
  source: string;
  queue: string;
  /** The values that the source has gained since, as Java reads them. */
  copies: () => Promise<string[]>;
}

/** Writes messages to a new topic, and has Kafka Connect fail on each. */
export async function plantLetters(witness: KafkaWitness, messages: KafkaMessage[]): Promise<PlantedLetters> {
  const source = await witness.createTopic();
  const queue = await witness.createTopic({ name: `${source}-dlq` });
  await witness.produce({ topic: source, messages });
  await witness.fail({ writer: 'connect', topic: source, group: freshName('sink'), queue });
  const copies = async (): Promise<string[]> =>
    (await witness.read(source)).slice(messages.length).map(({ value }) => String(value));
  return { source, queue, copies };
}
