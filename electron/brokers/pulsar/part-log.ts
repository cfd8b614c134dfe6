import { hasCode } from '../../../shared/model/errors.ts';
import { compareOffsets, earlierOffset, laterOffset, START } from '../../../shared/model/offset.ts';
import type { Offset } from '../../../shared/model/offset.ts';
import { sleep } from '../../async/flow.ts';
import type { EntryPosition } from '../../pulsar-client/core/entry-reader.ts';
import type { Extent, PartLog, ReadAhead } from '../adapter.ts';
import { omittedBlock } from '../block.ts';
import type { Block, Omission } from '../block.ts';
import { BlockBuilder } from './block-format.ts';
import { BlockReader } from './block-reader.ts';
import type { BlockSource, Density } from './block-reader.ts';
import { compareEntries, entryBeyond, FIRST_ENTRY, nextEntry, toOffset, toPoint } from './offsets.ts';
import { countFrom, markDeleteAt } from './physical-topic.ts';
import type { PhysicalTopic } from './physical-topic.ts';
import { findEnds, findHeld, findStart, readablePart } from './readable-end.ts';
import type { HeldRange } from './readable-end.ts';
import { lastPassing, probe } from './seek.ts';

/** Until an entry has been seen, each could hold a thousand messages. */
const FIRST_STEP_ENTRIES = 2;
const AWAIT_CREATION_MS = 1000;

export const TRIMMED: Omission = {
  reason: 'removed',
  cause:
    'The log now starts after it: retention, a truncation or a new topic of this name took whatever was written there.',
};
/** A follower has no end that shows what was there, and the broker does not tell how long a trimmed ledger was. */
function trimmedUnderFollower(from: Offset): Omission {
  const cause = 'The log now starts after it, and the broker does not tell whether anything was written there.';
  // A ledger that is still empty is replaced whenever its topic is loaded again.
  const { entry, index } = toPoint(from);
  return { reason: entry === 0 && index === 0 ? 'assumed' : 'removed', cause: `Messages may have been lost. ${cause}` };
}

const PRUNED: Omission = { reason: 'removed', cause: 'The broker has removed that part of the topic.' };

const HOLDS: Record<HeldRange['evidence'], Omission> = {
  told: { reason: 'held', cause: 'An open transaction holds it back.' },
  resent: {
    reason: 'held',
    cause:
      'The broker sends what comes before it and no more, as behind an open transaction. Its metrics do not confirm one.',
  },
  none: {
    reason: 'unreachable',
    cause: 'The broker stores it and sends none of it. Its metrics do not confirm an open transaction.',
  },
};

function heldBack({ entries, evidence }: HeldRange): Omission {
  return { ...HOLDS[evidence], amount: { count: entries, unit: 'entries' } };
}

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
  /** A cluster never reuses a ledger's id. */
  readonly hasUniqueOffsets = true;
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

  get messagesPerUnit(): number | undefined {
    return this.density.messagesPerEntry;
  }

  extent(signal: AbortSignal): Promise<Extent> {
    return unlessMissing(this.#findExtent(signal), { start: START, end: START });
  }

  /** The cut before the oldest entry that is stored. */
  async start(signal: AbortSignal): Promise<Offset> {
    return toOffset(await findStart(this.topic, await markDeleteAt(this.topic, 'latest', signal), signal));
  }

  async *read(from: Offset, to: Offset | null, readAhead: () => ReadAhead, signal: AbortSignal): AsyncGenerator<Block> {
    for (let start = from; ; await sleep(AWAIT_CREATION_MS, signal)) {
      try {
        const blocks = to === null ? this.#follow(start, readAhead, signal) : this.#range(start, to, readAhead, signal);
        for await (const block of blocks) {
          start = block.to;
          yield block;
        }
        return;
      } catch (error) {
        if (!hasCode(error, 'TOPIC_NOT_FOUND')) throw error;
        await this.#checkTopic(signal);
        if (to !== null) return yield omittedBlock(start, to, PRUNED);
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
    if (first) this.density.messagesPerEntry ??= Math.max(first.messageCount, last?.messageCount ?? 1);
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

  async #findExtent(signal: AbortSignal): Promise<Extent> {
    const ends = await findEnds(this.topic, signal);
    const held = await findHeld(this.topic, ends, signal);
    const { readable, stored } = ends;
    // Even an empty log has a place, from which a follower can later tell that messages have come and gone.
    const first = toOffset(await findStart(this.topic, stored, signal));
    const end = readable ? toOffset(nextEntry(readable)) : first;
    const start = earlierOffset(first, end);
    return { start, end, withheld: held && { ...heldBack(held), to: stored ? toOffset(nextEntry(stored)) : null } };
  }

  async *#range(from: Offset, to: Offset, readAhead: () => ReadAhead, signal: AbortSignal): AsyncGenerator<Block> {
    const wanted = entryBeyond(toPoint(to));
    const { until, held } = await readablePart(this.topic, wanted, signal);
    const readable = compareEntries(until, wanted) < 0 ? toOffset(until) : to;
    let start = from;
    while (compareOffsets(start, readable) < 0) {
      for await (const block of new BlockReader(this, start, readable, readAhead).blocks(signal)) {
        start = block.to;
        yield block;
      }
      if (compareOffsets(start, readable) < 0) start = yield* this.#crossGap(start, readable, TRIMMED, signal);
    }
    if (compareOffsets(start, to) < 0)
      yield* this.#pass(start, to, { gone: TRIMMED, rest: held && heldBack(held) }, signal);
  }

  async *#follow(from: Offset, readAhead: () => ReadAhead, signal: AbortSignal): AsyncGenerator<Block> {
    // A reader cannot tell by itself what went while it was away, unless something is left.
    let start = from === START ? from : laterOffset(from, await this.start(signal));
    if (start !== from) yield omittedBlock(from, start, trimmedUnderFollower(from));
    for (;;) {
      for await (const block of new BlockReader(this, start, null, readAhead).blocks(signal)) {
        start = block.to;
        yield block;
      }
      start = yield* this.#crossGap(
        start,
        laterOffset(start, await this.end(signal)),
        trimmedUnderFollower(start),
        signal,
      );
    }
  }

  /** A reader's cursor was moved, or may have been. A new reader shows what is really next, and gives where that is. */
  async *#crossGap(from: Offset, to: Offset, gone: Omission, signal: AbortSignal): AsyncGenerator<Block, Offset> {
    const next = await probe(this.topic, toPoint(from), entryBeyond(toPoint(to)), signal);
    const resumesAt = next ? laterOffset(from, toOffset(next)) : to;
    if (resumesAt !== from) yield* this.#pass(from, resumesAt, { gone }, signal);
    return resumesAt;
  }

  /** Covers a range that the broker sends nothing of. Whatever of it lies before the log's start is `gone`. */
  async *#pass(
    from: Offset,
    to: Offset,
    { gone, rest }: { gone: Omission; rest?: Omission | undefined },
    signal: AbortSignal,
  ): AsyncGenerator<Block> {
    const kept = from === START ? from : earlierOffset(to, laterOffset(from, await this.start(signal)));
    if (kept !== from) yield omittedBlock(from, kept, gone);
    if (kept !== to) yield rest ? omittedBlock(kept, to, rest) : new BlockBuilder().finish(kept, to);
  }

  async #lastBefore(position: EntryPosition, signal: AbortSignal): Promise<EntryPosition | undefined> {
    const { until } = await readablePart(this.topic, position, signal);
    const first = await probe(this.topic, FIRST_ENTRY, until, signal);
    return first && lastPassing(this.topic, first, until, () => true, signal);
  }
}
