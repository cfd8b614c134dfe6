import type { Layout, Watched } from '../../../shared/model/topic.ts';
import { offered } from '../../brokers/adapter.ts';
import type { Topic } from '../../brokers/adapter.ts';
import type { TopicNotes } from '../store/topic-notes.ts';
import { isSameTopic, withPrunedParts } from './pruned-parts.ts';
import { watchLayout } from '../connections/watch-layout.ts';

export async function* watchLayoutWithPrunedParts(
  topic: Topic,
  notes: TopicNotes,
  signal: AbortSignal,
): AsyncGenerator<Watched<Layout>> {
  const { name } = topic.summary;
  // Pruned parts are optional: a store that cannot be used must not take the live graph with it.
  let seen = (await notes.get(name, 'parts').catch(() => null)) ?? [];
  for await (const event of watchLayout(topic, signal)) {
    if ('stale' in event) {
      yield event;
      continue;
    }
    if (!isSameTopic(seen, event.current)) {
      seen = [];
      notes.set(name, 'changes', null).catch(() => undefined);
    }
    seen = withPrunedParts(seen, event.current);
    if (offered(topic, 'layoutWatch')) notes.set(name, 'parts', seen).catch(() => undefined);
    yield { current: { ...event.current, parts: seen } };
  }
}
