import type { Hole } from '../../../shared/model/coverage.ts';
import { asSentence, hasCode, WeirError } from '../../../shared/model/errors.ts';
import type { Cursor } from '../../../shared/model/message.ts';
import { compareOffsets, earlierOffset, laterOffset, START } from '../../../shared/model/offset.ts';
import type { Offset } from '../../../shared/model/offset.ts';
import type { Layout, Part } from '../../../shared/model/topic.ts';
import { mapLimited } from '../../async/flow.ts';
import { offered } from '../../brokers/adapter.ts';
import type { Extent, Topic } from '../../brokers/adapter.ts';
import { newTopicError } from '../connections/topic-identity.ts';
import { cutsAt } from './cursors.ts';
import type { ScanScope } from './cursors.ts';
import { askParts, withheldRanges } from './extents.ts';
import type { Answers } from './extents.ts';
import type { ScanContext } from './context.ts';
import { isEmpty, SEALED_END } from './part-range.ts';
import type { PartRange } from './part-range.ts';
import type { Place } from './place.ts';
import type { ProgressTracker } from './progress.ts';
import { resolvePlace } from './resolve-place.ts';
import { onceMoreIfLost } from './retry-budget.ts';
import { Decodings } from './schemas/decodings.ts';
import { coverTimeRange } from './time-range.ts';
import { withSubjects, withUncommitted } from './with-logs.ts';

const TOPICS_AT_ONCE = 4;
/**
 * Producers stamp the time, so a part is only nearly in time order. A time range reads this much more on each side,
 * and then keeps exactly the messages within it.
 */
const TIME_DISORDER_MS = 60_000;

/** Until this long after a part was sealed, a transaction that wrote to it may well be open still. */
const SETTLED_AFTER_MS = 3_600_000;

export interface ScanLimits {
  /** As it was typed. */
  key?: string | undefined;
  /** A key that is known to be stored as this text. */
  storedKey?: string | undefined;
  subject?: string | undefined;
  parts?: string[] | undefined;
  uncommitted?: boolean | undefined;
}

export interface ScanPlan {
  scanScopes: ScanScope[];
  /** One for every part of every topic, empty where there is nothing to read, so that no edge is lost. */
  partRanges: PartRange[];
  notBefore: number | undefined;
  notAfter: number | undefined;
}

/** A key is matched by its bytes, and nothing tells whether its producers gave those as text or as binary. */
function partsForKey(topic: Topic, layout: Layout, key: string): string[] | undefined {
  const routing = offered(topic, 'keyRouting');
  return routing && [...routing.locate(layout, key).parts, ...routing.locate(layout, key, 'binary').parts];
}

export async function resolveScope(
  scanContext: ScanContext,
  name: string,
  narrowing: ScanLimits,
  signal: AbortSignal,
): Promise<ScanScope> {
  scanContext.pool.warm();
  const {
    topic: opened,
    layout: current,
    identity,
  } = await onceMoreIfLost(() => scanContext.connection.topics.identified(name, signal));
  scanContext.pool.warm(opened.blockFormat);
  const whole = narrowing.uncommitted ? withUncommitted(opened) : opened;
  const { key: typed, subject, parts } = narrowing;
  const decodings = new Decodings(scanContext.connection.notes);
  const isStored = typed !== undefined && (await decodings.isStoredAsTyped(typed, opened, signal));
  const key = isStored ? typed : narrowing.storedKey;
  const topic = withSubjects(whole, { subject, key });
  const includes = (layout: Layout): ((part: Part) => boolean) => {
    const lineage = key === undefined ? undefined : partsForKey(topic, layout, key);
    const filters = [lineage, parts].flatMap((ids) => (ids ? [new Set(ids)] : []));
    return ({ id }) => filters.every((ids) => ids.has(id));
  };
  return { topic, whole, layout: current, identity, includes, storedKey: key };
}

/** Throws if the name of a topic that a scan began on now belongs to another. `since` is for `describeNewTopic`. */
export async function checkSameTopics(
  { connection }: ScanContext,
  scanScopes: ScanScope[],
  since: string,
  signal: AbortSignal,
): Promise<void> {
  await mapLimited(scanScopes, TOPICS_AT_ONCE, async ({ topic: { summary }, identity }) => {
    const now = await connection.topics.identityOf(summary.name, signal);
    if (now.replaces(identity.instance)) throw newTopicError(summary.name, since);
  });
}

