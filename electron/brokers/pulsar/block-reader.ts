import { compareOffsets } from '../../../shared/model/offset.ts';
import type { Offset } from '../../../shared/model/offset.ts';
import { Notifier, scope } from '../../async/flow.ts';
import { AsyncQueue } from '../../async/queue.ts';
import type { EntryPosition, EntryReader, RawEntry } from '../../pulsar-client/core/entry-reader.ts';
import { peekEntry } from '../../pulsar-client/wire/entry.ts';
import type { ReadAhead } from '../adapter.ts';
import { BLOCK_BYTES } from '../block.ts';
import type { Block } from '../block.ts';
import { BlockBuilder } from './block-format.ts';
import { EntryChunkJoiner } from './chunks.ts';
import { GapWatch } from './gap-watch.ts';
import { compareEntries, entryBeyond, FIRST_ENTRY, nextEntry, toOffset, toPoint } from './offsets.ts';
import type { PhysicalTopic } from './physical-topic.ts';
import { readEntries } from './read-entries.ts';
import type { EntryHandler } from './read-entries.ts';

/** The first rows are wanted at once; after them, fuller blocks mean fewer hand-overs between threads. */
const FIRST_FLUSH_MS = 3;
const LATER_FLUSH_MS = 25;
const MAX_BLOCK_MESSAGES = 5000;
const MAX_BLOCK_INFLATED_BYTES = 4 * 1024 * 1024;
/** Until an entry has been seen, each could be megabytes. */
const FIRST_PERMITS = 2;
/** The broker reads one entry per permit, up to this many, and only then charges for the messages in them. */
const BROKER_READ_ENTRIES = 100;
const OVERFLOW_BYTES = 32 * 1024 * 1024;
const MAX_CHUNK_LOOK_BACK = 10_000;

/** What reading has shown about a topic's entries, for guessing how far to step. */
export interface Density {
  messagesPerEntry: number | undefined;
}

export interface BlockSource {
  topic: PhysicalTopic;
  density: Density;
  entriesBefore(position: EntryPosition, count: number, signal: AbortSignal): Promise<EntryPosition>;
}

/** One read of a range: grants permits as the caller keeps up, joins chunks, and packs entries into blocks. */
export class BlockReader implements EntryHandler {
  readonly #source: BlockSource;
  readonly #to: Offset | null;
  readonly #until: EntryPosition | null;
  readonly #readAhead: () => ReadAhead;
  readonly #blocks = new AsyncQueue<{ block: Block; isSound: Promise<boolean> | boolean }>();
  readonly #drained = new Notifier();
  #builder = new BlockBuilder();
  #joiner = new EntryChunkJoiner();
  #reader: EntryReader | undefined;
  #gaps: GapWatch | undefined;
  /** The first gap starts a block, so that a read which is in doubt about it gets as far as that. */
  #hasMetGap = false;
  #flushTimer: NodeJS.Timeout | undefined;
  #ahead: ReadAhead;
  /** Where the next block starts, and the first entry that no block has yet. */
  #blockStart: Offset;
  #next: EntryPosition;
  #flushAfterMs = FIRST_FLUSH_MS;
  #permits = 0;
  #queued = { bytes: 0, messages: 0 };
  #bytesPerEntry: number | undefined;
  #messagesPerEntry = 1;
  /** How many entries back to start again, to pick up the first chunks of a message. */
  #lookBack = { entries: 0, wanted: false, spent: false };

  constructor(source: BlockSource, from: Offset, to: Offset | null, readAhead: () => ReadAhead) {
    this.#source = source;
    this.#to = to;
    this.#until = to === null ? null : entryBeyond(toPoint(to));
    this.#readAhead = readAhead;
    this.#ahead = readAhead();
    this.#blockStart = from;
    this.#next = toPoint(from);
  }

