import { afterAll } from 'vitest';
import type { EngineClient } from '../../electron/engine/engine.ts';
import type { InputOf } from '../../shared/contract/api.ts';
import { sharedKafka } from '../servers/kafka.ts';
import { attachedEngine } from '../support/engine.ts';
import { startKafkaWitness } from '../witnesses/kafka.ts';
import type { KafkaWitness } from '../witnesses/kafka.ts';

export async function kafkaWitness(server = sharedKafka()): Promise<KafkaWitness> {
  const witness = await startKafkaWitness(server);
  afterAll(() => witness.close());
  return witness;
}

/** An engine whose `connection` may write, and points at the shared Kafka unless told otherwise. */
export function kafkaEngine(profile: Partial<InputOf<'connections.attach'>['profile']> = {}): Promise<EngineClient> {
  return attachedEngine({ url: sharedKafka().url, readOnly: false, ...profile });
}

export async function first<T>(items: AsyncIterable<T>): Promise<T> {
  for await (const item of items) return item;
  throw new Error('The stream ended without an item.');
}
