// The broker carries out a change, and its answer never arrives.

import { expect, test } from 'vitest';
import { applied } from '../support/changes.ts';
import { connection } from '../support/engine.ts';
import { freshName } from '../witnesses/kafka.ts';
import { kafkaEngine, kafkaWitness, loseAnswer } from './support.ts';

const [witness, api] = await Promise.all([kafkaWitness(), kafkaEngine()]);

test('a topic is reported as created and as deleted, though the repeated request finds that done', async () => {
  const topic = freshName();
  loseAnswer((name, { validateOnly }) => name === 'CreateTopics' && !validateOnly);
  expect(await applied(api, api.call('topic.create', { connection, topic }))).toMatchObject({ state: 'done' });
  expect(await witness.inventory(topic)).not.toEqual({});
  loseAnswer((name) => name === 'DeleteTopics');
  expect(await applied(api, api.call('topic.delete', { connection, topic }))).toMatchObject({ state: 'done' });
  expect(await witness.inventory(topic)).toEqual({});
});
