import { estimated, reported, unknown } from '../../../../shared/model/figure.ts';
import type { Figure } from '../../../../shared/model/figure.ts';
import { compareOffsets, earlierOffset, laterOffset } from '../../../../shared/model/offset.ts';
import type { Offset } from '../../../../shared/model/offset.ts';
import { returnBlockBuffer } from '../../block.ts';
import type { PulsarLog } from '../part-log.ts';
import { unpack } from '../unpack.ts';

/** A preview is waited for, and a fast read can split a segment, so only this much of a part is fetched. */
const MAX_COUNTED = { bytes: 4 * 2 ** 20, messages: 10_000 };
const AHEAD = { bytes: 2 ** 20, messages: 2000 };
const EXTRAPOLATED =
  'The broker counts entries, each of which can be a batch. Weir counted the messages of the first ones, and took the rest to be alike.';
const HELD = 'An open transaction holds back entries whose messages cannot be counted.';

/** Reads the range, or its beginning, since the broker does not know how many messages its entries hold. */
export async function countMessages(log: PulsarLog, from: Offset, to: Offset, signal: AbortSignal): Promise<Figure> {
  const { start, end, withheld } = await log.extent(signal);
  const [first, until] = [laterOffset(from, start), earlierOffset(to, end)];
  const seen = { messages: 0, entries: 0, bytes: 0 };
  const blocks = compareOffsets(first, until) < 0 ? log.read(first, until, () => AHEAD, signal) : [];
  for await (const block of blocks) {
    if (block.omitted) {
      if (block.omitted.reason === 'removed') continue;
      return unknown(block.omitted.cause);
    }
    for (const { count } of unpack(block)) seen.messages += count;
    seen.entries += block.units;
    seen.bytes += block.bytes.length;
    returnBlockBuffer(block.bytes.buffer);
    const hasSeenEnough = seen.bytes >= MAX_COUNTED.bytes || seen.messages >= MAX_COUNTED.messages;
    if (hasSeenEnough && compareOffsets(block.to, until) < 0) {
      const rest = (await log.measure(block.to, until, signal)) * (seen.messages / seen.entries);
      return estimated(reported(seen.messages + Math.round(rest)), 'about', EXTRAPOLATED);
    }
  }
  const count = reported(seen.messages);
  return withheld && compareOffsets(to, end) > 0 ? estimated(count, 'at least', HELD) : count;
}
