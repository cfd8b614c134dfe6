import { WeirError } from '../../../shared/model/errors.ts';
import type { Cursor } from '../../../shared/model/message.ts';
import { compareOffsets, offsetAfter, START } from '../../../shared/model/offset.ts';
import type { Offset } from '../../../shared/model/offset.ts';
import type { Layout, Part } from '../../../shared/model/topic.ts';
import { mapLimited } from '../../async/flow.ts';
import type { Topic } from '../../brokers/adapter.ts';
import { LaneReader } from './lane-reader.ts';
import type { Workbench } from './lane-reader.ts';
import { SEALED_END } from './lane.ts';
import { FIRST_CONTACT_MS, Patience } from './patience.ts';
import type { Place } from './place.ts';
import type { Hit } from './task.ts';

const PARTS_AT_ONCE = 16;
/** How far a producer's clock may be from the broker's before a part's own dates stop being a guide to its messages. */
const PART_DATE_SLACK_MS = 5 * 60_000;

/** A topic as a scan found it, and which of its parts the scan is about. */
export interface Territory {
  topic: Topic;
  /** The same with every message, where `topic` may leave some out. A place can name any of them. */
  whole?: Topic;
  layout: Layout;
  includes(layout: Layout): (part: Part) => boolean;
}

async function cursorOf(
  territory: Territory,
  cutOf: (part: Part, index: number) => Promise<Offset> | Offset,
  signal: AbortSignal,
): Promise<Cursor> {
  const { layout } = territory;
  const included = territory.includes(layout);
  const parts = [...layout.parts.entries()].filter(([, part]) => included(part));
  const cuts = await mapLimited(parts, PARTS_AT_ONCE, async ([index, part]) => {
    const cut = await new Patience(() => FIRST_CONTACT_MS).persist(async () => cutOf(part, index), signal);
    return [part.id, cut] as const;
  });
  return Object.fromEntries(cuts);
}

function endOf(topic: Topic, part: Part, signal: AbortSignal): Promise<Offset> | Offset {
  return part.state === 'sealed' ? SEALED_END : topic.log(part).end(signal);
}

function cutAtTime(topic: Topic, part: Part, time: number, signal: AbortSignal): Promise<Offset> | Offset {
  if (part.sealedAt !== null && part.sealedAt + PART_DATE_SLACK_MS < time) return SEALED_END;
  if (part.parents.length > 0 && part.createdAt !== null && part.createdAt - PART_DATE_SLACK_MS > time) return START;
  return topic.log(part).offsetAt(time, signal);
}

function relativesOf(layout: Layout, origin: Part, edge: 'parents' | 'children'): Set<string> {
  const byId = new Map(layout.parts.map((part) => [part.id, part]));
  const found = new Set(origin[edge]);
  for (const id of found) for (const next of byId.get(id)?.[edge] ?? []) found.add(next);
  return found;
}

/** Fetches the one message that a position or id names. An id that names no part is looked for in all of them. */
export async function findMessage(
  bench: Workbench,
  { topic, layout }: Pick<Territory, 'topic' | 'layout'>,
  place: Place & { kind: 'message' },
  signal: AbortSignal,
): Promise<{ part: Part; hit: Hit<'whole'> }> {
  const reader = new LaneReader(bench, { criteria: {}, shape: 'whole' }, { expected: 1 });
  const candidates = layout.parts.filter(({ id }) => place.part === undefined || id === place.part);
  let found: { part: Part; hit: Hit<'whole'> } | undefined;
  await mapLimited(candidates, PARTS_AT_ONCE, async (part) => {
    if (found) return;
    for await (const run of reader.forward(
      { topic, part, from: place.offset, to: offsetAfter(place.offset) },
      signal,
    )) {
      const hit = run.hits.find(({ offset }) => compareOffsets(offset, place.offset) === 0);
      if (hit) found = { part, hit };
    }
  });
  if (found) return found;
  const cause =
    candidates.length === 0 ? `It has no ${topic.partNoun} ${place.part}.` : 'Retention may have removed it.';
  throw new WeirError('MESSAGE_NOT_FOUND', `${topic.summary.name} has no message ${place.text}.`, { hint: cause });
}

/** The cut through every part at a place: just before what the place names, or just after it. */
export async function cursorAt(
  bench: Workbench,
  territory: Territory,
  place: Place,
  side: 'before' | 'after',
  signal: AbortSignal,
): Promise<Cursor> {
  const { topic, layout } = territory;
  if (place.kind === 'time') {
    const time = side === 'after' ? place.time + 1 : place.time;
    return cursorOf(territory, (part) => cutAtTime(topic, part, time, signal), signal);
  }
  if (place.kind !== 'message') {
    return cursorOf(territory, (part) => (place.kind === 'latest' ? endOf(topic, part, signal) : START), signal);
  }
  const { part: home, hit } = await findMessage(bench, { topic: territory.whole ?? topic, layout }, place, signal);
  const homeIndex = layout.parts.indexOf(home);
  const ancestors = relativesOf(layout, home, 'parents');
  const descendants = relativesOf(layout, home, 'children');
  const cutOf = (part: Part, index: number): Promise<Offset> | Offset => {
    if (part === home) return side === 'after' ? offsetAfter(hit.offset) : hit.offset;
    if (ancestors.has(part.id)) return SEALED_END;
    if (descendants.has(part.id)) return START;
    // Within one millisecond the merge takes earlier parts first, and the cut must agree with it.
    return cutAtTime(topic, part, index < homeIndex ? hit.time + 1 : hit.time, signal);
  };
  return cursorOf(territory, cutOf, signal);
}
