import { WeirError } from '../../../shared/model/errors.ts';
import type { MessageState } from '../../../shared/model/message.ts';
import type { Offset } from '../../../shared/model/offset.ts';
import { scope, sleep } from '../../async/flow.ts';
import type { PartLog, ReadAhead } from '../adapter.ts';
import { BLOCK_BYTES } from '../block.ts';
import type { Block } from '../block.ts';
import type { Cluster } from './client/cluster.ts';
import type { Fetched, Fetcher } from './client/fetcher.ts';
import { listOffsets } from './client/offsets.ts';
import type { Landmark } from './client/offsets.ts';
import { writeLabel } from './labels.ts';
import { MarkerSearch, stableStates } from './states.ts';
import { batchesIn } from './wire/batch.ts';
import type { BatchHeader } from './wire/batch.ts';

/** Leaves room for the rest of the response, so that the whole of it fits the buffer of a block. */
const MAX_FETCH_BYTES = BLOCK_BYTES - 4096;
const MIN_FETCH_BYTES = 32 * 1024;
/** Well compressed, a megabyte could hold more messages than should be in memory at once. */
const MAX_BLOCK_MESSAGES = 16_000;
const GAP_GROWTH = 4;
const AWAIT_OFFSET_MS = 500;

export interface LogSource {
  cluster: Cluster;
  fetcher: Fetcher;
  topic: string;
  /** A schema registry is configured. */
  framed: boolean;
  /** Also reads aborted and open transactions, and what they hold back. */
  uncommitted: boolean;
}

/** What one fetch brought. */
export interface Stretch {
  records: Buffer;
  batches: BatchHeader[];
  states: (MessageState | null)[];
  /** Where it begins, which is later than asked if retention has moved the log's start. */
  first: number;
  /** Where the readable log ends. */
  end: number;
}

/** An offset of another broker's shape is after the Kafka offset that it starts with. */
export function toNumber(offset: Offset): number {
  const [first, ...rest] = offset.split(':').map(Number);
  return Math.min(first! + Number(rest.some(Boolean)), Number.MAX_SAFE_INTEGER);
}

export class PartitionLog implements PartLog {
  readonly #source: LogSource;
  readonly #partition: number;
  #bytesPerOffset = 0;

  constructor(source: LogSource, partition: number) {
    this.#source = source;
    this.#partition = partition;
  }

