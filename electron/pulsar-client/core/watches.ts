import { isDeepStrictEqual } from 'node:util';
import { hasCode, isTransient, WeirError } from '../../../shared/model/errors.ts';
import { Backoff, type BackoffPolicy } from '../../async/backoff.ts';
import { AsyncQueue } from '../../async/queue.ts';
import { Log } from '../../log/log.ts';
import { cancelled } from '../../net/abort.ts';
import type { Push } from '../wire/commands.ts';
import { BrokerError } from './broker-errors.ts';
import { type PulsarConnection, nextId } from './connection.ts';
import { isClassicLayout, toLayout, type TopicLayout } from './layout.ts';
import type { PulsarSession } from './session.ts';
import { checkNamespace, formatTopicName, parseTopicName } from './topic-name.ts';

const log = new Log('pulsar');

export type LayoutEvent = { layout: TopicLayout } | { lost: WeirError };
export type NamespaceEvent = { topics: string[] } | { lost: WeirError };

export interface LayoutWatchOptions {
  /** Only producers ask for this. */
  createIfMissing?: boolean | undefined;
  backoff?: BackoffPolicy | undefined;
}

export interface NamespaceWatchOptions {
  /** Only topics that have all of these properties. */
  properties?: Record<string, string> | undefined;
  backoff?: BackoffPolicy | undefined;
}

/** The pushes of one watch on one connection. It throws when the connection is lost or the signal aborts. */
export async function* pushesOf(
  connection: PulsarConnection,
  signal: AbortSignal | undefined,
  open: (id: number) => void,
  close: (id: number) => void,
): AsyncGenerator<Push, void> {
  if (signal?.aborted) throw cancelled(signal);
  const id = nextId();
  const queue = new AsyncQueue<Push>();
  const onPush = (push: Push): void => {
    clearTimeout(timer);
    queue.push(push);
  };
  connection.listen(id, { onPush, onLost: (error) => queue.fail(error) });
  const waitMs = connection.operationTimeoutMs;
  const onTimeout = (): void => queue.fail(new WeirError('TIMEOUT', `The broker did not answer within ${waitMs} ms`));
  const timer = setTimeout(onTimeout, waitMs);
  const onAbort = (): void => queue.fail(cancelled(signal));
  signal?.addEventListener('abort', onAbort);
  try {
    open(id);
    yield* queue;
  } finally {
    clearTimeout(timer);
    signal?.removeEventListener('abort', onAbort);
    connection.unlisten(id);
    close(id);
  }
}

async function* layoutsOf(
  session: PulsarSession,
  name: string,
  createIfMissing: boolean,
  signal: AbortSignal | undefined,
): AsyncGenerator<TopicLayout, void> {
  const parsed = parseTopicName(name);
  const topic = formatTopicName(parsed);
  const connection = await session.scalableConnection(signal);
  const pushes = pushesOf(
    connection,
    signal,
    (sessionId) => connection.send('scalableTopicLookup', { sessionId, topic, createIfMissing }),
    (sessionId) => connection.send('scalableTopicClose', { sessionId }),
  );
  let known: TopicLayout | undefined;
  for await (const { scalableTopicUpdate: update } of pushes) {
    if (!update) continue;
    if (!update.dag) throw new BrokerError(update, topic);
    const layout = toLayout(update.resolvedTopicName ?? topic, update.dag);
    if (isClassicLayout(layout)) {
      layout.topic = formatTopicName({ ...parsed, domain: 'persistent' });
      // The broker makes up a layout for any classic name, whether or not the topic exists.
      if (!known && !createIfMissing) await session.partitionCount(layout.topic, signal);
    }
    // One epoch can come again with new content, so only older and identical snapshots are dropped.
    if (known && (layout.epoch < known.epoch || isDeepStrictEqual(layout, known))) continue;
    for (const url of [layout.controller, ...layout.segments.map((segment) => segment.ownerUrl)])
      session.noteBroker(url);
    yield (known = layout);
  }
}

