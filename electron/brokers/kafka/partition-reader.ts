import { WeirError } from '../../../shared/model/errors.ts';
import type { Label } from './labels.ts';
import type { MessageState } from '../../../shared/model/message.ts';
import { BLOCK_BYTES } from '../block.ts';
import type { Omission } from '../block.ts';
import type { Cluster } from './client/cluster.ts';
import type { FetchedPartition, KafkaFetcher } from './client/fetcher.ts';
import { findBounds } from './client/offsets.ts';
import type { TopicPartition } from './client/routing.ts';
import { MarkerSearch, stableStates } from './states.ts';
import { batchesIn } from './wire/batch.ts';
import type { BatchHeader } from './wire/batch.ts';

/** Leaves room for the rest of the response, so that the whole of it fits the buffer of a block. */
const MAX_FETCH_BYTES = BLOCK_BYTES - 4096;
/** Java's producer makes batches of up to this size. */
export const MIN_FETCH_BYTES = 16 * 1024;
/** Well compressed, a megabyte could hold more messages than should be in memory at once. */
const MAX_BLOCK_MESSAGES = 16_000;
const MAX_EMPTY_FETCHES = 3;

export interface PartitionSource {
  cluster: Cluster;
  fetcher: KafkaFetcher;
  topic: string;
  framed: Label['framed'];
  /** Also reads aborted and open transactions, and what they hold back. */
  uncommitted: boolean;
}

/** An offset, and the leader epoch under which the log was seen to reach it. */
export interface FetchPosition {
  offset: number;
  epoch: number | undefined;
}

/** What one fetch brought. */
export interface FetchedBatches {
  records: Buffer;
  batches: BatchHeader[];
  states: (MessageState | null)[];
}

/** One step of a read, and where it leads. Only after a truncation does that lie before where it began. */
export type FetchStep = { next: FetchPosition } & (FetchedBatches | { omitted: Omission });

export function heldBack(count: number): Omission {
  return { reason: 'held', cause: 'An open transaction holds it back.', amount: { count, unit: 'offsets' } };
}

function removed(count: number, cause: string): Omission {
  return { reason: 'removed', cause, amount: { count, unit: 'offsets' } };
}

/** The fetches of one read of a partition, which ends at `until` or, where that is infinite, never. */
export class PartitionReader {
  readonly #source: PartitionSource;
  readonly #place: TopicPartition;
  readonly #until: FetchPosition;
  readonly #signal: AbortSignal;
  #markers: MarkerSearch | undefined;
  #bytesPerOffset = 0;
  #largestBatch = 0;

  constructor(source: PartitionSource, place: TopicPartition, until: FetchPosition, signal: AbortSignal) {
    this.#source = source;
    this.#place = place;
    this.#until = until;
    this.#signal = signal;
  }

