// Lines of output that stay bytes from the worker that wrote them to the stream that takes them.

import type { Offset } from '../../../shared/model/offset.ts';
import type { Hit, Run, Shape } from './task.ts';

/** The lines of one block, in columns, which cross between threads far faster than an object for each line does. */
export interface PackedLines {
  /** Owns its whole ArrayBuffer, which is moved. */
  bytes: Uint8Array<ArrayBuffer>;
  /** Where each line ends in `bytes`. */
  ends: Uint32Array;
  times: Float64Array;
  /** As numbers, or joined by commas. */
  offsets: Float64Array | string;
}

export interface Line {
  bytes: Buffer<ArrayBuffer>;
  start: number;
  end: number;
}

/** A long read makes millions, so it is its own message, and its offset is worked out only when asked for. */
class LineHit implements Hit<'jsonBytes'>, Line {
  readonly time: number;
  readonly bytes: Buffer<ArrayBuffer>;
  readonly start: number;
  readonly end: number;
  readonly #offsets: PackedLines['offsets'];
  readonly #index: number;

  constructor({ ends, times, offsets }: PackedLines, bytes: Buffer<ArrayBuffer>, index: number) {
    this.time = times[index]!;
    this.bytes = bytes;
    this.start = index === 0 ? 0 : ends[index - 1]!;
    this.end = ends[index]!;
    this.#offsets = offsets;
    this.#index = index;
  }

  get offset(): Offset {
    const offsets = this.#offsets;
    return String((typeof offsets === 'string' ? offsets.split(',', this.#index + 1) : offsets)[this.#index]);
  }

  get message(): Line {
    return this;
  }
}

/** Gives the hit at an index, or undefined outside of them. */
export type HitLookup<S extends Shape> = (index: number) => Hit<S> | undefined;

/** A line's hit is made when it is asked for. Kept for thousands of parts, hits would keep the collector busy. */
export function lookUpHits<S extends Shape>({ lines, hits }: Run<S>): HitLookup<S> {
  if (!lines) return (index) => hits[index];
  const bytes = Buffer.from(lines.bytes.buffer);
  const { length } = lines.ends;
  const lookup: HitLookup<'jsonBytes'> = (index) =>
    index >= 0 && index < length ? new LineHit(lines, bytes, index) : undefined;
  return lookup as HitLookup<S>;
}

export function allHits<S extends Shape>(run: Run<S>): Hit<S>[] {
  if (!run.lines) return run.hits;
  const hitAt = lookUpHits(run);
  return Array.from(run.lines.ends, (_, index) => hitAt(index)!);
}

/**
 * Lines that were neighbours in their block are copied in one go. A block's lines must come in their order, and once:
 * its memory is freed with the last, since the collector would let many blocks pile up first.
 */
export function joinLines(lines: Line[]): Uint8Array<ArrayBuffer> {
  const joined = Buffer.allocUnsafeSlow(lines.reduce((size, { start, end }) => size + end - start, 0));
  for (let next = 0, at = 0; next < lines.length;) {
    const { bytes, start } = lines[next]!;
    let end = start;
    while (next < lines.length && lines[next]!.bytes === bytes && lines[next]!.start === end) end = lines[next++]!.end;
    bytes.copy(joined, at, start, end);
    at += end - start;
    if (end === bytes.length) bytes.buffer.transfer(0);
  }
  return joined;
}
