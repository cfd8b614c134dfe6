import { provideSharedKafka } from '../servers/kafka.ts';
import { startKafkaWitness } from '../witnesses/kafka.ts';
import type { KafkaWitness } from '../witnesses/kafka.ts';
import { test as base } from './fixtures.ts';

export const test = base.extend<object, { kafka: KafkaWitness }>({
  kafka: [
    async ({}, provide) => {
      const stop = await provideSharedKafka();
      const witness = await startKafkaWitness();
      await provide(witness);
      await witness.close().then(stop);
    },
    { scope: 'worker', timeout: 240_000 },
  ],
});