/** With a `progress`, a topic that may not be read becomes a hole in it, unless that goes for all of them. */
export async function resolveScopes(
  scanContext: ScanContext,
  names: string[],
  narrowing: ScanLimits,
  signal: AbortSignal,
  progress?: ProgressTracker,
): Promise<ScanScope[]> {
  const refusals: { topic: string; error: WeirError }[] = [];
  const resolved = await mapLimited(names, TOPICS_AT_ONCE, (topic) =>
    resolveScope(scanContext, topic, narrowing, signal).catch((error: unknown) => {
      if (!progress || !hasCode(error, 'NOT_ALLOWED')) throw error;
      refusals.push({ topic, error });
      if (refusals.length === names.length) throw error;
      return [];
    }),
  );
  progress?.holes.adopt(
    refusals.map(({ topic, error }): Hole => {
      const message = `Not read: ${topic}. ${asSentence(error.message)}`;
      return { topic, part: null, reason: 'not-allowed', from: null, to: null, amount: null, message };
    }),
  );
  return [...new Map(resolved.flat().map((scanScope) => [scanScope.topic.summary.name, scanScope])).values()];
}

/** A part that a cursor does not name was made after the cursor was, so all of it lies ahead. */
export function rangesBetween(scanScope: ScanScope, from: Cursor, to: Cursor): PartRange[] {
  const { topic, layout } = scanScope;
  const included = scanScope.includes(layout);
  return layout.parts.map((part) =>
    included(part)
      ? { topic, part, from: from[part.id] ?? START, to: to[part.id] ?? START }
      : { topic, part, from: START, to: START, excluded: true },
  );
}

export function cursorFrom(partRanges: PartRange[], end: 'from' | 'to'): Cursor {
  return Object.fromEntries(
    partRanges
      .filter((partRange) => partRange.fixed || partRange[end] !== START)
      .map((partRange) => [partRange.part.id, partRange[end]]),
  );
}

export interface PlaceRange {
  from?: string | undefined;
  to?: string | undefined;
  /** See `Search.exact`. */
  exact?: boolean | undefined;
}

export interface PlanOptions {
  /** Is told of each part that planning waits for. With it, planning waits out a failover. */
  progress?: ProgressTracker | undefined;
  /** The scan will stop after a few messages, so a sealed part is looked at only if the scan gets there. */
  brief?: boolean | undefined;
}

export interface CutRange {
  partRange: PartRange;
  /** Of a part that answered. */
  extent?: Extent | undefined;
}

function isSettled({ state, sealedAt }: Part): boolean {
  return state === 'sealed' && Date.now() - (sealedAt ?? 0) > SETTLED_AFTER_MS;
}

