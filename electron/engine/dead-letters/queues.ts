import type { InboxEvent, QueueProtection, QueueSummary } from '../../../shared/model/dead-letter.ts';
import { hasCode, isTransient, messageOf, toFailure } from '../../../shared/model/errors.ts';
import { NO_TIME } from '../../../shared/model/message.ts';
import { START } from '../../../shared/model/offset.ts';
import { mapAhead } from '../../async/flow.ts';
import { offered, offeredByCluster } from '../../brokers/adapter.ts';
import type { Topic } from '../../brokers/adapter.ts';
import type { Convention, QueueName } from '../../brokers/dead-letters.ts';
import { Log } from '../../log/log.ts';
import type { Connection } from '../connections/connection.ts';
import { RangeReader } from '../scan/range-reader.ts';
import type { ScanContext } from '../scan/context.ts';
import { SEALED_END } from '../scan/part-range.ts';
import { planRange, resolveScope } from '../scan/plan.ts';
import type { Store } from '../store/store.ts';
import { listTopics } from '../connections/catalog.ts';
import { Journal } from './journal.ts';
import { isSettled } from './journal-state.ts';
import { journalId } from './letter.ts';
import { conventionsOf, isUnrelated, readLetter, readRecords } from './records.ts';

const log = new Log('dead-letters');

const TOPICS_AT_ONCE = 8;
/** Reading a topic makes its broker load it, so at most this many are read to see whether they are queues. */
const MAX_TOPICS_LOOKED_INTO = 500;

