// The inverse of decoding/items.ts: arrays, maps and markers, for a format that gives the bytes of each kind of item.

import { ExactNumber, isRecord } from '../decoding/decoded.ts';
import type { Decoded, DecodedRecord } from '../decoding/decoded.ts';
import { markerOf } from '../decoding/items.ts';
import type { ContainerHead, Marker } from '../decoding/items.ts';
import { Misfit, misfit, toBinary, toText, within } from './scalars.ts';

export type ScalarItem = null | boolean | number | bigint | string | Uint8Array;

export interface ItemWriter {
  name: string;
  head(head: ContainerHead): Uint8Array;
  scalar(value: ScalarItem): Uint8Array;
  /** The markers that only this format has. */
  marked: Partial<Record<Marker, (record: DecodedRecord) => Uint8Array>>;
}

function pairsOf(list: Decoded): [Decoded, Decoded][] {
  if (Array.isArray(list) && list.every((pair) => Array.isArray(pair) && pair.length === 2)) {
    return list as [Decoded, Decoded][];
  }
  throw misfit('a list of [key, value] pairs', list);
}

function encodeRecord(writer: ItemWriter, record: DecodedRecord): Uint8Array {
  const marker = markerOf(record);
  if (marker === '@bytes') return within(marker, () => writer.scalar(toBinary(record[marker]!)));
  if (marker && marker !== '@map') {
    const encode = writer.marked[marker];
    if (encode) return encode(record);
    throw new Misfit(`has ${marker.replace(',', ' and ')}, which ${writer.name} has no type for`);
  }
  const pairs = marker ? within(marker, () => pairsOf(record[marker]!)) : Object.entries(record);
  const members = pairs.flatMap(([name, value], index) =>
    within(typeof name === 'string' ? name : index, () => [encodeItem(writer, name), encodeItem(writer, value)]),
  );
  return Buffer.concat([writer.head({ isMap: true, count: pairs.length }), ...members]);
}

export function encodeItem(writer: ItemWriter, value: Decoded): Buffer {
  if (Array.isArray(value)) {
    const items = value.map((item, index) => within(index, () => encodeItem(writer, item)));
    return Buffer.concat([writer.head({ isMap: false, count: items.length }), ...items]);
  }
  if (isRecord(value)) return Buffer.from(encodeRecord(writer, value));
  if (value instanceof ExactNumber) throw misfit(`a number that ${writer.name} holds without rounding`, value);
  return Buffer.from(writer.scalar(typeof value === 'string' ? toText(value) : value));
}
