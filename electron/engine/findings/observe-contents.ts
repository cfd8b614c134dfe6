// Observations of what a topic holds, which read its messages.

import { headsQuerySchema } from '../../../shared/model/keys.ts';
import { offered } from '../../brokers/adapter.ts';
import type { Topic } from '../../brokers/adapter.ts';
import { keyLoad } from '../keys/key-load.ts';
import { readHeads } from '../keys/open-heads.ts';
import { describeQueue } from '../letters/queues.ts';
import type { Workbench } from '../scan/lane-reader.ts';
import type { Store } from '../store/store.ts';
import type { Facts, Letters, Observation, Traits } from './observation.ts';
import { record } from './observe.ts';

const KEY_SAMPLE = 10_000;
const KEYS_NAMED = 5;
const READING_MS = 10 * 60_000;
/** Unless it was asked for, no topic is read from end to end beyond this size. */
export const UNASKED_BYTES = 32_000_000;

export interface Bench extends Workbench {
  store: Store;
}

export interface Contents extends Observation {
  /** Set where reading showed it to be a queue. */
  role: Traits['role'];
}

/** `letters` is there for a dead-letter queue. */
export async function lettersByReading(
  bench: Bench,
  topic: Topic,
  signal: AbortSignal,
): Promise<{ role: Traits['role']; letters: Letters | undefined }> {
  const queue = await describeQueue(bench, bench.store, topic, signal);
  if (queue?.role !== 'dead' || queue.notReplayed === null) return { role: queue?.role ?? null, letters: undefined };
  return { role: 'dead', letters: { waiting: queue.notReplayed, exact: true, source: queue.source } };
}

async function findRevived(bench: Bench, topic: string, signal: AbortSignal): Promise<Facts['revived']> {
  const query = headsQuerySchema.parse({ show: 'resurrecting' });
  const input = { connection: bench.connection.profile.name, topic, query, follow: false, fullSpeed: false };
  for await (const { heads, status } of readHeads(bench, input, signal)) {
    if (heads.length === 0) continue;
    return { count: status.resurrecting, keys: heads.slice(0, KEYS_NAMED).map(({ key }) => key) };
  }
  return { count: 0, keys: [] };
}

export async function readContents(
  bench: Bench,
  topic: Topic,
  { layout, stats }: Partial<Facts>,
  isAsked: boolean,
  signal: AbortSignal,
): Promise<Contents> {
  const { name } = topic.summary;
  const seen: Contents = { at: Date.now(), facts: {}, failures: {}, role: null };
  const mayReadAll = isAsked || (stats?.sizeBytes ?? Infinity) <= UNASKED_BYTES;
  const counting = async (): Promise<Letters | undefined> => {
    const { role, letters } = await lettersByReading(bench, topic, signal);
    seen.role = role;
    return letters;
  };
  if (mayReadAll && offered(topic, 'deadLetters')) await record(seen, 'letters', counting(), READING_MS);
  if (seen.role !== null) return seen;

  const parts = layout?.parts ?? [];
  if (parts.length > 1 || offered(topic, 'layoutChanges')) {
    const input = { connection: bench.connection.profile.name, topic: name, last: KEY_SAMPLE };
    const loading = keyLoad(bench, input, signal).then((load) => ({ ...load, hashes: [] }));
    await record(seen, 'keyLoad', loading, READING_MS);
  }
  if (
    offered(topic, 'heads') &&
    parts.some(({ parents }) => parents.some((id) => parts.some((part) => part.id === id)))
  ) {
    if (mayReadAll) await record(seen, 'revived', findRevived(bench, name, signal), READING_MS);
    else seen.failures.revived = 'It reads the whole topic, and this one is large, so it runs only on request.';
  }
  signal.throwIfAborted();
  return seen;
}
