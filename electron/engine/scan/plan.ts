import type { Hole } from '../../../shared/model/coverage.ts';
import { asSentence, hasCode, WeirError } from '../../../shared/model/errors.ts';
import type { Cursor } from '../../../shared/model/message.ts';
import { compareOffsets, earlierOffset, laterOffset, START } from '../../../shared/model/offset.ts';
import type { Offset } from '../../../shared/model/offset.ts';
import type { Layout, Part } from '../../../shared/model/topic.ts';
import { mapLimited } from '../../async/flow.ts';
import { offered } from '../../brokers/adapter.ts';
import type { Extent, Topic } from '../../brokers/adapter.ts';
import { cutsAt } from './cursors.ts';
import type { Territory } from './cursors.ts';
import { askParts, withheldRanges } from './extents.ts';
import type { Answers } from './extents.ts';
import type { Workbench } from './lane-reader.ts';
import { isEmpty, SEALED_END } from './lane.ts';
import type { Lane } from './lane.ts';
import type { Place } from './place.ts';
import type { Progress } from './progress.ts';
import { resolvePlace } from './resolve-place.ts';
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

export interface Narrowing {
  key?: string | undefined;
  subject?: string | undefined;
  parts?: string[] | undefined;
  uncommitted?: boolean | undefined;
}

export interface Plan {
  territories: Territory[];
  /** One for every part of every topic, empty where there is nothing to read, so that no edge is lost. */
  lanes: Lane[];
  notBefore: number | undefined;
  notAfter: number | undefined;
}

/** A key is matched by its bytes, and nothing tells whether its producers gave those as text or as binary. */
function partsForKey(topic: Topic, layout: Layout, key: string): string[] | undefined {
  const routing = offered(topic, 'keyRouting');
  return routing && [...routing.locate(layout, key).parts, ...routing.locate(layout, key, 'binary').parts];
}

export async function survey(
  bench: Workbench,
  name: string,
  narrowing: Narrowing,
  signal: AbortSignal,
): Promise<Territory> {
  bench.pool.warm();
  const opened = await bench.connection.topic(name, signal);
  const whole = narrowing.uncommitted ? withUncommitted(opened) : opened;
  const topic = withSubjects(whole, narrowing);
  const includes = (layout: Layout): ((part: Part) => boolean) => {
    const { key, parts } = narrowing;
    const lineage = key === undefined ? undefined : partsForKey(topic, layout, key);
    const filters = [lineage, parts].flatMap((ids) => (ids ? [new Set(ids)] : []));
    return ({ id }) => filters.every((ids) => ids.has(id));
  };
  return { topic, whole, layout: await topic.layout(signal), includes };
}

/** With a `progress`, a topic that may not be read becomes a hole in it, unless that goes for all of them. */
export async function surveyAll(
  bench: Workbench,
  names: string[],
  narrowing: Narrowing,
  signal: AbortSignal,
  progress?: Progress,
): Promise<Territory[]> {
  const refusals: { topic: string; error: WeirError }[] = [];
  const surveyed = await mapLimited(names, TOPICS_AT_ONCE, (topic) =>
    survey(bench, topic, narrowing, signal).catch((error: unknown) => {
      if (!progress || !hasCode(error, 'NOT_ALLOWED') || refusals.push({ topic, error }) === names.length) throw error;
      return [];
    }),
  );
  progress?.holes.adopt(
    refusals.map(({ topic, error }): Hole => {
      const message = `Not read: ${topic}. ${asSentence(error.message)}`;
      return { topic, part: null, reason: 'not-allowed', from: null, to: null, amount: null, message };
    }),
  );
  return [...new Map(surveyed.flat().map((territory) => [territory.topic.summary.name, territory])).values()];
}

/** A part that a cursor does not name was made after the cursor was, so all of it lies ahead. */
export function lanesBetween(territory: Territory, from: Cursor, to: Cursor): Lane[] {
  const { topic, layout } = territory;
  const included = territory.includes(layout);
  return layout.parts.map((part) =>
    included(part)
      ? { topic, part, from: from[part.id] ?? START, to: to[part.id] ?? START }
      : { topic, part, from: START, to: START, excluded: true },
  );
}

export function cursorFrom(lanes: Lane[], end: 'from' | 'to'): Cursor {
  return Object.fromEntries(
    lanes.filter((lane) => lane.fixed || lane[end] !== START).map((lane) => [lane.part.id, lane[end]]),
  );
}

export interface Range {
  from?: string | undefined;
  to?: string | undefined;
  /** See `Search.exact`. */
  exact?: boolean | undefined;
}

export interface PlanOptions {
  /** Hears of a part that is being waited for, and makes the plan wait out a failover. */
  progress?: Progress | undefined;
  /** The scan will stop after a few messages, so a sealed part is looked at only if the scan gets there. */
  brief?: boolean | undefined;
}

export interface CutLane {
  lane: Lane;
  /** Of a part that answered. */
  extent?: Extent | undefined;
}

function isSettled({ state, sealedAt }: Part): boolean {
  return state === 'sealed' && Date.now() - (sealedAt ?? 0) > SETTLED_AFTER_MS;
}