  /** The next batches, of about `wanted` messages, or the range that cannot be read. A live read waits for them. */
  async step(from: FetchPosition, wanted: number): Promise<FetchStep> {
    const { offset } = from;
    const until = this.#until.offset;
    const offsets = Math.min(wanted, MAX_BLOCK_MESSAGES, until - offset);
    const estimate = Math.ceil(Math.max(offsets * this.#bytesPerOffset, this.#largestBatch) * 1.25);
    const maxBytes = Math.min(Math.max(estimate, MIN_FETCH_BYTES), MAX_FETCH_BYTES);
    for (let { epoch } = from, misses = 0; ;) {
      const fetched = await this.#fetch({ offset, epoch }, maxBytes, true);
      if (fetched?.diverging) {
        if (fetched.diverging.end < offset) return this.#truncated(offset, fetched.diverging);
        // The leader never knew that epoch, in which nothing was written, so it goes by the one before.
        epoch = fetched.diverging.epoch === epoch ? undefined : fetched.diverging.epoch;
        continue;
      }
      const found = fetched && (await this.#batchesOf(fetched, { offset, epoch }, maxBytes));
      if (found === 'changed') continue;
      if (found?.batches.length) return this.#advance(offset, found);
      if (fetched && until === Infinity && offset >= this.#endOf(fetched)) {
        await this.#awaitRecords({ offset, epoch });
        continue;
      }
      const omission = await this.#whyNothingAt(offset);
      if (omission) return omission;
      // A broker also refuses an offset for an epoch that it cannot place.
      if (!fetched && misses > 0) epoch = undefined;
      if (++misses > MAX_EMPTY_FETCHES) {
        const place = `offset ${offset} of partition ${this.#place.partition}`;
        throw new WeirError('BROKER_UNAVAILABLE', `The broker sends nothing from ${place}, which is within its log.`, {
          hint: "If that is in tiered storage, the storage may be away, or slower than the broker's remote.fetch.max.wait.ms.",
        });
      }
    }
  }

  /** A new leader may tell a fetch too low an end. Asked for the end itself, it refuses until it is sure. */
  async #whyNothingAt(offset: number): Promise<FetchStep | undefined> {
    const { bounds, leaderEpoch } = await findBounds(this.#source.cluster, this.#place, this.#signal);
    // ListOffsets goes by name. This fetch fails if its answers were about a new topic.
    await this.#fetch({ offset: bounds.end, epoch: undefined }, 1, true);
    const { start, stable, end } = bounds;
    const until = this.#until.offset;
    const skipTo = (limit: number, omit: (count: number) => Omission): FetchStep => {
      const next = Math.min(limit, until);
      return { omitted: omit(next - offset), next: { offset: next, epoch: leaderEpoch < 0 ? undefined : leaderEpoch } };
    };
    if (offset < start) {
      return skipTo(start, (count) => removed(count, 'Retention or a purge has moved the start of the log.'));
    }
    if (until === Infinity) return offset > end ? this.#truncated(offset, { end, epoch: leaderEpoch }) : undefined;
    if (offset >= end) return this.#truncated(offset, { end, epoch: leaderEpoch });
    return offset >= stable && !this.#source.uncommitted ? skipTo(end, heldBack) : undefined;
  }

  /**
   * A live read goes back to where the log was cut, for what has been written there since.
   * Any other was planned before those records were, and has lost the rest of its range.
   */
  #truncated(offset: number, { end, epoch }: { end: number; epoch: number }): FetchStep {
    const cause = `The log was truncated to offset ${end}, as after an unclean leader election or a lost disk write.`;
    if (this.#until.offset < Infinity) {
      return { omitted: removed(this.#until.offset - offset, cause), next: this.#until };
    }
    this.#markers = undefined;
    return {
      omitted: removed(
        offset - end,
        `${cause} Any record that was shown from there on is gone, and its offset may come again.`,
      ),
      next: { offset: end, epoch: epoch < 0 ? undefined : epoch },
    };
  }

  /** A batch within the range, from a later leader than the one that told the range's end, has replaced another. */
  #advance(offset: number, found: FetchedBatches): FetchStep {
    const { offset: until, epoch = Infinity } = this.#until;
    const replacement = found.batches.findIndex((batch) => batch.baseOffset < until && batch.leaderEpoch > epoch);
    if (replacement === 0) return this.#truncated(offset, { end: found.batches[0]!.baseOffset, epoch });
    const batches = replacement < 0 ? found.batches : found.batches.slice(0, replacement);
    const { nextOffset, leaderEpoch } = batches.at(-1)!;
    const next = { offset: Math.min(nextOffset, until), epoch: leaderEpoch < 0 ? undefined : leaderEpoch };
    return { records: found.records, batches, states: found.states, next };
  }

  #fetch({ offset, epoch }: FetchPosition, maxBytes: number, committedOnly: boolean): Promise<FetchedPartition | null> {
    const want = { ...this.#place, offset, lastFetchedEpoch: epoch, maxBytes, committedOnly };
    return this.#source.fetcher.fetch(want, this.#signal);
  }

  #endOf({ highWatermark, lastStable }: Omit<FetchedPartition, 'records'>): number {
    return this.#source.uncommitted ? highWatermark : lastStable;
  }

  async #awaitRecords({ offset, epoch }: FetchPosition): Promise<void> {
    const { fetcher, uncommitted } = this.#source;
    const want = { ...this.#place, offset, lastFetchedEpoch: epoch, committedOnly: !uncommitted };
    for (;;) {
      const polled = await fetcher.poll(want, this.#signal);
      if (!polled || polled.diverging || offset < this.#endOf(polled)) return;
    }
  }

  /** From the last stable offset on, records take a second fetch, by which time the log may have `changed`. */
  async #batchesOf(
    stable: FetchedPartition,
    from: FetchPosition,
    maxBytes: number,
  ): Promise<FetchedBatches | 'changed'> {
    const { offset } = from;
    if (offset < stable.lastStable || offset >= this.#endOf(stable)) {
      const batches = this.#split(stable.records, offset);
      return { records: stable.records, batches, states: stableStates(batches, stable.aborted) };
    }
    const unstable = await this.#fetch(from, maxBytes, false);
    if (!unstable || unstable.diverging || offset < unstable.lastStable) return 'changed';
    this.#markers ??= new MarkerSearch(async (further) => {
      const fetched = await this.#fetch({ offset: further, epoch: undefined }, MAX_FETCH_BYTES, false);
      return fetched ? [...batchesIn(fetched.records)] : [];
    });
    const batches = this.#split(unstable.records, offset);
    return { records: unstable.records, batches, states: await this.#markers.states(batches, unstable.highWatermark) };
  }

  #split(records: Buffer, first: number): BatchHeader[] {
    const batches: BatchHeader[] = [];
    let [messages, bytes, largest] = [0, 0, 0];
    for (const batch of batchesIn(records)) {
      if (batch.nextOffset <= first) continue;
      batches.push(batch);
      bytes += batch.bytes.length;
      largest = Math.max(largest, batch.bytes.length);
      if ((messages += batch.count) >= MAX_BLOCK_MESSAGES) break;
    }
    if (messages > 0) [this.#bytesPerOffset, this.#largestBatch] = [bytes / messages, largest];
    return batches;
  }
}
