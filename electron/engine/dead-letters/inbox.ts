import type { InboxEvent, QueueSummary } from '../../../shared/model/dead-letter.ts';
import { hasCode, messageOf, toFailure } from '../../../shared/model/errors.ts';
import { NO_TIME } from '../../../shared/model/message.ts';
import { START } from '../../../shared/model/offset.ts';
import { originFields, rolesOf } from '../../../shared/model/queue-fields.ts';
import type { SourceGuess } from '../../../shared/model/queue-fields.ts';
import { mapAhead } from '../../async/flow.ts';
import { offered, offeredByCluster } from '../../brokers/adapter.ts';
import type { Topic } from '../../brokers/adapter.ts';
import { RangeReader } from '../scan/range-reader.ts';
import type { ScanContext } from '../scan/context.ts';
import { SEALED_END } from '../scan/part-range.ts';
import { planRange, resolveScope } from '../scan/plan.ts';
import type { Store } from '../store/store.ts';
import { listTopics } from '../connections/catalog.ts';
import { Journal } from './journal.ts';
import { isSettled } from './journal-state.ts';
import { journalId } from './letter.ts';
import { LetterReader } from './letter-reader.ts';
import { HOME_MADE, QueueReading } from './queue-reading.ts';
import { byName, protectionOf } from './queues.ts';
import { conventionsOf, readLetter, readRecords } from './records.ts';

/** A home-made retry topic has the same headers as a dead-letter queue, and only its name tells them apart. */
const RETRY_NAME = /^(?!.*(dlq|dlt|dead)).*retry/i;

const TOPICS_AT_ONCE = 8;
/** Reading a topic makes its broker load it, so at most this many are read to see whether they are queues. */
const MAX_TOPICS_LOOKED_INTO = 500;

/** Whether the topic's oldest message follows a convention, or gives a reason and names another topic as its origin. */
async function startsWithLetter(scanContext: ScanContext, topic: Topic, signal: AbortSignal): Promise<boolean> {
  const conventions = conventionsOf(topic);
  if (!offered(topic, 'deadLetters')) return false;
  const partRanges = (await topic.layout(signal)).parts.map((part) => ({ topic, part, from: START, to: SEALED_END }));
  const reader = new RangeReader(scanContext, { criteria: {}, shape: 'packed' }, { expected: 1 });
  for await (const { records } of readRecords(reader, partRanges, signal)) {
    const [oldest] = records;
    if (!oldest) continue;
    if (readLetter(conventions, oldest)) return true;
    const reading = await QueueReading.open(scanContext.connection, topic, { mark: null, isQueue: false }, signal);
    const survey = reading.survey([oldest], signal);
    if (!survey.mayHaveReason) return false;
    const fields = await survey.propose();
    return fields.reason !== undefined && originFields(fields).length > 0 && survey.namesTopics;
  }
  return false;
}

