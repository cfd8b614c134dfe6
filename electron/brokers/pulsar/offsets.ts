import type { Offset } from '../../../shared/model/offset.ts';
import type { EntryPosition } from '../../pulsar-client/core/entry-reader.ts';

/** A Pulsar offset is `ledger:entry:index`. A message that is not in a batch has index 0. */
export interface Point extends EntryPosition {
  index: number;
}

export const FIRST_ENTRY: EntryPosition = { ledger: 0, entry: 0 };

export function toOffset({ ledger, entry }: EntryPosition, index = 0): Offset {
  return `${ledger}:${entry}:${index}`;
}

export function toPoint(offset: Offset): Point {
  const [ledger = 0, entry = 0, index = 0] = offset
    .split(':')
    .map((text) => Math.min(Number(text), Number.MAX_SAFE_INTEGER));
  return { ledger, entry, index };
}

export function compareEntries(one: EntryPosition, other: EntryPosition): number {
  return one.ledger - other.ledger || one.entry - other.entry;
}

export function nextEntry({ ledger, entry }: EntryPosition): EntryPosition {
  return { ledger, entry: entry + 1 };
}

/** The first entry that lies wholly at or after a cut. */
export function entryBeyond(point: Point): EntryPosition {
  return point.index > 0 ? nextEntry(point) : point;
}

const V5_ID = /^MessageIdV5\{segment=(\d+), id=([-\d:;]+)[,}]/;
/** Java prints `ledger:entry:partition[:index]`, and for chunks `first;last`. C++ and Python use commas in brackets. */
const CLASSIC_ID = /^(?:[-\d:]+;)?\(?(\d{1,15})[:,](\d{1,15})(?:[:,](-1|\d{1,9})(?:[:,](-1|\d{1,9}))?)?\)?$/;

/** Only a partitioned topic's ids name their part by number; a segment's say -1. */
export function parseMessageId(
  text: string,
  partitioned: boolean,
): { part: string | undefined; offset: Offset } | undefined {
  const [, segment, inner = text] = V5_ID.exec(text) ?? [];
  const [, ledger, entry, partition = '-1', index = '-1'] = CLASSIC_ID.exec(inner) ?? [];
  if (ledger === undefined || entry === undefined) return undefined;
  const part = segment ?? (partitioned && partition !== '-1' ? String(Number(partition)) : undefined);
  return { part, offset: toOffset({ ledger: Number(ledger), entry: Number(entry) }, Math.max(0, Number(index))) };
}

/** Versions are 64-bit numbers, though the protocol carries them as opaque bytes. */
export function versionText(bytes: Buffer): string {
  return bytes.length === 8 ? String(bytes.readBigInt64BE()) : `0x${bytes.toString('hex')}`;
}

export function versionBytes(text: string): Buffer {
  if (text.startsWith('0x')) return Buffer.from(text.slice(2), 'hex');
  const bytes = Buffer.alloc(8);
  bytes.writeBigInt64BE(BigInt(text));
  return bytes;
}
