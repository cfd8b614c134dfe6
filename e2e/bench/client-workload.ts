// The twin of e2e/pulsar-client/java/Throughput.java. Arguments: URL, mode, topic, count, subscription.

import type * as Library from '../../electron/pulsar-client/index.ts';

const KEYS = 1000;
const ACKNOWLEDGE_EVERY = 1000;
const FILLING = 'x'.repeat(280);

const [serviceUrl = '', mode, topic = '', countText, subscription = ''] = process.argv.slice(2);
const count = Number(countText);
// The built library, as scripts get it.
const { PulsarClient } = (await import(import.meta.resolve('weir/pulsar'))) as typeof Library;
const client = new PulsarClient({ serviceUrl });
let bytes = 0;

function* orders(): Generator<Library.OutgoingMessage<string>> {
  for (let n = 0; n < count; n++) {
    const value = `{"n":${n},"note":"${FILLING}"}`;
    bytes += value.length;
    yield { key: `k${n % KEYS}`, value };
  }
}

async function read(consumer: Library.Consumer, settle?: (message: Library.Message, n: number) => void): Promise<void> {
  let n = 0;
  for await (const message of consumer) {
    bytes += message.value!.length;
    n++;
    settle?.(message, n);
    if (n === count) break;
  }
}

if (mode === 'produce') {
  await (await client.createProducer({ topic })).sendAll(orders());
} else if (mode === 'stream') {
  const consumer = await client.createStreamConsumer({ topic, subscription });
  await read(consumer, (message, n) => {
    if (n % ACKNOWLEDGE_EVERY === 0) consumer.acknowledgeCumulative(message);
  });
} else if (mode === 'queue') {
  const consumer = await client.createQueueConsumer({ topic, subscription });
  await read(consumer, (message) => consumer.acknowledge(message));
} else {
  await read(await client.createCheckpointConsumer({ topic }));
}
await client.close();
console.log(bytes);
