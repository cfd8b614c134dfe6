// Lines of output that stay bytes from the worker that wrote them to the stream that takes them.

import type { Offset } from '../../../shared/model/offset.ts';
import type { Hit } from './task.ts';

/** The lines of one block, in columns, which cross between threads far faster than an object for each line does. */
export interface PackedLines {
  /** Owns its whole ArrayBuffer, which is moved. */
  bytes: Uint8Array<ArrayBuffer>;
  /** Where each line ends in `bytes`. */
  ends: Uint32Array;
  times: Float64Array;
  /** Joined by commas. */
  offsets: string;
}

export interface Line {
  bytes: Uint8Array;
  start: number;
  end: number;
}

export function toHits({ bytes, ends, times, offsets }: PackedLines): Hit<'jsonBytes'>[] {
  if (ends.length === 0) return [];
  return offsets.split(',').map((offset: Offset, index) => {
    const message = { bytes, start: index === 0 ? 0 : ends[index - 1]!, end: ends[index]! };
    return { offset, time: times[index]!, message };
  });
}

/** Lines that were neighbours in their block are copied in one go. */
export function joinLines(lines: Line[]): Uint8Array {
  const joined = Buffer.allocUnsafe(lines.reduce((size, { start, end }) => size + end - start, 0));
  for (let [index, at] = [0, 0]; index < lines.length;) {
    const { bytes, start } = lines[index]!;
    let end = start;
    while (lines[index]?.bytes === bytes && lines[index]!.start === end) end = lines[index++]!.end;
    joined.set(bytes.subarray(start, end), at);
    at += end - start;
  }
  return joined;
}
