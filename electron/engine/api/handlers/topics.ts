import type { TopicDescription } from '../../../../shared/model/topic.ts';
import type { Topic } from '../../../brokers/adapter.ts';
import { reasonsAbsent, required } from '../../connections/capabilities.ts';
import { openTopic } from '../../connections/context.ts';
import { listTopics } from '../../connections/catalog.ts';
import { watchCatalog } from '../../topics/watch-catalog.ts';
import { watchLayoutWithPrunedParts } from '../../topics/watch-layout.ts';
import { watchLayout } from '../../connections/watch-layout.ts';
import { watchStats } from '../../topics/watch-stats.ts';
import { visibleCatalog, visibleListing } from '../visible.ts';
import { openScanContext } from '../../scan/context.ts';
import { likelyStoredKey } from '../../scan/schemas/recent-keys.ts';
import type { Handlers } from './types.ts';

function describe({ summary, partNoun, vocabulary, onePart, capabilities }: Topic): TopicDescription {
  const ownFields = 'absent' in capabilities.publish ? undefined : capabilities.publish.ownFields;
  return {
    ...summary,
    partNoun,
    vocabulary,
    onePart: onePart ?? false,
    keyNoun: 'areKeys' in capabilities.subjects && capabilities.subjects.areKeys ? 'Subject' : 'Key',
    ...(ownFields && { ownFields }),
    absent: reasonsAbsent(capabilities),
  };
}

export const topicHandlers = {
  async 'cluster.describe'({ connection }, { connections, signal }) {
    const { adapter } = await connections.open(connection);
    return { absent: reasonsAbsent(await adapter.capabilities(signal)) };
  },
  async 'topics.list'({ connection, text = '', namespaces }, { connections, session, signal }) {
    const listing = await listTopics(await connections.open(connection), namespaces, signal);
    const { topics, incomplete } = visibleListing(session.policy, connection, listing);
    const wanted = text.toLowerCase();
    return { topics: topics.filter(({ name }) => name.toLowerCase().includes(wanted)), incomplete };
  },
  async *'topics.watch'({ connection }, { connections, session, signal }) {
    yield* visibleCatalog(session.policy, connection, watchCatalog(await connections.open(connection), signal));
  },
  'topic.describe': async (input, context) => describe((await openTopic(input, context)).topic),

  'layout.get': async (input, context) => (await openTopic(input, context)).topic.layout(context.signal),
  async *'layout.watch'(input, context) {
    const { connection, topic } = await openTopic(input, context);
    const { signal } = context;
    yield* input.prunedParts ? watchLayoutWithPrunedParts(topic, connection.notes, signal) : watchLayout(topic, signal);
  },
  async *'stats.watch'(input, context) {
    const { connection, topic } = await openTopic(input, context);
    yield* watchStats(context.rateHistories, connection, topic.summary.name, required(topic, 'stats'), context.signal);
  },
  async 'key.locate'(input, context) {
    const { topic } = await openTopic(input, context);
    const routing = required(topic, 'keyRouting');
    const scanContext = await openScanContext(input, context);
    const { bytes, isBinary } = await likelyStoredKey(scanContext, input.topic, input.key, context.signal);
    return routing.locate(await topic.layout(context.signal), bytes, isBinary ? 'binary' : 'text');
  },
} satisfies Partial<Handlers>;
