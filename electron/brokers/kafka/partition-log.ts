import { hasCode } from '../../../shared/model/errors.ts';
import type { Offset } from '../../../shared/model/offset.ts';
import { scope } from '../../async/flow.ts';
import type { Extent, PartLog, ReadAhead } from '../adapter.ts';
import { BLOCK_BYTES, omittedBlock } from '../block.ts';
import type { Block } from '../block.ts';
import type { Landmark } from './client/offset-batcher.ts';
import { findBounds, findOffset } from './client/offsets.ts';
import type { TopicPartition } from './client/routing.ts';
import { writeLabel } from './labels.ts';
import { heldBack, MIN_FETCH_BYTES, PartitionReader } from './partition-reader.ts';
import type { FetchedBatches, PartitionSource, FetchPosition, FetchStep } from './partition-reader.ts';
import { unpack } from './unpack.ts';
import { batchesIn } from './wire/batch.ts';

export type { PartitionSource };

const GAP_GROWTH = 4;
const MAX_REMEMBERED_CUTS = 32;
const OVER_QUOTA = 'This read has used up a quota of the broker, which other clients of the same user may share.';

/** An offset of another broker's shape is after the Kafka offset that it starts with. */
export function toNumber(offset: Offset): number {
  const [first, ...rest] = offset.split(':').map(Number);
  return Math.min(first! + Number(rest.some(Boolean)), Number.MAX_SAFE_INTEGER);
}

export class PartitionLog implements PartLog {
  /** Even under LogAppendTime, since a topic's setting can change and its leaders' clocks can differ. */
  readonly timeOrder = 'indexed';
  readonly #source: PartitionSource;
  readonly #place: TopicPartition;
  /** The leader epochs of the cuts where plans and reads ended. A read from or to one notices a truncation by it. */
  readonly #epochs = new Map<number, number>();
  #plannedStart = Infinity;
  readonly epochs: PartLog['epochs'] = {
    at: (cut) => this.#epochs.get(toNumber(cut)),
    expect: (cut, epoch) => this.#remember({ offset: toNumber(cut), epoch }),
  };

  /** With `topicId`, it fails once the name belongs to another topic. */
  constructor(source: PartitionSource, partition: number, topicId?: string) {
    this.#source = source;
    this.#place = { topic: source.topic, partition, topicId };
  }

