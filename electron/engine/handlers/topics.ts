import { WeirError } from '../../../shared/model/errors.ts';
import { CAPABILITY_NAMES } from '../../../shared/model/topic.ts';
import type { CapabilityName, TopicDescription } from '../../../shared/model/topic.ts';
import type { Absent, Capabilities, Topic } from '../../brokers/adapter.ts';
import type { Connection } from '../connections/connection.ts';
import { listTopics } from '../topics/catalog.ts';
import { watchCatalog } from '../topics/watch-catalog.ts';
import { watchLayout, watchLayoutWithGhosts } from '../topics/watch-layout.ts';
import { watchStats } from '../topics/watch-stats.ts';
import type { Context, Handlers } from './types.ts';

export async function openTopic(
  input: { connection: string; topic: string },
  { connections, signal }: Context,
): Promise<{ connection: Connection; topic: Topic }> {
  const connection = await connections.open(input.connection);
  return { connection, topic: await connection.topic(input.topic, signal) };
}

export function required<Name extends CapabilityName>(topic: Topic, name: Name): Exclude<Capabilities[Name], Absent> {
  const capability: Capabilities[CapabilityName] = topic.capabilities[name];
  if ('absent' in capability) throw new WeirError('UNSUPPORTED', capability.absent);
  return capability as Exclude<Capabilities[Name], Absent>;
}

function describe({ summary, partNoun, onePart, capabilities }: Topic): TopicDescription {
  const reasons = CAPABILITY_NAMES.map((name) => {
    const capability = capabilities[name];
    return [name, 'absent' in capability ? capability.absent : null];
  });
  const ownFields = 'absent' in capabilities.publish ? undefined : capabilities.publish.ownFields;
  return {
    ...summary,
    partNoun,
    onePart: onePart ?? false,
    keyNoun: 'areKeys' in capabilities.subjects && capabilities.subjects.areKeys ? 'Subject' : 'Key',
    ...(ownFields && { ownFields }),
    absent: Object.fromEntries(reasons) as TopicDescription['absent'],
  };
}

export const topicHandlers = {
  async 'topics.list'({ connection, text = '', namespaces }, { connections, signal }) {
    const { topics, incomplete } = await listTopics(await connections.open(connection), namespaces, signal);
    const wanted = text.toLowerCase();
    return { topics: topics.filter(({ name }) => name.toLowerCase().includes(wanted)), incomplete };
  },
  async *'topics.watch'({ connection }, { connections, signal }) {
    yield* watchCatalog(await connections.open(connection), signal);
  },
  'topic.describe': async (input, context) => describe((await openTopic(input, context)).topic),

  'layout.get': async (input, context) => (await openTopic(input, context)).topic.layout(context.signal),
  async *'layout.watch'(input, context) {
    const { connection, topic } = await openTopic(input, context);
    const { signal } = context;
    yield* input.ghosts ? watchLayoutWithGhosts(topic, connection.notes, signal) : watchLayout(topic, signal);
  },
  async *'stats.watch'(input, context) {
    const { connection, topic } = await openTopic(input, context);
    yield* watchStats(connection, topic.summary.name, required(topic, 'stats'), context.signal);
  },
  async 'key.locate'(input, context) {
    const { topic } = await openTopic(input, context);
    return required(topic, 'keyRouting').locate(await topic.layout(context.signal), input.key);
  },
} satisfies Partial<Handlers>;
