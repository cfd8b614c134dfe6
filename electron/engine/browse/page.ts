import type { ParsedInputOf } from '../../../shared/contract/api.ts';
import { WeirError } from '../../../shared/model/errors.ts';
import type { Cursor, Message, MessagePage, MessageRow } from '../../../shared/model/message.ts';
import { findMessage } from '../scan/cursors.ts';
import type { Territory } from '../scan/cursors.ts';
import { LaneReader } from '../scan/lane-reader.ts';
import type { Workbench } from '../scan/lane-reader.ts';
import type { Lane } from '../scan/lane.ts';
import { Merge } from '../scan/merge.ts';
import { parsePlace } from '../scan/place.ts';
import type { Place } from '../scan/place.ts';
import { cursorFrom, cutLanes, lanesBetween, survey, withExtents } from '../scan/plan.ts';
import { resolvePlace } from '../scan/resolve-place.ts';
import { coverTimeRange } from '../scan/time-range.ts';

type Input = ParsedInputOf<'messages.page'>;

const EARLIEST: Place = { kind: 'earliest' };
const LATEST: Place = { kind: 'latest' };

/** The lanes on one side of a place. */
async function lanesAt(
  bench: Workbench,
  territory: Territory,
  input: Input,
  text: string,
  signal: AbortSignal,
): Promise<Lane[]> {
  const place = await resolvePlace(bench, territory, text, signal);
  const older = input.direction === 'older';
  const range = older ? { from: EARLIEST, to: place } : { from: place, to: LATEST };
  const cut = await cutLanes(bench, territory, range, { brief: true }, signal);
  if (place.kind === 'time') {
    const times = older ? { notAfter: place.time } : { notBefore: place.time };
    await coverTimeRange(bench, withExtents(cut), { ...times, exact: input.exact }, signal);
  }
  return cut.map(({ lane }) => lane);
}

/** The lanes from a cursor to the end. What has been removed since the cursor was made is a hole. */
async function lanesAfter(
  bench: Workbench,
  territory: Territory,
  cursor: Cursor,
  signal: AbortSignal,
): Promise<Lane[]> {
  const cut = await cutLanes(bench, territory, { from: EARLIEST, to: LATEST }, { brief: true }, signal);
  return cut.map(({ lane }) => {
    const from = lane.excluded ? undefined : cursor[lane.part.id];
    return from === undefined ? lane : { ...lane, from };
  });
}

export async function readPage(bench: Workbench, input: Input, signal: AbortSignal): Promise<MessagePage> {
  const { from, limit, key } = input;
  const older = input.direction === 'older';
  const territory = await survey(bench, input.topic, input, signal);
  const lanes =
    typeof from === 'string'
      ? await lanesAt(bench, territory, input, from, signal)
      : older
        ? lanesBetween(territory, {}, from)
        : await lanesAfter(bench, territory, from, signal);

  const reader = new LaneReader(bench, { criteria: { key }, shape: 'row' }, { expected: limit, reportsHoles: true });
  const merge = new Merge(reader, lanes, older ? 'backward' : 'forward');
  const rows: MessageRow[] = [];
  for await (const hits of merge.hits(signal, { limit })) rows.push(...hits.map(({ message }) => message));
  const edge = older ? 'to' : 'from';
  return {
    rows,
    start: typeof from === 'string' ? cursorFrom(lanes, edge) : from,
    next: cursorFrom(merge.remaining(), edge),
    more: merge.hasMore,
    coverage: reader.progress.coverage(),
  };
}

export async function readMessage(
  bench: Workbench,
  input: ParsedInputOf<'messages.get'>,
  signal: AbortSignal,
): Promise<Message> {
  const territory = await survey(bench, input.topic, input, signal);
  const place = parsePlace(input.position, territory.topic);
  if (place.kind !== 'message') throw new WeirError('INVALID_INPUT', `"${input.position}" names no single message.`);
  return (await findMessage(bench, territory, place, signal)).hit.message;
}
