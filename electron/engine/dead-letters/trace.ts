import { faultyHoles } from '../../../shared/model/coverage.ts';
import { REPLAY_HEADER } from '../../../shared/model/dead-letter.ts';
import { hasCode, WeirError } from '../../../shared/model/errors.ts';
import { compareOffsets, earlierOffset, laterOffset, offsetAfter } from '../../../shared/model/offset.ts';
import type { Offset } from '../../../shared/model/offset.ts';
import type { Layout, Part } from '../../../shared/model/topic.ts';
import { offered } from '../../brokers/adapter.ts';
import type { Topic } from '../../brokers/adapter.ts';
import { headerText } from '../../brokers/dead-letters.ts';
import { Log } from '../../log/log.ts';
import { failedRange, reasonFor } from '../scan/holes.ts';
import { RangeReader } from '../scan/range-reader.ts';
import type { PackedRecord } from '../scan/filter/packed.ts';
import type { OmittedRange } from '../scan/part-range.ts';
import type { Span } from './body-file.ts';
import type { Letter, Newer } from './letter.ts';
import { LetterMap } from './letter-map.ts';
import { grouped, kept } from './lists.ts';
import type { MessageSet } from './message-set.ts';
import { nounOf } from './noun.ts';
import { NewestByKey } from './newest-by-key.ts';
import { topicIfAny } from './queues.ts';
import { recordsIn } from './records.ts';
import { firstFailures } from './returns.ts';

const log = new Log('dead-letters');

/** After this many messages without an original, starting a reader at the next one is quicker than reading on. */
const SKIP_AHEAD_AFTER_MESSAGES = 5000;
const CLOCK_SKEW_MS = 1000;

export interface Supersession {
  /** For each letter whose key has had a newer message, the newest. Weir's own copies do not count. */
  newer: LetterMap<Newer>;
  /** False if a source could not be read to its end. */
  complete: boolean;
}

/** Where the pointers themselves are in a set's file. It is kept only for a queue that can acknowledge them. */
const pointerSpans = new WeakMap<MessageSet, LetterMap<Span>>();

/** Where the letter is as its queue has it, even if it is a pointer that has taken its original's content. */
export function ownSpanOf(messageSet: MessageSet, letter: Letter): Span {
  return pointerSpans.get(messageSet)?.get(letter) ?? letter;
}

function keepOwnSpan(messageSet: MessageSet, letter: Letter): void {
  if (!offered(letter.storedIn, 'deadLetters')?.acknowledge) return;
  const { at, size } = ownSpanOf(messageSet, letter);
  if (!pointerSpans.has(messageSet)) pointerSpans.set(messageSet, new LetterMap());
  pointerSpans.get(messageSet)!.set(letter, { at, size });
}

export function byOriginOffset(one: Letter, other: Letter): number {
  return compareOffsets(one.originOffset!, other.originOffset!);
}

/** One pass over one source. It finds the letters' originals, and while `budget` lasts, their keys' newest messages. */
class Tracer {
  readonly newest: NewestByKey;
  readonly firstOf: (letter: Letter) => Letter;
  budget: number;
  /** No range that could hold a newer message was left unread. */
  isWhole = true;
  readonly #messageSet: MessageSet;
  readonly #source: Topic;
  readonly #letters: Letter[];
  /**
   * The letters whose originals are not found yet, in the order of their offsets. `#wanted` has those that the current
   * part can hold.
   */
  readonly #sought: Letter[];
  #wanted: Letter[] = [];
  #next = 0;
  readonly #reader: RangeReader<'packed' | 'envelope'>;

