import { scope, sleep } from '../../async/flow.ts';
import type { EntryPosition, EntryReader, RawEntry } from '../../pulsar-client/core/entry-reader.ts';
import { isSegment } from '../../pulsar-client/core/topic-name.ts';
import { peekEntry } from '../../pulsar-client/wire/entry.ts';
import { compareEntries, nextEntry } from './offsets.ts';
import type { PhysicalTopic } from './physical-topic.ts';
import { MAX_SILENCE_MS, silence } from './read-on.ts';

const FIRST_IDLE_CHECK_MS = 25;
const LAST_IDLE_CHECK_MS = 1000;

export interface EntryHandler {
  /** Nothing arrives until the visitor grants permits. */
  onOpen(reader: EntryReader): void;
  /** False stops the visit. */
  onEntry(entry: RawEntry): boolean;
  /** Whether it has granted permits that the broker has not used. */
  isWaiting(): boolean;
  /** The last moment at which the reader answers questions. Not called after a failure. */
  onClosing?(sawAll: boolean): void;
}

/**
 * Shows the visitor the entries in `[from, until)`, and resolves with whether it saw them all. It has not when it
 * stopped the visit, or another reader needed the topic's only place.
 * The range can end in entries that the broker withholds or has trimmed, and it says nothing when it skips those.
 * So a reader that has gone quiet asks where its cursor stands.
 */
export async function readEntries(
  topic: PhysicalTopic,
  from: EntryPosition,
  until: EntryPosition | null,
  visitor: EntryHandler,
  signal: AbortSignal,
): Promise<boolean> {
  const { readers, name, managed, compacted } = topic;
  using visiting = scope(signal);
  const outcome = Promise.withResolvers<boolean>();
  // It is awaited below, but can fail before that.
  outcome.promise.catch(() => undefined);
  let received: EntryPosition | undefined;
  const isLast = (entry: EntryPosition): boolean => until !== null && compareEntries(nextEntry(entry), until) >= 0;
  const finish = (sawAll: boolean): void => {
    if (visiting.signal.aborted) return;
    visitor.onClosing?.(sawAll);
    outcome.resolve(sawAll);
    visiting.abort();
  };

  const onEntry = (entry: RawEntry): void => {
    if (visiting.signal.aborted) return;
    received = entry;
    if (until && compareEntries(entry, until) >= 0) finish(true);
    else if (compareEntries(entry, from) >= 0 && !visitor.onEntry(entry)) finish(false);
    else if (isLast(entry)) finish(true);
    else if (compacted && compareEntries(entry, from) < 0) reader.flow(peekEntry(entry.bytes).messageCount);
  };
  // Only a reader that starts at the earliest is given compacted entries that the log itself has lost.
  const start = compacted ? ('earliest' as const) : from;
  const options = { topic: name, managed, readCompacted: compacted, start, onEntry, onClosed: outcome.reject };
  const yieldPlace = visitor.onClosing && ((): void => finish(false));
  using open = await readers.open(options, signal, yieldPlace);
  const { reader } = open;

  const hasSeenAll = async (): Promise<boolean> => {
    if (isSegment(name)) {
      if (compacted) return false;
      const cursor = await reader.markDelete(visiting.signal);
      return (cursor !== undefined && isLast(cursor)) || (await reader.backlog(visiting.signal)) === 0;
    }
    const last = await reader.lastMessageId(visiting.signal);
    const passed = [received, compacted ? undefined : last.markDelete].filter((position) => position !== undefined);
    return last.entry < 0 || passed.some((position) => isLast(position) || compareEntries(position, last) >= 0);
  };

  const watchSilence = async (): Promise<void> => {
    for (let pauseMs = FIRST_IDLE_CHECK_MS, silentMs = 0; silentMs < MAX_SILENCE_MS;) {
      const before = received;
      await sleep(pauseMs, visiting.signal);
      if (received !== before || !visitor.isWaiting()) {
        silentMs = 0;
        continue;
      }
      if (before) reader.acknowledgeThrough(before.ledger, before.entry);
      if (await hasSeenAll()) return finish(true);
      silentMs += pauseMs;
      pauseMs = Math.min(LAST_IDLE_CHECK_MS, pauseMs * 2);
    }
    // After a failover an open transaction can hold back entries that were readable before.
    topic.known.readable = undefined;
    throw silence(topic);
  };

  signal.throwIfAborted();
  visiting.signal.addEventListener('abort', () => outcome.reject(visiting.signal.reason));
  visitor.onOpen(reader);
  if (until) watchSilence().catch(outcome.reject);
  return await outcome.promise;
}
