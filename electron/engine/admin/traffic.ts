import type { Cursor, MessageRow } from '../../../shared/model/message.ts';
import type { Part } from '../../../shared/model/topic.ts';
import { readPage } from '../messages/page.ts';
import { fromBytes } from '../produce/outgoing.ts';
import type { ScanContext } from '../scan/context.ts';
import { ROW_FIELD_BYTES } from '../scan/filter/present.ts';

const PAGE_ROWS = 1000;
const MAX_PAGES = 5;
const MAX_SAMPLING_MS = 2000;
/**
 * The longest UTF-8 character. A row's key is truncated at a character boundary, so one this near the limit may be
 * incomplete.
 */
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
  for (let pages = 0; pages < MAX_PAGES && Date.now() - began < MAX_SAMPLING_MS; pages++) {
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
  /** By part id, its share of the whole sample. */
  shares: Record<string, number>;
  /** The busiest key within the parts, and its fraction of all that they would get. */
  hottest: { key: Buffer; fraction: number } | undefined;
}

/**
 * How the sampled keys would be spread over `parts`. Messages without a key are spread evenly over all `activeCount`
 * parts.
 */
export function divideTraffic(
  keys: (Buffer | null)[],
  parts: Part[],
  activeCount: number,
  hashOf: (key: Buffer) => number,
): KeyTraffic {
  const keylessEach = keys.filter((key) => key === null).length / activeCount;
  const counts = new Map(parts.map(({ id }) => [id, keylessEach]));
  let hottest: Buffer[] = [];
  for (const occurrences of Map.groupBy(
    keys.filter((key) => key !== null),
    (key) => key.toString('latin1'),
  ).values()) {
    const hash = hashOf(occurrences[0]!);
    const part = parts.find(({ hashStart, hashEnd }) => (hashStart ?? 0) <= hash && hash <= (hashEnd ?? hash));
    if (!part) continue;
    counts.set(part.id, counts.get(part.id)! + occurrences.length);
    if (occurrences.length > hottest.length) hottest = occurrences;
  }
  const total = [...counts.values()].reduce((sum, count) => sum + count, 0);
  return {
    shares: Object.fromEntries([...counts].map(([id, count]) => [id, count / keys.length])),
    hottest: hottest[0] && { key: hottest[0], fraction: hottest.length / total },
  };
}
