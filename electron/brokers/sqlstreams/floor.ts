// What retention has taken from a log, and whether it is still the same log.

import { WeirError } from '../../../shared/model/errors.ts';
import { START } from '../../../shared/model/offset.ts';
import type { Offset } from '../../../shared/model/offset.ts';
import { omittedBlock } from '../block.ts';
import type { Block, Omission } from '../block.ts';
import { sql } from './client/sql.ts';
import { edgeId, MAX_ID, toBlock, toId } from './view.ts';
import type { RowPage, StreamView } from './view.ts';

const REMOVED: Omission = { reason: 'removed', cause: 'Retention or a delete has moved the start of the log.' };

export interface Floor {
  /** The stream's id and its table's own, since a schema that is installed again repeats the former. */
  instance: string;
  /** No message has a lower id. */
  first: bigint;
}

/** Throws TOPIC_NOT_FOUND once the stream has been deleted, or is no longer the view's instance. */
export async function floorOf({ db, stream, instance: expected }: StreamView, signal: AbortSignal): Promise<Floor> {
  const { log } = stream.table;
  const { oid, first } = await db.row<{ oid: string; first: string | null }>(
    sql`SELECT ${log.compile().text}::regclass::oid::text AS oid, (SELECT min(id) FROM ${log}) AS first`,
    signal,
  );
  const instance = `${stream.id}/${oid}`;
  if (expected === undefined || instance === expected) return { instance, first: BigInt(first ?? MAX_ID) };
  throw new WeirError('TOPIC_NOT_FOUND', `${stream.summary.name} has been deleted and made again.`, {
    hint: 'Open it again.',
  });
}

/**
 * The blocks for a page that has just been fetched from `from` on. Retention removes the oldest ids, so missing ones
 * below the floor are an omission, and those above it were rolled back.
 */
export async function blocksOf(
  view: StreamView,
  { rows, next, passedOver }: RowPage & Pick<Block, 'passedOver'>,
  range: { from: Offset; to: Offset; units: number },
  signal: AbortSignal,
): Promise<Block[]> {
  const { from, to, units } = range;
  const low = toId(from);
  const whole = toBlock(rows, from, to, units, passedOver);
  let { first } = await floorOf(view, signal);
  if (from === START || first <= low) return [whole];
  // A dead letter can outlast its message.
  const own = (await edgeId(view, 'first', signal)) ?? MAX_ID;
  if (own < first) first = own;
  const seen = rows.map(({ id }) => BigInt(id)).find((id) => id >= low) ?? next;
  const kept = seen < first ? seen : first;
  if (kept <= low || BigInt(whole.messages) === next - low) return [whole];
  // Those that the server passed over may lie anywhere in the range.
  if (passedOver) return [{ ...whole, lacks: REMOVED }];
  const omission = { ...REMOVED, amount: { count: Number(kept - low), unit: 'offsets' as const } };
  if (kept === next && rows.length === 0) return [omittedBlock(from, to, omission)];
  return [omittedBlock(from, String(kept), omission), { ...whole, from: String(kept) }];
}
