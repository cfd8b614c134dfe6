import { hasCode, isTransient } from '../../../shared/model/errors.ts';
import { originFields, withGuess } from '../../../shared/model/queue-fields.ts';
import type { QueueMark, QueueProtection } from '../../../shared/model/dead-letter.ts';
import { offered } from '../../brokers/adapter.ts';
import type { Topic } from '../../brokers/adapter.ts';
import type { Convention, QueueName } from '../../brokers/dead-letters.ts';
import { Log } from '../../log/log.ts';
import type { Connection } from '../connections/connection.ts';
import { conventionsOf } from './records.ts';

const log = new Log('dead-letters');

export function byName(conventions: readonly Convention[], topic: string): QueueName | undefined {
  for (const convention of conventions) {
    const named = convention.recognise?.(topic);
    if (named) return named;
  }
  return undefined;
}

/** Undefined for a topic that is gone, has no valid name, or may not be read. */
export async function topicIfAny(
  connection: Connection,
  name: string,
  signal: AbortSignal,
): Promise<Topic | undefined> {
  try {
    return await connection.topic(name, signal);
  } catch (error) {
    if (signal.aborted || isTransient(error)) throw error;
    if (!hasCode(error, 'TOPIC_NOT_FOUND')) log.dropped('Could not open a related topic', error);
    return undefined;
  }
}

export interface PresumedSource {
  topic: string;
  isGuess: boolean;
}

/**
 * The source of letters that name none: the marked one, or else the one that the queue's name suggests. The name no
 * longer counts once the operator has said which fields hold the origin.
 */
export async function presumedSource(
  connection: Connection,
  queue: Topic,
  mark: QueueMark | null,
  signal: AbortSignal,
): Promise<PresumedSource | null> {
  if (mark?.source !== undefined) return { topic: mark.source, isGuess: false };
  if (originFields(mark?.fields).length > 0) return null;
  const named = byName(conventionsOf(queue), queue.summary.name);
  for (const topic of named?.sources ?? []) {
    if (await topicIfAny(connection, topic, signal)) return { topic, isGuess: !named?.isCertain };
  }
  return null;
}

/** What can be said of a queue's source without reading it. */
export async function describeUnreadSource(
  connection: Connection,
  queue: Topic,
  signal: AbortSignal,
): Promise<string | null> {
  const mark = await connection.notes.get(queue.summary.name, 'queue');
  const presumed = await presumedSource(connection, queue, mark, signal);
  const fields = originFields(mark?.fields);
  if (fields.length > 0)
    return `as each letter's ${fields.join(' or ')} says${presumed ? `, or else ${presumed.topic}` : ''}`;
  return presumed && withGuess(presumed.topic, presumed.isGuess ? 'name' : null);
}

export async function protectionOf(topic: Topic, signal: AbortSignal): Promise<QueueProtection | null> {
  const capability = offered(topic, 'deadLetters');
  const retention = await capability
    ?.retention(signal)
    .catch(log.drop("Could not read a queue's retention, so it is shown as unknown"));
  if (!capability || !retention) return null;
  const { risk, subscriptions, refusal } = retention;
  const abilities = { canProtect: 'protect' in capability, canAcknowledge: 'acknowledge' in capability };
  return { risk, subscriptions, ...abilities, ...(refusal !== undefined && { isUnsure: true }) };
}
