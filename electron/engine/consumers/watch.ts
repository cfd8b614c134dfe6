import type { ConsumersUpdate } from '../../../shared/model/consumers.ts';
import type { Watched } from '../../../shared/model/topic.ts';
import { offered } from '../../brokers/adapter.ts';
import type { Topic } from '../../brokers/adapter.ts';
import type { Connection } from '../connections/connection.ts';
import { required } from '../connections/capabilities.ts';
import { poll } from '../connections/poll.ts';
import { withSample } from './history.ts';
import { listingOf } from './listing.ts';

const POLL_MS = 2000;
const SAVE_EVERY_MS = 10_000;

function absentChanges(topic: Topic): ConsumersUpdate['absent'] {
  const reset = offered(topic, 'reset');
  return { toMessage: reset?.toMessage ?? null, skip: reset && 'absent' in reset.skip ? reset.skip.absent : null };
}

export async function* watchConsumers(
  { notes }: Connection,
  topic: Topic,
  signal: AbortSignal,
): AsyncGenerator<Watched<ConsumersUpdate>> {
  required(topic, 'positions');
  const { name } = topic.summary;
  // History is a nicety: a store that cannot be used must not take the live figures with it.
  let history = (await notes.get(name, 'backlogs').catch(() => null)) ?? {};
  let savedAt = 0;
  for await (const event of poll(() => listingOf(topic, signal), POLL_MS, signal)) {
    if ('stale' in event) {
      yield event;
      continue;
    }
    const sampledAt = Date.now();
    const { subscriptions, holes } = event.current;
    // A subscription that a listing with holes lacks need not be gone.
    history = { ...(holes.length > 0 && history), ...withSample(history, subscriptions, sampledAt) };
    if (sampledAt - savedAt >= SAVE_EVERY_MS) {
      savedAt = sampledAt;
      await notes.set(name, 'backlogs', history).catch(() => undefined);
    }
    yield { current: { sampledAt, subscriptions, holes, history, absent: absentChanges(topic) } };
  }
}
