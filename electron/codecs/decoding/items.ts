// What MessagePack and CBOR share: items that describe themselves, within arrays and maps.
// No schema says which strings are bytes, so what JSON lacks shows as a record with a marker, and can be written back.

import type { WeirError } from '../../../shared/model/errors.ts';
import { MAX_NESTING, setField, tooDeep, undecodable } from './decoded.ts';
import type { Decoded, DecodedRecord } from './decoded.ts';
import { strictUtf8 } from './text.ts';

/** The sets of field names that mark a record as something other than a map, each sorted and joined. */
const MARKERS = ['@bytes', '@bytes,@ext', '@map', '@simple', '@tag,@value', '@time'] as const;
export type Marker = (typeof MARKERS)[number];

export function markerOf(record: DecodedRecord): Marker | undefined {
  const names = Object.keys(record);
  if (names.length > 2 || !names[0]?.startsWith('@')) return undefined;
  const joined = names.sort().join();
  return MARKERS.find((marker) => marker === joined && marker.split(',').length === names.length);
}

export interface ContainerHead {
  isMap: boolean;
  /** Of items, or of a map's pairs. Infinity where a break ends it. */
  count: number;
}

/** A place in the data. Every read is checked against the end, and nothing is allocated by a claimed size. */
export abstract class ItemReader {
  readonly buffer: Buffer;
  at = 0;
  readonly #format: string;
  #depth = 0;

  constructor(format: string, buffer: Buffer) {
    this.#format = format;
    this.buffer = buffer;
  }

  /** Moves past the head of an array or map, if one is next. */
  abstract container(): ContainerHead | undefined;

  protected abstract scalar(): Decoded;

  /** Whether the container has another item after `index` of them. */
  hasNext({ count }: ContainerHead, index: number): boolean {
    return index < count;
  }

  item(): Decoded {
    if (++this.#depth > MAX_NESTING) throw tooDeep();
    const head = this.container();
    const value = !head ? this.scalar() : head.isMap ? this.#map(head) : this.#array(head);
    this.#depth--;
    return value;
  }

  whole(): Decoded {
    const value = this.item();
    if (this.at < this.buffer.length) throw this.invalid('bytes are left over');
    return value;
  }

  protected invalid(reason: string): WeirError {
    return undecodable(this.#format, `${reason}, at byte ${this.at} of ${this.buffer.length}`);
  }

  /** Moves past `size` bytes and gives the place where they start. */
  protected skip(size: number): number {
    if (size > this.buffer.length - this.at) throw this.invalid('the data ends too early');
    return (this.at += size) - size;
  }

  protected unsigned(size: number): number {
    return this.buffer.readUIntBE(this.skip(size), size);
  }

  protected bytes(size: number): Buffer {
    return this.buffer.subarray(this.skip(size), this.at);
  }

  protected text(size: number): string | undefined {
    return strictUtf8(this.buffer, this.skip(size), this.at);
  }

  #array(head: ContainerHead): Decoded[] {
    const items: Decoded[] = [];
    while (this.hasNext(head, items.length)) items.push(this.item());
    return items;
  }

  #map(head: ContainerHead): DecodedRecord {
    const pairs: [Decoded, Decoded][] = [];
    while (this.hasNext(head, pairs.length)) pairs.push([this.item(), this.item()]);
    const record: DecodedRecord = {};
    for (const [name, value] of pairs) {
      if (typeof name !== 'string' || Object.hasOwn(record, name)) return { '@map': pairs };
      setField(record, name, value);
    }
    return pairs.length <= 2 && markerOf(record) ? { '@map': pairs } : record;
  }
}
