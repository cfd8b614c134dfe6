// A part is cut at a time as if its times only rose. Where producers stamp the times, that may be untrue. So the rest
// of the part is searched for out-of-order messages when that is cheap, and is otherwise reported as an assumed hole.

import { compareOffsets, offsetAfter } from '../../../shared/model/offset.ts';
import type { Offset } from '../../../shared/model/offset.ts';
import { mapLimited } from '../../async/flow.ts';
import type { Extent } from '../../brokers/adapter.ts';
import { Log } from '../../log/log.ts';
import { RangeReader } from './range-reader.ts';
import type { ScanContext } from './context.ts';
import type { PartRange } from './part-range.ts';

const log = new Log('scan');

/** What counts as cheap, for all the parts of a scan together. */
const CHEAP = { messages: 250_000, bytes: 100 * 1024 * 1024, ms: 10_000 };
const RANGES_AT_ONCE = 64;

const CAUSES = {
  before: 'Weir took it to be older than the time asked for, but producers can stamp any time.',
  after: 'Weir took it to be newer than the time asked for, but producers can stamp any time.',
};

export interface TimeRange {
  notBefore?: number | undefined;
  notAfter?: number | undefined;
  /** Reads the whole of each part that is in doubt. */
  exact?: boolean | undefined;
}

/** What a range leaves out on one side because of a time. */
interface SkippedRange {
  partRange: PartRange;
  side: 'before' | 'after';
  from: Offset;
  to: Offset;
}

function skippedRangesOf(
  partRange: PartRange,
  { start, end }: Extent,
  { notBefore, notAfter }: TimeRange,
): SkippedRange[] {
  const { timeOrder } = partRange.topic.log(partRange.part);
  const skippedRanges: SkippedRange[] = [];
  if (notBefore !== undefined && !timeOrder)
    skippedRanges.push({ partRange, side: 'before', from: start, to: partRange.from });
  if (notAfter !== undefined && timeOrder !== 'rising')
    skippedRanges.push({ partRange, side: 'after', from: partRange.to, to: end });
  return skippedRanges.filter(({ from, to }) => compareOffsets(from, to) < 0);
}

/** The smallest ranges that fit the budget together. */
async function affordable(
  skippedRanges: SkippedRange[],
  messages: number,
  signal: AbortSignal,
): Promise<SkippedRange[]> {
  const measured = await mapLimited(skippedRanges, RANGES_AT_ONCE, async (skipped) => {
    const partLog = skipped.partRange.topic.log(skipped.partRange.part);
    const units = await partLog
      .measure(skipped.from, skipped.to, signal)
      .catch(log.fallBack('Could not measure a range, so it counts as too large to check', Infinity));
    return { skipped, size: units * (partLog.messagesPerUnit ?? 1) };
  });
  let total = 0;
  return measured
    .sort((one, other) => one.size - other.size)
    .filter(({ size }) => (total += size) <= messages)
    .map(({ skipped }) => skipped);
}

/** Widens each part's range to hold the out-of-order messages found outside it, and records how far it has read. */
async function searchSkippedRanges(
  scanContext: ScanContext,
  skippedRanges: SkippedRange[],
  { notBefore, notAfter }: TimeRange,
  signal: AbortSignal,
): Promise<void> {
  const cap = scanContext.connection.profile.maxMessagesPerSecond ?? Infinity;
  const left = { messages: Math.min(CHEAP.messages, (cap * CHEAP.ms) / 2000), bytes: CHEAP.bytes };
  const reading = AbortSignal.any([signal, AbortSignal.timeout(CHEAP.ms)]);
  const reader = new RangeReader(scanContext, { criteria: {}, notBefore, notAfter, shape: 'cell' });

  async function read(skipped: SkippedRange): Promise<void> {
    const { partRange, side } = skipped;
    if (left.messages < 0 || left.bytes < 0) return;
    for await (const run of reader.forward({ topic: partRange.topic, part: partRange.part, ...skipped }, reading)) {
      if (run.omitted && run.omitted.reason !== 'removed') return;
      const [first, last] = [run.hits[0], run.hits.at(-1)];
      if (side === 'before' && first) {
        skipped.to = skipped.from = partRange.from = first.offset;
        return;
      }
      if (last) partRange.to = offsetAfter(last.offset);
      skipped.from = run.to;
      left.messages -= run.fetched?.messages ?? 0;
      left.bytes -= run.fetched?.bytes ?? 0;
      if (left.messages < 0 || left.bytes < 0) return;
    }
  }

  // A range that fails or takes too long stays an assumption. The scan itself meets and reports any fault.
  const chosen = await affordable(skippedRanges, left.messages, reading);
  await mapLimited(chosen, RANGES_AT_ONCE, (skipped) =>
    read(skipped).catch((error: unknown) => {
      signal.throwIfAborted();
      log.dropped('Could not check a range outside the times', error);
    }),
  );
  signal.throwIfAborted();
}

/** Makes ranges that were cut at times hold every message of those times, or gives them a hole that says they may not. */
export async function coverTimeRange(
  scanContext: ScanContext,
  cut: { partRange: PartRange; extent: Extent }[],
  range: TimeRange,
  signal: AbortSignal,
): Promise<void> {
  const skippedRanges = cut.flatMap(({ partRange, extent }) => skippedRangesOf(partRange, extent, range));
  if (skippedRanges.length === 0) return;
  if (range.exact) {
    for (const { partRange, side, from, to } of skippedRanges)
      Object.assign(partRange, side === 'before' ? { from } : { to });
    return;
  }
  await searchSkippedRanges(scanContext, skippedRanges, range, signal);
  for (const { partRange, side, from, to } of skippedRanges.filter((one) => compareOffsets(one.from, one.to) < 0)) {
    const { topic, part } = partRange;
    (partRange.omitted ??= []).push({ topic, part, from, to, reason: 'assumed', cause: CAUSES[side], remedy: 'exact' });
  }
}
