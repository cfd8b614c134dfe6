import { afterAll, expect, test } from 'vitest';
import { testEngine } from '../support/engine.ts';
import { createTopic } from '../support/pulsar-topics.ts';
import { retainingNamespace } from '../window/topics.ts';
import { startWitness } from '../witnesses/pulsar.ts';
import { resultOf } from './support.ts';

const HOUR_MS = 3_600_000;
const [api, witness, namespace] = await Promise.all([testEngine(), startWitness(), retainingNamespace()]);
afterAll(() => witness.close());

test.each([
  ['late', -HOUR_MS, /is 1h.* old, over the limit/],
  ['future', HOUR_MS, /age is unknown.* in the future/],
])('a %s message is not fresh, and does not hide one that is', async (value, byMs, detail) => {
  const topic = await createTopic(namespace, 'plain');
  const check = { check: 'message-age', topic, max: '5m' } as const;
  const odd = { value, publishTime: Date.now() + byMs };
  await witness.produce({ topic, messages: [odd] });
  expect(await resultOf(api, check)).toMatchObject({ passed: false, detail: expect.stringMatching(detail) });
  await witness.produce({ topic, messages: [{ value: 'fresh' }, odd] });
  expect(await resultOf(api, check)).toMatchObject({ passed: true });
});
