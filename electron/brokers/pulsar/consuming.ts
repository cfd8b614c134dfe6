import { Log } from '../../log/log.ts';
import type { PulsarClient } from '../../pulsar-client/client.ts';
import type { Message } from '../../pulsar-client/consumer/message.ts';
import type { Consumer } from '../../pulsar-client/consumer/receiver.ts';
import type { PulsarSession } from '../../pulsar-client/core/session.ts';
import type { Consuming, TrialConsumer } from '../probing.ts';

const log = new Log('pulsar');

const REDELIVER_AFTER_MS = 10;

/** A consumer carries on through these, and the probe judges it by what it delivers. */
const onError = log.drop('A consumer of the probe met an error');

function trialOf(consumer: Consumer, acknowledge?: (message: Message) => void): TrialConsumer {
  return {
    async receive(signal) {
      const message = await consumer.receive({ signal });
      acknowledge?.(message);
      return { key: message.key ?? null, value: message.data?.toString() ?? null };
    },
    [Symbol.asyncDispose]: () => consumer.close(),
  };
}

async function open(client: PulsarClient, topic: string, type: string, signal: AbortSignal): Promise<TrialConsumer> {
  const options = { topic, subscription: `weir-probe-${type.toLowerCase()}`, onError, signal };
  if (type === 'Stream') {
    const consumer = await client.createStreamConsumer(options);
    return trialOf(consumer, (message) => consumer.acknowledgeCumulative(message));
  }
  if (type === 'Queue') {
    const consumer = await client.createQueueConsumer(options);
    return trialOf(consumer, (message) => consumer.acknowledge(message));
  }
  return trialOf(await client.createCheckpointConsumer({ topic, onError, signal }));
}

export function pulsarConsuming(session: PulsarSession): Consuming {
  const newClient = (): Promise<PulsarClient> =>
    import('../../pulsar-client/client.ts').then((loaded) => new loaded.PulsarClient({ session }));
  return {
    kind: 'scalable',
    // Checkpoint is first because it has no subscription, so only those of the others keep a sealed segment for it.
    types: [
      { name: 'Checkpoint', ordered: true },
      { name: 'Stream', ordered: true },
      { name: 'Queue', ordered: false },
    ],
    open: async (topic, type, signal) => open(await newClient(), topic, type, signal),
    async refuseAll(topic, queue, signal) {
      const client = await newClient();
      const consumer = await client.createQueueConsumer({
        topic,
        subscription: 'weir-probe-refusing',
        initialPosition: 'latest',
        negativeAckBackoff: { initialMs: REDELIVER_AFTER_MS, maxMs: REDELIVER_AFTER_MS },
        deadLetter: { maxRedeliveries: 1, topic: queue },
        onError,
        signal,
      });
      const refuse = async (): Promise<void> => {
        for await (const message of consumer) consumer.negativeAcknowledge(message);
      };
      refuse().catch(onError);
      return client;
    },
  };
}
