import type { InputOf } from '../../shared/contract/api.ts';
import { freshName } from '../witnesses/nats.ts';
import type { NatsWitness } from '../witnesses/nats.ts';

export type NatsWriteName = 'consumers.pause' | 'consumers.resume' | 'queues.capture' | 'request.send';
type Example<Name extends NatsWriteName> = (witness: NatsWitness) => Promise<Omit<InputOf<Name>, 'connection'>>;

/** The writes that Pulsar has no example of. Each changes the witness's inventory. */
export const natsWriteExamples: { [Name in NatsWriteName]: Example<Name> } = {
  async 'consumers.pause'(witness) {
    const topic = await witness.createStream();
    await witness.addConsumer(topic, 'billing');
    return { topic, subscription: 'billing', until: '1h' };
  },
  async 'consumers.resume'(witness) {
    const topic = await witness.createStream();
    await witness.addConsumer(topic, 'billing', { pause_until: new Date(Date.now() + 3_600_000).toISOString() });
    return { topic, subscription: 'billing' };
  },
  'queues.capture': async () => ({ queue: freshName() }),
  'request.send': async (witness) => ({ subject: `${await witness.createStream()}.ask` }),
};
