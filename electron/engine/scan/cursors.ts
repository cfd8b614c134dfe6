import { WeirError } from '../../../shared/model/errors.ts';
import type { Cursor } from '../../../shared/model/message.ts';
import { compareOffsets, offsetAfter, START } from '../../../shared/model/offset.ts';
import type { Offset } from '../../../shared/model/offset.ts';
import type { Layout, Part } from '../../../shared/model/topic.ts';
import { mapLimited } from '../../async/flow.ts';
import type { Topic } from '../../brokers/adapter.ts';
import type { IdentifiedTopic } from '../connections/topic-identity.ts';
import { askParts } from './extents.ts';
import type { Answers } from './extents.ts';
import { RangeReader } from './range-reader.ts';
import type { ScanContext } from './context.ts';
import { SEALED_END } from './part-range.ts';
import type { Place } from './place.ts';
import type { ProgressTracker } from './progress.ts';
import type { Hit } from './task.ts';

const PARTS_AT_ONCE = 16;
/** How far a producer's clock may be from the broker's before a part's own dates stop being a guide to its messages. */
const PART_DATE_SLACK_MS = 5 * 60_000;

/** A topic as a scan found it, and which of its parts the scan is about. */
export interface ScanScope extends IdentifiedTopic {
  /** The topic without the subject or key filter that `topic` may have, since a place can name any message. */
  whole?: Topic;
  /** The key that it is narrowed to. A typed key that may be stored in other bytes narrows nothing. */
  storedKey?: string | undefined;
  includes(layout: Layout): (part: Part) => boolean;
}

async function cursorOf(
  scanScope: ScanScope,
  cutOf: (part: Part) => Promise<Offset> | Offset,
  progress: ProgressTracker | undefined,
  signal: AbortSignal,
): Promise<Answers<Offset>> {
  const { topic, layout } = scanScope;
  return askParts(topic, layout.parts.filter(scanScope.includes(layout)), cutOf, progress, signal);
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
  scanContext: ScanContext,
  { topic, layout }: Pick<ScanScope, 'topic' | 'layout'>,
  place: Place & { kind: 'message' },
  signal: AbortSignal,
): Promise<{ part: Part; hit: Hit<'whole'> }> {
  const reader = new RangeReader(scanContext, { criteria: {}, shape: 'whole' }, { expected: 1 });
  const candidates = layout.parts.filter(({ id }) => place.part === undefined || id === place.part);
  let hidden: string | undefined;
  let found: { part: Part; hit: Hit<'whole'> } | undefined;
  const search = async (part: Part): Promise<void> => {
    if (found) return;
    const partRange = { topic, part, from: place.offset, to: offsetAfter(place.offset) };
    for await (const run of reader.forward(partRange, signal)) {
      const hit = run.hits.find(({ offset }) => compareOffsets(offset, place.offset) === 0);
      if (hit) found = { part, hit };
      if (run.omitted && run.omitted.reason !== 'removed') hidden = run.omitted.cause;
    }
  };
  // A part that fails matters only if no other has the message.
  const failures: unknown[] = [];
  await mapLimited(candidates, PARTS_AT_ONCE, (part) =>
    search(part).catch((error: unknown) => void failures.push(error)),
  );
  if (found) return found;
  if (failures.length > 0) throw failures[0];
  const ends = await mapLimited(candidates, PARTS_AT_ONCE, (part) => topic.log(part).extent(signal));
  const isPastEnd = ends.every(
    ({ end, withheld }) => !withheld && end !== START && compareOffsets(place.offset, end) >= 0,
  );
  let cause = hidden ?? 'Retention may have removed it.';
  if (candidates.length === 0) cause = `It has no ${topic.partNoun} ${place.part}.`;
  else if (isPastEnd) cause = 'That lies past its newest message.';
  throw new WeirError('MESSAGE_NOT_FOUND', `${topic.summary.name} has no message ${place.text}.`, { hint: cause });
}

/** The cut through every part at a place: just before what the place names, or just after it. */
export async function cutsAt(
  scanContext: ScanContext,
  scanScope: ScanScope,
  place: Place,
  side: 'before' | 'after',
  progress: ProgressTracker | undefined,
  signal: AbortSignal,
): Promise<Answers<Offset>> {
  const { topic, layout } = scanScope;
  if (place.kind === 'time') {
    const time = side === 'after' ? place.time + 1 : place.time;
    return cursorOf(scanScope, (part) => cutAtTime(topic, part, time, signal), progress, signal);
  }
  if (place.kind !== 'message') {
    return cursorOf(
      scanScope,
      (part) => (place.kind === 'latest' ? endOf(topic, part, signal) : START),
      progress,
      signal,
    );
  }
  const { part: ownPart, hit } = await findMessage(
    scanContext,
    { topic: scanScope.whole ?? topic, layout },
    place,
    signal,
  );
  const ownIndex = layout.parts.indexOf(ownPart);
  const ancestors = relativesOf(layout, ownPart, 'parents');
  const descendants = relativesOf(layout, ownPart, 'children');
  const cutOf = (part: Part): Promise<Offset> | Offset => {
    if (part === ownPart) return side === 'after' ? offsetAfter(hit.offset) : hit.offset;
    if (ancestors.has(part.id)) return SEALED_END;
    if (descendants.has(part.id)) return START;
    // Within one millisecond the merge takes earlier parts first, and the cut must agree with it.
    return cutAtTime(topic, part, layout.parts.indexOf(part) < ownIndex ? hit.time + 1 : hit.time, signal);
  };
  return cursorOf(scanScope, cutOf, progress, signal);
}

/** As `cutsAt`, for callers that need every part. */
export async function cursorAt(
  scanContext: ScanContext,
  scanScope: ScanScope,
  place: Place,
  side: 'before' | 'after',
  signal: AbortSignal,
): Promise<Cursor> {
  const { answers, failures } = await cutsAt(scanContext, scanScope, place, side, undefined, signal);
  const [firstFailure] = failures.values();
  if (firstFailure) throw firstFailure;
  return Object.fromEntries(answers);
}
