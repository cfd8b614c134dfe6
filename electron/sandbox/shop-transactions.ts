import { sleep } from '../async/flow.ts';
import type { PulsarClient } from '../pulsar-client/index.ts';
import type { Activity } from './activity.ts';

const OPEN_FOR_MS = 10 * 60_000;
const WRITE_EVERY_MS = 5000;

/** A batch job that holds its transaction open for far too long, while plain messages pile up behind it. */
export function slowSettlement(client: PulsarClient, topic: string, noun: string): Activity {
  let count = 0;
  const next = (source: string): { key: string; value: string } => {
    const order = `order-${1001 + ++count * 7}`;
    return { key: order, value: JSON.stringify({ [noun]: count, order, amount: 20 + ((count * 37) % 400), source }) };
  };
  return async (signal) => {
    await using producer = await client.createProducer({ topic, name: 'settlement' });
    const topics = topic.startsWith('topic://') ? 'scalable' : 'classic';
    const begin = (): ReturnType<PulsarClient['beginTransaction']> =>
      client.beginTransaction({ topics, timeoutMs: 2 * OPEN_FOR_MS });
    for (const ending of ['commit', 'abort'] as const) {
      const brief = await begin();
      await producer.send({ ...next('batch'), transaction: brief });
      await brief[ending]();
    }
    for (;;) {
      await using transaction = await begin();
      await producer.sendAll([1, 2, 3].map(() => ({ ...next('batch'), transaction })));
      for (let waited = 0; waited < OPEN_FOR_MS; waited += WRITE_EVERY_MS) {
        await producer.send(next('counter'));
        await sleep(WRITE_EVERY_MS, signal);
      }
      await transaction.commit();
    }
  };
}
