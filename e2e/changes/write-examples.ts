import type { EngineClient } from '../../electron/engine/api/engine.ts';
import type { InputOf, WriteName } from '../../shared/contract/api.ts';
import type { NatsWriteName } from '../nats/write-examples.ts';
import { rest } from '../servers/pulsar.ts';
import { applied } from '../support/changes.ts';
import { createTopic, reshape, routeOf } from '../support/pulsar-topics.ts';
import type { Witness } from '../witnesses/pulsar.ts';

export interface Stage {
  /** Empty, and this example's alone. */
  namespace: string;
  witness: Witness;
  api: EngineClient;
  /** The connection that the write will be asked of. It allows writes while the example is set up. */
  connection: string;
}

export type PulsarWriteName = Exclude<WriteName, NatsWriteName>;
type Example<Name extends WriteName> = (stage: Stage) => Promise<Omit<InputOf<Name>, 'connection'>>;

async function subscribed(namespace: string): Promise<{ topic: string; subscription: string }> {
  const topic = await createTopic(namespace, 'plain');
  await rest('PUT', `${routeOf(topic)}/subscription/billing`);
  return { topic, subscription: 'billing' };
}

async function behind({ namespace, witness }: Stage): Promise<{ topic: string; subscription: string }> {
  const input = await subscribed(namespace);
  await witness.produce({ topic: input.topic, messages: [{ value: 'a' }, { value: 'b' }] });
  return input;
}

/** A queue that `weir-keep` protects, with one letter. */
async function piled({ namespace, witness, api, connection }: Stage): Promise<{ setId: string; subscription: string }> {
  const source = await createTopic(namespace, 'plain', { name: 'orders' });
  const queue = await createTopic(namespace, 'plain', { name: 'orders-billing-DLQ' });
  await rest('PUT', `${routeOf(queue)}/subscription/weir-keep`);
  const [id = ''] = await witness.produce({ topic: source, messages: [{ key: 'k', value: 'a' }] });
  const properties = { REAL_TOPIC: source, REAL_SUBSCRIPTION: 'billing', ORIGIN_MESSAGE_ID: id };
  await witness.produce({ topic: queue, messages: [{ key: 'k', value: 'a', properties }] });
  const updates = await Array.fromAsync(api.stream('letters.open', { connection, from: { queue } }));
  return { setId: updates.at(-1)!.setId!, subscription: 'weir-keep' };
}

/** For each kind of write, the input of one that would succeed. The type asks for an example of any new kind. */
export const writeExamples: { [Name in PulsarWriteName]: Example<Name> } = {
  'topic.create': async ({ namespace }) => ({ topic: `${namespace}/fresh` }),
  'checks.probe': async ({ namespace }) => ({ check: { check: 'probe', prefix: `${namespace}/probe`, messages: 1 } }),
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
  async 'subscription.cover'({ namespace, witness }) {
    const topic = await createTopic(namespace, 'scalable');
    await witness.take({ topic, subscription: 'away', shared: true, count: 0 });
    await reshape(topic, 'split/0');
    return { topic, subscription: 'away' };
  },
  'messages.produce': async ({ namespace }) => ({
    topic: await createTopic(namespace, 'scalable'),
    source: { message: { value: { text: 'hello' } } },
  }),
  'consumers.reset': async (stage) => ({ ...(await behind(stage)), to: 'latest' }),
  'consumers.skip': behind,
  async 'consumers.restore'(stage) {
    const { api, connection } = stage;
    const input = await behind(stage);
    await applied(api, api.call('consumers.reset', { connection, ...input, to: 'latest' }));
    return input;
  },
  async 'transactions.abort'({ namespace, witness }) {
    const topic = await createTopic(namespace, 'plain');
    await witness.produce({ topic, messages: [{ value: 'a' }], transaction: 'open' });
    const open = await rest<Record<string, object>>('GET', '/admin/v3/transactions/slowTransactions/0');
    const [id = ''] = Object.entries(open).find(([, details]) => JSON.stringify(details).includes(topic)) ?? [];
    return { topic, id: id.replace(/^\((\d+),(\d+)\)$/, '$1:$2') };
  },
  'queues.protect': async ({ namespace }) => ({
    topic: await createTopic(namespace, 'scalable', { name: 'orders-DLQ' }),
  }),
  'letters.replay': piled,
  'letters.discard': piled,
  async 'letters.acknowledge'(stage) {
    const input = await piled(stage);
    await applied(stage.api, stage.api.call('letters.replay', input));
    return input;
  },
};
