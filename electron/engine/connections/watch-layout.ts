import { isDeepStrictEqual } from 'node:util';
import type { Layout, Watched } from '../../../shared/model/topic.ts';
import { offered } from '../../brokers/adapter.ts';
import type { Topic } from '../../brokers/adapter.ts';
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
