// Markers and aborted records take offsets, so a consumer that has read every message can still be short of the end.

import { mapLimited } from '../../async/flow.ts';
import { BLOCK_BYTES, returnBlockBuffer } from '../block.ts';
import type { Group } from './client/groups.ts';
import type { Bounds } from './client/offsets.ts';
import { PartitionLog } from './partition-log.ts';
import type { LogSource } from './partition-log.ts';
import { unpack } from './unpack.ts';

/** A lag is polled, so only a small one is fetched and counted. */
export const MAX_COUNTED_OFFSETS = 2000;
const MAX_COUNTED_BYTES = BLOCK_BYTES;
const MAX_REMEMBERED = 5000;
const PARTITIONS_AT_ONCE = 8;

export interface Lag {
  /** The readable messages that wait. Null where the group has no position, and there are some. */
  behind: number | null;
  /** Otherwise it is a number of offsets, and so an upper bound. */
  exact: boolean;
}

/** Fetches a range and counts what a reader would get. Undefined beyond the limits, or where reading is refused. */
export async function countMessages(
  source: LogSource,
  partition: number,
  [from, to]: [number, number],
  signal: AbortSignal,
): Promise<number | undefined> {
  if (from >= to) return 0;
  if (to - from > MAX_COUNTED_OFFSETS) return undefined;
  const ahead = { bytes: MAX_COUNTED_BYTES, messages: MAX_COUNTED_OFFSETS };
  let [messages, bytes] = [0, 0];
  try {
    for await (const block of new PartitionLog(source, partition).read(String(from), String(to), () => ahead, signal)) {
      if ((bytes += block.bytes.length) > MAX_COUNTED_BYTES) return undefined;
      for (const batch of unpack(block)) messages += batch.count;
      returnBlockBuffer(block.bytes.buffer);
    }
    return messages;
  } catch {
    signal.throwIfAborted();
    return undefined;
  }
}

export class LagMeter {
  readonly #source: LogSource;
  /** A stalled group asks the same question every time. */
  readonly #counted = new Map<string, number | undefined>();

  constructor(source: LogSource) {
    this.#source = source;
  }

  async of(group: Group, bounds: Map<number, Bounds>, signal: AbortSignal): Promise<Map<number, Lag>> {
    const positions = group.positions.get(this.#source.topic);
    const measure = async ([partition, { start, stable }]: [number, Bounds]): Promise<[number, Lag]> => {
      const position = positions?.get(partition);
      if (!position) return [partition, { behind: start >= stable ? 0 : null, exact: true }];
      const from = Math.max(position.offset, start);
      const counted = await this.#count(partition, from, stable, signal);
      // A share group takes records out of order, which only the broker can account for.
      const behind = Math.min(counted ?? stable - from, position.lag ?? Infinity);
      return [partition, { behind, exact: counted !== undefined || behind === 0 }];
    };
    return new Map(await mapLimited([...bounds], PARTITIONS_AT_ONCE, measure));
  }

  async #count(partition: number, from: number, to: number, signal: AbortSignal): Promise<number | undefined> {
    const question = `${partition} ${from} ${to}`;
    if (this.#counted.has(question)) return this.#counted.get(question);
    const count = await countMessages(this.#source, partition, [from, to], signal);
    if (this.#counted.size > MAX_REMEMBERED) this.#counted.clear();
    this.#counted.set(question, count);
    return count;
  }
}
