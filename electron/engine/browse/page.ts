import type { ParsedInputOf } from '../../../shared/contract/api.ts';
import { WeirError } from '../../../shared/model/errors.ts';
import type { Message, MessagePage, MessageRow } from '../../../shared/model/message.ts';
import { cursorAt, findMessage } from '../scan/cursors.ts';
import { LaneReader } from '../scan/lane-reader.ts';
import type { Workbench } from '../scan/lane-reader.ts';
import { isEmpty } from '../scan/lane.ts';
import { Merge } from '../scan/merge.ts';
import { parsePlace } from '../scan/place.ts';
import { cursorFrom, lanesBetween, survey } from '../scan/plan.ts';

export async function readPage(
  bench: Workbench,
  input: ParsedInputOf<'messages.page'>,
  signal: AbortSignal,
): Promise<MessagePage> {
  const { from, limit, key } = input;
  const older = input.direction === 'older';
  const territory = await survey(bench, input.topic, input, signal);
  const start =
    typeof from === 'string'
      ? await cursorAt(bench, territory, parsePlace(from, territory.topic), older ? 'after' : 'before', signal)
      : from;
  const lanes = older
    ? lanesBetween(territory, {}, start)
    : lanesBetween(territory, start, await cursorAt(bench, territory, { kind: 'latest' }, 'after', signal));

  const reader = new LaneReader(bench, { criteria: { key }, shape: 'row' }, { expected: limit });
  const merge = new Merge(reader, lanes, older ? 'backward' : 'forward');
  const rows: MessageRow[] = [];
  for await (const hits of merge.hits(signal, { limit })) rows.push(...hits.map(({ message }) => message));
  const left = merge.remaining();
  return { rows, start, next: cursorFrom(left, older ? 'to' : 'from'), more: !left.every(isEmpty) };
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