  constructor(messageSet: MessageSet, source: Topic, letters: Letter[], budget: number) {
    this.#messageSet = messageSet;
    this.#source = source;
    this.#letters = letters;
    this.budget = budget;
    this.firstOf = firstFailures(messageSet.letters, budget > 0 ? letters : []);
    const sought = kept(letters, ({ original, originOffset }) => original === null && originOffset !== null);
    this.#sought = sought.toSorted(byOriginOffset);
    this.newest = new NewestByKey(budget > 0 ? letters : []);
    const shape = sought.some(({ isPointer }) => isPointer) ? 'packed' : 'envelope';
    this.#reader = new RangeReader(
      messageSet.scanContext,
      { criteria: {}, shape },
      { expected: SKIP_AHEAD_AFTER_MESSAGES },
    );
  }

  /** A part that fails costs only the letters whose originals may be in it. */
  async trace(part: Part, signal: AbortSignal): Promise<void> {
    this.#wanted = kept(this.#sought, ({ originPart }) => (originPart ?? part.id) === part.id);
    this.#next = 0;
    if (this.#wanted.length === 0 && this.budget <= 0) return;
    try {
      await this.#trace(part, signal);
    } catch (error) {
      if (signal.aborted || reasonFor(error) !== 'unreachable') throw error;
      this.#recordUnread(failedRange({ topic: this.#source, part, from: null, to: null }, 'unreachable', error));
    }
  }

  /** An original in a range that was removed is gone. In any other that was not read, it may still be there. */
  #recordUnread(range: OmittedRange): void {
    this.isWhole = false;
    const { reason, from, to } = range;
    const isWithin = (offset: Offset): boolean =>
      (from === null || compareOffsets(from, offset) <= 0) && (to === null || compareOffsets(offset, to) < 0);
    const hidden = this.#wanted.filter(({ original, originOffset }) => original === null && isWithin(originOffset!));
    if (reason === 'removed' || hidden.length === 0) return;
    this.#messageSet.untraced.holes.add(range);
    for (const letter of hidden) this.#messageSet.untraced.letters.add(letter);
  }

  async #trace(part: Part, signal: AbortSignal): Promise<void> {
    const { start, end, withheld } = await this.#source.log(part).extent(signal);
    if (withheld) this.#recordUnread({ topic: this.#source, part, from: end, ...withheld });
    let from = start;
    if (this.budget > 0) {
      for await (const to of this.#read(
        part,
        laterOffset(start, await this.#startOf(part, end, signal)),
        end,
        signal,
      )) {
        from = to;
        if (this.budget <= 0) break;
      }
      if (this.budget > 0) return;
    }
    this.#passBefore(from);
    while (this.#nextWanted !== undefined && compareOffsets(this.#nextWanted, end) < 0) {
      const until = earlierOffset(end, offsetAfter(this.#wanted.at(-1)!.originOffset!));
      // The budget falls by one for each message read, so it also measures the distance from the last original.
      let budgetAtLastOriginal = this.budget;
      let lastNext = this.#next;
      let skipsAhead = false;
      for await (const to of this.#read(part, this.#nextWanted, until, signal)) {
        this.#passBefore(to);
        if (this.#next > lastNext) {
          budgetAtLastOriginal = this.budget;
          lastNext = this.#next;
        }
        skipsAhead = budgetAtLastOriginal - this.budget > SKIP_AHEAD_AFTER_MESSAGES;
        if (skipsAhead) break;
      }
      if (!skipsAhead) return;
    }
  }

  get #nextWanted(): Offset | undefined {
    return this.#wanted[this.#next]?.originOffset ?? undefined;
  }

  #passBefore(cut: Offset): void {
    while (this.#nextWanted !== undefined && compareOffsets(this.#nextWanted, cut) < 0) this.#next++;
  }

  /** Where to begin searching for newer messages: nothing before the oldest original can supersede a letter. */
  async #startOf(part: Part, end: Offset, signal: AbortSignal): Promise<Offset> {
    let start = end;
    let since = Infinity;
    for (const letter of this.#letters) {
      const { originPart, originOffset: offset, originTime, time } = this.firstOf(letter);
      if (offset === null) since = Math.min(since, time);
      else if ((originPart ?? part.id) === part.id) start = earlierOffset(start, offset);
      else if (part.parents.length > 0) since = Math.min(since, originTime ?? 0);
    }
    if (since === Infinity) return start;
    return earlierOffset(start, await this.#source.log(part).offsetAt(since, signal));
  }

  /** Yields how far it has got. */
  async *#read(part: Part, from: Offset, to: Offset, signal: AbortSignal): AsyncGenerator<Offset> {
    for await (const run of this.#reader.forward({ topic: this.#source, part, from, to }, signal)) {
      for (const record of recordsIn(run)) {
        let originalOf: Letter | undefined;
        for (this.#passBefore(record.offset); this.#nextWanted === record.offset; this.#next++) {
          const letter = this.#wanted[this.#next]!;
          // A topic that was made again gives the same offset to a later message.
          const isLater = record.publishedAt > letter.time + CLOCK_SKEW_MS || (part.createdAt ?? 0) > letter.time;
          if (letter.isPointer && isLater) continue;
          if (letter.isPointer) await this.#takeContent(letter, record);
          originalOf = letter;
          letter.original = 'found';
          letter.originPart = part.id;
          letter.originTime = record.publishedAt;
          letter.schema ??= this.#messageSet.schemaOf(this.#source, record.schemaVersion);
        }
        if (this.budget > 0) this.#noteNewest(part, record, originalOf);
      }
      if (run.omitted) this.#recordUnread({ topic: this.#source, part, from: run.from, to: run.to, ...run.omitted });
      this.budget -= run.scanned;
      yield run.to;
    }
  }

  async #takeContent(letter: Letter, original: PackedRecord): Promise<void> {
    const at = await this.#messageSet.bodies.append(original.bytes);
    keepOwnSpan(this.#messageSet, letter);
    Object.assign(letter, { at, size: original.bytes.length, key: original.orderedBy, schema: null });
    letter.returnOf ??= headerText(original, REPLAY_HEADER);
    for (const name of original.headerNames) this.#messageSet.headerNames.add(name);
    this.newest.addKeyOf(letter);
  }

  #noteNewest(part: Part, record: PackedRecord, originalOf: Letter | undefined): void {
    const { orderedBy: key, offset, publishedAt: time } = record;
    if (key === null || !this.newest.has(key)) return;
    if (!record.headerNames.includes(REPLAY_HEADER)) {
      this.newest.note(key, { part: part.id, offset, time }, originalOf);
    }
  }
}

