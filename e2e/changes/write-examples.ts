import type { EngineClient } from '../../electron/engine/engine.ts';
import type { InputOf, WriteName } from '../../shared/contract/api.ts';
import { rest } from '../servers/pulsar.ts';
import { createTopic, routeOf } from '../support/pulsar-topics.ts';
import type { Witness } from '../witnesses/pulsar.ts';

export interface Stage {
  /** Empty, and this example's alone. */
  namespace: string;
  witness: Witness;
  api: EngineClient;
  /** The connection that the write will be asked of. */
  connection: string;
}

type Example<Name extends WriteName> = (stage: Stage) => Promise<Omit<InputOf<Name>, 'connection'>>;

async function subscribed(namespace: string): Promise<{ topic: string; subscription: string }> {
  const topic = await createTopic(namespace, 'plain');
  await rest('PUT', `${routeOf(topic)}/subscription/billing`);
  return { topic, subscription: 'billing' };
}

/** For each kind of write, the input of one that would succeed. The type asks for an example of any new kind. */
export const writeExamples: { [Name in WriteName]: Example<Name> } = {
  'topic.create': async ({ namespace }) => ({ topic: `${namespace}/fresh` }),
  'topic.delete': async ({ namespace }) => ({ topic: await createTopic(namespace, 'scalable') }),
  'topic.migrate': async ({ namespace }) => ({ topic: await createTopic(namespace, 'plain') }),
  'topic.compact': async ({ namespace }) => ({ topic: await createTopic(namespace, 'plain') }),
  'layout.change': async ({ namespace }) => ({
    topic: await createTopic(namespace, 'scalable'),
    edit: { kind: 'split', part: '0' },
  }),
  'autoScale.set': async ({ namespace }) => ({
    topic: await createTopic(namespace, 'scalable'),
    settings: { maxSegments: 5 },
  }),
  'subscription.create': async ({ namespace }) => ({ ...(await subscribed(namespace)), subscription: 'audit' }),
  'subscription.delete': ({ namespace }) => subscribed(namespace),
  'messages.produce': async ({ namespace }) => ({
    topic: await createTopic(namespace, 'scalable'),
    source: { message: { value: { text: 'hello' } } },
  }),
};
