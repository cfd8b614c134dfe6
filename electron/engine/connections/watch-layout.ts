import { isDeepStrictEqual } from 'node:util';
import type { Layout, Watched } from '../../../shared/model/topic.ts';
import { offered } from '../../brokers/adapter.ts';
import type { Topic } from '../../brokers/adapter.ts';
import { poll } from './poll.ts';
import { identify, SameTopicGuard } from './topic-identity.ts';

const POLL_MS = 2000;

/** Each different layout, pushed where the broker can and polled where it cannot. It never goes on to a new topic. */
export async function* watchLayout(
  topic: Topic,
  signal: AbortSignal,
  guard = new SameTopicGuard(topic.summary.name),
): AsyncGenerator<Watched<Layout>> {
  const events = offered(topic, 'layoutWatch')?.watch(signal) ?? poll(() => topic.layout(signal), POLL_MS, signal);
  let last: Watched<Layout> | undefined;
  for await (const event of events) {
    if (isDeepStrictEqual(event, last)) continue;
    if ('current' in event) guard.check(await identify(topic, event.current, signal));
    yield event;
    last = event;
  }
}
