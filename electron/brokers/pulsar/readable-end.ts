// Pulsar 5.0.1 remembers its first answer to GetLastMessageId for a segment, and gives it until the segment is loaded
// again. So that answer is only a lower bound. A new reader's cursor shows the last stored entry, and only reading
// shows whether an open transaction holds that back: by a silence, which is counted in answered round trips on the
// reader's own connection, so that a stalled network adds nothing to it.

import { WeirError } from '../../../shared/model/errors.ts';
import { Bell } from '../../async/flow.ts';
import { EntryReader } from '../../pulsar-client/core/entry-reader.ts';
import type { EntryPosition, RawEntry } from '../../pulsar-client/core/entry-reader.ts';
import { peekEntry } from '../../pulsar-client/wire/entry.ts';
import { compareEntries, nextEntry } from './offsets.ts';
import { transactionCounts } from './transaction-counts.ts';
import type { PhysicalTopic } from './visit.ts';

const CHECK_EVERY_MS = 50;
/** How long a silence must last to mean "held back", when the broker counts an open transaction or cannot be asked. */
const SILENCE_MS = { confirmed: 300, unconfirmed: 2000, denied: 30_000 };
const STRIDE_GROWTH = 64;

export function hasStaleEnd({ name }: PhysicalTopic): boolean {
  return name.startsWith('segment://');
}

/** Opens a reader for one question, and closes it again. */
export async function withReader<T>(
  { session, name, managed, compacted: readCompacted }: PhysicalTopic,
  start: EntryPosition | 'earliest' | 'latest',
  ask: (reader: EntryReader) => Promise<T>,
  signal: AbortSignal,
  onEntry: (entry: RawEntry) => void = () => undefined,
): Promise<T> {
  const options = { topic: name, managed, readCompacted, start, onEntry, onClosed: () => undefined };
  const reader = await EntryReader.open(session, options, signal);
  try {
    return await ask(reader);
  } finally {
    void reader.close();
  }
}

async function silenceLimit({ session, name }: PhysicalTopic): Promise<number> {
  const { byTopic, isFresh } = await transactionCounts(session);
  const open = isFresh ? byTopic.get(name)?.open : undefined;
  return open === undefined ? SILENCE_MS.unconfirmed : open > 0 ? SILENCE_MS.confirmed : SILENCE_MS.denied;
}

function silence({ name }: PhysicalTopic): WeirError {
  return new WeirError('TIMEOUT', `The broker sent nothing from ${name} for ${SILENCE_MS.denied / 1000} seconds.`);
}

/** A broker whose storage is slow answers questions and sends no entries. This returns once it has sent a readable one. */
function awaitDelivery(topic: PhysicalTopic, readable: EntryPosition, signal: AbortSignal): Promise<void> {
  const arrived = new Bell();
  let hasArrived = false;
  const onEntry = (): void => {
    hasArrived = true;
    arrived.ring();
  };
  const wait = async (reader: EntryReader): Promise<void> => {
    reader.flow(1);
    for (let silentMs = 0; silentMs < SILENCE_MS.denied; silentMs += CHECK_EVERY_MS) {
      await arrived.waitAtMost(CHECK_EVERY_MS, signal);
      if (hasArrived) return;
      // It passes in silence over an entry that was aborted or has been trimmed.
      const { markDelete } = await reader.lastMessageId(signal);
      if (markDelete && compareEntries(markDelete, readable) >= 0) return;
    }
    throw silence(topic);
  };
  return withReader(topic, readable, wait, signal, onEntry);
}

/** The last entry from `start` to `stored` that the broker sends or skips as aborted. */
function readOn(
  topic: PhysicalTopic,
  start: EntryPosition,
  { told, stored }: { told: EntryPosition | undefined; stored: EntryPosition },
  isKnownHeld: boolean,
  signal: AbortSignal,
): Promise<EntryPosition | undefined> {
  const arrived = new Bell();
  let reached: EntryPosition | undefined;
  let spentPermits = 0;
  const reach = ({ ledger, entry }: EntryPosition): void => {
    const position = { ledger, entry };
    if (entry >= 0 && compareEntries(position, reached ? nextEntry(reached) : start) >= 0) reached = position;
  };
  const onEntry = (entry: RawEntry): void => {
    reach(entry);
    spentPermits += peekEntry(entry.bytes).messageCount;
    arrived.ring();
  };
  const isThrough = (): boolean => reached !== undefined && compareEntries(reached, stored) >= 0;
  const read = async (reader: EntryReader): Promise<EntryPosition | undefined> => {
    reader.flow(compareEntries(start, stored) === 0 ? 1 : STRIDE_GROWTH);
    let limitMs: number | undefined;
    let isConfirmed = false;
    for (let silentMs = 0; !isThrough();) {
      const before = reached;
      if (spentPermits === 0) await arrived.waitAtMost(CHECK_EVERY_MS, signal);
      if (isThrough()) break;
      if (spentPermits > 0) {
        reader.flow(spentPermits);
        spentPermits = 0;
      } else {
        if (reached) reader.acknowledgeThrough(reached.ledger, reached.entry);
        reach((await reader.lastMessageId(signal)).markDelete ?? { ledger: -1, entry: -1 });
        // Retention can remove even the last stored entry.
        if ((await reader.backlog(signal)) === 0) break;
      }
      silentMs = reached === before ? silentMs + CHECK_EVERY_MS : 0;
      isConfirmed &&= reached === before;
      if (silentMs < SILENCE_MS.confirmed) continue;
      // A read that starts further back is made only once the last entry has been found to be held.
      limitMs ??= isKnownHeld ? SILENCE_MS.confirmed : await silenceLimit(topic);
      if (silentMs >= SILENCE_MS.denied) throw silence(topic);
      if (silentMs < limitMs || reached !== before) continue;
      if (isConfirmed) break;
      // The silence must also outlast a later read, by as long as that took, and then one more round trip.
      const [readable, began] = [reached ?? told, performance.now()];
      if (readable) await awaitDelivery(topic, readable, signal);
      silentMs = Math.max(0, silentMs - (performance.now() - began));
      isConfirmed = true;
    }
    return reached;
  };
  return withReader(topic, start, read, signal, onEntry);
}

export interface Ends {
  /** The last entry that is not held back by an open transaction. */
  readable: EntryPosition | undefined;
  stored: EntryPosition | undefined;
}

export async function findEnds(topic: PhysicalTopic, signal: AbortSignal): Promise<Ends> {
  const last = await withReader(topic, 'latest', (reader) => reader.lastMessageId(signal), signal);
  const told = last.entry < 0 ? undefined : { ledger: last.ledger, entry: last.entry };
  const stored = last.markDelete && last.markDelete.entry >= 0 ? last.markDelete : told;
  if (!hasStaleEnd(topic) || !stored || (told && compareEntries(told, stored) >= 0)) return { readable: told, stored };
  const floor = told ? nextEntry(told) : { ledger: 0, entry: 0 };
  for (let stride = 1; ; stride *= STRIDE_GROWTH) {
    const back = { ledger: stored.ledger, entry: stored.entry + 1 - stride };
    const start = back.entry >= 0 && compareEntries(back, floor) > 0 ? back : floor;
    const reached = await readOn(topic, start, { told, stored }, stride > 1, signal);
    if (reached || start === floor) return { readable: reached ?? told, stored };
  }
}
