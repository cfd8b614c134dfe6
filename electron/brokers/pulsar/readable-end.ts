// A classic topic tells its last readable entry. A segment must not be asked (see `EntryReader.lastMessageId`), so its
// last stored entry is read to see whether an open transaction holds it back. The broker says nothing when it does,
// so whatever it has not sent is reported as held, and never taken for the end of the segment.

import { isSegment } from '../../pulsar-client/core/topic-name.ts';
import type { EntryPosition, EntryReader } from '../../pulsar-client/core/entry-reader.ts';
import { compareEntries, FIRST_ENTRY, nextEntry } from './offsets.ts';
import { countFrom, markDeleteAt, withReader } from './physical-topic.ts';
import type { PhysicalTopic } from './physical-topic.ts';
import { MAX_SILENCE_MS, readOn, silence } from './read-on.ts';

/** Where the broker counts an open transaction, and where it cannot be asked. A dispatch rate pauses for a second. */
const QUIET_MS = { confirmed: 300, unconfirmed: 2000 };
const STRIDE_GROWTH = 64;

/** Stored entries that the broker does not send. */
export interface HeldRange {
  entries: number;
  /**
   * Why a transaction is thought to hold them. `told`: the broker says so. `resent`: it sends the entry before them
   * again and again, and never the next. `none`: it sends nothing at all.
   */
  evidence: 'told' | 'resent' | 'none';
}

export interface Ends {
  /** The last entry that is not held back by an open transaction. */
  readable: EntryPosition | undefined;
  stored: EntryPosition | undefined;
  held?: HeldRange | undefined;
}

function asEntry(position: EntryPosition | undefined): EntryPosition | undefined {
  return position && position.entry >= 0 ? { ledger: position.ledger, entry: position.entry } : undefined;
}

async function hasOpenTransaction(
  { transactionCounter, name }: PhysicalTopic,
  insist = false,
): Promise<boolean | undefined> {
  const { byTopic, isFresh } = await transactionCounter.counts({ insist });
  const open = isFresh ? byTopic.get(name)?.open : undefined;
  return open === undefined ? undefined : open > 0;
}

/** A position with about this many entries from it to the end, found by counts alone, which nothing holds back. */
async function backFrom(
  topic: PhysicalTopic,
  stored: EntryPosition,
  entries: number,
  signal: AbortSignal,
): Promise<EntryPosition> {
  if (entries <= stored.entry) return { ledger: stored.ledger, entry: stored.entry + 1 - entries };
  let low = { ledger: 0, count: await countFrom(topic, FIRST_ENTRY, signal) };
  if (low.count <= entries) return FIRST_ENTRY;
  for (let high = stored.ledger; low.ledger + 1 < high;) {
    const ledger = Math.floor((low.ledger + high) / 2);
    const count = await countFrom(topic, { ledger, entry: 0 }, signal);
    if (count >= entries) low = { ledger, count };
    else high = ledger;
  }
  return { ledger: low.ledger, entry: low.count - entries };
}

