// Markers and aborted records take offsets, so a consumer that has read every message can still be short of the end.

import { asSentence, WeirError } from '../../../shared/model/errors.ts';
import { distance, estimated, reported, unknown } from '../../../shared/model/figure.ts';
import type { Figure } from '../../../shared/model/figure.ts';
import { mapLimited, scope } from '../../async/flow.ts';
import { sharedInSample } from '../../async/sample.ts';
import { Log } from '../../log/log.ts';
import { BLOCK_BYTES, returnBlockBuffer } from '../block.ts';
import type { GroupOffset } from './client/group.ts';
import type { Bounds } from './client/offsets.ts';
import { listBounds } from './client/offsets.ts';
import { PartitionLog } from './partition-log.ts';
import type { PartitionSource } from './partition-log.ts';
import { unpack } from './unpack.ts';

const log = new Log('kafka');

/** A lag is polled, so only a small one is fetched and counted. */
export const MAX_COUNTED_OFFSETS = 2000;
const MAX_COUNTED_BYTES = BLOCK_BYTES;
/** A sample of many topics counts only so many. Past that, only lags so small that they may be nothing but markers. */
const COUNTED_IN_SAMPLE = { offsets: 100_000, always: 8 };
const MAX_REMEMBERED = 5000;
const PARTITIONS_AT_ONCE = 8;
const UNSETTLED = 'The broker does not tell which of the records after its start offset it has settled.';

export interface Lag {
  behind: Figure;
  /** The group has no position in the partition, which holds messages. */
  missing?: boolean;
  /** `behind` counts offsets, which include markers and gaps, and not messages. */
  inOffsets?: boolean;
}

/** Fetches a range and counts what a reader would get. Undefined beyond the limits, or where reading is refused. */
export async function countMessages(
  source: PartitionSource,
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
  } catch (error) {
    log.dropped('Could not count the messages of a backlog', error, { part: partition });
    signal.throwIfAborted();
    return undefined;
  }
}

export class LagMeter {
  readonly #source: PartitionSource;
  /** A stalled group asks the same question every time. */
  readonly #counted = new Map<string, number | undefined>();

  constructor(source: PartitionSource) {
    this.#source = source;
  }

  /** `type` is the group's, and `positions` are by partition. */
  async of(
    type: string,
    positions: Map<number, GroupOffset | WeirError> | undefined,
    bounds: Map<number, Bounds>,
    signal: AbortSignal,
  ): Promise<Map<number, Lag>> {
    const measure = async ([partition, own]: [number, Bounds]): Promise<[number, Lag]> => {
      const position = positions?.get(partition);
      if (position instanceof WeirError) return [partition, { behind: unknown(asSentence(position.message)) }];
      const lag = position
        ? this.#behind(type, partition, position, own, signal)
        : this.#unread(type, partition, own, signal);
      return [partition, await lag];
    };
    return new Map(await mapLimited([...bounds], PARTITIONS_AT_ONCE, measure));
  }

  async #behind(
    type: string,
    partition: number,
    { offset, lag }: GroupOffset,
    sampled: Bounds,
    signal: AbortSignal,
  ): Promise<Lag> {
    const { start, stable, end } = offset > sampled.end ? await this.#boundsNow(partition, signal) : sampled;
    const beyond = `Its offset ${offset} lies past the end of partition ${partition}, ${end}, so auto.offset.reset will decide where it goes on.`;
    const toEnd = distance(offset, end, beyond);
    if (toEnd.kind === 'unknown') return { behind: toEnd };
    // A consumer that reads uncommitted records can be past the stable offset.
    const from = Math.min(Math.max(offset, start), stable);
    const counted = await this.#count(partition, from, stable, signal);
    // A share group takes records out of order, which only the broker can account for.
    const waiting = Math.min(counted ?? stable - from, lag ?? Infinity);
    const isBound = type === 'share' && lag === null && waiting > 0;
    return {
      behind: isBound ? estimated(reported(waiting), 'at most', UNSETTLED) : reported(waiting),
      inOffsets: counted === undefined && waiting > 0,
    };
  }

  /** The broker does not know a consumer's auto.offset.reset, so all that the partition holds may wait. */
  async #unread(type: string, partition: number, { start, stable }: Bounds, signal: AbortSignal): Promise<Lag> {
    if (start >= stable) return { behind: reported(0) };
    const counted = await this.#count(partition, start, stable, signal);
    const setting = type === 'share' ? 'share.auto.offset.reset' : 'auto.offset.reset';
    const reason = `Where it has committed no offset, it reads all that is stored if ${setting} is earliest, and skips it if that is latest.`;
    return {
      behind: estimated(reported(counted ?? stable - start), 'at most', reason),
      missing: true,
      inOffsets: counted === undefined,
    };
  }

  /** A sample can have asked for the ends before the offsets, and a group may have committed in between. */
  async #boundsNow(partition: number, signal: AbortSignal): Promise<Bounds> {
    using outsideSample = scope(signal);
    const { cluster, topic } = this.#source;
    return (await listBounds(cluster, topic, outsideSample.signal, [partition])).get(partition)!;
  }

  async #count(partition: number, from: number, to: number, signal: AbortSignal): Promise<number | undefined> {
    const question = `${partition} ${from} ${to}`;
    if (this.#counted.has(question)) return this.#counted.get(question);
    const budget = await sharedInSample(signal, this.#source.cluster, 'counting', () =>
      Promise.resolve({ offsets: COUNTED_IN_SAMPLE.offsets }),
    );
    if (to - from > COUNTED_IN_SAMPLE.always) {
      if (to - from > Math.min(budget.offsets, MAX_COUNTED_OFFSETS)) return undefined;
      budget.offsets -= to - from;
    }
    const count = await countMessages(this.#source, partition, [from, to], signal);
    if (this.#counted.size > MAX_REMEMBERED) this.#counted.clear();
    this.#counted.set(question, count);
    return count;
  }
}
