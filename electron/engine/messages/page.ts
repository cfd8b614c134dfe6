import type { ParsedInputOf } from '../../../shared/contract/api.ts';
import type { Cursor, MessagePage, MessageRow } from '../../../shared/model/message.ts';
import { newTopicError } from '../connections/topic-identity.ts';
import type { ScanScope } from '../scan/cursors.ts';
import { RangeReader } from '../scan/range-reader.ts';
import type { ScanContext } from '../scan/context.ts';
import type { PartRange } from '../scan/part-range.ts';
import { Merge } from '../scan/merge.ts';
import type { Place } from '../scan/place.ts';
import { cursorFrom, cutRanges, rangesBetween, resolveScope, withExtents } from '../scan/plan.ts';
import { resolvePlace } from '../scan/resolve-place.ts';
import { coverTimeRange } from '../scan/time-range.ts';

type PageInput = ParsedInputOf<'messages.page'>;

const EARLIEST: Place = { kind: 'earliest' };
const LATEST: Place = { kind: 'latest' };

/** The ranges on one side of a place. */
async function rangesAt(
  scanContext: ScanContext,
  scanScope: ScanScope,
  input: PageInput,
  text: string,
  signal: AbortSignal,
): Promise<PartRange[]> {
  const place = await resolvePlace(scanContext, scanScope, text, signal);
  const older = input.direction === 'older';
  const range = older ? { from: EARLIEST, to: place } : { from: place, to: LATEST };
  const cut = await cutRanges(scanContext, scanScope, range, { brief: true }, signal);
  if (place.kind === 'time') {
    const times = older ? { notAfter: place.time } : { notBefore: place.time };
    await coverTimeRange(scanContext, withExtents(cut), { ...times, exact: input.exact }, signal);
  }
  return cut.map(({ partRange }) => partRange);
}

/** The ranges from a cursor to the end. What has been removed since the cursor was made is a hole. */
async function rangesAfter(
  scanContext: ScanContext,
  scanScope: ScanScope,
  cursor: Cursor,
  signal: AbortSignal,
): Promise<PartRange[]> {
  const cut = await cutRanges(scanContext, scanScope, { from: EARLIEST, to: LATEST }, { brief: true }, signal);
  return cut.map(({ partRange }) => {
    const from = partRange.excluded ? undefined : cursor[partRange.part.id];
    return from === undefined ? partRange : { ...partRange, from };
  });
}

/** Throws if the input's cursor is of an earlier topic of that name. */
export async function resolveCursorScope(
  scanContext: ScanContext,
  input: Omit<ParsedInputOf<'messages.tail'>, 'from'>,
  signal: AbortSignal,
): Promise<ScanScope> {
  const scanScope = await resolveScope(scanContext, input.topic, input, signal);
  if (!scanScope.identity.replaces(input.instance)) return scanScope;
  throw newTopicError(scanScope.topic.summary.name, 'these messages were read');
}

export async function readPage(scanContext: ScanContext, input: PageInput, signal: AbortSignal): Promise<MessagePage> {
  const { from, limit, key } = input;
  const older = input.direction === 'older';
  const scanScope = await resolveCursorScope(scanContext, input, signal);
  let partRanges: PartRange[];
  if (typeof from === 'string') partRanges = await rangesAt(scanContext, scanScope, input, from, signal);
  else if (older) partRanges = rangesBetween(scanScope, {}, from);
  else partRanges = await rangesAfter(scanContext, scanScope, from, signal);

  const reader = new RangeReader(
    scanContext,
    { criteria: { key }, shape: 'row' },
    { expected: limit, reportsHoles: true },
  );
  const merge = new Merge(reader, partRanges, older ? 'backward' : 'forward');
  const rows: MessageRow[] = [];
  for await (const hits of merge.hits(signal, { limit })) rows.push(...hits.map(({ message }) => message));
  const edge = older ? 'to' : 'from';
  return {
    rows,
    instance: scanScope.identity.instance,
    start: typeof from === 'string' ? cursorFrom(partRanges, edge) : from,
    next: cursorFrom(merge.remaining(), edge),
    more: merge.hasMore,
    coverage: reader.progress.coverage(),
  };
}