async function findSegmentEnds(topic: PhysicalTopic, stored: EntryPosition, signal: AbortSignal): Promise<Ends> {
  const whole = { readable: stored, stored };
  const readFrom = (start: EntryPosition, firstMs: number, laterMs = QUIET_MS.confirmed): ReturnType<typeof readOn> =>
    readOn(topic, start, stored, { firstMs, laterMs }, signal);
  if ((await readFrom(stored, QUIET_MS.confirmed)).through) return whole;

  const isOpen = await hasOpenTransaction(topic);
  if (!isOpen && (await readFrom(stored, isOpen === false ? MAX_SILENCE_MS : QUIET_MS.unconfirmed)).through) {
    return whole;
  }
  if (isOpen === false) throw silence(topic);
  const confirmed = isOpen === true;

  let readable: EntryPosition | undefined;
  for (let entries = STRIDE_GROWTH; !readable; entries *= STRIDE_GROWTH) {
    const start = await backFrom(topic, stored, entries, signal);
    const isFirst = start === FIRST_ENTRY;
    let { through, reached, left } = await readFrom(start, QUIET_MS.confirmed);
    if (isFirst && !through && !reached) {
      if (confirmed || (await hasOpenTransaction(topic, true))) {
        return { readable: undefined, stored, held: { entries: left, evidence: 'told' } };
      }
      ({ through, reached, left } = await readFrom(start, MAX_SILENCE_MS));
      if (!through && !reached) return { readable: undefined, stored, held: { entries: left, evidence: 'none' } };
    }
    if (through) return whole;
    readable = reached;
  }
  // The evidence for a hold: the broker sends the same entry once more, and again not the next.
  for (;;) {
    const laterMs = confirmed ? QUIET_MS.confirmed : QUIET_MS.unconfirmed;
    const { through, reached, left } = await readFrom(readable, MAX_SILENCE_MS, laterMs);
    if (through) return whole;
    if (!reached) throw silence(topic);
    if (compareEntries(reached, readable) === 0)
      return { readable, stored, held: { entries: left, evidence: confirmed ? 'told' : 'resent' } };
    readable = reached;
  }
}

export async function findEnds(topic: PhysicalTopic, signal: AbortSignal): Promise<Ends> {
  if (!isSegment(topic.name)) {
    const last = await withReader(topic, 'latest', (reader) => reader.lastMessageId(signal), signal);
    return { readable: asEntry(last), stored: asEntry(last.markDelete) ?? asEntry(last) };
  }
  const stored = asEntry(await markDeleteAt(topic, 'latest', signal));
  const { readable } = topic.known;
  if (!stored || (readable && compareEntries(readable, stored) === 0)) return { readable: stored, stored };
  const ends = await findSegmentEnds(topic, stored, signal);
  topic.known.readable = ends.readable;
  return ends;
}

/** A reader of a segment would wait in vain for entries past its readable end, so a range is cut off there. */
export async function readablePart(
  topic: PhysicalTopic,
  until: EntryPosition,
  signal: AbortSignal,
): Promise<{ until: EntryPosition; held?: HeldRange | undefined }> {
  const reaches = (last: EntryPosition | undefined): boolean =>
    last !== undefined && compareEntries(nextEntry(last), until) >= 0;
  if (!isSegment(topic.name) || reaches(topic.known.readable)) return { until };
  const { readable, held } = await findEnds(topic, signal);
  return reaches(readable) ? { until } : { until: readable ? nextEntry(readable) : FIRST_ENTRY, held };
}

/** What a classic topic stores past its readable end is held, unless it is only markers and aborted entries. */
export async function findHeld(
  topic: PhysicalTopic,
  { readable, stored, held }: Ends,
  signal: AbortSignal,
): Promise<HeldRange | undefined> {
  if (held || !stored || (readable && compareEntries(readable, stored) >= 0)) return held;
  const waits = { firstMs: QUIET_MS.confirmed, laterMs: QUIET_MS.confirmed };
  const { through, left } = await readOn(topic, readable ? nextEntry(readable) : FIRST_ENTRY, stored, waits, signal);
  return through || (await hasOpenTransaction(topic)) === false ? undefined : { entries: left, evidence: 'told' };
}

/** Where the log begins. Everything before has been removed, or was never written. */
export async function findStart(
  topic: PhysicalTopic,
  stored: EntryPosition | undefined,
  signal: AbortSignal,
): Promise<EntryPosition> {
  const ask = (reader: EntryReader): Promise<[EntryPosition | undefined, number]> =>
    Promise.all([reader.markDelete(signal), reader.backlog(signal)]);
  const [beforeFirst, entries] = await withReader(topic, 'earliest', ask, signal);
  // The broker goes on naming the last ledger that was written to, even once it has trimmed it.
  const isTrimmed = entries === 0 && stored && (!beforeFirst || compareEntries(beforeFirst, stored) < 0);
  const before = isTrimmed ? stored : beforeFirst;
  return before && before.ledger >= 0 ? nextEntry(before) : FIRST_ENTRY;
}
