// The broker passes over entries in silence: markers and aborted ones, which is right, but also all those that expiry,
// trimming or an administrator has moved the reader's cursor past. The cursor tells the two apart, as long as the last
// entry that was delivered stays unacknowledged: only a move takes the cursor beyond that entry.

import { Log } from '../../log/log.ts';
import type { EntryPosition, EntryReader } from '../../pulsar-client/core/entry-reader.ts';
import { compareEntries } from './offsets.ts';

const log = new Log('pulsar');

const ACKNOWLEDGE_EVERY_MS = 1000;
/** This much fits the buffers of a connection, so the broker never had to hold an entry back for lack of room. */
const BUFFERED_BYTES = 64 * 1024;

interface Totals {
  entries: number;
  messages: number;
  bytes: number;
}

/** Watches the gaps between the entries that one reader is sent, and moves its cursor along. */
export class GapWatch {
  readonly #reader: EntryReader;
  readonly #isLive: boolean;
  readonly #delivered: Totals = { entries: 0, messages: 0, bytes: 0 };
  #granted = 0;
  #last: EntryPosition | undefined;
  #beforeLast: EntryPosition | undefined;
  #acknowledgedAt = Date.now();
  /**
   * What the broker said of a live reader that had lost nothing: how many entries it would have once it had all that
   * were stored, how many messages it had permits for, and how many bytes it had by then.
   */
  #sample: Totals | undefined;
  #isSampling = false;
  /** Of the gaps since the last check: where the first begins, or `doubtful` if the cursor cannot vouch for one. */
  #unchecked: EntryPosition | 'doubtful' | undefined;

  constructor(reader: EntryReader, isLive: boolean) {
    this.#reader = reader;
    this.#isLive = isLive;
  }

  onPermits(permits: number): void {
    const isFirst = this.#granted === 0;
    this.#granted += permits;
    if (isFirst && this.#isLive) void this.#takeSample();
  }

  onEntry({ ledger, entry }: EntryPosition, messages: number, bytes: number): void {
    [this.#beforeLast, this.#last] = [this.#last, { ledger, entry }];
    this.#delivered.entries++;
    this.#delivered.messages += messages;
    this.#delivered.bytes += bytes;
  }

  /** The broker has skipped from `from` to `to`, or to the end of the range. Call it before `onEntry` for `to`. */
  onGap(from: EntryPosition, to: EntryPosition | undefined): void {
    // Without retention a ledger is trimmed as soon as the next begins, which costs a reader that has kept up nothing.
    if (to?.entry === 0 && this.#hasKeptUp(BUFFERED_BYTES)) return;
    if (this.#last) this.#unchecked ??= from;
    else this.#unchecked = 'doubtful';
  }

  /** Whether the gaps since the last call hide no message. It asks at once, so the reader may then be closed. */
  check(): Promise<boolean> | boolean {
    const gap = this.#unchecked;
    this.#unchecked = undefined;
    const isSound =
      gap === undefined ||
      (gap !== 'doubtful' &&
        this.#cursorIsBefore(gap).catch(log.fallBack('Could not check a gap, so it is read again', false)));
    this.#acknowledge();
    return isSound;
  }

  /** Since the sample the broker has had no reason to send an entry later than it stored it. */
  #hasKeptUp(withinBytes: number): boolean {
    const [sample, { entries, messages, bytes }] = [this.#sample, this.#delivered];
    return !!sample && entries >= sample.entries && messages < sample.messages && bytes - sample.bytes < withinBytes;
  }

  async #cursorIsBefore(position: EntryPosition): Promise<boolean> {
    const cursor = await this.#reader.markDelete();
    return cursor === undefined || compareEntries(cursor, position) < 0;
  }

  /** On some brokers a reader's cursor holds data back like any other, so it keeps moving. */
  #acknowledge(): void {
    const isDue = Date.now() - this.#acknowledgedAt >= ACKNOWLEDGE_EVERY_MS;
    if (!this.#last || (!isDue && !this.#isLive)) return;
    if (this.#beforeLast) this.#reader.acknowledgeThrough(this.#beforeLast.ledger, this.#beforeLast.entry);
    if (this.#isLive && (isDue || !this.#hasKeptUp(BUFFERED_BYTES / 4))) void this.#takeSample();
    if (isDue) this.#acknowledgedAt = Date.now();
  }

  async #takeSample(): Promise<void> {
    if (this.#isSampling) return;
    this.#isSampling = true;
    const [last, messages, { entries, bytes }] = [this.#last, this.#granted, this.#delivered];
    try {
      // The count comes first, so that a trim which has emptied the backlog also shows in the cursor.
      const [backlog, isUnmoved] = await Promise.all([this.#reader.backlog(), !last || this.#cursorIsBefore(last)]);
      if (isUnmoved) this.#sample = { entries: entries - (last ? 1 : 0) + backlog, messages, bytes };
    } catch {
      // The reader is gone, and whoever reads from it hears of that.
      this.#sample = undefined;
    } finally {
      this.#isSampling = false;
    }
  }
}
