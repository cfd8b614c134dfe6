import type { Layout, Part, Watched } from '../../../shared/model/topic.ts';
import { offered } from '../../brokers/adapter.ts';
import type { Topic } from '../../brokers/adapter.ts';
import { Log } from '../../log/log.ts';
import { identify } from '../connections/topic-identity.ts';
import type { TopicNotes } from '../connections/topic-notes.ts';
import { watchLayout } from '../connections/watch-layout.ts';
import { isSameTopic, withPrunedParts } from './pruned-parts.ts';

const log = new Log('topics');

/** Pruned parts are optional: a store that cannot be used must not take the live graph with it. */
export async function* watchLayoutWithPrunedParts(
  topic: Topic,
  notes: TopicNotes,
  signal: AbortSignal,
): AsyncGenerator<Watched<Layout>> {
  // Only a topic whose layout changes by itself has parts that are pruned.
  if (!offered(topic, 'layoutWatch')) return yield* watchLayout(topic, signal);
  const { name } = topic.summary;
  let seen: Part[] | undefined;
  for await (const event of watchLayout(topic, signal)) {
    if ('stale' in event) {
      yield event;
      continue;
    }
    const identity = await identify(topic, event.current, signal);
    seen ??= (await notes.history(name, 'parts', identity).catch(log.drop('Could not read pruned parts')))?.value ?? [];
    if (!isSameTopic(seen, event.current)) {
      seen = [];
      notes.setHistory(name, 'changes', identity, null).catch(log.drop("Could not forget an earlier topic's changes"));
    }
    seen = withPrunedParts(seen, event.current);
    notes.setHistory(name, 'parts', identity, seen).catch(log.drop('Could not save pruned parts'));
    yield { current: { ...event.current, parts: seen } };
  }
}
