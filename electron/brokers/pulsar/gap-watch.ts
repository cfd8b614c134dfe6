// The broker passes over entries in silence: markers and aborted ones, which is right, but also all those that expiry,
// trimming or an administrator has moved the reader's cursor past. The cursor tells the two apart, as long as the last
// entry that was delivered stays unacknowledged: only a move takes the cursor beyond that entry.

import type { EntryPosition, EntryReader } from '../../pulsar-client/core/entry-reader.ts';
import { compareEntries } from './offsets.ts';

const ACKNOWLEDGE_EVERY_MS = 1000;

/** Watches the gaps between the entries that one reader is sent, and moves its cursor along. */
export class GapWatch {
  readonly #reader: EntryReader;
  readonly #isLive: boolean;
  #last: EntryPosition | undefined;
  #beforeLast: EntryPosition | undefined;
  #acknowledgedAt = Date.now();
  #delivered = 0;
  /** How many entries it will have been sent once it has all that were stored when it last asked. */
  #due = Infinity;
  /** Of the gaps since the last check: where the first begins, or `doubtful` if the cursor cannot vouch for one. */
  #unchecked: EntryPosition | 'doubtful' | undefined;

  constructor(reader: EntryReader, isLive: boolean) {
    this.#reader = reader;
    this.#isLive = isLive;
    if (isLive) this.#countDue(0);
  }

  onEntry({ ledger, entry }: EntryPosition): void {
    [this.#beforeLast, this.#last] = [this.#last, { ledger, entry }];
    this.#delivered++;
  }

  /** The broker has skipped from `from` to `to`, or to the end of the range. Call it before `onEntry` for `to`. */
  onGap(from: EntryPosition, to: EntryPosition | undefined): void {
    // Without retention a ledger is trimmed as soon as the next begins, which costs a reader that has kept up nothing.
    if (to?.entry === 0 && this.#delivered >= this.#due) return;
    if (this.#last) this.#unchecked ??= from;
    else this.#unchecked = 'doubtful';
  }

  /** It has no permits left, so it may fall behind. */
  onStarved(): void {
    this.#due = Infinity;
  }

  /** Whether the gaps since the last call hide no message. It asks at once, so the reader may then be closed. */
  check(): Promise<boolean> | boolean {
    const gap = this.#unchecked;
    this.#unchecked = undefined;
    const isSound =
      gap === undefined || gap === 'doubtful'
        ? gap === undefined
        : this.#reader.markDelete().then(
            (cursor) => cursor === undefined || compareEntries(cursor, gap) < 0,
            () => false,
          );
    this.#acknowledge();
    return isSound;
  }

  /** On some brokers a reader's cursor holds data back like any other, so it keeps moving. */
  #acknowledge(): void {
    const isDue = Date.now() - this.#acknowledgedAt >= ACKNOWLEDGE_EVERY_MS;
    if (!this.#last || (!isDue && !this.#isLive)) return;
    if (this.#beforeLast) this.#reader.acknowledgeThrough(this.#beforeLast.ledger, this.#beforeLast.entry);
    if (this.#isLive && (isDue || this.#due === Infinity)) this.#countDue(this.#delivered - 1);
    if (isDue) this.#acknowledgedAt = Date.now();
  }

  #countDue(acknowledged: number): void {
    this.#reader.backlog().then(
      (backlog) => (this.#due = acknowledged + backlog),
      () => this.onStarved(),
    );
  }
}
