import { expect, test } from 'vitest';
import { connection, read } from '../support/engine.ts';
import { testNewTopic } from '../support/new-topic.ts';
import { natsStage, sequenced } from './support.ts';

const { witness, api } = await natsStage();
const { streams } = witness.manager;

async function recreate(name: string, changes: object = {}): Promise<void> {
  const { config } = await streams.info(name);
  await streams.delete(name);
  await streams.add({ ...config, ...changes });
}

testNewTopic('NATS', {
  api,
  create: () => witness.createStream(),
  write: (topic, prefix, count) =>
    witness.publish(sequenced(topic, count).map(({ subject }) => ({ subject, value: prefix }))),
  recreate,
});

test("a new stream has its own capabilities at once, and not its predecessor's", async () => {
  const on = { connection, topic: await witness.createStream() };
  await read(api, on.topic);
  expect((await api.call('topic.describe', on)).absent.publish).toBeNull();
  await recreate(on.topic, { no_ack: true });
  expect((await api.call('topic.describe', on)).absent.publish).toContain('no_ack');
});
