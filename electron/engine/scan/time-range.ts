// A part is cut at a time as if its times rose. Where producers stamp them they need not, so what lies outside the
// cuts is read for stragglers when that is cheap, and is otherwise reported as an assumption.

import { compareOffsets, offsetAfter } from '../../../shared/model/offset.ts';
import type { Offset } from '../../../shared/model/offset.ts';
import { mapLimited } from '../../async/flow.ts';
import type { Extent } from '../../brokers/adapter.ts';
import { LaneReader } from './lane-reader.ts';
import type { Workbench } from './lane-reader.ts';
import type { Lane } from './lane.ts';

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

/** What a lane leaves out on one side because of a time. */
interface Outside {
  lane: Lane;
  side: 'before' | 'after';
  from: Offset;
  to: Offset;
}

function outsidesOf(lane: Lane, { start, end }: Extent, { notBefore, notAfter }: TimeRange): Outside[] {
  const { timeOrder } = lane.topic.log(lane.part);
  const outsides: Outside[] = [];
  if (notBefore !== undefined && !timeOrder) outsides.push({ lane, side: 'before', from: start, to: lane.from });
  if (notAfter !== undefined && timeOrder !== 'rising') outsides.push({ lane, side: 'after', from: lane.to, to: end });
  return outsides.filter(({ from, to }) => compareOffsets(from, to) < 0);
}

/** The smallest ranges that fit the budget together. */
async function affordable(outsides: Outside[], messages: number, signal: AbortSignal): Promise<Outside[]> {
  const measured = await mapLimited(outsides, RANGES_AT_ONCE, async (outside) => {
    const log = outside.lane.topic.log(outside.lane.part);
    const units = await log.measure(outside.from, outside.to, signal).catch(() => Infinity);
    return { outside, size: units * (log.messagesPerUnit ?? 1) };
  });
  let total = 0;
  return measured
    .sort((one, other) => one.size - other.size)
    .filter(({ size }) => (total += size) <= messages)
    .map(({ outside }) => outside);
}

/** Widens each lane over the stragglers that it finds, and moves `from` of each range past what it has read. */
async function readOutsides(
  bench: Workbench,
  outsides: Outside[],
  { notBefore, notAfter }: TimeRange,
  signal: AbortSignal,
): Promise<void> {
  const cap = bench.connection.profile.maxMessagesPerSecond ?? Infinity;
  const left = { messages: Math.min(CHEAP.messages, (cap * CHEAP.ms) / 2000), bytes: CHEAP.bytes };
  const reading = AbortSignal.any([signal, AbortSignal.timeout(CHEAP.ms)]);
  const reader = new LaneReader(bench, { criteria: {}, notBefore, notAfter, shape: 'cell' });

  async function read(outside: Outside): Promise<void> {
    const { lane, side } = outside;
    if (left.messages < 0 || left.bytes < 0) return;
    for await (const run of reader.forward({ topic: lane.topic, part: lane.part, ...outside }, reading)) {
      if (run.omitted && run.omitted.reason !== 'removed') return;
      const [first, last] = [run.hits[0], run.hits.at(-1)];
      if (side === 'before' && first) {
        outside.to = outside.from = lane.from = first.offset;
        return;
      }
      if (last) lane.to = offsetAfter(last.offset);
      outside.from = run.to;
      left.messages -= run.fetched?.messages ?? 0;
      left.bytes -= run.fetched?.bytes ?? 0;
      if (left.messages < 0 || left.bytes < 0) return;
    }
  }

  // A range that fails or takes too long stays an assumption. The scan itself meets and reports any fault.
  const chosen = await affordable(outsides, left.messages, reading);
  await mapLimited(chosen, RANGES_AT_ONCE, (outside) => read(outside).catch(() => signal.throwIfAborted()));
  signal.throwIfAborted();
}

/** Makes lanes that were cut at times hold every message of those times, or gives them a hole that says they may not. */
export async function coverTimeRange(
  bench: Workbench,
  cut: { lane: Lane; extent: Extent }[],
  range: TimeRange,
  signal: AbortSignal,
): Promise<void> {
  const outsides = cut.flatMap(({ lane, extent }) => outsidesOf(lane, extent, range));
  if (outsides.length === 0) return;
  if (range.exact) {
    for (const { lane, side, from, to } of outsides) Object.assign(lane, side === 'before' ? { from } : { to });
    return;
  }
  await readOutsides(bench, outsides, range, signal);
  for (const { lane, side, from, to } of outsides.filter((one) => compareOffsets(one.from, one.to) < 0)) {
    const { topic, part } = lane;
    (lane.omitted ??= []).push({ topic, part, from, to, reason: 'assumed', cause: CAUSES[side], remedy: 'exact' });
  }
}
