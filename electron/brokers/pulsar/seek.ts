// Finding places by reading single entries. The protocol's Seek is no use here: it closes the reader but keeps its
// cursor, which would be left behind if Weir were killed before it subscribed again.

import type { EntryPosition } from '../../pulsar-client/core/entry-reader.ts';
import { peekEntry } from '../../pulsar-client/wire/entry.ts';
import { compareEntries } from './offsets.ts';
import type { PhysicalTopic } from './physical-topic.ts';
import { readEntries } from './read-entries.ts';
import type { EntryHandler } from './read-entries.ts';

const FIRST_STRIDE = 256;

export interface Probed extends EntryPosition {
  publishTime: number;
  messageCount: number;
}

/** The first entry in `[from, until)`, a range that nothing holds back. */
export async function probe(
  topic: PhysicalTopic,
  from: EntryPosition,
  until: EntryPosition,
  signal: AbortSignal,
): Promise<Probed | undefined> {
  let found: Probed | undefined;
  const visitor: EntryHandler = {
    onOpen: (reader) => reader.flow(1),
    isWaiting: () => true,
    onEntry({ ledger, entry, bytes }) {
      const { publishTime, messageCount } = peekEntry(bytes);
      found = { ledger, entry, publishTime, messageCount };
      return false;
    },
  };
  if (compareEntries(from, until) < 0) await readEntries(topic, from, until, visitor, signal);
  return found;
}

/**
 * The last entry before `until` that passes a test, given one that does, and that none passes after one has failed.
 * Ledger ids have gaps and a ledger's length is not told, so it bisects the ids first and then that ledger.
 */
export async function lastPassing(
  topic: PhysicalTopic,
  passing: Probed,
  until: EntryPosition,
  passes: (entry: Probed) => boolean,
  signal: AbortSignal,
): Promise<EntryPosition> {
  let best = passing;
  const improve = async (from: EntryPosition): Promise<boolean> => {
    const found = await probe(topic, from, until, signal);
    if (!found || !passes(found)) return false;
    best = found;
    return true;
  };
  for (let failing = until.ledger + 1; best.ledger + 1 < failing;) {
    const middle = Math.floor((best.ledger + failing) / 2);
    if (!(await improve({ ledger: middle, entry: 0 }))) failing = middle;
  }
  const { ledger } = best;
  let failing = ledger === until.ledger ? until.entry : Infinity;
  while (best.ledger === ledger && best.entry + 1 < failing) {
    const middle = failing === Infinity ? best.entry * 4 + FIRST_STRIDE : Math.floor((best.entry + failing) / 2);
    if (!(await improve({ ledger, entry: middle }))) failing = middle;
  }
  return best;
}