/** The ranges of one topic between two places. A part that does not answer gets a range that tells why. */
export async function cutRanges(
  scanContext: ScanContext,
  scanScope: ScanScope,
  { from, to }: { from: Place; to: Place },
  { progress, brief }: PlanOptions,
  signal: AbortSignal,
): Promise<CutRange[]> {
  const { topic, layout } = scanScope;
  const included = scanScope.includes(layout);
  const hasTime = from.kind === 'time' || to.kind === 'time';
  const defersSealed = from.kind === 'latest' || (brief && !hasTime);
  const asked = layout.parts.filter((part) => included(part) && !(defersSealed && isSettled(part)));
  const extents = await askParts(topic, asked, (part) => topic.log(part).extent(signal), progress, signal);
  const answering = { ...scanScope, includes: () => (part: Part) => included(part) && !extents.failures.has(part.id) };
  const cutsOf = (place: Place, side: 'before' | 'after'): Promise<Answers<Offset>> | undefined =>
    place.kind === 'time' || place.kind === 'message'
      ? cutsAt(scanContext, answering, place, side, progress, signal)
      : undefined;
  const starts = await cutsOf(from, 'before');
  const ends = await cutsOf(to, 'after');

  return layout.parts.map((part): CutRange => {
    if (!included(part)) return { partRange: { topic, part, from: START, to: START, excluded: true } };
    const failure = extents.failures.get(part.id) ?? starts?.failures.get(part.id) ?? ends?.failures.get(part.id);
    const extent = failure === undefined ? extents.answers.get(part.id) : undefined;
    const cutOf = ({ kind }: Place, cuts: Answers<Offset> | undefined, open: Offset): Offset => {
      if (kind === 'latest') return SEALED_END;
      if (kind === 'earliest') return START;
      return cuts?.answers.get(part.id) ?? open;
    };
    const [first, last] = [cutOf(from, starts, START), cutOf(to, ends, SEALED_END)];
    const isUncut = failure !== undefined && (from.kind === 'message' || to.kind === 'message');
    if (!extent) return { partRange: { topic, part, from: first, to: last, failure, isUncut } };

    const { start, end } = extent;
    const within = (cut: Offset): Offset => (cut === SEALED_END ? end : earlierOffset(laterOffset(cut, start), end));
    const partRange: PartRange = { topic, part, from: within(first), to: within(last), fixed: true };
    if (compareOffsets(partRange.from, partRange.to) > 0) {
      if (to.kind === 'time') partRange.to = partRange.from;
      else partRange.from = partRange.to;
    }
    // What a transaction holds back lies at the end, but can have any time where producers stamp it.
    const reachesHeld =
      to.kind === 'latest' || (to.kind === 'time' && (partRange.to === end || topic.log(part).timeOrder !== 'rising'));
    if (reachesHeld) partRange.omitted = withheldRanges(partRange, extent);
    return { partRange, extent };
  });
}

function widened(place: Place, byMs: number): Place {
  return place.kind === 'time' ? { kind: 'time', time: place.time + byMs } : place;
}

export function withExtents(cut: CutRange[]): { partRange: PartRange; extent: Extent }[] {
  return cut.flatMap(({ partRange, extent }) => (extent ? { partRange, extent } : []));
}

/** Fixes what a scan will read, its start and end included, before it reads anything. */
export async function planRange(
  scanContext: ScanContext,
  scanScopes: ScanScope[],
  range: PlaceRange,
  signal: AbortSignal,
  options: PlanOptions = {},
): Promise<ScanPlan> {
  const [first] = scanScopes;
  if (!first) throw new WeirError('INVALID_INPUT', 'Name at least one topic.');
  const from = await resolvePlace(scanContext, first, range.from ?? 'earliest', signal);
  const after = from.kind === 'time' ? from.time : undefined;
  const to = await resolvePlace(scanContext, first, range.to ?? 'latest', signal, { after });
  if (scanScopes.length > 1 && (from.kind === 'message' || to.kind === 'message')) {
    throw new WeirError('INVALID_INPUT', 'A position belongs to one topic. For several topics, give a time.');
  }
  const notBefore = from.kind === 'time' ? from.time : undefined;
  const notAfter = to.kind === 'time' ? to.time : undefined;
  const reversed = (): WeirError =>
    new WeirError('INVALID_INPUT', `The range starts (${range.from}) after it ends (${range.to}).`);
  if (notBefore !== undefined && notAfter !== undefined && notBefore > notAfter) throw reversed();
  const placesIn = ({ topic, layout }: ScanScope): { from: Place; to: Place } => {
    // Where the broker stamps the times, the cut is exact. An index of heads needs that, since it answers for exactly
    // the cut that it is given.
    const slackMs = layout.parts.every((part) => topic.log(part).timeOrder === 'rising') ? 0 : TIME_DISORDER_MS;
    return { from: widened(from, -slackMs), to: widened(to, slackMs) };
  };
  const cut = (
    await mapLimited(scanScopes, TOPICS_AT_ONCE, (scanScope) =>
      cutRanges(scanContext, scanScope, placesIn(scanScope), options, signal),
    )
  ).flat();
  const partRanges = cut.map(({ partRange }) => partRange);
  // Two messages in order enclose at least themselves, unless the scan leaves their parts out.
  if (
    from.kind === 'message' &&
    to.kind === 'message' &&
    partRanges.every((partRange) => isEmpty(partRange) && !partRange.excluded)
  ) {
    throw reversed();
  }
  await coverTimeRange(scanContext, withExtents(cut), { notBefore, notAfter, exact: range.exact }, signal);
  return { scanScopes, partRanges, notBefore, notAfter };
}