  async extent(signal: AbortSignal): Promise<Extent> {
    const { bounds, leaderEpoch } = await findBounds(this.#source.cluster, this.#place, signal);
    const end = this.#source.uncommitted ? bounds.end : bounds.stable;
    this.#remember({ offset: end, epoch: leaderEpoch });
    this.#plannedStart = bounds.start;
    const withheld = end < bounds.end ? { ...heldBack(bounds.end - end), to: String(bounds.end) } : undefined;
    return { start: String(bounds.start), end: String(end), withheld };
  }

  async end(signal: AbortSignal): Promise<Offset> {
    const { cluster, uncommitted } = this.#source;
    const { offset, leaderEpoch } = await findOffset(cluster, this.#place, uncommitted ? 'end' : 'stable', signal);
    // A read that lost its leader at this cut still needs the epoch that it had reached.
    if (!this.#epochs.has(offset)) this.#remember({ offset, epoch: leaderEpoch });
    return String(offset);
  }

  /** Fetches one block ahead of its reader. */
  async *read(from: Offset, to: Offset | null, readAhead: () => ReadAhead, signal: AbortSignal): AsyncGenerator<Block> {
    using reading = scope(signal);
    const until = this.#positionOf(to === null ? Infinity : toNumber(to));
    const reader = new PartitionReader(this.#source, this.#place, until, reading.signal);
    const stepFrom = (position: FetchPosition): Promise<FetchStep> | undefined => {
      if (position.offset >= until.offset) return undefined;
      const stepping = reader.step(position, readAhead().messages);
      // The reader meets a failure in its turn, unless it has left by then.
      stepping.catch(() => undefined);
      return stepping;
    };
    let [cut, position] = [from, this.#positionOf(toNumber(from))];
    if (to === null) position.epoch ??= await this.#currentEpoch(signal);
    try {
      for (let ahead = stepFrom(position); ahead;) {
        const step = await ahead;
        ahead = stepFrom(step.next);
        const reached = String(step.next.offset);
        const block = 'omitted' in step ? omittedBlock(cut, reached, step.omitted) : this.#toBlock(step, cut, reached);
        [cut, position] = [reached, step.next];
        yield this.#source.fetcher.isThrottled ? { ...block, throttled: OVER_QUOTA } : block;
      }
    } finally {
      if (position.offset < until.offset) this.#remember(position);
    }
  }

  /** Compaction leaves gaps of any size, so the step grows until it holds a batch. */
  async before(offset: Offset, count: number, signal: AbortSignal): Promise<Offset | null> {
    const [start, end] = await Promise.all([this.#find('start', signal), this.#find('end', signal)]);
    const limit = Math.min(toNumber(offset), end);
    if (limit <= start) return null;
    for (let step = Math.max(1, count); limit - step > start; step *= GAP_GROWTH) {
      const want = { ...this.#place, offset: limit - step, maxBytes: MIN_FETCH_BYTES, committedOnly: false };
      const fetched = await this.#source.fetcher.fetch(want, signal);
      const [first] = fetched ? batchesIn(fetched.records) : [];
      if (!first || first.baseOffset < limit) return String(limit - step);
    }
    return String(start);
  }

  async offsetAt(time: number, signal: AbortSignal): Promise<Offset> {
    // The end first, so that what is written between the two questions is not passed over.
    const end = Number(await this.end(signal));
    const found = await this.#find(time, signal);
    if (found >= 0) return String(Math.min(found, end));
    return (await this.#isHiddenFromIndex(time, signal)) ? this.#searchFor(time, String(end), signal) : String(end);
  }

  /** In offsets, which markers and compaction make more than the messages. */
  async measure(from: Offset, to: Offset, signal: AbortSignal): Promise<number> {
    // A planned range needs no request, which matters where a scan measures thousands.
    const start = toNumber(from) >= this.#plannedStart ? this.#plannedStart : await this.#find('start', signal);
    return Math.max(0, toNumber(to) - Math.max(toNumber(from), start));
  }

  async #find(landmark: Landmark, signal: AbortSignal): Promise<number> {
    return (await findOffset(this.#source.cluster, this.#place, landmark, signal)).offset;
  }

  /** A broker looks only in the first segment that reached a time, even if the record that did so has been purged. */
  async #isHiddenFromIndex(time: number, signal: AbortSignal): Promise<boolean> {
    try {
      const newest = await findOffset(this.#source.cluster, this.#place, 'newest', signal);
      // Asked again, since a record that has just arrived explains the difference too.
      return newest.offset >= 0 && newest.time >= time && (await this.#find(time, signal)) < 0;
    } catch (error) {
      if (hasCode(error, 'UNSUPPORTED')) return false;
      throw error;
    }
  }

  async #searchFor(time: number, end: Offset, signal: AbortSignal): Promise<Offset> {
    for await (const block of this.read('0', end, () => ({ bytes: BLOCK_BYTES, messages: Infinity }), signal)) {
      for (const batch of unpack(block)) {
        if (batch.latestTime < time) continue;
        for (const { offset, publishedAt } of batch.records()) if (publishedAt >= time) return offset;
      }
    }
    return end;
  }

  async #currentEpoch(signal: AbortSignal): Promise<number | undefined> {
    const { leaderEpoch } = await findOffset(this.#source.cluster, this.#place, 'end', signal);
    return leaderEpoch < 0 ? undefined : leaderEpoch;
  }

  #positionOf(offset: number): FetchPosition {
    return { offset, epoch: this.#epochs.get(offset) };
  }

  #remember({ offset, epoch = -1 }: FetchPosition): void {
    this.#epochs.delete(offset);
    if (epoch >= 0) this.#epochs.set(offset, epoch);
    if (this.#epochs.size > MAX_REMEMBERED_CUTS) this.#epochs.delete(this.#epochs.keys().next().value!);
  }

  #toBlock({ records, batches, states }: FetchedBatches, from: Offset, to: Offset): Block {
    const { framed, uncommitted } = this.#source;
    const [first, end] = [toNumber(from), toNumber(to)];
    let messages = 0;
    for (const [index, batch] of batches.entries()) {
      const state = states[index] === 'aborted' && !uncommitted ? null : (states[index] ?? null);
      writeLabel(batch, { state, framed });
      const overlap = Math.min(batch.nextOffset, end) - Math.max(batch.baseOffset, first);
      if (state) messages += Math.max(0, Math.min(batch.count, overlap));
    }
    const [head, last] = [batches[0]!, batches.at(-1)!];
    const size = last.bytes.byteOffset + last.bytes.length - head.bytes.byteOffset;
    const bytes = new Uint8Array(records.buffer as ArrayBuffer, head.bytes.byteOffset, size);
    return { bytes, from, to, messages, units: end - first, schemaVersions: [], ...(framed && { hidesSchemas: true }) };
  }
}
