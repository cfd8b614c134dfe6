import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { consume, numberOf, PATIENTLY } from './peers.ts';
import { newTopic, numbered, onTopic, openClient, overtaken } from './support.ts';

const CHANGES = ['split/0', 'split/1', 'merge/2/3', 'rebucket/6?bucketCount=8', 'merge/4/5', 'merge/7/8'];
const BETWEEN_CHANGES = 15_000;

// Only a seal that meets many unconfirmed writes shows whether a segment's end is recognised too early.
test('with writes always under way and consumers coming and going, nothing is lost, repeated or overtaken', async () => {
  const topic = await newTopic(2);
  const client = openClient();
  const read = consume(await client.createCheckpointConsumer({ topic }));
  const streamed: number[] = [];
  const joinStream = async () => {
    const consumer = await openClient().createStreamConsumer({ topic, subscription: 'stream' });
    consume(consumer, (message) => consumer.acknowledgeCumulative(message), streamed);
    return consumer;
  };
  const members = [await joinStream(), await joinStream()];
  const queued: number[] = [];
  const queue = await client.createQueueConsumer({
    topic,
    subscription: 'queue',
    negativeAckBackoff: { initialMs: 20, maxMs: 20 },
  });
  consume(queue, (message) => {
    if (message.redeliveryCount === 0 && numberOf(message) % 997 === 0) return queue.negativeAcknowledge(message);
    queued.push(numberOf(message));
    queue.acknowledge(message);
  });

  let count = 0;
  let writing = true;
  async function* load() {
    for (; writing; count += 100) {
      yield* numbered(count, 100);
      await sleep(2);
    }
  }
  const sending = (await client.createProducer({ topic })).sendAll(load());
  for (const change of CHANGES) {
    const target = count + BETWEEN_CHANGES;
    await expect.poll(() => count).toBeGreaterThan(target);
    await onTopic('POST', topic, change);
    members.push(await joinStream());
    await members.shift()!.close();
  }
  writing = false;
  await sending;

  const everyKind = [read, streamed, queued];
  await expect.poll(() => everyKind.map(({ length }) => length), PATIENTLY).toEqual([count, count, count]);
  expect(everyKind.map((numbers) => new Set(numbers).size)).toEqual([count, count, count]);
  expect([overtaken(read), overtaken(streamed)]).toEqual([[], []]);
});
