import { WeirError } from '../../../shared/model/errors.ts';
import type { Cursor } from '../../../shared/model/message.ts';
import { START } from '../../../shared/model/offset.ts';
import type { Layout, Part } from '../../../shared/model/topic.ts';
import { mapLimited } from '../../async/flow.ts';
import { offered } from '../../brokers/adapter.ts';
import type { Topic } from '../../brokers/adapter.ts';
import { cursorAt } from './cursors.ts';
import type { Territory } from './cursors.ts';
import type { Workbench } from './lane-reader.ts';
import { isEmpty } from './lane.ts';
import type { Lane } from './lane.ts';
import { parsePlace } from './place.ts';
import type { Place } from './place.ts';
import { withSubjects, withUncommitted } from './with-logs.ts';

const TOPICS_AT_ONCE = 4;
/**
 * Producers stamp the time, so a part is only nearly in time order. A time range reads this much more on each side,
 * and then keeps exactly the messages within it.
 */
const TIME_DISORDER_MS = 60_000;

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

export async function surveyAll(
  bench: Workbench,
  names: string[],
  narrowing: Narrowing,
  signal: AbortSignal,
): Promise<Territory[]> {
  const territories = await mapLimited(names, TOPICS_AT_ONCE, (name) => survey(bench, name, narrowing, signal));
  return [...new Map(territories.map((territory) => [territory.topic.summary.name, territory])).values()];
}

/** A part that a cursor does not name was made after the cursor was, so all of it lies ahead. */
export function lanesBetween(territory: Territory, from: Cursor, to: Cursor): Lane[] {
  const { topic, layout } = territory;
  const included = territory.includes(layout);
  const cut = (cursor: Cursor, part: Part): string => (included(part) ? (cursor[part.id] ?? START) : START);
  return layout.parts.map((part) => ({ topic, part, from: cut(from, part), to: cut(to, part) }));
}

export function cursorFrom(lanes: Lane[], end: 'from' | 'to'): Cursor {
  return Object.fromEntries(lanes.filter((lane) => lane[end] !== START).map((lane) => [lane.part.id, lane[end]]));
}

function widened(place: Place, byMs: number): Place {
  return place.kind === 'time' ? { kind: 'time', time: place.time + byMs } : place;
}

/** Fixes what a scan will read, its end included, before it reads anything. */
export async function planRange(
  bench: Workbench,
  territories: Territory[],
  range: { from?: string | undefined; to?: string | undefined },
  signal: AbortSignal,
): Promise<Plan> {
  const [first] = territories;
  if (!first) throw new WeirError('INVALID_INPUT', 'Name at least one topic.');
  const from = parsePlace(range.from ?? 'earliest', first.topic);
  const to = parsePlace(range.to ?? 'latest', first.topic);
  if (territories.length > 1 && (from.kind === 'message' || to.kind === 'message')) {
    throw new WeirError('INVALID_INPUT', 'A position belongs to one topic. For several topics, give a time.');
  }
  const notBefore = from.kind === 'time' ? from.time : undefined;
  const notAfter = to.kind === 'time' ? to.time : undefined;
  const reversed = (): WeirError =>
    new WeirError('INVALID_INPUT', `The range starts (${range.from}) after it ends (${range.to}).`);
  if (notBefore !== undefined && notAfter !== undefined && notBefore > notAfter) throw reversed();
  const lanes = await mapLimited(territories, TOPICS_AT_ONCE, async (territory) => {
    const [end, start] = await Promise.all([
      cursorAt(bench, territory, widened(to, TIME_DISORDER_MS), 'after', signal),
      cursorAt(bench, territory, widened(from, -TIME_DISORDER_MS), 'before', signal),
    ]);
    const own = lanesBetween(territory, start, end);
    // Two messages in order enclose at least themselves, unless the scan leaves their parts out.
    const isWhole = territory.layout.parts.every(territory.includes(territory.layout));
    if (from.kind === 'message' && to.kind === 'message' && isWhole && own.every(isEmpty)) throw reversed();
    return own;
  });
  return { territories, lanes: lanes.flat(), notBefore, notAfter };
}
