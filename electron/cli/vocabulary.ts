import { vocabularyOf } from '../../shared/model/broker-kind.ts';
import type { Vocabulary } from '../../shared/model/vocabulary.ts';
import type { Invocation } from './invocation.ts';

/** The words of the run's broker. They go by its URL, so the broker is not asked. */
export async function brokerWords(run: Invocation): Promise<Vocabulary> {
  const connection = await run.connection();
  const [connections, kinds] = await Promise.all([
    run.api.call('connections.list', {}),
    run.api.call('brokers.list', {}),
  ]);
  return vocabularyOf(connections.find(({ name }) => name === connection)?.url ?? '', kinds);
}

/** What the broker calls a part of this topic. The engine keeps the topic open for the command's own call. */
export async function partNounOf(run: Invocation, topic: string): Promise<string> {
  return (await run.api.call('topic.describe', { connection: await run.connection(), topic }, run.signal)).partNoun;
}

/** The heading of a column of a topic's parts. */
export async function partHeading(run: Invocation, topic: string): Promise<string> {
  return (await partNounOf(run, topic)).toUpperCase();
}

/** The column of a topic's parts, to spread among others. A topic that is always one log has none. */
export async function partColumn<Item>(
  run: Invocation,
  topic: string,
  cell: (item: Item) => string,
): Promise<Record<string, (item: Item) => string>> {
  const input = { connection: await run.connection(), topic };
  const { partNoun, onePart } = await run.api.call('topic.describe', input, run.signal);
  return onePart ? {} : { [partNoun.toUpperCase()]: cell };
}
