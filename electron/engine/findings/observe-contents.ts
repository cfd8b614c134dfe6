// Observations of what a topic holds. All but `countLetters` read messages.

import { headsQuerySchema } from '../../../shared/model/keys.ts';
import { compareOffsets, offsetAfter, parsePosition, START } from '../../../shared/model/offset.ts';
import type { Layout } from '../../../shared/model/topic.ts';
import { mapLimited } from '../../async/flow.ts';
import { offered } from '../../brokers/adapter.ts';
import type { Topic } from '../../brokers/adapter.ts';
import { PARTS_AT_ONCE } from '../consumers/standing.ts';
import { keyLoad } from '../keys/key-load.ts';
import { readHeads } from '../keys/open-heads.ts';
import { Journal } from '../letters/journal.ts';
import { describeQueue, presumedSource } from '../letters/queues.ts';
import type { Workbench } from '../scan/lane-reader.ts';
import type { Store } from '../store/store.ts';
import type { Facts, Letters, Observation, Traits } from './observation.ts';
import { record } from './observe.ts';
import { total } from './words.ts';

const KEY_SAMPLE = 10_000;
const KEYS_NAMED = 5;
const READING_MS = 10 * 60_000;
/** Unless it was asked for, no topic is read from end to end beyond this size. */
const UNASKED_BYTES = 32_000_000;

export interface Bench extends Workbench {
  store: Store;
}

export interface Contents extends Observation {
  /** Set where reading showed it to be a queue. */
  role: Traits['role'];
}

/** What lies between the queue's ends, less what the journal has dealt with. */
export async function countLetters(
  bench: Bench,
  queue: Topic,
  { parts }: Layout,
  signal: AbortSignal,
): Promise<Letters> {
  const { connection, store } = bench;
  const memories = await new Journal(store, connection.cluster, queue.summary.name).recall();
  const held = await offered(queue, 'deadLetters')?.count?.(signal);
  if (held !== undefined) {
    // Such a queue loses a letter when it is replayed, and keeps those that were discarded.
    const discarded = [...memories.values()].filter(({ outcome }) => outcome?.state === 'discarded').length;
    const source = await presumedSource(connection, queue, signal);
    return { waiting: Math.max(0, held - discarded), exact: memories.size === 0, source };
  }
  const settled = [...memories].flatMap(([id, { outcome }]) =>
    outcome?.state === 'sent' || outcome?.state === 'discarded' ? (parsePosition(id.split('@')[0]!) ?? []) : [],
  );
  const counts = await mapLimited(parts, PARTS_AT_ONCE, async (part) => {
    const log = queue.log(part);
    const end = await log.end(signal);
    if (end === START) return 0;
    const stored = await log.measure(START, end, signal);
    const offsets = settled.filter((one) => one.part === part.id).map(({ offset }) => offset);
    const newest = offsets.sort(compareOffsets).at(-1);
    if (newest === undefined) return stored;
    // The journal outlives letters that retention removes, so those after its newest are counted on their own.
    const [since, itself] = await Promise.all([end, offsetAfter(newest)].map((to) => log.measure(newest, to, signal)));
    return Math.max(0, stored - offsets.length, since! - itself!);
  });
  const waiting = total(counts);
  return { waiting, exact: false, source: waiting > 0 ? await presumedSource(connection, queue, signal) : null };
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
    const queue = await describeQueue(bench, bench.store, topic, signal);
    seen.role = queue?.role ?? null;
    if (queue?.role !== 'dead' || queue.notReplayed === null) return undefined;
    return { waiting: queue.notReplayed, exact: true, source: queue.source };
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
