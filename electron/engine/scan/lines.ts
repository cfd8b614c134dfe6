// Lines of output that stay bytes from the worker that wrote them to the stream that takes them.

import type { Offset } from '../../../shared/model/offset.ts';
import type { Hit, HitShape, Line, PackedLines, Run } from './task.ts';

export function packLines(
  bytes: PackedLines['bytes'],
  offsets: (Offset | number)[],
  times: number[],
  ends: number[],
): PackedLines {
  const isNumber = (offset: Offset | number): offset is number => typeof offset === 'number';
  const count = ends.length;
  const columns = new Float64Array(3 * count);
  const column = (index: number, values: number[]): Float64Array<ArrayBuffer> => {
    columns.set(values, index * count);
    return columns.subarray(index * count, (index + 1) * count);
  };
  return {
    bytes,
    times: column(0, times),
    ends: column(1, ends),
    offsets: offsets.every(isNumber) ? column(2, offsets) : offsets.join(),
  };
}

export function offsetsOf({ offsets }: PackedLines): Offset[] {
  return typeof offsets === 'string' ? offsets.split(',') : Array.from(offsets, String);
}

/** A hit that is also its own message, and reads its columns lazily, because a long read makes millions of them. */
class LineHit implements Hit<'jsonBytes'>, Line {
  readonly #lines: PackedLines;
  readonly #index: number;

  constructor(lines: PackedLines, index: number) {
    this.#lines = lines;
    this.#index = index;
  }

  get time(): number {
    return this.#lines.times[this.#index]!;
  }

  get offset(): Offset {
    const { offsets } = this.#lines;
    return String((typeof offsets === 'string' ? offsets.split(',', this.#index + 1) : offsets)[this.#index]);
  }

  get message(): Line {
    return this;
  }

  get bytes(): Uint8Array<ArrayBuffer> {
    return this.#lines.bytes;
  }

  get start(): number {
    return this.#index === 0 ? 0 : this.#lines.ends[this.#index - 1]!;
  }

  get end(): number {
    return this.#lines.ends[this.#index]!;
  }
}

/**
 * A run's hit at an index. For packed lines it is made on demand, since keeping them for thousands of parts would
 * burden the garbage collector.
 */
export function hitAt<S extends HitShape>({ lines, hits }: Run<S>, index: number): Hit<S> {
  return lines ? (new LineHit(lines, index) as Hit as Hit<S>) : hits[index]!;
}

export function hitTimes({ lines, hits }: Run): Float64Array {
  return lines?.times ?? new Float64Array(hits.map(({ time }) => time));
}

export function allHits<S extends HitShape>(run: Run<S>): Hit<S>[] {
  return run.lines ? Array.from(run.lines.ends, (_, index) => hitAt(run, index)) : run.hits;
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
    Buffer.prototype.copy.call(bytes, joined, at, start, end);
    at += end - start;
    if (end === bytes.length) bytes.buffer.transfer(0);
  }
  return joined;
}