async function* topicListsOf(
  session: PulsarSession,
  namespace: string,
  properties: Record<string, string>,
  signal: AbortSignal,
): AsyncGenerator<string[], void> {
  checkNamespace(namespace);
  const propertyFilters = Object.entries(properties).map(([key, value]) => ({ key, value }));
  const connection = await session.scalableConnection(signal);
  const pushes = pushesOf(
    connection,
    signal,
    (watchId) => connection.send('watchScalableTopics', { watchId, namespace, propertyFilters }),
    (watchId) => connection.send('watchScalableTopicsClose', { watchId }),
  );
  let topics = new Set<string>();
  for await (const { watchScalableTopicsUpdate: update } of pushes) {
    if (!update) continue;
    if (update.error !== undefined) throw new BrokerError(update, namespace);
    if (update.snapshot) topics = new Set(update.snapshot.topics);
    for (const topic of update.diff?.removed ?? []) topics.delete(topic);
    for (const topic of update.diff?.added ?? []) topics.add(topic);
    yield [...topics].sort();
  }
}

/** A topic's own watch is silent about its deletion, so the namespace is watched beside it. */
async function* layoutsUntilDeleted(
  session: PulsarSession,
  topic: string,
  createIfMissing: boolean,
  signal: AbortSignal,
): AsyncGenerator<TopicLayout, void> {
  const ending = new AbortController();
  const scope = AbortSignal.any([signal, ending.signal]);
  const awaitDeletion = async (name: string): Promise<void> => {
    for await (const topics of topicListsOf(session, parseTopicName(name).namespace, {}, scope)) {
      // The list can lag behind a creation, so the topic itself has the last word.
      if (!topics.includes(name)) await fetchLayout(session, name, scope);
    }
  };
  let guarded = false;
  try {
    for await (const layout of layoutsOf(session, topic, createIfMissing, scope)) {
      if (!guarded && !isClassicLayout(layout)) {
        guarded = true;
        awaitDeletion(layout.topic).catch((error: unknown) => {
          // A role may be granted one topic and not its namespace.
          if (!hasCode(error, 'NOT_ALLOWED')) ending.abort(error);
        });
      }
      yield layout;
    }
  } finally {
    ending.abort();
  }
}

/** Opens a watch again after each passing failure, once it has worked. It ends quietly when the signal aborts. */
async function* persist<T, Event>(
  open: (isFirst: boolean) => AsyncIterable<T>,
  toEvent: (value: T) => Event,
  signal: AbortSignal,
  policy: BackoffPolicy | undefined,
): AsyncGenerator<Event | { lost: WeirError }, void> {
  const backoff = new Backoff(policy);
  let state: 'opening' | 'live' | 'lost' = 'opening';
  while (!signal.aborted) {
    try {
      for await (const value of open(state === 'opening')) {
        state = 'live';
        backoff.reset();
        yield toEvent(value);
      }
    } catch (error) {
      if (signal.aborted) return;
      if (state === 'opening' || !(isTransient(error) || hasCode(error, 'CORRUPT_DATA'))) throw error;
      log.dropped('Opening a watch again', error);
      if (state === 'live') yield { lost: error };
      state = 'lost';
    }
    // The wait fails only when the signal aborts, which ends the loop.
    await backoff.wait(signal).catch(() => undefined);
  }
}

/** Never creates the topic. A classic topic's layout has only legacy segments, and its persistent:// name. */
export async function fetchLayout(session: PulsarSession, topic: string, signal?: AbortSignal): Promise<TopicLayout> {
  for await (const layout of layoutsOf(session, topic, false, signal)) return layout;
  throw cancelled(signal);
}

/** Every change of a layout. After `lost` the layout comes again; a deleted topic ends it with TOPIC_NOT_FOUND. */
export function watchLayout(
  session: PulsarSession,
  topic: string,
  signal: AbortSignal,
  { createIfMissing = false, backoff }: LayoutWatchOptions = {},
): AsyncGenerator<LayoutEvent, void> {
  const open = (isFirst: boolean): AsyncIterable<TopicLayout> =>
    layoutsUntilDeleted(session, topic, createIfMissing && isFirst, signal);
  return persist(open, (layout) => ({ layout }), signal, backoff);
}

/** The sorted names of a namespace's scalable topics, whenever they change. */
export function watchNamespace(
  session: PulsarSession,
  namespace: string,
  signal: AbortSignal,
  { properties = {}, backoff }: NamespaceWatchOptions = {},
): AsyncGenerator<NamespaceEvent, void> {
  const open = (): AsyncIterable<string[]> => topicListsOf(session, namespace, properties, signal);
  return persist(open, (topics) => ({ topics }), signal, backoff);
}