export function byName(
  conventions: readonly Convention[],
  topic: string,
): (QueueName & { convention: string }) | undefined {
  for (const convention of conventions) {
    const named = convention.recognise?.(topic);
    if (named) return { ...named, convention: convention.name };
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

/**
 * The source of letters that name none: the one that the operator marked, or else the one that the queue's name
 * suggests.
 */
export async function presumedSource(
  connection: Connection,
  queue: Topic,
  signal: AbortSignal,
): Promise<string | null> {
  const { name } = queue.summary;
  const marked = (await connection.notes.get(name, 'queue'))?.source;
  if (marked !== undefined) return marked;
  for (const candidate of byName(conventionsOf(queue), name)?.sources ?? []) {
    if (await topicIfAny(connection, candidate, signal)) return candidate;
  }
  return null;
}

export async function protectionOf(topic: Topic, signal: AbortSignal): Promise<QueueProtection | null> {
  const capability = offered(topic, 'deadLetters');
  const retention = await capability
    ?.retention(signal)
    .catch(log.drop("Could not read a queue's retention, so it is shown as unknown"));
  if (!capability || !retention) return null;
  const { risk, subscriptions } = retention;
  return { risk, subscriptions, canProtect: 'protect' in capability, canAcknowledge: 'acknowledge' in capability };
}

/** Whether the oldest message of the topic is a letter. */
async function startsWithLetter(scanContext: ScanContext, topic: Topic, signal: AbortSignal): Promise<boolean> {
  const conventions = conventionsOf(topic);
  if (conventions.length === 0) return false;
  const partRanges = (await topic.layout(signal)).parts.map((part) => ({ topic, part, from: START, to: SEALED_END }));
  const reader = new RangeReader(scanContext, { criteria: {}, shape: 'packed' }, { expected: 1 });
  for await (const { records } of readRecords(reader, partRanges, signal)) {
    if (records[0]) return readLetter(conventions, records[0]) !== undefined;
  }
  return false;
}

type QueueCounts = Pick<
  QueueSummary,
  'convention' | 'source' | 'count' | 'notReplayed' | 'oldestAt' | 'newestAt' | 'coverage'
>;

async function countQueue(
  scanContext: ScanContext,
  store: Store,
  name: string,
  signal: AbortSignal,
): Promise<QueueCounts> {
  const scanScope = await resolveScope(scanContext, name, {}, signal);
  const { states: journalStates } = await Journal.states(store, scanContext.connection, scanScope, signal);
  const { partRanges } = await planRange(scanContext, [scanScope], {}, signal);
  const conventions = conventionsOf(scanScope.topic);
  const presumed = await presumedSource(scanContext.connection, scanScope.topic, signal);
  const sources = new Map<string, number>();
  let [count, notReplayed, oldest, newest] = [0, 0, Infinity, -Infinity];
  let convention: string | null = null;
  const reader = new RangeReader(scanContext, { criteria: {}, shape: 'packed' }, { reportsHoles: true });
  for await (const { partRange, records } of readRecords(reader, partRanges, signal)) {
    for (const record of records) {
      if (isUnrelated(scanScope.topic, record)) continue;
      const { offset, publishedAt: time } = record;
      const state = journalStates.get(journalId({ part: partRange.part.id, offset, time }));
      count++;
      if (time !== NO_TIME) [oldest, newest] = [Math.min(oldest, time), Math.max(newest, time)];
      const letter = readLetter(conventions, record);
      convention ??= letter?.convention.name ?? null;
      const source = letter?.facts.origin?.topic;
      if (!isSettled(state, { source: source ?? presumed })) notReplayed++;
      if (source !== undefined) sources.set(source, (sources.get(source) ?? 0) + 1);
    }
  }
  const commonest = [...sources].sort(([, one], [, other]) => other - one)[0]?.[0];
  const source = commonest ?? presumed;
  const [oldestAt, newestAt] = [new Date(oldest).toJSON(), new Date(newest).toJSON()];
  return { convention, source, count, notReplayed, oldestAt, newestAt, coverage: reader.progress.coverage() };
}

/** Null for a topic that is not a queue. */
export async function describeQueue(
  scanContext: ScanContext,
  store: Store,
  topic: Topic,
  signal: AbortSignal,
): Promise<QueueSummary | null> {
  const { name } = topic.summary;
  const mark = await scanContext.connection.notes.get(name, 'queue');
  const named = byName(conventionsOf(topic), name);
  const setUpFor = offered(topic, 'deadLetters')?.setUpFor;
  if (mark ? !mark.isQueue : !named && !setUpFor && !(await startsWithLetter(scanContext, topic, signal))) return null;
  const unread = { convention: null, source: null, count: null, notReplayed: null, oldestAt: null, newestAt: null };
  const [counted, protection] = await Promise.all([
    countQueue(scanContext, store, name, signal).then(
      (found) => ({ ...found, failure: null }),
      (error: unknown) => ({ ...unread, coverage: null, failure: toFailure(error) }),
    ),
    protectionOf(topic, signal),
  ]);
  signal.throwIfAborted();
  return {
    name,
    role: named?.role ?? 'dead',
    recognisedBy: mark ? 'operator' : named ? 'name' : setUpFor ? 'settings' : 'messages',
    ...counted,
    convention: counted.convention ?? named?.convention ?? setUpFor?.name ?? null,
    protection,
  };
}

/** Finds the dead-letter and retry queues. Those that are known by name or by a mark come first. */
export async function* listQueues(
  scanContext: ScanContext,
  store: Store,
  { namespaces, namesOnly }: { namespaces?: string[] | undefined; namesOnly: boolean },
  signal: AbortSignal,
): AsyncGenerator<InboxEvent> {
  const { connection } = scanContext;
  const { adapter } = connection;
  const [separateQueues, letterCapture, queueNames] = await Promise.all([
    offeredByCluster(adapter, 'separateQueues', signal),
    offeredByCluster(adapter, 'letterCapture', signal),
    offeredByCluster(adapter, 'queueNames', signal),
  ]);
  const { topics, incomplete } = await listTopics(connection, namespaces, signal, separateQueues?.list);
  for (const text of incomplete) yield { incomplete: text };
  const marked = new Set(await connection.notes.topicsWith('queue'));
  const capture = await letterCapture?.state(signal);
  if (capture?.gap) yield { uncaptured: capture.gap };
  for (const name of capture?.queues ?? []) marked.add(name);
  const conventions = queueNames?.conventions ?? [];
  const { known = [], others = [] } = Object.groupBy(
    topics.map(({ name }) => name),
    (name) => (separateQueues || marked.has(name) || byName(conventions, name) ? 'known' : 'others'),
  );
  async function* candidates(): AsyncGenerator<string> {
    yield* known;
    if (!namesOnly) yield* others.slice(0, MAX_TOPICS_LOOKED_INTO);
  }
  const describe = async (name: string, describing: AbortSignal): Promise<InboxEvent | null> => {
    try {
      const queue = await describeQueue(scanContext, store, await connection.topic(name, describing), describing);
      // Every consumer group has such a queue, so the empty ones are not listed.
      const isEmpty = queue?.count === 0 && queue.coverage?.holes.length === 0;
      return !queue || (separateQueues && isEmpty) ? null : { queue };
    } catch (error) {
      describing.throwIfAborted();
      return hasCode(error, 'TOPIC_NOT_FOUND', 'UNSUPPORTED') ? null : { incomplete: `${name}: ${messageOf(error)}` };
    }
  };
  for await (const event of mapAhead(candidates, describe, () => TOPICS_AT_ONCE, signal)) if (event) yield event;
  const unseen = others.length - MAX_TOPICS_LOOKED_INTO;
  if (namesOnly || unseen <= 0) return;
  yield { incomplete: `${unseen.toLocaleString('en')} topics were judged by name alone. Mark any queue among them.` };
}
