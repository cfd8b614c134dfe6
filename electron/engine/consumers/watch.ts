import type { ConsumersUpdate } from '../../../shared/model/consumers.ts';
import type { Watched } from '../../../shared/model/topic.ts';
import { offered } from '../../brokers/adapter.ts';
import type { Topic } from '../../brokers/adapter.ts';
import { Log } from '../../log/log.ts';
import type { Connection } from '../connections/connection.ts';
import { required } from '../connections/capabilities.ts';
import { pollTopic } from '../connections/poll-topic.ts';
import { withSample } from './history.ts';
import { listingOf } from './listing.ts';

const POLL_MS = 2000;
const SAVE_EVERY_MS = 10_000;

const log = new Log('consumers');

function absentChanges(topic: Topic): ConsumersUpdate['absent'] {
  const reset = offered(topic, 'reset');
  return { toMessage: reset?.toMessage ?? null, skip: reset && 'absent' in reset.skip ? reset.skip.absent : null };
}

export async function* watchConsumers(
  connection: Connection,
  topic: Topic,
  signal: AbortSignal,
): AsyncGenerator<Watched<ConsumersUpdate>> {
  required(topic, 'positions');
  const { name } = topic.summary;
  const { notes } = connection;
  let history: ConsumersUpdate['history'] | undefined;
  let isNewTopic = false;
  let savedAt = 0;
  for await (const event of pollTopic(connection, name, (sample) => listingOf(topic, sample), POLL_MS, signal)) {
    if ('stale' in event) {
      yield event;
      continue;
    }
    const sampledAt = Date.now();
    const { answer, identity } = event.current;
    const { subscriptions, holes } = answer;
    if (!history) {
      // A store that cannot be used must not take the live figures with it.
      const kept = await notes.history(name, 'backlogs', identity).catch(log.drop('Could not read backlog history'));
      history = kept?.value ?? {};
      isNewTopic = kept?.isOfEarlierTopic ?? false;
    }
    // A subscription that a listing with holes lacks need not be gone.
    history = { ...(holes.length > 0 && history), ...withSample(history, subscriptions, sampledAt) };
    if (sampledAt - savedAt >= SAVE_EVERY_MS) {
      savedAt = sampledAt;
      await notes.setHistory(name, 'backlogs', identity, history).catch(log.drop('Could not save backlog history'));
    }
    yield {
      current: {
        sampledAt,
        subscriptions,
        holes,
        history,
        isNewTopic,
        instance: identity.instance,
        absent: absentChanges(topic),
      },
    };
  }
}
