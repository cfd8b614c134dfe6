import { hasCode } from '../../../shared/model/errors.ts';
import { compareOffsets, START } from '../../../shared/model/offset.ts';
import type { Offset } from '../../../shared/model/offset.ts';
import { sleep } from '../../async/flow.ts';
import type { EntryPosition } from '../../pulsar-client/core/entry-reader.ts';
import type { PartLog, ReadAhead } from '../adapter.ts';
import type { Block } from '../block.ts';
import { BlockReader } from './block-reader.ts';
import type { BlockSource, Density } from './block-reader.ts';
import { compareEntries, entryBeyond, FIRST_ENTRY, nextEntry, toOffset, toPoint } from './offsets.ts';
import { countFrom } from './physical-topic.ts';
import type { PhysicalTopic } from './physical-topic.ts';
import { findEnds, readablePart } from './readable-end.ts';
import { lastPassing, probe } from './seek.ts';

/** Until an entry has been seen, each could hold a thousand messages. */
const FIRST_STEP_ENTRIES = 2;
const AWAIT_CREATION_MS = 1000;

/** A pruned segment, and a partition that nobody has written to yet, do not exist on the broker. Both are empty. */
export async function unlessMissing<T>(answer: Promise<T>, fallback: T): Promise<T> {
  try {
    return await answer;
  } catch (error) {
    if (hasCode(error, 'TOPIC_NOT_FOUND')) return fallback;
    throw error;
  }
}

export class PulsarLog implements PartLog, BlockSource {
  readonly topic: PhysicalTopic;
  readonly density: Density;
  /** Throws TOPIC_NOT_FOUND if the topic that this is a part of has been deleted. */
  readonly #checkTopic: (signal: AbortSignal) => Promise<unknown>;
  /** By ledger, the entry that comes before its first. */
  readonly #previous = new Map<number, EntryPosition>();

  constructor(topic: PhysicalTopic, density: Density, checkTopic: (signal: AbortSignal) => Promise<unknown>) {
    this.topic = topic;
    this.density = density;
    this.#checkTopic = checkTopic;
  }

  async end(signal: AbortSignal): Promise<Offset> {
    const last = (await unlessMissing(findEnds(this.topic, signal), undefined))?.readable;
    return last ? toOffset(nextEntry(last)) : START;
  }

  async *read(from: Offset, to: Offset | null, readAhead: () => ReadAhead, signal: AbortSignal): AsyncGenerator<Block> {
    for (let start = from; ; await sleep(AWAIT_CREATION_MS, signal)) {
      try {
        const until = to === null ? null : await this.#readableUpTo(to, signal);
        if (until !== null && compareOffsets(start, until) >= 0) return;
        for await (const block of new BlockReader(this, start, until, readAhead).blocks(signal)) {
          start = block.to;
          yield block;
        }
        return;
      } catch (error) {
        if (!hasCode(error, 'TOPIC_NOT_FOUND')) throw error;
        await this.#checkTopic(signal);
        if (to !== null) return;
      }
    }
  }

  async before(offset: Offset, count: number, signal: AbortSignal): Promise<Offset | null> {
    const point = toPoint(offset);
    const { messagesPerEntry } = this.density;
    const wanted = Math.max(0, count - point.index);
    const entries = messagesPerEntry ? Math.ceil(wanted / messagesPerEntry) : Math.min(wanted, FIRST_STEP_ENTRIES);
    const earlier = await unlessMissing(this.#stepBack(point, entries, signal), undefined);
    if (earlier) return toOffset(earlier);
    return point.index > 0 ? toOffset(point) : null;
  }

  async entriesBefore(position: EntryPosition, count: number, signal: AbortSignal): Promise<EntryPosition> {
    const earlier = await this.#stepBack(position, count, signal);
    if (!earlier) return FIRST_ENTRY;
    const stepped = earlier.ledger === position.ledger ? position.entry - earlier.entry : count;
    return stepped < count ? this.entriesBefore(earlier, count - stepped, signal) : earlier;
  }

  async offsetAt(time: number, signal: AbortSignal): Promise<Offset> {
    const end = await this.end(signal);
    const until = toPoint(end);
    const [first, last] = await Promise.all([
      probe(this.topic, FIRST_ENTRY, until, signal),
      probe(this.topic, { ledger: until.ledger, entry: Math.max(0, until.entry - 1) }, until, signal),
    ]);
    if (!first || first.publishTime >= time) return START;
    if (last && last.publishTime < time) return end;
    return toOffset(
      nextEntry(await lastPassing(this.topic, first, until, ({ publishTime }) => publishTime < time, signal)),
    );
  }

  async measure(from: Offset, to: Offset, signal: AbortSignal): Promise<number> {
    const [first, until] = [toPoint(from), entryBeyond(toPoint(to))];
    if (first.ledger === until.ledger) return Math.max(0, until.entry - first.entry);
    const backlogFrom = (start: EntryPosition): Promise<number> =>
      unlessMissing(countFrom(this.topic, start, signal), 0);
    const [all, after] = await Promise.all([backlogFrom(first), backlogFrom(until)]);
    return Math.max(0, all - after);
  }

  /** Stops at the start of a ledger, unless it began there. Undefined when nothing is earlier. */
  async #stepBack(from: EntryPosition, entries: number, signal: AbortSignal): Promise<EntryPosition | undefined> {
    if (entries === 0) return undefined;
    let edge = from;
    if (from.entry === 0) {
      const previous = this.#previous.get(from.ledger) ?? (await this.#lastBefore(from, signal));
      if (!previous) return undefined;
      this.#previous.set(from.ledger, previous);
      edge = nextEntry(previous);
    }
    return { ledger: edge.ledger, entry: Math.max(0, edge.entry - entries) };
  }

  async #readableUpTo(to: Offset, signal: AbortSignal): Promise<Offset> {
    const wanted = entryBeyond(toPoint(to));
    const { until } = await readablePart(this.topic, wanted, signal);
    return compareEntries(until, wanted) < 0 ? toOffset(until) : to;
  }

  async #lastBefore(position: EntryPosition, signal: AbortSignal): Promise<EntryPosition | undefined> {
    const { until } = await readablePart(this.topic, position, signal);
    const first = await probe(this.topic, FIRST_ENTRY, until, signal);
    return first && lastPassing(this.topic, first, until, () => true, signal);
  }
}
