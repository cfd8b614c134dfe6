import type { Watched } from '../../../shared/model/topic.ts';
import { inSample } from '../../async/sample.ts';
import type { TopicIdentity } from '../../brokers/topic-identity.ts';
import type { Connection } from './connection.ts';
import { poll } from './poll.ts';
import { SameTopicGuard } from './topic-identity.ts';

/** `poll` for answers that add up to a topic's history. It throws once the name belongs to a new topic. */
export function pollTopic<T>(
  { topics }: Connection,
  name: string,
  ask: (signal: AbortSignal) => Promise<T>,
  everyMs: number,
  signal: AbortSignal,
): AsyncGenerator<Watched<{ answer: T; identity: TopicIdentity }>> {
  const guard = new SameTopicGuard(name);
  const askOnce = async (sample: AbortSignal): Promise<{ answer: T; identity: TopicIdentity }> => {
    const identity = guard.check(await topics.identityOf(name, sample));
    return { identity, answer: await ask(sample) };
  };
  return poll(() => inSample(signal, askOnce), everyMs, signal);
}
