import { WeirError } from '../../../shared/model/errors.ts';
import { Notifier } from '../../async/flow.ts';
import type { EntryPosition, EntryReader, RawEntry } from '../../pulsar-client/core/entry-reader.ts';
import { peekEntry } from '../../pulsar-client/wire/entry.ts';
import { compareEntries } from './offsets.ts';
import { withReader } from './physical-topic.ts';
import type { PhysicalTopic } from './physical-topic.ts';

export const MAX_SILENCE_MS = 30_000;
const FIRST_CHECK_MS = 10;
const CHECK_EVERY_MS = 50;
/** Enough for the broker to send an entry's successors in the same read. */
const PERMITS = 64;

/** How long to wait for the first entry, and for each later one. */
export interface Waits {
  firstMs: number;
  laterMs: number;
}

export interface Delivered {
  /** The last entry that the broker sent. */
  reached: EntryPosition | undefined;
  /** The broker sent the last entry that was asked for, or moved the cursor past it. */
  through: boolean;
  /** The stored entries that the reader had not passed when it gave up. */
  left: number;
}

export function silence({ name }: PhysicalTopic): WeirError {
  return new WeirError('TIMEOUT', `The broker sent nothing from ${name} for ${MAX_SILENCE_MS / 1000} seconds.`);
}

/**
 * Reads from `start` to `last` to learn how far the broker delivers. A wait is counted between answered questions on
 * the reader's own connection, so a stalled network adds nothing to it. It grows with the time that the first entry
 * took, since a dispatch rate or slow storage delays every entry alike.
 */
export function readOn(
  topic: PhysicalTopic,
  start: EntryPosition | 'earliest',
  last: EntryPosition,
  { firstMs, laterMs }: Waits,
  signal: AbortSignal,
): Promise<Delivered> {
  const arrived = new Notifier();
  let reached: EntryPosition | undefined;
  let spentPermits = 0;
  const onEntry = ({ ledger, entry, bytes }: RawEntry): void => {
    reached = { ledger, entry };
    spentPermits += peekEntry(bytes).messageCount;
    arrived.notify();
  };
  const isLast = (position: EntryPosition | undefined): boolean =>
    position !== undefined && compareEntries(position, last) >= 0;

  const read = async (reader: EntryReader): Promise<Delivered> => {
    reader.flow(start !== 'earliest' && isLast(start) ? 1 : PERMITS);
    let firstTookMs: number | undefined;
    for (let silentMs = 0, pauseMs = FIRST_CHECK_MS; ; pauseMs = CHECK_EVERY_MS) {
      if (spentPermits === 0) await arrived.waitAtMost(pauseMs, signal);
      if (isLast(reached)) return { reached, through: true, left: 0 };
      if (spentPermits > 0) {
        reader.flow(spentPermits);
        firstTookMs ??= silentMs;
        [spentPermits, silentMs] = [0, 0];
        continue;
      }
      // The broker passes over aborted entries and markers without a word, and acknowledges them itself.
      if (reached && !topic.compacted) reader.acknowledgeThrough(reached.ledger, reached.entry);
      const left = await reader.backlog(signal);
      if (!topic.compacted && (left === 0 || isLast(await reader.markDelete(signal)))) {
        return { reached, through: true, left: 0 };
      }
      silentMs += pauseMs;
      const limitMs = firstTookMs === undefined ? firstMs : laterMs + 2 * firstTookMs;
      if (silentMs >= limitMs && spentPermits === 0) return { reached, through: false, left };
    }
  };
  return withReader(topic, start, read, signal, onEntry);
}