function isNewer(newest: Newer, { originPart, originOffset, originTime, time }: Letter, layout: Layout): boolean {
  if (originOffset === null) return newest.time > time;
  if ((originPart ?? newest.part) === newest.part) return compareOffsets(newest.offset, originOffset) > 0;
  const { parents = [] } = layout.parts.find(({ id }) => id === newest.part) ?? {};
  return parents.includes(originPart!) || newest.time > (originTime ?? time);
}

/** Letters without an original and without a schema are assumed to have the source's newest. */
async function assumeSchemas(
  messageSet: MessageSet,
  source: Topic,
  letters: Letter[],
  signal: AbortSignal,
): Promise<void> {
  if (letters.length === 0) return;
  const schemas = offered(source, 'schemas');
  // Where the bytes name their schema, a letter that names none has none.
  const newest = schemas?.idsInBytes ? null : ((await schemas?.list(signal))?.at(-1)?.version ?? null);
  for (const letter of letters) {
    if (letter.schema || letter.isPointer || newest === null) continue;
    letter.schema = messageSet.schemaOf(source, newest);
    letter.schemaAssumed = true;
  }
}

/** Marks the letters whose originals were not found. */
async function markNotFound(
  messageSet: MessageSet,
  source: Topic,
  letters: Letter[],
  signal: AbortSignal,
): Promise<void> {
  const rest = letters.filter((letter) => letter.original === null && !messageSet.untraced.letters.has(letter));
  await assumeSchemas(messageSet, source, rest, signal);
  for (const letter of rest) letter.original = letter.originOffset === null ? 'unknown' : 'gone';
}

/**
 * Finds the letters' originals, which give their part, their schema, and a pointer's content.
 * With a budget of messages to read, it also finds the letters that a newer message has superseded.
 */
export async function trace(
  messageSet: MessageSet,
  letters: Letter[],
  signal: AbortSignal,
  budget = 0,
): Promise<Supersession> {
  const found: Supersession = { newer: new LetterMap(), complete: true };
  const due = budget > 0 ? letters : letters.filter(({ original }) => original === null);
  for (const [name, ofSource] of grouped(due, ({ source }) => source)) {
    const source = name === null ? undefined : await topicIfAny(messageSet.scanContext.connection, name, signal);
    try {
      if (!source) {
        found.complete = false;
        continue;
      }
      const layout = await source.layout(signal);
      const tracer = new Tracer(messageSet, source, ofSource, budget);
      for (const part of layout.parts) await tracer.trace(part, signal);
      await markNotFound(messageSet, source, ofSource, signal);
      found.complete &&= tracer.budget > 0 && tracer.isWhole;
      for (const letter of ofSource) {
        const newest = letter.key === null ? null : tracer.newest.get(letter.key);
        if (newest && isNewer(newest, tracer.firstOf(letter), layout)) found.newer.set(letter, newest);
      }
    } catch (error) {
      if (!hasCode(error, 'NOT_ALLOWED', 'TOPIC_NOT_FOUND')) throw error;
      found.complete = false;
      // A user who may only write to the source still gets its schemas.
      const unread = ofSource.filter(({ original }) => original === null);
      if (source)
        await assumeSchemas(messageSet, source, unread, signal).catch(log.drop("Could not list a source's schemas"));
    }
  }
  for (const letter of due) {
    if (letter.original === 'found') messageSet.untraced.letters.delete(letter);
    letter.original ??= 'unknown';
  }
  return found;
}

/** Tries again where a source could not be read, and fails if it still cannot: a copy needs its original's place and schema. */
export async function traceForReplay(
  messageSet: MessageSet,
  letters: Letter[],
  signal: AbortSignal,
  budget: number,
): Promise<Supersession> {
  const { untraced } = messageSet;
  for (const letter of untraced.letters) letter.original = null;
  untraced.letters.clear();
  untraced.holes.remove(() => true);
  const supersession = await trace(messageSet, letters, signal, budget);
  const [hole] = faultyHoles({ holes: untraced.holes.list() });
  if (!hole) return supersession;
  throw new WeirError(
    'BROKER_UNAVAILABLE',
    `The originals of some ${nounOf(messageSet)}s cannot be looked up. ${hole.message}`,
    {
      hint: 'Replay again later, or choose others.',
    },
  );
}
