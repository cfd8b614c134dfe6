import { hasCode, messageOf } from '../../../shared/model/errors.ts';
import { mapLimited } from '../../async/flow.ts';
import type { Topic } from '../../brokers/adapter.ts';
import type { Connection } from './connection.ts';
import { listTopics, LISTINGS_AT_ONCE } from './catalog.ts';

const TOPICS_PER_STEP = 32;

/** Asks one topic, or all of them a few at a time. Among all, one that fails is named and the rest go on. */
export async function* askEachTopic<T>(
  connection: Connection,
  only: string | undefined,
  ask: (topic: Topic) => Promise<T[]>,
  signal: AbortSignal,
): AsyncGenerator<{ answers: T[]; incomplete: string[] }> {
  if (only !== undefined) return yield { answers: await ask(await connection.topic(only, signal)), incomplete: [] };
  const { topics, incomplete } = await listTopics(connection, undefined, signal);
  const { topicsAtOnce = LISTINGS_AT_ONCE } = connection.adapter;
  const step = Math.max(TOPICS_PER_STEP, topicsAtOnce);
  for (let start = 0; start === 0 || start < topics.length; start += step) {
    const answers = await mapLimited(topics.slice(start, start + step), topicsAtOnce, async ({ name }) => {
      try {
        return await ask(await connection.topics.recent(name, signal));
      } catch (error) {
        signal.throwIfAborted();
        if (!hasCode(error, 'TOPIC_NOT_FOUND')) incomplete.push(`${name}: ${messageOf(error)}`);
        return [];
      }
    });
    yield { answers: answers.flat(), incomplete: incomplete.splice(0) };
  }
}
