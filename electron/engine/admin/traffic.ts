import type { Cursor, MessageRow } from '../../../shared/model/message.ts';
import type { Part } from '../../../shared/model/topic.ts';
import { readPage } from '../messages/page.ts';
import { fromBytes } from '../produce/outgoing.ts';
import type { ScanContext } from '../scan/context.ts';
import { ROW_FIELD_BYTES } from '../scan/filter/present.ts';

const PAGE_ROWS = 1000;
const MAX_PAGES = 5;
const ENOUGH_MS = 2000;
/** A key is cut at a whole character, which can take this many bytes. */
const LONGEST_CHARACTER = 4;

/** The keys of a topic's newest messages, with null for a message that has none. */
export async function recentKeys(
  scanContext: ScanContext,
  topic: string,
  signal: AbortSignal,
): Promise<(Buffer | null)[]> {
  const began = Date.now();
  const rows: MessageRow[] = [];
  let from: string | Cursor = 'latest';
  for (let pages = 0; pages < MAX_PAGES && Date.now() - began < ENOUGH_MS; pages++) {
    const connection = scanContext.connection.profile.name;
    const page = await readPage(scanContext, { connection, topic, from, direction: 'older', limit: PAGE_ROWS }, signal);
    rows.push(...page.rows);
    if (!page.more) break;
    from = page.next;
  }
  return rows.flatMap(({ key, truncated }) => {
    const bytes = fromBytes(key);
    return truncated && bytes && bytes.length > ROW_FIELD_BYTES - LONGEST_CHARACTER ? [] : [bytes];
  });
}

export interface KeyTraffic {
  /** Of the whole sample, by the id of the part. */
  shares: Record<string, number>;
  /** The busiest key within the parts, and its fraction of all that they would get. */
  hottest: { key: Buffer; fraction: number } | undefined;
}

/** Messages without a key go round all `activeCount` parts in turn. */
export function divideTraffic(
  keys: (Buffer | null)[],
  parts: Part[],
  activeCount: number,
  hashOf: (key: Buffer) => number,
): KeyTraffic {
  const keylessEach = keys.filter((key) => key === null).length / activeCount;
  const counts = new Map(parts.map(({ id }) => [id, keylessEach]));
  let hottest: Buffer[] = [];
  for (const same of Map.groupBy(
    keys.filter((key) => key !== null),
    (key) => key.toString('latin1'),
  ).values()) {
    const hash = hashOf(same[0]!);
    const part = parts.find(({ hashStart, hashEnd }) => (hashStart ?? 0) <= hash && hash <= (hashEnd ?? hash));
    if (!part) continue;
    counts.set(part.id, counts.get(part.id)! + same.length);
    if (same.length > hottest.length) hottest = same;
  }
  const total = [...counts.values()].reduce((sum, count) => sum + count, 0);
  return {
    shares: Object.fromEntries([...counts].map(([id, count]) => [id, count / keys.length])),
    hottest: hottest[0] && { key: hottest[0], fraction: hottest.length / total },
  };
}