/** The lanes of one topic between two places. A part that does not answer gets a lane that tells why. */
export async function cutLanes(
  bench: Workbench,
  territory: Territory,
  { from, to }: { from: Place; to: Place },
  { progress, brief }: PlanOptions,
  signal: AbortSignal,
): Promise<CutLane[]> {
  const { topic, layout } = territory;
  const included = territory.includes(layout);
  const hasTime = from.kind === 'time' || to.kind === 'time';
  const defersSealed = from.kind === 'latest' || (brief && !hasTime);
  const asked = layout.parts.filter((part) => included(part) && !(defersSealed && isSettled(part)));
  const extents = await askParts(topic, asked, (part) => topic.log(part).extent(signal), progress, signal);
  const answering = { ...territory, includes: () => (part: Part) => included(part) && !extents.failures.has(part.id) };
  const cutsOf = (place: Place, side: 'before' | 'after'): Promise<Answers<Offset>> | undefined =>
    place.kind === 'time' || place.kind === 'message'
      ? cutsAt(bench, answering, place, side, progress, signal)
      : undefined;
  const starts = await cutsOf(from, 'before');
  const ends = await cutsOf(to, 'after');

  return layout.parts.map((part): CutLane => {
    if (!included(part)) return { lane: { topic, part, from: START, to: START, excluded: true } };
    const failure = extents.failures.get(part.id) ?? starts?.failures.get(part.id) ?? ends?.failures.get(part.id);
    const extent = failure === undefined ? extents.answers.get(part.id) : undefined;
    const cutOf = ({ kind }: Place, cuts: Answers<Offset> | undefined, open: Offset): Offset =>
      kind === 'latest' ? SEALED_END : kind === 'earliest' ? START : (cuts?.answers.get(part.id) ?? open);
    const [first, last] = [cutOf(from, starts, START), cutOf(to, ends, SEALED_END)];
    const isUncut = failure !== undefined && (from.kind === 'message' || to.kind === 'message');
    if (!extent) return { lane: { topic, part, from: first, to: last, failure, isUncut } };

    const { start, end } = extent;
    const within = (cut: Offset): Offset => (cut === SEALED_END ? end : earlierOffset(laterOffset(cut, start), end));
    const lane: Lane = { topic, part, from: within(first), to: within(last), fixed: true };
    if (compareOffsets(lane.from, lane.to) > 0) {
      if (to.kind === 'time') lane.to = lane.from;
      else lane.from = lane.to;
    }
    // What a transaction holds back lies at the end, but can have any time where producers stamp it.
    const reachesHeld =
      to.kind === 'latest' || (to.kind === 'time' && (lane.to === end || topic.log(part).timeOrder !== 'rising'));
    if (reachesHeld) lane.omitted = withheldRanges(lane, extent);
    return { lane, extent };
  });
}

function widened(place: Place, byMs: number): Place {
  return place.kind === 'time' ? { kind: 'time', time: place.time + byMs } : place;
}

export function withExtents(lanes: CutLane[]): { lane: Lane; extent: Extent }[] {
  return lanes.flatMap(({ lane, extent }) => (extent ? { lane, extent } : []));
}

/** Fixes what a scan will read, its start and end included, before it reads anything. */
export async function planRange(
  bench: Workbench,
  territories: Territory[],
  range: Range,
  signal: AbortSignal,
  options: PlanOptions = {},
): Promise<Plan> {
  const [first] = territories;
  if (!first) throw new WeirError('INVALID_INPUT', 'Name at least one topic.');
  const from = await resolvePlace(bench, first, range.from ?? 'earliest', signal);
  const after = from.kind === 'time' ? from.time : undefined;
  const to = await resolvePlace(bench, first, range.to ?? 'latest', signal, { after });
  if (territories.length > 1 && (from.kind === 'message' || to.kind === 'message')) {
    throw new WeirError('INVALID_INPUT', 'A position belongs to one topic. For several topics, give a time.');
  }
  const notBefore = from.kind === 'time' ? from.time : undefined;
  const notAfter = to.kind === 'time' ? to.time : undefined;
  const reversed = (): WeirError =>
    new WeirError('INVALID_INPUT', `The range starts (${range.from}) after it ends (${range.to}).`);
  if (notBefore !== undefined && notAfter !== undefined && notBefore > notAfter) throw reversed();
  const placesIn = ({ topic, layout }: Territory): { from: Place; to: Place } => {
    // An index of heads answers for the very cut that it is given, so times that rise are cut exactly.
    const slackMs = layout.parts.every((part) => topic.log(part).timeOrder === 'rising') ? 0 : TIME_DISORDER_MS;
    return { from: widened(from, -slackMs), to: widened(to, slackMs) };
  };
  const cut = (
    await mapLimited(territories, TOPICS_AT_ONCE, (territory) =>
      cutLanes(bench, territory, placesIn(territory), options, signal),
    )
  ).flat();
  const lanes = cut.map(({ lane }) => lane);
  // Two messages in order enclose at least themselves, unless the scan leaves their parts out.
  if (from.kind === 'message' && to.kind === 'message' && lanes.every((lane) => isEmpty(lane) && !lane.excluded)) {
    throw reversed();
  }
  await coverTimeRange(bench, withExtents(cut), { notBefore, notAfter, exact: range.exact }, signal);
  return { territories, lanes, notBefore, notAfter };
}
