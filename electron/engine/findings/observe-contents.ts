// Observations of what a topic holds, which read its messages.

import { describeHoles, faultyHoles } from '../../../shared/model/coverage.ts';
import type { Coverage } from '../../../shared/model/coverage.ts';
import { headsQuerySchema } from '../../../shared/model/keys.ts';
import { offered } from '../../brokers/adapter.ts';
import type { Topic } from '../../brokers/adapter.ts';
import { abridged } from '../text/words.ts';
import { keyLoad } from '../keys/key-load.ts';
import { readHeads } from '../keys/open-heads.ts';
import { describeSource } from '../../../shared/model/dead-letter.ts';
import { describeQueue } from '../dead-letters/inbox.ts';
import type { ScanContext } from '../scan/context.ts';
import type { Store } from '../store/store.ts';
import type { Facts, Letters, Observation, Traits } from './observation.ts';
import { record } from './observe.ts';

const KEY_SAMPLE = 10_000;
const KEYS_NAMED = 5;
const READING_MS = 10 * 60_000;
/** Unless it was asked for, no topic is read from end to end beyond this size. */
export const MAX_AUTOMATIC_READ_BYTES = 32_000_000;

export interface FindingsContext extends ScanContext {
  store: Store;
  /** Nobody asked for this look, so it must not read where that would keep another client out. */
  isBackground?: boolean;
  /** Whether the caller may hear of a topic that it did not name. By default it may hear of all. */
  mayExamine?: (topic: string) => boolean;
}

export interface ContentFacts extends Observation {
  /** Set if reading showed the topic to be a dead-letter or retry queue. */
  role: Traits['role'];
}

function gapOf(coverage: Pick<Coverage, 'holes'> | null | undefined): string | undefined {
  return coverage?.holes.length ? abridged(describeHoles(coverage.holes).map(({ message }) => message)) : undefined;
}

/**
 * What each fact that comes from messages leaves out. The key load is only a sample, so messages held by a transaction
 * are no gap in it.
 */
export function gapsIn({ letters, keyLoad: load, revived }: Partial<Facts>): Observation['gaps'] {
  return {
    letters: letters?.gap,
    keyLoad: load && gapOf({ holes: faultyHoles(load.coverage) }),
    revived: revived?.gap,
  };
}

/** Reads the topic to learn its role. `letters` is set only for a dead-letter queue. */
export async function lettersByReading(
  scanContext: FindingsContext,
  topic: Topic,
  signal: AbortSignal,
): Promise<{ role: Traits['role']; letters: Letters | undefined }> {
  const queue = await describeQueue(scanContext, scanContext.store, topic, signal);
  if (queue?.role !== 'dead' || queue.notReplayed === null) return { role: queue?.role ?? null, letters: undefined };
  const gap = gapOf(queue.coverage);
  const letters = {
    waiting: queue.notReplayed,
    exact: !gap,
    atLeast: Boolean(gap),
    source: describeSource(queue),
    gap,
  };
  return { role: 'dead', letters };
}

async function findRevived(
  scanContext: FindingsContext,
  topic: string,
  signal: AbortSignal,
): Promise<Facts['revived']> {
  const query = headsQuerySchema.parse({ show: 'resurrecting' });
  const input = { connection: scanContext.connection.profile.name, topic, query, follow: false, fullSpeed: false };
  let gap: string | undefined;
  for await (const { heads, status } of readHeads(scanContext, input, signal)) {
    gap = gapOf(status.progress.coverage);
    if (heads.length === 0) continue;
    return {
      count: status.resurrecting,
      keys: heads.slice(0, KEYS_NAMED).map(({ key, decodedKey }) => ({ key, decodedKey })),
      gap,
    };
  }
  return { count: 0, keys: [], gap };
}

export async function readContents(
  scanContext: FindingsContext,
  topic: Topic,
  { layout, stats }: Partial<Facts>,
  isRequested: boolean,
  signal: AbortSignal,
): Promise<ContentFacts> {
  const { name } = topic.summary;
  const seen: ContentFacts = { at: Date.now(), facts: {}, failures: {}, role: null };
  const mayReadAll = isRequested || (stats?.sizeBytes ?? Infinity) <= MAX_AUTOMATIC_READ_BYTES;
  const counting = async (): Promise<Letters | undefined> => {
    const { role, letters } = await lettersByReading(scanContext, topic, signal);
    seen.role = role;
    return letters;
  };
  if (mayReadAll && offered(topic, 'deadLetters')) await record(seen, 'letters', counting(), READING_MS);
  if (seen.role !== null) return seen;

  const parts = layout?.parts ?? [];
  if (parts.length > 1 || offered(topic, 'layoutChanges')) {
    const input = { connection: scanContext.connection.profile.name, topic: name, last: KEY_SAMPLE };
    const loading = keyLoad(scanContext, input, signal).then((load) => ({ ...load, hashes: [] }));
    await record(seen, 'keyLoad', loading, READING_MS);
  }
  if (
    offered(topic, 'heads') &&
    parts.some(({ parents }) => parents.some((id) => parts.some((part) => part.id === id)))
  ) {
    if (mayReadAll) await record(seen, 'revived', findRevived(scanContext, name, signal), READING_MS);
    else seen.failures.revived = 'It reads the whole topic, and this one is large, so it runs only on request.';
  }
  signal.throwIfAborted();
  return seen;
}