  /** It ends early, before a gap that may hide messages, so the caller must compare where it ended with the range. */
  async *blocks(signal: AbortSignal): AsyncGenerator<Block> {
    using reading = scope(signal);
    reading.signal.addEventListener('abort', this.#drained.notify);
    this.#fetch(reading.signal)
      .finally(() => clearTimeout(this.#flushTimer))
      .then(
        () => this.#blocks.end(),
        (error: unknown) => this.#blocks.fail(error),
      );
    for await (const { block, isSound } of this.#blocks) {
      if (!(await isSound)) return;
      signal.throwIfAborted();
      const { bytes, messages } = this.#queued;
      this.#queued = { bytes: bytes - block.bytes.length, messages: messages - block.messages };
      yield block;
      this.#ahead = this.#readAhead();
      this.#drained.notify();
      this.#grant();
    }
  }

  onOpen(reader: EntryReader): void {
    this.#reader = reader;
    // Compaction leaves gaps everywhere, and does not use the cursor.
    this.#gaps = this.#source.topic.compacted ? undefined : new GapWatch(reader, this.#to === null);
    this.#permits = 0;
    this.#grant();
  }

  onClosing(sawAll: boolean): void {
    if (sawAll && this.#until && compareEntries(this.#next, this.#until) < 0) this.#onGap(undefined);
    this.#flush((sawAll && this.#to) || undefined);
  }

  isWaiting(): boolean {
    return this.#permits > 0;
  }

  onEntry(entry: RawEntry): boolean {
    const summary = peekEntry(entry.bytes);
    const { chunk, messageCount, payloadStart } = summary;
    const isNew = compareEntries(entry, this.#next) >= 0;
    if (compareEntries(entry, this.#next) > 0) this.#onGap(entry);
    this.#gaps?.onEntry(entry, messageCount, entry.bytes.length);
    this.#permits -= messageCount;
    this.#learn(entry.bytes.length, messageCount);
    if (isNew && chunk && !this.#lookBack.spent && this.#joiner.lacksStartOf(chunk)) {
      this.#lookBack = { entries: Math.max(chunk.id, this.#lookBack.entries * 4), wanted: true, spent: false };
      return false;
    }
    const whole = chunk ? this.#joiner.add(entry, chunk, payloadStart) : entry;
    if (isNew) {
      if (whole && !this.#builder.hasRoomFor(whole)) this.#flush();
      if (whole) this.#builder.add(whole, summary);
      this.#next = nextEntry(entry);
      if (this.#isBlockFull()) this.#flush();
      else this.#flushTimer ??= setTimeout(() => this.#flush(), this.#flushAfterMs);
    }
    // Permits cannot be taken back, so if entries suddenly grow, the only brake is to hang up and come back.
    if (this.#queued.bytes > this.#ahead.bytes + OVERFLOW_BYTES) return false;
    this.#grant();
    return true;
  }

  #onGap(to: EntryPosition | undefined): void {
    if (!this.#gaps || compareEntries(this.#next, FIRST_ENTRY) === 0) return;
    if (!this.#hasMetGap || to?.ledger !== this.#next.ledger) this.#flush();
    this.#hasMetGap = true;
    this.#gaps.onGap(this.#next, to);
  }

  async #fetch(signal: AbortSignal): Promise<void> {
    for (let start = this.#next; ;) {
      const sawAll = await readEntries(this.#source.topic, start, this.#until, this, signal).finally(() => {
        this.#reader = undefined;
      });
      if (sawAll) return;
      while (this.#blocks.size > 0 && !signal.aborted) await this.#drained.wait();
      start = this.#next;
      if (!this.#lookBack.wanted) continue;
      const { entries } = this.#lookBack;
      start = await this.#source.entriesBefore(this.#next, entries, signal);
      this.#lookBack = { entries, wanted: false, spent: entries >= MAX_CHUNK_LOOK_BACK };
      this.#joiner = new EntryChunkJoiner();
    }
  }

  #learn(bytes: number, messages: number): void {
    const weight = this.#bytesPerEntry === undefined ? 1 : 0.1;
    this.#bytesPerEntry = (this.#bytesPerEntry ?? 0) * (1 - weight) + bytes * weight;
    this.#messagesPerEntry = Math.max(1, this.#messagesPerEntry * (1 - weight) + messages * weight);
    this.#source.density.messagesPerEntry = this.#messagesPerEntry;
  }

  #isBlockFull(): boolean {
    const { size, messages, inflatedBytes } = this.#builder;
    return (
      size >= Math.min(BLOCK_BYTES, this.#ahead.bytes / 2) ||
      messages >= Math.min(MAX_BLOCK_MESSAGES, this.#ahead.messages / 4) ||
      inflatedBytes >= Math.min(MAX_BLOCK_INFLATED_BYTES, this.#ahead.bytes)
    );
  }

  #flush(through: Offset = toOffset(this.#next)): void {
    clearTimeout(this.#flushTimer);
    this.#flushTimer = undefined;
    const to = this.#to !== null && compareOffsets(through, this.#to) > 0 ? this.#to : through;
    if (compareOffsets(to, this.#blockStart) <= 0) return;
    const block = this.#builder.finish(this.#blockStart, to);
    this.#builder = new BlockBuilder();
    this.#blockStart = to;
    this.#queued = { bytes: this.#queued.bytes + block.bytes.length, messages: this.#queued.messages + block.messages };
    this.#blocks.push({ block, isSound: this.#gaps?.check() ?? true });
    this.#flushAfterMs = LATER_FLUSH_MS;
  }

  #grant(): void {
    const room = {
      bytes: this.#ahead.bytes - this.#queued.bytes,
      messages: this.#ahead.messages - this.#queued.messages,
    };
    if (!this.#reader || room.bytes <= 0 || room.messages <= 0) return;
    const left = this.#until?.ledger === this.#next.ledger ? this.#until.entry - this.#next.entry : Infinity;
    const fitting =
      this.#bytesPerEntry === undefined
        ? FIRST_PERMITS
        : Math.min(room.bytes / this.#bytesPerEntry, room.messages / this.#messagesPerEntry);
    const entries = Math.ceil(Math.max(1, Math.min(fitting, left)));
    const wanted = entries <= BROKER_READ_ENTRIES ? entries : Math.ceil(entries * this.#messagesPerEntry);
    if (this.#permits > wanted / 2) return;
    this.#reader.flow(wanted - this.#permits);
    this.#gaps?.onPermits(wanted - this.#permits);
    this.#permits = wanted;
  }
}
