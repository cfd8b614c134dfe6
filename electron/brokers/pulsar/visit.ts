import { WeirError } from '../../../shared/model/errors.ts';
import { scope, sleep } from '../../async/flow.ts';
import { EntryReader } from '../../pulsar-client/core/entry-reader.ts';
import type { EntryPosition, RawEntry } from '../../pulsar-client/core/entry-reader.ts';
import type { Session } from '../../pulsar-client/core/session.ts';
import { compareEntries, nextEntry } from './offsets.ts';

const FIRST_IDLE_CHECK_MS = 25;
const LAST_IDLE_CHECK_MS = 1000;
const MAX_SILENCE_MS = 30_000;

/** A segment, a partition or a plain topic. */
export interface PhysicalTopic {
  session: Session;
  name: string;
  managed: boolean;
}

export interface Visitor {
  /** Nothing arrives until the visitor grants permits. */
  onOpen(reader: EntryReader): void;
  /** False stops the visit. */
  onEntry(entry: RawEntry): boolean;
  /** Whether it has granted permits that the broker has not used. */
  isWaiting(): boolean;
}

/** Opens a reader for one question, and closes it again. */
export async function withReader<T>(
  { session, name, managed }: PhysicalTopic,
  start: EntryPosition | 'latest',
  ask: (reader: EntryReader) => Promise<T>,
  signal: AbortSignal,
): Promise<T> {
  const ignore = (): void => undefined;
  const reader = await EntryReader.open(
    session,
    { topic: name, managed, start, onEntry: ignore, onClosed: ignore },
    signal,
  );
  try {
    return await ask(reader);
  } finally {
    void reader.close();
  }
}

/**
 * Shows the visitor the entries in `[from, until)`, and resolves with whether it saw them all.
 * The range can end in entries that the broker withholds or has trimmed, and it says nothing when it skips those.
 * So a reader that has gone quiet asks where its cursor stands.
 */
export async function visit(
  { session, name, managed }: PhysicalTopic,
  from: EntryPosition,
  until: EntryPosition | null,
  visitor: Visitor,
  signal: AbortSignal,
): Promise<boolean> {
  using visiting = scope(signal);
  const outcome = Promise.withResolvers<boolean>();
  outcome.promise.catch(() => undefined);
  let received: EntryPosition | undefined;
  const isLast = (entry: EntryPosition): boolean => until !== null && compareEntries(nextEntry(entry), until) >= 0;
  const finish = (sawAll: boolean): void => {
    outcome.resolve(sawAll);
    visiting.abort();
  };

  const onEntry = (entry: RawEntry): void => {
    if (visiting.signal.aborted) return;
    received = entry;
    if (until && compareEntries(entry, until) >= 0) finish(true);
    else if (compareEntries(entry, from) >= 0 && !visitor.onEntry(entry)) finish(false);
    else if (isLast(entry)) finish(true);
  };
  const options = { topic: name, managed, start: from, onEntry, onClosed: outcome.reject };
  const reader = await EntryReader.open(session, options, signal);

  const watchSilence = async (): Promise<void> => {
    for (let pauseMs = FIRST_IDLE_CHECK_MS, silentMs = 0; silentMs < MAX_SILENCE_MS;) {
      const before = received;
      await sleep(pauseMs, visiting.signal);
      if (received !== before || !visitor.isWaiting()) {
        silentMs = 0;
        continue;
      }
      if (before) reader.acknowledgeThrough(before.ledger, before.entry);
      const last = await reader.lastMessageId(visiting.signal);
      const passed = [received, last.markDelete].filter((position) => position !== undefined);
      if (last.entry < 0 || passed.some((position) => isLast(position) || compareEntries(position, last) >= 0)) {
        return finish(true);
      }
      silentMs += pauseMs;
      pauseMs = Math.min(LAST_IDLE_CHECK_MS, pauseMs * 2);
    }
    throw new WeirError('TIMEOUT', `The broker sent nothing from ${name} for ${MAX_SILENCE_MS / 1000} seconds.`);
  };

  try {
    signal.throwIfAborted();
    visiting.signal.addEventListener('abort', () => outcome.reject(visiting.signal.reason));
    visitor.onOpen(reader);
    if (until) watchSilence().catch(outcome.reject);
    return await outcome.promise;
  } finally {
    void reader.close();
  }
}