  async end(signal: AbortSignal): Promise<Offset> {
    return String(await this.#find(this.#source.uncommitted ? 'end' : 'stable', signal));
  }

  async *read(from: Offset, to: Offset | null, readAhead: () => ReadAhead, signal: AbortSignal): AsyncGenerator<Block> {
    const until = to === null ? Infinity : toNumber(to);
    const wanted = (): number => Math.min(readAhead().messages, MAX_BLOCK_MESSAGES);
    let cut = from;
    for await (const stretch of this.stretches(toNumber(from), until, wanted, signal)) {
      if (stretch.first > toNumber(cut)) {
        // The log may start within a batch, whose earlier records are deleted though they are still sent.
        const start = String(Math.min(stretch.first, until));
        yield { bytes: new Uint8Array(0), from: cut, to: start, messages: 0, units: 0, schemaVersions: [] };
        cut = start;
        if (stretch.first >= until) return;
      }
      const block = this.#toBlock(stretch, cut, until);
      cut = block.to;
      yield block;
    }
  }

  /** Fetches one ahead of its reader. None is empty, and each has no more batches than a block may. */
  async *stretches(from: number, until: number, wanted: () => number, signal: AbortSignal): AsyncGenerator<Stretch> {
    using reading = scope(signal);
    const markers = new MarkerSearch(async (offset) => {
      const fetched = await this.#fetch(offset, MAX_FETCH_BYTES, false, reading.signal);
      return fetched ? [...batchesIn(fetched.records)] : [];
    });
    const fetchFrom = (offset: number): Promise<Stretch | undefined> | undefined => {
      if (offset >= until) return undefined;
      const estimate = Math.ceil(Math.min(wanted(), until - offset) * this.#bytesPerOffset * 1.25);
      const maxBytes = Math.min(Math.max(estimate, MIN_FETCH_BYTES), MAX_FETCH_BYTES);
      const fetching = this.#next(offset, maxBytes, until === Infinity, markers, reading.signal);
      // The reader meets a failure in its turn, unless it has left by then.
      fetching.catch(() => undefined);
      return fetching;
    };
    let next = fetchFrom(from);
    for (let stretch; (stretch = await next);) {
      next = fetchFrom(stretch.batches.at(-1)!.nextOffset);
      yield stretch;
    }
  }

  /** Compaction leaves gaps of any size, so the step grows until it holds a batch. */
  async before(offset: Offset, count: number, signal: AbortSignal): Promise<Offset | null> {
    const [start, end] = await Promise.all([this.#find('start', signal), this.#find('end', signal)]);
    const limit = Math.min(toNumber(offset), end);
    if (limit <= start) return null;
    for (let step = Math.max(1, count); limit - step > start; step *= GAP_GROWTH) {
      const fetched = await this.#fetch(limit - step, 1, false, signal);
      const [first] = fetched ? batchesIn(fetched.records) : [];
      if (!first || first.baseOffset < limit) return String(limit - step);
    }
    return String(start);
  }

  async offsetAt(time: number, signal: AbortSignal): Promise<Offset> {
    // The end first, so that what is written between the two questions is not passed over.
    const end = Number(await this.end(signal));
    const found = await this.#find(time, signal);
    return String(found < 0 ? end : Math.min(found, end));
  }

  /** In offsets, which markers and compaction make more than the messages. */
  async measure(from: Offset, to: Offset, signal: AbortSignal): Promise<number> {
    return Math.max(0, toNumber(to) - Math.max(toNumber(from), await this.#find('start', signal)));
  }

  async #find(landmark: Landmark, signal: AbortSignal): Promise<number> {
    const { cluster, topic } = this.#source;
    return (await listOffsets(cluster, topic, [this.#partition], landmark, signal)).get(this.#partition) ?? 0;
  }

  #fetch(
    offset: number,
    maxBytes: number,
    committedOnly: boolean,
    signal: AbortSignal,
    wait = false,
  ): Promise<Fetched | null> {
    const { fetcher, topic } = this.#source;
    return fetcher.fetch({ topic, partition: this.#partition, offset, maxBytes, committedOnly }, signal, wait);
  }

  /** The next batches there are. At the end of the log it waits for more if `live`, and else gives undefined. */
  async #next(
    from: number,
    maxBytes: number,
    live: boolean,
    markers: MarkerSearch,
    signal: AbortSignal,
  ): Promise<Stretch | undefined> {
    for (let offset = from, misses = 0; ;) {
      const stretch = await this.#stretchAt(offset, maxBytes, markers, signal);
      if (stretch?.batches.length) return stretch;
      if (stretch && live && offset >= stretch.end) {
        await this.#awaitRecords(offset, signal);
        continue;
      }
      // A new leader may tell a fetch too low an end. Asked for the end itself, it refuses until it is sure.
      const [start, end] = await Promise.all([this.#find('start', signal), this.end(signal).then(Number)]);
      if (offset < start) offset = start;
      else if (offset >= end && !live) return undefined;
      else if (offset >= end) await sleep(AWAIT_OFFSET_MS, signal);
      else if (++misses > 3) {
        const place = `offset ${offset} of partition ${this.#partition}`;
        throw new WeirError('BROKER_UNAVAILABLE', `The broker sends nothing from ${place}, which ends at ${end}.`);
      }
    }
  }

  async #awaitRecords(offset: number, signal: AbortSignal): Promise<void> {
    const { uncommitted } = this.#source;
    for (;;) {
      const fetched = await this.#fetch(offset, 1, !uncommitted, signal, true);
      if (!fetched || offset < (uncommitted ? fetched.highWatermark : fetched.lastStable)) return;
    }
  }

  async #stretchAt(
    first: number,
    maxBytes: number,
    markers: MarkerSearch,
    signal: AbortSignal,
  ): Promise<Stretch | null> {
    const { uncommitted } = this.#source;
    const stable = await this.#fetch(first, maxBytes, true, signal);
    if (!stable) return null;
    const end = uncommitted ? stable.highWatermark : stable.lastStable;
    if (first < stable.lastStable || first >= end) {
      const batches = this.#split(stable.records, first);
      return { records: stable.records, batches, states: stableStates(batches, stable.aborted), first, end };
    }
    const unstable = await this.#fetch(first, maxBytes, false, signal);
    if (!unstable || first < unstable.lastStable) return unstable && this.#stretchAt(first, maxBytes, markers, signal);
    const batches = this.#split(unstable.records, first);
    return {
      records: unstable.records,
      batches,
      states: await markers.states(batches, unstable.highWatermark),
      first,
      end,
    };
  }

  #split(records: Buffer, first: number): BatchHeader[] {
    const batches: BatchHeader[] = [];
    let [messages, bytes] = [0, 0];
    for (const batch of batchesIn(records)) {
      if (batch.nextOffset <= first) continue;
      batches.push(batch);
      bytes += batch.bytes.length;
      if ((messages += batch.count) >= MAX_BLOCK_MESSAGES) break;
    }
    if (messages > 0) this.#bytesPerOffset = bytes / messages;
    return batches;
  }

  #toBlock({ records, batches, states, first }: Stretch, from: Offset, until: number): Block {
    const { framed, uncommitted } = this.#source;
    let messages = 0;
    for (const [index, batch] of batches.entries()) {
      const state = states[index] === 'aborted' && !uncommitted ? null : (states[index] ?? null);
      writeLabel(batch, { state, framed });
      const overlap = Math.min(batch.nextOffset, until) - Math.max(batch.baseOffset, first);
      if (state) messages += Math.max(0, Math.min(batch.count, overlap));
    }
    const [head, last] = [batches[0]!, batches.at(-1)!];
    const size = last.bytes.byteOffset + last.bytes.length - head.bytes.byteOffset;
    const to = Math.min(last.nextOffset, until);
    const bytes = new Uint8Array(records.buffer as ArrayBuffer, head.bytes.byteOffset, size);
    const units = Math.max(0, to - first);
    return { bytes, from, to: String(to), messages, units, schemaVersions: [], ...(framed && { hidesSchemas: true }) };
  }
}
