import { describe, expect, test } from 'vitest';
import { expectLoss } from '../support/consumers.ts';
import { diagnosis, watcherOf } from '../support/findings.ts';
import { natsStage, sequenced } from './support.ts';

const { api, witness } = await natsStage();

async function behind(count: number, stream: object = {}, consumer: object = {}) {
  const topic = await witness.createStream(stream);
  await witness.addConsumer(topic, 'billing', { ack_wait: 600e9, ...consumer });
  await witness.publish(sequenced(topic, count));
  return { topic, watcher: watcherOf(api, topic, { read: true }) };
}

describe.concurrent('on NATS', () => {
  test('a consumer that no client pulls from is found, and one that has caught up is not', async () => {
    const { topic, watcher } = await behind(5);
    await watcher.sees('no-consumers');
    await witness.consume(topic, 'billing', 5);
    expect(await diagnosis(api, { topic })).toMatchObject({ findings: [], unchecked: [] });
  });

  test('a client that holds a message is stalled on it, and blocked once it holds all that it may', async () => {
    const { topic, watcher } = await behind(5, {}, { max_ack_pending: 3 });
    const held: { ackAck(): Promise<boolean> }[] = [];
    await witness.take(topic, 'billing', 2, (message) => held.push(message));
    expect(await watcher.sees('consumer-stalled')).toMatchObject({ position: '0/1' });
    await witness.take(topic, 'billing', 1, (message) => held.push(message));
    await watcher.sees('consumer-blocked');
    for (const message of held) await message.ackAck();
    await watcher.seesClear('consumer-blocked');
    await watcher.seesClear('consumer-stalled');
  });

  test('a backlog that fills the stream is about to be dropped, and then has been', async () => {
    const { topic, watcher } = await behind(10, { max_msgs: 10 });
    await witness.consume(topic, 'billing', 1);
    await watcher.sees('retention-will-drop');
    await witness.publish(sequenced(topic, 4, 11));
    expect((await watcher.sees('position-expired')).message).toContain('dropped 3 messages');
    await expectLoss(api, topic, 'billing', { backlog: 10, lost: 3, unit: 'messages' });
    await witness.consume(topic, 'billing', 10);
    await watcher.seesClear('position-expired');
    await watcher.seesClear('retention-will-drop');
  });

  test('a full stream that discards new messages blocks its producers', async () => {
    const { topic, watcher } = await behind(3, { max_msgs: 3, discard: 'new' });
    await watcher.sees('producer-blocked');
    await witness.manager.streams.purge(topic);
    await watcher.seesClear('producer-blocked');
  });
});
