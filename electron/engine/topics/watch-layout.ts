import { isDeepStrictEqual } from 'node:util';
import type { Layout, Watched } from '../../../shared/model/topic.ts';
import { offered } from '../../brokers/adapter.ts';
import type { Topic } from '../../brokers/adapter.ts';
import type { TopicNotes } from '../store/topic-notes.ts';
import { isSameTopic, withGhosts } from './ghosts.ts';
import { poll } from './poll.ts';

const POLL_MS = 2000;

/** Each different layout, pushed where the broker can and polled where it cannot. */
export async function* watchLayout(topic: Topic, signal: AbortSignal): AsyncGenerator<Watched<Layout>> {
  const events = offered(topic, 'layoutWatch')?.watch(signal) ?? poll(() => topic.layout(signal), POLL_MS, signal);
  let last: Watched<Layout> | undefined;
  for await (const event of events) {
    if (!isDeepStrictEqual(event, last)) yield event;
    last = event;
  }
}

export async function* watchLayoutWithGhosts(
  topic: Topic,
  notes: TopicNotes,
  signal: AbortSignal,
): AsyncGenerator<Watched<Layout>> {
  const { name } = topic.summary;
  // Ghosts are a nicety: a store that cannot be used must not take the live graph with it.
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
    seen = withGhosts(seen, event.current);
    if (offered(topic, 'layoutWatch')) notes.set(name, 'parts', seen).catch(() => undefined);
    yield { current: { ...event.current, parts: seen } };
  }
}