type QueueCounts = Pick<
  QueueSummary,
  | 'convention'
  | 'source'
  | 'sourceGuess'
  | 'otherSources'
  | 'proposed'
  | 'count'
  | 'notReplayed'
  | 'oldestAt'
  | 'newestAt'
  | 'coverage'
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
  const sources = new Map<string, { letters: number; guess: SourceGuess | null }>();
  let [count, notReplayed, oldest, newest] = [0, 0, Infinity, -Infinity];
  const reader = new RangeReader(scanContext, { criteria: {}, shape: 'packed' }, { reportsHoles: true });
  const letterReader = new LetterReader(scanContext, true);
  const runs = letterReader.read(readRecords(reader, partRanges, signal), partRanges, signal);
  for await (const { partRange, records, facts } of runs) {
    for (const [index, record] of records.entries()) {
      if (!facts[index]) continue;
      const { origin, sourceGuess = null } = facts[index];
      const { offset, publishedAt: time } = record;
      const state = journalStates.get(journalId({ part: partRange.part.id, offset, time }));
      count++;
      if (!isSettled(state, { source: origin?.topic ?? null, sourceGuess })) notReplayed++;
      if (time !== NO_TIME) [oldest, newest] = [Math.min(oldest, time), Math.max(newest, time)];
      if (!origin) continue;
      const { letters = 0, guess = null } = sources.get(origin.topic) ?? {};
      sources.set(origin.topic, { letters: letters + 1, guess: guess ?? sourceGuess });
    }
  }
  const { convention = null, presumed, proposed, missingSources } = letterReader.readings.get(scanScope.topic) ?? {};
  // Until a topic of that name is found, the text of a field is message content, which a summary must not hold.
  const found = [...sources].filter(([topic]) => !missingSources?.has(topic));
  const [commonest] = found.sort(([, one], [, other]) => other.letters - one.letters);
  const ofSource = {
    source: commonest?.[0] ?? presumed?.topic ?? null,
    sourceGuess: commonest ? commonest[1].guess : presumed?.isGuess ? ('name' as const) : null,
    otherSources: Math.max(0, found.length - 1),
    proposed: rolesOf(proposed).length > 0 ? proposed! : null,
  };
  const [oldestAt, newestAt] = [new Date(oldest).toJSON(), new Date(newest).toJSON()];
  return { convention, ...ofSource, count, notReplayed, oldestAt, newestAt, coverage: reader.progress.coverage() };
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
  const noSource = { source: null, sourceGuess: null, otherSources: 0, proposed: null };
  const unread = { convention: null, ...noSource, count: null, notReplayed: null, oldestAt: null, newestAt: null };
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
    role:
      named?.role ??
      (!mark && counted.convention === HOME_MADE && RETRY_NAME.test(topic.summary.shortName) ? 'retry' : 'dead'),
    mark,
    recognisedBy: mark ? 'operator' : named ? 'name' : setUpFor ? 'settings' : 'messages',
    ...counted,
    // Anyone can choose a name, so that says nothing of the writer.
    convention: counted.convention ?? setUpFor?.name ?? null,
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
  const [{ topics, incomplete }, separate] = await Promise.all([
    listTopics(connection, namespaces, signal),
    separateQueues && listTopics(connection, namespaces, signal, separateQueues.list),
  ]);
  for (const text of new Set([...incomplete, ...(separate?.incomplete ?? [])])) yield { incomplete: text };
  const separateNames = new Set(separate?.topics.map(({ name }) => name));
  const marked = new Set(await connection.notes.topicsWith('queue'));
  const capture = await letterCapture?.state(signal).catch((error: unknown) => {
    if (!hasCode(error, 'NOT_ALLOWED')) throw error;
    return { queues: [], gap: null, refusal: messageOf(error) };
  });
  if (capture && 'refusal' in capture)
    yield { incomplete: `Whether every failure is captured is unknown. ${capture.refusal}` };
  if (capture?.gap) yield { uncaptured: capture.gap };
  for (const name of capture?.queues ?? []) marked.add(name);
  const conventions = queueNames?.conventions ?? [];
  const { known = [], others = [] } = Object.groupBy(
    topics.map(({ name }) => name),
    (name) => (marked.has(name) || byName(conventions, name) ? 'known' : 'others'),
  );
  async function* candidates(): AsyncGenerator<string> {
    yield* separateNames;
    yield* known;
    if (!namesOnly) yield* others.slice(0, MAX_TOPICS_LOOKED_INTO);
  }
  const describe = async (name: string, describing: AbortSignal): Promise<InboxEvent | null> => {
    try {
      const queue = await describeQueue(scanContext, store, await connection.topic(name, describing), describing);
      // Every consumer group has such a queue, so the empty ones are not listed.
      const isEmpty = queue?.count === 0 && queue.coverage?.holes.length === 0;
      return !queue || (separateNames.has(name) && isEmpty) ? null : { queue };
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
